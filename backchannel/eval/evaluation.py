"""Evaluating an agent of any task, and scoring anyone's transcripts."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, load_agent, reference_of
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_known
from backchannel.files import PathLike, read_json_lines
from backchannel.simulator.batch import SCORINGS
from backchannel.simulator.metrics import plain_metrics
from backchannel.simulator.transcripts import judge_transcripts
from backchannel.simulator.user_presets import Users, resolve_users
from backchannel.simulator.world import World
from backchannel.tasks.base import ChatOptions, EvaluationOptions
from backchannel.tasks.dialog.metrics import Verdicts, dialog_result
from backchannel.tasks.registry import task_to_play
from backchannel.tasks.results import Result, training_of

Transcripts = PathLike | Iterable[Mapping[str, Any]]

_TRANSCRIPT_SCORING_VERSIONS = {"strict": 2}
"""Version 2 takes a value in any usual spelling. Simulated dialogs have only the database's, so they stay at 1."""


def evaluate(
    agent: AgentLike,
    data: str | None = None,
    *,
    dialogs: int | None = None,
    seed: int = 0,
    scoring: str | None = None,
    user: str = "agenda",
    users: Users | str = "typical",
    threads: int | None = None,
    device: str = "cpu",
    batch_size: int | None = None,
    as_chat: bool = False,
    trials: int = 1,
    concurrency: int | None = None,
    max_turns: int | None = None,
    resume: bool = True,
    progress: bool = False,
) -> Result:
    """Measure an agent, and return a `Result`.

    A dialog policy or a chat agent plays the first `dialogs` goals of `seed`, which are the same for every agent. The
    default is 1,000 for a policy and 50 for a chat agent. An SLU agent labels the test set of `data`. Without `data`, a
    trained agent gets the data that it learned from.

    `users` is typical, blunt, reserved or a `Users`. `user` is agenda for our simulated user, or convlab2 for
    ConvLab-2's. `scoring` is by default strict, or with that user convlab2. `batch_size` changes only the speed.

    A chat agent plays each goal `trials` times, with `concurrency` dialogs open at once, each of at most `max_turns`
    turns. With `resume`, it isn't asked again for what it said in an interrupted run. With `as_chat`, a dialog policy
    plays as a chat agent.
    """
    require_known("user", user, ("agenda", "convlab2"))
    loaded = load_agent(agent)
    chat = ChatOptions(as_chat, trials, concurrency, max_turns, resume, progress, reference_of(agent))
    task = task_to_play(loaded, chat)
    n_dialogs = task.evaluated_dialogs if dialogs is None else dialogs
    options = EvaluationOptions(n_dialogs, seed, resolve_users(users), user, scoring, threads, device, batch_size, chat)
    result, flags = task.evaluate(loaded, data, options)
    result.agent = agent_name(agent)
    result.training = training_of(loaded)
    if isinstance(agent, str | os.PathLike) and flags is not None:
        result.command = command_line("evaluate", agent, data=result.data, scoring=result.scoring, **flags)
    return result


def command_line(*arguments: object, **options: object) -> str:
    """Options that are None or False are left out, and those that are True take no value."""
    words = ["backchannel", *map(str, arguments)]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return shlex.join(words)


def _judge(transcripts: Transcripts, world: World, scoring: str) -> Verdicts:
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
    """Judge dialogs that were held elsewhere against the database of `data`, and return a `Result`.

    `transcripts` is a JSON Lines file, or dialogs in memory, in the layout of an environment's `transcript()`.
    """
    world = open_world(data)
    result = dialog_result("transcripts", world, scoring, _judge(transcripts, world, scoring))
    result.scoring_version = _TRANSCRIPT_SCORING_VERSIONS.get(scoring, 1)
    if isinstance(transcripts, str | Path):
        result.agent = str(transcripts)
        result.command = command_line("score", transcripts, data=data, scoring=scoring)
    return result


def score_dialogs(
    transcripts: Transcripts, data: str = "multiwoz21-2k", *, scoring: str = "strict"
) -> list[dict[str, Any]]:
    """Like `score`, but return a dict of metrics for each dialog, in the order given."""
    return plain_metrics(_judge(transcripts, open_world(data), scoring), scoring)
