"""What judges' answers say about two agents."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy import special

from backchannel.envs.sim.state import Array
from backchannel.errors import InputError, explain
from backchannel.eval.human.key import KEY, Key
from backchannel.files import PathLike, ending_of, read_text
from backchannel.intervals import Interval, ratio, wilson
from backchannel.tabular import TABLE_ENDINGS, Row, read_rows

OUTCOMES = ("win", "lose", "tie")

_MAX_KEY_CHARACTERS = 16 << 20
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
}


class Judgement(BaseModel):
    """Wins are those of the first agent."""

    format_version: Literal[1] = 1
    agents: tuple[str, str]
    goals: int
    judges: int
    answers: int
    shares: dict[str, Interval]
    p_value: float
    """Of a two-sided sign test over goals, each of which goes to the side that more judges chose."""
    agreement: float | None
    """The share of pairs of answers to one goal that are the same; null if no goal has two."""
    alpha: float | None
    """Krippendorff's alpha: 1 is full agreement, and 0 that of chance."""


def _column(row: Row, name: str) -> str:
    return next((column for column in _COLUMNS[name] if row.has(column)), name)


def _answers(path: Path, key: Key) -> Iterator[tuple[Row, tuple[str, str], int]]:
    for row in read_rows(path):
        if not any(column in row.cells for column in _COLUMNS["choice"]):
            raise row.error("choice", f"the column is missing. The row has: {', '.join(row.cells)}")
        if not row.has(column := _column(row, "choice")):
            continue
        item, choice = row.text(_column(row, "item")).lower(), _CHOICES.get(row.word(column))
        if item not in key.first_agent_sides:
            raise row.error("item", f"{item!r} isn't in this key, so it belongs to another study")
        if choice is None:
            raise row.error(column, f"expected left, right or tie, not {row.text(column)!r}")
        judge = row.word(_column(row, "judge")) if row.has(_column(row, "judge")) else str(path.resolve())
        yield row, (item, judge), 2 if choice == "tie" else int(choice != key.first_agent_sides[item])


def agreement(counts: Array) -> tuple[float | None, float | None]:
    """The share of agreeing pairs, and Krippendorff's alpha, from how many judges chose each option of each goal."""
    counts = counts[counts.sum(axis=1) > 1]
    if not len(counts):
        return None, None
    sizes, totals, same = counts.sum(axis=1), counts.sum(axis=0), (counts * (counts - 1)).sum(axis=1)
    observed = 1 - (same / (sizes - 1)).sum() / sizes.sum()
    expected = 1 - (totals * (totals - 1)).sum() / (sizes.sum() * (sizes.sum() - 1))
    return float(same.sum() / (sizes * (sizes - 1)).sum()), float(1 - observed / expected) if expected else None


def _read_key(paths: list[Path], key: PathLike | None) -> Key:
    given = [Path(key)] if key else [path for path in paths if ending_of(path) == ".json"]
    near = [folder / KEY for path in paths for folder in path.resolve().parents[:2] if (folder / KEY).is_file()]
    if not given and not near:
        raise InputError(f"Give the study's {KEY} too, or the folder that `human export` wrote.")
    path = (given or near)[0]
    try:
        return Key.model_validate_json(read_text(path / KEY if path.is_dir() else path, _MAX_KEY_CHARACTERS))
    except ValidationError as error:
        raise InputError(f"{path} isn't a key that `human export` wrote: {explain(error)}.") from None


def human_score(files: Iterable[PathLike], key: PathLike | None = None) -> Judgement:
    """Read the page's saved answers and filled-in crowd tables. The key may be among the files, or lie beside them."""
    paths: list[Path] = []
    for path in map(Path, files):
        paths += (
            sorted(p for p in path.rglob("*") if p.name == KEY or ending_of(p) in TABLE_ENDINGS)
            if path.is_dir()
            else [path]
        )
    study = _read_key(paths, key)
    outcomes: dict[tuple[str, str], int] = {}
    for path in (path for path in paths if ending_of(path) != ".json"):
        for row, asked, outcome in _answers(path, study):
            if outcomes.setdefault(asked, outcome) != outcome:
                raise row.error(
                    "choice",
                    "this judge also chose otherwise for this item. Keep only their last answers, or name each judge",
                )
    if not outcomes:
        raise InputError("The files hold no answers. Fill in the column `choice` with left, right or tie.")
    items, rows = np.unique([item for item, _ in outcomes], return_inverse=True)
    counts = np.zeros((len(items), len(OUTCOMES)))
    np.add.at(counts, (rows, np.array([*outcomes.values()])), 1)
    sizes, wins, losses = counts.sum(axis=1), (counts[:, 0] > counts[:, 1]).sum(), (counts[:, 0] < counts[:, 1]).sum()
    agreeing, alpha = agreement(counts)
    return Judgement(
        agents=study.agents,
        goals=len(items),
        judges=len({judge for _, judge in outcomes}),
        answers=len(outcomes),
        shares={
            name: wilson(column.sum(), len(items)) if sizes.max() == 1 else ratio(column, sizes)
            for name, column in zip(OUTCOMES, counts.T, strict=True)
        },
        p_value=min(2 * special.bdtr(min(wins, losses), wins + losses, 0.5), 1) if wins + losses else 1.0,
        agreement=agreeing,
        alpha=alpha,
    )
