"""The bits of a schema's observations: their names, and which bit shows what."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from backchannel.data import dialog_acts as da
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.data.schema import MatchCounts

BySlot = dict[tuple[int, int], int]
"""Features by the numbers of a domain and a slot."""


def _given(domain: Domain) -> list[int]:
    return _numbers((*domain.constraints, *domain.details))


def _askable(domain: Domain) -> list[int]:
    return [*_numbers(domain.requests), da.REF] if domain.details else _numbers(domain.requests)


def _numbers(slots: Iterable[Slot]) -> list[int]:
    return [slot.number for slot in slots]


class Features:
    def __init__(self, ontology: Ontology) -> None:
        self._domains = ontology.domains
        self._names: list[str] = []
        self.informs = self._add_by_slot("informs", lambda domain: [*_given(domain), da.NO_SLOT])
        self.asks = self._add_by_slot("asks", _askable)
        self.any_choice = self._add("any_choice")
        self.not_booking = self._add("not_booking")
        self.closing = self._add("closing")
        self.stated = self._add_by_slot("stated", _given)
        self.open = self._add_by_slot("open", _askable)
        self.topics = [self._add(f"topic:{domain.label}") for domain in self._domains]
        self.counts = self._add_counts()
        """For each domain, by the number of matches; the last serves for any more. Empty without a table."""
        self.offered = self._add("offered")
        self.details_complete = self._add("details_complete")
        self.unavailable = self._add("unavailable")
        self.booked = self._add("booked")
        moves = {act.intent for act in ontology.acts if act.intent <= da.NO_BOOK or act.intent == da.REQMORE}
        self.moves = {intent: self._add(f"system:{da.INTENTS[intent]}") for intent in sorted(moves)}
        self.names = tuple(self._names)

    def topic_of(self, observations: NDArray[np.int8]) -> NDArray[np.intp]:
        """The number of each observation's domain."""
        return observations[..., self.topics[0] : self.topics[-1] + 1].argmax(axis=-1)

    def _add(self, name: str) -> int:
        self._names.append(name)
        return len(self._names) - 1

    def _add_by_slot(self, prefix: str, slots_of: Callable[[Domain], list[int]]) -> BySlot:
        return {
            (domain.number, slot): self._add(f"{prefix}:{domain.label}-{domain.label_of(slot)}")
            for domain in self._domains
            for slot in slots_of(domain)
        }

    def _add_counts(self) -> list[list[int]]:
        by_name: dict[str, list[int]] = {}
        for domain in self._domains:
            counts = domain.settings.match_counts
            if domain.has_table and counts.name not in by_name:
                by_name[counts.name] = self._add_buckets(counts)
        return [by_name[domain.settings.match_counts.name] if domain.has_table else [] for domain in self._domains]

    def _add_buckets(self, counts: MatchCounts) -> list[int]:
        by_count = []
        for lowest, following in zip(counts.lowest, counts.lowest[1:], strict=False):
            bucket = f"{lowest}" if following == lowest + 1 else f"{lowest}-{following - 1}"
            by_count += [self._add(f"{counts.name}:{bucket}")] * (following - lowest)
        return [*by_count, self._add(f"{counts.name}:{counts.lowest[-1]}+")]
