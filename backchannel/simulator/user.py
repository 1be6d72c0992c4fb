"""How the agenda user takes a system turn: what it records, what it corrects and when it gives up."""

import numpy as np

from backchannel.data import ontology as o
from backchannel.simulator import agenda
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    domain_of,
    intent_of,
    kind_of,
    make_act,
    resolve,
    slot_of,
    states_a_value,
    value_of,
)
from backchannel.simulator.bits import DETAILS, SEARCHABLE, has, lowest_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.state import GAVE_UP, Record
from backchannel.simulator.streams import below
from backchannel.simulator.tracker import believes, confirms_booking, is_unavailable

_PLACE_WORDS = np.array(
    [v.FIRST_PLACE + o.PLACES.index(d) if d in o.PLACES else v.DONTCARE for d in range(o.N_DOMAINS)]
)


@rule
def heard(dialog: Record, index: int) -> int:
    """A system act as the user takes it: Booking is about the topic, and a choice of zero is a NoOffer."""
    act = resolve(dialog.system_acts[index], wide(dialog.topic))
    if slot_of(act) == o.CHOICE and value_of(act) == v.FIRST_NUMBER:
        return make_act(o.NO_OFFER, domain_of(act), o.NO_SLOT, v.NONE)
    return act


@rule
def contradicts(slot: int, offered: int, wanted: int) -> bool:
    if not v.is_specific(wanted) or offered == v.UNKNOWN:
        return False
    if slot == o.LEAVE:
        return v.is_time(offered) and offered < wanted
    if slot == o.ARRIVE:
        return v.is_time(offered) and offered > wanted
    return offered != wanted


@rule
def listen(dialog: Record) -> None:
    """Take refusals first, then each group of acts with one domain and intent, in order."""
    _take_refusals(dialog)
    if dialog.ending == GAVE_UP:
        return
    start = 0
    for end in range(1, dialog.n_system_acts + 1):
        group = kind_of(dialog.system_acts[start]) >> 5
        if end == dialog.n_system_acts or kind_of(dialog.system_acts[end]) >> 5 != group:
            _take_group(dialog, start, end)
            start = end
    _review_turn(dialog)


@rule
def _take_refusals(dialog: Record) -> None:
    no_offers, no_book = 0, False
    for index in range(dialog.n_system_acts):
        act = heard(dialog, index)
        no_offers |= (intent_of(act) == o.NO_OFFER) << domain_of(act)
        no_book |= intent_of(act) == o.NO_BOOK
    no_offers &= dialog.in_goal
    while no_offers:
        domain = lowest_bit(no_offers)
        no_offers &= no_offers - 1
        if has(dialog.failing_search, domain):
            dialog.failing_search &= ~(1 << domain)
            _fall_back(dialog, domain, SEARCHABLE[domain])
        elif dialog.requests[domain]:
            dialog.ending = GAVE_UP
    topic = wide(dialog.topic)
    if no_book and dialog.details[topic]:
        if is_unavailable(dialog, topic):
            _fall_back(dialog, topic, DETAILS[topic])
        else:
            dialog.ending = GAVE_UP


@rule
def _fall_back(dialog: Record, domain: int, slots: int) -> None:
    """Drop the first attempt, and state what differs."""
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        wanted = wide(dialog.wanted[domain, slot])
        if dialog.active[domain, slot] != wanted:
            dialog.active[domain, slot] = wanted
            agenda.push_inform(dialog, domain, slot, wanted if wanted else v.DONTCARE)


@rule
def _take_group(dialog: Record, start: int, end: int) -> None:
    first = resolve(dialog.system_acts[start], wide(dialog.topic))
    intent, domain = intent_of(first), domain_of(first)
    if not has(dialog.in_goal, domain):
        return
    if states_a_value(intent):
        _take_values(dialog, domain, start, end)
    elif intent == o.REQUEST:
        for index in range(start, end):
            _take_question(dialog, domain, slot_of(heard(dialog, index)))
    elif intent == o.SELECT:
        _take_offers(dialog, domain, start, end)


@rule
def _record_answer(dialog: Record, domain: int, slot: int, value: int) -> None:
    if has(dialog.requests[domain], slot) and value != v.NONE and not agenda.is_blocked(dialog, domain):
        dialog.answers[domain, slot] = value
        dialog.answered[domain] |= 1 << slot


@rule
def _take_values(dialog: Record, domain: int, start: int, end: int) -> None:
    contradicted = referenced = False
    for index in range(start, end):
        act = heard(dialog, index)
        slot, value = slot_of(act), value_of(act)
        referenced |= confirms_booking(act) and value != v.NONE
        if slot == o.CHOICE and value > v.FIRST_NUMBER + 1:
            agenda.push_inform(dialog, domain, o.CHOICE, v.ANY)
        elif slot < o.N_VALUE_SLOTS:
            _record_answer(dialog, domain, slot, value)
            if contradicts(slot, value, wide(dialog.active[domain, slot])):
                agenda.push_active(dialog, domain, slot)
                contradicted = True
    details = wide(dialog.details[domain])
    if referenced and not contradicted and details and believes(dialog, domain, dialog.wanted, details):
        dialog.accepted_bookings |= 1 << domain


@rule
def _take_question(dialog: Record, domain: int, slot: int) -> None:
    if has(dialog.requests[domain], slot):
        return
    if dialog.active[domain, slot]:
        agenda.push_active(dialog, domain, slot)
    elif has(DETAILS[domain], slot):
        agenda.push_inform(dialog, domain, o.NOT_BOOKING, v.NONE)
    elif domain == o.TAXI and (slot == o.DEPART or slot == o.DEST) and dialog.taxi_ends[0] != dialog.taxi_ends[1]:
        place = dialog.taxi_ends[slot - o.DEPART]
        name = wide(dialog.wanted[place, o.NAME])
        agenda.push_inform(dialog, domain, slot, name if name else _PLACE_WORDS[place])
    elif has(SEARCHABLE[domain], slot):
        agenda.push_inform(dialog, domain, slot, v.DONTCARE)


@rule
def _take_offers(dialog: Record, domain: int, start: int, end: int) -> None:
    slot = slot_of(dialog.system_acts[start])
    if slot == o.NO_SLOT:
        return
    if dialog.active[domain, slot]:
        agenda.push_active(dialog, domain, slot)
        return
    n_offers = 0
    for index in range(start, end):
        n_offers += slot_of(dialog.system_acts[index]) == slot and value_of(dialog.system_acts[index]) != v.NONE
    if n_offers and not agenda.is_blocked(dialog, domain):
        value = value_of(dialog.system_acts[start + below(dialog, n_offers)])
        _record_answer(dialog, domain, slot, value)
        if value != v.UNKNOWN:
            agenda.push_inform(dialog, domain, slot, value)


@rule
def _review_turn(dialog: Record) -> None:
    """A name settles the choice, and talk of an unwanted booking is turned down."""
    about_booking = False
    for index in range(dialog.n_system_acts):
        act = dialog.system_acts[index]
        if domain_of(act) == o.BOOKING:
            about_booking = True
        elif slot_of(act) == o.NAME and intent_of(act) <= o.RECOMMEND:
            agenda.remove_inform(dialog, domain_of(act), o.CHOICE)
    if about_booking and not dialog.details[dialog.topic]:
        agenda.push_inform(dialog, wide(dialog.topic), o.NOT_BOOKING, v.NONE)
