"""The labels that a model can give. Each domain has intents and tags of its own, so it has heads of its own."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from backchannel.data.utterances import Utterance, Words
from backchannel.errors import InputError
from backchannel.simulator.state import Array

MAX_LABELS = 4096


class DomainLabels(BaseModel):
    intents: tuple[str, ...] = Field(min_length=1)
    slots: tuple[str, ...]


def _require_one_spelling(names: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"The labels {other!r} and {name!r} differ only in case. Spell them alike, or rename one.")


class Labels:
    """Numbers every label. A domain's tags stand together: O, then B and I for each slot."""

    def __init__(self, by_domain: Mapping[str, DomainLabels]) -> None:
        self.by_domain, self.domains = dict(by_domain), list(by_domain)
        self.intents = [(name, intent) for name, own in by_domain.items() for intent in own.intents]
        self.tags = [
            (name, tag)
            for name, own in by_domain.items()
            for tag in ("O", *(f"{edge}-{slot}" for slot in own.slots for edge in "BI"))
        ]
        if max(len(self.intents), len(self.tags)) > MAX_LABELS:
            raise InputError(f"A model has up to {MAX_LABELS:,} intents, and as many tags over all its domains.")
        numbers = {name: number for number, name in enumerate(self.domains)}
        self.intent_domains = np.array([numbers[name] for name, _ in self.intents])
        self.tag_domains = np.array([numbers[name] for name, _ in self.tags])
        self.first_tags = np.searchsorted(self.tag_domains, np.arange(len(self.domains) + 1))
        self.is_inside = np.array([tag[0] == "I" for _, tag in self.tags])
        self._names = [np.array([name for _, name in pairs], object) for pairs in (self.intents, self.tags)]

    def with_more(self, intents: Iterable[tuple[str, str]], tags: Iterable[tuple[str, str]]) -> "Labels":
        """Known domains keep their numbers."""
        all_intents: dict[str, set[str]] = {name: set() for name in self.domains}
        all_slots: dict[str, set[str]] = {}
        for name, intent in (*self.intents, *sorted(intents)):
            all_intents.setdefault(name, set()).add(intent)
        for name, tag in (*self.tags, *tags):
            all_slots.setdefault(name, set()).update([tag[2:]] * (tag != "O"))
        for names in (all_intents, *all_intents.values(), *all_slots.values()):
            _require_one_spelling(names)
        return Labels(
            {
                name: DomainLabels(intents=tuple(sorted(own)), slots=tuple(sorted(all_slots.get(name, ()))))
                for name, own in all_intents.items()
            }
        )

    def may_follow(self) -> Array:
        """[previous, next], with one more row for the start: an I tag follows only the B or I of its slot."""
        steps = np.arange(len(self.tags)) - np.arange(len(self.tags) + 1)[:, None]
        return ~self.is_inside | (steps == 0) | (steps == 1)

    def decode(self, sentences: Sequence[Words], parts: Array) -> list[Utterance]:
        """`parts` has a row of domain, intent and tags for each sentence."""
        intents, tags = self._names[0][parts[:, 1]].tolist(), self._names[1][parts[:, 2:]].tolist()
        rows = zip(sentences, parts[:, 0].tolist(), intents, tags, strict=True)
        return [Utterance(words, self.domains[domain], intent, tuple(own)) for words, domain, intent, own in rows]
