"""Agents that follow fixed rules. Like any agent, they see only the observation.

Each is made for one schema, MultiWOZ's unless it is given a world. `for_world` fits it to another.
"""

import copy
import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from backchannel.data import dialog_acts as da
from backchannel.data.features import Features
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Ontology
from backchannel.data.vocabulary import Vocabulary
from backchannel.simulator.batch import FinishingKernel
from backchannel.simulator.observation import as_rows
from backchannel.simulator.script import decide_all, finish_dialogs, write_script
from backchannel.simulator.state import Actions, Observations
from backchannel.simulator.world import World

_RANDOM_ACTS_A_TURN = 3


class Repertoire:
    """What the scripted agents know of a schema."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.features = Features(ontology)
        self.vocabulary = Vocabulary(ontology.act_names, self.features.names)
        self.n_acts = len(ontology.acts)
        self.n_features = len(self.features.names)
        self.script = write_script(ontology, self.features)
        self.no_matches = sorted({counts[0] for counts in self.features.counts if counts})
        self.recitals = np.zeros((len(ontology.domains), self.n_acts), np.int8)
        """For each domain, the action that says everything about the first match."""
        for domain in ontology.domains:
            facts = domain.attributes if domain.has_table else domain.requests
            entries = {ontology.entry(da.INFORM, domain.number, slot.number) for slot in facts}
            self.recitals[domain.number, list(entries - {da.ABSENT})] = 1


_repertoire = functools.lru_cache(maxsize=16)(Repertoire)


class ScriptedAgent:
    thread_safe = True
    repertoire = _repertoire(MULTIWOZ)

    def __init__(self, world: World | None = None) -> None:
        if world is not None:
            self.repertoire = _repertoire(world.ontology)

    def for_world(self, world: World) -> Self:
        fitted = copy.copy(self)
        fitted.repertoire = _repertoire(world.ontology)
        return fitted

    def act(self, observations: Observations) -> Actions:
        raise NotImplementedError

    def _shape_of_actions(self, observations: Observations) -> tuple[int, ...]:
        return *np.shape(observations)[:-1], self.repertoire.n_acts


class Expert(ScriptedAgent):
    """Answers what was asked, books when it has the details, and says nothing more."""

    @property
    def finishing_kernel(self) -> FinishingKernel | None:
        """A subclass has its own `act`, so it gets none."""
        return self._finish if type(self) is Expert else None

    def _finish(self, *arrays: NDArray[Any]) -> None:
        finish_dialogs(self.repertoire.script, np.zeros((1, self.repertoire.n_acts), np.int8), *arrays)

    def act(self, observations: Observations) -> Actions:
        repertoire = self.repertoire
        array = np.asarray(observations)
        rows = as_rows(array, repertoire.n_features)
        actions = np.zeros((len(rows), repertoire.n_acts), np.int8)
        decide_all(repertoire.script, rows, actions)
        return actions[0] if array.ndim == 1 else actions.reshape(self._shape_of_actions(array))


class Recite(Expert):
    """Says everything about the first match. It succeeds, which is why success alone can't rank agents."""

    def act(self, observations: Observations) -> Actions:
        actions = super().act(observations)
        observations = np.asarray(observations)
        found = ~observations[..., self.repertoire.no_matches].any(axis=-1, keepdims=True)
        return actions | self.repertoire.recitals[self.repertoire.features.topic_of(observations)] * found


class Silent(ScriptedAgent):
    def act(self, observations: Observations) -> Actions:
        return np.zeros(self._shape_of_actions(observations), np.int8)


class Random(ScriptedAgent):
    """Takes each act by chance, three a turn on average."""

    def __init__(self, seed: int = 0, world: World | None = None) -> None:
        super().__init__(world)
        self._generator = np.random.default_rng(seed)

    def probabilities(self, observations: Observations) -> NDArray[np.float32]:
        return np.full(self._shape_of_actions(observations), _RANDOM_ACTS_A_TURN / self.repertoire.n_acts, np.float32)

    def act(self, observations: Observations) -> Actions:
        """For an environment of your own. `evaluate` and `log` draw from each episode's stream instead."""
        probabilities = self.probabilities(observations)
        return (self._generator.random(probabilities.shape) < probabilities).astype(np.int8)


SCRIPTED: dict[str, type[ScriptedAgent]] = {"expert": Expert, "recite": Recite, "random": Random, "silent": Silent}
