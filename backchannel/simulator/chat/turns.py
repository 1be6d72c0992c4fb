"""The kernels of a dialog in words. The words have been read before; these take what the user made of them."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from backchannel.data import dialog_acts as da
from backchannel.simulator import agenda, engine, tracker, user
from backchannel.simulator import state as s
from backchannel.simulator import values as v
from backchannel.simulator.acts import append, make_act
from backchannel.simulator.bits import bit
from backchannel.simulator.filling import invented_value
from backchannel.simulator.jit import kernel
from backchannel.simulator.lowering import members
from backchannel.simulator.search import row_passes
from backchannel.simulator.state import dialog_at, style_at
from backchannel.simulator.structs import Memory
from backchannel.simulator.tables import world_at

_unsigned = cast(Callable[[int], int], np.uint64)
"""Or Python would get a negative number for a set that holds the last slot."""


class Standing(NamedTuple):
    """Where the user stands after its turn. All but the first three are about the topic."""

    ending: int
    cues: int
    topic: int
    is_ready: bool
    """It has stated every constraint, and something meets them."""
    can_be_served: bool
    is_unavailable: bool
    has_all_details: bool
    stated: int
    asked: int


@kernel
def standing(worlds: Memory, dialogs: Memory) -> tuple[int, int, int, bool, bool, bool, bool, int, int]:
    """The fields of a `Standing`."""
    dialog = dialog_at(dialogs, 0)
    domain = world_at(worlds, 0).domains[dialog.topic]
    state = dialog.domains[dialog.topic]
    return (
        dialog.ending,
        dialog.cues,
        dialog.topic,
        not (agenda.is_blocked(domain, state) or state.has_failing_search),
        tracker.can_be_served(domain, state),
        tracker.is_unavailable(state),
        tracker.has_all_details(domain, state),
        _unsigned(state.stated),
        _unsigned(state.ever_requested),
    )


@kernel
def take_turn(
    worlds: Memory,
    styles: Memory,
    dialogs: Memory,
    answered: int,
    is_booked: bool,
    refusal: int,
    questions: int,
    corrections: int,
    complaints: int,
    ending: int,
) -> None:
    """One system turn about the topic, and the user's reply.

    `refusal` is the intent NO_OFFER or NO_BOOK, or ABSENT. `corrections` are the constraints to state again.
    """
    world = world_at(worlds, 0)
    dialog = dialog_at(dialogs, 0)
    topic = dialog.topic
    state = dialog.domains[topic]
    dialog.turn += 1
    state.answered = answered
    state.open_requests &= ~answered
    state.booking_accepted = is_booked
    state.referenced = is_booked
    dialog.system_acts.count = 0
    if agenda.is_unfinished(state):  # or the agenda would keep items of a domain that is done
        if refusal != da.ABSENT:
            append(dialog.system_acts, make_act(refusal, topic, da.NO_SLOT, v.NONE))
        for slot in members(questions):
            append(dialog.system_acts, make_act(da.REQUEST, topic, slot, v.ASKED))
        for slot in members(corrections):
            agenda.push_active(dialog, topic, slot)
    tracker.track_system_turn(world, dialog)
    user.listen(world, dialog)
    dialog.complaints = complaints
    if ending != s.ONGOING:
        dialog.ending = ending
    engine.reply(world, style_at(styles, 0), dialog)
    engine.hear_user(world, dialog)


@kernel
def unmet_constraints(worlds: Memory, dialogs: Memory, number: int, row: int) -> tuple[int, int]:
    """The constraints that a row fails: of the goal, and of those that the user has stated."""
    domain = world_at(worlds, 0).domains[number]
    state = dialog_at(dialogs, 0).domains[number]
    of_goal = 0
    of_stated = 0
    for slot in members(domain.searchable):
        if not row_passes(domain, row, state.wanted, bit(slot)):
            of_goal |= bit(slot)
        if not row_passes(domain, row, state.belief, bit(slot)):
            of_stated |= bit(slot)
    return _unsigned(of_goal), _unsigned(of_stated)


@kernel
def invented_cell(worlds: Memory, dialogs: Memory, number: int, slot: int) -> int:
    """A fact of the episode's one entity, in a domain with no table."""
    return invented_value(dialog_at(dialogs, 0), world_at(worlds, 0).domains[number], slot)
