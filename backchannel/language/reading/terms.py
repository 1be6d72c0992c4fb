"""Text as terms, which are the same for all the usual spellings of a word, time, amount or phone number.

A term's first character tells its kind: "@1035" is 17:15, "~105" is 105 minutes, and "£4.4" is an amount of money.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable

from backchannel.data.quantities import DECIMAL_COMMA, DECIMAL_POINT, MINUTES_A_DAY, read_clock
from backchannel.data.schema import SlotSettings
from backchannel.language.numerals import NUMERAL, read_numeral
from backchannel.language.spelling import SAME_WORDS, spelling_key
from backchannel.language.times import NUMBER_WORDS, read_time

TIME = "@"
DURATION = "~"
CURRENCIES = "£$€"
EITHER_HALF = "?"
"""It ends a time such as 5:15, which may be in the afternoon."""
STOPS = frozenset(".?!")
PUNCTUATION = STOPS | frozenset(",:;()")
COMPASS = ("north", "south", "east", "west")
PHONE_DIGITS = 7
"""A number with so many digits is taken for a phone number."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts with no spaces between words
_NUMBER = r"\d+(?:[.,]\d+)*"
_MINUTES = r"min(?:ute)?s?\b"
_POSTCODE = r"[a-z]{1,2}\d[a-z\d]?\ \d[a-z]{2}\b"
_HYPHENATED_CODE = r"[a-z]{1,2}-\d{1,5}\b(?![:.,]\d|\ \d)"
_HALF_OF_DAY = r"\ ?[ap](?:\.m\.|\.?m\b)"
_CLOCK = rf"\d\d?:\d\d(?::\d\d)?(?!\d)(?:{_HALF_OF_DAY})?|\d\d?(?:\.\d\d)?(?:{_HALF_OF_DAY}|\ ?oclock\b)"
_DATE = r"\d{4}-\d\d-\d\d"
_PHONE = (
    rf"(?=(?:[\ ().+-]{{0,2}}\d){{{PHONE_DIGITS}}})"
    r"(?:\d{3,5}\.\d{3}\.\d{3,4}|(?:\+|\((?=\d+\)))?\d{1,5}\)?(?:[\ -](?:\(\d{1,4}\)\ ?)?\d{1,10}){1,12}|\+\d+)"
    r"(?![:.,]?\d)"
)
_DURATION = (
    rf"(\d{{1,4}}(?:\.\d\d?)?)[\ -]?h(?:ours?|rs?)?(?:,?\ ?(?:and\ )?(\d\d?)[\ -]?(?:{_MINUTES}|m\b)|\b)"
    rf"|(\d{{1,5}})[\ -]?{_MINUTES}"
)
_CURRENCY_NAMES = {"pound": "£", "gbp": "£", "dollar": "$", "usd": "$", "eur": "€"}
_MONEY = rf"[£$€]\ ?{_NUMBER}|{_NUMBER}\ ?(?:(?:pounds?|gbp|dollars?|usd|euros?|eur)\b|[£$€](?!\ ?\d))"
_SPELLING = re.compile(
    rf"""{_POSTCODE} | {_HYPHENATED_CODE} | [^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*[+\#]* | [,:;)] | [.?!](?![^\W_])
    | (?=[\d+(£$€-])(?:
        {_CLOCK} | {_DATE} | {_PHONE} | {re.sub(r"[(](?![?])", "(?:", _DURATION)} | {_MONEY}
        | (?:(?<![\w)-])(?<!\d\ )-)?{_NUMBER}(?:(?:st|nd|rd|th)\b)?)
    | [£$€]+ | [({_UNSPACED}✓✔✅✗✘❌&]""",
    re.VERBOSE,
)
_IS_CLOCK, _IS_PHONE, _IS_DURATION, _IS_MONEY, _IS_POSTCODE, _IS_DATE = (
    re.compile(pattern, re.VERBOSE).fullmatch for pattern in (_CLOCK, _PHONE, _DURATION, _MONEY, _POSTCODE, _DATE)
)
_DIGITS = re.compile(rf"-?{_NUMBER}")
_AMERICAN_PREFIX = re.compile(r"^(?:\+1|1(?=[ -]\(?\d{3}\D))")
_SPELLED_AMOUNT = re.compile(rf"(?:\ban|({NUMERAL}))(?=[ -](?:hour|minute|pound|dollar|euro)s?\b)")
_WITH_CENTS = re.compile(r"(?<=\d) (pound|dollar|euro)s?(?: and)? (\d\d)(?: ?(?:cents|pence|p)\b|(?=[.,]?$|[.,] ))")
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u200b") | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | {"\u2014": ","}
)
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
_STARS = re.compile(r"(?:(\d) ?)?([⭐★]+)")
_ASTERISK_RATING = re.compile(r"(?<= )([1-5])\* ")
_SAME_TERMS = {
    **SAME_WORDS,
    **{word: str(number) for word, number in NUMBER_WORDS.items()},
    **dict.fromkeys("✓✔✅", "yes"),
    **dict.fromkeys("✗✘❌", "no"),
    **{f"{side}ern": side for side in COMPASS},
    "boulevard": "blvd", "drive": "dr", "moderately": "moderate",
    "&": "and", "noon": "@720", "midday": "@720", "midnight": "@0", "centres": "centre", "theaters": "theatres",
}  # fmt: skip
_PHONE_SLOT = SlotSettings(spelling="phone")


def spellings(text: str) -> list[str]:
    """The text's words, numbers and punctuation, in lower case and without Markdown's emphasis."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.translate(_PLAIN_MARKS)))
        text = _STARS.sub(lambda stars: f"{stars[1] or stars[2].count(stars[2][0])} stars ", text)
    if "* " in text:
        text = _ASTERISK_RATING.sub(r"\1 stars ", text)
    text = text.casefold().replace("'", "").replace("*", "").replace("\\", "")
    if "hour" in text or "minute" in text or "pound" in text or "dollar" in text or "euro" in text:
        text = _SPELLED_AMOUNT.sub(lambda words: str(read_numeral(words[1] or "one")), text)
        text = _WITH_CENTS.sub(r".\2 \1s", text)
    return _SPELLING.findall(text)


@functools.lru_cache(maxsize=1 << 16)
def term_of(spelling: str) -> str:
    if spelling[0].isalpha() or len(spelling) == 1:
        return _SAME_TERMS.get(spelling) or spelling.replace(" ", "").replace("-", "")
    if _IS_CLOCK(spelling):
        return _time_term(spelling)
    if _IS_DATE(spelling):
        return spelling
    if _IS_PHONE(spelling):
        return spelling_key(_PHONE_SLOT, _AMERICAN_PREFIX.sub("", spelling))
    if duration := _IS_DURATION(spelling):
        hours, minutes, only_minutes = duration.groups()
        return f"{DURATION}{round(60 * float(hours or 0)) + int(minutes or only_minutes or 0)}"
    digits = _DIGITS.search(spelling)
    if digits is None:
        return spelling
    currency = ""
    if _IS_MONEY(spelling):
        currency = next(sign for name, sign in _CURRENCY_NAMES.items() if name in spelling or sign in spelling)
    return currency + _number_term(digits[0])


def _time_term(spelling: str) -> str:
    minutes = read_time(spelling)
    if minutes is None and (clock := read_clock(spelling)) is not None:
        minutes = int(clock)
    if minutes is None:
        return spelling
    may_be_pm = minutes < MINUTES_A_DAY // 2 and "m" not in spelling and not spelling.startswith("0")
    return f"{TIME}{minutes % MINUTES_A_DAY}{EITHER_HALF if may_be_pm else ''}"


def _number_term(digits: str) -> str:
    if digits.isdecimal():
        return digits  # "007" isn't "7"
    number = DECIMAL_POINT.read(digits)
    if number is None:
        number = DECIMAL_COMMA.read(digits)
    return digits if number is None else str(number).removesuffix(".0")


def terms(text: str) -> list[str]:
    """Without punctuation."""
    return [term_of(spelling) for spelling in spellings(text) if spelling not in PUNCTUATION]


def join(key: str, term: str) -> str:
    """Spaces count only between digits: "guest house" is "guesthouse", but "1-2 Mill Road" isn't "12 Mill Road"."""
    return f"{key} {term}" if key[-1:].isdigit() and term[0].isdigit() else key + term


def key_of(parts: Iterable[str]) -> str:
    return functools.reduce(join, parts, "")


def is_number(term: str) -> bool:
    return term.removeprefix("-").replace(".", "", 1).isdecimal()


def amount_of(term: str) -> float | None:
    """Of a number, with or without a currency."""
    number = term.lstrip(CURRENCIES)
    return float(number) if is_number(number) else None


def minutes_of(term: str) -> int | None:
    """Since midnight, if it is a time."""
    minutes = term[1:].removesuffix(EITHER_HALF) if term.startswith(TIME) else ""
    return int(minutes) if minutes.isdecimal() else None
