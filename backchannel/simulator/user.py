"""How the agenda user takes a system turn: what it records, what it corrects and when it gives up."""

from backchannel.data import dialog_acts as da
from backchannel.simulator import agenda
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    confirms_booking,
    domain_of,
    each,
    group_of,
    holds_a_value,
    intent_of,
    is_real,
    make_act,
    resolve,
    slot_of,
    states_a_value,
    value_of,
)
from backchannel.simulator.bits import bit, has
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import members
from backchannel.simulator.state import GAVE_UP, Dialog, DomainState
from backchannel.simulator.streams import below
from backchannel.simulator.tables import EQUAL, DomainTable, SlotTable, WorldTable
from backchannel.simulator.tracker import is_unavailable, knows_what_to_book


@rule
def heard(world: WorldTable, dialog: Dialog, spoken: int) -> int:
    """A system act as the user takes it: Booking is about the topic, and a choice of zero is a NoOffer."""
    act = resolve(world, spoken, dialog.topic)
    if slot_of(act) == da.CHOICE and value_of(act) == v.FIRST_NUMBER:
        return make_act(da.NO_OFFER, domain_of(act), da.NO_SLOT, v.NONE)
    return act


@rule
def contradicts(slot: SlotTable, offered: int, wanted: int) -> bool:
    if not v.is_specific(wanted) or offered == v.UNKNOWN:
        return False
    if slot.direction == EQUAL:
        return offered != wanted
    return v.is_ordered(offered) and slot.direction * offered < slot.direction * wanted


@rule
def listen(world: WorldTable, dialog: Dialog) -> None:
    """Take refusals first, then each group of acts with one domain and intent, in order."""
    _take_refusals(world, dialog)
    if dialog.ending == GAVE_UP:
        return
    acts = each(dialog.system_acts)
    start = 0
    for end in range(1, len(acts) + 1):
        if end == len(acts) or group_of(acts[end]) != group_of(acts[start]):
            _take_group(world, dialog, start, end)
            start = end
    _review_turn(world, dialog)


@rule
def _take_refusals(world: WorldTable, dialog: Dialog) -> None:
    no_offers = 0
    no_books = 0
    for spoken in each(dialog.system_acts):
        act = heard(world, dialog, spoken)
        if intent_of(act) == da.NO_OFFER:
            no_offers |= bit(domain_of(act))
        elif intent_of(act) == da.NO_BOOK:
            no_books |= bit(domain_of(act))
    for domain in members(no_offers & dialog.in_goal):
        state = dialog.domains[domain]
        if state.has_failing_search:
            state.has_failing_search = False
            _fall_back(dialog, domain, world.domains[domain].searchable)
        elif state.requests:
            dialog.ending = GAVE_UP
    for domain in members(no_books):
        state = dialog.domains[domain]
        if state.details and is_unavailable(state):
            _fall_back(dialog, domain, state.details)
        elif state.details:
            dialog.ending = GAVE_UP


@rule
def _fall_back(dialog: Dialog, domain: int, slots: int) -> None:
    """Drop the first attempt, and state what differs."""
    state = dialog.domains[domain]
    for slot in members(slots):
        wanted = state.wanted[slot]
        if state.active[slot] != wanted:
            state.active[slot] = wanted
            agenda.push_inform(dialog, domain, slot, v.DONTCARE if wanted == v.EMPTY else wanted)


@rule
def _take_group(world: WorldTable, dialog: Dialog, start: int, end: int) -> None:
    opening = resolve(world, dialog.system_acts.room[start], dialog.topic)
    if not has(dialog.in_goal, domain_of(opening)):
        return
    domain = world.domains[domain_of(opening)]
    if states_a_value(intent_of(opening)):
        _take_values(world, dialog, domain, start, end)
    elif intent_of(opening) == da.REQUEST:
        for position in range(start, end):
            question = heard(world, dialog, dialog.system_acts.room[position])
            _take_question(world, dialog, domain, slot_of(question))
    elif intent_of(opening) == da.SELECT:
        _take_offers(dialog, domain, start, end)


@rule
def _record_answer(domain: DomainTable, state: DomainState, slot: int, value: int) -> None:
    if has(state.requests, slot) and value != v.NONE and not agenda.is_blocked(domain, state):
        state.answers[slot] = value
        state.answered |= bit(slot)


@rule
def _take_values(world: WorldTable, dialog: Dialog, domain: DomainTable, start: int, end: int) -> None:
    state = dialog.domains[domain.number]
    contradicted = False
    referenced = False
    for position in range(start, end):
        act = heard(world, dialog, dialog.system_acts.room[position])
        slot = slot_of(act)
        value = value_of(act)
        referenced |= confirms_booking(act) and value != v.NONE
        if slot == da.CHOICE and value > v.FIRST_NUMBER + 1:
            agenda.push_inform(dialog, domain.number, da.CHOICE, v.ANY)
        elif holds_a_value(slot):
            _record_answer(domain, state, slot, value)
            if contradicts(domain.slots[slot], value, state.active[slot]):
                agenda.push_active(dialog, domain.number, slot)
                contradicted = True
    if referenced and not contradicted and state.details and knows_what_to_book(domain, state):
        state.booking_accepted = True


@rule
def _take_question(world: WorldTable, dialog: Dialog, domain: DomainTable, slot: int) -> None:
    state = dialog.domains[domain.number]
    if not holds_a_value(slot) or has(state.requests, slot):
        return
    if state.active[slot] != v.EMPTY:
        answer = state.active[slot]
    elif has(domain.details, slot):
        slot = da.NOT_BOOKING
        answer = v.NONE
    elif has(domain.ends, slot) and state.connects:
        is_origin = domain.ends & bit(slot) - 1 == 0
        answer = _name_of_place(world, dialog, state.origin if is_origin else state.destination)
    elif has(domain.searchable, slot):
        answer = v.DONTCARE
    else:
        return
    agenda.push_inform(dialog, domain.number, slot, answer)


@rule
def _name_of_place(world: WorldTable, dialog: Dialog, place: int) -> int:
    """Its name if the goal has that, or else "the hotel" and the like."""
    domain = world.domains[place]
    name = dialog.domains[place].wanted[domain.name_slot]
    return domain.mention if name == v.EMPTY else name


@rule
def _take_offers(dialog: Dialog, domain: DomainTable, start: int, end: int) -> None:
    state = dialog.domains[domain.number]
    acts = dialog.system_acts.room
    slot = slot_of(acts[start])
    if slot >= da.MAX_SLOTS:
        return
    if state.active[slot] != v.EMPTY:
        agenda.push_active(dialog, domain.number, slot)
        return
    n_offers = 0
    for position in range(start, end):
        n_offers += slot_of(acts[position]) == slot and value_of(acts[position]) != v.NONE
    if n_offers and not agenda.is_blocked(domain, state):
        value = value_of(acts[start + below(dialog, n_offers)])
        _record_answer(domain, state, slot, value)
        if value != v.UNKNOWN:
            agenda.push_inform(dialog, domain.number, slot, value)


@rule
def _review_turn(world: WorldTable, dialog: Dialog) -> None:
    """A name settles the choice, and talk of an unwanted booking is turned down."""
    about_booking = False
    for act in each(dialog.system_acts):
        domain = domain_of(act)
        intent = intent_of(act)
        if domain == da.BOOKING or (domain == dialog.topic and (intent == da.BOOK or intent == da.NO_BOOK)):
            about_booking = True
        elif is_real(domain) and intent <= da.RECOMMEND and slot_of(act) == world.domains[domain].name_slot:
            agenda.remove_inform(dialog, domain, da.CHOICE)
    if about_booking and not dialog.domains[dialog.topic].details:
        agenda.push_inform(dialog, dialog.topic, da.NOT_BOOKING, v.NONE)
