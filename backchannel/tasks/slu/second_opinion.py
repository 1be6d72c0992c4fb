"""What another model answers to a log's texts, and where that differs from the logged answers."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from backchannel.agents.slu.prediction import predict_texts
from backchannel.data.predictions import Prediction
from backchannel.data.utterances import (
    FALLBACK_INTENT,
    ONLY_DOMAIN,
    SlotSpan,
    Utterance,
    plain_text,
    spans,
    split_words,
    with_slots,
)
from backchannel.feedback.logs.format import Log
from backchannel.feedback.logs.slu_turns import LoggedTurn, is_typed
from backchannel.protocols import SluAgent

_TEXTS_AT_ONCE = 4096

Slot = tuple[str, str]
"""A name, and the `plain_text` of the value's words."""


class _Labels(Protocol):
    def utterances(self) -> list[Utterance]: ...


@runtime_checkable
class _Labelled(Protocol):
    @property
    def labelled(self) -> _Labels: ...


def labelled_utterances(agent: SluAgent) -> list[Utterance]:
    """Those that one of our own models was trained on. Of any other, none are known."""
    return agent.labelled.utterances() if isinstance(agent, _Labelled) else []


@runtime_checkable
class _KnowsIntents(Protocol):
    def learned_intents(self) -> set[str]: ...


def unknown_intents(log: Log, agent: SluAgent) -> list[str]:
    """Those that the assistant gave, and one of our own models never learned. It takes their messages for others."""
    if not isinstance(agent, _KnowsIntents):
        return []
    logged = set()
    for block in log.blocks(["intent", "button"]):
        table = pa.table(block)
        logged.update(table["intent"].filter(is_typed(table)).unique().to_pylist())
    return sorted(logged - agent.learned_intents() - {FALLBACK_INTENT})


class Opinion(NamedTuple):
    """A prediction, in little memory."""

    domain: str
    intent: str
    slots: tuple[Slot, ...]
    spans: tuple[SlotSpan, ...]
    confidence: float | None
    fits_no_intent: bool

    def answer_to(self, text: str) -> Utterance:
        return with_slots(split_words(text), self.domain, self.intent, self.spans)

    def is_at_least(self, confidence: float) -> bool:
        """A model that gives no confidence is taken at its word."""
        return self.confidence is None or self.confidence >= confidence


class Difference(NamedTuple):
    """The first part in which two answers differ."""

    part: Literal["intent", "domain", "slots"]
    logged: str
    other: str


def _slots(answer: Utterance | LoggedTurn) -> tuple[Slot, ...]:
    return tuple((name, plain_text("".join(answer.words[first:end]))) for name, first, end in spans(answer.tags))


def _opinion(prediction: Prediction) -> Opinion:
    return Opinion(
        domain=prediction.domain,
        intent=prediction.intent,
        slots=_slots(prediction),
        spans=tuple(prediction.slot_spans()),
        confidence=prediction.confidence,
        fits_no_intent=prediction.intent == FALLBACK_INTENT,
    )


class SecondOpinion:
    def __init__(self, agent: SluAgent, texts: Iterable[str]) -> None:
        self.of_text: dict[str, Opinion] = {}
        distinct = iter(dict.fromkeys(texts))
        while block := list(itertools.islice(distinct, _TEXTS_AT_ONCE)):
            self.of_text.update(zip(block, map(_opinion, predict_texts(agent, block)), strict=True))
        self.slot_names = {name for opinion in self.of_text.values() for name, _ in opinion.slots}
        """The slots that the model knows. That it doesn't find another one says nothing."""
        self.slot_names |= {name for utterance in labelled_utterances(agent) for name, _ in _slots(utterance)}

    def difference(self, turn: LoggedTurn) -> Difference | None:
        """Only in the parts that both the log and the model have."""
        opinion = self.of_text[turn.text]
        intent = FALLBACK_INTENT if opinion.fits_no_intent else opinion.intent
        if intent != turn.intent:
            return Difference("intent", turn.intent, intent)
        if opinion.fits_no_intent:
            return None
        if opinion.domain != turn.domain and ONLY_DOMAIN not in (opinion.domain, turn.domain):
            return Difference("domain", turn.domain, opinion.domain)
        if not turn.slots_known:
            return None
        logged = Counter(slot for slot in _slots(turn) if slot[0] in self.slot_names)
        own = Counter(opinion.slots)
        if logged == own:
            return None
        return Difference("slots", _first_name(logged - own), _first_name(own - logged))


def _first_name(slots: Counter[Slot]) -> str:
    return next((name for name, _ in slots), "")
