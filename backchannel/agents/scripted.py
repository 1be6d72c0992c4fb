"""Agents that follow fixed rules. Like any agent, they see only the observation."""

from collections.abc import Callable

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.vocabulary import N_ACTS, act_name, find_act
from backchannel.simulator import observation as seen
from backchannel.simulator.bits import REQUESTABLE, SEARCHABLE, lowest_bit
from backchannel.simulator.engine import take_turn
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.state import ONGOING, Array

_NO_ACT = -1


def _entry(domain: int, intent: str, slot: int) -> int:
    found = find_act(act_name(o.ACT_DOMAINS[domain], intent, o.ACT_SLOTS[slot]))
    return _NO_ACT if found is None or o.act_slot(domain, o.ACT_SLOTS[slot]) != slot else found


def entries(intent: str) -> Array:
    """The first-ranked act of one intent, by domain and slot; -1 where the vocabulary has none."""
    return np.array([[_entry(domain, intent, slot) for slot in range(o.NO_SLOT + 1)] for domain in range(o.N_DOMAINS)])


INFORM, REQUEST = entries("Inform"), entries("Request")
BOOK, NO_BOOK = _entry(o.BOOKING, "Book", o.REF), _entry(o.BOOKING, "NoBook", o.NO_SLOT)
_BYE = _entry(o.GENERAL, "bye", o.NO_SLOT)
# The vocabulary has no NoOffer for trains, where a choice of zero says the same.
_NO_OFFER = np.maximum(
    entries("NoOffer")[:, o.NO_SLOT], np.where(np.arange(o.N_DOMAINS) == o.TRAIN, INFORM[:, o.CHOICE], -1)
)
_INTRODUCTION = INFORM[:, o.NAME].copy()
_INTRODUCTION[[o.HOSPITAL, o.TAXI]] = INFORM[[o.HOSPITAL, o.TAXI], [o.DEPARTMENT, o.CAR]]
_INTRODUCTION[o.TRAIN] = _entry(o.TRAIN, "OfferBook", o.NO_SLOT)
_NEEDED = np.zeros(o.N_DOMAINS, np.int64)
_NEEDED[[o.TAXI, o.TRAIN]] = SEARCHABLE[[o.TAXI, o.TRAIN]] & ~(1 << o.LEAVE | 1 << o.ARRIVE)


@rule
def _take_where(observation: Array, action: Array, slots: int, bits: Array, wanted: int, acts: Array) -> bool:
    """Take the act of each slot whose bit is as wanted, and say whether there was any."""
    took = False
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        if observation[bits[slot]] == wanted:
            action[acts[slot]] = 1
            took = True
    return took


@rule
def _respond(observation: Array, action: Array, topic: int) -> None:
    if observation[seen.MATCHES] or observation[seen.TRAINS]:
        if _NO_OFFER[topic] != _NO_ACT:
            action[_NO_OFFER[topic]] = 1
        return
    answered = _take_where(observation, action, REQUESTABLE[topic], seen.OPEN[topic], 1, INFORM[topic])
    if observation[seen.UNAVAILABLE]:
        action[NO_BOOK] = 1
    elif observation[seen.DETAILS_COMPLETE]:
        action[BOOK] = 1
    elif not answered and not _take_where(observation, action, _NEEDED[topic], seen.STATED[topic], 0, REQUEST[topic]):
        action[_INTRODUCTION[topic]] = 1
        action[INFORM[o.TAXI, o.PHONE]] = topic == o.TAXI


@rule
def _decide(observation: Array, action: Array) -> None:
    if observation[seen.CLOSING]:
        action[_BYE] = 1
        return
    for topic in range(o.N_DOMAINS):
        if observation[seen.TOPIC + topic]:
            _respond(observation, action, topic)


@kernel
def _expert_actions(observations: Array, actions: Array) -> None:
    for row in range(len(observations)):
        _decide(observations[row], actions[row])


@kernel
def _expert_finishes(worlds: Array, styles: Array, dialogs: Array, rows: Array, observations: Array) -> None:
    action = np.empty(N_ACTS, np.int8)
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        dialog, observation = dialogs[rows[index]], observations[index]
        while dialog.ending == ONGOING:
            action[:] = 0
            _decide(observation, action)
            take_turn(worlds[0], styles[0], dialog, action, observation)


class Expert:
    """Answers what was asked, books when it has the details, and says nothing more."""

    thread_safe = True

    @property
    def finishing_kernel(self) -> Callable[..., None] | None:
        """Plays whole dialogs without a return to Python. A subclass has its own `act`, so it gets none."""
        return _expert_finishes if type(self) is Expert else None

    def act(self, observations: Array) -> Array:
        rows = seen.as_rows(observations)
        actions = np.zeros((len(rows), N_ACTS), np.int8)
        _expert_actions(rows, actions)
        return actions.reshape(*np.shape(observations)[:-1], N_ACTS)


def everything_about_first_match() -> Array:
    """For each domain, the action that informs every attribute."""
    actions = np.zeros((o.N_DOMAINS, N_ACTS), np.int8)
    for domain, slots in enumerate(o.ATTRIBUTE_SLOTS):
        acts = INFORM[domain, list(o.REQUEST_SLOTS[domain] if domain == o.TAXI else slots)]
        actions[domain, acts[acts != _NO_ACT]] = 1
    return actions


class Recite(Expert):
    """Says everything about the first match. It succeeds, which is why success alone can't rank agents."""

    _RECITALS = everything_about_first_match()

    def act(self, observations: Array) -> Array:
        actions, observations = super().act(observations), np.asarray(observations)
        found = 1 - (observations[..., [seen.MATCHES]] | observations[..., [seen.TRAINS]])
        return actions | self._RECITALS[seen.topics(observations)] * found.astype(np.int8)


class Silent:
    thread_safe = True

    def act(self, observations: Array) -> Array:
        return np.zeros((*np.shape(observations)[:-1], N_ACTS), np.int8)


class Random:
    """Takes each act by chance, three a turn on average."""

    thread_safe = True

    def __init__(self, seed: int = 0) -> None:
        self._generator = np.random.default_rng(seed)

    def probabilities(self, observations: Array) -> Array:
        return np.full((*np.shape(observations)[:-1], N_ACTS), 3 / N_ACTS, np.float32)

    def act(self, observations: Array) -> Array:
        """For an environment of your own. `evaluate` and `log` draw from each episode's stream instead."""
        probabilities = self.probabilities(observations)
        return (self._generator.random(probabilities.shape) < probabilities).astype(np.int8)


SCRIPTED = {"expert": Expert, "recite": Recite, "random": Random, "silent": Silent}
