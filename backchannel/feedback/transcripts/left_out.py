"""Keeping count of what a file holds that can't be used."""

from collections import Counter


class LeftOut:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def add(self, kind: str, where: str) -> None:
        """`kind` is a plural, such as "messages with no text"."""
        self.counts[kind] += 1
        self._first_places.setdefault(kind, where)

    def describe(self) -> list[str]:
        return [
            f"Left out: {kind}, {count:,} in all (the first: {self._first_places[kind]})."
            for kind, count in self.counts.most_common()
        ]
