"""What `predict` returns."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from backchannel.data.utterances import SpannedUtterance, plain_text


class Entity(NamedTuple):
    """A slot's value in a text."""

    slot: str
    value: str
    """As it was typed: `text[start:end]`."""
    start: int
    end: int
    canonical: str
    """What the training data says that the value is a synonym of, or else the value."""


class Prediction(SpannedUtterance):
    """An `Utterance` that also says how sure the agent is, and what its values stand for."""

    confidence: float | None = None
    """From 0 to 1, in the domain and the intent. None for an agent that doesn't say."""
    synonyms: Mapping[str, str] = MappingProxyType({})

    def entities(self) -> list[Entity]:
        entities = []
        for slot, start, end in self.slot_spans():
            value = self.text[start:end]
            entities.append(Entity(slot, value, start, end, self.synonyms.get(plain_text(value), value)))
        return entities
