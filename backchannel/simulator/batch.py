"""A batch of dialogs: the one Python object in front of the kernels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backchannel.data.dialog_acts import INTENTS, Act
from backchannel.errors import InputError, require_known
from backchannel.simulator import engine, published, strict
from backchannel.simulator.acts import domain_of, intent_of, slot_of, value_of
from backchannel.simulator.state import (
    WRONG_ANSWER,
    Actions,
    ActList,
    Dialog,
    Endings,
    Keys,
    Observations,
    Rows,
    Statuses,
    Verdicts,
)
from backchannel.simulator.structs import WORD, Memory
from backchannel.simulator.world import World

SCORINGS = ("strict", "convlab2", "gdpl")

FinishingKernel = Callable[[Memory, Memory, Memory, Keys, Memory, Memory, Statuses], None]
"""Takes the world, the users' style, the dialogs, the keys and a blank dialog, and fills in verdicts and statuses."""


def require_scoring(world: World, scoring: str) -> None:
    require_known("scoring", scoring, SCORINGS)
    if scoring != "strict" and not world.is_multiwoz:
        raise InputError(f"The {scoring} scoring is defined only on MultiWOZ's schema. Use strict for {world.name}.")


def check_actions(actions: Any, shape: tuple[int, ...], names: Sequence[str]) -> Actions:
    """Compiled code trusts its input, so every action passes through here first. `names` are the acts."""
    try:
        array = np.asarray(actions)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"An action is an array of {len(names)} zeros and ones. encode_action makes one from the acts' names."
        )
    if array.shape != shape:
        raise InputError(
            f"Expected actions of shape {shape}, with a 0 or 1 for each system act, but got {array.shape}."
        )
    is_bytes = array.dtype.itemsize == 1
    if not (array.view(np.uint8).max(initial=0) <= 1 if is_bytes else ((array == 0) | (array == 1)).all()):
        first = tuple(np.argwhere((array != 0) & (array != 1))[0])
        raise InputError(f"An action holds only zeros and ones, but {names[first[-1]]} is {array[first]}.")
    return np.require(array.view(np.int8) if is_bytes else array, np.int8, ["C_CONTIGUOUS", "WRITEABLE"])


class Batch:
    def __init__(self, world: World, size: int) -> None:
        self.world = world
        self.lexicon = world.lexicon.fork()
        self.memory: Memory = np.zeros((size, world.blank_dialog.size), np.uint8)
        self._header_dtype = Dialog.dtype(world.blank_dialog.size)
        self._n_features = len(world.vocabulary.features)
        self.clear()

    @property
    def headers(self) -> NDArray[np.void]:
        """The plain numbers of every `Dialog`, such as `headers["cues"]`."""
        return self.memory.view(self._header_dtype)[:, 0]

    def clear(self) -> None:
        fresh_bytes = self.world.tables.domains[len(self.world.ontology.domains) - 1].values.end * WORD
        self.memory[:, :fresh_bytes] = self.world.blank_dialog[:, :fresh_bytes]

    def dialog(self, row: int) -> Dialog:
        return Dialog.at(self.memory, row)

    def start(self, rows: Rows, keys: Keys, goal: Memory | None = None) -> Observations:
        """Begin an episode in each of `rows`, on `goal` or else its own, and return the observations."""
        observations = np.empty((len(rows), self._n_features), np.int8)
        template = self.world.blank_dialog if goal is None else goal
        engine.start(self.world.memory, self.memory, rows, keys, template, observations)
        return observations

    def step(self, style: Memory, rows: Rows, checked_actions: Actions) -> tuple[Observations, Endings]:
        """Return the next observations, and how each dialog has ended, if it has."""
        if checked_actions.shape != (len(rows), len(self.world.vocabulary.acts)):
            raise InputError(f"These actions aren't over the acts of {self.world.name}. Use an agent made for it.")
        observations = np.empty((len(rows), self._n_features), np.int8)
        endings = np.empty(len(rows), np.int8)
        engine.step(self.world.memory, style, self.memory, rows, checked_actions, observations, endings)
        return observations, endings

    def judge(self, rows: Rows, scoring: str = "strict") -> Verdicts:
        excused = np.zeros(len(rows), np.int64)
        if scoring == "strict":
            return self._judge(rows, scoring, excused)
        require_scoring(self.world, scoring)
        verdicts = self._judge(rows, scoring, excused)
        doubtful = np.argwhere(verdicts["domains"] == WRONG_ANSWER).tolist()
        if not doubtful:
            return verdicts
        from backchannel.simulator.fuzzy import is_consistent

        for index, domain in doubtful:
            if is_consistent(self.world, self.lexicon, self.dialog(rows[index]).domains[domain], domain):
                excused[index] |= 1 << domain
        return self._judge(rows, scoring, excused)

    def _judge(self, rows: Rows, scoring: str, excused: NDArray[np.int64]) -> Verdicts:
        memory, statuses = self.blank_verdicts(len(rows))
        if scoring == "strict":
            strict.judge_strictly(self.world.memory, self.memory, rows, memory, statuses)
        else:
            as_gdpl = scoring == "gdpl"
            published.judge_as_published(self.world.memory, self.memory, rows, memory, statuses, as_gdpl, excused)
        return self._as_verdicts(memory, statuses)

    def finish(self, kernel: FinishingKernel, style: Memory, keys: Keys) -> Verdicts:
        """Play an episode for each key from start to end, and judge it strictly. The rows are used in turn."""
        memory, statuses = self.blank_verdicts(len(keys))
        kernel(self.world.memory, style, self.memory, keys, self.world.blank_dialog, memory, statuses)
        return self._as_verdicts(memory, statuses)

    def blank_verdicts(self, count: int) -> tuple[Memory, Statuses]:
        memory = np.zeros((count, self.world.verdict_dtype.itemsize), np.uint8)
        return memory, np.zeros((count, len(self.world.ontology.domains)), np.int8)

    def _as_verdicts(self, memory: Memory, statuses: Statuses) -> Verdicts:
        verdicts = memory.view(self.world.verdict_dtype)[:, 0]
        verdicts["domains"] = statuses
        return verdicts

    def user_acts(self, row: int) -> list[Act]:
        return self._decode_all(self.dialog(row).said)

    def system_acts(self, row: int) -> list[Act]:
        return self._decode_all(self.dialog(row).system_acts)

    def _decode_all(self, acts: ActList) -> list[Act]:
        return [self._decode(act) for act in acts.room.array()[: acts.count].tolist()]

    def _decode(self, act: int) -> Act:
        domain = self.world.ontology.domain(domain_of(act))
        slot = slot_of(act)
        value = self.lexicon.decode(value_of(act), (domain.number, slot))
        return INTENTS[intent_of(act)], domain.label, domain.label_of(slot), value
