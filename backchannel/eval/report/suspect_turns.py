"""The turns that went wrong, by their users' word or the assistant's own, each with its likely cause."""

import functools
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from backchannel.data.utterances import FALLBACK_INTENT
from backchannel.feedback.logs.slu_turns import LoggedTurn
from backchannel.simulator.follow_ups import describe_answer
from backchannel.tasks.slu.second_opinion import SecondOpinion

MIN_CONFIDENCE = 0.5
"""A model's other answer explains a turn only if the model thinks it likelier than not."""
NO_SLOT = "(words left without a slot)"

Cause = Literal["intent", "domain", "slots", "fallback", "button", "unsure", "unexplained"]
CAUSES: dict[Cause, str] = {
    "intent": "The model gives another intent.",
    "domain": "The model gives the same intent, in another domain.",
    "slots": "The model gives the same intent, with other slots.",
    "fallback": "The assistant found no intent, and the model does.",
    "button": "The user pressed a button, which names its intent. So the reply or the rating is at fault.",
    "unsure": "The model is sure of no intent. The message may be out of scope, or need a new intent.",
    "unexplained": "The model gives the same answer. It may share the error, or the reply or the rating is at fault.",
}


@dataclass(frozen=True, slots=True)
class Confusion:
    """What the assistant gave, and what the model gives in its place: intents, domains or the names of slots."""

    cause: Cause
    logged: str
    suggested: str

    def describe(self, arrow: str = "->") -> str:
        suggested = "another value" if self.cause == "slots" and self.logged == self.suggested else self.suggested
        return f"{self.logged} {arrow} {suggested}" if suggested else self.logged


_shared = functools.lru_cache(maxsize=4096)(Confusion)
"""Many turns have one confusion, and so one object."""


@dataclass(frozen=True, slots=True)
class SuspectTurn:
    row: int
    """Its `episode` in the log."""
    dialog: str | None
    dialog_turn: int | None
    timestamp: datetime | None
    text: str
    answer: str
    response: str | None
    follow_up: str | None
    source: str
    """Who disliked it. It is empty for an unrated fallback."""
    negative_probability: float | None
    confusion: Confusion
    suggestion: str | None
    confidence: float | None
    """The model's, in its suggestion."""


def is_suspect(table: pa.Table) -> pa.ChunkedArray:
    """Disliked, or an unrated turn where the assistant itself found no intent."""
    return pc.coalesce(pc.invert(table["feedback"]), pc.equal(table["intent"], FALLBACK_INTENT))


def explain(turn: LoggedTurn, opinions: SecondOpinion | None) -> SuspectTurn:
    confusion = _confusion(turn, opinions)
    opinion = opinions.of_text[turn.text] if opinions and confusion.suggested else None
    return SuspectTurn(
        row=turn.episode,
        dialog=turn.dialog,
        dialog_turn=turn.dialog_turn,
        timestamp=turn.timestamp,
        text=sys.intern(turn.text),  # a log repeats its texts and its answers
        answer=sys.intern(describe_answer(turn.answer()) if set(turn.tags) != {"O"} else turn.intent),
        response=turn.response,
        follow_up=turn.follow_up,
        source=sys.intern(turn.source),
        negative_probability=turn.negative_probability,
        confusion=confusion,
        suggestion=None if opinion is None else sys.intern(describe_answer(opinion.answer_to(turn.text))),
        confidence=None if opinion is None else opinion.confidence,
    )


def _confusion(turn: LoggedTurn, opinions: SecondOpinion | None) -> Confusion:
    if turn.button:
        return _shared("button", turn.intent, "")
    if opinions is None:
        return _shared("unexplained", turn.intent, "")
    opinion = opinions.of_text[turn.text]
    if opinion.fits_no_intent or not opinion.is_at_least(MIN_CONFIDENCE):
        return _shared("unsure", turn.intent, "")
    difference = opinions.difference(turn)
    if difference is None:
        return _shared("unexplained", turn.intent, "")
    cause: Cause = "fallback" if turn.intent == FALLBACK_INTENT else difference.part
    return _shared(cause, difference.logged or NO_SLOT, difference.other or NO_SLOT)


def commonest_first(turns: list[SuspectTurn]) -> list[SuspectTurn]:
    """By confusion, with those that suggest nothing last; and within one, the surest corrections first."""
    counts = Counter(turn.confusion for turn in turns)
    confusions = sorted(counts, key=lambda one: (not one.suggested, -counts[one]))
    ranks = {confusion: rank for rank, confusion in enumerate(confusions)}
    surest_first = sorted(turns, key=lambda turn: turn.confidence or 0, reverse=True)
    return sorted(surest_first, key=lambda turn: ranks[turn.confusion])
