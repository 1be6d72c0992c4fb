"""Giving values to the acts that an agent chose."""

import numpy as np

from backchannel.data import dialog_acts as da
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    append,
    domain_of,
    holds_a_value,
    intent_of,
    is_real,
    resolve,
    slot_of,
    with_value,
)
from backchannel.simulator.bits import bit, has
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.lowering import as_words, members
from backchannel.simulator.state import ActList, Dialog, DomainState
from backchannel.simulator.streams import mix
from backchannel.simulator.structs import WORD, Span
from backchannel.simulator.tables import DomainTable, WorldTable
from backchannel.simulator.tracker import count_choices, count_matches, is_unavailable


@rule
def list_acts(action: Span[int], spoken: ActList) -> None:
    """The entries that an action takes, in order."""
    spoken.count = 0
    words = as_words(action)  # few acts are taken, so look at eight at a time
    for word in range(len(words)):
        for place in members(words[word]):
            append(spoken, word * WORD + place // 8)
    for entry in range(len(words) * WORD, len(action)):
        if action[entry]:
            append(spoken, entry)


@rule
def fill_acts(world: WorldTable, dialog: Dialog) -> None:
    """Turn the entries in `dialog.system_acts` into acts with values."""
    spoken = dialog.system_acts
    for position in range(spoken.count):
        act = world.acts[spoken.room[position]]
        value = _value(world, dialog, resolve(world, act.kind, dialog.topic), act.rank)
        spoken.room[position] = with_value(act.kind, value)


@rule
def _value(world: WorldTable, dialog: Dialog, kind: int, rank: int) -> int:
    slot = slot_of(kind)
    if intent_of(kind) == da.REQUEST:
        return v.ASKED
    if slot == da.NO_SLOT or not is_real(domain_of(kind)):
        return v.NONE
    domain = world.domains[domain_of(kind)]
    state = dialog.domains[domain_of(kind)]
    given_by_user = domain.details if domain.n_rows else domain.details | domain.searchable
    if holds_a_value(slot) and (intent_of(kind) == da.NO_OFFER or has(given_by_user, slot)):
        return v.NONE if state.belief[slot] == v.EMPTY else state.belief[slot]
    if domain.n_rows == 0:
        return _reference(domain, state, 0) if slot == da.REF else invented_value(dialog, domain, slot)
    if slot == da.CHOICE:
        return v.FIRST_NUMBER + count_choices(domain, state)
    if rank >= count_matches(domain, state):
        return v.NONE
    row = state.matches[rank]
    if slot == da.REF:
        return _reference(domain, state, row)
    is_column = holds_a_value(slot) and len(domain.slots[slot].cells) > 0
    return domain.slots[slot].cells[row] if is_column else v.NONE


@rule
def _reference(domain: DomainTable, state: DomainState, row: int) -> int:
    return v.FIRST_REFERENCE + row if domain.details and not is_unavailable(state) else v.NONE


@rule
def invented_value(dialog: Dialog, domain: DomainTable, slot: int) -> int:
    """A domain with no table has one entity an episode, however often it is mentioned."""
    invented = domain.requestable & ~domain.searchable
    if not has(invented, slot):
        return v.NONE
    lot = wide(mix(dialog.key, 0) >> np.uint64(1))
    for earlier in members(invented & bit(slot) - 1):
        lot //= len(domain.slots[earlier].values)
    values = domain.slots[slot].values
    return values[lot % len(values)]
