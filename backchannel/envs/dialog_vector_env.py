"""The vector environment: one kernel call steps every dialog."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from backchannel.envs.dialog_env import load_multiwoz_world
from backchannel.envs.episodes import Slots
from backchannel.envs.seeding import Seeds, read_seeds, with_masks
from backchannel.envs.worlds import open_world
from backchannel.errors import require_known, require_range
from backchannel.limits import MAX_BATCH_SIZE, count_threads
from backchannel.protocols import Detector
from backchannel.simulator import state
from backchannel.simulator.batch import check_actions
from backchannel.simulator.state import Actions, Observations, Rows
from backchannel.simulator.user_presets import Users

Flags = NDArray[np.bool_]


class DialogVectorEnv(VectorEnv[Observations, Actions, NDArray[Any]]):
    """`DialogEnv`, many at once. A dialog that has ended restarts on the next step, which ignores its action.

    `threads` splits each step; that pays from a few thousand dialogs on.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": 1,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _load = staticmethod(open_world)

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
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.world = self._load(data)
        self.acts = self.world.vocabulary.acts
        self.features = self.world.vocabulary.features
        self.single_observation_space = MultiBinary(len(self.features))
        self.single_action_space = MultiBinary(len(self.acts))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._slots = Slots(num_envs, self.world, users, detector, transcribe=render_mode is not None)
        self._rows = np.arange(num_envs)
        self._shards = np.array_split(self._rows, min(count_threads(threads, detector), num_envs))
        self._pool = ThreadPoolExecutor(len(self._shards)) if len(self._shards) > 1 else None
        self._observations = np.zeros((num_envs, len(self.features)), np.int8)
        self._endings = np.zeros(num_envs, np.int8)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        mask, options = self._slots.keys.read_mask(options)
        goal = self._slots.read_options(options)
        seeds = read_seeds(seed, self.num_envs)
        super().reset(seed=seeds if isinstance(seeds, int) else None)
        rows = self._rows[mask]
        self._slots.keys.seed(rows, seeds, self.np_random)
        self._observations[rows] = self._slots.start(rows, goal)
        self._endings[rows] = state.ONGOING
        infos = self._infos(np.zeros(self.num_envs, bool), np.full(self.num_envs, np.nan), mask)
        return self._observations.copy(), infos

    def step(self, actions: Actions) -> tuple[Observations, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        if not self._slots.keys.is_seeded:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        actions = check_actions(actions, (self.num_envs, len(self.acts)), self.acts)
        rewards = np.zeros(self.num_envs)
        successes = np.zeros(self.num_envs, bool)
        feedback = np.full(self.num_envs, np.nan)

        def step_shard(shard: Rows) -> None:
            has_ended = self._endings[shard] != state.ONGOING
            ended = shard[has_ended]
            going = shard[~has_ended]
            if len(going):
                step = self._slots.step(going, self._observations[going], actions[going])
                self._observations[going] = step.observations
                self._endings[going] = step.endings
                rewards[going] = step.rewards
                successes[going] = step.successes
                feedback[going] = np.nan if step.feedback is None else step.feedback
            if len(ended):
                self._observations[ended] = self._slots.start(ended)
                self._endings[ended] = state.ONGOING

        list((self._pool.map if self._pool else map)(step_shard, self._shards))
        truncated = self._endings == state.OUT_OF_TURNS
        terminated = (self._endings != state.ONGOING) & ~truncated
        infos = self._infos(successes, feedback, np.ones(self.num_envs, bool))
        return self._observations.copy(), rewards, terminated, truncated, infos

    def _infos(self, successes: Flags, feedback: NDArray[np.float64], mask: Flags) -> dict[str, Any]:
        infos: dict[str, NDArray[Any]] = {"success": successes, "complete": mask & (self._endings == state.GOAL_MET)}
        if self._slots.has_detector:
            infos["feedback"] = feedback
        return with_masks(infos, mask)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self._slots.render(row, self.render_mode) for row in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        if self._pool:
            self._pool.shutdown()


class MultiWOZVectorEnv(DialogVectorEnv):
    """`MultiWOZEnv`, many at once."""

    _load = staticmethod(load_multiwoz_world)
