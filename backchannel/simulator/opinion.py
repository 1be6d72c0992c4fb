"""The user's true opinion of a system turn, as a mask of complaints. No complaint means a good turn."""

from backchannel.data import dialog_acts as da
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    claims_a_booking,
    domain_of,
    each,
    holds_a_value,
    intent_of,
    is_real,
    slot_of,
    states_a_value,
    value_of,
)
from backchannel.simulator.agenda import awaits_booking, goal_order, is_unfinished
from backchannel.simulator.bits import has
from backchannel.simulator.jit import rule
from backchannel.simulator.state import Dialog, DomainState
from backchannel.simulator.tables import DomainTable, WorldTable
from backchannel.simulator.tracker import can_be_served, has_all_details, is_unavailable
from backchannel.simulator.user import contradicts, heard

COMPLAINTS = (
    *("ignored_request", "wrong_value", "needless_question", "false_refusal"),
    *("bad_booking", "wall_of_facts", "no_progress"),
)
IGNORED_REQUEST, WRONG_VALUE, NEEDLESS_QUESTION, FALSE_REFUSAL, BAD_BOOKING, WALL_OF_FACTS, NO_PROGRESS = (
    1 << bit for bit in range(len(COMPLAINTS))
)
WALL = 3
"""This many unrequested facts in one turn are too many."""


@rule
def form_opinion(world: WorldTable, dialog: Dialog) -> int:
    """Call this after the user has listened, and before its reply is tracked."""
    topic = dialog.topic
    complaints = 0
    n_unrequested = 0
    refused_rightly = False
    helped = dialog.system_acts.count > 0 and not is_unfinished(dialog.domains[topic])
    for spoken in each(dialog.system_acts):
        act = heard(world, dialog, spoken)
        if not is_real(domain_of(act)):
            continue
        domain = world.domains[domain_of(act)]
        state = dialog.domains[domain_of(act)]
        intent = intent_of(act)
        on_topic = domain.number == topic
        if intent == da.NO_OFFER or intent == da.NO_BOOK:
            is_true = not can_be_served(domain, state) if intent == da.NO_OFFER else is_unavailable(state)
            if not is_true:
                complaints |= FALSE_REFUSAL
            refused_rightly |= is_true and on_topic
        elif states_a_value(intent):
            if _is_wrong(domain, state, act):
                complaints |= WRONG_VALUE
            if claims_a_booking(intent) and not state.booking_accepted:
                complaints |= BAD_BOOKING
            n_unrequested += not on_topic or _is_unrequested(domain, state, slot_of(act))
            helped |= on_topic
        else:
            if _is_needless(state, act):
                complaints |= NEEDLESS_QUESTION
            helped |= on_topic and has(domain.searchable | domain.details, slot_of(act))
    if not refused_rightly:
        if _is_left_waiting(world, dialog):
            complaints |= IGNORED_REQUEST
        if not (helped and can_be_served(world.domains[topic], dialog.domains[topic])):
            complaints |= NO_PROGRESS
    if n_unrequested >= WALL:
        complaints |= WALL_OF_FACTS
    return complaints


@rule
def _is_wrong(domain: DomainTable, state: DomainState, act: int) -> bool:
    """An empty name or answer, an answer about a second entity, or a value against what the user has stated."""
    slot = slot_of(act)
    value = value_of(act)
    if not holds_a_value(slot):
        return False
    is_answer = has(state.requests, slot)
    if value == v.NONE:
        return is_answer or slot == domain.name_slot or has(state.stated & state.constraints, slot)
    if is_answer and domain.n_rows:
        return value != domain.slots[slot].cells[state.matches[0]]
    return contradicts(domain.slots[slot], value, state.belief[slot])


@rule
def _is_unrequested(domain: DomainTable, state: DomainState, slot: int) -> bool:
    return slot != domain.name_slot and has(domain.attributes & ~state.requests & ~state.stated, slot)


@rule
def _is_needless(state: DomainState, act: int) -> bool:
    """A question that the user has answered, or has itself asked."""
    asked = state.ever_requested if intent_of(act) == da.REQUEST else 0
    return has(state.stated | asked, slot_of(act))


@rule
def _is_left_waiting(world: WorldTable, dialog: Dialog) -> bool:
    """For an answer, or for a booking whose details are all given."""
    for domain in goal_order(dialog):
        state = dialog.domains[domain]
        if state.ever_requested & ~state.answered:
            return True
    state = dialog.domains[dialog.topic]
    return awaits_booking(state) and has_all_details(world.domains[dialog.topic], state)
