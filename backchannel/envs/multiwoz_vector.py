"""The vector environment: one kernel call steps every dialog."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.episodes import Slots
from backchannel.envs.protocols import Detector
from backchannel.envs.sim import state
from backchannel.envs.sim.batch import check_actions
from backchannel.envs.sim.observation import N_FEATURES
from backchannel.envs.sim.state import Array
from backchannel.envs.users import Users
from backchannel.errors import InputError, require_known, require_range
from backchannel.limits import MAX_BATCH_SIZE, count_threads


class MultiWOZVectorEnv(VectorEnv[Array, Array, Array]):
    """`MultiWOZEnv`, many at once. A dialog that has ended restarts on the next step, which ignores its action.

    `threads` splits each step; that pays from a few thousand dialogs on.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        data: str = "town",
        users: Users | str = "typical",
        detector: Detector | None = None,
        render_mode: str | None = None,
        threads: int = 1,
    ) -> None:
        require_range("num_envs", num_envs, 1, MAX_BATCH_SIZE)
        if render_mode is not None:
            require_known("render mode", render_mode, self.metadata["render_modes"])
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_observation_space, self.single_action_space = MultiBinary(N_FEATURES), MultiBinary(N_ACTS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._slots = Slots(num_envs, data, users, detector, transcribe=render_mode is not None)
        self._rows = np.arange(num_envs)
        self._shards = np.array_split(self._rows, min(count_threads(threads, detector), num_envs))
        self._pool = ThreadPoolExecutor(len(self._shards)) if len(self._shards) > 1 else None
        self._observations = np.zeros((num_envs, N_FEATURES), np.int8)
        self._endings = np.zeros(num_envs, np.int8)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        goal = self._slots.read_options(options)
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InputError(f"Expected one seed, or one for each of the {self.num_envs} environments.")
            for row, own_seed in enumerate(seed):
                self._slots.seed(self._rows[row : row + 1], own_seed)
        elif seed is not None or not self._slots.is_seeded:
            super().reset(seed=seed)
            self._slots.seed(self._rows, int(self.np_random.integers(2**63)) if seed is None else seed)
        self._observations = self._slots.start(self._rows, goal)
        self._endings[:] = state.ONGOING
        return self._observations.copy(), self._infos(np.zeros(self.num_envs, bool), np.full(self.num_envs, np.nan))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._slots.is_seeded:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        actions = check_actions(actions, (self.num_envs, N_ACTS))
        rewards, successes = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        feedback = np.full(self.num_envs, np.nan)

        def step_shard(shard: Array) -> None:
            has_ended = self._endings[shard] != state.ONGOING
            ended, going = shard[has_ended], shard[~has_ended]
            if len(going):
                *results, detected = self._slots.step(going, self._observations[going], actions[going])
                self._observations[going], rewards[going], self._endings[going], successes[going] = results
                feedback[going] = np.nan if detected is None else detected
            if len(ended):
                self._observations[ended], self._endings[ended] = self._slots.start(ended), state.ONGOING

        list((self._pool.map if self._pool else map)(step_shard, self._shards))
        truncated = self._endings == state.OUT_OF_TURNS
        terminated = (self._endings != state.ONGOING) & ~truncated
        return self._observations.copy(), rewards, terminated, truncated, self._infos(successes, feedback)

    def _infos(self, successes: Array, feedback: Array) -> dict[str, Any]:
        infos = {"success": successes, "complete": self._endings == state.GOAL_MET}
        if self._slots.has_detector:
            infos["feedback"] = feedback
        return {**infos, **{f"_{name}": np.ones(self.num_envs, bool) for name in infos}}

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._slots.render(row) for row in range(self.num_envs)) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        if self._pool:
            self._pool.shutdown()
