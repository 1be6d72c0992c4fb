"""The words for a world's domains and slots: the schema's own, or else made from their names and values."""

import functools
import re
from typing import NamedTuple

import numpy as np

from backchannel.data.dialog_acts import MAX_DOMAINS
from backchannel.data.ontology import Domain, Slot
from backchannel.data.quantities import DECIMAL_POINT, Notation, choose_notation, unit_of
from backchannel.language import names
from backchannel.language.capitals import Writer, writer_for
from backchannel.language.names import Property
from backchannel.simulator import values as v
from backchannel.simulator.cells import Values
from backchannel.simulator.world import World

YES = ("yes", "true", "y", "t", "1")
NO = ("no", "false", "n", "f", "0")
_ROWS_SAMPLED = 1000
_VALUES_SAMPLED = 40

# "NOUN" stands for the slot's noun.
_WORD_PHRASES = ("with {} NOUN", "where the NOUN is {}")
_NAME_PHRASES = ("with {} as the NOUN", "where the NOUN is {}")
_COMPASS = re.compile(r"(north|south)?[ -]?(east|west)?|(city |town )?cent(re|er)", re.IGNORECASE)
_KIND = "a {}"
_MODIFIER_ENDING = " ..."
_BOUNDS = {
    ("at_least", "number"): ("at least {}", "{} or more"),
    ("at_most", "number"): ("at most {}", "{} or less"),
    ("at_least", "time"): ("{} or later", "no earlier than {}"),
    ("at_most", "time"): ("{} or earlier", "no later than {}"),
}
_IDIOMS = {
    r"(origin|source)( city| location| station| airport)?|starting point": "from {}",
    r"destination( city| location| station| airport)?|recipient( account)?( name)?|payee": "to {}",
    r"recipient account type": "into their {} account",
    r"airline|carrier|operator": "with {}",
    r"brand|make|manufacturer|maker": "made by {}",
    r"cabin|(seating|travel|cabin) class": "in {} class",
    r"size": "in size {}",
    r"city( of \w+)?|town|country|region|district|neighbou?rhood|location|language|colou?r|currency": "in {}",
    r"area": "in the {} area",
    r"name|title": "called {}",
    r"artist|author|director": "by {}",
    r"(total )?(price|cost|fare)": "costing {}",
    r"price ?range": "in the {} price range",
    r"cuisine|food": "serving {} food",
    r"(party|group) size": "for a party of {}",
    r"amount": "in the amount of {}",
}
"""The phrases of the commonest nouns."""
_MODIFIERS = r"price ?range|cuisine|food|genre|type|category|kind|style"
"""Nouns whose values can stand before the thing that is looked for: a cheap Italian restaurant."""
_PREDICATES = {
    r"cuisine|food": "serves {} food",
    r"departure time": "leaves at {}",
    r"arrival time": "arrives at {}",
    r"origin( city)?|starting point": "leaves from {}",
    r"destination( city)?": "goes to {}",
    r"star rating": "has {} stars",
    r"department": "has a {} department",
}
_EVENTS = {
    "departure": "leaving", "arrival": "arriving", "return": "returning", "start": "starting", "end": "ending",
    "opening": "opening", "closing": "closing", "check-in": "checking in", "check-out": "checking out",
    "release": "released", "publication": "published", "availability": "available",
}  # fmt: skip
_CODE = re.compile(r"[A-Z-]*[0-9][A-Z0-9-]*")
_CODES = ("number", "ID", "code", "SKU", "ISBN")


class SlotWording(NamedTuple):
    noun: str
    phrases: tuple[str, ...]
    """How users ask for a value, with a gap for it. "(s)" is a plural ending."""
    notation: Notation | None
    """If its values are times, dates or numbers."""
    write: Writer = str
    """From a value as the table has it to how a sentence does."""
    yes_or_no: Property | None = None
    is_clause: bool = False
    """Whether its phrases come last in a sentence, and need an "and" after another such."""
    is_code: bool = False
    """Whether a value needs the domain's noun before it, as in "flight BS104"."""
    modifiers: tuple[str, ...] = ()
    """Phrases that stand before the thing that is looked for, such as "{}-star"."""
    is_kind: bool = False
    """Whether a value names the thing that is looked for: a museum."""
    predicate: str | None = None
    """What follows "it" where the system states a value, such as "leaves at {}"."""


class Wording:
    def __init__(self, world: World) -> None:
        self._world = world
        self.noun = functools.cache(self._noun)
        self.slot = functools.cache(self._slot)
        self._alone = functools.cache(self._slot_alone)

    def __reduce__(self) -> tuple[type["Wording"], tuple[World]]:
        return Wording, (self._world,)  # the caches can't be pickled

    def _noun(self, domain: Domain) -> str:
        return domain.settings.noun or names.entity_noun(domain.name)

    def thing(self, domain: Domain) -> str:
        """What users look for."""
        return domain.settings.thing or names.with_article(self.noun(domain))

    def service(self, domain: Domain) -> str | None:
        """What a booking arranges, if it doesn't reserve the entity: nobody books a bank."""
        if not domain.has_table:
            return self.noun(domain) if domain.details else None
        nouns = [self.slot(domain, slot).noun for slot in domain.details]
        return "payment" if any(noun.startswith(("recipient", "payee")) for noun in nouns) else None

    def _is_common_noun(self, text: str) -> bool:
        """Such as "the hotel", for the one that was found."""
        return any(text == f"the {domain.noun}" for domain in self._world.ontology.domains)

    def values(self, domain: Domain, slot: Slot, n_rows: int | None = None) -> Values:
        """The slot's different values, in order; with `n_rows`, those of about that many rows."""
        if domain.number >= MAX_DOMAINS:
            return np.empty(0, np.int32)
        table = self._world.tables.domains[domain.number].slots[slot.number]
        cells = table.cells.array() if len(table.cells) else table.values.array()
        values: Values = np.unique(cells[:: 1 + len(cells) // n_rows] if n_rows else cells)
        return values[values > v.ANY]

    def texts(self, domain: Domain, slot: Slot, values: Values) -> list[str]:
        return [self._world.lexicon.decode(value, (domain.number, slot.number)) for value in values.tolist()]

    def _slot(self, domain: Domain, slot: Slot) -> SlotWording:
        """Two slots of a domain never share a phrase that was made for them."""
        wording = self._alone(domain, slot)
        if slot.settings.phrases or wording.yes_or_no:
            return wording
        others = (other for other in (*domain.constraints, *domain.details) if other is not slot)
        if any(self._alone(domain, other).phrases == wording.phrases for other in others):
            phrases = _plain_phrases(slot, wording.noun, wording.notation, _NAME_PHRASES)
            return wording._replace(phrases=phrases, is_clause=True, predicate=None)
        return wording

    def _slot_alone(self, domain: Domain, slot: Slot) -> SlotWording:
        settings = slot.settings
        values = self.values(domain, slot, _ROWS_SAMPLED)
        texts = self.texts(domain, slot, values[:: 1 + len(values) // _VALUES_SAMPLED])
        if settings.amenity or (_are_yes_and_no(slot, texts) and not settings.phrases):
            yes_or_no = names.possession(settings.noun) if settings.noun else names.property_named(slot.name)
            is_clause = not yes_or_no.wishes[True].startswith("with ")
            return SlotWording(yes_or_no.topic, (), None, yes_or_no=yes_or_no, is_clause=is_clause)
        words = self._world.lexicon.slots.get((domain.number, slot.number))
        notation = (words.notation if words else None) or _notation_of(texts)
        noun = settings.noun or names.slot_noun(slot.name, bool(texts) and all(map(str.isdecimal, texts)))
        is_code = slot is domain.key and (noun.endswith(_CODES) or all(map(_CODE.fullmatch, texts)))
        if is_code and noun == "number":
            noun = f"{self.noun(domain)} number"
        short_noun = noun.removeprefix(f"{self.noun(domain)} ")
        phrases = tuple(settings.phrases) or _idiomatic_phrases(domain, slot, short_noun, notation, texts)
        modifiers = [phrase for phrase in phrases if phrase.endswith(_MODIFIER_ENDING)]
        trailing = tuple(phrase for phrase in phrases if phrase not in (*modifiers, _KIND))
        plain_phrases = _WORD_PHRASES if all(map(str.islower, texts)) else _NAME_PHRASES
        is_name = slot is domain.naming_slot and not is_code
        return SlotWording(
            noun=noun,
            phrases=trailing or _plain_phrases(slot, noun, notation, plain_phrases),
            notation=notation,
            write=writer_for(slot, short_noun, notation, is_name, self._is_common_noun),
            is_clause=not trailing,
            is_code=is_code or slot is domain.identifier,
            modifiers=tuple(phrase.removesuffix(_MODIFIER_ENDING) for phrase in modifiers),
            is_kind=_KIND in phrases,
            predicate=_predicate(slot, short_noun, trailing),
        )


@functools.lru_cache(maxsize=1)
def wording_of(world: World) -> Wording:
    """The many batches of one run share it."""
    return Wording(world)


def _are_yes_and_no(slot: Slot, texts: list[str]) -> bool:
    """Ones and zeros could be a count, and F a grade, so they need a name that says otherwise."""
    lowered = {text.lower() for text in texts}
    if not lowered or not lowered <= {*YES, *NO} or slot.is_ordered:
        return False
    is_named_so = names.property_named(slot.name) != names.possession(" ".join(names.words_of(slot.name)))
    return is_named_so or lowered == {"y", "n"} or all(len(text) > 1 for text in lowered)


def _notation_of(texts: list[str]) -> Notation | None:
    if not texts or not all(re.search("[0-9]", text) for text in texts):
        return None
    notation = choose_notation(texts)
    if any(notation.read(text) is None for text in texts):
        return None
    if notation.kind != "number":
        return notation
    has_one_unit = len({unit_of(text) for text in texts} - {""}) <= 1
    is_code = notation is DECIMAL_POINT and any(text[0].isalpha() and " " not in text for text in texts)
    return notation if has_one_unit and not is_code else None


def _bounds(slot: Slot, notation: Notation | None) -> tuple[str, ...]:
    kind = "number" if notation and notation.kind == "number" else "time"
    return _BOUNDS.get((slot.settings.match, kind), ("{}",))


def _plain_phrases(slot: Slot, noun: str, notation: Notation | None, for_texts: tuple[str, ...]) -> tuple[str, ...]:
    if not (slot.is_ordered or notation):
        return tuple(phrase.replace("NOUN", noun) for phrase in for_texts)
    return tuple(f"with {names.with_article(noun)} of {bound}" for bound in _bounds(slot, notation))


def _predicate(slot: Slot, noun: str, phrases: tuple[str, ...]) -> str | None:
    if phrases and phrases[0].startswith(("in ", "on ")) and not (slot.is_ordered or "price" in noun):
        return f"is {phrases[0]}"
    return next((predicate for nouns, predicate in _PREDICATES.items() if re.fullmatch(nouns, noun)), None)


def _idiomatic_phrases(
    domain: Domain, slot: Slot, noun: str, notation: Notation | None, texts: list[str]
) -> tuple[str, ...]:
    """Such as "from {}" and "for {} passenger(s)", if the noun is of a kind that has them."""
    bounds = _bounds(slot, notation)
    event, _, last_word = noun.rpartition(" ")
    if last_word in ("time", "date", "day") and event in ("", *_EVENTS):
        preposition = "at" if last_word == "time" else "on"
        moments = (f"{preposition} {bound}" if bound.startswith("{}") else bound for bound in bounds)
        return tuple(f"{_EVENTS.get(event, '')} {moment}".strip() for moment in moments)
    if noun == "year":
        return tuple(f"from {bound}" for bound in _BOUNDS.get((slot.settings.match, "time"), bounds))
    if noun.startswith("number of "):
        counted = noun.removeprefix("number of ")
        if counted == f"{names.singular(counted)}s":
            counted = f"{names.singular(counted)}(s)"
        return (f"{'for' if slot in domain.details else 'with'} {bounds[0]} {counted}",)
    if noun == "area" and all(map(_COMPASS.fullmatch, texts)):
        return ("in the {}", "in the {} of town")
    can_modify = slot in domain.constraints and not notation and re.fullmatch(_MODIFIERS, noun)
    modifiers = (f"{{}}{_MODIFIER_ENDING}",) if can_modify else ()
    for nouns, idiom in _IDIOMS.items():
        if re.fullmatch(nouns, noun) and (notation or not idiom.startswith("costing")):
            return (*(idiom.replace("{}", bound) for bound in bounds), *modifiers)
    if event and last_word == "type" and not notation:
        return (f"with a {{}} {event}",)
    return modifiers
