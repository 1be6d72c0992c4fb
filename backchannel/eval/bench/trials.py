"""The runs that suites are made of. Each is described by all that decides it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from backchannel.agents.demonstrations import draw_labelled
from backchannel.agents.learners.dialog import registry as dialog_registry
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.learners.online.training import online_settings
from backchannel.agents.learners.slu import registry as slu_registry
from backchannel.agents.learners.slu.training import choose_supervised
from backchannel.data.catalog import is_dialog_data
from backchannel.eval.bench.log_edits import Edit


@dataclass(frozen=True)
class Start:
    """An agent that imitates labelled data."""

    data: str
    labelled: float | None
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    encoder: str | None = None

    parent = None

    def describe(self, n_utterances: int) -> Any:
        if is_dialog_data(self.data):
            settings = Supervised.defaults.changed(self.settings).model_dump()
        else:
            n_labelled = len(draw_labelled(np.arange(n_utterances), self.labelled, self.seed))
            architecture, chosen = choose_supervised(self.data, self.encoder, self.settings, n_labelled)
            settings = architecture.model_dump() | chosen.model_dump()
        return {"data": self.data, "labelled": self.labelled, "seed": self.seed, "settings": settings}


@dataclass(frozen=True)
class Logging:
    agent: "Trial"
    dialogs: int | Literal["replay"]
    flips: float = 0.0
    edit: Edit | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """For a replay: samples and feedback."""
    greedy: bool = False
    """For simulated dialogs."""
    answers: int | None = None
    """How many of an SLU replay's answers are kept; by default, all."""

    @property
    def explores(self) -> bool:
        return self.dialogs != "replay" and not self.greedy

    def describe(self, n_utterances: int) -> Any:
        log = [self.dialogs, float(self.flips), self.edit, dict(self.options), self.greedy, self.answers]
        return [self.agent.describe(n_utterances), *log]


@dataclass(frozen=True)
class Learned:
    log: Logging
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def parent(self) -> "Trial":
        return self.log.agent

    def describe(self, n_utterances: int) -> Any:
        start = start_of(self)
        if is_dialog_data(start.data):
            recipe = dialog_registry.find_learner(self.learner, self.log.explores)
        else:
            recipe = slu_registry.find_learner(
                self.learner, choose_supervised(start.data, start.encoder, start.settings)[0]
            )
        return [self.log.describe(n_utterances), self.learner, recipe.resolve_settings(self.settings).model_dump()]


@dataclass(frozen=True)
class Online:
    parent: Start
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self, n_utterances: int) -> Any:
        return [
            self.parent.describe(n_utterances),
            self.learner,
            online_settings(self.learner, self.settings).model_dump(),
        ]


Trial = Start | Learned | Online


def lineage(trial: Trial) -> list[Trial]:
    """From its start to the trial itself."""
    return [trial] if trial.parent is None else [*lineage(trial.parent), trial]


def start_of(trial: Trial) -> Start:
    return trial if isinstance(trial, Start) else start_of(trial.parent)
