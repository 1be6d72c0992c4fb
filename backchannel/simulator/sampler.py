"""Drawing a goal: its structure from `goal_figures`, its values from the database's own rows."""

import numpy as np

from backchannel.data import ontology as o
from backchannel.simulator import goal_figures as figures
from backchannel.simulator.bits import DETAILS, count_bits, has, lowest_bit, nth_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.search import field, is_satisfiable
from backchannel.simulator.state import Array, Record
from backchannel.simulator.streams import below, chance
from backchannel.simulator.values import FIRST_DAY, FIRST_NUMBER, FIRST_TIME, MINUTES_A_DAY, UNKNOWN

_LOTS = 5000
_TRIES = 40
_QUARTER = 15


def _lots(counts: dict[str, int]) -> Array:
    """Each option's index, repeated in proportion to its count, so that a draw is one look-up."""
    bounds = np.cumsum(list(counts.values())) / sum(counts.values())
    return np.searchsorted(bounds, (np.arange(_LOTS) + 0.5) / _LOTS).astype(np.int8)


def _combination_lots(counts: dict[str, int]) -> Array:
    combinations = [o.slot_mask(o.FIELDS.index(name) for name in names.split()) for names in counts]
    return np.array(combinations, np.int16)[_lots(counts)]


_ORDERINGS = np.array([[*map(o.DOMAINS.index, names.split()), -1, -1][:3] for names in figures.ORDERINGS])
_LENGTHS = (_ORDERINGS >= 0).sum(axis=1)
_ORDERING_LOTS = _lots(figures.ORDERINGS)
_COMBINATION_LOTS = np.array([_combination_lots(figures.COMBINATIONS[domain]) for domain in o.DOMAINS])
_REQUEST_RATES = np.array([[figures.REQUEST_RATES[domain].get(name, 0) for name in o.FIELDS] for domain in o.DOMAINS])
_REQUESTED_SLOTS = np.array([o.slot_mask(np.flatnonzero(rates).tolist()) for rates in _REQUEST_RATES])
_BOOKING_RATES = np.array([figures.BOOKING_RATES.get(domain, 0.0) for domain in o.DOMAINS])
_FAILING_SEARCH_RATES = np.array([figures.FAILING_SEARCH_RATES.get(domain, 0.0) for domain in o.DOMAINS])
_PLACES = np.array(o.PLACES)


@rule
def draw_goal(world: Record, dialog: Record) -> None:
    ordering = _ORDERING_LOTS[below(dialog, _LOTS)]
    dialog.n_domains = _LENGTHS[ordering]
    for position in range(dialog.n_domains):
        dialog.order[position] = domain = _ORDERINGS[ordering, position]
        _draw_constraints(world, dialog, domain)
        if chance(dialog, _BOOKING_RATES[domain]):
            _draw_details(dialog, domain)
        _draw_requests(dialog, domain)
    _link_area(world, dialog)
    _link_to_hotel(world, dialog)
    _link_taxi(dialog)
    for position in range(dialog.n_domains):
        domain = wide(dialog.order[position])
        for slot in range(o.TIME + 1):
            dialog.active[domain, slot] = dialog.wanted[domain, slot]
        if chance(dialog, _FAILING_SEARCH_RATES[domain]):
            _draw_failing_search(world, dialog, domain)
        if domain != o.TRAIN and dialog.details[domain] and chance(dialog, figures.REFUSAL_RATE):
            _draw_refusal(dialog, domain)


@rule
def _any_value(world: Record, dialog: Record, domain: int, slot: int) -> int:
    return field(world, domain, below(dialog, wide(world.n_rows[domain])), slot)


@rule
def _draw_constraints(world: Record, dialog: Record, domain: int) -> None:
    slots = wide(_COMBINATION_LOTS[domain, below(dialog, _LOTS)])
    dialog.constraints[domain] = slots
    if domain == o.TAXI:
        _draw_ride(world, dialog)
        return
    row = below(dialog, wide(world.n_rows[domain]))
    for _ in range(_TRIES):
        if not has(slots, o.ARRIVE) or _arrives_same_day(world, row):
            break
        row = below(dialog, wide(world.n_rows[domain]))
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        value = field(world, domain, row, slot)
        if value == UNKNOWN:
            dialog.constraints[domain] &= ~(1 << slot)
        else:
            dialog.wanted[domain, slot] = value
    if domain == o.TRAIN:
        _round_train_time(world, dialog, row)


@rule
def _arrives_same_day(world: Record, row: int) -> bool:
    latest = FIRST_TIME + MINUTES_A_DAY - _QUARTER
    return field(world, o.TRAIN, row, o.LEAVE) <= field(world, o.TRAIN, row, o.ARRIVE) <= latest


@rule
def _round_train_time(world: Record, dialog: Record, row: int) -> None:
    """People name quarter hours, and don't ask to arrive after midnight."""
    leave, arrive = field(world, o.TRAIN, row, o.LEAVE), field(world, o.TRAIN, row, o.ARRIVE)
    if has(dialog.constraints[o.TRAIN], o.ARRIVE) and _arrives_same_day(world, row):
        dialog.wanted[o.TRAIN, o.ARRIVE] = arrive + (FIRST_TIME - arrive) % _QUARTER
    else:
        dialog.wanted[o.TRAIN, o.ARRIVE] = 0
        dialog.wanted[o.TRAIN, o.LEAVE] = leave - (leave - FIRST_TIME) % _QUARTER
        dialog.constraints[o.TRAIN] = dialog.constraints[o.TRAIN] & ~(1 << o.ARRIVE) | 1 << o.LEAVE


@rule
def _quarter_hour(dialog: Record, first_hour: int, end_hour: int) -> int:
    return FIRST_TIME + first_hour * 60 + _QUARTER * below(dialog, (end_hour - first_hour) * 4)


@rule
def _draw_ride(world: Record, dialog: Record) -> None:
    time_slot = o.LEAVE if has(dialog.constraints[o.TAXI], o.LEAVE) else o.ARRIVE
    dialog.wanted[o.TAXI, time_slot] = _quarter_hour(dialog, 1, 24)
    for _ in range(_TRIES):
        for slot in range(o.DEPART, o.DEST + 1):
            dialog.wanted[o.TAXI, slot] = _any_value(world, dialog, _PLACES[below(dialog, len(_PLACES))], o.NAME)
        if dialog.wanted[o.TAXI, o.DEPART] != dialog.wanted[o.TAXI, o.DEST]:
            break


@rule
def _draw_details(dialog: Record, domain: int) -> None:
    dialog.details[domain] = DETAILS[domain]
    dialog.wanted[domain, o.PEOPLE] = FIRST_NUMBER + 1 + below(dialog, 8)
    if domain != o.TRAIN:
        dialog.wanted[domain, o.DAY] = FIRST_DAY + below(dialog, 7)
    if domain == o.HOTEL:
        dialog.wanted[domain, o.STAY] = FIRST_NUMBER + 1 + below(dialog, 5)
    if domain == o.RESTAURANT:
        dialog.wanted[domain, o.TIME] = _quarter_hour(dialog, 10, 21)


@rule
def _draw_requests(dialog: Record, domain: int) -> None:
    """A goal that books nothing asks for something."""
    while True:
        slots = _REQUESTED_SLOTS[domain] & ~dialog.constraints[domain]
        while slots:
            slot = lowest_bit(slots)
            slots &= slots - 1
            dialog.requests[domain] |= chance(dialog, _REQUEST_RATES[domain, slot]) << slot
        if dialog.requests[domain] or dialog.details[domain]:
            return


@rule
def _try_constraint(world: Record, dialog: Record, domain: int, slot: int, value: int) -> None:
    before = dialog.wanted[domain, slot]
    dialog.wanted[domain, slot] = value
    if not is_satisfiable(world, domain, dialog.wanted[domain], wide(dialog.constraints[domain])):
        dialog.wanted[domain, slot] = before


@rule
def _link_area(world: Record, dialog: Record) -> None:
    follows = dialog.n_domains > 1 and dialog.order[0] == o.ATTRACTION and dialog.order[1] == o.RESTAURANT
    area = wide(dialog.wanted[o.ATTRACTION, o.AREA])
    if follows and area and dialog.wanted[o.RESTAURANT, o.AREA] and chance(dialog, 0.5):
        _try_constraint(world, dialog, o.RESTAURANT, o.AREA, area)


@rule
def _days_after(day: int, days: int) -> int:
    return FIRST_DAY + (day - FIRST_DAY + days) % 7


@rule
def _link_to_hotel(world: Record, dialog: Record) -> None:
    if not dialog.details[o.HOTEL]:
        return
    day = wide(dialog.wanted[o.HOTEL, o.DAY])
    if dialog.details[o.RESTAURANT]:
        dialog.wanted[o.RESTAURANT, o.DAY] = day
        if chance(dialog, 0.5):
            dialog.wanted[o.RESTAURANT, o.PEOPLE] = dialog.wanted[o.HOTEL, o.PEOPLE]
    if dialog.wanted[o.TRAIN, o.DEPART] == world.hub:
        day = _days_after(day, dialog.wanted[o.HOTEL, o.STAY] - FIRST_NUMBER)
    if dialog.wanted[o.TRAIN, o.DAY]:
        _try_constraint(world, dialog, o.TRAIN, o.DAY, day)


@rule
def _link_taxi(dialog: Record) -> None:
    if dialog.n_domains < 3:
        return
    dialog.taxi_ends[0], dialog.taxi_ends[1] = dialog.order[0], dialog.order[1]
    dialog.wanted[o.TAXI, o.DEPART] = dialog.wanted[o.TAXI, o.DEST] = 0
    dialog.constraints[o.TAXI] &= 1 << o.LEAVE | 1 << o.ARRIVE
    if dialog.order[1] == o.RESTAURANT and dialog.details[o.RESTAURANT]:
        dialog.wanted[o.TAXI, o.LEAVE] = 0
        dialog.wanted[o.TAXI, o.ARRIVE] = dialog.wanted[o.RESTAURANT, o.TIME]
        dialog.constraints[o.TAXI] = 1 << o.ARRIVE


@rule
def _draw_failing_search(world: Record, dialog: Record, domain: int) -> None:
    """Change one constraint, so that the user first asks for something that doesn't exist."""
    slots = wide(dialog.constraints[domain])
    if count_bits(slots) < 2:
        return
    for _ in range(_TRIES):
        slot = nth_bit(slots, below(dialog, count_bits(slots)))
        dialog.active[domain, slot] = value = _any_value(world, dialog, domain, slot)
        if value != UNKNOWN and not is_satisfiable(world, domain, dialog.active[domain], slots):
            dialog.failing_search |= 1 << domain
            return
        dialog.active[domain, slot] = dialog.wanted[domain, slot]


@rule
def _draw_refusal(dialog: Record, domain: int) -> None:
    """Change one booking detail, so that the user first asks for a booking that is unavailable."""
    if chance(dialog, 0.5):
        slot = o.STAY if domain == o.HOTEL else o.TIME
        value = dialog.wanted[domain, slot] + (1 if domain == o.HOTEL else 60)
    else:
        slot = o.DAY
        shift = 1 if domain == o.RESTAURANT and chance(dialog, 0.5) else 6
        value = _days_after(wide(dialog.wanted[domain, slot]), shift)
    dialog.active[domain, slot] = dialog.refused[domain, slot] = value
    dialog.refused_slots[domain] = 1 << slot
