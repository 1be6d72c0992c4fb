"""An SLU log's rows one by one, with all that a person would want to see of each."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from backchannel.data.utterances import Utterance, checked
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import Log, rating_sources
from backchannel.language.tokenizer import with_text

_ROWS_AT_ONCE = 2048
_CLEAR_LIKE = 0.1
"""The most that a detector may doubt a like, for it to be clear."""

RowFilter = Callable[[pa.Table], pa.ChunkedArray]


class LoggedTurn(NamedTuple):
    """Its fields are the log's columns, but that `text` is never null."""

    episode: int
    text: str
    words: list[str]
    domain: str
    intent: str
    tags: list[str]
    slots_known: bool
    confidence: float | None
    scores: list[float] | None
    """For the domain, the intent and each tag: the probability of its draw, or else the assistant's score."""
    feedback: bool | None
    source: str
    negative_probability: float | None
    dialog: str | None
    dialog_turn: int | None
    timestamp: datetime | None
    response: str | None
    follow_up: str | None
    button: bool | None

    @property
    def clear_feedback(self) -> bool | None:
        """Without a detector's faint likes. It gives one where the user just goes on, as many do after an error."""
        is_faint = self.source != THUMB and (self.negative_probability or 0) > _CLEAR_LIKE
        return None if self.feedback and is_faint else self.feedback

    def answer(self) -> Utterance:
        words = with_text(tuple(self.words), self.text)
        return checked(Utterance(words, self.domain, self.intent, tuple(self.tags)), "A damaged log's answer")


def is_rated(table: pa.Table) -> pa.ChunkedArray:
    return table["feedback"].is_valid()


def is_typed(table: pa.Table) -> pa.ChunkedArray:
    return pc.invert(table["button"].fill_null(False))


def logged_turns(log: Log, keep: RowFilter | None = None) -> Iterator[LoggedTurn]:
    """A stream, so that a long log takes no more memory than a short one."""
    for block in log.blocks([*LoggedTurn._fields, "sampled", "probabilities"]):
        for first in range(0, len(block), _ROWS_AT_ONCE):
            table = pa.table(block.slice(first, _ROWS_AT_ONCE))
            yield from _turns(table if keep is None else table.filter(keep(table)), log)


def _turns(table: pa.Table, log: Log) -> Iterator[LoggedTurn]:
    spaced_words = pc.binary_join(table["words"].cast(pa.list_(pa.string())), " ")
    columns = {name: table[name] for name in LoggedTurn._fields} | {
        "text": pc.coalesce(table["text"], spaced_words),
        "slots_known": table["slots_known"].fill_null(True),
        "scores": pc.if_else(table["sampled"], table["probabilities"], table["scores"]),
        "source": pa.array(rating_sources(table, log)),
    }
    return map(LoggedTurn._make, zip(*(column.to_pylist() for column in columns.values()), strict=True))
