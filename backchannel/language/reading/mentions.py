"""A value in a text, and whether the words around it state it at all."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backchannel.language.reading import denials
from backchannel.language.reading import phrasebook as pb
from backchannel.language.reading.phrasebook import Meanings, kind_of
from backchannel.language.reading.scanning import UNKNOWN_ADDRESS, Match, Scan
from backchannel.language.reading.terms import is_number, key_of, terms

_COUNTED = frozenset((
    "options", "option", "results", "result", "matches", "matching", "choices", "places", "of", "different", "other",
    "more", "such", "people", "passengers", "tickets", "nights",
))  # fmt: skip
_SHORTEST_NUMERIC_NAME = 3


@dataclass(slots=True, eq=False)
class Mention:
    """Once its line is read, it is shared and never changed."""

    text: str
    key: str
    values: Meanings
    """Empty for a value that no entity has, such as an invented phone number."""
    slots: int
    """Those that it may be meant for."""
    is_labelled: bool = False
    is_weak: bool = False
    """A plain number or a common word with no label, which may be no value at all."""
    is_tentative: bool = False
    """It is in a question or an aside, or is too vague to be called false."""
    is_in_series: bool = False
    """It is one of "A, B or C", or stands alone as such an item does."""
    is_paraphrase: bool = False
    """Such as "affordable", which may be true of a value but is too loose to be called false."""
    is_assertion: Callable[[], bool] = bool
    """See `assertions`. Few values are false, so it is worked out only when it is asked."""
    is_name: bool = False
    may_be_a_word: bool = False
    """A name of one word without the table's capital, such as "town" where a restaurant is called Town."""

    def quoted_from(self, message: str) -> str:
        """With the message's own capitals and punctuation."""
        found = re.search(r"\W{0,3}".join(map(re.escape, self.text.split())), message, re.IGNORECASE)
        return found[0] if found and not self.text.isalpha() else self.text

    def is_part_of(self, value: str) -> bool:
        """As "European" is of "modern European", which it therefore doesn't contradict."""
        return self.key.isalpha() and self.key in key_of(terms(value))

    def true_slots(self, cells: Sequence[int]) -> int:
        """Those of its slots in which an entity has this value."""
        slots = 0
        for slot, values in self.values.items():
            if cells[slot] in values:
                slots |= 1 << slot
        return slots & self.slots


def mention_at(scan: Scan, match: Match) -> Mention | None:
    book = scan.book
    key = match.key
    if key == UNKNOWN_ADDRESS:
        return Mention(" ".join(scan.spellings[match.start : match.end]), key, {}, book.addresses)
    values = book.values.get(key, {})
    kind = None if key.isalpha() else kind_of(key)
    slots = book.kinds.get(kind, 0) if kind and match.end == match.start + 1 else 0
    for slot in values:
        slots |= 1 << slot
    if not slots or denials.is_unstated(scan, match, slots):
        return None
    if not denials.CUES.isdisjoint(scan.words) and denials.is_disowned(scan, match, slots):
        return None
    text = " ".join(scan.spellings[match.start : match.end])
    is_weak = kind == pb.NUMBER or key in book.common_words or len(key) == 1
    is_only_a_street = slots == book.addresses and not key[0].isdigit()
    is_paraphrase = key in book.paraphrases
    return Mention(
        text, key, values, slots, is_weak=is_weak, is_tentative=is_only_a_street, is_paraphrase=is_paraphrase
    )


def counts_something(scan: Scan, match: Match) -> bool:
    """As in "I found 4 hotels", "option 2" and "this one"."""
    if not is_number(match.key):
        return False
    after = scan.terms[match.end]
    if after in _COUNTED or after.removesuffix("s") == scan.book.noun:
        return True
    before = scan.terms[match.start - 1]
    return before in ("option", "found") or (scan.spellings[match.start] == "one" and before != "is")


def mark_name(scan: Scan, match: Match, mention: Mention) -> None:
    """Decide whether a mention that could be a name says what its sentence is about."""
    book = scan.book
    if (not mention.values and mention.slots != book.names) or denials.is_landmark(scan, match):
        return
    if is_number(match.key):
        heads_an_item = match.start == 0 or (match.start == 2 and scan.terms[1] == ":")
        is_only_a_name = [1 << slot for slot in mention.values] == [book.names]
        mention.is_name = mention.is_labelled or (heads_an_item and is_only_a_name)
        if is_only_a_name and not mention.is_name and len(match.key) >= _SHORTEST_NUMERIC_NAME:
            mention.is_name = True
            mention.may_be_a_word = True
    elif mention.is_weak or match.key in book.nicknames or match.key == "theplace":
        mention.is_name = _has_capital(scan, match)
    else:
        mention.is_name = True
        mention.may_be_a_word = match.key in book.capitalised_words and not _has_capital(scan, match)


def _has_capital(scan: Scan, match: Match) -> bool:
    word = scan.spellings[match.end - 1]
    return word.capitalize() in scan.line or word.upper() in scan.line
