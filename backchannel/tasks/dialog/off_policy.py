"""A dialog policy's importance weights on a log's turns."""

import numpy as np

from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.envs.rollout import check_probabilities
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import LoggedTurns, read_turns
from backchannel.feedback.logs.format import Log
from backchannel.feedback.ope.estimators import WeightedTurns
from backchannel.feedback.ope.importance_weights import weigh
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.batch import check_actions

_CHECKED_TURNS = 10_000


def importance_weights(agent: Agent, log: Log, sampled: Bools, rated: Ints, seed: int) -> WeightedTurns | None:
    def probabilities(observations: Bits) -> Floats:
        if isinstance(agent, SamplingAgent):
            return check_probabilities(agent.probabilities(observations), len(observations))
        shape = (len(observations), len(log.manifest.vocabulary))
        return check_actions(agent.act(observations), shape).astype(np.float32)

    turns = read_turns(log)
    checked = np.random.default_rng(seed).permutation(np.flatnonzero(sampled))[:_CHECKED_TURNS]
    if favours_likely_choices(_act_propensities(turns, checked), len(checked)):
        return None
    weights = weigh(turns, rated, probabilities, seed)
    if not np.isfinite(weights.additive_weights).all():
        raise InputError(f"{log.path} is damaged: one of its turns has a propensity of zero.")
    return weights


def _act_propensities(turns: LoggedTurns, rows: Ints) -> Floats:
    """For each act in each turn, the probability of taking it or of leaving it out, whichever was done."""
    assert turns.policy is not None
    probabilities = turns.policy.dense_probabilities(rows)
    return np.where(turns.actions(rows), probabilities, 1 - probabilities).ravel()
