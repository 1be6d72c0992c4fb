"""Propensities for logs whose own say little, such as those of an assistant that gives no confidence."""

from dataclasses import replace

import numpy as np
import torch
from scipy import stats

from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import batches
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Floats

_UNKNOWN_LABEL_PROBABILITY = 0.5
"""A model has no opinion of an answer with a label that it lacks."""
_MIN_PROBABILITY = 1e-30


def with_informative_propensities(data: TrainingData, start: SluNetwork) -> TrainingData:
    """The start's probabilities stand in for logged ones of 1, or for all if they predict the feedback better."""
    from_start = _part_probabilities(start, data)
    from_start[: data.answers.part_starts[data.n_labelled]] = 1
    from_log = np.where(data.propensities == 1, from_start, data.propensities)
    rows = data.logged_rows

    def rank_sum_of_liked(propensities: Floats) -> float:
        log_propensities = data.answers.sum_over_parts(np.log(propensities, dtype=float))
        return float(stats.rankdata(log_propensities[rows]) @ data.feedback[rows])

    return replace(data, propensities=max(from_log, from_start, key=rank_sum_of_liked))


@torch.no_grad()
def _part_probabilities(start: SluNetwork, data: TrainingData) -> Floats:
    answers = data.answers
    result = np.ones(len(answers.parts), np.float32)
    for rows in batches(answers.lengths):
        words, parts = data.batch(answers, rows)
        probabilities = start.log_probabilities(start(words, parts[:, 0]), parts).exp().clamp(_MIN_PROBABILITY, 1)
        is_known = start.known_intents[parts[:, 1]] & start.known_tags[parts[:, 2:]].all(dim=1)
        probabilities[~is_known] = 1
        probabilities[~is_known, 1] = _UNKNOWN_LABEL_PROBABILITY
        result[answers.part_indices(rows)] = probabilities.numpy(force=True)
    return result
