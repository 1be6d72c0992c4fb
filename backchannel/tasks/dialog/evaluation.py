"""Playing a dialog policy against simulated users."""

from collections.abc import Sequence

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy
from backchannel.arrays import Ints
from backchannel.envs.dialogs import environment_of
from backchannel.envs.rollout import Cohort, FinishingAgent, Run, agent_for, batch_size_for, chooser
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
    policy = agent_for(run.world, load_policy(agent))
    choose = chooser(policy, run.world.vocabulary)

    def judge(cohort: Cohort) -> list[Verdicts]:
        cohort.finish(choose)
        return [cohort.judge(scoring) for scoring in scorings]

    kernel = policy.finishing_kernel if isinstance(policy, FinishingAgent) else None
    # Copying bytes is far quicker than copying records.
    joined = np.empty((len(scorings), run.n_dialogs * run.world.verdict_dtype.itemsize), np.uint8)
    start = 0
    for blocks in run.finish(kernel, scorings) if kernel else run.map(judge):
        end = start + blocks[0].nbytes
        for verdicts, block in zip(joined, blocks, strict=True):
            verdicts[start:end] = block.view(np.uint8)
        start = end
    return [verdicts.view(run.world.verdict_dtype) for verdicts in joined]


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
        result = dialog_result(agent_name(agent), run.world, scoring, verdicts, run.threads)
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
    batch_size = batch_size_for(world.vocabulary) if options.batch_size is None else options.batch_size
    threads = count_threads(options.threads, agent)
    return Run(world, options.dialogs, options.seed, users=options.users, batch_size=batch_size, threads=threads)
