"""A suite from a small YAML file: some logs of one start, and the learners to compare on each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from backchannel.agents.learners.config import DEFAULT_LEARNER
from backchannel.data.problems import Problems
from backchannel.data.schema_file import read_yaml
from backchannel.envs.rollout import MAX_DIALOGS
from backchannel.errors import InputError, explain
from backchannel.eval.bench import tables
from backchannel.eval.bench.methods import detector_code, own_learner_code
from backchannel.eval.bench.suites import SUITES, Cell, Plan, Suite
from backchannel.eval.bench.summary import LOGGING_POLICY
from backchannel.eval.bench.trials import Learned, Logging
from backchannel.plugins import is_reference
from backchannel.tasks.collecting import MAX_SAMPLES
from backchannel.tasks.registry import task_of_data


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Log(_Entry):
    dialogs: int | None = Field(default=None, ge=1, le=MAX_DIALOGS)
    """Without it, the log is a replay."""
    greedy: bool = False
    samples: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)
    flips: float = Field(default=0, ge=0, le=1)
    feedback: str | None = None


class _Learner(_Entry):
    learner: str
    name: str | None = None
    settings: dict[str, Any] = {}


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_learner(value: object) -> object:
    return {"learner": value} if isinstance(value, str) else value


def _count_if_whole(value: object) -> object:
    """As with --labelled, 1 is a count and 1.0 a share."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


class _SuiteFile(_Entry):
    description: str = ""
    data: Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
    labelled: Annotated[PositiveFloat | PositiveInt | None, BeforeValidator(_count_if_whole)] = None
    seeds: int = 3
    logs: dict[str, Annotated[_Log, BeforeValidator(lambda value: value or {})]] = Field(min_length=1)
    learners: Annotated[list[Annotated[_Learner, BeforeValidator(_as_learner)]], BeforeValidator(_as_list)] = [
        _Learner(learner=DEFAULT_LEARNER)
    ]


def _read(path: Path) -> _SuiteFile:
    problems = Problems(str(path))
    content = read_yaml(path, problems)
    problems.raise_any()
    try:
        file = _SuiteFile.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} isn't a suite: {explain(error)}.") from None
    names = [entry.name or entry.learner for entry in file.learners]
    if len({*names, LOGGING_POLICY}) <= len(names):
        raise InputError(f"Two learners in {path} would share a row. Give each its own `name`.")
    for name, log in file.logs.items():
        if log.dialogs and log.samples:
            raise InputError(f"The log {name} in {path} has `dialogs` and `samples`, which is for a replay. Keep one.")
    return file


def read_suite(path: Path) -> Suite:
    if path.stem in SUITES:
        raise InputError(f"{path} has the name of a built-in suite. Rename it, so that their records stay apart.")
    file = _read(path)
    task = task_of_data(file.data[0]).name
    own = {
        entry.learner: own_learner_code(entry.learner, task) for entry in file.learners if is_reference(entry.learner)
    }
    detectors = {log.feedback: detector_code(log.feedback) for log in file.logs.values() if log.feedback}

    def cells(plan: Plan) -> Iterator[Cell]:
        start = plan.start(file.labelled)
        entries = file.learners if plan.learners is None else [_Learner(learner=name) for name in plan.learners]
        for condition, given in file.logs.items():
            log = Logging(
                start,
                given.dialogs or "replay",
                given.flips,
                options={"samples": given.samples} if given.samples else {},
                greedy=given.greedy,
                detector=detectors[given.feedback] if given.feedback else None,
            )
            yield condition, LOGGING_POLICY, start
            for entry in entries:
                learner = own.get(entry.learner, entry.learner)
                yield condition, entry.name or entry.learner, Learned(log, learner, entry.settings)

    learners = {learner: None for suite in SUITES.values() if suite.task == task for learner in suite.learners}
    return Suite(
        cells, learners, task, file.data, file.seeds, tables.any_tables, simulates=True, description=file.description
    )
