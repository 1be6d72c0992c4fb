"""Playing a dialog policy against simulated users."""

from collections.abc import Sequence

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy
from backchannel.arrays import Ints
from backchannel.envs.dialogs import environment_of
from backchannel.envs.rollout import Cohort, FinishingAgent, Run, batch_size_for, kernel_batch_size
from backchannel.envs.worlds import open_world
from backchannel.limits import count_threads
from backchannel.protocols import Agent
from backchannel.simulator import state
from backchannel.simulator.batch import SCORINGS, require_scoring
from backchannel.simulator.user_presets import PRESETS
from backchannel.tasks.base import Evaluation, EvaluationOptions
from backchannel.tasks.dialog.examples import transcribe
from backchannel.tasks.dialog.metrics import Verdicts, dialog_result
from backchannel.tasks.results import Result

_EXAMPLES = 2
"""This many of the first dialogs are kept in words, besides the first failure with each cause."""


def play(agent: AgentLike, run: Run, scorings: Sequence[str] = ("strict",)) -> list[Verdicts]:
    """For each scoring, the verdict of each episode of a run."""
    policy = load_policy(agent)

    def judge(cohort: Cohort) -> list[Verdicts]:
        cohort.finish(policy)
        return [cohort.judge(scoring) for scoring in scorings]

    # Joining bytes is far quicker than concatenating records.
    return [np.frombuffer(b"".join(blocks), run.world.verdict_dtype) for blocks in zip(*run.map(judge), strict=True)]


def _first_failures(verdicts: Verdicts) -> Ints:
    causes = verdicts["cause"]
    met = np.flatnonzero(np.bincount(causes))
    return np.array([np.argmax(causes == cause) for cause in met[met > state.OK]], np.int64)


def simulate(agent: Agent, run: Run, scorings: Sequence[str]) -> list[Result]:
    """One result for each scoring, from the same dialogs."""
    results = []
    for scoring, verdicts in zip(scorings, play(agent, run, scorings), strict=True):
        first = np.arange(min(_EXAMPLES, len(verdicts)))
        first_failed = _first_failures(verdicts)
        result = dialog_result(agent_name(agent), run.world, scoring, verdicts)
        result.seed = run.seed
        result.environment = environment_of(run.world)
        result.users = run.users
        result.examples = transcribe(agent, run, np.union1d(first, first_failed), scoring)
        results.append(result)
    return results


def evaluate(agent: Agent, data: str | None, options: EvaluationOptions) -> Evaluation:
    flags = {"dialogs": options.dialogs, "seed": options.seed}
    if options.user == "convlab2":
        from backchannel.tasks.dialog.convlab2 import evaluate_in_convlab2

        scoring = options.scoring or "convlab2"
        result = evaluate_in_convlab2(agent, data or "multiwoz21-2k", options.dialogs, options.seed, scoring)
        return Evaluation(result, {**flags, "user": options.user})
    scoring = options.scoring or "strict"
    run = _run(agent, data_for(agent, data), options)
    require_scoring(run.world, scoring)
    [result] = simulate(agent, run, [scoring])
    for name, preset in PRESETS.items():
        if preset == options.users:
            return Evaluation(result, {**flags, "users": name})
    return Evaluation(result, flags=None)


def evaluate_under_all_scorings(agent: Agent, data: str, options: EvaluationOptions) -> list[Result]:
    """Those that are defined on the data."""
    run = _run(agent, data, options)
    return simulate(agent, run, SCORINGS if run.world.is_multiwoz else ("strict",))


def _run(agent: Agent, data: str, options: EvaluationOptions) -> Run:
    world = open_world(data)
    batch_size = options.batch_size
    if batch_size is None:
        is_compiled = isinstance(agent, FinishingAgent) and agent.finishing_kernel is not None
        batch_size = kernel_batch_size(world) if is_compiled else batch_size_for(world.vocabulary)
    threads = count_threads(options.threads, agent)
    return Run(world, options.dialogs, options.seed, users=options.users, batch_size=batch_size, threads=threads)
