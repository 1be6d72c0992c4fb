"""Reading the page's saved answers and filled-in crowd tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from backchannel.eval.human.key import Key
from backchannel.tabular import FALSE, TRUE, Row, read_rows

_CHOICES = {
    **dict.fromkeys(("left", "1", "dialog 1"), "left"),
    **dict.fromkeys(("right", "2", "dialog 2"), "right"),
    **dict.fromkeys(("tie", "0", "same", "equal"), "tie"),
}
# Also as Mechanical Turk and similar platforms name them.
_COLUMNS = {
    "item": ("item", "input.item", "input:item"),
    "choice": ("answer.choice", "output:choice", "choice"),
    "judge": ("workerid", "worker_id", "_worker_id", "assignment:worker_id", "judge"),
    "status": ("assignmentstatus", "assignment_status", "assignment:status", "status"),
}
# A requester may also reject by filling in `Reject`. Appen marks such work as tainted.
_REVIEW_COLUMNS = (*_COLUMNS["status"], "reject", "_tainted")


class Answer(NamedTuple):
    file: Path
    where: str
    item: str
    choice: str
    name: str | None
    sessions: frozenset[str] = frozenset()
    """The page's random IDs for this judge's sittings at one browser. They stay when a name is typed or corrected."""
    time: float = 0
    """By that browser's clock."""


@dataclass
class AnswerFile:
    path: Path
    answers: list[Answer] = field(default_factory=list)
    n_rejected: int = 0


def read_answers(path: Path, key: Key) -> AnswerFile:
    file = AnswerFile(path)
    for row in read_rows(path):
        if not any(column in row.cells for column in _COLUMNS["choice"]):
            raise row.error("choice", f"the column is missing. The row has: {', '.join(row.cells)}")
        if _is_rejected(row):
            file.n_rejected += 1
        elif row.has(_column(row, "choice")):
            file.answers.append(_read_answer(path, row, key))
    return file


def _column(row: Row, name: str) -> str:
    return next((column for column in _COLUMNS[name] if row.has(column)), name)


def _is_rejected(row: Row) -> bool:
    if row.cells.keys().isdisjoint(_REVIEW_COLUMNS):
        return False
    is_marked = row.has("reject") and row.word("reject") not in FALSE
    return is_marked or row.word(_column(row, "status")) == "rejected" or row.word("_tainted") in TRUE


def _read_answer(path: Path, row: Row, key: Key) -> Answer:
    item = row.text(_column(row, "item")).lower()
    if item not in key.first_agent_sides:
        raise row.error("item", f"{item!r} isn't in this key, so it belongs to another study")
    choice_column = _column(row, "choice")
    choice = _CHOICES.get(row.word(choice_column))
    if choice is None:
        raise row.error(choice_column, f"expected left, right or tie, not {row.text(choice_column)!r}")
    judge_column = _column(row, "judge")
    name = row.word(judge_column) if row.has(judge_column) else None
    if not row.has("sessions"):
        return Answer(path, row.where, item, choice, name)
    sessions = frozenset(map(str, row.items("sessions")))
    return Answer(path, row.where, item, choice, name, sessions, row.number("time", row.text("time")))
