"""Values as integers. Times, numbers and references are computed; other strings are numbered as they come."""

import copy
import re
from typing import Self

from backchannel.data.ontology import DAYS, DOMAINS, PLACES
from backchannel.simulator.jit import rule

MAX_ROWS = 16_384
MINUTES_A_DAY = 24 * 60

EMPTY, DONTCARE, NONE, UNKNOWN, ASKED, ANY = range(6)
"""NONE says that there is no such entity; UNKNOWN, that the entity lacks the value."""
FIRST_PLACE = 6  # "the hotel" and the like, where a taxi goes
FIRST_DAY = 9
FIRST_TIME = 16
FIRST_NUMBER = FIRST_TIME + 2 * MINUTES_A_DAY
FIRST_REFERENCE = FIRST_NUMBER + MAX_ROWS + 1
FIRST_STRING = FIRST_REFERENCE + MAX_ROWS

_SPECIAL_TEXTS = ("", "dontcare", "none", "unknown", "?", "any", *(f"the {DOMAINS[place]}" for place in PLACES), *DAYS)
_SPECIAL_IDS = {
    **{text: index for index, text in enumerate(_SPECIAL_TEXTS) if text},
    **dict.fromkeys(("", "not mentioned"), EMPTY),
    **dict.fromkeys(("dont care", "don't care", "do n't care", "do not care"), DONTCARE),
}
_CLOCK = re.compile(r"([0-3]?[0-9]|4[0-7]):([0-5][0-9])")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,4}")
_REFERENCE = re.compile(r"[0-9]{8}")


@rule
def is_time(value: int) -> bool:
    return FIRST_TIME <= value < FIRST_NUMBER


@rule
def is_specific(value: int) -> bool:
    """Neither empty nor a wildcard."""
    return value > DONTCARE


def normalise(text: str) -> str:
    key = text.strip().lower()
    return "centre" if key == "center" else key


def _computed_id(key: str) -> int | None:
    if clock := _CLOCK.fullmatch(key):
        return FIRST_TIME + int(clock[1]) * 60 + int(clock[2])
    if _NUMBER.fullmatch(key) and int(key) <= MAX_ROWS:
        return FIRST_NUMBER + int(key)
    if _REFERENCE.fullmatch(key) and int(key) < MAX_ROWS:
        return FIRST_REFERENCE + int(key)
    return None


class Lexicon:
    """Maps text to values and back, ignoring case and outer spaces. A string keeps its first spelling."""

    def __init__(self) -> None:
        self._ids = dict(_SPECIAL_IDS)
        self._strings: list[str] = []

    def __len__(self) -> int:
        return FIRST_STRING + len(self._strings)

    def fork(self) -> Self:
        """A copy that can learn users' strings without changing this one."""
        other = copy.copy(self)
        other._ids, other._strings = dict(self._ids), list(self._strings)
        return other

    def encode(self, text: str) -> int:
        value = self._ids.get(text)
        if value is None:
            key = normalise(text)
            value = self._ids.get(key)
            if value is None and (value := _computed_id(key)) is None:
                value = len(self)
                self._strings.append(text.strip())
            self._ids[key] = self._ids[text] = value
        return value

    def decode(self, value: int) -> str:
        if value >= FIRST_STRING:
            return self._strings[value - FIRST_STRING]
        if value >= FIRST_REFERENCE:
            return f"{value - FIRST_REFERENCE:08}"
        if value >= FIRST_NUMBER:
            return str(value - FIRST_NUMBER)
        if value >= FIRST_TIME:
            return "{:02}:{:02}".format(*divmod(value - FIRST_TIME, 60))
        return _SPECIAL_TEXTS[value]
