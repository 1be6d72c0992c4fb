"""One domain's values and labels, by the keys of all their usual spellings."""

import bisect
from collections import defaultdict

from backchannel.data.ontology import Domain, Slot
from backchannel.language.reading import labels
from backchannel.language.reading import terms as t
from backchannel.language.reading.terms import is_number, key_of, terms
from backchannel.language.reading.variants import LONGEST_CODE, Variants, has_unit, nickname, paraphrases
from backchannel.language.wording import NO, YES, Wording

Meanings = dict[int, tuple[int, ...]]
"""The values that one spelling can stand for, by the numbers of their slots."""

NUMBER, MONEY, PHONE = "number", "money", "phone"
_COMMON_WORDS = frozenset(("free", "none", "any", "no", "yes", "unknown", "other", "all", "place", "a", "i"))
_YES = (*YES, "free", "available")
SMALL_WORDS = frozenset(("a", "an", "as", "at", "be", "by", "for", "i", "in", "is", "it", "of", "on", "or", "so", "to"))
_FEW_VALUES = 12
_MOST_CATEGORIES = 100
_TERMS_REMEMBERED = 50_000
_TO_SHAPE = str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789", "a" * 26 + "9" * 10)


def naming_slot(domain: Domain) -> Slot | None:
    """The column by which one speaks of an entity, or books it."""
    slots = (domain.key, domain.naming_slot, domain.identifier)
    return next((slot for slot in slots if domain.has_table and slot in domain.attributes), None)


def kind_of(term: str) -> str | None:
    """Terms of one kind could be values of the same slots. A code's kind is its shape: "aa9999" for TR1234."""
    first = term[0]
    if first in (t.TIME, t.DURATION):
        return first
    if first in t.CURRENCIES:
        return MONEY
    if is_number(term):
        return PHONE if len(term) >= t.PHONE_DIGITS and term.isdecimal() else NUMBER
    is_code = len(term) <= LONGEST_CODE and not term.isalpha() and term.isalnum()
    return term.translate(_TO_SHAPE) if is_code else None


class _Openings(dict[str, bool]):
    """Whether a value or a label can begin with a term. Most words are ruled out by this one look-up."""

    def __init__(self, keys: list[str], kinds: set[str]) -> None:
        self._keys = keys
        self._kinds = kinds

    def __missing__(self, term: str) -> bool:
        place = bisect.bisect_left(self._keys, term)
        begins_a_key = place < len(self._keys) and self._keys[place].startswith(term)
        can_open = begins_a_key or term.isdecimal() or kind_of(term) in self._kinds
        if len(self) < _TERMS_REMEMBERED:
            self[term] = can_open
        return can_open


class Phrasebook:
    """Each set of slots is a bit mask."""

    def __init__(self, wording: Wording, domain: Domain) -> None:
        self.domain = domain
        self.name_slot = naming_slot(domain)
        self.names = 1 << self.name_slot.number if self.name_slot else 0
        self.values: dict[str, Meanings] = {}
        self.labels: dict[str, int] = defaultdict(int)
        self.own_labels: dict[str, int] = defaultdict(int)
        """The names of the slots that users ask about."""
        self.paraphrases: set[str] = set()
        self.kinds: dict[str, int] = defaultdict(int)
        """The slots that have values of each kind."""
        self.yes_and_no: dict[int, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        """For each slot of that sort, its values for no and for yes."""
        self.nicknames: set[str] = set()
        """Such as "acorn", for the Acorn Guest House."""
        self.with_small_word: set[str] = set()
        """The keys that truly begin with a word such as "is": "there is La Raza" doesn't name the Isla."""
        self.capitalised_words: set[str] = set()
        """The names that are one word, which the table writes with a capital."""
        self.addresses = 0
        self.guessable = 0
        """The slots with so few values that a guess may well be right."""
        self._names: dict[int, str] = {}
        self._categories: dict[Slot, dict[int, str]] = {}
        self.noun = key_of(terms(wording.noun(domain)))
        self.common_words = _COMMON_WORDS | {self.noun}
        """Values that are more often just words."""
        for slot in (*domain.attributes, *domain.details):
            self._add_slot(wording, slot)
        if self.name_slot:
            self._add_short_names(self.name_slot)
        self._add_paraphrases()
        self.yes_or_no = sum(1 << slot for slot in self.yes_and_no)
        self.identifying = self._identifying()
        """The slots whose values are plain to see: phone numbers, addresses and codes."""
        self.guessable &= ~self.identifying
        self.keys = sorted({*self.values, *self.labels})
        self.openings = _Openings(self.keys, set(self.kinds))

    def _identifying(self) -> int:
        slots = self.addresses
        for kind, having in self.kinds.items():
            if kind not in (t.TIME, t.DURATION, NUMBER, MONEY):
                slots |= having
        return slots & ~self.kinds.get(NUMBER, 0)

    def _add(self, key: str, slot: Slot, value: int) -> None:
        meanings = self.values.setdefault(key, {})
        known = meanings.get(slot.number, ())
        if value not in known[-1:]:  # a value's keys are added together
            meanings[slot.number] = (*known, value)

    def _add_slot(self, wording: Wording, slot: Slot) -> None:
        words = wording.slot(self.domain, slot)
        own = 1 << slot.number
        for key in labels.label_keys(slot, words):
            self.labels[key] |= own
        if slot is self.name_slot and words.is_code:
            self.labels[self.noun] |= own
        values = wording.values(self.domain, slot)
        texts = dict(zip(values.tolist(), wording.texts(self.domain, slot, values), strict=True))
        if 1 < len(texts) <= _FEW_VALUES:
            self.guessable |= own
        if words.yes_or_no:
            yes = tuple(value for value, text in texts.items() if text.lower() in _YES)
            self.yes_and_no[slot.number] = tuple(texts.keys() - yes), yes
            return
        for key in labels.own_keys(slot, words) if slot in self.domain.requests else ():
            self.own_labels[key] |= own
        if slot is not self.name_slot and len(texts) <= _MOST_CATEGORIES:
            self._categories[slot] = texts
        variants = Variants(slot, words, is_name=slot is self.name_slot)
        self.addresses |= own if variants.is_address else 0
        for value, text in texts.items():
            if parts := terms(text):
                self._add_value(slot, value, text, parts, variants)
        if slot is self.name_slot and not words.is_code:
            self._names = texts

    def _add_value(self, slot: Slot, value: int, text: str, parts: list[str], variants: Variants) -> None:
        if parts[0] in SMALL_WORDS and len(parts) > 1:
            self.with_small_word.add(key_of(parts))
        begins_with_a_word = parts[0].isalpha() and len(parts[0]) > 2
        could_be_one_term = len(parts) == 1 or not (variants.is_address or begins_with_a_word)
        for key in variants.keys(text, parts):
            self._add(key, slot, value)
            if could_be_one_term and (kind := kind_of(key)):
                self.kinds[kind] |= 1 << slot.number
        if parts[0][0] == t.TIME:  # "14.08", which mustn't make other numbers times
            self._add(key_of(terms(text.replace(":", "."))), slot, value)
        elif parts[0][0] == t.DURATION and len(parts) == 1:  # nor must "1:45" make other times durations
            self._add(key_of(terms("{}:{:02}".format(*divmod(int(parts[0][1:]), 60)))), slot, value)

    def _add_short_names(self, slot: Slot) -> None:
        """They come last, so that none takes the place of another value."""
        for value, text in self._names.items():
            name = text.removeprefix("The ")
            if name.isalpha() and not name.islower():
                self.capitalised_words.add(key_of(terms(name)))
            key = nickname(text)
            if key and key not in self.values and key not in self.labels:
                self.nicknames.add(key)
                self._add(key, slot, value)

    def _add_paraphrases(self) -> None:
        taken = {*self.values, f"{self.noun}s"}
        for slot, texts in self._categories.items():
            for value, text in texts.items():
                for key in set(paraphrases(text)) - taken:
                    self.paraphrases.add(key)
                    self._add(key, slot, value)

    def spells(self, slot: Slot, text: str, value: str) -> bool:
        """Whether `text` is a spelling of a value that the book lacks. A place may be longer or shorter."""
        given, own = (key_of(terms(one)).removeprefix("the") for one in (text, value))
        return given == own or (bool(slot.settings.places and given) and (own in given or own.startswith(given)))

    def read(self, slot: Slot, text: str, likeliest: int) -> int | None:
        """The value that all of `text` spells. `likeliest` settles it where two values are spelled alike."""
        parts = terms(text)
        key = key_of(parts)
        if slot.number in self.yes_and_no:
            no, yes = self.yes_and_no[slot.number]
            values = yes if key in _YES else no if key in NO else ()
        else:
            shorter = parts[1:] if parts[:1] == ["the"] else parts[:1] if has_unit(parts) else ()
            meanings = (self.values.get(form, {}).get(slot.number) for form in (key, key_of(shorter)))
            values = next(filter(None, meanings), ())
        return likeliest if likeliest in values else values[0] if values else None
