"""Building the sets of rows that `search` intersects.

A slot that is compared for equality has a set for each value. With too many values for that, a value's rank is split
into digits, and each digit has its sets. An ordered slot has a set of the rows from each value up or, with too many,
from every so-manyth value up.
"""

import math

import numpy as np
from numpy.typing import NDArray

from backchannel.simulator.cells import Values
from backchannel.simulator.tables import EQUAL, DomainTable, SlotIndex

MAX_ROWS_IN_FILE_ORDER = 16_384
"""A larger table is searched in the order of its constraints' values, which puts a query's matches together."""

_MOST_SETS = 128
_WORDS_FOR_MORE_SETS = 1 << 16
"""A slot of a small table may have as many more sets as fit in these."""

_MOST_GUESSED_BETWEEN = 4096

Sets = NDArray[np.uint64]


def _guesses(distinct: Values) -> NDArray[np.intp]:
    """A column's values are mostly consecutive, or times close together, so their lowest bits seldom collide."""
    is_dense = len(distinct) > 0 and int(distinct[-1]) - int(distinct[0]) < _MOST_GUESSED_BETWEEN
    keys = np.arange(distinct[0], distinct[-1] + 1) if is_dense else distinct
    guesses = np.zeros(1 << len(keys).bit_length(), np.intp)
    guesses[keys % len(guesses)] = np.searchsorted(distinct, keys)
    return guesses


class IndexBuilder:
    def __init__(self, n_rows: int, sort_keys: list[Values], empty_cells_match: bool) -> None:
        """`sort_keys` are the searched columns, the most important first."""
        is_sorted = n_rows > MAX_ROWS_IN_FILE_ORDER and sort_keys
        self._order = np.lexsort(sort_keys[::-1]) if is_sorted else np.arange(n_rows)
        self._empty_cells_match = empty_cells_match
        self._n_words = math.ceil(n_rows / 64)
        self._most_sets = max(_MOST_SETS, _WORDS_FOR_MORE_SETS // self._n_words)
        self._parts: list[Sets] = []
        self._add(self._sets(np.zeros(n_rows, np.intp), np.arange(n_rows), 1))  # all rows

    def _sets(self, numbers: NDArray[np.intp], positions: NDArray[np.intp], n_sets: int) -> Sets:
        """Each position is put into the set of its number."""
        words = np.zeros(n_sets * self._n_words, np.uint64)
        bits = np.uint64(1) << (positions & 63).astype(np.uint64)
        np.add.at(words, numbers * self._n_words + (positions >> 6), bits)
        return words.reshape(n_sets, self._n_words)

    def _add(self, sets: Sets) -> int:
        first = sum(map(len, self._parts))
        in_use = np.pad(sets != 0, [(0, 0), (0, -self._n_words % 64)])
        summaries = np.packbits(in_use, axis=1, bitorder="little").view(np.uint64)
        self._parts.append(np.hstack([summaries, sets]))
        return first

    def add_slot(self, index: SlotIndex, direction: int, keys: Values, is_empty: NDArray[np.bool_]) -> None:
        positions = np.flatnonzero(~is_empty[self._order])
        distinct, ranks = np.unique(keys[self._order[positions]], return_inverse=True)
        wildcards = np.flatnonzero(is_empty[self._order] & self._empty_cells_match)
        in_every_set = self._sets(np.zeros_like(wildcards), wildcards, 1)
        index.store("distinct", distinct)
        index.store("guesses", _guesses(distinct))
        index.unlisted_set = self._add(in_every_set)
        index.first_set = index.unlisted_set + 1
        if direction == EQUAL:
            rank_bits = max(len(distinct) - 1, 1).bit_length()
            fits = len(distinct) <= self._most_sets
            index.n_digits = 1 if fits else math.ceil(rank_bits / (_MOST_SETS - 1).bit_length())
            index.digit_bits = math.ceil(rank_bits / index.n_digits)
            base = 1 << index.digit_bits
            for place in range(index.n_digits):
                digits = ranks >> place * index.digit_bits & base - 1
                n_sets = base if place < index.n_digits - 1 else int(digits.max(initial=0)) + 1
                self._add(self._sets(digits, positions, n_sets) | in_every_set)
        else:
            index.step_bits = (max(len(distinct) - 1, 0) // self._most_sets).bit_length()
            steps = self._sets(ranks >> index.step_bits, positions, (len(distinct) >> index.step_bits) + 2)
            self._add(np.bitwise_or.accumulate(steps[::-1])[::-1] | in_every_set)

    def finish(self, domain: DomainTable) -> None:
        domain.n_blocks = math.ceil(self._n_words / 64)
        domain.set_size = domain.n_blocks + self._n_words
        domain.store("sets", np.vstack(self._parts).view(np.int64))
        domain.store("rows_in_order", self._order)
