"""The values in a line: the schema's own texts, times, dates and numbers, each with the slots that it could fill."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from backchannel.data.quantities import DATE, DECIMAL_POINT, clock_text, unit_of
from backchannel.language.glossary import Entry, Glossary
from backchannel.language.line import COMMON_WORDS, Extent, Line
from backchannel.language.numerals import NUMERAL, read_numeral

_MONTH = (
    r"(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>[12][0-9]{3})\b)?"
_NAMED_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}", rf"\b{_MONTH}\.? (?:the )?{_DAY}\b(?![:.][0-9]){_YEAR}")
]
_DATE_IN_DIGITS = re.compile(r"\b[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}\b")
_NUMBER = re.compile(
    rf"(?<![\w.,:])(?P<sign>[$€£¥] ?)?(?P<digits>-?[0-9]+(?:[.,][0-9]+)*)(?P<thousands>k\b)?(?P<end> ?[€%]|\$)?"
    rf"(?![0-9:]|st\b|nd\b|rd\b|th\b)|(?P<word>{NUMERAL})",
    re.IGNORECASE,
)
_COMPANION = r"my (?:wife|husband|partner|friend|girlfriend|boyfriend|son|daughter|colleague)"
_PARTY = re.compile(
    rf"\b(?:(?P<two>(?:me|myself) and {_COMPANION}|{_COMPANION} and (?:i|me|myself)|both of us)"
    r"|(?:just|only) (?:for )?(?:me|myself)|for myself)\b(?! and)",
    re.IGNORECASE,
)
_DAY_OF_A_MONTH = re.compile(r"\b(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)\b", re.IGNORECASE)
_DAY_PART = re.compile(
    r"(?:\b(?:in the|this|an?) |(?<=day )|(?<=tomorrow ))(?P<part>morning|afternoon|evening)\b", re.IGNORECASE
)
_BOUNDS_OF_PARTS = {
    ("morning", "at_least"): 6 * 60, ("morning", "at_most"): 12 * 60,
    ("afternoon", "at_least"): 12 * 60, ("afternoon", "at_most"): 18 * 60, ("evening", "at_least"): 18 * 60,
}  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TOMORROW = re.compile(r"\b(?P<later>day after )?tomorrow\b", re.IGNORECASE)
_HALF_A_DAY = 12 * 60
_DIGITS_OF_A_CODE = 4


class Mention(NamedTuple):
    extent: Extent
    options: dict[Entry, str]
    """The value that it would be in each slot."""
    needs_cue: bool = False
    """Whether it may well be no value at all, as "one" and "no" often aren't."""
    is_quantity: bool = False
    is_known: bool = True
    """False for a name that no row has."""
    names_domain: bool = False
    """As "hotel" does, which is also a type of hotel."""
    is_correction: bool = False
    """Whether it takes the place of another value in the line."""


def find_mentions(line: Line, glossary: Glossary) -> list[Mention]:
    """In the line's order. Of two that overlap, the longer is kept."""
    found = [
        mention
        for find in (_texts, _dates, _tomorrow, _times, _day_parts, _numbers, _parties)
        for mention in find(line, glossary)
    ]
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda one: (one.extent.start - one.extent.end, one.needs_cue)):
        if not any(mention.extent.overlaps(other.extent) for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.extent)


def _texts(line: Line, glossary: Glossary) -> Iterator[Mention]:
    for extent, words, key in glossary.possible_values(line):
        typed = line.at(extent)
        options = glossary.values_called(key, typed)
        if options and key in glossary.names:
            yield Mention(extent, options, needs_cue=True, names_domain=True)
        elif options:
            is_spelled_so = any(text.casefold() == typed.casefold() for text in options.values())
            is_everyday = COMMON_WORDS.issuperset(words) or len(typed) == 1 or typed.isdecimal()
            if is_spelled_so or not is_everyday:
                is_capitalised = extent.start > 0 and len(typed) > 1 and not typed.islower() and not typed.isdecimal()
                yield Mention(extent, options, needs_cue=is_everyday and not is_capitalised)


def _entries(glossary: Glossary, kind: str) -> list[Entry]:
    return [entry for entry in glossary.entries if entry.notation and entry.notation.kind == kind]


def _times(line: Line, glossary: Glossary) -> Iterator[Mention]:
    for time in line.times:
        options = {}
        for entry in _entries(glossary, "time"):
            first_hour = min(entry.quantities, default=0) // 60
            is_pm = time.may_be_pm and time.minutes < 60 * first_hour  # a table at 7 is for the evening
            minutes = time.minutes + (_HALF_A_DAY if is_pm else 0)
            options[entry] = entry.quantities.get(minutes, clock_text(minutes))
        if options or not line.text[time.start : time.end].isdecimal():
            yield Mention(Extent(time.start, time.end), options, is_quantity=True)


def _day_parts(line: Line, glossary: Glossary) -> Iterator[Mention]:
    """ "In the afternoon" is a bound, where the line gives no time."""
    if not line.times and (match := _DAY_PART.search(line.text)):
        keys = {entry: (match["part"].lower(), entry.slot.settings.match) for entry in _entries(glossary, "time")}
        options = {entry: clock_text(_BOUNDS_OF_PARTS[key]) for entry, key in keys.items() if key in _BOUNDS_OF_PARTS}
        if keys:
            yield Mention(Extent(*match.span()), options, is_quantity=True)


def _dates(line: Line, glossary: Glossary) -> Iterator[Mention]:
    if not line.has_digits:
        return
    for pattern in (_DATE_IN_DIGITS, *_NAMED_DATES, _DAY_OF_A_MONTH):
        for match in pattern.finditer(line.text):
            options = {}
            for entry in _entries(glossary, "date"):
                if (day := _day_of(match, entry)) is not None:
                    options[entry] = entry.quantities.get(day, datetime.date.fromordinal(int(day)).isoformat())
            yield Mention(Extent(*match.span()), options, is_quantity=True)


def _tomorrow(line: Line, glossary: Glossary) -> Iterator[Mention]:
    if match := _TOMORROW.search(line.text):
        day = datetime.date.today() + datetime.timedelta(days=2 if match["later"] else 1)
        weekday = _WEEKDAYS[day.weekday()]
        options = glossary.values_called(weekday, weekday)
        for entry in _entries(glossary, "date"):
            options[entry] = entry.quantities.get(day.toordinal(), day.isoformat())
        yield Mention(Extent(*match.span()), options)


def _day_of(match: re.Match[str], entry: Entry) -> float | None:
    """A date with no year is the one nearest to the middle of the slot's own."""
    assert entry.notation is not None
    if match.re is _DATE_IN_DIGITS:
        return entry.notation.read(match[0])
    if not entry.quantities:
        return None
    if match.re is _DAY_OF_A_MONTH:
        alike = [day for day in entry.quantities if datetime.date.fromordinal(int(day)).day == int(match["day"])]
        return alike[0] if len(alike) == 1 else None
    middle = (min(entry.quantities) + max(entry.quantities)) / 2
    year = datetime.date.fromordinal(int(middle)).year
    years = [match["year"]] if match["year"] else [year - 1, year, year + 1]
    days = filter(None, (DATE.read(f"{match['day']} {match['month']} {one}") for one in years))
    return min(days, key=lambda day: abs(day - middle), default=None)


def _numbers(line: Line, glossary: Glossary) -> Iterator[Mention]:
    for match in _NUMBER.finditer(line.text):
        unit = (match["sign"] or match["end"] or "").strip()
        options = {}
        is_unmistakable = bool(unit)
        for entry in _entries(glossary, "number"):
            number = _number_of(match, entry)
            own_unit = unit_of(next(iter(entry.quantities.values()), ""))
            is_money = bool(own_unit) or "dollar" in entry.after
            if number is None or (unit and not is_money):
                continue
            options[entry] = entry.quantities.get(number) or _written(number, entry)
            is_unmistakable |= number in entry.quantities and len(match[0]) >= _DIGITS_OF_A_CODE
        yield Mention(Extent(*match.span()), options, needs_cue=not is_unmistakable, is_quantity=True)


def _parties(line: Line, glossary: Glossary) -> Iterator[Mention]:
    counts = [entry for entry in _entries(glossary, "number") if "person" in entry.after]
    if counts and (match := _PARTY.search(line.text)):
        yield Mention(Extent(*match.span()), dict.fromkeys(counts, "2" if match["two"] else "1"), is_quantity=True)


def _number_of(match: re.Match[str], entry: Entry) -> float | None:
    assert entry.notation is not None
    if match["word"]:
        return read_numeral(match["word"])
    number = entry.notation.read(match["digits"])
    if number is None:
        number = DECIMAL_POINT.read(match["digits"])
    return number * 1000 if number and match["thousands"] else number


def _written(number: float, entry: Entry) -> str:
    digits = f"{number:f}".rstrip("0").removesuffix(".")
    return digits if entry.notation is DECIMAL_POINT else digits.replace(".", ",")
