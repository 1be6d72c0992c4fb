"""What a task supplies to the commands, which are written once for all tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from backchannel.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from backchannel.agents.learners.run import TrainingRun
    from backchannel.agents.metadata import TrainedAgent
    from backchannel.arrays import Bools, Ints
    from backchannel.feedback.logs.columns import LogFormat
    from backchannel.feedback.logs.format import Log, Manifest
    from backchannel.feedback.logs.import_source import ImportSource
    from backchannel.feedback.ope.estimators import WeightedTurns
    from backchannel.protocols import Detector
    from backchannel.simulator.user_presets import Users
    from backchannel.tabular import Row
    from backchannel.tasks.metrics import Metrics
    from backchannel.tasks.results import Example, Result

_EXPORTED_AT_ONCE = 2048

AgentT = TypeVar("AgentT", contravariant=True)
TrainedT = TypeVar("TrainedT", bound="TrainedAgent")

Settings = Mapping[str, Any]
"""Changes to a learner's default settings, by name."""
Exporter = Callable[["pa.RecordBatch"], Iterable[dict[str, Any]]]
"""Turns a block of a log's rows into JSON objects that `import` reads back."""


@dataclass(frozen=True)
class DataVersion:
    checksum: str
    size: int = 0
    """How many examples there are to train on."""


@dataclass(frozen=True)
class SupervisedOptions:
    """The arguments of `train` that say what is learned."""

    data: str
    labelled: float | None = None
    encoder: str | None = None
    settings: Settings | None = None


@dataclass(frozen=True)
class ChatOptions:
    """The arguments of `evaluate`, `log_dialogs` and `human_export` that are about playing in words."""

    as_chat: bool = False
    trials: int = 1
    concurrency: int | None = None
    max_turns: int | None = None
    resume: bool = True
    progress: bool = False
    reference: str | None = None
    """The text that the agent was loaded by, if it wasn't given as an object."""

    def changed(self) -> list[str]:
        """The flags that were given, of those that mean nothing to another task."""
        names = ("trials", "concurrency", "max_turns")
        return [f"--{name.replace('_', '-')}" for name in names if getattr(self, name) != getattr(ChatOptions, name)]


@dataclass(frozen=True)
class LoggingOptions:
    """The arguments that `log_dialogs` and `log_replay` share."""

    detector: Detector
    users: Users
    seed: int
    threads: int | None
    device: str = "cpu"
    chat: ChatOptions = field(default_factory=ChatOptions)


@dataclass(frozen=True)
class EvaluationOptions:
    """The arguments of `evaluate`."""

    dialogs: int
    seed: int
    users: Users
    user: str = "agenda"
    scoring: str | None = None
    threads: int | None = None
    device: str = "cpu"
    batch_size: int | None = None
    chat: ChatOptions = field(default_factory=ChatOptions)


class Evaluation(NamedTuple):
    result: Result
    flags: Mapping[str, object] | None
    """Those of the command that repeats it, besides --data and --scoring. None if no command can."""


class Transcripts(NamedTuple):
    """Dialogs in words, for judges."""

    examples: list[Example]
    data: str
    environment: str


class LogRows(NamedTuple):
    """The rows of a new log, made as they are written."""

    blocks: Iterable[pa.Table]
    n_blocks: int | None = None
    """For a progress bar."""
    while_writing: Callable[[], AbstractContextManager[None]] = nullcontext
    """Gives the context to write the log in."""


class Importer(NamedTuple):
    """Reads the task's own columns from a user's file."""

    columns: Sequence[str]
    """The names that it reads, besides those that every task has."""
    convert: Callable[[list[list[Row]]], dict[str, Any]]
    """From the rows of some episodes to the log's columns."""
    block_rows: int = 128
    """About how many rows `convert` gets. So few stay in the processor's cache, which makes reading far quicker."""


@dataclass(frozen=True)
class DemoPlan:
    labelled: float
    dialogs: int | None = None
    """How many to log. None stands for a replay, and an evaluation on the test set."""


class Task(Protocol[AgentT, TrainedT]):
    """Binds a task's data, agents, learners, log rows and metrics.

    `AgentT` is what it takes as an agent, and `TrainedT` what its training makes. Subclass it to get the defaults.
    Every command loads this class, so its methods import torch and pyarrow only when they are called.
    """

    name: str
    """As in the registry, and in logs, checkpoints and results."""
    metrics: Metrics
    advice: Mapping[str, str] = {}
    """For each command that doesn't take this task's logs, what to do instead."""

    # Data

    data_names: Sequence[str]
    """The first is for agents that learned from no data."""
    data_noun: str
    """As in "this needs SLU data"."""

    def reads(self, path: Path) -> bool:
        """Whether an existing file or folder holds this task's data."""

    def data_version(self, data: str) -> DataVersion:
        """Changes whenever training on the data could."""

    def require_test_set(self, data: str, needed_by: str) -> None:
        """Refuse data on which agents can't be both trained and evaluated."""

    # Agents

    agent_noun: str
    """As in "this needs an SLU agent"."""
    agent_method: str
    """What makes an object such an agent, as in "tag(sentences)"."""
    has_encoder: bool = False

    def accepts(self, agent: object) -> bool:
        """Whether the object is one of this task's agents."""

    def check_chat_options(self, agent: object, options: ChatOptions) -> None:
        if flags := options.changed():
            raise InputError(
                f"{flags[0]} is for chat agents, and this is {self.agent_noun}. A dialog policy can play --as-chat."
            )

    def load_checkpoint(self, folder: Path) -> TrainedT: ...

    # Training. The caller seeds the run, and saves the agent.

    learner_base: str | None = None
    """The dotted name of the class that a user's own learner subclasses."""

    def train(self, run: TrainingRun, options: SupervisedOptions) -> TrainedT: ...

    def train_from_log(
        self, run: TrainingRun, log: Log, start: TrainedT, learner: str | type, settings: Settings | None
    ) -> TrainedT: ...

    def describe_held_out(self, agent: TrainedT, log: Log) -> list[str]:
        """What the rated turns that the agent wasn't trained on show of it, unless its learner has said so."""
        return []

    def supervised_settings(self, options: SupervisedOptions, data: DataVersion) -> Settings:
        """All the settings that `train` would use. A suite reuses a run only while they are the same."""
        return options.settings or {}

    def learner_settings(self, start: SupervisedOptions, learner: str, settings: Settings, explored: bool) -> Settings:
        """Likewise for `train_from_log`, on a log whose agent did or didn't explore."""
        return settings

    # Logs. A method that is given a manifest fills in what only the task knows, such as the data's checksum.

    key_column: str
    """A file to import is this task's if its first row has this column."""
    row_noun: str
    """What such a row is, as in "a dialog turn"."""

    @property
    def log_format(self) -> LogFormat: ...

    def simulate(
        self, agent: AgentT, data: str, manifest: Manifest, options: LoggingOptions, dialogs: int, greedy: bool
    ) -> LogRows:
        """The agent's turns with simulated users."""
        raise InputError(f"{manifest.agent} is {self.agent_noun}, which holds no dialogs. Log it with --replay.")

    def replay(
        self, agent: AgentT, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None
    ) -> LogRows:
        """Its best answer, or `samples` explored ones, to each example that it didn't train on."""
        raise InputError(f"{manifest.agent} is {self.agent_noun}, which has no replay. Log it with --dialogs.")

    def imports(self, first: Row) -> bool:
        """Whether a file that has no task's `key_column` is still this task's."""
        return False

    def import_blocks(self, source: ImportSource) -> Iterator[pa.Table]:
        """The log's rows. By default, the file has a row for each, which `importer` reads."""
        from backchannel.feedback.logs.import_episodes import import_episodes

        importer = self.importer(source.path, source.first, source.manifest, source.data)
        return import_episodes(
            source, importer.columns, importer.convert, self.log_format.multi_turn, importer.block_rows
        )

    def importer(self, path: Path, first: Row, manifest: Manifest, data: str | None) -> Importer:
        raise NotImplementedError("A task needs either this method or its own `import_blocks`.")

    def exporter(self, log: Log) -> Exporter:
        from backchannel.feedback.logs.format import plain_rows

        return plain_rows

    def exported_records(self, log: Log) -> Iterable[dict[str, Any]]:
        """The lines of a JSON Lines export, after its manifest."""
        convert = self.exporter(log)
        for block in log.blocks():
            for first in range(0, len(block), _EXPORTED_AT_ONCE):
                yield from convert(block.slice(first, _EXPORTED_AT_ONCE))

    # Evaluation

    evaluated_dialogs: int = 1000
    studied_dialogs: int = 100
    """How many `evaluate` and `human export` play by default."""

    def evaluate(self, agent: AgentT, data: str | None, options: EvaluationOptions) -> Evaluation:
        """Without `data`, on the agent's own. The caller adds the agent's name and origin to the result."""

    def transcribe(self, agent: AgentT, data: str, options: EvaluationOptions) -> AbstractContextManager[Transcripts]:
        """The dialogs that `evaluate` would play, in the context to write them in."""
        raise InputError(f"Judges compare dialogs, and {self.agent_noun} holds none. Use `backchannel evaluate`.")

    def evaluate_for_suite(self, agent: AgentT, data: str, options: EvaluationOptions) -> list[Result]:
        """A result for each scoring that a suite's tables show, the strict one first."""
        return [self.evaluate(agent, data, options).result]

    def importance_weights(
        self, agent: AgentT, log: Log, sampled: Bools, rated: Ints, seed: int, data: str | None
    ) -> Iterable[WeightedTurns] | None:
        """The agent's weights on the `rated` rows of a log. None if the `sampled` rows belie their propensities."""
        raise InputError(f"There are no off-policy estimates for {self.agent_noun}. Use `backchannel evaluate`.")

    def prepare_demo(self, threads: int | None) -> None:
        """Work that a first run does sooner all at once."""

    def demo_plan(self, data: str) -> DemoPlan: ...


AnyTask = Task[Any, Any]
