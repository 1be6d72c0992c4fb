"""The user's agenda: a stack of things to say, and the rules for how much of it one turn says."""

from backchannel.data import ontology as o
from backchannel.simulator.acts import domain_of, intent_of, kind_of, make_act, slot_of, value_of
from backchannel.simulator.bits import DETAILS, SEARCHABLE, count_bits, has, lowest_bit, nth_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.state import Record
from backchannel.simulator.streams import below
from backchannel.simulator.values import ASKED, DONTCARE, NONE

_USUAL_ITEMS = 4
_USUAL_DETAILS = 10


@rule
def is_detail(act: int) -> bool:
    return intent_of(act) == o.INFORM and has(DETAILS[domain_of(act)], slot_of(act))


@rule
def is_blocked(dialog: Record, domain: int) -> bool:
    """While the user has constraints left to state, an answer could be about the wrong entity."""
    return dialog.stacked_informs[domain] & (SEARCHABLE[domain] | 1 << o.NO_SLOT) != 0


@rule
def push(dialog: Record, act: int) -> None:
    """Put an item on top, in place of any of its kind."""
    if intent_of(act) == o.INFORM:
        remove_inform(dialog, domain_of(act), slot_of(act))
        dialog.stacked_informs[domain_of(act)] |= 1 << slot_of(act)
    dialog.stack[dialog.n_stacked] = act
    dialog.n_stacked += 1
    dialog.n_pushed += 1


@rule
def remove_inform(dialog: Record, domain: int, slot: int) -> None:
    if not has(dialog.stacked_informs[domain], slot):
        return
    dialog.stacked_informs[domain] &= ~(1 << slot)
    kind, kept = make_act(o.INFORM, domain, slot, 0), 0
    for index in range(dialog.n_stacked):
        dialog.stack[kept] = dialog.stack[index]
        kept += kind_of(dialog.stack[index]) != kind
    dialog.n_stacked = kept


@rule
def push_inform(dialog: Record, domain: int, slot: int, value: int) -> None:
    push(dialog, make_act(o.INFORM, domain, slot, value))


@rule
def push_active(dialog: Record, domain: int, slot: int) -> None:
    push_inform(dialog, domain, slot, wide(dialog.active[domain, slot]))


@rule
def say(dialog: Record, act: int) -> None:
    dialog.said[dialog.n_said] = act
    dialog.n_said += 1


@rule
def stack_goal(dialog: Record) -> None:
    """From the top, each domain has its opener and then its constraints in random order."""
    for position in range(dialog.n_domains - 1, -1, -1):
        domain = wide(dialog.order[position])
        dialog.in_goal |= 1 << domain
        slots = 0
        for slot in range(o.DAY + 1):
            slots |= (dialog.active[domain, slot] != 0) << slot
        slots &= ~DETAILS[domain]
        while slots:
            slot = nth_bit(slots, below(dialog, count_bits(slots)))
            slots &= ~(1 << slot)
            push_active(dialog, domain, slot)
        push_inform(dialog, domain, o.NO_SLOT, NONE)
    dialog.n_pushed = 0


@rule
def awaits_booking(dialog: Record, domain: int) -> bool:
    return dialog.details[domain] != 0 and not has(dialog.accepted_bookings, domain)


@rule
def is_unfinished(dialog: Record, domain: int) -> bool:
    return dialog.requests[domain] & ~dialog.answered[domain] != 0 or awaits_booking(dialog, domain)


@rule
def first_unfinished(dialog: Record) -> int:
    """GENERAL if every request is answered and every booking accepted."""
    for position in range(dialog.n_domains):
        domain = wide(dialog.order[position])
        if is_unfinished(dialog, domain):
            return domain
    return o.GENERAL


@rule
def pursue(dialog: Record, domain: int) -> None:
    """Ask for what is unanswered or, when only the booking remains, give its details."""
    if is_blocked(dialog, domain):
        return
    unanswered = wide(dialog.requests[domain] & ~dialog.answered[domain])
    details_stacked = dialog.stacked_informs[domain] & DETAILS[domain]
    slots = unanswered if unanswered or details_stacked else wide(dialog.details[domain])
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        if unanswered:
            push(dialog, make_act(o.REQUEST, domain, slot, ASKED))
        else:
            push_active(dialog, domain, slot)


@rule
def _most_items(dialog: Record, top: int) -> int:
    if is_detail(top):
        return wide(dialog.n_pushed) if dialog.n_pushed else _USUAL_DETAILS
    for depth in range(min(dialog.n_pushed, dialog.n_stacked)):
        if value_of(dialog.stack[dialog.n_stacked - 1 - depth]) != DONTCARE:
            return wide(dialog.n_pushed)
    return _USUAL_ITEMS


@rule
def speak(dialog: Record) -> None:
    """Say as many items as were just pushed, all of one domain and intent. Requests are pushed last, so none stays."""
    top = dialog.stack[dialog.n_stacked - 1]
    for _ in range(min(_most_items(dialog, top), dialog.n_stacked)):
        act = dialog.stack[dialog.n_stacked - 1]
        if (
            domain_of(act) != domain_of(top)
            or intent_of(act) != intent_of(top)
            or (is_detail(top) and not is_detail(act))
        ):
            break
        dialog.n_stacked -= 1
        if intent_of(act) == o.INFORM:
            dialog.stacked_informs[domain_of(act)] &= ~(1 << slot_of(act))
        say(dialog, act)
    dialog.n_pushed = 0
