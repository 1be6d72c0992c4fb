"""Evaluating an agent of either task, and scoring anyone's transcripts."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_agent, place
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import BATCH_SIZE, KERNEL_BATCH_SIZE, Cohort, Run
from backchannel.errors import InputError, require_known
from backchannel.files import PathLike, read_json_lines
from backchannel.limits import count_threads
from backchannel.protocols import Agent
from backchannel.simulator import state
from backchannel.simulator.batch import SCORINGS
from backchannel.simulator.metrics import plain_metrics
from backchannel.simulator.state import Array
from backchannel.simulator.transcripts import judge_transcripts
from backchannel.simulator.user_presets import PRESETS, Users, resolve_users
from backchannel.simulator.world import World, load_world
from backchannel.tasks.dialog.examples import transcribe
from backchannel.tasks.dialog.metrics import dialog_result
from backchannel.tasks.results import Result, training_of

Transcripts = PathLike | Iterable[Mapping[str, Any]]

_TRANSCRIPT_SCORING_VERSIONS = {"strict": 2}
"""Version 2 takes a value in any usual spelling. Simulated dialogs have only the database's, so they stay at 1."""
_EXAMPLES = 2
"""This many of the first dialogs, and as many of the first failures, are kept in words."""


def play(agent: AgentLike, run: Run, scorings: Sequence[str] = ("strict",)) -> list[Array]:
    """For each scoring, the verdict of each episode of a run."""
    loaded = load_agent(agent)

    def judge(cohort: Cohort) -> list[Array]:
        cohort.finish(loaded)
        return [cohort.judge(scoring) for scoring in scorings]

    # Joining bytes is far quicker than concatenating records.
    return [np.frombuffer(b"".join(blocks), state.VERDICT) for blocks in zip(*run.map(judge), strict=True)]


def simulate(agent: Agent, run: Run, scorings: Sequence[str]) -> list[Result]:
    """One result for each scoring, from the same dialogs."""
    results = []
    for scoring, verdicts in zip(scorings, play(agent, run, scorings), strict=True):
        failed = np.flatnonzero(verdicts["cause"] > state.OK)[:_EXAMPLES]
        episodes = np.union1d(np.arange(min(_EXAMPLES, len(verdicts))), failed)
        setting = {"seed": run.seed, "environment": ENVIRONMENT, "users": run.users}
        examples = transcribe(agent, run, episodes, scoring)
        results.append(dialog_result(agent_name(agent), run.world, scoring, verdicts, examples=examples, **setting))
    return results


def evaluate(
    agent: AgentLike,
    data: str | None = None,
    *,
    dialogs: int = 1000,
    seed: int = 0,
    scoring: str | None = None,
    user: str = "agenda",
    users: Users | str = "typical",
    threads: int | None = None,
    device: str = "cpu",
    batch_size: int | None = None,
) -> Result:
    """Play episodes 0 to `dialogs` - 1 of `seed`, on goals that every agent shares; or tag SLU data's test set.

    `user` is our own agenda user, or convlab2 for ConvLab-2's. The scoring is strict, or with that user convlab2.
    """
    require_known("user", user, ("agenda", "convlab2"))
    loaded, users = load_agent(agent), resolve_users(users)
    scoring = scoring or ("convlab2" if user == "convlab2" else "strict")
    options: dict[str, Any] = {"dialogs": dialogs, "seed": seed}
    if not isinstance(loaded, Agent):
        from backchannel.tasks.slu.metrics import evaluate_slu

        if user != "agenda":
            raise InputError("An SLU agent is judged on a test set, not by a user. Leave out --user.")
        place(loaded, device, threads)
        result, options = evaluate_slu(loaded, data_for(loaded, data), scoring), {}
    elif user == "convlab2":
        from backchannel.tasks.dialog.convlab2 import evaluate_in_convlab2

        result = evaluate_in_convlab2(loaded, data or "multiwoz21-2k", dialogs, seed, scoring)
        options["user"] = user
    else:
        require_known("scoring", scoring, SCORINGS)
        size = KERNEL_BATCH_SIZE if getattr(loaded, "finishing_kernel", None) else BATCH_SIZE
        speed: dict[str, Any] = {
            "batch_size": size if batch_size is None else batch_size,
            "threads": count_threads(threads, loaded),
        }
        [result] = simulate(
            loaded, Run(load_world(data_for(loaded, data)), dialogs, seed, users=users, **speed), [scoring]
        )
        options["users"] = next((name for name, preset in PRESETS.items() if preset == users), None)
    result.agent, result.training = agent_name(agent), training_of(loaded)
    if isinstance(agent, str | os.PathLike) and None not in options.values():
        result.command = command_line("evaluate", agent, data=result.data, scoring=scoring, **options)
    return result


def command_line(*arguments: Any, **options: Any) -> str:
    flags = [str(word) for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    return shlex.join(["backchannel", *map(str, arguments), *flags])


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
    world, is_file = load_world(data), isinstance(transcripts, str | Path)
    command = command_line("score", transcripts, data=data, scoring=scoring) if is_file else None
    name = str(transcripts) if is_file else "transcripts"
    version = _TRANSCRIPT_SCORING_VERSIONS.get(scoring, 1)
    verdicts = _judge(transcripts, world, scoring)
    return dialog_result(name, world, scoring, verdicts, command=command, scoring_version=version)


def score_dialogs(
    transcripts: Transcripts, data: str = "multiwoz21-2k", *, scoring: str = "strict"
) -> list[dict[str, Any]]:
    """Like `score`, but each dialog's own metrics, in input order."""
    return plain_metrics(_judge(transcripts, load_world(data), scoring), scoring)
