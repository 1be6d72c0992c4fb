"""ConvLab-2's fuzzy check that a user's answers fit some entity. It needs strings, so it isn't compiled."""

import functools

from rapidfuzz.distance import Indel

from backchannel.data import ontology as o
from backchannel.simulator import values as v
from backchannel.simulator.state import Record
from backchannel.simulator.user import contradicts
from backchannel.simulator.world import World

_THRESHOLD = 60


@functools.lru_cache(maxsize=1 << 16)
def _resembles(first: str, second: str) -> bool:
    short, long = sorted((first.lower(), second.lower()), key=len)
    windows = (long[start : start + len(short)] for start in range(len(long) - len(short) + 1))
    return any(round(100 * Indel.normalized_similarity(short, window)) >= _THRESHOLD for window in windows)


def is_consistent(world: World, lexicon: v.Lexicon, dialog: Record, domain: int) -> bool:
    wanted, table = dialog["wanted"][domain].copy(), world.table(domain)
    latest_arrival, wanted[o.ARRIVE] = wanted[o.ARRIVE], v.EMPTY  # ConvLab-2 doesn't know of midnight
    rows = world.find(domain, wanted)
    if v.is_time(latest_arrival):
        rows = rows[table[rows, o.ARRIVE] <= latest_arrival]
    if dialog["details"][domain]:
        rows = rows[rows == dialog["first_booked_row"][domain]]
    requested = [] if domain == o.HOSPITAL else o.slots_in(dialog["requests"][domain])
    answers = {slot: int(dialog["answers"][domain, slot]) for slot in requested}
    return any(
        all(_fits(lexicon, slot, answer, row[slot]) for slot, answer in answers.items()) for row in table[rows].tolist()
    )


def _fits(lexicon: v.Lexicon, slot: int, answer: int, truth: int) -> bool:
    if truth == v.UNKNOWN or answer == v.DONTCARE:
        return True
    if slot in (o.LEAVE, o.ARRIVE):
        return not (v.is_time(answer) and contradicts(slot, truth, answer))
    return _resembles(lexicon.decode(answer or v.ASKED), lexicon.decode(truth))
