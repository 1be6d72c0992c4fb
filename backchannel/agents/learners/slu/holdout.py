"""Comparing a new model with its start, on logged utterances that it didn't train on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from backchannel.agents.learners.slu.groups import AnswerGroups
from backchannel.agents.learners.slu.noise import Reliability, fit_reliability, log_likelihoods
from backchannel.agents.learners.slu.scoring import AnswerScores
from backchannel.arrays import Floats, Ints

_MAX_HELD_OUT = 1000
_SMALL_LOG_HELD_OUT = 400
_UNRATED_CREDIT = 0.5
"""How often an answer that nobody rated is right, where the rated ones are wrong. Measured on SNIPS's training part."""
_MIN_INFORMEDNESS = 0.1
# The critical values of one-sided z-tests, at 5%, 1% and 10%.
_GAIN_Z = 1.645
_LIKELIHOOD_Z = 2.33
_HARM_Z = 1.28


def choose_held_out(groups: AnswerGroups) -> Ints:
    """The hashes of a tenth of the rated texts, or of up to a quarter of a small log's.

    They are the lowest, so that a later round holds out much the same ones, which its start hasn't learned.
    """
    hashes = np.unique(groups.text_hashes)
    least = min(len(hashes) // 4, _SMALL_LOG_HELD_OUT)
    return hashes[: np.clip(len(hashes) // 10, least, _MAX_HELD_OUT)]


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
    standard_error: float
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

    @property
    def is_worse(self) -> bool:
        return self.gain < -_HARM_Z * self.standard_error or self.likelihood_z < -_LIKELIHOOD_Z


def _correctness(held_out: AnswerGroups, reliability: Reliability) -> Floats:
    """With the noise taken out, this averages 1 over right answers and 0 over wrong ones."""
    if_wrong, if_right = np.exp(reliability.log_rates)
    votes = (if_right - if_wrong) / (if_right + if_wrong)
    mean_votes: Floats = held_out.counts @ votes / held_out.counts.sum(axis=1)
    return (mean_votes - if_wrong @ votes) / max((if_right - if_wrong) @ votes, _MIN_INFORMEDNESS)


def compare(held_out: AnswerGroups, reliability: Reliability, start: AnswerScores, new: AnswerScores) -> Comparison:
    is_liked = held_out.n_liked > held_out.n_disliked
    correctness = _correctness(held_out, reliability)
    none_is_right = 1 - held_out.sum_by_group(correctness)
    # A model that misses the answers known to be right earns less for its other changes.
    recall = np.clip(correctness[new.is_best].sum() / max(correctness.sum(), 1), 0, 1)

    def credit(model: AnswerScores) -> Floats:
        """For each utterance, the expected correctness of the model's answer."""
        credits: Floats = _UNRATED_CREDIT * recall * none_is_right
        credits[held_out.group_of_answer[model.is_best]] = correctness[model.is_best]
        return credits

    def count_matches(model: AnswerScores) -> Matches:
        n_liked = int((model.is_best & is_liked).sum())
        return Matches(n_liked, int(model.is_best.sum()) - n_liked)

    loss_weight = _loss_weight(start, count_matches(start))
    gains = credit(new) - credit(start)
    gains[gains < 0] *= loss_weight
    # One more loss is assumed, so that a few lucky utterances prove nothing.
    standard_error_of_sum = math.sqrt(loss_weight**2 + len(gains) * gains.var())
    margin = (loss_weight + _GAIN_Z * standard_error_of_sum) / len(gains)

    def fit(model: AnswerScores) -> Floats:
        own = replace(held_out, log_probabilities=model.log_probabilities(1), log_propensities=0 * correctness)
        return log_likelihoods(own, *fit_reliability(own, reliability))

    log_ratios = fit(new) - fit(start)
    likelihood_z = float(log_ratios.sum()) / math.sqrt(1 + len(log_ratios) * log_ratios.var())
    matches = (count_matches(start), count_matches(new))
    return Comparison(
        len(gains), *matches, float(gains.mean()), margin, standard_error_of_sum / len(gains), likelihood_z
    )


def _loss_weight(start: AnswerScores, matches: Matches) -> float:
    """Users may rate mostly what they dislike, which hides how much a change spoils.

    So the start is taken to be right as often as it expects to be, up to half the time.
    """
    if not matches.disliked:
        return 1.0
    expected_accuracy = min(float(np.exp(start.log_probabilities(1)[start.is_best]).mean()), 0.5)
    expected_odds = expected_accuracy / (1 - expected_accuracy)
    return max(1.0, expected_odds * matches.disliked / max(matches.liked, 1))
