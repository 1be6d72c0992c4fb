"""Dialogs in English, for people to read."""

import numpy as np
from numpy.typing import NDArray

from backchannel.envs.dialogs import Dialogs
from backchannel.envs.rollout import Cohort, Run, agent_for, chooser
from backchannel.protocols import Agent
from backchannel.simulator import streams
from backchannel.simulator.goals import describe_goal
from backchannel.simulator.metrics import describe_cause
from backchannel.tasks.results import Example


def transcribe(agent: Agent, run: Run, episodes: NDArray[np.int64], scoring: str = "strict") -> list[Example]:
    """Play some of a run's episodes again."""
    dialogs = Dialogs(run.world, len(episodes), run.users)
    rows = range(len(episodes))
    cohort = Cohort(dialogs, episodes, streams.episode_keys(streams.root_key(run.seed, run.purpose), episodes))
    goals = [dialogs.english.goal_lines(describe_goal(dialogs.batch, row)) for row in rows]
    turns = [[("user", dialogs.user_text(row))] for row in rows]
    for turn in cohort.play(chooser(agent_for(run.world, agent), run.world.vocabulary)):
        for row in turn.rows.tolist():
            turns[row] += [
                ("system", dialogs.english.system_text(dialogs.batch.system_acts(row))),
                ("user", dialogs.user_text(row)),
            ]
    verdicts = map(describe_cause, cohort.judge(scoring)["cause"].tolist())
    return [
        Example(episode=episode, goal=goal, turns=spoken, verdict=verdict)
        for episode, goal, spoken, verdict in zip(np.asarray(episodes).tolist(), goals, turns, verdicts, strict=True)
    ]
