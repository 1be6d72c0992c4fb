"""Database queries: an intersection of one bitset of rows for each constraint."""

from typing import Any

from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic

from backchannel.data import ontology as o
from backchannel.simulator.bits import count_bits, has, lowest_bit
from backchannel.simulator.jit import kernel, rule, wide
from backchannel.simulator.state import MAX_VALUES, NO_ROW, Array, Record
from backchannel.simulator.values import MAX_ROWS, is_specific

_MAX_WORDS = MAX_ROWS // 64
_ALL_SLOTS = (1 << o.N_VALUE_SLOTS) - 1


@intrinsic
def _stack_words(_context: Any) -> Any:
    """Scratch space on the stack: the heap would cost more than the query."""

    def build(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.int64), size=_MAX_WORDS)

    return types.CPointer(types.int64)(), build


@rule
def field(world: Record, domain: int, row: int, slot: int) -> int:
    return wide(world.rows[world.first_row[domain] + row, slot])


@rule
def _set_for(world: Record, domain: int, slot: int, value: int) -> int:
    """Where the rows that pass one constraint start in `world.sets`; 0 if it constrains nothing."""
    column = world.column_of[domain, slot]
    if column == 0 or not is_specific(value):
        return 0
    start = world.set_at[world.index_of[value], column] if value < MAX_VALUES else 0
    return start if start else world.lacking_set[domain, slot]


@rule
def row_passes(world: Record, domain: int, row: int, wanted: Array, slots: int) -> bool:
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        start = _set_for(world, domain, slot, wanted[slot])
        if start and not has(world.sets[start + (row >> 6)], row & 63):
            return False
    return True


@rule
def _intersect(world: Record, domain: int, wanted: Array, slots: int, passing: Array) -> int:
    n_words = (world.n_rows[domain] + 63) >> 6
    members = world.sets[world.all_rows_set[domain] :]
    for word in range(n_words):
        passing[word] = members[word]
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        start = _set_for(world, domain, slot, wanted[slot])
        if start:
            members = world.sets[start:]
            for word in range(n_words):
                passing[word] &= members[word]
    return n_words


@rule
def find(world: Record, domain: int, wanted: Array, slots: int, rows: Array) -> int:
    """Count the rows that pass `wanted` on `slots`, and put as many of the first as fit into `rows`."""
    passing = carray(_stack_words(), _MAX_WORDS)
    n_words = _intersect(world, domain, wanted, slots, passing)
    count = 0
    for word in range(n_words):
        count += count_bits(passing[word])
    word = 0
    for position in range(min(count, len(rows))):
        while passing[word] == 0:
            word += 1
        rows[position] = word * 64 + lowest_bit(passing[word])
        passing[word] &= passing[word] - 1
    return count


@rule
def next_match(world: Record, domain: int, wanted: Array, slots: int, start: int) -> int:
    """The first row from `start` on that passes `wanted` on `slots`, or NO_ROW."""
    passing = carray(_stack_words(), _MAX_WORDS)
    n_words = _intersect(world, domain, wanted, slots, passing)
    skipped = (1 << (start & 63)) - 1
    for word in range(start >> 6, n_words):
        if passing[word] & ~skipped:
            return word * 64 + lowest_bit(passing[word] & ~skipped)
        skipped = 0
    return NO_ROW


@rule
def is_satisfiable(world: Record, domain: int, wanted: Array, slots: int) -> bool:
    return next_match(world, domain, wanted, slots, 0) != NO_ROW


@kernel
def find_all(worlds: Array, domain: int, wanted: Array, rows: Array) -> int:
    return find(worlds[0], domain, wanted, _ALL_SLOTS, rows)
