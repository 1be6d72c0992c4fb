"""The values that each sentence of a line mentions, with their labels, and the slots that it asks about."""

import functools
from typing import NamedTuple

from backchannel.language.reading.assertions import is_assertion, predicated_slots
from backchannel.language.reading.mentions import Mention, counts_something, mark_name, mention_at
from backchannel.language.reading.phrasebook import Phrasebook
from backchannel.language.reading.polarity import property_at
from backchannel.language.reading.scanning import CLAUSE_ENDS, LINKS, Match, Scan, Span
from backchannel.language.reading.terms import PUNCTUATION, TIME

_ASKING = frozenset(("tell", "provide", "specify", "confirm", "share", "know", "need", "what", "which"))
_SPEAKERS = frozenset(("please", "me", "i", "ill"))
_INTRODUCTIONS = frozenset((":", "(", "is", "are", "was", "be", "its", "about", "around", "only", "just"))
_INTERJECTIONS = frozenset(("yes", "no", "none", "any", "unknown"))
"""Any other word or number that is a whole sentence is meant as a value."""
_ASIDES = frozenset((
    "many", "most", "some", "usually", "often", "may", "might", "maybe", "whether", "next", "another", "if", "others",
))  # fmt: skip
_HEDGES = LINKS | {"possibly", "perhaps", "maybe", "else", "rather"}
_LONGEST_LINK = 3
_CORRECTIONS = frozenset(("meant", "mean", "correction", "actually", "now"))
"""A value after one of these takes the place of another."""


class Sentence(NamedTuple):
    mentions: list[Mention]
    asked: int
    """The slots that it asks about."""
    labelled: int
    """The slots that it has a label of."""


def read_line(book: Phrasebook, line: str) -> list[Sentence]:
    scan = Scan(book, line)
    return [_SentenceReader(scan, span).read() for span in scan.sentences()]


class _SentenceReader:
    """It goes from left to right. A label waits for the next value that its slots could have."""

    def __init__(self, scan: Scan, span: Span) -> None:
        self._scan = scan
        self._span = span
        self._words = scan.terms[span.start : span.end]
        self._is_question = scan.terms[span.end] == "?"
        self._has_asides = not _ASIDES.isdisjoint(self._words)
        self._mentions: list[Mention] = []
        self._labelled = 0
        self._waiting = 0  # the slots of the labels that await a value
        self._label_end = -1
        self._value_end = -1
        self._label: Match | None = None
        self._name: Match | None = None

    def read(self) -> Sentence:
        book = self._scan.book
        matches = self._span.matches
        taken = None
        for match, following in zip(matches, [*matches[1:], None], strict=True):
            if match is taken:
                continue
            if (slots := book.labels.get(match.key)) and not self._is_value(match):
                self._take_label(match, slots)
                continue
            mention = mention_at(self._scan, match)
            if self._waiting and self._takes_misfit(mention, match):
                continue
            if mention:
                if following and following.start == match.end and self._takes_next_label(mention, following):
                    taken = following
                self._take_value(mention, match)
        return Sentence(self._mentions, self._asked(), self._labelled)

    def _is_value(self, label: Match) -> bool:
        """ "Budget" is a label in "What's your budget?", and a value in "Price range: budget"."""
        book = self._scan.book
        if label.key in book.paraphrases:
            return self._waiting != 0 and self._scan.terms[label.start - 1] in _INTRODUCTIONS
        return label.key in book.values

    def _take_label(self, match: Match, slots: int) -> None:
        self._labelled |= slots
        if properties := slots & self._scan.book.yes_or_no:
            is_stated = properties.bit_count() == 1 and not self._is_question
            if is_stated and (mention := property_at(self._scan, match, properties.bit_length() - 1)):
                self._add(mention, match)
            return
        if match.start == self._label_end + 1 and self._scan.terms[self._label_end] in LINKS:
            self._waiting |= slots  # "departure and arrival"
        else:
            self._waiting = self._waiting & slots or slots  # "return flight's arrival", or else a new label
        self._label_end = match.end
        self._label = match

    def _add(self, mention: Mention, match: Match) -> None:
        mention.is_assertion = functools.partial(is_assertion, self._scan, self._span, match, self._name)
        self._mentions.append(mention)
        if mention.is_name:
            self._name = match

    def _takes_misfit(self, mention: Mention | None, match: Match) -> bool:
        """In "the gate is 12:05", the time is given as the gate, and says nothing of when the flight lands."""
        if mention and mention.slots & (self._labelled | self._scan.book.names):
            return False
        assert self._label is not None
        slots = predicated_slots(self._scan, self._label, match)
        if slots != self._waiting or self._is_question:
            return False
        text = " ".join(self._scan.spellings[match.start : match.end])
        self._mentions.append(Mention(text, match.key, {}, slots))
        return True

    def _takes_next_label(self, mention: Mention, label: Match) -> bool:
        """As in "4 stars" and "05:00 departure", but not "Price: 20 Stops: 1" or "the 05:00 arrives at"."""
        slots = mention.slots & self._scan.book.labels.get(label.key, 0)
        after = self._scan.terms[label.end]
        is_closed = after in CLAUSE_ENDS and not self._waiting & mention.slots
        if not slots or after == ":" or not (mention.is_weak or is_closed):
            return False
        mention.slots = slots
        mention.is_labelled = True
        return True

    def _take_value(self, mention: Mention, match: Match) -> None:
        scan = self._scan
        could_be = mention.slots
        if not mention.is_labelled:
            if mention.is_weak and counts_something(scan, match):
                return
            if self._waiting & could_be and self._is_introduced(mention, match):
                mention.slots &= self._waiting
                mention.is_labelled = True
                self._waiting &= ~could_be
        mention.is_weak &= not mention.is_labelled
        is_aside = self._has_asides and not _ASIDES.isdisjoint(scan.words_before(match.start, PUNCTUATION))
        mention.is_tentative |= self._is_question or is_aside
        self._link(mention, match, could_be)
        if mention.slots & scan.book.names:
            mark_name(scan, match, mention)
        if mention.is_name or mention.slots != scan.book.names:
            self._add(mention, match)

    def _is_introduced(self, mention: Mention, match: Match) -> bool:
        """A plain number takes a label only as in "the price is 20" or "a price of 20". "The 16:11" takes none."""
        previous = self._scan.terms[match.start - 1]
        if not mention.is_weak:
            return not (match.key[0] == TIME and previous == "the")
        follows_label = match.start == self._label_end + (previous == "of")
        return follows_label or self._scan.word_before(match.start) in _INTRODUCTIONS

    def _link(self, mention: Mention, match: Match, could_be: int) -> None:
        """Note whether it is one of a series."""
        if not _CORRECTIONS.isdisjoint(self._words) and self._scan.word_before(match.start) in _CORRECTIONS:
            mention.is_in_series = True
            mention.is_weak &= match.key in _INTERJECTIONS
        elif self._mentions and 0 <= match.start - self._value_end <= _LONGEST_LINK:
            previous = self._mentions[-1]
            if previous.slots & could_be and _HEDGES.issuperset(self._scan.terms[self._value_end : match.start]):
                previous.is_in_series = True
                mention.is_in_series = True
        elif (match.start, match.end) == self._span[:2]:
            mention.is_in_series = True
            mention.is_weak &= match.key in _INTERJECTIONS
        self._value_end = match.end

    def _asked(self) -> int:
        """A label asks for a value unless one is given. "North or south?" asks too."""
        words = self._words
        if not self._is_question and (_ASKING.isdisjoint(words) or _SPEAKERS.isdisjoint(words)):
            return 0
        asked = self._labelled
        for mention in self._mentions:
            asked = asked | mention.slots if mention.is_in_series and "or" in words else asked & ~mention.slots
        return asked & ~self._scan.book.names if "your" in words else asked
