"""A report's suspect turns as a table and as a page."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from jinja2.utils import htmlsafe_json_dumps

from backchannel.delimited import write_csv
from backchannel.eval.report.record import Report
from backchannel.eval.report.suspect_turns import CAUSES, SuspectTurn
from backchannel.eval.text_tables import render_page
from backchannel.feedback.logs.format import Log
from backchannel.feedback.logs.slu_turns import logged_turns
from backchannel.outputs import FolderKind, mentions

_COLUMNS = (
    *("cause", "confusion", "text", "answer", "suggestion", "confidence", "source", "negative_probability"),
    *("dialog", "dialog_turn", "timestamp", "response", "follow_up", "row"),
)
REPORT_FOLDER = FolderKind(
    "report",
    {"index.html": mentions("<title>Backchannel: suspect turns</title>"), "suspects.csv": mentions(",".join(_COLUMNS))},
)
_ARROW = "\N{RIGHTWARDS ARROW}"
_DATA_MARK = "<!-- data -->"


def write_report(report: Report, log: Log, folder: Path) -> None:
    write_csv(folder / "suspects.csv", _COLUMNS, map(_cells, report.turns))
    causes = Counter(turn.confusion.cause for turn in report.turns)
    page = render_page("report.html", report=report, causes=causes.most_common(), meanings=CAUSES)
    before, after = page.split(_DATA_MARK)
    # The turns are data, which the page shows only when asked. They are written as a stream.
    with (folder / "index.html").open("w", encoding="utf-8") as file:
        file.write(before)
        file.writelines(_json_element("confusions", _confusions(report)))
        file.writelines(_json_element("turns", map(_page_turn, report.turns)))
        file.writelines(_json_element("dialogs", _dialogs(report, log)))
        file.write(after)


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 3)


def _cells(turn: SuspectTurn) -> list[object]:
    cells = {
        "cause": turn.confusion.cause,
        "confusion": turn.confusion.describe(),
        "confidence": _rounded(turn.confidence),
        "negative_probability": _rounded(turn.negative_probability),
    }
    return [cells[column] if column in cells else getattr(turn, column) for column in _COLUMNS]


def _json_element(name: str, items: Iterable[object]) -> Iterator[str]:
    yield f'<script type="application/json" id="{name}">['
    for position, item in enumerate(items):
        yield ("," if position else "") + str(htmlsafe_json_dumps(item, json.dumps, ensure_ascii=False))
    yield "]</script>\n"


def _confusions(report: Report) -> Iterator[object]:
    return ([confusion.cause, confusion.describe(_ARROW), count] for confusion, count in report.confusions().items())


def _page_turn(turn: SuspectTurn) -> list[object]:
    when = turn.timestamp and f"{turn.timestamp:%Y-%m-%d %H:%M}"
    found = [turn.text, turn.answer, turn.suggestion, _rounded(turn.confidence), turn.source]
    return [*found, turn.dialog, turn.dialog_turn, when, turn.response, turn.follow_up]


def _dialogs(report: Report, log: Log) -> Iterator[object]:
    """Each dialog that has a suspect turn, with the number, the text and the answer of each of its turns."""
    wanted = {turn.dialog for turn in report.turns}

    def is_in_dialog(table: pa.Table) -> pa.ChunkedArray:
        return pc.is_valid(table["dialog"])

    for name, turns in itertools.groupby(logged_turns(log, is_in_dialog), key=lambda turn: turn.dialog):
        if name in wanted:
            yield [name, [[turn.dialog_turn, turn.text, turn.response or f"({turn.intent})"] for turn in turns]]
