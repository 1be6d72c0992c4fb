"""One domain's values and labels, by the keys of all their usual spellings."""

import bisect
import datetime
import re
from collections import defaultdict
from collections.abc import Iterator

from backchannel.data.ontology import Domain, Slot
from backchannel.data.quantities import MINUTES_A_DAY
from backchannel.language.reading import labels
from backchannel.language.reading import terms as t
from backchannel.language.reading.terms import is_number, key_of, terms
from backchannel.language.wording import NO, YES, SlotWording, Wording

Meanings = dict[int, tuple[int, ...]]
"""The values that one spelling can stand for, by the numbers of their slots."""

NUMBER, MONEY, PHONE, ADDRESS = "number", "money", "phone", "address"
STREET_WORDS = frozenset((
    "rd", "st", "ave", "ln", "way", "parade", "drive", "passage", "row", "crescent", "terrace", "square", "boulevard",
    "close", "hill", "walk",
))  # fmt: skip
_KINDS_OF_PLACE = re.compile(r" (guest ?house|hotel|restaurant|bed and breakfast|b and b|department|and bar)$")
_COMMON_WORDS = frozenset(("free", "none", "any", "no", "yes", "unknown", "other", "all", "place", "a", "i"))
_YES = (*YES, "free", "available")
SMALL_WORDS = frozenset(("a", "an", "as", "at", "be", "by", "for", "i", "in", "is", "it", "of", "on", "or", "so", "to"))
_CHARGES = ("charge", "cost", "fee", "entrance fee", "entry fee", "admission fee", "admission charge")
_FEW_VALUES = 12
_LONGEST_CODE = 12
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
    is_code = len(term) <= _LONGEST_CODE and not term.isalpha() and term.isalnum()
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
        self.kinds: dict[str, int] = defaultdict(int)
        """The slots that have values of each kind."""
        self.yes_and_no: dict[int, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        """For each slot of that sort, its values for no and for yes."""
        self.nicknames: set[str] = set()
        """Such as "acorn", for the Acorn Guest House."""
        self.with_small_word: set[str] = set()
        """The keys that truly begin with a word such as "is": "there is La Raza" doesn't name the Isla."""
        self.guessable = 0
        self.noun = key_of(terms(wording.noun(domain)))
        self.common_words = _COMMON_WORDS | {self.noun}
        """Values that are more often just words."""
        for slot in (*domain.attributes, *domain.details):
            self._add_slot(wording, slot)
        self._add_nicknames(wording)
        self.yes_or_no = sum(1 << slot for slot in self.yes_and_no)
        self.identifying = self._identifying()
        """The slots whose values are plain to see: phone numbers, addresses and codes."""
        self.guessable &= ~self.identifying
        self.keys = sorted({*self.values, *self.labels})
        self.openings = _Openings(self.keys, set(self.kinds))

    def _identifying(self) -> int:
        slots = 0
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
        units = _implied_units(slot, words)
        is_address = labels.is_of_family(slot, words, labels.ADDRESS)
        self.kinds[ADDRESS] |= own if is_address else 0
        synonyms = defaultdict(list)
        for synonym, text in slot.settings.synonyms.items():
            synonyms[text.casefold()].append(synonym)
        for text, written in slot.settings.written_as.items():
            synonyms[text.casefold()].append(written)
        for value, text in texts.items():
            parts = terms(text)
            if not parts:
                continue
            keys = [key_of(parts), *(key_of(terms(synonym)) for synonym in synonyms.get(text.casefold(), ()))]
            if parts[0] in SMALL_WORDS and len(parts) > 1:
                self.with_small_word.add(keys[0])
            if is_address:
                keys += _short_addresses(parts)
            elif len(parts) == 1:
                keys += _other_notations(parts[0], units)
                if parts[0][0] == t.TIME:  # "14.08", which doesn't make other numbers times
                    self._add(key_of(terms(text.replace(":", "."))), slot, value)
            else:
                keys += _short_forms(parts, is_name=slot is self.name_slot)
            if words.notation and words.notation.kind == "date":
                keys += _dates(words.notation.read(text))
            is_one_term = len(parts) == 1 or not (is_address or (parts[0].isalpha() and len(parts[0]) > 2))
            for key in filter(None, keys):
                self._add(key, slot, value)
                if is_one_term and (kind := kind_of(key)):
                    self.kinds[kind] |= own

    def _add_nicknames(self, wording: Wording) -> None:
        slot = self.name_slot
        if slot is None or wording.slot(self.domain, slot).is_code:
            return
        values = wording.values(self.domain, slot)
        for value, text in zip(values.tolist(), wording.texts(self.domain, slot, values), strict=True):
            short, n_cuts = _KINDS_OF_PLACE.subn("", text.lower().removeprefix("the "))
            key = key_of(terms(short)) if n_cuts else ""
            if len(key) > 3 and key not in self.values and key not in self.labels:
                self.nicknames.add(key)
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
            shorter = parts[1:] if parts[:1] == ["the"] else parts[:1] if _counts(parts) else ()
            meanings = (self.values.get(form, {}).get(slot.number) for form in (key, key_of(shorter)))
            values = next(filter(None, meanings), ())
        return likeliest if likeliest in values else values[0] if values else None


def _counts(parts: list[str]) -> bool:
    """As "4 stars" does."""
    return len(parts) == 2 and is_number(parts[0])


def _implied_units(slot: Slot, wording: SlotWording) -> str:
    """What may go with a plain number of this slot: a price of 364 is also $364."""
    if labels.is_of_family(slot, wording, (*labels.PRICE, "amount", "balance", "rent", "salary", "total")):
        return t.CURRENCIES
    return t.DURATION if labels.is_of_family(slot, wording, (*labels.DURATION, "minutes")) else ""


def _other_notations(term: str, units: str) -> Iterator[str]:
    if (minutes := t.minutes_of(term)) is not None:
        yield f"{t.TIME}{minutes}"
        yield f"{t.TIME}{minutes % (MINUTES_A_DAY // 2)}{t.EITHER_HALF}"
    elif term[0] in t.CURRENCIES + t.DURATION:
        yield term[1:] if is_number(term[1:]) else ""
    elif is_number(term):
        yield from (unit + term for unit in units)
    elif term == "free":
        yield from (key_of(("no", *words.split())) for words in _CHARGES)
    elif kind_of(term) and term[-4:-2].isdecimal() and term[-2:].isalpha():  # a postcode, as "CB 2 1 AB"
        yield f"{term[:-3]} {term[-3:]}"


def _short_forms(parts: list[str], is_name: bool) -> Iterator[str]:
    if parts[0] == "the":
        yield key_of(parts[1:])
    elif _counts(parts) and not is_name:
        yield parts[0]
    elif len(joined := "".join(parts)) <= _LONGEST_CODE and parts[0].isalpha() and len(parts[0]) <= 2:
        yield joined  # a code such as "C.B 2, 1 A.B"


def _short_addresses(parts: list[str]) -> Iterator[str]:
    """Without the district that follows the street, or the building's name that comes before the number."""
    end = next((place + 1 for place in range(1, len(parts)) if _ends_street(parts, place)), len(parts))
    start = next((place for place in range(end - 2) if is_number(parts[place])), 0)
    yield key_of(parts[:end])
    yield key_of(parts[start:end])


def _ends_street(parts: list[str], place: int) -> bool:
    return parts[place] in STREET_WORDS and not is_number(parts[place - 1])  # "12 St Johns Street"


def _dates(ordinal: float | None) -> Iterator[str]:
    if ordinal is None or ordinal % 1:
        return
    date = datetime.date.fromordinal(int(ordinal))
    yield date.isoformat()
    for month in (f"{date:%B}".lower(), f"{date:%b}".lower()):
        for day in (str(date.day), f"{date.day:02}"):
            for parts in ((month, day), (day, month), (day, "of", month)):
                yield key_of(parts)
                yield key_of((*parts, str(date.year)))
