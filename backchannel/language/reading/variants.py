"""The keys of the other ways to write a value, beyond those that its terms already even out."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator

from backchannel.data.ontology import Slot
from backchannel.data.quantities import MINUTES_A_DAY
from backchannel.language.reading import labels
from backchannel.language.reading import terms as t
from backchannel.language.reading.terms import is_number, key_of, terms
from backchannel.language.thesaurus import other_spellings
from backchannel.language.wording import SlotWording

LONGEST_CODE = 12
_SHORTEST_NICKNAME = 4
_STREET_WORDS = frozenset((
    "rd", "st", "ave", "ln", "way", "parade", "dr", "passage", "row", "crescent", "terrace", "square", "blvd",
    "close", "hill", "walk",
))  # fmt: skip
_KINDS_OF_PLACE = re.compile(r" (guest ?house|hotel|restaurant|bed and breakfast|b and b|department|and bar)$")
_FREE_OF_CHARGE = ("doesntcostanything", "dontcharge", "doesntcharge", "donthavetopay")
_CHARGES = ("charge", "cost", "fee", "entrance fee", "entry fee", "admission fee", "admission charge")


class Variants:
    """Of one slot's values."""

    def __init__(self, slot: Slot, wording: SlotWording, is_name: bool) -> None:
        self.is_address = labels.is_of_family(slot, wording, labels.ADDRESS)
        self._is_name = is_name
        self._units = _implied_units(slot, wording)
        self._date_notation = wording.notation if wording.notation and wording.notation.kind == "date" else None
        self._synonyms = defaultdict(list)
        for synonym, text in slot.settings.synonyms.items():
            self._synonyms[text.casefold()].append(synonym)
        for text, written in slot.settings.written_as.items():
            self._synonyms[text.casefold()].append(written)

    def keys(self, text: str, parts: list[str]) -> list[str]:
        """`parts` are the text's terms. Their own key comes first."""
        keys = [key_of(parts), *(key_of(terms(synonym)) for synonym in self._synonyms.get(text.casefold(), ()))]
        if self.is_address:
            keys += _short_addresses(parts if _STREET_WORDS.intersection(parts) else terms(text.partition(",")[0]))
        elif len(parts) == 1:
            keys += _other_notations(parts[0], self._units)
        else:
            keys += _short_forms(parts, self._is_name)
        if self._date_notation:
            keys += _dates(self._date_notation.read(text))
        return [key for key in keys if key]


def nickname(name: str) -> str | None:
    """The key of "the Acorn", for the Acorn Guest House."""
    short, n_cuts = _KINDS_OF_PLACE.subn("", name.lower().removeprefix("the "))
    key = key_of(terms(short)) if n_cuts else ""
    return key if len(key) >= _SHORTEST_NICKNAME else None


def paraphrases(text: str) -> list[str]:
    """The keys of looser words for a category, such as "mid-range" and "guesthouses"."""
    own = key_of(terms(text))
    keys = [key for other in other_spellings(text) if own not in (key := key_of(terms(other)))]
    keys += ["budget"] if own in ("cheap", "inexpensive") else []
    return [*keys, f"{own}s"] if own.isalpha() else keys


def has_unit(parts: list[str]) -> bool:
    """As "4 stars" does."""
    return len(parts) == 2 and is_number(parts[0])


def _implied_units(slot: Slot, wording: SlotWording) -> str:
    """What may go with a plain number of this slot: a price of 364 is also $364."""
    if labels.is_of_family(slot, wording, (*labels.PRICE, "amount", "balance", "rent", "salary", "total")):
        return "".join(sign for sign in t.CURRENCIES if sign in slot.name) or t.CURRENCIES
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
        yield from ("costsnothing", *_FREE_OF_CHARGE, *(f"{currency}0" for currency in t.CURRENCIES))
    elif term[-4:-2].isdecimal() and term[-2:].isalpha():  # a postcode, as "CB 2 1 AB"
        yield f"{term[:-3]} {term[-3:]}"


def _short_forms(parts: list[str], is_name: bool) -> Iterator[str]:
    if parts[0] == "the":
        yield key_of(parts[1:])
    elif has_unit(parts) and not is_name:
        yield parts[0]
    elif len(joined := "".join(parts)) <= LONGEST_CODE and parts[0].isalpha() and len(parts[0]) <= 2:
        yield joined  # a code such as "C.B 2, 1 A.B"


def _short_addresses(parts: list[str]) -> Iterator[str]:
    """Without the district that follows the street, or the building's name that comes before the number."""
    end = next((place + 1 for place in range(1, len(parts)) if _ends_street(parts, place)), len(parts))
    start = next((place for place in range(end - 2) if is_number(parts[place])), 0)
    yield key_of(parts[:end])
    yield key_of(parts[start:end])
    yield key_of(part[0] if part in t.COMPASS else part for part in parts[:end])


def _ends_street(parts: list[str], place: int) -> bool:
    return parts[place] in _STREET_WORDS and not is_number(parts[place - 1])  # "12 St Johns Street"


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
