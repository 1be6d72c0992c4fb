"""The result record: what `evaluate` and `score` report, and what `leaderboard` reads."""

import importlib.metadata
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, NonNegativeInt, PlainSerializer, PlainValidator, PositiveInt, model_validator

from backchannel.agents.metadata import Origin, origin_of
from backchannel.intervals import Interval
from backchannel.simulator.user_presets import Users
from backchannel.tasks.metrics import Metrics
from backchannel.tasks.registry import TaskName, task_named

_BLOCKS = 100


class Column:
    """A number for each dialog or utterance; NaN, or null in JSON, where it is undefined."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.asarray(values, np.float32)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column) and self.plain() == other.plain()

    def __repr__(self) -> str:
        return f"<{len(self.values):,} outcomes>"

    def first(self, count: int) -> "Column":
        return Column(self.values[:count])

    def in_blocks(self) -> "Column":
        """Means over every hundredth case. Two agents' blocks pair as their cases do, and take far less room."""
        blocks = np.arange(len(self.values)) % _BLOCKS
        is_known = np.isfinite(self.values)
        counts = np.bincount(blocks, is_known)
        sums = np.bincount(blocks, np.nan_to_num(self.values))
        return Column(np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0))

    def plain(self) -> list[Any]:
        """Typed loosely, or pydantic would write each whole number as a float."""
        known = np.nan_to_num(self.values).astype(float).round(4)
        values = known.astype(int) if (known % 1 == 0).all() else known
        return list(np.ma.masked_array(values, np.isnan(self.values)).tolist())

    @classmethod
    def parse(cls, values: object) -> "Column":
        if isinstance(values, Column):
            return values
        if not isinstance(values, list) or not all(map(_is_outcome, values)):
            raise ValueError("expected a list of numbers")
        return cls(values)


def _is_outcome(value: object) -> bool:
    if isinstance(value, bool):
        return False
    return value is None or (isinstance(value, int | float) and 0 <= value <= 1e6)


Outcomes = dict[str, Annotated[Column, PlainValidator(Column.parse), PlainSerializer(Column.plain)]]


class DomainSummary(BaseModel):
    count: int
    """Of its dialogs or utterances."""
    success: Interval
    failures: dict[str, int]


class Example(BaseModel):
    """A dialog in words, or an utterance with a wrong answer."""

    episode: int
    goal: list[str]
    turns: list[tuple[str, str]]
    """Who spoke, and what they said."""
    verdict: str
    wrong_turn: int | None = None
    """For a failure, the place in `turns` of the one that went wrong, if that can be told."""
    correction: str | None = None
    """What was wrong with that turn, and what would have been right."""


class Conditions(BaseModel):
    """All that two results must share to be compared."""

    task: TaskName = "dialog"
    data: str
    data_checksum: str
    environment: str | None = None
    """Null for someone else's transcripts."""
    users: Users | None = None
    scoring: str
    scoring_version: int = 1


class Result(Conditions):
    """What `evaluate` and `score` measured. `metrics` has means with 95% intervals. Rates run from 0 to 1."""

    format_version: Literal[1] = 1
    version: str = Field(default_factory=lambda: importlib.metadata.version("backchannel"))
    agent: str
    seed: int | None = None
    count: PositiveInt
    """Of dialogs or utterances; with several trials, of goals."""
    trials: PositiveInt = 1
    """How often each goal was played. `outcomes` has each goal's mean, and `failures` counts every trial."""
    broken: NonNegativeInt = 0
    """Dialogs that a model server broke. They are in no metric, and among no failures."""
    metrics: dict[str, Interval]
    domains: dict[str, DomainSummary]
    failures: dict[str, int]
    command: str | None = None
    """What repeats it; null for an agent or users that only a program can name."""
    training: list[Origin] = []
    """How the agent was made, with the settings, for each seed that the result covers."""
    seed_means: dict[str, list[float | None]] = {}
    """For a suite's row, each training seed's mean; `metrics` and `outcomes` are then means over those seeds."""
    outcomes: Outcomes = {}
    block_outcomes: Outcomes = {}
    """What a published record keeps in place of `outcomes`: see `Column.in_blocks`."""
    examples: list[Example] = []

    @model_validator(mode="after")
    def _check(self) -> "Result":
        for name in self.task_metrics.ranked_by:
            if name not in self.metrics or not 0 <= (self.metrics[name].mean or 0) <= 1:
                raise ValueError(f"the metric {name} must be there, from 0 to 1")
            if self.outcomes and (name not in self.outcomes or len(self.outcomes[name].values) != self.count):
                raise ValueError(f"outcomes must have {self.count:,} values of {name}")
            n_blocks = min(self.count, _BLOCKS)
            if self.block_outcomes and len(self.block_outcomes.get(name, Column([])).values) != n_blocks:
                raise ValueError(f"block_outcomes must have {n_blocks} values of {name}")
        return self

    @property
    def task_metrics(self) -> Metrics:
        return task_named(self.task).metrics

    @property
    def began_with_scripted_demonstrations(self) -> bool:
        return any(origin.demonstrations == "scripted" for origin in self.training)

    def mean(self, metric: str) -> float:
        mean = self.metrics[metric].mean if metric in self.metrics else None
        return np.nan if mean is None else mean

    @property
    def score(self) -> float:
        return float(np.prod([self.mean(metric) for metric in self.task_metrics.ranked_by]))


def training_of(agent: object) -> list[Origin]:
    origin = origin_of(agent)
    return [] if origin is None else [origin]
