"""Text to values and back, ignoring case and outer spaces.

A slot's own values come first: where a column holds "none" or "any", that is an ordinary string there, and the
special value of that name is written in brackets.
"""

import copy
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backchannel.data.dialog_acts import MAX_ROWS
from backchannel.data.quantities import Notation, clock_text
from backchannel.errors import InputError
from backchannel.simulator import values as v

Place = tuple[int, int]
"""The numbers of a domain and a slot."""

_SPECIAL_TEXTS = ("", "dontcare", "none", "unknown", "?", "any")
_SPECIAL_IDS = {
    **{text: value for value, text in enumerate(_SPECIAL_TEXTS)},
    "not mentioned": v.EMPTY,
    **dict.fromkeys(("dont care", "don't care", "do n't care", "do not care"), v.DONTCARE),
}
_COMPUTED = re.compile(r"([0-3]?[0-9]|4[0-7]):([0-5][0-9])|(0|[1-9][0-9]{0,6})|([0-9]{8})")


def _computed_value(key: str) -> int | None:
    """Clock times, whole numbers and references need no entry in a dictionary."""
    match = _COMPUTED.fullmatch(key)
    if match is None:
        return None
    hours, minutes, number, reference = match.groups()
    if hours:
        return v.FIRST_TIME + int(hours) * 60 + int(minutes)
    if number:
        return v.FIRST_NUMBER + int(number) if int(number) <= MAX_ROWS else None
    return v.FIRST_REFERENCE + int(reference) if int(reference) < MAX_ROWS else None


@dataclass
class SlotWords:
    """What sets one slot's texts apart."""

    notation: Notation | None = None
    """How it writes its values, if they are ordered."""
    on_scale: bool = False
    """Whether those are on the lexicon's scale, as all are but whole minutes."""
    literals: dict[str, int] = field(default_factory=dict)
    """Its own values that read like special ones."""
    spellings: dict[int, str] = field(default_factory=dict)
    """Where it doesn't spell a value as the lexicon first met it."""


_PLAIN = SlotWords()


class Lexicon:
    def __init__(self, same_values: Mapping[str, str], one_spelling: bool, quantities: NDArray[np.float64]) -> None:
        """`quantities` are the sorted dates and numbers of all ordered slots: the scale."""
        self._same_values = {text.casefold(): same.casefold() for text, same in same_values.items()}
        self._one_spelling = one_spelling
        self.slots: dict[Place, SlotWords] = {}
        self._ids: dict[str, int] = {}
        self._strings: list[str] = []
        # Each point of the scale is followed by a gap, for what users name between it and the next.
        self._scale = np.concatenate([[-np.inf], quantities])
        self._gap_bits = 30 - len(self._scale).bit_length()
        self._scale_texts = [""] * len(self._scale)
        self._forget_users()

    def _forget_users(self) -> None:
        self._user_ids: dict[str, int] = {}
        self._user_strings: list[str] = []
        self._gaps: dict[int, dict[float, int]] = {}
        self._gap_texts: dict[int, str] = {}

    def fork(self) -> Self:
        """A lexicon that can learn users' texts without changing this one. It shares the rest."""
        other = copy.copy(self)
        other._forget_users()
        return other

    def normalise(self, text: str) -> str:
        key = unicodedata.normalize("NFC", text.strip().casefold())
        return self._same_values.get(key, key)

    @property
    def n_known(self) -> int:
        """One past the last of the schema's own strings."""
        return v.FIRST_STRING + len(self._strings)

    def add(self, text: str, words: SlotWords) -> int:
        """One of the schema's or a table's own texts. It is never a special value."""
        key = self.normalise(text)
        value = self._ids.get(key) or _computed_value(key)
        if value is None:
            value = self.n_known
            self._ids[text if text == key else key] = value  # one string less to keep
            self._strings.append(text)
        if key in _SPECIAL_IDS:
            words.literals[key] = value
        return value

    def add_quantities(self, texts: list[str], quantities: NDArray[np.float64]) -> NDArray[np.int64]:
        points = np.searchsorted(self._scale, quantities)
        for point, text in zip(points.tolist(), texts, strict=True):
            self._scale_texts[point] = self._scale_texts[point] or text
        return v.FIRST_QUANTITY + (points << self._gap_bits)

    def knows(self, text: str) -> bool:
        """Whether it is one of the schema's or the tables' own strings."""
        return self.normalise(text) in self._ids

    def special(self, text: str, place: Place) -> int | None:
        """The special value that `decode` writes so."""
        literals = self.slots.get(place, _PLAIN).literals
        if literals and (word := text.strip("()")) in literals:
            return None if word == text else _SPECIAL_IDS[word]
        return _SPECIAL_IDS.get(text)

    def encode(self, text: str, place: Place | None = None) -> int:
        words = self.slots.get(place, _PLAIN) if place else _PLAIN
        key = self.normalise(text)
        if key in words.literals:
            return words.literals[key]
        if key in _SPECIAL_IDS:
            return _SPECIAL_IDS[key]
        if words.literals and key.strip("()") in words.literals:
            return _SPECIAL_IDS[key.strip("()")]
        notation = words.notation if words.on_scale or not self._one_spelling else None
        quantity = notation.read(text.strip()) if notation else None
        if quantity is not None:
            return self._on_scale(quantity, text.strip()) if words.on_scale else v.FIRST_TIME + int(quantity)
        computed = None if words.on_scale else _computed_value(key)
        value = self._ids.get(key) or self._user_ids.get(key) or computed
        if value is None:
            value = self.n_known + len(self._user_strings)
            self._user_ids[key] = value
            self._user_strings.append(text.strip())
        return value

    def _on_scale(self, quantity: float, text: str) -> int:
        point = int(np.searchsorted(self._scale, quantity, side="right")) - 1
        value = v.FIRST_QUANTITY + (point << self._gap_bits)
        if self._scale[point] == quantity:
            return value
        gap = self._gaps.setdefault(point, {})
        if quantity not in gap:
            if (len(gap) + 1) >> self._gap_bits:
                raise InputError(f"Too many different values near {text} aren't in the table. Round them.")
            gap[quantity] = value + len(gap) + 1
            self._gap_texts[gap[quantity]] = text
        return gap[quantity]

    def decode(self, value: int, place: Place | None = None) -> str:
        words = self.slots.get(place, _PLAIN) if place else _PLAIN
        if value < v.FIRST_TIME:
            text = _SPECIAL_TEXTS[value]
            return f"({text})" if text in words.literals else text
        return words.spellings.get(value) or self._first_spelling(value)

    def _first_spelling(self, value: int) -> str:
        if value < v.FIRST_STRING:
            return clock_text(value - v.FIRST_TIME)
        if value < self.n_known:
            return self._strings[value - v.FIRST_STRING]
        if value < v.FIRST_NUMBER:
            return self._user_strings[value - self.n_known]
        if value < v.FIRST_REFERENCE:
            return str(value - v.FIRST_NUMBER)
        if value < v.FIRST_QUANTITY:
            return f"{value - v.FIRST_REFERENCE:08}"
        return self._gap_texts.get(value) or self._scale_texts[value - v.FIRST_QUANTITY >> self._gap_bits]
