"""The one slot of a single environment. A turn takes under a microsecond, so each line of Python here counts."""

from typing import Any

import numpy as np

from backchannel.envs.episodes import Slots
from backchannel.protocols import Detector
from backchannel.simulator.batch import check_actions
from backchannel.simulator.single import NOT_AN_ACTION, step_one
from backchannel.simulator.state import Observations
from backchannel.simulator.structs import Memory
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import World

ROW = np.arange(1)
_KEYS_AT_ONCE = 64
_BYTE = np.dtype(np.int8)


class SingleSlot(Slots):
    def __init__(self, world: World, users: Users | str, detector: Detector | None) -> None:
        super().__init__(1, world, users, detector, transcribe=True)
        self._acts = world.vocabulary.acts
        self._action_shape = (len(self._acts),)
        self._verdicts, self._statuses = self.dialogs.batch.blank_verdicts(1)
        self._observations = np.zeros((1, world.vocabulary.n_features), np.int8)
        self._upcoming_keys = np.zeros(0, np.uint64)
        self._n_started = 0
        self.feedback = np.nan

    def seed(self, seed: int | None, random: np.random.Generator) -> None:
        self.keys.seed(ROW, seed, random)
        self._n_started = len(self._upcoming_keys)

    def begin(self, goal: Memory | None) -> Observations:
        if self._n_started == len(self._upcoming_keys):
            self._upcoming_keys = self.keys.draw_ahead(0, _KEYS_AT_ONCE)
            self._n_started = 0
        keys = self._upcoming_keys[self._n_started : self._n_started + 1]
        self._n_started += 1
        self._observations = self.dialogs.start(ROW, keys, goal)
        self.histories[0] = [self.dialogs.batch.memory.tobytes()]
        return self._observations[0].copy()

    def take_turn(self, action: Any) -> tuple[Observations, int]:
        """The next observation, and one of the endings of `step_one`."""
        is_plain = type(action) is np.ndarray and action.dtype is _BYTE and action.shape == self._action_shape
        if not (is_plain and action.flags.carray):
            action = check_actions(action, self._action_shape, self._acts)
        actions = action[None]
        dialogs = self.dialogs
        batch = dialogs.batch
        before = self._observations.copy() if self.has_detector else None
        ending = step_one(
            batch.world.memory, dialogs.style, batch.memory, actions, self._observations, self._verdicts, self._statuses
        )
        if ending == NOT_AN_ACTION:
            check_actions(action, self._action_shape, self._acts)  # says which act is wrong
        self.histories[0].append(batch.memory.tobytes())
        if before is not None:
            feedback = dialogs.feedback(ROW, before, actions, self._observations.copy())
            self.feedback = np.nan if feedback is None else feedback.item()
        return self._observations[0].copy(), ending
