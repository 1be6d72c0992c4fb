"""What a deployed system knows of a dialog. Simulated users, corpus dialogs and transcripts all pass through here."""

from backchannel.data import ontology as o
from backchannel.simulator.acts import domain_of, intent_of, resolve, slot_of, states_a_value, value_of
from backchannel.simulator.bits import DETAILS, SEARCHABLE, has, lowest_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.search import find
from backchannel.simulator.state import Array, Record
from backchannel.simulator.values import NONE, is_specific

# What stood out in the user's last turn, as bits of `dialog.cues`.
REPEATED, ASKED_AGAIN, CHANGED, DECLINED, INTERRUPTED, THANKED, LEFT, SAID_MORE = (1 << bit for bit in range(8))


@rule
def is_repeat(dialog: Record, act: int) -> bool:
    """Whether the user has said this before."""
    domain, slot = domain_of(act), slot_of(act)
    if domain >= o.N_DOMAINS or slot >= o.N_VALUE_SLOTS:
        return False
    if intent_of(act) == o.REQUEST:
        return has(dialog.ever_requested[domain], slot)
    return dialog.belief[domain, slot] == value_of(act)


@rule
def track_user_turn(dialog: Record) -> None:
    dialog.cues = 0
    for index in range(dialog.n_said):
        act = dialog.said[index]
        intent, domain, slot = intent_of(act), domain_of(act), slot_of(act)
        if domain >= o.N_DOMAINS:
            dialog.cues |= (
                INTERRUPTED * (intent == o.INTERRUPT) | THANKED * (intent == o.THANK) | LEFT * (intent == o.BYE)
            )
            continue
        dialog.topic = dialog.last_named = domain
        dialog.cues |= SAID_MORE
        if is_repeat(dialog, act):
            dialog.cues |= ASKED_AGAIN if intent == o.REQUEST else REPEATED
        if intent == o.REQUEST:
            dialog.open_requests[domain] |= 1 << slot
            dialog.ever_requested[domain] |= 1 << slot
        elif slot == o.NOT_BOOKING:
            dialog.cues |= DECLINED
        elif slot < o.N_VALUE_SLOTS and value_of(act):
            _believe(dialog, domain, slot, value_of(act))


@rule
def _believe(dialog: Record, domain: int, slot: int, value: int) -> None:
    before = wide(dialog.belief[domain, slot])
    dialog.belief[domain, slot] = value
    dialog.stated[domain] |= 1 << slot
    if value == before or not (is_specific(value) or is_specific(before)):
        return
    dialog.cues |= CHANGED * is_specific(before)
    dialog.referenced &= ~(1 << domain)
    if has(SEARCHABLE[domain], slot):
        dialog.n_matches[domain] = -1
        dialog.offered &= ~(1 << domain)


@rule
def track_system_turn(dialog: Record) -> None:
    dialog.system_moves = 0
    for index in range(dialog.n_system_acts):
        spoken = dialog.system_acts[index]
        offers_booking = domain_of(spoken) == o.BOOKING and intent_of(spoken) == o.INFORM
        dialog.system_moves |= 1 << (o.OFFER_BOOK if offers_booking else intent_of(spoken))
        act = resolve(spoken, wide(dialog.topic))
        domain, slot = domain_of(act), slot_of(act)
        if domain < o.N_DOMAINS and states_a_value(intent_of(act)) and value_of(act) != NONE:
            dialog.open_requests[domain] &= ~(1 << slot)
            dialog.offered |= (slot == o.NAME or slot == o.TRAIN_ID) << domain
            dialog.referenced |= confirms_booking(act) << domain


@rule
def confirms_booking(act: int) -> bool:
    return slot_of(act) == o.REF and (intent_of(act) == o.BOOK or intent_of(act) == o.OFFER_BOOKED)


@rule
def count_matches(world: Record, dialog: Record, domain: int) -> int:
    """How many rows match the belief. The first few are then in `dialog.matches`."""
    if dialog.n_matches[domain] < 0:
        slots = dialog.stated[domain] & SEARCHABLE[domain]
        dialog.n_matches[domain] = find(world, domain, dialog.belief[domain], slots, dialog.matches[domain])
    return wide(dialog.n_matches[domain])


@rule
def believes(dialog: Record, domain: int, values: Array, slots: int) -> bool:
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        if dialog.belief[domain, slot] != values[domain, slot]:
            return False
    return True


@rule
def is_unavailable(dialog: Record, domain: int) -> bool:
    """Whether the booking details that the user gave are ones that this episode's world refuses."""
    slots = wide(dialog.refused_slots[domain])
    return slots != 0 and believes(dialog, domain, dialog.refused, slots)


@rule
def has_all_details(dialog: Record, domain: int) -> bool:
    return DETAILS[domain] != 0 and dialog.stated[domain] & DETAILS[domain] == DETAILS[domain]
