"""Values as sentences write them. Tables often hold names in lower case, and times past 24:00."""

import functools
import re
from collections.abc import Callable

from backchannel.data.ontology import Slot
from backchannel.data.quantities import Notation

Writer = Callable[[str], str]

_PROPER_NOUNS = re.compile(
    r"(.* )?(name|title|address|street|city|town|country|state|airport|station|origin|destination|airline|brand"
    r"|maker|manufacturer|artist|author|director|recipient|payee|language)|starting point|make( of \w+)?"
)
_CODE_NOUNS = re.compile(r"post ?code|postal code|zip( code)?")
_CUISINE_NOUNS = ("cuisine", "food")
_SMALL_WORDS = {"and", "at", "by", "de", "du", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
_ABBREVIATIONS = {"st", "rd", "dr", "mr", "mrs", "ltd"}
NATIONALITY = re.compile(
    r"(?!(?:vegan|vegetarian|pescatarian|artisan|\w*fish)$)\w{2,}(?:an|ese|ish)"
    r"|french|greek|thai|dutch|swiss|welsh|czech|basque|north|south|middle|eastern|latin"
)
_DAYS = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
_LATE_CLOCK = re.compile(r"(2[4-9]|3[0-9]|4[0-7]):([0-5][0-9])")
_JOINED_WORDS = re.compile(r"[a-z]+(_[a-z]+)+")
_LOWER_WORD = re.compile(r"(?<![^\s(-])[^\W\d_][^\W\d_']*(?:'[a-z]*)?(?![^\s,)-])")
"""One that is no part of a code, a file name or an address on the web."""


def _capitalised(match: re.Match[str]) -> str:
    word = match[0]
    if not word.islower() or (match.start() and word in _SMALL_WORDS):
        return word
    is_initials = word.isascii() and not re.search("[aeiouy']", word) and word not in _ABBREVIATIONS
    return word.upper() if is_initials else word[0].upper() + word[1:]


def as_name(text: str) -> str:
    """A text that starts with a capital is taken to have all that it needs."""
    return text if text[:1].isupper() else _LOWER_WORD.sub(_capitalised, text).replace(" ,", ",")


def _as_cuisine(text: str) -> str:
    return " ".join(word.capitalize() if NATIONALITY.fullmatch(word) else word for word in text.split(" "))


def _as_time(text: str) -> str:
    late = _LATE_CLOCK.fullmatch(text)
    return f"{int(late[1]) - 24:02}:{late[2]} the next day" if late else text


def _as_word(text: str) -> str:
    return text.capitalize() if text in _DAYS else text


def _style_of(slot: Slot, noun: str, notation: Notation | None, is_name: bool) -> Writer:
    if notation and notation.kind == "time":
        return _as_time
    if _CODE_NOUNS.fullmatch(noun):
        return str.upper
    if noun in _CUISINE_NOUNS:
        return _as_cuisine
    is_proper = is_name or slot.settings.places or _PROPER_NOUNS.fullmatch(noun)
    return as_name if is_proper and "email" not in noun and "user" not in noun else _as_word


def writer_for(
    slot: Slot, noun: str, notation: Notation | None, is_name: bool, is_common_noun: Callable[[str], bool]
) -> Writer:
    style = _style_of(slot, noun, notation, is_name)
    given = {value.casefold(): written for value, written in slot.settings.written_as.items()}

    @functools.lru_cache(maxsize=4096)
    def write(text: str) -> str:
        if text.casefold() in given:
            return given[text.casefold()]
        if slot.settings.places and is_common_noun(text):
            return text
        return style(text.replace("_", " ") if _JOINED_WORDS.fullmatch(text) else text)

    return write
