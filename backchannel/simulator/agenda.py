"""The user's agenda: a stack of things to say, and the rules for how much of it one turn says."""

from backchannel.data import dialog_acts as da
from backchannel.simulator.acts import (
    append,
    domain_of,
    each,
    group_of,
    holds_a_value,
    intent_of,
    kind_of,
    make_act,
    slot_of,
    value_of,
)
from backchannel.simulator.bits import bit, has, nth_member
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import count_bits, first, members
from backchannel.simulator.state import Dialog, DomainState
from backchannel.simulator.streams import below
from backchannel.simulator.structs import Span
from backchannel.simulator.tables import DomainTable, WorldTable
from backchannel.simulator.values import ASKED, DONTCARE, EMPTY, NONE

_USUAL_DETAILS = 10


@rule
def goal_order(dialog: Dialog) -> Span[int]:
    return first(dialog.order, dialog.n_domains)


@rule
def touched_domains(dialog: Dialog) -> int:
    """The state of every other domain is blank."""
    return dialog.in_goal | dialog.named | dialog.spoken_of


@rule
def _is_stacked(state: DomainState, slot: int) -> bool:
    return has(state.stacked_informs, slot) if holds_a_value(slot) else has(state.stacked_remarks, slot - da.REF)


@rule
def _toggle_stacked(state: DomainState, slot: int) -> None:
    if holds_a_value(slot):
        state.stacked_informs ^= bit(slot)
    else:
        state.stacked_remarks ^= bit(slot - da.REF)


@rule
def is_blocked(domain: DomainTable, state: DomainState) -> bool:
    """While the user has constraints left to state, an answer could be about the wrong entity."""
    return state.stacked_informs & domain.searchable != 0 or _is_stacked(state, da.NO_SLOT)


@rule
def remove_inform(dialog: Dialog, domain: int, slot: int) -> None:
    state = dialog.domains[domain]
    if not _is_stacked(state, slot):
        return
    _toggle_stacked(state, slot)
    removed = make_act(da.INFORM, domain, slot, EMPTY)
    items = each(dialog.agenda)
    dialog.agenda.count = 0
    for item in items:
        if kind_of(item) != removed:
            append(dialog.agenda, item)


@rule
def push_inform(dialog: Dialog, domain: int, slot: int, value: int) -> None:
    """Put an inform on top, in place of any on that slot."""
    remove_inform(dialog, domain, slot)
    _toggle_stacked(dialog.domains[domain], slot)
    append(dialog.agenda, make_act(da.INFORM, domain, slot, value))
    dialog.n_pushed += 1


@rule
def push_active(dialog: Dialog, domain: int, slot: int) -> None:
    push_inform(dialog, domain, slot, dialog.domains[domain].active[slot])


@rule
def stack_goal(world: WorldTable, dialog: Dialog) -> None:
    """From the top, each domain has its opener and then its constraints in random order."""
    for position in range(dialog.n_domains - 1, -1, -1):
        domain = dialog.order[position]
        dialog.in_goal |= bit(domain)
        slots = 0
        for slot in members(world.domains[domain].searchable):
            if dialog.domains[domain].active[slot] != EMPTY:
                slots |= bit(slot)
        while slots:
            slot = nth_member(slots, below(dialog, count_bits(slots)))
            slots &= ~bit(slot)
            push_active(dialog, domain, slot)
        push_inform(dialog, domain, da.NO_SLOT, NONE)
    dialog.n_pushed = 0


@rule
def awaits_booking(state: DomainState) -> bool:
    return state.details != 0 and not state.booking_accepted


@rule
def is_unfinished(state: DomainState) -> bool:
    return state.requests & ~state.answered != 0 or awaits_booking(state)


@rule
def first_unfinished(dialog: Dialog) -> int:
    """GENERAL if every request is answered and every booking accepted."""
    for domain in goal_order(dialog):
        if is_unfinished(dialog.domains[domain]):
            return domain
    return da.GENERAL


@rule
def pursue(dialog: Dialog, domain: DomainTable) -> None:
    """Ask for what is unanswered or, when only the booking remains, give its details."""
    state = dialog.domains[domain.number]
    if is_blocked(domain, state):
        return
    unanswered = state.requests & ~state.answered
    for slot in members(unanswered):
        append(dialog.agenda, make_act(da.REQUEST, domain.number, slot, ASKED))
        dialog.n_pushed += 1
    if not unanswered and not state.stacked_informs & domain.details:
        for slot in members(state.details):
            push_active(dialog, domain.number, slot)


@rule
def _is_detail(domain: DomainTable, item: int) -> bool:
    return intent_of(item) == da.INFORM and has(domain.details, slot_of(item))


@rule
def _from_top(dialog: Dialog, depth: int) -> int:
    return dialog.agenda.room[dialog.agenda.count - 1 - depth]


@rule
def _most_items(dialog: Dialog, domain: DomainTable, top: int) -> int:
    if _is_detail(domain, top):
        return dialog.n_pushed if dialog.n_pushed else _USUAL_DETAILS
    for depth in range(min(dialog.n_pushed, dialog.agenda.count)):
        if value_of(_from_top(dialog, depth)) != DONTCARE:
            return dialog.n_pushed
    return domain.items_a_turn


@rule
def speak(world: WorldTable, dialog: Dialog) -> None:
    """Say as many items as were just pushed, all of one domain and intent. Requests are pushed last, so none stays."""
    top = _from_top(dialog, 0)
    domain = world.domains[domain_of(top)]
    for _ in range(min(_most_items(dialog, domain, top), dialog.agenda.count)):
        item = _from_top(dialog, 0)
        if group_of(item) != group_of(top) or (_is_detail(domain, top) and not _is_detail(domain, item)):
            break
        dialog.agenda.count -= 1
        if intent_of(item) == da.INFORM:
            _toggle_stacked(dialog.domains[domain.number], slot_of(item))
        append(dialog.said, item)
    dialog.n_pushed = 0
