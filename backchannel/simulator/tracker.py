"""What a deployed system knows of a dialog. Simulated users, corpus dialogs and transcripts all pass through here."""

from backchannel.data import dialog_acts as da
from backchannel.simulator.acts import (
    confirms_booking,
    domain_of,
    each,
    holds_a_value,
    intent_of,
    is_real,
    resolve,
    slot_of,
    states_a_value,
    value_of,
)
from backchannel.simulator.bits import bit, has
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import first, members
from backchannel.simulator.search import search
from backchannel.simulator.state import NOT_SEARCHED, Dialog, DomainState
from backchannel.simulator.structs import Span
from backchannel.simulator.tables import DomainTable, WorldTable
from backchannel.simulator.values import EMPTY, NONE, is_specific

# What stood out in the user's last turn, as bits of `dialog.cues`.
REPEATED, ASKED_AGAIN, CHANGED, DECLINED, INTERRUPTED, THANKED, LEFT, SAID_MORE = (1 << cue for cue in range(8))
UNDID_BOOKING = 1 << 8
"""The user declined a booking that the system said it had made."""
LEFT_UNFINISHED = 1 << 9
"""The user left with a request open, a booking pending, or after a refusal."""

_BOOKING_MOVES = 1 << da.BOOK | 1 << da.OFFER_BOOKED
_REFUSING_MOVES = 1 << da.NO_OFFER | 1 << da.NO_BOOK


@rule
def is_repeat(dialog: Dialog, act: int) -> bool:
    """Whether the user has said this before."""
    slot = slot_of(act)
    if not is_real(domain_of(act)) or not holds_a_value(slot):
        return False
    state = dialog.domains[domain_of(act)]
    if intent_of(act) == da.REQUEST:
        return has(state.ever_requested, slot)
    return state.belief[slot] == value_of(act)


@rule
def track_user_turn(world: WorldTable, dialog: Dialog) -> None:
    dialog.cues = 0
    for act in each(dialog.said):
        if is_real(domain_of(act)):
            _track_user_act(world, dialog, act)
        elif intent_of(act) == da.INTERRUPT:
            dialog.cues |= INTERRUPTED
        elif intent_of(act) == da.THANK:
            dialog.cues |= THANKED
        elif intent_of(act) == da.BYE:
            dialog.cues |= LEFT
    if dialog.cues & DECLINED and dialog.system_moves & _BOOKING_MOVES:
        dialog.cues |= UNDID_BOOKING
    if dialog.cues & LEFT and _has_loose_ends(world, dialog):
        dialog.cues |= LEFT_UNFINISHED


@rule
def _track_user_act(world: WorldTable, dialog: Dialog, act: int) -> None:
    number = domain_of(act)
    state = dialog.domains[number]
    slot = slot_of(act)
    is_request = intent_of(act) == da.REQUEST
    dialog.topic = number
    dialog.last_named = number
    dialog.named |= bit(number)
    dialog.cues |= SAID_MORE
    if is_repeat(dialog, act):
        dialog.cues |= ASKED_AGAIN if is_request else REPEATED
    if is_request:
        state.open_requests |= bit(slot)
        state.ever_requested |= bit(slot)
        state.reference_requested |= slot == da.REF
    elif slot == da.NOT_BOOKING:
        dialog.cues |= DECLINED
    elif holds_a_value(slot) and value_of(act) != EMPTY:
        _believe(dialog, world.domains[number], state, slot, value_of(act))


@rule
def _believe(dialog: Dialog, domain: DomainTable, state: DomainState, slot: int, value: int) -> None:
    before = state.belief[slot]
    state.belief[slot] = value
    state.stated |= bit(slot)
    if value == before or not (is_specific(value) or is_specific(before)):
        return
    if is_specific(before):
        dialog.cues |= CHANGED
    state.referenced = False
    if has(domain.searchable, slot):
        state.n_matches = NOT_SEARCHED
        state.n_choices = NOT_SEARCHED
        state.offered = False


@rule
def _has_loose_ends(world: WorldTable, dialog: Dialog) -> bool:
    if dialog.system_moves & _REFUSING_MOVES:
        return True
    for number in members(dialog.named):
        if dialog.domains[number].open_requests & world.domains[number].requestable:
            return True
    if not is_real(dialog.topic):
        return False
    domain = world.domains[dialog.topic]
    state = dialog.domains[dialog.topic]
    return not can_be_served(domain, state) or (has_all_details(domain, state) and not state.referenced)


@rule
def track_system_turn(world: WorldTable, dialog: Dialog) -> None:
    dialog.system_moves = 0
    for spoken in each(dialog.system_acts):
        offers_booking = domain_of(spoken) == da.BOOKING and intent_of(spoken) == da.INFORM
        dialog.system_moves |= bit(da.OFFER_BOOK if offers_booking else intent_of(spoken))
        act = resolve(world, spoken, dialog.topic)
        if not is_real(domain_of(act)) or not states_a_value(intent_of(act)) or value_of(act) == NONE:
            continue
        domain = world.domains[domain_of(act)]
        state = dialog.domains[domain_of(act)]
        slot = slot_of(act)
        state.open_requests &= ~bit(slot)
        state.reference_requested &= slot != da.REF
        state.offered |= slot == domain.name_slot or slot == domain.identifier_slot
        state.referenced |= confirms_booking(act)


@rule
def count_matches(domain: DomainTable, state: DomainState) -> int:
    """How many rows match the belief, as far as the observation tells. The first few are then in `state.matches`."""
    if state.n_matches == NOT_SEARCHED:
        enough = max(len(domain.count_features) - 1, len(state.matches))
        count = search(domain, state.belief, state.stated & domain.searchable, 0, enough, state.matches)
        for rank in range(min(count, len(state.matches))):
            state.matches[rank] = domain.rows_in_order[state.matches[rank]]
        state.n_matches = count
        state.n_choices = count if count < enough else NOT_SEARCHED
    return state.n_matches


@rule
def count_choices(domain: DomainTable, state: DomainState) -> int:
    """Exactly how many rows match the belief."""
    if state.n_choices == NOT_SEARCHED:
        no_rows = first(state.matches, 0)
        state.n_choices = search(domain, state.belief, state.stated & domain.searchable, 0, domain.n_rows, no_rows)
    return state.n_choices


@rule
def can_be_served(domain: DomainTable, state: DomainState) -> bool:
    """Something matches, or the domain needs no entity."""
    return domain.n_rows == 0 or count_matches(domain, state) > 0


@rule
def believes(state: DomainState, values: Span[int], slots: int) -> bool:
    for slot in members(slots):  # noqa: SIM110 (Numba has no generator expressions)
        if state.belief[slot] != values[slot]:
            return False
    return True


@rule
def knows_what_to_book(domain: DomainTable, state: DomainState) -> bool:
    """The details and, where no entity stands for them, the constraints."""
    return believes(state, state.wanted, state.details if domain.n_rows else state.details | state.constraints)


@rule
def is_unavailable(state: DomainState) -> bool:
    """Whether the booking details that the user gave are ones that this episode's world refuses."""
    return state.refused_slots != 0 and believes(state, state.refused, state.refused_slots)


@rule
def has_all_details(domain: DomainTable, state: DomainState) -> bool:
    return domain.details != 0 and state.stated & domain.details == domain.details
