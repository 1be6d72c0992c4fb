"""What the single and the vector environment share: slots that each play one episode after another."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backchannel.envs.dialogs import Dialogs
from backchannel.envs.frames import draw_text
from backchannel.envs.seeding import EpisodeKeys
from backchannel.errors import require_known
from backchannel.protocols import Detector, require_detector
from backchannel.simulator import state, streams
from backchannel.simulator.goals import describe_goal, playable_goal
from backchannel.simulator.metrics import describe_cause, final_bonus
from backchannel.simulator.state import Actions, Endings, Observations, Rows
from backchannel.simulator.structs import Memory
from backchannel.simulator.user_presets import Users, resolve_users
from backchannel.simulator.world import World


class Step(NamedTuple):
    observations: Observations
    rewards: NDArray[np.float64]
    endings: Endings
    successes: NDArray[np.bool_]
    feedback: NDArray[np.float32] | None


class Slots:
    """They play the episodes that `evaluate` plays."""

    def __init__(
        self, size: int, world: World, users: Users | str, detector: Detector | None, transcribe: bool
    ) -> None:
        self.dialogs = Dialogs(world, size, resolve_users(users), require_detector(detector))
        self.has_detector = detector is not None
        self.keys = EpisodeKeys(size, streams.EVALUATION)
        self.histories: list[list[bytes]] = [[] for _ in range(size if transcribe else 0)]
        """For each slot, its dialog's state after each turn so far."""

    def read_options(self, options: Mapping[str, Any] | None) -> Memory | None:
        for name in options or ():
            require_known("reset option", name, ("goal", "domain_order"))
        if not options:
            return None
        return playable_goal(self.dialogs.batch, options.get("goal"), options.get("domain_order"))

    def start(self, rows: Rows, goal: Memory | None = None) -> Observations:
        observations = self.dialogs.start(rows, self.keys.draw(rows), goal)
        self._note(rows, fresh=True)
        return observations

    def step(self, rows: Rows, observations: Observations, actions: Actions) -> Step:
        reply = self.dialogs.step(rows, observations, actions)
        self._note(rows, fresh=False)
        rewards = np.full(len(rows), -1.0)
        successes = np.zeros(len(rows), bool)
        ended = reply.endings.nonzero()[0]
        if len(ended):
            verdicts = self.dialogs.batch.judge(rows[ended])
            rewards[ended] += final_bonus(verdicts)
            successes[ended] = verdicts["cause"] == state.OK
        return Step(reply.observations, rewards, reply.endings, successes, reply.feedback)

    def _note(self, rows: Rows, fresh: bool) -> None:
        if self.histories:
            for row in rows.tolist():
                if fresh:
                    self.histories[row] = []
                self.histories[row].append(self.dialogs.batch.memory[row].tobytes())

    def _reopen(self, snapshots: list[bytes]) -> Dialogs:
        """The past states of one dialog, as the rows of a batch."""
        past = Dialogs(self.dialogs.batch.world, len(snapshots), Users())
        past.batch.lexicon = self.dialogs.batch.lexicon
        past.batch.memory[:] = np.frombuffer(b"".join(snapshots), np.uint8).reshape(len(snapshots), -1)
        return past

    def transcript(self, row: int) -> dict[str, Any]:
        """The episode so far, in the layout that `score` reads, with each side's words as well."""
        past = self._reopen(self.histories[row])
        turns = []
        for number in range(len(self.histories[row])):
            system_acts = past.batch.system_acts(number + 1) if number + 1 < len(self.histories[row]) else None
            user = {"user_acts": past.batch.user_acts(number), "user_text": past.user_text(number)}
            focus = past.english.focus(past.batch, number)
            words = "" if system_acts is None else past.english.system_turn(past.batch, number + 1, focus)
            turns.append({**user, "system_acts": system_acts or [], "system_text": words})
        return {
            "initial_goal": describe_goal(past.batch, 0),
            "turns": turns,
            "final_goal": describe_goal(self.dialogs.batch, row),
        }

    def render(self, row: int, mode: str) -> str | NDArray[np.uint8]:
        text = self._describe(row)
        return draw_text(text) if mode == "rgb_array" else text

    def _describe(self, row: int) -> str:
        transcript = self.transcript(row)
        lines = [f"Goal    {line}" for line in self.dialogs.english.goal_lines(transcript["initial_goal"])]
        for turn in transcript["turns"]:
            lines.append(f"User    {turn['user_text']}")
            if turn["system_text"]:
                lines.append(f"System  {turn['system_text']}")
        if self.dialogs.batch.dialog(row).ending:
            cause = self.dialogs.batch.judge(np.array([row]))["cause"][0]
            lines.append(f"Result  {describe_cause(int(cause))}")
        return "\n".join(lines) + "\n"
