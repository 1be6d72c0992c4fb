"""The usual spellings of one value: "CB1 2DE" is "cb12de", and "£4.40" is "4.40 pounds". Nothing here is fuzzy."""

import functools
import re
import unicodedata
from decimal import Decimal

from backchannel.data.quantities import DECIMAL_POINT, MINUTES_A_DAY, clock_text, read_clock, unit_of
from backchannel.data.schema import SlotSettings
from backchannel.language.times import NUMBER_WORDS, read_time

SAME_WORDS = {
    "center": "centre", "theater": "theatre", "road": "rd", "street": "st", "saint": "st", "avenue": "ave",
    "lane": "ln", "mutliple": "multiple",  # as MultiWOZ's database spells it
}  # fmt: skip
_YES_OR_NO = {"true": "yes", "free": "yes", "available": "yes", "false": "no", "notavailable": "no"}
_POUNDS = re.compile(r"(?:£|gbp)? ?([0-9]{1,9}(?:\.[0-9]{1,2})?) ?(?:pounds?|gbp)?")
_DURATION = re.compile(r"(?:([0-9]{1,4}) ?h(?:ours?|rs?)?,? ?(?:and )?)?(?:([0-9]{1,4}) ?(?:m|mins?|minutes?)?)?")
_COUNT = re.compile(r"(\w+?)[ -]?(?:\*|stars?|people|persons?|nights?)?")


def spelling_key(slot: SlotSettings, text: str) -> str:
    """A text that all spellings of a value of `slot` share, and no other value has."""
    key = _key(slot.spelling, text)
    if slot.amenity and key in _YES_OR_NO:
        return _YES_OR_NO[key]
    same = (value for synonym, value in slot.synonyms.items() if _key(slot.spelling, synonym) == key)
    return _key(slot.spelling, next(same, text))


@functools.lru_cache(maxsize=1 << 16)
def _key(spelling: str, text: str) -> str:
    text = " ".join(text.casefold().split()).removesuffix(".")
    if spelling == "plain":
        return _plain_key(text)
    if spelling == "time" and (minutes := read_time(text)) is not None:
        return clock_text(minutes % MINUTES_A_DAY)  # the database's last trains arrive at 24:08 and the like
    if spelling == "count" and (count := _COUNT.fullmatch(text)):
        return str(NUMBER_WORDS.get(count[1], count[1]))
    if spelling == "pounds" and (pounds := _POUNDS.fullmatch(text)):
        return f"{Decimal(pounds[1]):.2f} pounds"
    if spelling == "duration" and text and (duration := _DURATION.fullmatch(text)):
        return f"{60 * int(duration[1] or 0) + int(duration[2] or 0)} minutes"
    if spelling == "phone":
        text = re.sub(r"^(\+|00)44 ?(\(0\))?", "0", text)
    if spelling in ("phone", "code"):
        return re.sub(r"[\W_]", "", text)
    return _run_together(text)


def _plain_key(text: str) -> str:
    """Of a slot that we know nothing about, so that "C++" must stay apart from "C#", and "007" from "7"."""
    if (minutes := read_clock(text)) is not None:
        return f"{minutes} minutes past midnight"
    is_amount = (unit := unit_of(text)) and not unit.isalnum()
    if is_amount and (amount := DECIMAL_POINT.read(text)) is not None:
        return f"{amount} {unit}"
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def _run_together(text: str) -> str:
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text))
    words = re.findall(r"\w+", plain.removeprefix("the ").replace("&", " and "))
    spaced = " ".join(SAME_WORDS.get(word, word) for word in words)
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", spaced)  # "1-2 Mill Road" isn't "12 Mill Road"
