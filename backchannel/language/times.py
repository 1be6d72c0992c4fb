"""Times of day, as people write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBER_WORDS = {name: number for number, name in enumerate(_NAMES)}
_MINUTE_WORDS = {
    "five": 5, "ten": 10, "quarter": 15, "fifteen": 15, "twenty": 20, "thirty": 30, "half": 30, "forty five": 45,
}  # fmt: skip
_TIME = re.compile(
    rf"""(?<![\w£$€])(?<!\d[:.,/])
    (?:(?P<offset>half|quarter|five|ten|twenty)\ (?P<side>past|to)\ )?
    (?:(?P<named>(?:12\ )?(?:noon|midday|midnight))
      |(?P<hour>2[0-4]|[01]?[0-9]|{"|".join(_NAMES[1:])})
       (?:(?P<mark>[:.h]?)(?P<minute>[0-5][0-9])(?::00)?|[ -](?P<spoken>fifteen|twenty|thirty|forty[ -]five))?
       (?P<oclock>\ ?o['\u2019\ ]?clock|\ ?hrs)?
       (?:\ ?(?P<half>[ap])\.?m\b|\ (?:in\ the|this|at)\ (?P<part>morning|afternoon|evening|night)|\ (?P<late>tonight))?
    )(?!\w|[:.,/]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_LEADS_TO_TIME = re.compile(r"\b(at|by|after|before|around|at about|until|(earlier|later) than)\s+$", re.IGNORECASE)
_COUNTED = re.compile(
    r"[\s-]*(people|persons?|guests?|adults?|of|nights?|days?|stars?|tickets?|seats?|pounds?|gbp|min\w*|hours?)\b"
    r"|( \w+){1,2} (road|street|lane)\b",
    re.IGNORECASE,
)


class Time(NamedTuple):
    start: int
    end: int
    minutes: int
    """Since midnight."""
    may_be_pm: bool
    """As in "at 7:30", which doesn't say what half of the day it is in."""


def read_time(text: str) -> int | None:
    """The minutes since midnight, if all of `text` is a time."""
    match = _TIME.fullmatch(text.strip().removesuffix("."))
    return _time(match).minutes if match else None


def find_times(text: str) -> Iterator[Time]:
    """The times in a sentence. A plain number is one only after a word like "at", and if it counts nothing."""
    for match in _TIME.finditer(text):
        is_marked = match["mark"] in (":", "h") or any(match.group("named", "oclock", "half", "part", "late"))
        is_marked |= match["side"] == "past"
        is_led = _LEADS_TO_TIME.search(text[max(0, match.start() - 20) : match.start()])
        if is_marked or (is_led and not _COUNTED.match(text, match.end())):
            yield _time(match)


def _time(match: re.Match[str]) -> Time:
    parts = {name: (text or "").lower() for name, text in match.groupdict().items()}
    if parts["named"]:
        hour = 24 if parts["named"].endswith("midnight") else 12
    else:
        hour = NUMBER_WORDS.get(parts["hour"]) or int(parts["hour"])
    half = _half_of_day(parts)
    if hour == 12 and (parts["part"] == "night" or parts["late"]):
        hour = 24
    elif half and hour <= 12:
        hour = hour % 12 + (12 if half == "p" else 0)
    minutes = 60 * hour + int(parts["minute"] or _MINUTE_WORDS.get(parts["spoken"].replace("-", " "), 0))
    offset = _MINUTE_WORDS.get(parts["offset"], 0)
    minutes += -offset if parts["side"] == "to" else offset
    may_be_pm = hour < 12 and not half and not parts["hour"].startswith("0")
    if minutes < 0:  # as in "ten to 12 am"
        minutes += 24 * 60
    return Time(match.start(), match.end(), minutes, may_be_pm)


def _half_of_day(parts: dict[str, str]) -> str:
    """The letter of am or pm, or nothing if the words don't say which."""
    if parts["half"]:
        return parts["half"]
    if parts["part"] == "morning":
        return "a"
    return "p" if parts["part"] or parts["late"] else ""
