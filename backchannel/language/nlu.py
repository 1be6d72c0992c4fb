"""From a person's text to user acts, by an SLU model with the labels of `town-slu`."""

from typing import Any

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.corpus import Act
from backchannel.data.utterances import Utterance, check_words, split_words
from backchannel.language.spoken_times import SpokenTime, is_time_verb, rewrite_times, spoken_times
from backchannel.protocols import tag_checked
from backchannel.simulator.world import World

_SURE = 0.95
_SLOTS = {name.lower(): name for name in o.ACT_SLOTS}
_REMARKS = {"choice": ("Choice", "any"), "notbook": ("NotBook", "none")}
_IN_MANY_DOMAINS = ("ask_", "any_", "area", "price", "day", "people", "leave", "arrive")
_TIMED_DOMAINS = ("Restaurant", "Taxi", "Train")


def _topic(heard: Utterance, sureness: float, topic: str, has_times: bool) -> str:
    """A domain that is named wins. A guess changes the topic only if it is sure, and could fit no other."""
    named = [word for word in map(str.lower, heard.words) if word in o.DOMAINS]
    if named:
        return next(
            domain for domain in ("taxi", heard.domain, named[0]) if domain in named
        )  # as in a taxi to the hotel
    slots = [tag for tag, _ in heard.slots()]
    is_vague = all(tag.startswith(_IN_MANY_DOMAINS) for tag in slots) and bool(
        slots or has_times or heard.intent.endswith(tuple(_REMARKS))
    )
    changes = topic == "general" or (sureness >= _SURE and not is_vague)
    return heard.domain if changes and heard.domain in o.DOMAINS else topic


def _tagged_acts(heard: Utterance, domain: str) -> list[Act]:
    acts: list[Act] = []
    for tag, value in heard.slots():
        kind, _, name = tag.rpartition("_")
        if name in ("internet", "parking") and not kind:
            value = "no" if value.lower().startswith(("without", "no")) else "yes"
        if name in _SLOTS:
            intent, value = ("Request", "?") if kind == "ask" else ("Inform", "dontcare" if kind == "any" else value)
            acts.append((intent, domain, _SLOTS[name], value))
    return acts


def _with_times(tagged: list[Act], text: str, times: list[SpokenTime], domain: str, asked: str | None) -> list[Act]:
    """The times of `text`, in place of whatever the model made of them and of the verbs that lead to them."""
    stated = dict(time.slot_and_value(domain, asked) for time in times) if domain in _TIMED_DOMAINS else {}
    rest = "".join(split_words(rewrite_times(text, times, blank=True)))

    def stands(act: Act) -> bool:
        intent, _, slot, value = act
        if slot in stated:
            return False
        if intent == "Request" or value in ("dontcare", "yes", "no"):
            return True
        if slot in ("Leave", "Arrive", "Time"):
            return False
        return not times or ("".join(split_words(value)) in rest and not is_time_verb(value))

    return [*filter(stands, tagged), *(("Inform", domain, slot, value) for slot, value in stated.items())]


def _untagged_acts(heard: Utterance, domain: int, world: World, tagged: list[Act]) -> list[Act]:
    """The database's own values among the words that the model passed over, as in "an italian restaurant"."""
    rest = " ".join(word.lower() if tag == "O" else "|" for word, tag in zip(heard.words, heard.tags, strict=True))
    acts: list[Act] = []
    for slot in (o.NAME, o.AREA, o.PRICE, o.FOOD, o.TYPE) if domain in o.PLACES else ():
        values = (world.lexicon.decode(value).lower() for value in np.unique(world.table(domain)[:, slot]).tolist())
        said = [value for value in values if f" {value} " in f" {rest} " and value not in ("", *o.DOMAINS)]
        if said and slot in o.SEARCH_SLOTS[domain] and all(act[2] != o.ACT_SLOTS[slot] for act in tagged):
            acts.append(("Inform", o.ACT_DOMAINS[domain], o.ACT_SLOTS[slot], max(said, key=len)))
            rest = rest.replace(acts[-1][3], "|")
    return acts


def hear(reader: Any, world: World, text: str, topic: str, asked: str | None = None) -> list[Act]:
    """`topic` is the domain so far. `asked` is Leave or Arrive, if the system has just asked for one of them."""
    check_words(split_words(text), "That")
    times = spoken_times(text)
    words = split_words(rewrite_times(text, times))
    if hasattr(reader, "answer"):
        [(heard, (sureness, *_))] = reader.answer([words], None)
    else:
        heard, sureness = tag_checked(reader, [words])[0], 1.0
    domain = o.DOMAIN_IDS[_topic(heard, sureness, topic.lower(), bool(times))]
    intent = heard.intent.partition("_")[2]
    acts = _with_times(_tagged_acts(heard, o.ACT_DOMAINS[domain]), text, times, o.ACT_DOMAINS[domain], asked)
    acts += _untagged_acts(heard, domain, world, acts)
    if acts or heard.domain == "general":
        return acts or [(intent, "general", "none", "none")]
    return [("Inform", o.ACT_DOMAINS[domain], *_REMARKS.get(intent, ("none", "none")))]
