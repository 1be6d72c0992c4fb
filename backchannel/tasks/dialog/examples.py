"""Dialogs in English, for people to read. A failed one says which turn went wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backchannel.agents.scripted import Expert
from backchannel.envs.dialogs import Dialogs, environment_of
from backchannel.envs.rollout import Cohort, Run, agent_for, chooser
from backchannel.envs.worlds import open_world
from backchannel.protocols import Agent
from backchannel.simulator import opinion, state, streams
from backchannel.simulator.goals import describe_goal
from backchannel.simulator.metrics import describe_cause
from backchannel.tasks.base import EvaluationOptions, Transcripts
from backchannel.tasks.results import Example

_COMPLAINT_BEHIND = {
    state.WRONG_ANSWER: opinion.WRONG_VALUE,
    state.WRONG_ENTITY: opinion.BAD_BOOKING | opinion.WRONG_VALUE,
    state.WRONG_DETAILS: opinion.BAD_BOOKING,
}
_FAULTS = {
    opinion.WRONG_VALUE: "It gives a wrong value.",
    opinion.BAD_BOOKING: "It makes a booking that the user didn't want.",
    opinion.FALSE_REFUSAL: "It refuses what could be done.",
    opinion.IGNORED_REQUEST: "It leaves out what the user asked for.",
    opinion.NEEDLESS_QUESTION: "It asks what the user can't answer, or already has.",
    opinion.NO_PROGRESS: "It doesn't bring the user nearer the goal.",
    opinion.WALL_OF_FACTS: "It gives too many facts that weren't asked for.",
}
"""The gravest first."""


class _Review(NamedTuple):
    """Of one system turn."""

    complaints: int
    experts_text: str


def _wrong_turn(reviews: list[_Review], cause: int) -> int | None:
    """The first turn with the fault that failed the dialog, or else the first of its last run of bad turns."""
    for number, review in enumerate(reviews):
        if review.complaints & _COMPLAINT_BEHIND.get(cause, 0):
            return number
    bad = {number for number, review in enumerate(reviews) if review.complaints}
    return max((number for number in bad if number - 1 not in bad), default=None)


def _mark_wrong_turn(example: Example, reviews: list[_Review], cause: int) -> None:
    number = _wrong_turn(reviews, cause)
    if number is None:
        return
    review = reviews[number]
    fault = next(sentence for complaint, sentence in _FAULTS.items() if review.complaints & complaint)
    example.wrong_turn = 2 * number + 1
    example.correction = f"{fault} The expert would say: {review.experts_text}"


def transcribe(agent: Agent, run: Run, episodes: NDArray[np.int64], scoring: str = "strict") -> list[Example]:
    """Play some of a run's episodes again."""
    dialogs = Dialogs(run.world, len(episodes), run.users)
    rows = range(len(episodes))
    cohort = Cohort(dialogs, episodes, streams.episode_keys(streams.root_key(run.seed, run.purpose), episodes))
    english = dialogs.english
    focuses = [english.focus(dialogs.batch, row) for row in rows]
    goals = [english.goal_lines(describe_goal(dialogs.batch, row)) for row in rows]
    turns = [[("user", dialogs.user_text(row))] for row in rows]
    reviews: list[list[_Review]] = [[] for _ in rows]
    # A copy of the dialogs stays a turn behind, so that the expert can take each turn too.
    behind = Dialogs(run.world, len(episodes), run.users)
    behind.batch.memory[:] = dialogs.batch.memory
    expert = Expert(run.world)
    for turn in cohort.play(chooser(agent_for(run.world, agent), run.world.vocabulary)):
        behind.step(turn.rows, turn.observations, expert.act(turn.observations))
        for row in turn.rows.tolist():
            turns[row] += [
                ("system", english.system_turn(dialogs.batch, row, focuses[row])),
                ("user", dialogs.user_text(row)),
            ]
            experts_text = english.system_turn(behind.batch, row, focuses[row])
            reviews[row].append(_Review(dialogs.batch.dialog(row).complaints, experts_text))
            focuses[row] = english.focus(dialogs.batch, row)
        behind.batch.memory[:] = dialogs.batch.memory
    examples = []
    for row, cause in enumerate(cohort.judge(scoring)["cause"].tolist()):
        example = Example(episode=int(episodes[row]), goal=goals[row], turns=turns[row], verdict=describe_cause(cause))
        if cause > state.OK:
            _mark_wrong_turn(example, reviews[row], cause)
        examples.append(example)
    return examples


def transcripts(agent: Agent, data: str, options: EvaluationOptions) -> Transcripts:
    run = Run(open_world(data), options.dialogs, options.seed, users=options.users)
    return Transcripts(transcribe(agent, run, np.arange(run.n_dialogs)), run.world.name, environment_of(run.world))
