"""An act is one integer: its value, intent, domain and slot. The accessors also work on arrays."""

from typing import Any

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.simulator.jit import rule

N_KINDS = 1 << 13


@rule
def make_act(intent: int, domain: int, slot: int, value: int) -> int:
    return with_value(intent << 9 | domain << 5 | slot, value)


@rule
def with_value(kind: int, value: int) -> int:
    return value << 13 | kind


@rule
def value_of(act: Any) -> Any:
    return act >> 13


@rule
def intent_of(act: Any) -> Any:
    return act >> 9 & 15


@rule
def domain_of(act: Any) -> Any:
    return act >> 5 & 15


@rule
def slot_of(act: Any) -> Any:
    return act & 31


@rule
def kind_of(act: Any) -> Any:
    """The act without its value."""
    return act & (N_KINDS - 1)


@rule
def states_a_value(intent: int) -> bool:
    """Inform, Recommend, OfferBook, OfferBooked or Book."""
    return intent <= o.BOOK


@rule
def resolve(act: int, topic: int) -> int:
    """Move an act of the pseudo-domain Booking to `topic`, the domain that the user named last."""
    if domain_of(act) != o.BOOKING:
        return act
    slot = o.DURATION if topic == o.TRAIN and slot_of(act) == o.TIME else slot_of(act)
    return make_act(intent_of(act), topic, slot, value_of(act))


def parse_kind(intent: str, domain: str, slot: str) -> int | None:
    """The valueless act with these names, if the ontology has them."""
    intent_id, domain_id = o.INTENT_IDS.get(intent.lower()), o.DOMAIN_IDS.get(domain.lower())
    if intent_id is None or domain_id is None or (slot_id := o.act_slot(domain_id, slot)) is None:
        return None
    return make_act(intent_id, domain_id, slot_id, 0)


_ENTRIES = [name.split("-") for name in SYSTEM_ACTS]
ACT_KINDS = np.array([parse_kind(intent, domain, slot) for domain, intent, slot, _ in _ENTRIES], np.int64)
ACT_RANKS = np.array([int(rank) - 1 if rank.isdigit() else 0 for *_, rank in _ENTRIES])
"""For each entry of the vocabulary, which match it speaks of, from 0."""
