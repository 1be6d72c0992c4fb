"""The single Gymnasium environments: a batch of one."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary

from backchannel.envs.single_slot import ROW, SingleSlot
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_known
from backchannel.protocols import Detector
from backchannel.simulator.goals import describe_goal
from backchannel.simulator.metrics import SUCCESS_REWARD, failure_bonus, plain_metrics
from backchannel.simulator.single import SUCCEEDED
from backchannel.simulator.state import GOAL_MET, OUT_OF_TURNS, Actions, Observations
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import World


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
        self._slots = SingleSlot(self.world, users, detector)
        self._n_turns: int | None = None
        """None between episodes."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        slot = self._slots
        goal = slot.read_options(options) if options else None
        if seed is not None or not slot.keys.is_seeded:
            super().reset(seed=seed)
            slot.seed(seed, self.np_random)
        self._n_turns = 0
        info: dict[str, Any] = {"success": False, "complete": False}
        if slot.has_detector:
            info["feedback"] = np.nan
        return slot.begin(goal), info

    def step(self, action: Actions) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if self._n_turns is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        slot = self._slots
        observation, ending = slot.take_turn(action)
        self._n_turns += 1
        success = ending == SUCCEEDED
        info: dict[str, Any] = {"success": success, "complete": success or ending == GOAL_MET}
        if slot.has_detector:
            info["feedback"] = slot.feedback
        if not ending:
            return observation, -1.0, False, False, info
        reward = -1.0 + (SUCCESS_REWARD if success else failure_bonus(self._n_turns))
        self._n_turns = None
        if self.render_mode == "human":
            self.render()
        return observation, reward, ending != OUT_OF_TURNS, ending == OUT_OF_TURNS, info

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
        return plain_metrics(self._slots.dialogs.batch.judge(ROW, scoring), scoring)[0]


def load_multiwoz_world(data: str | Path) -> World:
    world = open_world(data)
    if not world.is_multiwoz:
        raise InputError(f"{data} has a schema of its own. Play it in backchannel/Dialog-v0.")
    return world


class MultiWOZEnv(DialogEnv):
    """`DialogEnv` on MultiWOZ's seven domains, with the 209 `backchannel.SYSTEM_ACTS` and the 179 `FEATURES`."""

    _load = staticmethod(load_multiwoz_world)
