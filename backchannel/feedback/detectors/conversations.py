"""Dialogs in words, with people's ratings where there are any."""

import itertools
import logging
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import locate
from backchannel.errors import InputError
from backchannel.feedback.transcripts.column_names import TRANSCRIPT_COLUMNS
from backchannel.feedback.transcripts.dialogs import as_table, gather_dialogs
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.turns import turns_of, wordings_of
from backchannel.files import PathLike, read_lines
from backchannel.protocols import Wording
from backchannel.tabular import BLANK, Row, read_rows, warn_of_unused_columns

logger = logging.getLogger(__name__)

_COLUMNS = (*TRANSCRIPT_COLUMNS, "rating")


@dataclass(frozen=True)
class UserTurn:
    dialog: str
    number: int
    """Of this user turn within its dialog, from 0."""
    wording: Wording
    rating: float | None
    """How satisfied the user seems here, from 1 to 5."""
    is_reply: bool
    """Whether a system turn came before it, even one without words."""


def read_conversations(source: PathLike) -> Iterator[UserTurn]:
    """`uss`, or any transcript that `import` reads. A table may have a `rating` on the user's rows."""
    left_out = LeftOut()
    table = _uss_rows() if str(source) == "uss" else _file_rows(Path(source), left_out)
    for dialog in gather_dialogs(table, left_out):
        if dialog.name is None:
            raise dialog.messages[0].row.error("dialog", "finding a user's next message takes each row's dialog")
        turns = turns_of(dialog)
        numbers = itertools.count()
        for position, (turn, wording) in enumerate(zip(turns, wordings_of(turns), strict=True)):
            if turn.requests:
                ratings = [rating for message in turn.requests if (rating := _rating(message.row)) is not None]
                rating = statistics.fmean(ratings) if ratings else None
                yield UserTurn(dialog.name, next(numbers), wording, rating, is_reply=position > 0)
    for line in left_out.describe():
        logger.warning("%s", line)


def _file_rows(path: Path, left_out: LeftOut) -> Iterator[Row]:
    rows = (row for row in read_rows(path) if "manifest" not in row.cells)
    first = next(rows, None)
    if first is None:
        raise InputError(f"{path} has no rows.")
    for row in as_table(first, itertools.chain([first], rows), left_out):
        if "speaker" not in row.cells and not row.cells.keys() & {"intent", "response"}:
            raise row.error("speaker", f"the column is missing. The row has: {', '.join(row.cells)}")
        warn_of_unused_columns(row, _COLUMNS)
        yield row


def _rating(row: Row) -> float | None:
    if row.word("rating") in BLANK:
        return None
    rating = row.number("rating", row.cells["rating"])
    if not 1 <= rating <= 5:
        raise row.error("rating", f"a rating is from 1 to 5, not {rating:g}")
    return rating


def _uss_rows() -> Iterator[Row]:
    path = locate("uss") / "MWOZ.txt"
    dialog = 0
    for number, line in enumerate(read_lines(path), start=1):
        if line.isspace():
            dialog += 1
            continue
        try:
            speaker, text, _, ratings = line.rstrip("\n").split("\t")
            rating = statistics.fmean(map(int, ratings.split(","))) if ratings else None
        except ValueError:
            raise InputError(f"{path}, line {number}, is damaged. Run `backchannel data fetch uss --force`.") from None
        if text != "OVERALL":
            yield Row(f"{path}, line {number}", {"dialog": dialog, "speaker": speaker, "text": text, "rating": rating})
