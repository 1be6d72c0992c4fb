"""Evaluating an agent against the simulator, and scoring anyone's transcripts."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_agent
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import BATCH_SIZE, KERNEL_BATCH_SIZE, Cohort, Run, count_threads
from backchannel.envs.sim.batch import SCORINGS
from backchannel.envs.sim.state import Array
from backchannel.envs.sim.world import World, load_world
from backchannel.envs.transcripts import judge_transcripts
from backchannel.envs.users import Users, resolve_users
from backchannel.envs.verdicts import plain_metrics
from backchannel.errors import InputError, require_known
from backchannel.eval.metrics import DomainSummary, count_failures, summarise, summarise_domains
from backchannel.files import PathLike, read_json_lines
from backchannel.intervals import Interval

Transcripts = PathLike | Iterable[Mapping[str, Any]]


class Result(BaseModel):
    """What `evaluate` and `score` report. Rates run from 0 to 1. Transcripts have no seed, environment or users."""

    format_version: Literal[1] = 1
    task: Literal["dialog"] = "dialog"
    agent: str
    data: str
    data_checksum: str
    seed: int | None = None
    environment: str | None = None
    users: Users | None = None
    scoring: str
    dialogs: int
    metrics: dict[str, Interval]
    domains: dict[str, DomainSummary]
    failures: dict[str, int]

    def mean(self, metric: str) -> float:
        mean = self.metrics[metric].mean
        return np.nan if mean is None else mean


def _result(agent: str, world: World, scoring: str, verdicts: Array, **simulation: Any) -> Result:
    return Result(
        agent=agent,
        data=world.name,
        data_checksum=world.checksum,
        scoring=scoring,
        dialogs=len(verdicts),
        metrics=summarise(verdicts, scoring),
        domains=summarise_domains(verdicts),
        failures=count_failures(verdicts["cause"]),
        **simulation,
    )


def play(agent: AgentLike, run: Run, scoring: str = "strict") -> Array:
    """The verdict of each episode of a run."""
    loaded = load_agent(agent)

    def judge(cohort: Cohort) -> Array:
        cohort.finish(loaded)
        return cohort.judge(scoring)

    blocks = list(run.map(judge))
    return np.frombuffer(b"".join(blocks), blocks[0].dtype)  # far quicker than concatenating records


def evaluate(
    agent: AgentLike,
    data: str | None = None,
    *,
    dialogs: int = 1000,
    seed: int = 0,
    scoring: str = "strict",
    users: Users | str = "typical",
    threads: int | None = None,
    batch_size: int | None = None,
) -> Result:
    """Play episodes 0 to `dialogs` - 1 of `seed`. Every agent meets the same goals."""
    require_known("scoring", scoring, SCORINGS)
    loaded, users = load_agent(agent), resolve_users(users)
    world = load_world(data_for(loaded, data))
    if batch_size is None:
        batch_size = KERNEL_BATCH_SIZE if getattr(loaded, "finishing_kernel", None) else BATCH_SIZE
    run = Run(world, dialogs, seed, users=users, batch_size=batch_size, threads=count_threads(threads, loaded))
    verdicts = play(loaded, run, scoring)
    return _result(agent_name(agent), world, scoring, verdicts, seed=seed, environment=ENVIRONMENT, users=users)


def _judge(transcripts: Transcripts, world: World, scoring: str) -> Array:
    require_known("scoring", scoring, SCORINGS)
    located: Iterator[tuple[str, Any]]
    if isinstance(transcripts, Iterable) and not isinstance(transcripts, str):
        located = ((f"Transcript {number}", entry) for number, entry in enumerate(transcripts, start=1))
    else:
        located = ((f"{transcripts}, line {number}", entry) for number, entry in read_json_lines(Path(transcripts)))
    blocks = list(judge_transcripts(world, located, scoring))
    if not blocks:
        raise InputError("There are no transcripts to score. Give one JSON object a line.")
    return np.concatenate(blocks)


def score(transcripts: Transcripts, data: str = "multiwoz21-2k", *, scoring: str = "strict") -> Result:
    """Score a JSON Lines file of transcripts, or transcripts in memory, against the database of `data`."""
    world = load_world(data)
    name = str(transcripts) if isinstance(transcripts, str | Path) else "transcripts"
    return _result(name, world, scoring, _judge(transcripts, world, scoring))


def score_dialogs(
    transcripts: Transcripts, data: str = "multiwoz21-2k", *, scoring: str = "strict"
) -> list[dict[str, Any]]:
    """Like `score`, but each dialog's own metrics, in input order."""
    return plain_metrics(_judge(transcripts, load_world(data), scoring), scoring)
