"""The words that say which slot a value belongs to, as "arrives" does in "it arrives at 16:40"."""

from collections.abc import Iterator

from backchannel.data.ontology import Slot
from backchannel.language.names import singular, words_of
from backchannel.language.reading.terms import key_of, terms
from backchannel.language.wording import SlotWording

PRICE = ("price", "prices", "priced", "cost", "costs", "costing", "fare", "fares", "fee", "fees", "charge", "gbp")
DURATION = ("duration", "travel time", "journey time", "takes", "take", "lasts", "how long")
ADDRESS = ("address", "addr", "located at", "situated at")
_FAMILIES = (
    PRICE,
    DURATION,
    ADDRESS,
    ("arrival", "arrive", "arrives", "arriving", "arr", "gets in", "get there", "gets you", "lands", "reaches"),
    ("departure", "depart", "departs", "departing", "dep", "leave", "leaves", "leaving", "takes off", "pick up"),
    (
        "origin",
        "where from",
        "departing from",
        "leaving from",
        "starting point",
        "pick you up",
        "picked up",
        "travelling from",
        "traveling from",
        "coming from",
    ),
    (
        "destination",
        "where to",
        "going",
        "heading",
        "headed",
        "drop off",
        "dropped off",
        "travelling to",
        "traveling to",
        "go to",
        "travel to",
    ),
    ("phone", "telephone", "tel", "call", "contact number", "phone number", "reach them"),
    ("postcode", "post code", "postal code", "zip", "zip code"),
    ("entrance", "entry", "admission", "enter", "get in"),
    ("area", "part of town", "side of town", "part of the city", "location", "neighbourhood", "neighborhood"),
    ("price range", "budget"),
    ("food", "cuisine", "serves", "serving"),
    ("stars", "star", "rating", "rated"),
    ("wifi", "internet"),
    ("parking", "car park"),
    ("type", "kind", "category", "sort"),
    ("people", "passengers", "persons", "person", "guests", "adults", "party", "group", "tickets", "seats"),
    ("stay", "nights", "night"),
    ("day", "date"),
    ("inbound", "return", "returning"),
    ("stops", "stop", "layover", "layovers"),
    ("car", "vehicle"),
)
_TOO_COMMON = {
    "has",
    "is",
    "of",
    "at",
    "by",
    "the",
    "to",
    "in",
    "for",
    "per",
    "number",
    "a",
    "and",
    "make",
    "point",
    "time",
}
_SAY_NOTHING_ALONE = {"allowed", "available", "included", "serves", "offers", "accepts", "good", "free"}


def _phrases(slot: Slot, wording: SlotWording) -> list[str]:
    return [" ".join(words_of(slot.name)).lower(), wording.noun.lower()]


def is_of_family(slot: Slot, wording: SlotWording, family: tuple[str, ...]) -> bool:
    return any(f" {member} " in f" {phrase} " for member in family for phrase in _phrases(slot, wording))


def own_keys(slot: Slot, wording: SlotWording) -> Iterator[str]:
    """Its name and noun alone. A synonym such as "location" may lead to another slot's value."""
    return (key_of(terms(phrase)) for phrase in _phrases(slot, wording))


def label_keys(slot: Slot, wording: SlotWording) -> Iterator[str]:
    """The slot's name and noun, each word of them, and their synonyms."""
    phrases = _phrases(slot, wording)
    skipped = _TOO_COMMON | _SAY_NOTHING_ALONE if wording.yes_or_no else _TOO_COMMON
    words = [word for phrase in phrases for word in phrase.split() if word.isalpha() and word not in skipped]
    labels = [slot.name, *phrases, *words, *map(singular, words), *(f"{word}s" for word in words)]
    for family in _FAMILIES:
        if wording.noun in family if wording.yes_or_no else is_of_family(slot, wording, family):
            labels += family
    return (key for label in labels if (key := key_of(terms(label))))
