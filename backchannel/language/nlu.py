"""From a person's text to user acts, by rules that take all their domains, slots and values from the schema."""

import re
from collections.abc import Collection
from typing import NamedTuple

from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.data.utterances import Utterance, check_words, split_words
from backchannel.language.glossary import Glossary
from backchannel.language.line import Line, key_of
from backchannel.language.slot_filling import DONTCARE, Filling, SlotFiller
from backchannel.protocols import SluAgent, tag_checked
from backchannel.simulator.world import World


def _pattern(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({alternatives})\b", re.IGNORECASE)


_GOODBYE = r"(good ?)?bye"
_SOCIAL = {
    "bye": _pattern(rf"{_GOODBYE}|that('?s| is| will be|'ll be) (all|everything)|leave it there|^(quit|exit)(?=\W*$)"),
    "thank": _pattern(r"thanks?|thx|cheers|perfect"),
    "interrupt": _pattern(r"^(no|nope|stop|wait)|hold on|wrong|not what i|not it"),
    "greet": _pattern(r"hello|hi|hey|hiya|greetings|good (morning|afternoon|evening|day)|^help|what can you do"),
    "acknowledge": _pattern(r"^(ok|okay|yes|yeah|yep|sure|fine|good|great|mm-hm|i see|alright|sounds good)"),
}
"""The first that a line has is its intent, if it says nothing else."""
_ANY_CHOICE = _pattern(r"any of (them|those) (will|would|is)|(you|just) (choose|pick)|(pick|choose|recommend) one")
_NO_BOOKING = _pattern(r"(not|no|don'?t|never) (\w+ ){0,3}(book|booking|reserve|reservation)|cancel")
_BOOKING = _pattern(r"book|reserve|reservation|buy|order|i'?ll take")
_REFERENCE = _pattern(r"reference|(confirmation|booking) (number|code)")

# What counts towards a domain, beside one for each value and slot that it explains.
_NAMED = 3.0
_REFERRED_TO = 1.25
_HINTED = 1.0
_CURRENT = 0.9


class Context(NamedTuple):
    topic: str = "general"
    """The label of the domain so far."""
    asked: Collection[str] = ()
    """The labels of the slots that the system has just asked for."""
    stated: Collection[tuple[str, str]] = ()
    """The labels of the domains and slots that the user has given values for."""


class Reading(NamedTuple):
    acts: list[Act]
    """Empty if nothing was understood."""
    domain: Domain | None = None
    unusable: Collection[str] = ()
    """Wishes that the schema has no constraint for, as they were typed."""
    wants_to_book: bool = False


class Reader:
    def __init__(self, world: World, model: SluAgent | None = None) -> None:
        """A `model` tags what the rules find no value for. Its tags are slots' labels, as in `town-slu`."""
        self._world = world
        self._model = model
        self._glossaries = [Glossary(world, domain) for domain in world.ontology.domains]

    def read(self, text: str, context: Context) -> Reading:
        words = split_words(text)
        check_words(words, "That")
        line = Line(text)
        tagged = tag_checked(self._model, [words])[0] if self._model else None
        domain, filling, is_named = self._best_filling(line, context, tagged)
        social = [intent for intent, pattern in _SOCIAL.items() if pattern.search(line.text.strip())]
        if domain is None:
            return Reading(_general(social[:1]))
        if tagged:
            _add_tags(filling, tagged, domain)
        if filling.entity and not self._single_out(domain, filling, filling.entity):
            return Reading([], domain, [filling.entity])
        acts: list[Act] = [("Inform", domain.label, slot.label, value) for slot, value in filling.stated.items()]
        acts += [("Request", domain.label, slot.label, "?") for slot in filling.requested]
        acts += _remarks(line, domain)
        wants_to_book = bool(domain.details and _BOOKING.search(line.text) and not _NO_BOOKING.search(line.text))
        if _pattern(_GOODBYE).search(line.text):
            return Reading([*acts, *_general(["bye"])], domain, filling.unusable)
        if not acts and (not filling.unusable or domain.label != context.topic):
            opener: Act = ("Inform", domain.label, "none", "none")
            acts = [opener] if is_named or wants_to_book else _general(social[:1])
        return Reading(acts, domain, filling.unusable, wants_to_book)

    def _best_filling(
        self, line: Line, context: Context, tagged: Utterance | None
    ) -> tuple[Domain | None, Filling, bool]:
        """The domain that explains most of the line, what the line says about it, and whether it names it."""
        best: tuple[Domain | None, Filling, bool] = None, Filling(), False
        best_score = 0.0
        for glossary in self._glossaries:
            domain = glossary.domain
            is_current = domain.label == context.topic
            slots = (*domain.constraints, *domain.details)
            asked = [slot for slot in slots if is_current and slot.label in context.asked]
            known = [slot for slot in slots if (domain.label, slot.label) in context.stated]
            filling = SlotFiller(line, glossary, asked, known).fill()
            naming = _naming(line, glossary)
            if tagged and tagged.domain.lower() == domain.label.lower():
                naming = max(naming, _HINTED)
            score = naming + filling.evidence + (_CURRENT if is_current else 0)
            if score > best_score:
                best = domain, filling, naming > 0
                best_score = score
        return best

    def _single_out(self, domain: Domain, filling: Filling, key: str) -> bool:
        """State the constraints of the entity that has this key, if that makes it the first match."""
        assert domain.key is not None
        place = domain.number, domain.key.number
        rows = (self._world.column(*place) == self._world.lexicon.fork().encode(key, place)).nonzero()[0]
        if not len(rows):
            return False
        entity = self._world.entity(domain.name, int(rows[0]))
        wishes = {slot: entity[slot.name] for slot in domain.constraints}
        filling.stated |= wishes
        return self._world.query(domain.name, {slot.name: wishes[slot] for slot in wishes})[:1] == [rows[0]]


def _general(intents: list[str]) -> list[Act]:
    return [(intent, "general", "none", "none") for intent in intents]


def _naming(line: Line, glossary: Glossary) -> float:
    """ "A hotel" names a domain more surely than "the hotel", which may only be where a taxi goes."""
    strengths = [0.0]
    for extent, words in line.runs():
        if words[0] == "the":
            continue
        if key_of(words) in glossary.names:
            is_definite = line.words_in(0, extent.start)[-1:] in (["the"], ["my"], ["that"], ["this"], ["our"])
            is_unique = (glossary.domain.settings.thing or "").startswith("the ")
            strengths.append(_REFERRED_TO if is_definite and not is_unique else _NAMED)
        elif key_of(words) in glossary.hints:
            strengths.append(_HINTED)
    return max(strengths)


def _remarks(line: Line, domain: Domain) -> list[Act]:
    acts: list[Act] = []
    if domain.details and _NO_BOOKING.search(line.text):
        acts.append(("Inform", domain.label, "NotBook", "none"))
    elif domain.details and _REFERENCE.search(line.text):
        acts.append(("Request", domain.label, "Ref", "?"))
    if _ANY_CHOICE.search(line.text):
        acts.append(("Inform", domain.label, "Choice", "any"))
    return acts


def _add_tags(filling: Filling, tagged: Utterance, domain: Domain) -> None:
    """A tag such as `area` informs, `ask_area` requests, and `any_area` says that the user doesn't mind."""
    by_tag: dict[str, Slot] = {slot.label.lower(): slot for slot in (*domain.attributes, *domain.details)}
    for tag, value in tagged.slots():
        kind, _, name = ("", "", tag) if tag in by_tag else tag.partition("_")
        slot = by_tag.get(name)
        if slot is None or slot in filling.stated or slot in filling.requested:
            continue
        if kind == "ask":
            filling.requested.append(slot)
        elif kind == "any":
            filling.stated[slot] = DONTCARE
        elif not kind and not (slot.is_ordered or slot.settings.amenity):  # only the rules can read those
            filling.stated[slot] = value
