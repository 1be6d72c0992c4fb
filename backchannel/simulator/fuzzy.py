"""ConvLab-2's fuzzy check that a user's answers fit some entity. It needs strings, so it isn't compiled."""

import functools

from rapidfuzz.distance import Indel

from backchannel.simulator import values as v
from backchannel.simulator.lexicon import Lexicon
from backchannel.simulator.lowering import members
from backchannel.simulator.state import DomainState
from backchannel.simulator.tables import SlotTable
from backchannel.simulator.user import contradicts
from backchannel.simulator.world import World

_THRESHOLD = 60


@functools.lru_cache(maxsize=1 << 16)
def _resembles(first: str, second: str) -> bool:
    short, long = sorted((first.lower(), second.lower()), key=len)
    windows = (long[start : start + len(short)] for start in range(len(long) - len(short) + 1))
    return any(round(100 * Indel.normalized_similarity(short, window)) >= _THRESHOLD for window in windows)


def is_consistent(world: World, lexicon: Lexicon, state: DomainState, domain: int) -> bool:
    table = world.tables.domains[domain]
    wanted = state.wanted.array().copy()
    # ConvLab-2 doesn't know of midnight, and compares clock readings as they stand.
    deadlines = [slot.number for slot in world.ontology.domains[domain].constraints if slot.settings.after]
    wanted[deadlines] = v.EMPTY
    rows = world.find(domain, wanted)
    for slot in deadlines:
        if v.is_ordered(state.wanted[slot]):
            rows = rows[world.column(domain, slot)[rows] <= state.wanted[slot]]
    if state.details:
        rows = rows[rows == state.first_booked_row]
    for slot in members(0 if table.published.ignores_answers else state.requests):
        truths = world.column(domain, slot)[rows].tolist()
        fits = {truth: _fits(lexicon, table.slots[slot], state.answers[slot], truth) for truth in set(truths)}
        rows = rows[[position for position, truth in enumerate(truths) if fits[truth]]]
    return len(rows) > 0


def _fits(lexicon: Lexicon, slot: SlotTable, answer: int, truth: int) -> bool:
    if truth == v.UNKNOWN or answer == v.DONTCARE:
        return True
    if slot.direction:
        return not (v.is_ordered(answer) and contradicts(slot, truth, answer))
    return _resembles(lexicon.decode(answer or v.ASKED), lexicon.decode(truth))
