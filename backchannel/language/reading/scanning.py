"""Finding the labels and values of a phrasebook in a line of text."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from backchannel.language.reading import phrasebook as pb
from backchannel.language.reading.phrasebook import Phrasebook
from backchannel.language.reading.terms import DURATION, PUNCTUATION, STOPS, TIME, join, spellings, term_of

UNKNOWN_ADDRESS = "an address"
"""The key of a number and a street that no entity has."""
LINKS = frozenset((",", "and", "or", "nor"))
CLAUSE_ENDS = PUNCTUATION | {"and", "but", "though", "although", "however", "while", "with", "so"}

_FILLERS = frozenset(("the", "a", "an", "in", "at", "also"))
_NOT_IN_STREETS = pb.SMALL_WORDS | {"the", "along", "off", "from", "and", "near", "opposite", "behind", "miles"}
_PLAIN_STREET_WORDS = frozenset(("rd", "st", "ave", "ln", "parade", "crescent", "terrace", "blvd"))
"""Unlike "close" and "walk", these make an address of any number and name before them."""
_LONGEST_STREET = 4
_LONGEST_CLAUSE = 30


class Match(NamedTuple):
    start: int
    end: int
    key: str


class Span(NamedTuple):
    """A sentence. Its full stop is the term at `end`."""

    start: int
    end: int
    matches: list[Match]


class Scan:
    def __init__(self, book: Phrasebook, line: str) -> None:
        self.book = book
        self.line = line
        self.spellings = spellings(line)
        self.terms = [*map(term_of, self.spellings), ".", "."]
        """The full stops let one look two terms past either end."""
        self.words = frozenset(self.terms)

    def sentences(self) -> Iterator[Span]:
        """Those that have a match."""
        openings = self.book.openings
        matches: list[Match] = []
        start = 0
        resume = 0
        for place, term in enumerate(self.terms):
            if place < resume:
                continue
            if term in STOPS:
                if matches:
                    yield Span(start, place, matches)
                    matches = []
                start = place + 1
            elif openings[term] and (match := self._match(place)):
                matches.append(match)
                resume = match.end

    def word_before(self, place: int) -> str:
        """Articles and the like are passed over."""
        place -= 1
        while self.terms[place] in _FILLERS:
            place -= 1
        return self.terms[place]

    def words_before(self, place: int, ends: frozenset[str]) -> list[str]:
        """Back to the nearest of `ends`, which must hold the full stop."""
        opening = place
        while self.terms[opening - 1] not in ends and place - opening < _LONGEST_CLAUSE:
            opening -= 1
        return self.terms[opening:place]

    def _match(self, start: int) -> Match | None:
        """The longest key that begins here, or else a number or code that may be a value although no entity has it."""
        first = self.terms[start]
        found = self._longest_key(start)
        is_one_term = found is None or found.end == start + 1
        if not first.isalpha():
            return self._unknown_address(start) or found or Match(start, start + 1, first) if is_one_term else found
        if found and not is_one_term and first in pb.SMALL_WORDS and found.key not in self.book.with_small_word:
            return None
        return found

    def _longest_key(self, start: int) -> Match | None:
        """It may run over punctuation, as "St. John's" does."""
        terms = self.terms
        keys = self.book.keys
        key = terms[start]
        found = None
        end = start + 1
        position = 0
        while (position := bisect_left(keys, key, position)) < len(keys) and keys[position].startswith(key):
            if keys[position] == key:
                found = Match(start, end, key)
            end += terms[end] in PUNCTUATION
            if terms[end] in PUNCTUATION:
                break
            key = join(key, terms[end])
            end += 1
        return found

    def _unknown_address(self, start: int) -> Match | None:
        if not (self.book.addresses and self.terms[start].isdecimal()):
            return None
        for length, term in enumerate(self.terms[start + 1 : start + 1 + _LONGEST_STREET], 2):
            if term in _PLAIN_STREET_WORDS and length > 2:
                return Match(start, start + length, UNKNOWN_ADDRESS)
            is_word = self.spellings[start + length - 1][-1].isalpha() if term not in STOPS else False  # or "5th"
            if not is_word or term[0] in TIME + DURATION or term in _NOT_IN_STREETS or term in self.book.labels:
                break
        return None
