"""Playing a chat agent against simulated users, and summing up how it did."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.loading import data_for
from backchannel.arrays import Floats
from backchannel.errors import InputError
from backchannel.intervals import Interval
from backchannel.protocols import Agent
from backchannel.simulator.state import Verdicts
from backchannel.simulator.streams import EVALUATION
from backchannel.simulator.user_presets import PRESETS
from backchannel.tasks.base import Evaluation, EvaluationOptions, Transcripts
from backchannel.tasks.chat.metrics import mean_over_dialogs, pass_rates, rate_over_goals
from backchannel.tasks.chat.playing import ChatRun, Dialog
from backchannel.tasks.results import Column, Example, Result
from backchannel.tasks.verdicts import count_domain_causes, summarise_domains

_SILENCE = "(no reply)"
_FIRST_EXAMPLES = 2
_FAILED_EXAMPLES = 50
"""This many of the first dialogs, and of the first failures, are kept in words. So is the first with each cause."""


class _Failure(NamedTuple):
    cause: str
    turn: int
    """From 1."""
    text: str


def _failure_of(dialog: Dialog) -> _Failure | None:
    if (stop := dialog.stopped_by) is not None:
        return _Failure(str(stop.failure), len(dialog.episode.turns) + 1, stop.reason)
    fault = dialog.episode.failure()
    return None if fault is None else _Failure(fault.cause, fault.turn, f"It {fault.text.removesuffix('.')}.")


def _example(dialog: Dialog, run: ChatRun, failure: _Failure | None) -> Example:
    """As the user saw it, without the tool calls."""
    episode = dialog.episode
    opening = next(message["content"] for message in episode.messages() if message["role"] == "user")
    turns = [("user", opening)]
    for turn in episode.turns:
        turns.append(("system", turn.response or _SILENCE))
        if turn.reply:
            turns.append(("user", turn.reply))
    if dialog.stopped_by is not None:
        turns.append(("system", _SILENCE))
    goal = run.chat.english.goal_lines(episode.goal())
    example = Example(episode=dialog.attempt.episode, goal=goal, turns=turns, verdict="success")
    if failure is not None:
        example.verdict = failure.cause.replace("_", " ")
        example.wrong_turn = max(2 * failure.turn - 1, 1)
        example.correction = failure.text
    return example


def _measure(dialog: Dialog, failure: _Failure | None) -> dict[str, float]:
    tokens = [reply.tokens for reply in dialog.replies if reply.tokens is not None]
    return {
        "success": failure is None,
        "turns": len(dialog.episode.turns),
        "tool_calls": dialog.episode.n_tool_calls,
        "tokens": sum(tokens) if tokens else np.nan,
        "seconds": sum(reply.seconds for reply in dialog.replies),
    }


def _summarise(measures: dict[str, Floats], n_trials: int) -> dict[str, Interval]:
    successes = measures["success"]
    metrics = {"success": rate_over_goals(pass_rates(successes, 1))}
    if n_trials > 1:
        metrics |= {f"pass^{k}": rate_over_goals(pass_rates(successes, k)) for k in range(1, n_trials + 1)}
    costs = {name: values for name, values in measures.items() if name != "success" and np.isfinite(values).any()}
    return metrics | {name: mean_over_dialogs(values) for name, values in costs.items()}


def _start(agent: ChatAgent | Agent, data: str, options: EvaluationOptions) -> ChatRun:
    if options.user != "agenda" or options.scoring not in (None, "strict"):
        raise InputError("A chat is played with the agenda user and scored strictly. Leave out --user and --scoring.")
    return ChatRun(agent, data, options.dialogs, options.seed, EVALUATION, options.users, options.chat, options.threads)


def evaluate(agent: ChatAgent | Agent, data: str | None, options: EvaluationOptions) -> Evaluation:
    run = _start(agent, data_for(agent, data), options)
    with run.resumable():
        return Evaluation(_play(run, options), _flags(options))


def _play(run: ChatRun, options: EvaluationOptions) -> Result:
    measures: dict[str, Floats] = defaultdict(lambda: np.full((run.n_goals, run.n_trials), np.nan))
    verdicts: list[Verdicts] = []
    causes: Counter[str] = Counter()
    examples = []
    for dialog in run.play():
        failure = _failure_of(dialog)
        for name, value in _measure(dialog, failure).items():
            measures[name][dialog.attempt] = value
        verdicts.append(dialog.episode.outcome().verdicts)
        is_shown = dialog.attempt.trial == 0 and dialog.attempt.episode < _FIRST_EXAMPLES
        if failure is not None:
            is_shown |= causes.total() < _FAILED_EXAMPLES or failure.cause not in causes
            causes[failure.cause] += 1
        if is_shown:
            examples.append(_example(dialog, run, failure))
    world = run.chat.world
    return Result(
        task="chat",
        agent="",
        data=world.name,
        data_checksum=world.checksum,
        environment=run.environment,
        users=options.users,
        scoring="strict",
        seed=options.seed,
        count=run.n_goals,
        trials=run.n_trials,
        broken=run.n_broken,
        metrics=_summarise(measures, run.n_trials),
        domains=summarise_domains(world, count_domain_causes(np.concatenate(verdicts)), run.n_trials),
        failures=dict(causes.most_common()),
        outcomes={"success": Column(pass_rates(measures["success"], 1))},
        examples=examples,
    )


def _flags(options: EvaluationOptions) -> dict[str, object] | None:
    users = next((name for name, preset in PRESETS.items() if preset == options.users), None)
    if users is None:
        return None
    chat = options.chat
    return {
        "dialogs": options.dialogs,
        "seed": options.seed,
        "users": users,
        "trials": chat.trials,
        "max_turns": chat.max_turns,
        "as_chat": chat.as_chat,
    }


@contextmanager
def transcribe(agent: ChatAgent | Agent, data: str, options: EvaluationOptions) -> Iterator[Transcripts]:
    run = _start(agent, data, options)
    with run.resumable():
        examples = [_example(dialog, run, _failure_of(dialog)) for dialog in run.play()]
        yield Transcripts(examples, run.chat.world.name, run.environment)
