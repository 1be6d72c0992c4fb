"""Times, dates and numbers as tables write them. One notation serves a whole column."""

import datetime
import functools
import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backchannel.data.schema import Range, SlotSettings

MAX_LISTED_VALUES = 100_000
_INVENTED_NUMBERS = 256
MINUTES_A_DAY = 24 * 60

_CLOCK = re.compile(r"([0-3]?[0-9]|4[0-7])(?::([0-5][0-9]))?(?::([0-5][0-9]))? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_DATE_AND_CLOCK = re.compile(r"(.+?)(?:(?:T|,? )([0-9]{1,2}:[0-9:]+(?: ?[apAP][mM])?)(?:Z|\+00:00)?)?")
_NUMBER = re.compile(
    r"(?P<sign>[-+\u2212]?)(?P<prefix>[^0-9.,+-]{0,4}?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[0-9][0-9.,' \xa0\u202f]{0,40}?|[.,][0-9]{1,40}) ?(?P<suffix>[^0-9]{0,16})"
)
_GROUP_MARKS = "' \xa0\u202f"


def read_clock(text: str) -> float | None:
    """The minutes since midnight."""
    match = _CLOCK.fullmatch(text)
    if match is None or not (match[2] or match[4]):
        return None
    hour = int(match[1])
    if match[4]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match[4].lower() == "p" else 0)
    return 60 * hour + int(match[2] or 0) + int(match[3] or 0) / 60


def clock_text(minutes: int) -> str:
    return "{:02}:{:02}".format(*divmod(minutes, 60))


@functools.lru_cache(maxsize=1 << 16)
def _read_day(layouts: tuple[str, ...], text: str) -> int | None:
    for layout in layouts:
        try:
            return datetime.datetime.strptime(text, layout).toordinal()
        except ValueError:
            continue
    return None


def _read_date(layouts: tuple[str, ...], text: str) -> float | None:
    match = _DATE_AND_CLOCK.fullmatch(text)
    if match is None:
        return None
    day = _read_day(layouts, re.sub(r"[-./, ]+", " ", match[1]))
    minutes = read_clock(match[2]) if match[2] else 0
    return None if day is None or minutes is None else day + minutes / MINUTES_A_DAY


class _NumberReader:
    def __init__(self, point: str, comma: str) -> None:
        marks = comma + _GROUP_MARKS
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{2,3}})*[{marks}][0-9]{{3}}"
        self._layout = re.compile(rf"([0-9]*|{grouped})(?:[{point}][0-9]+)?")
        self._to_plain = str.maketrans(point, ".", marks)

    def __call__(self, text: str) -> float | None:
        match = _NUMBER.fullmatch(text)
        if match is None or not self._layout.fullmatch(match["digits"]):
            return None
        size = float(match["digits"].translate(self._to_plain))
        return -size if match["inner_sign"] or match["sign"] not in "+" else size


def unit_of(number: str) -> str:
    """Such as $ or minute."""
    match = _NUMBER.fullmatch(number)
    return (match["prefix"] + match["suffix"]).strip().lower().removesuffix("s") if match else ""


class Notation(NamedTuple):
    kind: Literal["time", "date", "number"]
    example: str
    read: Callable[[str], float | None]


_NAMED_MONTHS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
CLOCK = Notation("time", "14:15", read_clock)
DATE = Notation("date", "2025-03-31", functools.partial(_read_date, _NAMED_MONTHS))
DAY_FIRST = Notation("date", "31/03/2025", functools.partial(_read_date, ("%d %m %Y", "%d %m %y", *_NAMED_MONTHS)))
MONTH_FIRST = Notation("date", "03/31/2025", functools.partial(_read_date, ("%m %d %Y", "%m %d %y", *_NAMED_MONTHS)))
DECIMAL_POINT = Notation("number", "1,030.50", _NumberReader(".", ","))
DECIMAL_COMMA = Notation("number", "1.030,50", _NumberReader(",", "."))
_NOTATIONS = (CLOCK, DATE, DAY_FIRST, MONTH_FIRST, DECIMAL_POINT, DECIMAL_COMMA)
_SAMPLE = 400


def choose_notation(texts: Sequence[str]) -> Notation:
    """The first that reads the most of a sample of them."""
    sample = texts[:: max(1, len(texts) // _SAMPLE)]
    return max(_NOTATIONS, key=lambda notation: sum(notation.read(text) is not None for text in sample))


class Reading(NamedTuple):
    """A column's texts as quantities."""

    texts: Sequence[str]
    notation: Notation
    quantities: NDArray[np.float64]
    """NaN for a text that isn't one."""
    faults: Sequence[int] = ()
    """The positions of the texts that keep the column from being ordered."""
    cause: str = ""
    remedy: str = ""

    def describe_fault(self) -> str:
        return f"{self.texts[self.faults[0]]!r} {self.cause}"


def read_column(texts: Sequence[str]) -> Reading:
    notation = choose_notation(texts)
    quantities = _read_all(notation, texts)
    rival = {DAY_FIRST: MONTH_FIRST, DECIMAL_POINT: DECIMAL_COMMA}.get(notation)
    if rival and np.isnan(quantities).any() and not np.isnan(rivals := _read_all(rival, texts)).any():
        notation = rival  # the sample had nothing that tells the two apart
        quantities = rivals
    reading = functools.partial(Reading, texts, notation, quantities)
    unread = np.flatnonzero(~np.isfinite(quantities)).tolist()
    if len(unread) == len(texts):
        return reading([0], "isn't a time, date or number, nor is any other value", "Take match: off this slot")
    if unread:
        remedy = f"Write it like {notation.example}, leave the cell empty, or take match: off this slot"
        return reading(unread, f"isn't a {notation.kind}", remedy)
    if notation is DAY_FIRST and _is_in_another_order(quantities, _read_all(MONTH_FIRST, texts)):
        return reading([0], "could have the day or the month first", "Write dates like 2025-03-31")
    if notation.kind == "number":
        units = [unit_of(text) for text in texts]
        usual = next((unit for unit in units if unit), "")
        others = [position for position, unit in enumerate(units) if unit not in ("", usual)]
        if others:
            return reading(others, f"isn't in {usual}", "Use one unit in the whole column")
    return reading()


def _read_all(notation: Notation, texts: Sequence[str]) -> NDArray[np.float64]:
    return np.array([notation.read(text) for text in texts], np.float64)


def _is_in_another_order(dates: NDArray[np.float64], rivals: NDArray[np.float64]) -> bool:
    return not np.isnan(rivals).any() and not np.array_equal(np.argsort(dates), np.argsort(rivals))


def listed_values(slot: SlotSettings) -> list[str]:
    """What a slot that is no column can be. Empty if the schema doesn't say, or gives a bad range."""
    if slot.digits:
        hashes = (hashlib.sha256(bytes([index])).digest()[: slot.digits] for index in range(_INVENTED_NUMBERS))
        return ["".join(str(1 + byte % 9) for byte in hashed) for hashed in hashes]
    return _expand(slot.range) if slot.range else list(slot.values)


def _expand(span: Range) -> list[str]:
    first = read_clock(span.first)
    last = read_clock(span.last)
    if first is not None and last is not None:
        return [clock_text(minutes) for minutes in range(int(first), int(last) + 1, span.step)]
    if not all(re.fullmatch("-?[0-9]{1,15}", end) for end in (span.first, span.last)):
        return []
    numbers = range(int(span.first), int(span.last) + 1, span.step)
    return [str(number) for number in numbers] if len(numbers) <= MAX_LISTED_VALUES else []
