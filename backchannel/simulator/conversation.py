"""The system's side of one dialog with an outside user, ConvLab-2's or a person: our tracker and value filling."""

from collections.abc import Sequence

import numpy as np

from backchannel.data.dialog_acts import Act
from backchannel.simulator import engine
from backchannel.simulator.batch import check_actions
from backchannel.simulator.recorded import Listener, Recording, refers_back
from backchannel.simulator.state import Actions, Observations
from backchannel.simulator.world import World


class Conversation:
    def __init__(self, world: World) -> None:
        self._recording = Recording(world, 1)
        self._world = world
        self.batch = self._recording.batch
        self._listener = Listener(self.batch)
        self.reset()

    def reset(self, key: int = 0) -> None:
        """`key` decides the values of domains with no table, such as which taxi comes."""
        self.batch.clear()
        self.batch.dialog(0).key = key
        self._stated: dict[str, dict[str, str]] = {}
        self.cues = 0

    @property
    def topic(self) -> str:
        return self._world.ontology.domain(self.batch.dialog(0).topic).label

    def _resolved(self, act: Act) -> Act:
        """ "The same day" is the day that the user gave last, for the domain that it names or else for another."""
        intent, domain, slot, value = act
        if intent.lower() == "inform":
            stated = self._stated.setdefault(slot, {})
            if refers_back(self._world, str(value)):
                words = str(value).lower().split()
                sources = [name for name in stated if name.lower() in words] or [n for n in stated if n != domain]
                value = stated[(sources or [*stated])[-1]] if stated else "dontcare"
            stated.pop(domain, None)
            stated[domain] = value
        return intent, domain, slot, str(value)

    def hear(self, acts: Sequence[Act]) -> Observations:
        """Track a user turn, and return the observation."""
        self._recording.add_turn(0, self._listener.hear([self._resolved(act) for act in acts]), None)
        observations, cues = self._recording.replay()
        self.cues = int(cues[0])
        return observations[0]

    def say(self, action: Actions) -> list[Act]:
        """Give an action its values, and track it."""
        acts = self._world.vocabulary.acts
        actions = np.atleast_2d(check_actions(action, (len(acts),), acts))
        engine.answer(self._world.memory, self.batch.memory, actions)
        return self.batch.system_acts(0)
