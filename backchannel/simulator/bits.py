"""Sets of slots and of rows are bit masks."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from backchannel.data import ontology
from backchannel.simulator.jit import rule


def masks(slots_by_domain: tuple[tuple[int, ...], ...]) -> Any:
    return np.array([ontology.slot_mask(slots) for slots in slots_by_domain])


SEARCHABLE = masks(ontology.SEARCH_SLOTS)
DETAILS = masks(ontology.DETAIL_SLOTS)
REQUESTABLE = masks(ontology.REQUEST_SLOTS)
ATTRIBUTES = masks(ontology.ATTRIBUTE_SLOTS)


@intrinsic
def count_bits(_context: Any, mask: Any) -> Any:
    return mask(mask), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@rule
def lowest_bit(mask: int) -> int:
    return count_bits((mask & -mask) - 1)


@rule
def has(mask: int, bit: int) -> bool:
    return (mask >> bit) & 1 == 1


@rule
def nth_bit(mask: int, n: int) -> int:
    for _ in range(n):
        mask &= mask - 1
    return lowest_bit(mask)
