"""Giving values to the acts that an agent chose."""

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator import values as v
from backchannel.simulator.acts import ACT_KINDS, ACT_RANKS, domain_of, intent_of, resolve, slot_of, with_value
from backchannel.simulator.bits import ATTRIBUTES, DETAILS, SEARCHABLE, has, lowest_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.search import field
from backchannel.simulator.state import N_TAXI_PHONES, Array, Record
from backchannel.simulator.streams import mix
from backchannel.simulator.tracker import count_matches, is_unavailable

_WHOLE_WORDS = N_ACTS // 8


@rule
def fill_action(world: Record, dialog: Record, action: Array) -> None:
    dialog.n_system_acts = 0
    words = action[: _WHOLE_WORDS * 8].view(np.int64)  # few acts are taken, so look at eight at a time
    for word in range(_WHOLE_WORDS):
        taken = words[word]
        while taken:
            _fill(world, dialog, word * 8 + (lowest_bit(taken) >> 3))
            taken &= taken - 1
    for entry in range(_WHOLE_WORDS * 8, N_ACTS):
        if action[entry]:
            _fill(world, dialog, entry)


@rule
def _fill(world: Record, dialog: Record, entry: int) -> None:
    kind = ACT_KINDS[entry]
    value = _value(world, dialog, resolve(kind, wide(dialog.topic)), ACT_RANKS[entry])
    dialog.system_acts[dialog.n_system_acts] = with_value(kind, value)
    dialog.n_system_acts += 1


@rule
def _value(world: Record, dialog: Record, kind: int, rank: int) -> int:
    intent, domain, slot = intent_of(kind), domain_of(kind), slot_of(kind)
    if intent == o.REQUEST:
        return v.ASKED
    if slot == o.NO_SLOT or domain >= o.N_DOMAINS:
        return v.NONE
    echoes_user = (
        intent == o.NO_OFFER or has(DETAILS[domain], slot) or (domain == o.TAXI and has(SEARCHABLE[domain], slot))
    )
    if echoes_user:
        return wide(dialog.belief[domain, slot]) if dialog.belief[domain, slot] else v.NONE
    if domain == o.TAXI:
        return _taxi_value(world, dialog, slot)
    count = count_matches(world, dialog, domain)
    if slot == o.CHOICE:
        return v.FIRST_NUMBER + count
    if rank >= count:
        return v.NONE
    row = wide(dialog.matches[domain, rank])
    if slot == o.REF:
        return v.FIRST_REFERENCE + row if DETAILS[domain] and not is_unavailable(dialog, domain) else v.NONE
    return field(world, domain, row, slot) if has(ATTRIBUTES[domain], slot) else v.NONE


@rule
def _taxi_value(world: Record, dialog: Record, slot: int) -> int:
    """An episode has one taxi, however often it is mentioned."""
    bits = wide(mix(dialog.key, 0) >> np.uint64(1))
    if slot == o.CAR:
        return wide(world.makes[bits // N_TAXI_PHONES % world.n_makes])
    return world.first_taxi_phone + bits % N_TAXI_PHONES if slot == o.PHONE else v.NONE
