"""The runs that suites are made of. Each is described by all that decides it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backchannel.agents.learners import registry as dialog_registry
from backchannel.agents.learners.supervised import Supervised
from backchannel.agents.online.training import online_settings
from backchannel.agents.slu import registry as slu_registry
from backchannel.agents.slu.training import choose_supervised
from backchannel.data.catalog import is_dialog_data


@dataclass(frozen=True)
class Start:
    """An agent that imitates labelled data."""

    data: str
    labelled: float | None
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    encoder: str | None = None

    parent = None

    def describe(self) -> Any:
        if is_dialog_data(self.data):
            settings = Supervised.defaults.changed(self.settings).model_dump()
        else:
            architecture, chosen = choose_supervised(self.data, self.encoder, self.settings)
            settings = architecture.model_dump() | chosen.model_dump()
        return {"data": self.data, "labelled": self.labelled, "seed": self.seed, "settings": settings}


@dataclass(frozen=True)
class Logging:
    agent: "Trial"
    dialogs: int | Literal["replay"]
    flips: float = 0.0
    shuffled: bool = False
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """For a replay: samples and feedback."""

    def describe(self) -> Any:
        return [self.agent.describe(), self.dialogs, float(self.flips), self.shuffled, *sorted(self.options.items())]


@dataclass(frozen=True)
class Learned:
    log: Logging
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def parent(self) -> "Trial":
        return self.log.agent

    def describe(self) -> Any:
        start = start_of(self)
        if is_dialog_data(start.data):
            recipe = dialog_registry.find_recipe(self.learner, self.log.dialogs != "replay")
        else:
            recipe = slu_registry.find_recipe(
                self.learner, choose_supervised(start.data, start.encoder, start.settings)[0]
            )
        return [self.log.describe(), self.learner, recipe.choose(self.settings).model_dump()]


@dataclass(frozen=True)
class Online:
    parent: Start
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self) -> Any:
        return [self.parent.describe(), self.learner, online_settings(self.learner, self.settings).model_dump()]


Trial = Start | Learned | Online


def lineage(trial: Trial) -> list[Trial]:
    """From its start to the trial itself."""
    return [trial] if trial.parent is None else [*lineage(trial.parent), trial]


def start_of(trial: Trial) -> Start:
    return trial if isinstance(trial, Start) else start_of(trial.parent)
