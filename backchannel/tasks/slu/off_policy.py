"""An SLU agent's importance weights on a log's answers."""

import functools

import pyarrow.compute as pc

from backchannel.arrays import Bools
from backchannel.feedback.logs.format import Log
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.feedback.ope.estimators import WeightedTurns
from backchannel.feedback.ope.importance_weights import weigh_answers
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.protocols import SluAgent, tag_checked


def importance_weights(agent: SluAgent, log: Log, sampled: Bools) -> list[WeightedTurns] | None:
    probabilities = log.read(["probabilities"])["probabilities"].filter(sampled)
    if favours_likely_choices(pc.list_flatten(probabilities).to_numpy(), int(sampled.sum())):
        return None
    return [weigh_answers(read_rated(log), functools.partial(tag_checked, agent))]
