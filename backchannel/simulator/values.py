"""Values as integers. `Lexicon` maps text to them and back."""

from backchannel.data.dialog_acts import MAX_ROWS
from backchannel.simulator.jit import rule

MINUTES_A_DAY = 24 * 60

EMPTY, DONTCARE, NONE, UNKNOWN, ASKED, ANY = range(6)
"""NONE says that there is no such entity; UNKNOWN, that the entity lacks the value."""
FIRST_TIME = 16  # clock times, by the minute, over two days
FIRST_STRING = FIRST_TIME + 2 * MINUTES_A_DAY
FIRST_NUMBER = 1 << 29  # whole numbers, such as a count of matches
FIRST_REFERENCE = FIRST_NUMBER + MAX_ROWS + 1
FIRST_QUANTITY = 1 << 30  # the dates and numbers of ordered slots, in their order


@rule
def is_specific(value: int) -> bool:
    """Neither empty nor a wildcard."""
    return value > DONTCARE


def is_string(value: int) -> bool:
    return FIRST_STRING <= value < FIRST_NUMBER


@rule
def is_ordered(value: int) -> bool:
    """A time, date or number that compares with others of its slot as the integers do."""
    return FIRST_TIME <= value < FIRST_STRING or value >= FIRST_QUANTITY
