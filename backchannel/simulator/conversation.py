"""The system's side of one dialog with an outside user, ConvLab-2's or a person: our tracker and value filling."""

from collections.abc import Sequence

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.corpus import Act
from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator import engine, state
from backchannel.simulator.batch import check_actions
from backchannel.simulator.recorded import Listener, Recording
from backchannel.simulator.state import Array
from backchannel.simulator.world import World


class Conversation:
    def __init__(self, world: World) -> None:
        self._recording = Recording(world, 1)
        self._batch, self._listener = self._recording.batch, Listener(self._recording.batch)
        self.reset()

    def reset(self, key: int = 0) -> None:
        """`key` decides which taxi comes."""
        self._batch.dialogs[:] = state.blank_dialogs(1)
        self._batch.dialogs["key"] = key
        self._stated: dict[str, dict[str, str]] = {}
        self.cues = 0

    @property
    def topic(self) -> str:
        return o.ACT_DOMAINS[int(self._batch.dialogs["topic"][0])]

    def _resolved(self, act: Act) -> Act:
        """ "The same day" is the day that the user gave last, for the domain that it names or else for another."""
        intent, domain, slot, value = act
        if intent.lower() == "inform":
            stated, words = self._stated.setdefault(slot, {}), str(value).lower().split()
            if "same" in words:
                sources = [name for name in stated if name.lower() in words] or [n for n in stated if n != domain]
                value = stated[(sources or [*stated])[-1]] if stated else "dontcare"
            stated.pop(domain, None)
            stated[domain] = value
        return intent, domain, slot, str(value)

    def hear(self, acts: Sequence[Act]) -> Array:
        """Track a user turn, and return the observation."""
        self._recording.add_turn(0, self._listener.hear([self._resolved(act) for act in acts]), None)
        observations, cues = self._recording.replay()
        self.cues = int(cues[0])
        return observations[0]

    def say(self, action: Array) -> list[Act]:
        """Give an action its values, and track it."""
        engine.answer(self._batch.world.record, self._batch.dialogs, np.atleast_2d(check_actions(action, (N_ACTS,))))
        return self._batch.system_acts(0)
