"""Sets of slots, domains and rows are bit masks."""

from collections.abc import Iterable

from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import members


def mask_of(numbers: Iterable[int]) -> int:
    return sum(bit(number) for number in set(numbers))


@rule
def bit(number: int) -> int:
    """The set of that one number. It is empty from 64 on, where the pseudo-slots and pseudo-domains are."""
    return 1 << number if number < 64 else 0


@rule
def has(mask: int, number: int) -> bool:
    return mask & bit(number) != 0


@rule
def nth_member(mask: int, n: int) -> int:
    for member in members(mask):
        if n == 0:
            return member
        n -= 1
    return 0
