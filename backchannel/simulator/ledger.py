"""What the scorings need to remember of the system's turns."""

from backchannel.data import ontology as o
from backchannel.simulator.acts import domain_of, intent_of, resolve, slot_of, states_a_value, value_of
from backchannel.simulator.bits import ATTRIBUTES, DETAILS, has
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.state import NO_ROW, Record
from backchannel.simulator.tracker import believes, confirms_booking
from backchannel.simulator.values import FIRST_REFERENCE, is_specific

_FORMAT_CHECKED = ATTRIBUTES.copy()
_FORMAT_CHECKED[o.ATTRACTION] &= ~(1 << o.PRICE)
_FORMAT_CHECKED[o.TAXI] = 1 << o.CAR | 1 << o.PHONE


@rule
def enter(world: Record, dialog: Record, spoken: int, fitting_slots: int) -> None:
    """Note one system act. `fitting_slots` is the mask of the slots that its value is well formed for."""
    if domain_of(spoken) < o.N_DOMAINS:
        dialog.last_named = domain_of(spoken)
    if not states_a_value(intent_of(spoken)):
        return
    _enter_strictly(world, dialog, resolve(spoken, wide(dialog.topic)))
    _enter_as_published(world, dialog, spoken, fitting_slots)


@rule
def _booked_row(world: Record, act: int) -> int:
    domain, row = domain_of(act), value_of(act) - FIRST_REFERENCE
    books = confirms_booking(act) or (slot_of(act) == o.REF and domain == o.TRAIN and intent_of(act) == o.INFORM)
    return row if books and DETAILS[domain] and 0 <= row < world.n_rows[domain] else NO_ROW


@rule
def _enter_strictly(world: Record, dialog: Record, act: int) -> None:
    domain = domain_of(act)
    if domain >= o.N_DOMAINS:
        return
    dialog.mentioned[domain] |= is_specific(value_of(act)) << slot_of(act)
    row = _booked_row(world, act)
    if row != NO_ROW:
        dialog.booked_row[domain] = row
        detailed = believes(dialog, domain, dialog.wanted, wide(dialog.details[domain]))
        dialog.booked_with_details = dialog.booked_with_details & ~(1 << domain) | detailed << domain


@rule
def _enter_as_published(world: Record, dialog: Record, spoken: int, fitting_slots: int) -> None:
    act = resolve(spoken, wide(dialog.last_named))
    domain, slot = domain_of(act), slot_of(act)
    if domain >= o.N_DOMAINS:
        return
    if dialog.first_booked_row[domain] == NO_ROW:
        dialog.first_booked_row[domain] = _booked_row(world, act)
    if domain_of(spoken) == o.BOOKING or intent_of(act) == o.BOOK:
        return
    dialog.informed[domain] |= 1 << slot
    if has(_FORMAT_CHECKED[domain], slot) and is_specific(value_of(act)):
        if has(fitting_slots, slot) or (domain == o.RESTAURANT and slot == o.PHONE):
            dialog.well_formed[domain] |= 1 << slot
        else:
            dialog.n_malformed += 1
