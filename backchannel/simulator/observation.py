"""The observation: named bits that the tracker's state sets."""

from collections.abc import Iterable, Sequence

import numpy as np

from backchannel.data import ontology as o
from backchannel.errors import InputError
from backchannel.simulator import tracker
from backchannel.simulator.acts import N_KINDS, kind_of, make_act
from backchannel.simulator.bits import has, lowest_bit
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.state import Array, Record

_names: list[str] = []


def _add(names: Iterable[str]) -> int:
    first = len(_names)
    _names.extend(names)
    return first


def _add_by_slot(prefix: str, slots_by_domain: Sequence[Iterable[int]]) -> Array:
    bits = np.full((o.N_DOMAINS, 32), -1)
    for domain, slots in enumerate(slots_by_domain):
        for slot in slots:
            bits[domain, slot] = _add([f"{prefix}:{o.ACT_DOMAINS[domain]}-{o.ACT_SLOTS[slot]}"])
    return bits


_BELIEF = [search + details for search, details in zip(o.SEARCH_SLOTS, o.DETAIL_SLOTS, strict=True)]
_REQUESTS = [slots + (o.REF,) * bool(details) for slots, details in zip(o.REQUEST_SLOTS, o.DETAIL_SLOTS, strict=True)]
_MOVES = (*range(o.NO_BOOK + 1), o.REQMORE)
_COUNTS = {"0": 0, "1": 1, "2": 2, "3": 3, "4": 4, "5+": 5}
_TRAIN_COUNTS = {"0": 0, "1-2": 1, "3-5": 3, "6-10": 6, "11-40": 11, "41+": 41}

INFORMS = _add_by_slot("informs", [(*slots, o.NO_SLOT) for slots in _BELIEF])
ASKS = _add_by_slot("asks", _REQUESTS)
ANY_CHOICE = _add(["any_choice"])
NOT_BOOKING = _add(["not_booking"])
CLOSING = _add(["closing"])
STATED = _add_by_slot("stated", _BELIEF)
OPEN = _add_by_slot("open", _REQUESTS)
TOPIC = _add(f"topic:{name}" for name in o.ACT_DOMAINS[: o.N_DOMAINS])
MATCHES = _add(f"matches:{name}" for name in _COUNTS)
TRAINS = _add(f"trains:{name}" for name in _TRAIN_COUNTS)
OFFERED = _add(["offered"])
DETAILS_COMPLETE = _add(["details_complete"])
UNAVAILABLE = _add(["unavailable"])
BOOKED = _add(["booked"])
_FIRST_MOVE = _add(f"system:{o.INTENTS[intent]}" for intent in _MOVES)

FEATURES = tuple(_names)
N_FEATURES = len(FEATURES)


def _bits_of_user_acts() -> Array:
    bits = np.full(N_KINDS, -1, np.int16)
    for domain in range(o.N_DOMAINS):
        for intent, by_slot in ((o.INFORM, INFORMS), (o.REQUEST, ASKS)):
            bits[make_act(intent, domain, 0, 0) + np.arange(32)] = by_slot[domain]
        bits[make_act(o.INFORM, domain, o.CHOICE, 0)] = ANY_CHOICE
        bits[make_act(o.INFORM, domain, o.NOT_BOOKING, 0)] = NOT_BOOKING
    return bits


def _bits_of_counts(first: int, lowest_counts: dict[str, int]) -> Array:
    return first + np.searchsorted(list(lowest_counts.values()), np.arange(_MOST_COUNTED + 1), side="right") - 1


_MOST_COUNTED = max(_TRAIN_COUNTS.values())
_USER_ACT_BITS = _bits_of_user_acts()
_COUNT_BITS = np.array([_bits_of_counts(MATCHES, _COUNTS), _bits_of_counts(TRAINS, _TRAIN_COUNTS)])
_MOVE_BITS = np.array([_FIRST_MOVE + _MOVES.index(intent) if intent in _MOVES else -1 for intent in range(16)])


@rule
def _set_bits(observation: Array, bits: Array, mask: int) -> None:
    while mask:
        bit = bits[lowest_bit(mask)]
        mask &= mask - 1
        if bit >= 0:
            observation[bit] = 1


@rule
def observe(world: Record, dialog: Record, observation: Array) -> None:
    for bit in range(N_FEATURES):
        observation[bit] = 0
    for index in range(dialog.n_said):
        bit = _USER_ACT_BITS[kind_of(dialog.said[index])]
        if bit >= 0:
            observation[bit] = 1
    # The corpus marks thanks only in turns that say nothing else, so thanks in passing sets no bit.
    observation[CLOSING] = dialog.cues & (tracker.THANKED | tracker.LEFT) != 0 and not dialog.cues & tracker.SAID_MORE
    for domain in range(o.N_DOMAINS):
        _set_bits(observation, STATED[domain], wide(dialog.stated[domain]))
        _set_bits(observation, OPEN[domain], wide(dialog.open_requests[domain]))
    _set_bits(observation, _MOVE_BITS, wide(dialog.system_moves))
    topic = wide(dialog.topic)
    if topic == o.GENERAL:
        return
    observation[TOPIC + topic] = 1
    if topic != o.TAXI:
        count = min(tracker.count_matches(world, dialog, topic), _MOST_COUNTED)
        observation[_COUNT_BITS[wide(topic == o.TRAIN), count]] = 1
    observation[OFFERED] = has(dialog.offered, topic)
    observation[DETAILS_COMPLETE] = tracker.has_all_details(dialog, topic)
    observation[UNAVAILABLE] = tracker.is_unavailable(dialog, topic)
    observation[BOOKED] = has(dialog.referenced, topic)


def topics(observations: Array) -> Array:
    return observations[..., TOPIC : TOPIC + o.N_DOMAINS].argmax(axis=-1)


def as_rows(observations: Array) -> Array:
    """One observation or many, as the rows that compiled agents trust."""
    array = np.asarray(observations)
    if array.shape[-1:] != (N_FEATURES,):
        raise InputError(f"An observation has {N_FEATURES} bits, but got an array of shape {array.shape}.")
    return np.require(array.reshape(-1, N_FEATURES), np.int8, ["C_CONTIGUOUS", "WRITEABLE"])
