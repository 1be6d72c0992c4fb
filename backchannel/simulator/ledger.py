"""What the scorings need to remember of the system's turns."""

from backchannel.data import dialog_acts as da
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    confirms_booking,
    domain_of,
    intent_of,
    is_real,
    resolve,
    slot_of,
    states_a_value,
    value_of,
)
from backchannel.simulator.bits import bit, has
from backchannel.simulator.jit import rule
from backchannel.simulator.state import NO_ROW, Dialog
from backchannel.simulator.tables import DomainTable, WorldTable
from backchannel.simulator.tracker import knows_what_to_book


@rule
def enter(world: WorldTable, dialog: Dialog, spoken: int, fitting_slots: int) -> None:
    """Note one system act. `fitting_slots` are those that its value is well formed for."""
    if is_real(domain_of(spoken)):
        dialog.last_named = domain_of(spoken)
        dialog.spoken_of |= bit(domain_of(spoken))
    if not states_a_value(intent_of(spoken)):
        return
    _enter_strictly(world, dialog, resolve(world, spoken, dialog.topic))
    if world.has_published_scorings:
        _enter_as_published(world, dialog, spoken, fitting_slots)


@rule
def format_of(world: WorldTable, value: int) -> int:
    if value < len(world.formats):
        return world.formats[value]
    return world.digit_format if 0 <= value - v.FIRST_NUMBER <= 9 else world.other_format


@rule
def _booked_row(domain: DomainTable, act: int) -> int:
    informs_reference = slot_of(act) == da.REF and intent_of(act) == da.INFORM
    books = confirms_booking(act) or (informs_reference and domain.books_by_inform)
    if not books or not domain.details:
        return NO_ROW
    if domain.n_rows == 0:
        return 0 if value_of(act) > v.ANY else NO_ROW  # with no entity to point at, any reference will do
    row = value_of(act) - v.FIRST_REFERENCE
    return row if 0 <= row < domain.n_rows else NO_ROW


@rule
def _enter_strictly(world: WorldTable, dialog: Dialog, act: int) -> None:
    if not is_real(domain_of(act)):
        return
    domain = world.domains[domain_of(act)]
    state = dialog.domains[domain_of(act)]
    if v.is_specific(value_of(act)):
        state.mentioned |= bit(slot_of(act))
    row = _booked_row(domain, act)
    if row != NO_ROW:
        state.booked_row = row
        state.booked_with_details = knows_what_to_book(domain, state)


@rule
def _enter_as_published(world: WorldTable, dialog: Dialog, spoken: int, fitting_slots: int) -> None:
    act = resolve(world, spoken, dialog.last_named)
    if not is_real(domain_of(act)):
        return
    domain = world.domains[domain_of(act)]
    state = dialog.domains[domain_of(act)]
    slot = slot_of(act)
    if state.first_booked_row == NO_ROW:
        state.first_booked_row = _booked_row(domain, act)
    if domain_of(spoken) == da.BOOKING or intent_of(act) == da.BOOK:
        return
    state.informed |= bit(slot)
    state.informed_reference |= slot == da.REF
    if has(domain.published.format_checked, slot) and v.is_specific(value_of(act)):
        if has(fitting_slots | domain.published.any_format, slot):
            state.well_formed |= bit(slot)
        else:
            dialog.n_malformed += 1
