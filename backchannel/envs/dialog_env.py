"""The single Gymnasium environments: a batch of one."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary
from numpy.typing import NDArray

from backchannel.envs.episodes import Slots
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_known
from backchannel.protocols import Detector
from backchannel.simulator import state
from backchannel.simulator.batch import check_actions
from backchannel.simulator.goals import describe_goal
from backchannel.simulator.metrics import plain_metrics
from backchannel.simulator.state import Actions, Observations
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import World

_ROW = np.arange(1)


class DialogEnv(gymnasium.Env[Observations, Actions]):
    """A simulated user who wants information and bookings in the domains of a schema.

    ## Action space
    `MultiBinary`: any set of the acts that `acts` names. The environment fills in their values.

    ## Observation space
    `MultiBinary`, with the bits that `features` names.

    ## Rewards
    -1 a turn. At the end, +40 for a strict success; a failure loses 1 for each of the 20 turns that it left unused.

    ## Episode end
    Terminated when the user leaves, satisfied or not. Truncated at the 20th system turn.

    ## Info
    `success` and `complete`, false until the end, and `feedback` (1, 0 or NaN) if there is a detector.

    ## Arguments
    `data` is a data set or a folder with a schema.yaml, `users` a preset or `Users`, and `detector` any `Detector`.
    `reset(options={"goal": ..., "domain_order": ...})` fixes the goal of one episode.

    ## Version history
    v0: the first version.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}  # noqa: RUF012
    _load = staticmethod(open_world)

    def __init__(
        self,
        data: str = "town",
        users: Users | str = "typical",
        detector: Detector | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            require_known("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.world = self._load(data)
        self.acts = self.world.vocabulary.acts
        self.features = self.world.vocabulary.features
        self.encode_action = self.world.vocabulary.encode_action
        self.decode_action = self.world.vocabulary.decode_action
        self.observation_space = MultiBinary(len(self.features))
        self.action_space = MultiBinary(len(self.acts))
        self._slots = Slots(1, self.world, users, detector, transcribe=True)
        self._observations: Observations | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        goal = self._slots.read_options(options)
        super().reset(seed=seed)
        self._slots.keys.seed(_ROW, seed, self.np_random)
        self._observations = self._slots.start(_ROW, goal)
        return self._observations[0].copy(), self._info(False, False, None)

    def step(self, action: Actions) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if self._observations is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        actions = check_actions(action, (len(self.acts),), self.acts)[None]
        observations, rewards, endings, successes, feedback = self._slots.step(_ROW, self._observations, actions)
        ending = endings.item()
        self._observations = observations if ending == state.ONGOING else None
        if ending and self.render_mode == "human":
            self.render()
        info = self._info(successes.item(), ending == state.GOAL_MET, feedback)
        truncated = ending == state.OUT_OF_TURNS
        return observations[0].copy(), rewards.item(), bool(ending) and not truncated, truncated, info

    def _info(self, success: bool, complete: bool, feedback: NDArray[np.float32] | None) -> dict[str, Any]:
        info: dict[str, Any] = {"success": success, "complete": complete}
        if self._slots.has_detector:
            info["feedback"] = np.nan if feedback is None else feedback.item()
        return info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        rendered = self._slots.render(0, self.render_mode)
        if self.render_mode == "human":
            print(rendered)
            return None
        return rendered

    def goal(self) -> dict[str, Any]:
        """The user's goal as it stands. It is for people to read: an agent that looks at it is cheating."""
        return describe_goal(self._slots.dialogs.batch, 0)

    def transcript(self) -> dict[str, Any]:
        """The episode so far, in the layout that `score` reads."""
        return self._slots.transcript(0)

    def metrics(self, scoring: str = "strict") -> dict[str, Any]:
        """The episode's metrics, as they stand."""
        return plain_metrics(self._slots.dialogs.batch.judge(_ROW, scoring), scoring)[0]


def load_multiwoz_world(data: str | Path) -> World:
    world = open_world(data)
    if not world.is_multiwoz:
        raise InputError(f"{data} has a schema of its own. Play it in backchannel/Dialog-v0.")
    return world


class MultiWOZEnv(DialogEnv):
    """`DialogEnv` on MultiWOZ's seven domains, with the 209 `backchannel.SYSTEM_ACTS` and the 179 `FEATURES`."""

    _load = staticmethod(load_multiwoz_world)
