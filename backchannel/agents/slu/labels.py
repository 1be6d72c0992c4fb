"""The labels that a model can give. Each domain has intents and tags of its own, so it has heads of its own."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from backchannel.arrays import Bools, Ints
from backchannel.data.utterances import Utterance, Words
from backchannel.errors import InputError

MAX_LABELS = 4096


class DomainLabels(BaseModel):
    intents: tuple[str, ...] = Field(min_length=1)
    slots: tuple[str, ...]

    @property
    def tags(self) -> list[str]:
        return ["O", *(f"{edge}-{slot}" for slot in self.slots for edge in "BI")]


def _require_one_spelling(names: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        other = spellings.setdefault(name.casefold(), name)
        if other != name:
            raise InputError(f"The labels {other!r} and {name!r} differ only in case. Spell them alike, or rename one.")


class Labels:
    """Numbers every label. A domain's tags stand together: O, then B and I for each slot."""

    def __init__(self, by_domain: Mapping[str, DomainLabels]) -> None:
        self.by_domain = dict(by_domain)
        self.domains = list(by_domain)
        self.intents = [(domain, intent) for domain, labels in by_domain.items() for intent in labels.intents]
        self.tags = [(domain, tag) for domain, labels in by_domain.items() for tag in labels.tags]
        if max(len(self.intents), len(self.tags)) > MAX_LABELS:
            raise InputError(f"A model has up to {MAX_LABELS:,} intents, and as many tags over all its domains.")
        domain_numbers = {domain: number for number, domain in enumerate(self.domains)}
        self.intent_domains = np.array([domain_numbers[domain] for domain, _ in self.intents])
        self.tag_domains = np.array([domain_numbers[domain] for domain, _ in self.tags])
        self.first_tags = np.searchsorted(self.tag_domains, np.arange(len(self.domains) + 1))
        """Each domain's O, and then the number of all tags."""
        self.is_inside = np.array([tag[0] == "I" for _, tag in self.tags])
        self.has_slots = bool(self.is_inside.any())
        self._intent_names = np.array([intent for _, intent in self.intents], object)
        self._tag_names = np.array([tag for _, tag in self.tags], object)

    def with_more(self, intents: Iterable[tuple[str, str]], tags: Iterable[tuple[str, str]]) -> "Labels":
        """With those labels too, each given after its domain. Known domains keep their numbers."""
        intents_of: dict[str, set[str]] = {domain: set() for domain in self.domains}
        for domain, intent in (*self.intents, *sorted(intents)):
            intents_of.setdefault(domain, set()).add(intent)
        slots_of: dict[str, set[str]] = {domain: set() for domain in intents_of}
        for domain, tag in (*self.tags, *tags):
            if tag != "O":
                slots_of.setdefault(domain, set()).add(tag[2:])
        for names in (intents_of, *intents_of.values(), *slots_of.values()):
            _require_one_spelling(names)
        by_domain = {
            domain: DomainLabels(intents=tuple(sorted(intents_of[domain])), slots=tuple(sorted(slots_of[domain])))
            for domain in intents_of
        }
        return Labels(by_domain)

    def may_follow(self) -> Bools:
        """[previous, next], with one more row for the start: an I tag follows only the B or I of its slot."""
        steps = np.arange(len(self.tags)) - np.arange(len(self.tags) + 1)[:, None]
        return ~self.is_inside | (steps == 0) | (steps == 1)

    def decode(self, sentences: Sequence[Words], parts: Ints) -> list[Utterance]:
        """`parts` has a row of domain, intent and tags for each sentence."""
        domains = [self.domains[number] for number in parts[:, 0].tolist()]
        intents = self._intent_names[parts[:, 1]].tolist()
        tags = map(tuple, self._tag_names[parts[:, 2:]].tolist())
        return [Utterance(*row) for row in zip(sentences, domains, intents, tags, strict=True)]
