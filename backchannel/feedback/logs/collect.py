"""Collecting a dialog log: from simulated dialogs, or from a replay of labelled turns."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from backchannel.envs.rollout import Chooser, Cohort, Run
from backchannel.feedback.logs.dialog_rows import Policy, Scalar, turn_columns
from backchannel.feedback.logs.format import feedback_column, make_rows
from backchannel.protocols import Detector, Exchange, detect, require_supplied
from backchannel.simulator import state, streams
from backchannel.simulator.recorded import Examples

_REPLAY_ROWS = 8192


def simulate_rows(run: Run, choose: Chooser, sampled: bool) -> Iterator[pa.Table]:
    """`choose` gives each choice's `Policy` as its details."""
    return run.map(lambda cohort: _play(cohort, choose, sampled))


def _play(cohort: Cohort, choose: Chooser, sampled: bool) -> pa.Table:
    turns = []
    opinions = []
    feedback = []
    for turn in cohort.play(choose):
        assert turn.reply.feedback is not None, "A run that is logged has a detector."
        turns.append(turn)
        feedback.append(turn.reply.feedback)
        opinions.append(cohort.dialogs.opinions(turn.rows))

    # The dialogs were played side by side, but a log has each one's turns together. 16 bits allow a radix sort.
    order = np.argsort(np.concatenate([turn.rows for turn in turns]).astype(np.uint16), kind="stable")

    def by_episode(parts: Iterable[NDArray[Scalar]]) -> NDArray[Scalar]:
        return np.concatenate(list(parts)).take(order, axis=0)

    rows = by_episode(turn.rows for turn in turns)
    observations = by_episode(turn.observations for turn in turns)
    actions = by_episode(turn.choice.actions for turn in turns)
    policy = Policy.join([turn.choice.details for turn in turns]).take(order)
    endings = by_episode(turn.reply.endings for turn in turns)
    truncated = endings == state.OUT_OF_TURNS
    succeeded = cohort.judge()["cause"] == state.OK
    return make_rows(
        "dialog",
        episode=cohort.episodes[rows],
        turn=by_episode(np.full(len(turn.rows), turn.number, np.int32) for turn in turns),
        feedback=feedback_column(by_episode(feedback)),
        sampled=np.full(len(rows), sampled),
        terminated=(endings != state.ONGOING) & ~truncated,
        truncated=truncated,
        truth_feedback=by_episode(opinions),
        truth_success=succeeded[rows],
        **turn_columns(observations, actions),
        **policy.columns(),
    )


def replay_rows(
    examples: Examples, choose: Chooser, sampled: bool, samples: int, detector: Detector, seed: int
) -> Iterator[pa.Table]:
    """Each answer is an episode of one turn, because the corpus goes on with the human's answer, not the agent's."""
    require_supplied(detector, ("label",), "a replay")
    root_key = streams.root_key(seed, streams.LOGGING)
    n_episodes = len(examples) * samples
    for first in range(0, n_episodes, _REPLAY_ROWS):
        episodes = np.arange(first, min(first + _REPLAY_ROWS, n_episodes))
        turns = examples.select(episodes // samples)
        keys = streams.episode_keys(root_key, episodes)
        choice = choose(turns.observations, streams.turn_keys(keys, 0, streams.AGENT).copy)
        matches = (choice.actions == turns.actions).all(axis=1)
        feedback = detect(detector, Exchange(streams.turn_keys(keys, 0, streams.DETECTOR), label=matches))
        yield make_rows(
            "dialog",
            episode=episodes,
            turn=np.zeros(len(episodes), np.int32),
            feedback=feedback_column(feedback),
            sampled=np.full(len(episodes), sampled),
            terminated=np.ones(len(episodes), bool),
            truncated=np.zeros(len(episodes), bool),
            truth_feedback=matches,
            **turn_columns(turns.observations, choice.actions),
            **choice.details.columns(),
        )
