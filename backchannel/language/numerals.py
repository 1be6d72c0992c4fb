"""Whole numbers in words, up to "nine hundred and ninety-nine"."""

import re

from backchannel.language.times import NUMBER_WORDS

_TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {
    **NUMBER_WORDS,
    **{word: 13 + place for place, word in enumerate(_TEENS)},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS)},
}
_DIGIT = "|".join(word for word, number in NUMBER_WORDS.items() if 0 < number < 10)
_BELOW_A_HUNDRED = rf"(?:(?:{'|'.join(_TENS)})[ -](?:{_DIGIT})|{'|'.join(_VALUES)})\b"

NUMERAL = rf"\b(?:(?:a|{_DIGIT}) hundred\b(?:(?: and)? {_BELOW_A_HUNDRED})?|{_BELOW_A_HUNDRED})"
"""A regular expression."""


def read_numeral(text: str) -> int:
    number = 0
    for word in re.split("[ -]", text.lower()):
        number = max(number, 1) * 100 if word == "hundred" else number + _VALUES.get(word, 0)
    return number
