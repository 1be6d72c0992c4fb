"""Comparing a new model with its start, on logged utterances that it didn't train on."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from backchannel.agents.learners.slu.groups import AnswerGroups
from backchannel.agents.learners.slu.noise import estimate_noise, log_likelihoods
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import Answers, batches
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Bools, Floats, Ints

_MAX_HELD_OUT = 2000
_SMALL_LOG_HELD_OUT = 400
_UNRATED_CREDIT = 0.5
"""How often an answer that nobody rated is right, where the rated ones are wrong. Measured on SNIPS's training part."""
_MAX_MISSES = 0.3
"""Unless false alarms are as common. A higher estimate is seldom sound, and would excuse the loss of liked answers."""
# The critical values of one-sided z-tests, at 5% and 1%.
_GAIN_Z = 1.645
_LIKELIHOOD_Z = 2.33


def choose_held_out(groups: AnswerGroups, data: TrainingData) -> Ints:
    """A tenth of the utterances that have no label, or up to a quarter of a small log.

    They are chosen by their words, so that a later round holds out much the same ones, which its start hasn't learned.
    """
    candidates = np.flatnonzero(~groups.has_label)
    checksums = np.empty(len(groups), np.int64)
    checksums[groups.group_of_row] = data.text_hashes
    checksums = checksums[candidates]
    least = min(len(candidates) // 4, _SMALL_LOG_HELD_OUT)
    count = np.clip(len(candidates) // 10, least, _MAX_HELD_OUT)
    return np.sort(candidates[np.argsort(checksums, kind="stable")[:count]])


@dataclass(frozen=True)
class AnswerScores:
    """What a model makes of some answers."""

    is_best: Bools
    """Whether each is the model's own best answer."""
    log_probabilities: Floats


@torch.no_grad()
def score_answers(answers: Answers, network: SluNetwork, data: TrainingData) -> AnswerScores:
    is_best = np.empty(len(answers), bool)
    log_probabilities = np.empty(len(answers))
    network.eval()
    for rows in batches(answers.lengths):
        words, parts = data.batch(answers, rows)
        scores = network(words)
        is_best[rows] = (network.best(scores) == parts).all(dim=1).numpy(force=True)
        log_probabilities[rows] = network.log_probabilities(scores, parts).sum(dim=1).numpy(force=True)
    return AnswerScores(is_best, log_probabilities)


@dataclass(frozen=True)
class Matches:
    """How many of the rated answers a model gives itself."""

    liked: int
    disliked: int


@dataclass(frozen=True)
class Comparison:
    n_utterances: int
    start: Matches
    new: Matches
    gain: float
    """In the share of utterances that are answered rightly."""
    margin: float
    """A gain up to this may be chance."""
    likelihood_z: float
    """How much likelier the feedback is under the new model, in standard errors."""

    @property
    def predicts_better(self) -> bool:
        return self.likelihood_z > _LIKELIHOOD_Z

    @property
    def is_better(self) -> bool:
        # In the log of a much weaker assistant, most repairs are of answers that nobody rated, and only the
        # likelihood shows them.
        if self.predicts_better:
            return self.gain > 0
        return self.gain > self.margin and self.likelihood_z > 0


def compare(held_out: AnswerGroups, start: AnswerScores, new: AnswerScores) -> Comparison:
    start_fit = estimate_noise(replace(held_out, log_propensities=start.log_probabilities))
    new_fit = estimate_noise(replace(held_out, log_propensities=new.log_probabilities))
    liked_share = held_out.n_liked / (held_out.n_liked + held_out.n_disliked)
    misses = min(new_fit.misses, max(new_fit.false_alarms, _MAX_MISSES))
    # With the noise taken out, this averages 1 over right answers and 0 over wrong ones.
    correctness = (liked_share - misses) / (1 - new_fit.false_alarms - misses)
    none_is_right = 1 - held_out.sum_by_group(correctness)
    # A model that misses the answers known to be right earns less for its other changes.
    recall = np.clip(correctness[new.is_best].sum() / max(correctness.sum(), 1), 0, 1)

    def credit(model: AnswerScores) -> Floats:
        """For each utterance, the expected correctness of the model's answer."""
        credits: Floats = _UNRATED_CREDIT * recall * none_is_right
        credits[held_out.group_of_answer[model.is_best]] = correctness[model.is_best]
        return credits

    def count_matches(model: AnswerScores) -> Matches:
        n_liked = int((model.is_best & (liked_share > 0.5)).sum())
        return Matches(n_liked, int(model.is_best.sum()) - n_liked)

    loss_weight = _loss_weight(start, count_matches(start))
    gains = credit(new) - credit(start)
    gains[gains < 0] *= loss_weight
    # One more loss is assumed, so that a few lucky utterances prove nothing.
    standard_error_of_sum = math.sqrt(loss_weight**2 + len(gains) * gains.var())
    margin = (loss_weight + _GAIN_Z * standard_error_of_sum) / len(gains)

    log_ratios = log_likelihoods(held_out, new_fit) - log_likelihoods(held_out, start_fit)
    likelihood_z = float(log_ratios.sum()) / math.sqrt(1 + len(log_ratios) * log_ratios.var())
    return Comparison(len(gains), count_matches(start), count_matches(new), float(gains.mean()), margin, likelihood_z)


def _loss_weight(start: AnswerScores, matches: Matches) -> float:
    """Users may rate mostly what they dislike, which hides how much a change spoils.

    So the start is taken to be right as often as it expects to be, up to half the time.
    """
    if not matches.disliked:
        return 1.0
    expected_accuracy = min(float(np.exp(start.log_probabilities[start.is_best]).mean()), 0.5)
    expected_odds = expected_accuracy / (1 - expected_accuracy)
    return max(1.0, expected_odds * matches.disliked / max(matches.liked, 1))
