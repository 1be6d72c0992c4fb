"""A model of noisy feedback, fitted to a log by maximum likelihood.

A right answer is disliked at the rate `false_alarms`, and a wrong one is liked at the rate `misses`. Before its
feedback, an answer y is right with the prior probability q(y). Up to a constant, a group's feedback has the likelihood

    Z = Σ_y q(y) r(y) + (1 - Σ_y q(y))

where r(y) is the likelihood ratio of y's feedback, and the last term is for none of the logged answers being right.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from backchannel.agents.learners.slu.groups import AnswerGroups
from backchannel.arrays import Floats

_MIN_NOISE = 0.0005
_MAX_NOISE = 0.45
_LABEL_LOG_RATIO = 30.0
"""A label outweighs any feedback."""
_MAX_PRIOR = 0.95
"""Even the answers that a model is surest of are wrong now and then, which is no false alarm."""
_MAX_MISSES_PER_ALARM = 4.0
"""A log hardly tells misses from a model that is better than it thinks, so they are tied to the false alarms."""


class NoiseFit(NamedTuple):
    false_alarms: float
    misses: float
    log_priors: Floats
    """log q(y) for each answer."""


def log_likelihood_ratios(groups: AnswerGroups, fit: NoiseFit) -> Floats:
    """log r(y) for each answer: how much likelier its feedback is if it is right than if it is wrong."""
    per_like = np.log((1 - fit.false_alarms) / fit.misses)
    per_dislike = np.log(fit.false_alarms / (1 - fit.misses))
    return groups.n_liked * per_like + groups.n_disliked * per_dislike + _LABEL_LOG_RATIO * groups.is_label


def posteriors(groups: AnswerGroups, fit: NoiseFit) -> Floats:
    """q(y) r(y) / Z: the probability that each answer is right, given its group's feedback."""
    log_joint = fit.log_priors + log_likelihood_ratios(groups, fit)
    log_z = _log_normaliser(groups, log_joint, _log_remainder(groups, fit.log_priors))
    return np.exp(log_joint - log_z[groups.group_of_answer])


def log_likelihoods(groups: AnswerGroups, fit: NoiseFit) -> Floats:
    """The log-likelihood of each group's feedback: log Z, and the constant that Z leaves out."""
    log_joint = fit.log_priors + log_likelihood_ratios(groups, fit)
    log_z = _log_normaliser(groups, log_joint, _log_remainder(groups, fit.log_priors))
    if_all_wrong = groups.n_liked * np.log(fit.misses) + groups.n_disliked * np.log1p(-fit.misses)
    return log_z + groups.sum_by_group(if_all_wrong)


def estimate_noise(groups: AnswerGroups) -> NoiseFit:
    """Fit the two rates together with the calibration of the priors.

    The answers that the logging model was surest of show the false alarms, its wildest guesses the misses, and
    repeated answers both.
    """

    def fit_of(parameters: Floats) -> NoiseFit:
        false_alarms, misses_per_alarm, slope, shift = parameters.tolist()
        misses = min(misses_per_alarm * false_alarms, _MAX_NOISE)
        return NoiseFit(false_alarms, misses, _calibrated_log_priors(groups, slope, shift))

    def negative_log_likelihood(parameters: Floats) -> float:
        return -float(log_likelihoods(groups, fit_of(parameters)).mean())

    first_guess = [0.05, 1, 0.7, 0]
    bounds = [(_MIN_NOISE, _MAX_NOISE), (1, _MAX_MISSES_PER_ALARM), (0.1, 3), (-5, 5)]
    return fit_of(optimize.minimize(negative_log_likelihood, first_guess, bounds=bounds, tol=1e-7).x)


def _calibrated_log_priors(groups: AnswerGroups, slope: float, shift: float) -> Floats:
    """Platt scaling of the logging model's probabilities, as it is too sure of itself."""
    log_propensities = np.minimum(groups.log_propensities, -1e-6)
    logits = slope * log_propensities + shift
    log_totals = _log_normaliser(groups, logits, slope * _log_remainder(groups, log_propensities))
    return np.log(_MAX_PRIOR) + logits - log_totals[groups.group_of_answer]


def _log_remainder(groups: AnswerGroups, log_probabilities: Floats) -> Floats:
    """For each group, the log of the probability that is left for the answers that weren't logged."""
    return np.log(np.maximum(1 - groups.sum_by_group(np.exp(log_probabilities)), 1e-6))


def _log_normaliser(groups: AnswerGroups, log_weights: Floats, log_remainder: Floats) -> Floats:
    return np.logaddexp(np.logaddexp.reduceat(log_weights, groups.first_answers), log_remainder)
