"""Database queries: an intersection of sets of rows, one or a few for each constraint.

A set is a bitset. Before it comes a summary, with a bit for each of its words that isn't zero, so that a query
passes over a block of 4,096 rows in one step. It stops as soon as it has counted enough matches.
"""

import numpy as np
from numpy.typing import NDArray

from backchannel.data.dialog_acts import MAX_SLOTS
from backchannel.simulator.bits import bit
from backchannel.simulator.jit import kernel, routine, rule
from backchannel.simulator.lowering import count_bits, first, members, row_of, scratch
from backchannel.simulator.state import NO_ROW
from backchannel.simulator.structs import Memory, Span
from backchannel.simulator.tables import EQUAL, DomainTable, SlotIndex, SlotTable, world_at
from backchannel.simulator.values import UNKNOWN, is_ordered, is_specific

ALL_ROWS = 0
"""The first set of every domain."""
MAX_DIGITS = 3
_MAX_SETS = MAX_DIGITS * MAX_SLOTS


@rule
def _constrains(slot: SlotTable, value: int) -> bool:
    return is_specific(value) if slot.direction == EQUAL else is_ordered(value)


@rule
def _cell_passes(domain: DomainTable, slot: SlotTable, row: int, value: int) -> bool:
    if slot.direction != EQUAL:
        return slot.keys[row] >= slot.direction * value
    cell = slot.cells[row]
    return domain.empty_cells_match if cell == UNKNOWN else cell == value


@rule
def row_passes(domain: DomainTable, row: int, wanted: Span[int], slots: int) -> bool:
    for number in members(slots):
        slot = domain.slots[number]
        if _constrains(slot, wanted[number]) and not _cell_passes(domain, slot, row, wanted[number]):
            return False
    return True


@rule
def _rank(index: SlotIndex, key: int) -> int:
    """How many of the slot's keys are less than `key`."""
    distinct = index.distinct
    guess = index.guesses[key & len(index.guesses) - 1]
    if guess < len(distinct) and distinct[guess] >= key and (guess == 0 or distinct[guess - 1] < key):
        return guess
    low = 0
    high = len(distinct)
    while low < high:
        middle = (low + high) >> 1
        if distinct[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@rule
def _common_bits(domain: DomainTable, sets: Span[int], word: int) -> int:
    common = -1
    for number in sets:
        common &= domain.sets[number * domain.set_size + word]
    return common


@routine
def search(domain: DomainTable, wanted: Span[int], slots: int, start: int, enough: int, found: Span[int]) -> int:
    """Count the rows from the position `start` on that pass `wanted` on `slots`, until there are `enough`.

    As many of the first as fit go into `found`, as positions in `domain.rows_in_order`.
    """
    sets = scratch(_MAX_SETS)
    n_sets = 0
    # A slot with very many ordered values has a set for only some. Rows outside the next stricter set are checked.
    stricter_sets = scratch(MAX_SLOTS)
    rough_slots = 0
    for number in members(slots):
        slot = domain.slots[number]
        index = slot.index
        value = wanted[number]
        if not _constrains(slot, value):
            continue
        rank = _rank(index, value if slot.direction == EQUAL else slot.direction * value)
        if slot.direction != EQUAL:
            step = rank >> index.step_bits
            sets[n_sets] = index.first_set + step
            n_sets += 1
            if step << index.step_bits != rank:
                stricter_sets[count_bits(rough_slots)] = index.first_set + step + 1
                rough_slots |= bit(number)
        elif rank == len(index.distinct) or index.distinct[rank] != value:
            sets[n_sets] = index.unlisted_set
            n_sets += 1
        elif index.n_digits == 1:
            sets[n_sets] = index.first_set + rank
            n_sets += 1
        else:
            base = 1 << index.digit_bits
            for place in range(index.n_digits):
                digit = rank >> place * index.digit_bits & base - 1
                sets[n_sets] = index.first_set + place * base + digit
                n_sets += 1
    if n_sets == 0:
        sets[0] = ALL_ROWS
        n_sets = 1
    sets = first(sets, n_sets)
    stricter_sets = first(stricter_sets, count_bits(rough_slots))

    count = 0
    for block in range(start >> 12, domain.n_blocks):
        for word_in_block in members(_common_bits(domain, sets, block)):
            word = block * 64 + word_in_block
            if word < start >> 6:
                continue
            passing = _common_bits(domain, sets, domain.n_blocks + word)
            if word == start >> 6:
                passing &= -1 << (start & 63)
            if rough_slots:
                for place in members(passing & ~_common_bits(domain, stricter_sets, domain.n_blocks + word)):
                    if not row_passes(domain, domain.rows_in_order[word * 64 + place], wanted, rough_slots):
                        passing &= ~bit(place)
            n_found = count
            for place in members(passing):
                if n_found >= len(found):
                    break
                found[n_found] = word * 64 + place
                n_found += 1
            count += count_bits(passing)
            if count >= enough:
                return count
    return count


@rule
def next_match(domain: DomainTable, wanted: Span[int], slots: int, start: int) -> int:
    """The first position from `start` on whose row passes `wanted` on `slots`, or NO_ROW."""
    found = scratch(1)
    return found[0] if search(domain, wanted, slots, start, 1, found) else NO_ROW


@rule
def is_satisfiable(domain: DomainTable, wanted: Span[int], slots: int) -> bool:
    return domain.n_rows == 0 or next_match(domain, wanted, slots, 0) != NO_ROW


@kernel
def find_all(worlds: Memory, number: int, wanted: NDArray[np.int32], rows: NDArray[np.int32]) -> int:
    """Put the rows that pass `wanted` on any column into `rows`, and count them. Both are matrices of one row."""
    domain = world_at(worlds, 0).domains[number]
    values = row_of(wanted, 0)
    found = row_of(rows, 0)
    count = 0
    for position in first(found, search(domain, values, domain.searchable, 0, domain.n_rows, found)):
        row = domain.rows_in_order[position]
        if row_passes(domain, row, values, domain.attributes & ~domain.searchable):
            found[count] = row
            count += 1
    return count
