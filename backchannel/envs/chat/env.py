"""The Gymnasium environment for agents that talk and call tools."""

import copy
from typing import Any

import gymnasium
import numpy as np

from backchannel.envs.chat.episode import Episode, episode_key
from backchannel.envs.chat.messages import Message
from backchannel.envs.chat.spaces import Messages, Reply
from backchannel.envs.chat.world import ChatWorld
from backchannel.envs.frames import draw_text
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_known
from backchannel.protocols import Detector, detect, require_detector, require_supplied
from backchannel.simulator.metrics import SUCCESS_REWARD, plain_metrics
from backchannel.simulator.state import MAX_TURNS
from backchannel.simulator.user_presets import Users

Info = dict[str, Any]

_SPEAKERS = {"user": "User", "assistant": "Agent", "tool": "Result"}


class ChatEnv(gymnasium.Env[list[Message], object]):
    """The simulated user of `DialogEnv`, for an agent that searches and books through tools and talks in free text.

    ## Action space
    One assistant message in the layout of OpenAI's Chat Completions, or a string. If it has `tool_calls`, their
    results are appended and the user waits. Otherwise the user answers, which ends a turn.

    ## Observation space
    All the messages so far, beginning with a system prompt.

    ## Rewards
    -1 a turn, and 0 for tool calls. At the end, +40 for a success; a failure loses 1 for each turn that it left unused.

    ## Episode end
    Terminated when the user leaves, satisfied or not. Truncated at `max_turns`, or after over 10 messages with tool
    calls in one turn.

    ## Info
    `tools`; `success` and `complete`, false until the end; `failure`, the turn and the cause of a failure at the end;
    and `feedback` (1, 0 or NaN) if there is a detector.

    ## Arguments
    `data` is a data set or a folder with a schema.yaml, `users` a preset or `Users`, and `detector` any `Detector`.
    `reset(options={"goal": ..., "domain_order": ...})` fixes the goal of one episode.

    ## Version history
    v0: the first version.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        data: str = "town",
        users: Users | str = "typical",
        detector: Detector | None = None,
        max_turns: int = MAX_TURNS,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            require_known("render mode", render_mode, self.metadata["render_modes"])
        if require_detector(detector) is not None:
            assert detector is not None
            require_supplied(detector, ("acts", "text", "opinion"), "a chat")
        self.render_mode = render_mode
        self.world = open_world(data)
        self.chat = ChatWorld(self.world, users, max_turns)
        self.observation_space = Messages()
        self.action_space = Reply()
        self._detector = detector
        self._true_tools = self.chat.tools()
        self._tools = copy.deepcopy(self._true_tools)
        self._seed: int | None = None
        self._next_episode = 0
        self._episode: Episode | None = None

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[list[Message], Info]:
        options = options or {}
        for name in options:
            require_known("reset option", name, ("goal", "domain_order"))
        if options and options.get("goal") is None:
            raise InputError('These options need a "goal". Give one, or leave them out.')
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._next_episode = 0
        key = episode_key(self._seed, self._next_episode)
        self._episode = Episode(self.chat, key, options.get("goal"), options.get("domain_order"))
        self._next_episode += 1
        return self._episode.messages(), self._info()

    def step(self, action: object) -> tuple[list[Message], float, bool, bool, Info]:
        episode = self.episode
        if episode.is_over:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset() first.")
        turn = episode.step(action)
        info = self._info()
        if turn is None:
            return episode.messages(), 0.0, False, False, info
        if self._detector is not None:
            info["feedback"] = detect(self._detector, episode.exchange(self._detector.needs, turn.number - 1)).item()
        if not episode.is_over:
            return episode.messages(), -1.0, False, False, info
        failure = episode.failure()
        info |= {"success": failure is None, "complete": episode.is_complete}
        info["failure"] = "" if failure is None else failure.describe()
        bonus = SUCCESS_REWARD if failure is None else turn.number - self.chat.max_turns
        if self.render_mode == "human":
            self.render()
        return episode.messages(), bonus - 1.0, not episode.is_truncated, episode.is_truncated, info

    def _info(self) -> Info:
        if self._tools != self._true_tools:  # the agent changed them; comparing is quicker than copying every time
            self._tools = copy.deepcopy(self._true_tools)
        info = {"tools": list(self._tools), "success": False, "complete": False, "failure": ""}
        if self._detector is not None:
            info["feedback"] = np.nan
        return info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        text = describe(self.episode)
        if self.render_mode == "human":
            print(text)
            return None
        return draw_text(text) if self.render_mode == "rgb_array" else text

    def goal(self) -> dict[str, Any]:
        """The user's goal. It is for people to read: an agent that looks at it is cheating."""
        return self.episode.goal()

    def metrics(self) -> dict[str, Any]:
        """The episode's metrics, as they stand."""
        return plain_metrics(self.episode.outcome().verdicts, "strict")[0]


def describe(episode: Episode) -> str:
    """The goal, the dialog and how it ended, as text."""
    lines = [("Goal", line) for line in episode.chat.english.goal_lines(episode.goal())]
    for message in episode.messages()[1:]:
        if message["content"] or "tool_calls" not in message:
            lines.append((_SPEAKERS[message["role"]], message["content"]))
        for call in message.get("tool_calls", ()):
            lines.append(("Call", "{name}({arguments})".format_map(call["function"])))
    if episode.is_over:
        failure = episode.failure()
        lines.append(("Verdict", "success" if failure is None else failure.describe()))
    return "".join(f"{speaker:8}{_printable(text)}\n" for speaker, text in lines)


def _printable(text: str) -> str:
    """An agent's text can't move a terminal's cursor, or pass for another speaker's line."""
    lines = ("".join(letter if letter.isprintable() else " " for letter in line) for line in text.splitlines())
    return f"\n{'':8}".join(lines)
