"""The runs that suites are made of. Each is described by all that decides it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backchannel.agents.learners.online.training import online_settings
from backchannel.eval.bench.log_edits import Edit
from backchannel.eval.bench.own_code import OwnCode
from backchannel.tasks.base import AnyTask, DataVersion, SupervisedOptions
from backchannel.tasks.registry import task_of_data


@dataclass(frozen=True)
class Start:
    """An agent that imitates labelled data."""

    data: str
    labelled: float | None
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    encoder: str | None = None

    parent = None

    @property
    def task(self) -> AnyTask:
        return task_of_data(self.data)

    @property
    def options(self) -> SupervisedOptions:
        return SupervisedOptions(self.data, self.labelled, self.encoder, self.settings)

    def describe(self, data: DataVersion) -> object:
        settings = self.task.supervised_settings(self.options, data)
        return {"data": self.data, "labelled": self.labelled, "seed": self.seed, "settings": settings}


@dataclass(frozen=True)
class Control:
    """A scripted agent, which shows what the data allows."""

    data: str
    agent: str

    parent = None

    def describe(self, data: DataVersion) -> object:
        return {"data": self.data, "control": self.agent}


@dataclass(frozen=True)
class Logging:
    agent: "Trained"
    dialogs: int | Literal["replay"]
    flips: float = 0.0
    edit: Edit | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """For a replay: samples and feedback."""
    greedy: bool = False
    """For simulated dialogs."""
    answers: int | None = None
    """How many of an SLU replay's answers are kept; by default, all."""
    detector: OwnCode | None = None
    """In place of the usual feedback."""

    @property
    def explores(self) -> bool:
        return self.dialogs != "replay" and not self.greedy

    def describe(self, data: DataVersion) -> object:
        log = [self.dialogs, float(self.flips), self.edit, dict(self.options), self.greedy, self.answers]
        return [self.agent.describe(data), *log, self.detector and self.detector.digest]


@dataclass(frozen=True)
class Learned:
    log: Logging
    learner: str | OwnCode
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def parent(self) -> "Trained":
        return self.log.agent

    @property
    def learner_name(self) -> str:
        return self.learner.name if isinstance(self.learner, OwnCode) else self.learner

    def describe(self, data: DataVersion) -> object:
        if isinstance(self.learner, OwnCode):
            return [self.log.describe(data), self.learner.digest, dict(self.settings)]
        start = start_of(self)
        settings = start.task.learner_settings(start.options, self.learner, self.settings, self.log.explores)
        return [self.log.describe(data), self.learner, settings]


@dataclass(frozen=True)
class Online:
    parent: Start
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self, data: DataVersion) -> object:
        return [
            self.parent.describe(data),
            self.learner,
            online_settings(self.learner, self.settings).model_dump(),
        ]


Trained = Start | Learned | Online
Trial = Trained | Control


def lineage(trial: Trial) -> list[Trial]:
    """From its start to the trial itself."""
    return [trial] if trial.parent is None else [*lineage(trial.parent), trial]


def own_code_of(trial: Trial) -> list[OwnCode]:
    """All that the trial and those before it use."""
    used = [part for step in lineage(trial) if isinstance(step, Learned) for part in (step.learner, step.log.detector)]
    return [part for part in used if isinstance(part, OwnCode)]


def start_of(trial: Trained) -> Start:
    return trial if isinstance(trial, Start) else start_of(trial.parent)


def data_of(trial: Trial) -> str:
    return trial.data if isinstance(trial, Control) else start_of(trial).data
