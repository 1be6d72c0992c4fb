"""English from the names that people give to tables and columns: `PricePerNight`, `has_wifi`, `RentalCars_1`."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

_WORD_BREAK = re.compile(r"[\s_]+|(?<=[a-z])(?=[A-Z][A-Za-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SPELLED_OUT = {
    "addr": "address", "amt": "amount", "avg": "average", "dest": "destination", "dropoff": "drop-off", "id": "ID",
    "max": "maximum", "min": "minimum", "num": "number", "qty": "quantity", "tel": "phone",
    **{short: short.upper() for short in ("cpu", "eur", "gb", "gbp", "gpu", "isbn", "ram", "sku", "tv", "url", "usd")},
}  # fmt: skip
_NOUNS = {
    "arrives": "arrival time", "departs": "departure time", "leaves": "departure time", "opens": "opening time",
    "closes": "closing time", "starts": "start time", "ends": "end time", "from": "origin", "to": "destination",
    "from location": "origin", "to location": "destination", "where to": "destination", "where from": "origin",
    "directed by": "director", "written by": "author", "made by": "maker", "phone": "phone number",
    "released": "release date", "published": "publication date", "stars": "star rating", "airlines": "airline",
    "available from": "availability date", "created at": "creation date", "updated at": "last update",
}  # fmt: skip
_FIRST_WORDS = {"from": "origin", "to": "destination", "leaving": "departure", "n": "number"}
_UNITS = ("EUR", "GBP", "USD", "GB", "cm", "kg", "km", "miles", "minutes", "hours", "inches")
_MASS_NOUNS = {
    "access", "accommodation", "alcohol", "banking", "bluetooth", "breakfast", "conditioning", "delivery", "entry",
    "equipment", "food", "furniture", "heating", "housing", "insurance", "internet", "laundry", "luggage", "media",
    "messaging", "music", "parking", "seating", "service", "sharing", "shipping", "smoking", "software", "support",
    "takeaway", "travel", "weather", "wi-fi", "wifi",
}  # fmt: skip
_SINGULARS = {
    "buses": "bus", "children": "child", "movies": "movie", "people": "person", "cookies": "cookie",
    "calories": "calorie", "news": "news", "series": "series", "species": "species", "lens": "lens", "gas": "gas",
}  # fmt: skip
_VOWEL_SOUND = re.compile(
    r"(?![uU](?:ni|s[eu]|ti|kr)|[eE]u|one\b|U[A-Z])[aeiouAEIOU]|hour|honest|[FHLMNRSX][A-Z]{1,2}\b|8|1[18]\b"
)
_VERBS = ("accepts", "allows", "delivers", "includes", "needs", "offers", "provides", "requires", "serves", "takes")
_PERMISSIONS = ("accepted", "allowed", "available", "included", "permitted", "provided", "required", "welcome")
_ADJECTIVE = re.compile(
    r"(?:in|on|good for|suitable for) .*|(?:.*[ -])?"
    r"(?:\w+(?:[ai]ble|[^e]ed|less)|active|automatic|direct|electric|free|friendly|halal|kosher|manual|new|nonstop"
    r"|online|open|organic|private|remote|spicy|vegan|vegetarian|waterproof)"
)


def words_of(name: str) -> list[str]:
    """In lower case, but for abbreviations in a name that isn't all capitals."""
    words = [word for word in _WORD_BREAK.split(name.lower() if name.isupper() else name) if word]
    lowered = (word if word.isupper() and len(word) > 1 else word.lower() for word in words)
    return [_SPELLED_OUT.get(word, word) for word in lowered] or [name]


@functools.lru_cache(maxsize=1 << 14)
def singular(noun: str) -> str:
    """Of its last word."""
    rest, space, word = noun.rpartition(" ")
    if word in _SINGULARS:
        word = _SINGULARS[word]
    elif re.search(r"(ss|sh|ch|x)es$", word):
        word = word.removesuffix("es")
    elif len(word) > 4 and word.endswith("ies"):
        word = word.removesuffix("ies") + "y"
    elif len(word) > 3 and not word.endswith(("ss", "us", "is", "ics")):
        word = word.removesuffix("s")
    return rest + space + word


def plural(noun: str) -> str:
    """Of its last word."""
    rest, space, word = noun.rpartition(" ")
    irregular = next((many for many, one in _SINGULARS.items() if one == word), None)
    if irregular:
        word = irregular
    elif word.lower() in _MASS_NOUNS or singular(word) != word:
        word = f"{word} options"
    elif re.search(r"(s|sh|ch|x)$", word):
        word += "es"
    else:
        word = re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"
    return rest + space + word


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]


def with_article(noun: str) -> str:
    if noun.rpartition(" ")[2].lower() in _MASS_NOUNS or singular(noun) != noun:
        return noun
    return f"{article(noun)} {noun}"


def article(words: str) -> str:
    return "an" if _VOWEL_SOUND.match(words) else "a"


def entity_noun(name: str) -> str:
    """What one row of a domain is: `RentalCars_1` has rental cars."""
    return singular(" ".join(words_of(re.sub(r"(?<=\w)_[0-9]+$", "", name))))


def slot_noun(name: str, holds_counts: bool) -> str:
    """A noun that reads well in "the ... is". `holds_counts` says that the slot's values are whole numbers."""
    noun = " ".join(words_of(name)).replace("check in ", "check-in ").replace("check out ", "check-out ")
    noun = re.sub(r" (no|nr)\.?$", " number", noun)
    if noun.endswith(" phone"):
        return f"{noun} number"
    if noun in _NOUNS:
        return _NOUNS[noun]
    measure, _, unit = noun.rpartition(" ")
    if measure and unit in _UNITS and not measure.startswith(("number", "n ")):
        return f"{measure.removesuffix(' in')} in {unit}"
    first, _, rest = noun.partition(" ")
    if rest:
        first = _FIRST_WORDS.get(first, first)
        noun = f"{first} {rest}"
    if first == "number":
        return f"number of {rest.removeprefix('of ')}" if rest else noun
    if singular(noun) == noun:
        return noun
    if holds_counts:
        return noun if rest else f"number of {noun}"
    return singular(noun)


class Property(NamedTuple):
    """The wording of a slot whose values are yes and no. Each pair has the words for no, and then those for yes."""

    topic: str
    wishes: tuple[str, str]
    facts: tuple[str, str]
    question: str
    """With a gap for the entity."""
    offer: str
    """How the system asks whether it is wanted."""


def possession(noun: str) -> Property:
    one = with_article(noun)
    wishes = f"without {one}", f"with {one}"
    facts = f"it has no {noun}", f"it has {one}"
    return Property(noun, wishes, facts, f"Does {{}} have {one}?", f"Do you need {one}?")


def property_named(name: str) -> Property:
    """From names such as `has_wifi`, `is_unisex`, `refundable`, `serves_alcohol` and `pets_allowed`."""
    words = words_of(name)
    whole = " ".join(words)
    rest = " ".join(words[1:])
    if words[0] == "has" and rest:
        return possession(rest)
    if words[0] in _VERBS:
        goods = with_article(rest) if rest and words[0] in ("includes", "needs", "requires") else rest
        action = f"{words[0].removesuffix('s')} {goods}".strip()
        habit = f"{words[0]} {goods}".strip()
        wishes = f"that doesn't {action}", f"that {habit}"
        facts = f"it doesn't {action}", f"it {habit}"
        return Property(rest or action, wishes, facts, f"Does {{}} {action}?", f"Should it {action}?")
    if words[-1] in _PERMISSIONS and rest and words[0] != "is":
        subject = " ".join(words[:-1])
        verb = "is" if singular(subject) == subject else "are"
        facts = f"{subject} {verb}n't {words[-1]}", f"{subject} {verb} {words[-1]}"
        wishes = f"where {facts[0]}", f"where {facts[1]}"
        question = f"{verb.capitalize()} {subject} {words[-1]} for {{}}?"
        return Property(subject, wishes, facts, question, f"Should {subject} be {words[-1]}?")
    if (words[0] == "is" and rest) or _ADJECTIVE.fullmatch(whole):
        quality = whole.removeprefix("is ")
        wishes = f"that isn't {quality}", f"that is {quality}"
        facts = f"it isn't {quality}", f"it is {quality}"
        return Property(quality, wishes, facts, f"Is {{}} {quality}?", f"Should it be {quality}?")
    return possession(whole)
