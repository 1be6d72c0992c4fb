"""The values that a line of text mentions, each with the slots that it may be meant for."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backchannel.language.reading import phrasebook as pb
from backchannel.language.reading.phrasebook import Meanings, Phrasebook, kind_of
from backchannel.language.reading.terms import PUNCTUATION, STOPS, TIME, is_number, join, spellings, term_of
from backchannel.simulator.lowering import members

_NEGATIONS = frozenset((
    "no", "not", "nt", "non", "without", "lacks", "neither", "nor", "never", "doesnt", "dont", "isnt", "arent", "cant",
    "cannot", "wont", "hasnt", "false", "unavailable", "none",
))  # fmt: skip
_AFFIRMATIONS = frozenset(("yes", "true", "available", "included", "free"))
_CLAUSE_ENDS = PUNCTUATION | {"and", "but", "though", "although", "however", "while", "with", "so"}
_DOUBTS = frozenset(
    (
        "if",
        "whether",
        "information",
        "info",
        "unknown",
        "unsure",
        "sure",
        "know",
        "listed",
        "specified",
        "known",
        "prefer",
        "need",
    )
)
_ASKING = frozenset(("tell", "provide", "specify", "confirm", "share", "know", "need", "what", "which"))
_SPEAKERS = frozenset(("please", "me", "i", "ill"))
_LINKS = frozenset((",", "and", "or", "nor"))
_FILLERS = frozenset(("the", "a", "an", "in", "at", "also"))
_COPULAS = frozenset((":", "(", "is", "are", "also", "currently", "unfortunately", "service", "access"))
_VERBS = frozenset(("is", "are", "isnt", "arent"))
_BESIDE = frozenset(("near", "opposite", "beside", "behind", "than", "unlike", "besides", "not", "except"))
_BESIDE_PAIRS = frozenset((("next", "to"), ("close", "to"), ("across", "from"), ("instead", "of"), ("far", "from")))
_COUNTED = frozenset((
    "options", "option", "results", "result", "matches", "matching", "choices", "places", "of", "different", "other",
    "more", "such", "people", "passengers", "tickets", "nights",
))  # fmt: skip
_INTRODUCTIONS = frozenset((":", "(", "is", "are", "was", "be", "its", "of", "about", "around", "only", "just"))
_ASIDES = frozenset(("many", "most", "some", "usually", "often", "may", "might", "maybe", "whether", "next", "another"))
_ELSEWHERE = frozenset(("look", "search", "check", "another", "other", "may", "might", "nearby", "street", "public"))
_NOT_IN_STREETS = pb.SMALL_WORDS | _BESIDE | {"the", "along", "off", "from", "and", "minutes", "miles"}
_PLAIN_STREET_WORDS = frozenset(("rd", "st", "ave", "ln", "parade", "crescent", "terrace", "boulevard"))
"""Unlike "close" and "walk", these make an address of any number and name before them."""
_LONGEST_STREET = 4
_LONGEST_UNIT = 4
_NO_MEANINGS: Meanings = {}


@dataclass(slots=True, eq=False)
class Mention:
    """Once its line is read, it is shared and never changed."""

    text: str
    key: str
    values: Meanings
    """Empty for a value that no entity has, such as an invented phone number."""
    slots: int
    is_labelled: bool = False
    is_weak: bool = False
    """A plain number or a common word with no label, which may be no value at all."""
    is_tentative: bool = False
    """It is in a question, or is too vague to be called false."""
    is_in_series: bool = False
    """It is one of "A, B or C", or stands alone as such an item does."""
    is_name: bool = False

    def quoted_from(self, message: str) -> str:
        """With the message's own capitals and punctuation."""
        found = re.search(r"\W{0,3}".join(map(re.escape, self.text.split())), message, re.IGNORECASE)
        return found[0] if found and not self.text.isalpha() else self.text

    def true_slots(self, cells: Sequence[int]) -> int:
        """Those of its slots in which an entity has this value."""
        slots = 0
        for slot, values in self.values.items():
            if cells[slot] in values:
                slots |= 1 << slot
        return slots & self.slots


class Sentence(NamedTuple):
    mentions: list[Mention]
    asked: int
    """The slots that it asks about."""
    labelled: int
    """The slots that it has a label of."""


class _Match(NamedTuple):
    start: int
    end: int
    key: str


def read_line(book: Phrasebook, line: str) -> list[Sentence]:
    return _LineReader(book, line).read()


class _LineReader:
    def __init__(self, book: Phrasebook, line: str) -> None:
        self._book = book
        self._line = line
        self._spellings = spellings(line)
        self._terms = [*map(term_of, self._spellings), ".", "."]  # so that one may always look two terms ahead

    def read(self) -> list[Sentence]:
        terms = self._terms
        openings = self._book.openings
        sentences = []
        matches: list[_Match] = []
        start = 0
        resume = 0
        for place, term in enumerate(terms):
            if place < resume:
                continue
            if term in STOPS:
                if matches:
                    sentences.append(self._sentence(matches, start, place))
                    matches = []
                start = place + 1
            elif openings[term] and (match := self._match(place)):
                matches.append(match)
                resume = match.end
        return sentences

    def _match(self, start: int) -> _Match | None:
        """The longest key that begins here, or else a value that is plain to see although no entity has it."""
        terms = self._terms
        keys = self._book.keys
        key = terms[start]
        found = None
        place = start + 1
        low = 0
        while (low := bisect_left(keys, key, low)) < len(keys) and keys[low].startswith(key):
            if keys[low] == key:
                found = _Match(start, place, key)
            place += terms[place] in PUNCTUATION
            if terms[place] in PUNCTUATION:
                break
            key = join(key, terms[place])
            place += 1
        first = terms[start]
        if first.isalpha():
            is_run_together = found and found.end > start + 1 and first in pb.SMALL_WORDS
            return None if found and is_run_together and found.key not in self._book.with_small_word else found
        if found is None or found.end == start + 1:
            return self._unknown_address(start) or found or _Match(start, start + 1, first)
        return found

    def _unknown_address(self, start: int) -> _Match | None:
        terms = self._terms
        if not (self._book.kinds.get(pb.ADDRESS) and terms[start].isdecimal()):
            return None
        for place in range(start + 1, min(start + 1 + _LONGEST_STREET, len(terms))):
            if not terms[place].isalpha() or terms[place] in _NOT_IN_STREETS or terms[place] in self._book.labels:
                return None
            if terms[place] in _PLAIN_STREET_WORDS and place > start + 1:
                return _Match(start, place + 1, pb.ADDRESS + " ")
        return None

    def _sentence(self, matches: list[_Match], start: int, end: int) -> Sentence:
        book = self._book
        terms = self._terms
        is_question = terms[end] == "?"
        has_asides = not _ASIDES.isdisjoint(terms[start:end])
        mentions: list[Mention] = []
        pending = 0  # the slots of the labels that await a value
        labelled = 0
        label_end = -1
        value_end = -1
        taken = None
        for position, match in enumerate(matches):
            if match is taken:
                continue
            label = 0 if match.key in book.values else book.labels.get(match.key, 0)
            if label & book.yes_or_no:
                labelled |= label
                if not is_question:
                    mentions += self._yes_or_no(match, label & book.yes_or_no, start, end)
            elif label:
                labelled |= label
                is_another = match.start == label_end + 1 and terms[label_end] in _LINKS
                pending = pending | label if is_another else pending & label or label
                label_end = match.end
            elif mention := self._mention(match):
                following = matches[position + 1] if position + 1 < len(matches) else None
                could_be = mention.slots
                if following and following.start == match.end and self._takes_label(mention, following, pending):
                    taken = following
                elif mention.is_weak and self._counts_something(match):
                    continue
                elif pending & could_be and self._is_introduced(mention, match, label_end):
                    mention.slots &= pending
                    mention.is_labelled = True
                    pending &= ~could_be
                if mentions and self._continues_series(value_end, match.start) and mentions[-1].slots & could_be:
                    mention.is_in_series = mentions[-1].is_in_series = True
                value_end = match.end
                mention.is_weak &= not mention.is_labelled
                mention.is_tentative |= is_question or (
                    has_asides and not _ASIDES.isdisjoint(self._clause_before(match.start))
                )
                if match.start == start and match.end == end:
                    mention.is_in_series = True
                    mention.is_weak &= not is_number(match.key)
                mention.is_name = mention.slots & book.names != 0 and self._names_an_entity(mention, match)
                if mention.is_name or mention.slots != book.names:
                    mentions.append(mention)
        return Sentence(mentions, self._asked(mentions, labelled, start, end), labelled)

    def _asked(self, mentions: list[Mention], labelled: int, start: int, end: int) -> int:
        """A label asks for a value unless one is given. "North or south?" asks too."""
        words = self._terms[start:end]
        if self._terms[end] != "?" and not (_ASKING.intersection(words) and not _SPEAKERS.isdisjoint(words)):
            return 0
        asked = labelled
        for mention in mentions:
            asked = asked | mention.slots if mention.is_in_series and "or" in words else asked & ~mention.slots
        return asked & ~self._book.names if "your" in words else asked

    def _continues_series(self, start: int, end: int) -> bool:
        return 0 <= end - start <= 2 and _LINKS.issuperset(self._terms[start:end])

    def _mention(self, match: _Match) -> Mention | None:
        book = self._book
        key = match.key
        values = book.values.get(key, _NO_MEANINGS)
        kind = pb.ADDRESS if key == pb.ADDRESS + " " else None if key.isalpha() else kind_of(key)
        slots = book.kinds.get(kind, 0) if kind and (not values or match.end == match.start + 1) else 0
        for slot in values:
            slots |= 1 << slot
        if not slots:
            return None
        before = self._word_before(match.start)
        if slots == book.kinds.get(pb.ADDRESS) and self._has_other_unit(match):
            return None
        if before == "of" and self._terms[match.start - 2] == "out":
            return None
        if self._terms[match.start] == "no" and self._terms[match.end] in _DOUBTS:  # "no fee listed"
            return None
        if before in ("not", "isnt", "than") or (key in book.common_words and self._is_just_a_word(match)):
            return None
        text = " ".join(self._spellings[match.start : match.end])
        is_weak = kind == pb.NUMBER or key in book.common_words or len(key) == 1
        is_street = slots == book.kinds.get(pb.ADDRESS) and kind != pb.ADDRESS and not key[0].isdigit()
        return Mention(text, key, values, slots, is_weak=is_weak, is_tentative=is_street)

    def _has_other_unit(self, match: _Match) -> bool:
        """A suite's number after an address would be a part of the match, if it were the right one."""
        unit = self._terms[match.end + (self._terms[match.end] in ("suite", "ste", "unit"))]
        return unit.isdecimal() and len(unit) <= _LONGEST_UNIT

    def _clause_before(self, place: int) -> list[str]:
        opening = place
        while self._terms[opening - 1] not in PUNCTUATION and self._terms[opening - 1] != "but":
            opening -= 1
        return self._terms[opening:place]

    def _word_before(self, place: int) -> str:
        place -= 1
        while self._terms[place] in _FILLERS:
            place -= 1
        return self._terms[place]

    def _is_just_a_word(self, match: _Match) -> bool:
        """As in "feel free", "free wifi" and "the hotel"."""
        if match.key == self._book.noun:
            return self._terms[match.start - 1] in ("the", "this", "that", "your", "which", "another")
        return self._terms[match.start - 1] == "feel" or self._terms[match.end] in ("wifi", "wi", "parking")

    def _takes_label(self, mention: Mention, following: _Match, pending: int) -> bool:
        """As in "4 stars" and "05:00 departure"."""
        slots = mention.slots & self._book.labels.get(following.key, 0)
        starts_a_field = self._terms[following.end] == ":"
        ends_a_phrase = self._terms[following.end] in _CLAUSE_ENDS
        if not slots or starts_a_field or not (mention.is_weak or (ends_a_phrase and not pending & mention.slots)):
            return False
        mention.slots = slots
        mention.is_labelled = True
        return True

    def _is_introduced(self, mention: Mention, match: _Match, label_end: int) -> bool:
        """A plain number takes a label only as in "the price is 20", and "the 16:11" takes none."""
        if not mention.is_weak:
            return not (match.key[0] == TIME and self._terms[match.start - 1] == "the")
        return match.start == label_end or self._word_before(match.start) in _INTRODUCTIONS

    def _counts_something(self, match: _Match) -> bool:
        """As in "I found 4 hotels", "option 2" and "this one"."""
        if not is_number(match.key):
            return False
        after = self._terms[match.end]
        if after in _COUNTED or after.removesuffix("s") == self._book.noun:
            return True
        before = self._terms[match.start - 1]
        return before in ("option", "found") or (self._spellings[match.start] == "one" and before != "is")

    def _names_an_entity(self, mention: Mention, match: _Match) -> bool:
        """A landmark is named too, but it isn't what the sentence is about."""
        if not mention.values and mention.slots != self._book.names:
            return False
        place = match.start - 1 - (self._terms[match.start - 1] == "the")
        if self._terms[place] in _BESIDE or (self._terms[place - 1], self._terms[place]) in _BESIDE_PAIRS:
            return False
        if is_number(match.key):
            heads_an_item = match.start == 0 or (match.start == 2 and self._terms[1] == ":")
            return mention.is_labelled or (
                heads_an_item and [1 << slot for slot in mention.values] == [self._book.names]
            )
        if mention.is_weak or match.key in self._book.nicknames or match.key == "theplace":
            word = self._spellings[match.end - 1].capitalize()
            return re.search(rf"\b{re.escape(word)}\b", self._line) is not None
        return True

    def _yes_or_no(self, match: _Match, slots: int, start: int, end: int) -> list[Mention]:
        """What "no parking", "Parking: yes" and "wifi isn't available" say."""
        if slots & slots - 1:
            return []
        terms = self._terms
        opening = match.start
        while opening > start and terms[opening - 1] not in _CLAUSE_ENDS:
            opening -= 1
        before = terms[opening : match.start]
        place = match.end
        while terms[place] in _LINKS and self._book.labels.get(terms[place + 1], 0) & self._book.yes_or_no:
            place += 2
        if terms[place] in ("at", "in", "for", "there", "here"):  # "parking at the Avalon is not available"
            ahead = next(
                later for later in range(place, len(terms)) if terms[later] in _CLAUSE_ENDS or terms[later] in _VERBS
            )
            place = ahead if terms[ahead] in _VERBS else place
        while terms[place] in _COPULAS:
            place += 1
        after = terms[place]
        if _DOUBTS.intersection(before) or _DOUBTS.intersection(terms[place : min(place + 2, end)]):
            return []
        is_elsewhere = not _ELSEWHERE.isdisjoint((*self._clause_before(match.start), after))
        if is_elsewhere and terms[match.end] != ":":
            return []
        is_negated = after in _NEGATIONS or (after == "0" and place > match.end)
        is_yes = not is_negated and not _NEGATIONS.intersection(before)
        if terms[match.end] == ":" and after in _AFFIRMATIONS:
            is_yes = True
        values = {slot: self._book.yes_and_no[slot][is_yes] for slot in members(slots)}
        return [Mention("yes" if is_yes else "no", match.key, values, slots, is_labelled=True)]
