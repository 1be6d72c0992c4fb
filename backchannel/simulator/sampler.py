"""Drawing a goal: its structure from the schema's figures, its values from the tables' own rows."""

from backchannel.data.dialog_acts import ABSENT
from backchannel.simulator.agenda import goal_order
from backchannel.simulator.bits import bit, has, nth_member
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import count_bits, members
from backchannel.simulator.search import is_satisfiable
from backchannel.simulator.state import Dialog, DomainState
from backchannel.simulator.streams import below, chance
from backchannel.simulator.structs import Span
from backchannel.simulator.tables import LOTS, DomainTable, Link, WorldTable
from backchannel.simulator.values import EMPTY, FIRST_NUMBER, UNKNOWN

_TRIES = 40


@rule
def draw_goal(world: WorldTable, dialog: Dialog) -> None:
    ordering = world.orderings[world.ordering_lots[below(dialog, LOTS)]]
    for number in ordering.domains:
        dialog.order[dialog.n_domains] = number
        dialog.n_domains += 1
        dialog.in_goal |= bit(number)
        _draw_wishes(world, dialog, world.domains[number])
    for position in range(2, dialog.n_domains):
        _connect_places(world, dialog, position)
    for link in world.links:
        if has(dialog.in_goal, link.source) and has(dialog.in_goal, link.target):
            _follow_link(world, dialog, link)
    for number in goal_order(dialog):
        _draw_first_attempts(dialog, world.domains[number])


@rule
def _pick(dialog: Dialog, options: Span[int]) -> int:
    return options[below(dialog, len(options))]


@rule
def _position_in(options: Span[int], value: int) -> int:
    for position in range(len(options)):
        if options[position] == value:
            return position
    return ABSENT


@rule
def _draw_wishes(world: WorldTable, dialog: Dialog, domain: DomainTable) -> None:
    state = dialog.domains[domain.number]
    goals = domain.goals
    state.constraints = goals.combinations[_pick(dialog, goals.combination_lots)]
    if domain.n_rows:
        _want_an_entity(dialog, domain, state)
    else:
        _want_any_values(world, dialog, domain, state)
    open_slots = goals.requested & ~state.constraints
    if chance(dialog, goals.booking_rate) or not open_slots:
        state.details = domain.details
        for slot in goals.detail_order:
            state.wanted[slot] = _pick(dialog, domain.slots[slot].values)
    while True:
        for slot in members(open_slots):
            if chance(dialog, domain.slots[slot].request_rate):
                state.requests |= bit(slot)
        if state.requests or state.details:  # a goal that books nothing asks for something
            return


@rule
def _has_wishes(domain: DomainTable, row: int, slots: int) -> bool:
    for slot in members(slots):  # noqa: SIM110 (Numba has no generator expressions)
        if domain.slots[slot].wishes[row] == UNKNOWN:
            return False
    return True


@rule
def _want_an_entity(dialog: Dialog, domain: DomainTable, state: DomainState) -> None:
    row = _pick(dialog, domain.goals.rows)
    for _ in range(_TRIES):
        if _has_wishes(domain, row, state.constraints & domain.goals.redrawn):
            break
        row = _pick(dialog, domain.goals.rows)
    for slot in members(state.constraints):
        wish = domain.slots[slot].wishes[row]
        if wish == UNKNOWN:
            state.constraints &= ~bit(slot)
        else:
            state.wanted[slot] = wish


@rule
def _want_any_values(world: WorldTable, dialog: Dialog, domain: DomainTable, state: DomainState) -> None:
    for slot in members(state.constraints & ~domain.ends):
        state.wanted[slot] = _pick(dialog, domain.slots[slot].values)
    for _ in range(_TRIES):
        last_end = EMPTY
        goes_nowhere = False
        for slot in members(state.constraints & domain.ends):
            place = world.domains[_pick(dialog, domain.slots[slot].places)]
            state.wanted[slot] = _pick(dialog, place.slots[place.name_slot].cells)
            goes_nowhere |= state.wanted[slot] == last_end
            last_end = state.wanted[slot]
        if not goes_nowhere:
            return


@rule
def _connect_places(world: WorldTable, dialog: Dialog, position: int) -> None:
    """A trip that follows two places runs between them, so its ends leave the goal."""
    domain = world.domains[dialog.order[position]]
    state = dialog.domains[domain.number]
    if count_bits(domain.ends) != 2:
        return
    origin = dialog.order[position - 2]
    destination = dialog.order[position - 1]
    if _position_in(domain.slots[nth_member(domain.ends, 0)].places, origin) == ABSENT:
        return
    if _position_in(domain.slots[nth_member(domain.ends, 1)].places, destination) == ABSENT:
        return
    state.connects = True
    state.origin = origin
    state.destination = destination
    _drop_constraints(state, domain.ends)


@rule
def _drop_constraints(state: DomainState, slots: int) -> None:
    for slot in members(state.constraints & slots):
        state.wanted[slot] = EMPTY
    state.constraints &= ~slots


@rule
def _follow_link(world: WorldTable, dialog: Dialog, link: Link) -> None:
    source = dialog.domains[link.source]
    target = dialog.domains[link.target]
    value = source.wanted[link.source_slot]
    before = target.wanted[link.target_slot]
    if value == EMPTY or (before == EMPTY and not link.replaces):
        return
    order = goal_order(dialog)
    if link.adjacent and _position_in(order, link.target) != _position_in(order, link.source) + 1:
        return
    if link.chance < 1 and not chance(dialog, link.chance):
        return
    if link.plus_slot != ABSENT and target.wanted[link.when_slot] == link.when_value:
        cycle = world.domains[link.source].slots[link.source_slot].values
        steps = source.wanted[link.plus_slot] - FIRST_NUMBER
        value = cycle[(_position_in(cycle, value) + steps) % len(cycle)]
    constraints = bit(link.target_slot) if link.replaces else target.constraints
    target.wanted[link.target_slot] = value
    if is_satisfiable(world.domains[link.target], target.wanted, constraints):
        _drop_constraints(target, ~constraints)
        target.constraints = constraints
    else:
        target.wanted[link.target_slot] = before


@rule
def _draw_first_attempts(dialog: Dialog, domain: DomainTable) -> None:
    state = dialog.domains[domain.number]
    for slot in members(state.constraints | state.details):
        state.active[slot] = state.wanted[slot]
    if chance(dialog, domain.goals.failure_rate):
        _draw_failing_search(dialog, domain, state)
    if state.details and len(domain.goals.refusals) and chance(dialog, domain.goals.refusal_rate):
        _draw_refusal(dialog, domain, state)


@rule
def _draw_failing_search(dialog: Dialog, domain: DomainTable, state: DomainState) -> None:
    """Change one constraint, so that the user first asks for something that doesn't exist."""
    n_constraints = count_bits(state.constraints)
    if n_constraints < 2:
        return
    for _ in range(_TRIES):
        slot = nth_member(state.constraints, below(dialog, n_constraints))
        value = _pick(dialog, domain.slots[slot].wishes)
        if value == UNKNOWN or value == state.wanted[slot]:
            continue
        state.active[slot] = value
        if not is_satisfiable(domain, state.active, state.constraints):
            state.has_failing_search = True
            return
        state.active[slot] = state.wanted[slot]


@rule
def _draw_refusal(dialog: Dialog, domain: DomainTable, state: DomainState) -> None:
    """Change one booking detail, so that the user first asks for a booking that is unavailable."""
    for refusal in domain.goals.refusals:
        if refusal.chance < 1 and not chance(dialog, refusal.chance):
            continue
        slot = refusal.slot
        position = _position_in(domain.slots[slot].values, state.wanted[slot])
        if position != ABSENT and refusal.shifted[position] != state.wanted[slot]:
            state.active[slot] = refusal.shifted[position]
            state.refused[slot] = refusal.shifted[position]
            state.refused_slots = bit(slot)
        return
