"""A batch of dialogs: the one Python object in front of the kernels."""

from typing import Any

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.corpus import Act
from backchannel.data.vocabulary import N_ACTS, SYSTEM_ACTS
from backchannel.errors import InputError, require_known
from backchannel.simulator import engine, published, state, strict
from backchannel.simulator.acts import domain_of, intent_of, slot_of, value_of
from backchannel.simulator.observation import N_FEATURES
from backchannel.simulator.state import Array
from backchannel.simulator.world import World

SCORINGS = ("strict", "convlab2", "gdpl")

_BLANK = state.blank_dialogs(1).view(np.int64)


def check_actions(actions: Any, shape: tuple[int, ...]) -> Array:
    """Compiled code trusts its input, so every action passes through here first."""
    try:
        array = np.asarray(actions)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"An action is an array of {N_ACTS} zeros and ones. backchannel.encode_action makes one from names."
        )
    if array.shape != shape:
        raise InputError(
            f"Expected actions of shape {shape}, with a 0 or 1 for each system act, but got {array.shape}."
        )
    is_bytes = array.dtype.itemsize == 1
    if not (array.view(np.uint8).max(initial=0) <= 1 if is_bytes else ((array == 0) | (array == 1)).all()):
        first = tuple(np.argwhere((array != 0) & (array != 1))[0])
        raise InputError(f"An action holds only zeros and ones, but {SYSTEM_ACTS[first[-1]]} is {array[first]}.")
    return np.require(array.view(np.int8) if is_bytes else array, np.int8, ["C_CONTIGUOUS", "WRITEABLE"])


class Batch:
    def __init__(self, world: World, size: int) -> None:
        self.world = world
        self.lexicon = world.lexicon.fork()
        self.dialogs = state.blank_dialogs(size)
        self._words = self.dialogs.view(np.int64).reshape(size, state.DIALOG.itemsize // 8)

    def start(self, rows: Array, keys: Array, goal: Array | None = None) -> Array:
        """Begin an episode in each of `rows`, on `goal` or else its own, and return the observations."""
        observations = np.empty((len(rows), N_FEATURES), np.int8)
        template = _BLANK if goal is None else goal.view(np.int64)
        engine.start(self.world.record, self.dialogs, self._words, rows, keys, template, observations)
        return observations

    def step(self, style: Array, rows: Array, checked_actions: Array) -> tuple[Array, Array]:
        """Return the next observations, and how each dialog has ended, if it has."""
        observations, endings = np.empty((len(rows), N_FEATURES), np.int8), np.empty(len(rows), np.int8)
        engine.step(self.world.record, style, self.dialogs, rows, checked_actions, observations, endings)
        return observations, endings

    def judge(self, rows: Array, scoring: str = "strict") -> Array:
        require_known("scoring", scoring, SCORINGS)
        if scoring == "strict":
            verdicts = np.zeros(len(rows), state.VERDICT)
            strict.judge_strictly(self.world.record, self.dialogs, rows, verdicts)
            return verdicts
        excused = np.zeros(len(rows), np.int64)
        verdicts = self._judge_as_published(rows, scoring, excused)
        doubtful = np.argwhere(verdicts["domains"] == state.WRONG_ANSWER).tolist()
        if not doubtful:
            return verdicts
        from backchannel.simulator.fuzzy import is_consistent

        for index, domain in doubtful:
            excused[index] |= is_consistent(self.world, self.lexicon, self.dialogs[rows[index]], domain) << domain
        return self._judge_as_published(rows, scoring, excused)

    def _judge_as_published(self, rows: Array, scoring: str, excused: Array) -> Array:
        verdicts = np.zeros(len(rows), state.VERDICT)
        published.judge_as_published(self.world.record, self.dialogs, rows, verdicts, scoring == "gdpl", excused)
        return verdicts

    def snapshot(self, row: int) -> bytes:
        return self._words[row].tobytes()

    def user_acts(self, row: int) -> list[Act]:
        dialog = self.dialogs[row]
        return self.decode(dialog["said"][: dialog["n_said"]])

    def system_acts(self, row: int) -> list[Act]:
        dialog = self.dialogs[row]
        return self.decode(dialog["system_acts"][: dialog["n_system_acts"]])

    def decode(self, acts: Array) -> list[Act]:
        decode = self.lexicon.decode
        return [
            (o.INTENTS[intent_of(act)], o.ACT_DOMAINS[domain_of(act)], o.ACT_SLOTS[slot_of(act)], decode(value_of(act)))
            for act in acts.tolist()
        ]
