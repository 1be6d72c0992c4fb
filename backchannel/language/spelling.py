"""The usual spellings of one value: "CB1 2DE" is "cb12de", and "£4.40" is "4.40 pounds". Nothing here is fuzzy."""

import functools
import re
import unicodedata
from decimal import Decimal

from backchannel.data import ontology
from backchannel.language.times import NUMBER_WORDS, clock_text, read_time
from backchannel.simulator.values import MINUTES_A_DAY

TIME_SLOTS = (ontology.LEAVE, ontology.ARRIVE, ontology.TIME)
COUNT_SLOTS = (ontology.STARS, ontology.PEOPLE, ontology.STAY)

_SAME_WORDS = {
    "center": "centre", "theater": "theatre", "road": "rd", "street": "st", "saint": "st", "avenue": "ave",
    "lane": "ln", "mutliple": "multiple",  # as MultiWOZ's database spells it
}  # fmt: skip
_YES_OR_NO = {"true": "yes", "free": "yes", "available": "yes", "false": "no", "notavailable": "no"}
_SAME_VALUES = {
    ontology.AREA: {"citycentre": "centre", "towncentre": "centre", "central": "centre"},
    ontology.PRICE: {"moderatelypriced": "moderate", "moderately": "moderate", "inexpensive": "cheap"},
    ontology.FEE: {"freeofcharge": "free", "freeentry": "free", "freeadmission": "free"},
    ontology.INTERNET: _YES_OR_NO,
    ontology.PARKING: _YES_OR_NO,
}
_POUNDS = re.compile(r"(?:£|gbp)? ?([0-9]{1,9}(?:\.[0-9]{1,2})?) ?(?:pounds?|gbp)?")
_DURATION = re.compile(r"(?:([0-9]{1,4}) ?h(?:ours?|rs?)?,? ?(?:and )?)?(?:([0-9]{1,4}) ?(?:m|mins?|minutes?)?)?")
_COUNT = re.compile(r"(\w+?)[ -]?(?:\*|stars?|people|persons?|nights?)?")


@functools.lru_cache(maxsize=1 << 16)
def spelling_key(slot: int, text: str) -> str:
    """A text that all spellings of a value of `slot` share, and no other value has."""
    text = " ".join(text.casefold().split()).removesuffix(".")
    if slot in TIME_SLOTS and (minutes := read_time(text)) is not None:
        return clock_text(minutes % MINUTES_A_DAY)  # the database's last trains arrive at 24:08 and the like
    if slot in COUNT_SLOTS and (count := _COUNT.fullmatch(text)):
        return str(NUMBER_WORDS.get(count[1], count[1]))
    if slot in (ontology.TICKET, ontology.FEE) and (pounds := _POUNDS.fullmatch(text)):
        return f"{Decimal(pounds[1]):.2f} pounds"
    if slot == ontology.DURATION and text and (duration := _DURATION.fullmatch(text)):
        return f"{60 * int(duration[1] or 0) + int(duration[2] or 0)} minutes"
    if slot == ontology.PHONE:
        text = re.sub(r"^(\+|00)44 ?(\(0\))?", "0", text)
    if slot in (ontology.PHONE, ontology.POSTCODE, ontology.TRAIN_ID):
        return re.sub(r"[\W_]", "", text)
    key = _run_together(text)
    return _SAME_VALUES.get(slot, {}).get(key, key)


def _run_together(text: str) -> str:
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text))
    words = re.findall(r"\w+", plain.removeprefix("the ").replace("&", " and "))
    spaced = " ".join(_SAME_WORDS.get(word, word) for word in words)
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", spaced)  # "1-2 Mill Road" isn't "12 Mill Road"
