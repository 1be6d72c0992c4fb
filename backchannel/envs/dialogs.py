"""Simulated dialogs with their users and, if wanted, a detector that listens in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backchannel.language.nlg import English, Focus, Phrase, plain
from backchannel.protocols import ActsSeen, Detector, Exchange, Wording, detect, require_supplied
from backchannel.simulator import streams
from backchannel.simulator.batch import Batch
from backchannel.simulator.state import Actions, Endings, Keys, Observations, Rows
from backchannel.simulator.structs import Memory
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import World

ENVIRONMENT = "backchannel/MultiWOZ-v0"
"""The version rises with any change of behaviour, never with speed."""
DIALOG_ENVIRONMENT = "backchannel/Dialog-v0"


def environment_of(world: World) -> str:
    """The name that logs and results give to where their dialogs were played."""
    return ENVIRONMENT if world.is_multiwoz else DIALOG_ENVIRONMENT


class Reply(NamedTuple):
    observations: Observations
    endings: Endings
    feedback: NDArray[np.float32] | None


class Dialogs:
    def __init__(self, world: World, size: int, users: Users, detector: Detector | None = None) -> None:
        if detector is not None:
            require_supplied(detector, ("acts", "text", "opinion"), "the simulator")
        self.batch = Batch(world, size)
        self.english = English(world)
        self.style = users.style()
        self._detector = detector
        self._needs = () if detector is None else detector.needs
        self._texts: list[list[str]] = [[] for _ in range(size if "text" in self._needs else 0)]
        self._focuses: dict[int, Focus] = {}

    def start(self, rows: Rows, keys: Keys, goal: Memory | None = None) -> Observations:
        observations = self.batch.start(rows, keys, goal)
        if self._texts:
            for row in rows.tolist():
                self._texts[row] = [self.user_text(row)]
                self._focuses[row] = self.english.focus(self.batch, row)
        return observations

    def step(self, rows: Rows, observations: Observations, checked_actions: Actions) -> Reply:
        next_observations, endings = self.batch.step(self.style, rows, checked_actions)
        return Reply(next_observations, endings, self.feedback(rows, observations, checked_actions, next_observations))

    def feedback(
        self, rows: Rows, observations: Observations, actions: Actions, next_observations: Observations
    ) -> NDArray[np.float32] | None:
        """The detector's, on the turn that was just taken."""
        if self._detector is None:
            return None
        dialogs = self.batch.headers
        needs = self._needs
        seen = ActsSeen(observations, actions, next_observations, dialogs["cues"][rows])
        exchange = Exchange(
            keys=streams.turn_keys(dialogs["key"][rows], dialogs["turn"][rows], streams.DETECTOR),
            acts=seen if "acts" in needs else None,
            text=[self._continue_text(row) for row in rows.tolist()] if "text" in needs else None,
            opinion=self.opinions(rows) if "opinion" in needs else None,
        )
        return detect(self._detector, exchange)

    def opinions(self, rows: Rows) -> NDArray[np.bool_]:
        return np.equal(self.batch.headers["complaints"][rows], 0)

    def user_phrase(self, row: int) -> Phrase:
        return self.english.user_turn(self.batch, row)

    def user_text(self, row: int) -> str:
        return plain(self.user_phrase(row))

    def _continue_text(self, row: int) -> Wording:
        texts = self._texts[row]
        texts += [self.english.system_turn(self.batch, row, self._focuses[row]), self.user_text(row)]
        self._focuses[row] = self.english.focus(self.batch, row)
        return Wording(texts[-3], texts[-2], texts[-1], tuple(texts[:-3]))
