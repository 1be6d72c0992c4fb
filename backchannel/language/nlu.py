"""From a person's text to user acts, by an SLU model with the labels of `town-slu` and a few rules around it."""

import numpy as np

from backchannel.data.dialog_acts import PSEUDO_SLOTS, Act
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Domain
from backchannel.data.utterances import Utterance, Words, check_words, split_words
from backchannel.language.spoken_times import SpokenTime, is_time_verb, rewrite_times, spoken_times
from backchannel.protocols import SluAgent, TrainedSluAgent, tag_checked
from backchannel.simulator.world import World

_CONFIDENT = 0.95
_DOMAINS = tuple(MULTIWOZ.schema.domains)
_SLOTS = {name.lower(): name for name in (*(slot.label for slot in MULTIWOZ.domains[0].slots), *PSEUDO_SLOTS.values())}
_REMARKS = {"choice": ("Choice", "any"), "notbook": ("NotBook", "none")}
"""The slot and value of intents that come without tags."""
_IN_MANY_DOMAINS = ("ask_", "any_", "area", "price", "day", "people", "leave", "arrive")
_TIMED_DOMAINS = ("Restaurant", "Taxi", "Train")
_LOOKED_UP_SLOTS = ("name", "area", "pricerange", "food", "type")


def parse_user_text(reader: SluAgent, world: World, text: str, topic: str, asked: str | None = None) -> list[Act]:
    """`topic` is the domain so far. `asked` is Leave or Arrive, if the system has just asked for one of them."""
    check_words(split_words(text), "That")
    times = spoken_times(text)
    parsed, confidence = _tag(reader, split_words(rewrite_times(text, times)))
    about = world.ontology.labelled(_topic(parsed, confidence, topic.lower(), bool(times)))
    domain = about.label
    acts = _with_times(_tagged_acts(parsed, domain), text, times, domain, asked)
    acts += _untagged_acts(parsed, about, world, acts)
    if acts:
        return acts
    intent = parsed.intent.partition("_")[2]
    if parsed.domain == "general":
        return [(intent, "general", "none", "none")]
    slot, value = _REMARKS.get(intent, ("none", "none"))
    return [("Inform", domain, slot, value)]


def _tag(reader: SluAgent, words: Words) -> tuple[Utterance, float]:
    """The model's answer, and its confidence in the domain."""
    if isinstance(reader, TrainedSluAgent):
        [(parsed, probabilities)] = reader.answer([words], None)
        return parsed, probabilities[0]
    return tag_checked(reader, [words])[0], 1.0


def _topic(parsed: Utterance, confidence: float, topic: str, has_times: bool) -> str:
    """A domain that is named wins. A guess changes the topic only if it is confident, and could fit no other."""
    named = [word for word in map(str.lower, parsed.words) if word in _DOMAINS]
    if "taxi" in named:  # as in "a taxi to the hotel"
        return "taxi"
    if named:
        return parsed.domain if parsed.domain in named else named[0]
    if parsed.domain not in _DOMAINS:
        return topic
    slots = [slot for slot, _ in parsed.slots()]
    has_details = bool(slots) or has_times or parsed.intent.endswith(tuple(_REMARKS))
    is_vague = has_details and all(slot.startswith(_IN_MANY_DOMAINS) for slot in slots)
    if topic == "general" or (confidence >= _CONFIDENT and not is_vague):
        return parsed.domain
    return topic


def _tagged_acts(parsed: Utterance, domain: str) -> list[Act]:
    """A tag such as `area` informs, `ask_area` requests, and `any_area` says that the user doesn't mind."""
    acts: list[Act] = []
    for tag, value in parsed.slots():
        kind, _, name = tag.rpartition("_")
        if name not in _SLOTS:
            continue
        slot = _SLOTS[name]
        if kind == "ask":
            acts.append(("Request", domain, slot, "?"))
        elif kind == "any":
            acts.append(("Inform", domain, slot, "dontcare"))
        elif name in ("internet", "parking") and not kind:
            is_unwanted = value.lower().startswith(("without", "no"))
            acts.append(("Inform", domain, slot, "no" if is_unwanted else "yes"))
        else:
            acts.append(("Inform", domain, slot, value))
    return acts


def _with_times(tagged: list[Act], text: str, times: list[SpokenTime], domain: str, asked: str | None) -> list[Act]:
    """The times of `text`, in place of whatever the model made of them and of the verbs that lead to them."""
    stated = dict(time.slot_and_value(domain, asked) for time in times) if domain in _TIMED_DOMAINS else {}
    outside_times = "".join(split_words(rewrite_times(text, times, blank=True)))

    def is_kept(act: Act) -> bool:
        intent, _, slot, value = act
        if slot in stated:
            return False
        if intent == "Request" or value in ("dontcare", "yes", "no"):
            return True
        if slot in ("Leave", "Arrive", "Time"):
            return False
        if not times:
            return True
        return "".join(split_words(value)) in outside_times and not is_time_verb(value)

    return [*filter(is_kept, tagged), *(("Inform", domain, slot, value) for slot, value in stated.items())]


def _untagged_acts(parsed: Utterance, domain: Domain, world: World, tagged: list[Act]) -> list[Act]:
    """The database's own values among the words that the model passed over, as in "an italian restaurant"."""
    rest = " ".join(word.lower() if tag == "O" else "|" for word, tag in zip(parsed.words, parsed.tags, strict=True))
    tagged_slots = {slot for _, _, slot, _ in tagged}
    acts: list[Act] = []
    for slot in map(domain.slot, _LOOKED_UP_SLOTS):
        if slot not in domain.constraints or slot.label in tagged_slots:
            continue
        codes = np.unique(world.column(domain.number, slot.number)).tolist()
        values = (world.lexicon.decode(code).lower() for code in codes)
        said = [value for value in values if f" {value} " in f" {rest} " and value not in ("", *_DOMAINS)]
        if said:
            longest = max(said, key=len)
            acts.append(("Inform", domain.label, slot.label, longest))
            rest = rest.replace(longest, "|")
    return acts
