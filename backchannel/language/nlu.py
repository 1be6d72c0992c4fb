"""From a person's text to user acts: by rules made from the schema, and by a model if there is a corpus to fit one."""

from collections.abc import Collection
from typing import NamedTuple

from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.data.utterances import Utterance, check_words, split_words
from backchannel.language import small_talk
from backchannel.language.act_model import BELIEVED, OPENER, ActModel, act_features, domain_features, revise
from backchannel.language.context import Context as Context
from backchannel.language.glossary import Glossary
from backchannel.language.line import Line, folded_words
from backchannel.language.remarks import Situation
from backchannel.language.slot_filling import DONTCARE, Filling, SlotFiller
from backchannel.language.small_talk import pattern
from backchannel.language.typos import Speller
from backchannel.protocols import SluAgent, tag_checked
from backchannel.simulator.world import World

_ANY_CHOICE = pattern(r"any of (them|those) (will|would|is)|(you|just) (choose|pick)|(pick|choose|recommend) one")
_NO_BOOKING = pattern(r"(not|no need|don'?t|never) (\w+ ){0,3}(book|booking|reserve|reservation)|no booking|cancel")
_BOOKING = pattern(r"book|reserve|reservation|buy|order|i'?ll take")
_REFERENCE = pattern(r"reference|(confirmation|booking|ref) (number|code)")

# What counts towards a domain, beside one for each value and slot that it explains.
_NAMED = 3.0
_REFERRED_TO = 1.25
_HINTED = 1.0
_IN_A_NAME = 0.5
_CURRENT = 0.9
_PREDICTED = 3.0
"""Times the model's probability."""


class Reading(NamedTuple):
    acts: list[Act]
    """Empty if nothing was understood, or if the line only asks to book or to go on."""
    domain: Domain | None = None
    unusable: Collection[str] = ()
    """Wishes that the schema has no constraint for, as they were typed."""
    wants_to_book: bool = False


class _Candidate(NamedTuple):
    """A line as one domain would take it."""

    score: float
    domain: Domain
    filling: Filling
    is_named: bool

    @property
    def says_something(self) -> bool:
        return bool(self.is_named or self.filling.stated or self.filling.requested)


class Reader:
    def __init__(self, world: World, tagger: SluAgent | None = None, model: ActModel | None = None) -> None:
        """A `tagger` finds values that the rules don't. Its tags are slots' labels, as in `town-slu`."""
        self._world = world
        self._tagger = tagger
        self._model = model
        self.glossaries = {domain.label: Glossary(world, domain) for domain in world.ontology.domains}
        self.speller = Speller(set().union(*(glossary.words for glossary in self.glossaries.values())))
        if model:
            self.learn_words(model.spellings, model.words)

    def learn_words(self, spellings: list[tuple[str, str, str]], words: list[str]) -> None:
        """See `ActModel`."""
        self.speller.known.update(words)
        for label, slot, value in spellings:
            glossary = self.glossaries[label]
            glossary.add(value, next(entry for entry in glossary.entries if entry.slot.label == slot), value)
            self.speller.known.update(folded_words(value))

    def read(self, text: str, context: Context) -> Reading:
        words = split_words(text)
        check_words(words, "That")
        line = self.speller.mend(Line(text))
        tagged = tag_checked(self._tagger, [words])[0] if self._tagger else None
        social = _general(small_talk.intents(line, context.was_asked_for_more))
        best = self._best_candidate(line, context, tagged)
        if best is None:
            return Reading(social)
        _, domain, filling, opens = best
        if tagged:
            _add_tags(filling, tagged, domain)
        if filling.entity and not self._single_out(domain, filling, filling.entity):
            return Reading([], domain, [filling.entity])
        if self._model and self._knows(domain):
            probabilities = self._model.acts.probabilities(act_features(line, context, domain, filling))
            revise(filling, domain, probabilities)
            is_news = opens and domain.label != context.topic and not social
            opens = is_news or probabilities.get(OPENER, opens) > BELIEVED
        acts: list[Act] = [("Inform", domain.label, slot.label, value) for slot, value in filling.stated.items()]
        acts += [("Request", domain.label, slot.label, "?") for slot in filling.requested]
        acts += _remarks(line, domain)
        acts = acts or _answer(line, context, domain)
        wants_to_book = _wants_to_book(line, context, domain) or not filling.stated.keys().isdisjoint(domain.details)
        if acts and small_talk.GOODBYE.search(line.text):
            acts += _general(["bye"])
        if acts or (filling.unusable and domain.label == context.topic and not social):
            return Reading(acts, domain, filling.unusable, wants_to_book)
        if _general(["bye"])[0] in social:
            return Reading(social, domain)
        if wants_to_book and domain.label == context.topic:
            return Reading([], domain, filling.unusable, wants_to_book)
        opener: Act = ("Inform", domain.label, "none", "none")
        return Reading([opener] if opens or wants_to_book else social, domain, filling.unusable, wants_to_book)

    def fill(self, line: Line, label: str, context: Context) -> Filling:
        """What the rules make of a line about that domain."""
        glossary = self.glossaries[label]
        slots = {slot.label: slot for slot in (*glossary.domain.constraints, *glossary.domain.details)}
        asked = [slots[slot] for slot in context.asked if slot in slots and label == context.topic]
        known = {slots[slot]: value for (own, slot), value in context.stated.items() if own == label and slot in slots}
        filling = SlotFiller(line, glossary, asked, known).fill()
        for slot, words in filling.same.items():
            if value := context.earlier_value(label, slot.label, words):
                filling.stated[slot] = value
            else:
                filling.unusable.append(f"the same {slot.noun}")
        return filling

    def _knows(self, domain: Domain) -> bool:
        """Whether the model's corpus had this domain."""
        return self._model is not None and f"domain:{domain.label}" in self._model.acts.features

    def _best_candidate(self, line: Line, context: Context, tagged: Utterance | None) -> _Candidate | None:
        """The domain that explains most of the line."""
        candidates = []
        for label, glossary in self.glossaries.items():
            filling = self.fill(line, label, context)
            naming = _naming(line, glossary, filling)
            if tagged and tagged.domain.lower() == label.lower():
                naming = max(naming, _HINTED)
            score = naming + filling.evidence + (_CURRENT if label == context.topic else 0)
            candidates.append(_Candidate(score, glossary.domain, filling, naming > 0))
        best = max(candidates, key=lambda candidate: candidate.score)
        if not best.score:
            return None
        if self._model is None or not self._knows(best.domain):
            return best
        if best.says_something:
            candidates = [one for one in candidates if one.says_something]
        probabilities = self._model.domains.probabilities(domain_features(line, context))
        return max(candidates, key=lambda one: one.score + _PREDICTED * probabilities.get(one.domain.label, 0))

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


def _naming(line: Line, glossary: Glossary, filling: Filling) -> float:
    """ "A hotel" names a domain more surely than "the hotel", which may only be where a taxi goes."""
    strengths = [0.0]
    for extent, words, key in line.runs((glossary.names | glossary.hints).__contains__):
        if words[0] == "the":
            continue
        if any(value.overlaps(extent) and value != extent for value in filling.extents):
            strengths.append(_IN_A_NAME)
        elif key in glossary.names:
            is_definite = line.words_in(0, extent.start)[-1:] in (["the"], ["my"], ["that"], ["this"], ["our"])
            is_unique = (glossary.domain.settings.thing or "").startswith("the ")
            strengths.append(_REFERRED_TO if is_definite and not is_unique else _NAMED)
        else:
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


def _answer(line: Line, context: Context, domain: Domain) -> list[Act]:
    """What a bare yes, no or "I don't mind" means after the system's offer or refusal."""
    if domain.label != context.topic:
        return []
    if small_talk.is_indifferent(line):
        optional = {(domain.label, slot.label) for slot in domain.constraints if not slot.settings.required}
        wishes = [place for place, value in context.stated.items() if place in optional and value != DONTCARE]
        if wishes and Situation(context.heard).found_nothing:
            return [("Inform", *wishes[-1], DONTCARE)]
        return [("Inform", domain.label, "Choice", "any")]
    answer = small_talk.yes_or_no(line)
    if answer is False and context.was_offered_booking and not small_talk.is_closing(line):
        return [("Inform", domain.label, "NotBook", "none")]
    if answer and (option := context.only_option):
        return [("Inform", *option[1:])]
    return []


def _wants_to_book(line: Line, context: Context, domain: Domain) -> bool:
    accepts = context.was_offered_booking and domain.label == context.topic and small_talk.yes_or_no(line)
    return bool(domain.details and (accepts or _BOOKING.search(line.text)) and not _NO_BOOKING.search(line.text))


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
