"""Dialogs in words, with people's ratings where there are any."""

import itertools
import statistics
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import locate
from backchannel.errors import InputError
from backchannel.feedback.turn_order import in_turn_order
from backchannel.files import PathLike, read_lines
from backchannel.protocols import Wording
from backchannel.tabular import BLANK, Row, read_rows, warn_of_unused_columns

_IS_USER = {"user": True, "customer": True, "system": False, "assistant": False, "agent": False, "bot": False}
_COLUMNS = ("dialog", "turn", "speaker", "text", "rating")
_REMEMBERED_TURNS = 40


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


@dataclass(frozen=True)
class _Utterance:
    dialog: str
    by_user: bool
    text: str
    rating: float | None


def read_conversations(source: PathLike) -> Iterator[UserTurn]:
    """`uss`, or a file with a row for each utterance: dialog, speaker, text and, if wanted, turn and rating."""
    utterances = _read_uss() if str(source) == "uss" else _read_table(Path(source))
    for dialog, spoken in itertools.groupby(utterances, key=lambda utterance: utterance.dialog):
        texts: list[str] = []
        numbers = itertools.count()
        for by_user, group in itertools.groupby(spoken, key=lambda utterance: utterance.by_user):
            run = list(group)
            texts.append(" ".join(utterance.text for utterance in run if utterance.text))
            if by_user:
                ratings = [utterance.rating for utterance in run if utterance.rating is not None]
                rating = statistics.fmean(ratings) if ratings else None
                yield UserTurn(dialog, next(numbers), _latest_wording(texts), rating, is_reply=len(texts) > 1)


def _latest_wording(texts: list[str]) -> Wording:
    """`texts` alternate between the speakers, and end with the user. What comes before a dialog's start is empty."""
    padding = [""] * (3 - len(texts))
    *earlier, request, response, reply = padding + texts[-_REMEMBERED_TURNS - 1 :]
    return Wording(request, response, reply, tuple(earlier))


def _read_table(path: Path) -> Iterator[_Utterance]:
    seen: set[str] = set()
    for dialog, group in itertools.groupby(read_rows(path), key=lambda row: row.name("dialog")):
        rows = list(group)
        if dialog in seen:
            raise rows[0].error("dialog", f"{dialog!r} also has rows further up. Keep each dialog's rows together")
        seen.add(dialog)
        for row in in_turn_order(rows, may_share_numbers=True):
            warn_of_unused_columns(row, _COLUMNS)
            by_user = _IS_USER.get(row.word("speaker"))
            if by_user is None:
                raise row.error("speaker", f"expected user or system, not {row.text('speaker')!r}")
            yield _Utterance(dialog, by_user, _spoken_text(row), _rating(row))
    if not seen:
        raise InputError(f"{path} has no rows.")


def _spoken_text(row: Row) -> str:
    """Detectors match phrases, so how accents and spaces are stored mustn't matter."""
    if "text" in row.cells and not row.has("text"):
        return ""
    return unicodedata.normalize("NFC", row.text("text")).replace("\N{NO-BREAK SPACE}", " ")


def _rating(row: Row) -> float | None:
    if row.word("rating") in BLANK:
        return None
    rating = row.number("rating", row.cells["rating"])
    if not 1 <= rating <= 5:
        raise row.error("rating", f"a rating is from 1 to 5, not {rating:g}")
    return rating


def _read_uss() -> Iterator[_Utterance]:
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
            yield _Utterance(str(dialog), speaker == "USER", text, rating)
