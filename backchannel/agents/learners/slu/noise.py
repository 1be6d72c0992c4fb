"""How reliable each source of feedback is, fitted to a log by maximum likelihood (after Dawid and Skene 1979).

Each signal, such as a thumb up, comes at one rate for right answers and at another for wrong ones. Before its feedback,
an answer y is right with the prior probability q(y). Up to a constant, an utterance's feedback has the likelihood

    Z = Σ_y q(y) r(y) + (1 - Σ_y q(y))

where y runs over the logged answers, r(y) is the product of the likelihood ratios of y's signals, and the last term is
for none of them being right. q scales the probabilities of the starting model and of the logging assistant (as Platt
1999 does), and is fitted along with the rates.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from backchannel.agents.learners.slu.groups import AnswerGroups
from backchannel.agents.learners.slu.signals import Signal
from backchannel.arrays import Floats

_MAX_PRIOR = 0.97
"""Even the answers that a model is surest of are wrong now and then, which is no false alarm."""
_MAX_LOGIT = 5.0
_AGREEING_RATINGS = 3
"""Each signal is taken to have been right this many more times, which steadies the rates of a small log."""
_SCALING_BOUNDS = [(0, 3), (0, 3), (-5, 5)]
_FIRST_SCALING = [0.4, 0.3, 0.0]
_MAX_LOG_RATIO = 30.0


@dataclass(frozen=True)
class Reliability:
    signals: list[Signal]
    log_rates: Floats
    """[wrong or right, signal]: the probability that a rating is that signal."""

    @property
    def sources(self) -> list[str]:
        """Those that both like and dislike."""
        liking = {signal.source for signal in self.signals if signal.is_liked}
        return sorted(liking & {signal.source for signal in self.signals if not signal.is_liked})

    def errors(self, source: str) -> tuple[float, float]:
        """Its rates of false alarms, which are right answers disliked, and of misses, which are wrong ones liked."""
        is_own = np.array([signal.source == source for signal in self.signals])
        is_liked = np.array([signal.is_liked for signal in self.signals])
        rates = np.exp(self.log_rates) * is_own
        if_wrong, if_right = rates / rates.sum(axis=1, keepdims=True)
        return float(if_right[~is_liked].sum()), float(if_wrong[is_liked].sum())

    def log_ratios(self, groups: AnswerGroups) -> Floats:
        """log r(y) for each answer."""
        log_ratios: Floats = groups.counts @ (self.log_rates[1] - self.log_rates[0])
        return log_ratios.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)


def posteriors(groups: AnswerGroups, reliability: Reliability, priors: Floats) -> Floats:
    """q(y) r(y) / Z: the probability that each answer is right, given all the feedback on its utterance."""
    joint = priors * np.exp(reliability.log_ratios(groups))
    return joint / _normalisers(groups, priors, joint)[groups.group_of_answer]


def log_likelihoods(groups: AnswerGroups, reliability: Reliability, priors: Floats) -> Floats:
    """log Z for each group."""
    return np.log(_normalisers(groups, priors, priors * np.exp(reliability.log_ratios(groups))))


def _normalisers(groups: AnswerGroups, priors: Floats, joint: Floats) -> Floats:
    return groups.sum_by_group(joint) + np.maximum(1 - groups.sum_by_group(priors), 1e-4)


def fit_reliability(groups: AnswerGroups, known: Reliability | None = None) -> tuple[Reliability, Floats]:
    """The rates, unless they are `known`, and the prior q of each answer.

    The answers that both models were surest of show the false alarms, their wildest ones the misses, and repeated
    answers both.
    """
    likelihood = _Likelihood(groups)
    n_signals = len(groups.signals)
    agreement = np.where(groups.is_liked_signal, 1.0, -1.0)
    shares = np.log(groups.counts.mean(axis=0) + 1e-3) / 2
    first_guess = _FIRST_SCALING if known else [*_FIRST_SCALING, *(shares - agreement), *(shares + agreement)]
    bounds = _SCALING_BOUNDS + [(-_MAX_LOGIT, _MAX_LOGIT)] * (len(first_guess) - len(_FIRST_SCALING))

    def unpack(parameters: Tensor) -> tuple[Tensor, Tensor]:
        scaling, logits = parameters.tensor_split([len(_FIRST_SCALING)])
        log_rates = torch.from_numpy(known.log_rates) if known else logits.view(2, n_signals).log_softmax(dim=1)
        return log_rates, likelihood.priors(scaling)

    @torch.enable_grad()  # type: ignore[no-untyped-call, unused-ignore]
    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        parameters = torch.tensor(values, requires_grad=True)
        loss = likelihood.loss(*unpack(parameters))
        return loss.item(), torch.autograd.grad(loss, parameters)[0].numpy()

    fitted = optimize.minimize(loss_and_gradient, first_guess, jac=True, bounds=bounds, options={"maxiter": 200}).x
    log_rates, priors = unpack(torch.from_numpy(fitted))
    return Reliability(groups.signals, log_rates.numpy()), priors.numpy()


class _Likelihood:
    """The same Z with the constant that it leaves out, in torch for its gradient."""

    def __init__(self, groups: AnswerGroups) -> None:
        self._counts = torch.from_numpy(groups.counts)
        self._group_of_answer = torch.from_numpy(groups.group_of_answer)
        self._n_groups = len(groups)
        self._is_liked = torch.from_numpy(groups.is_liked_signal)
        models = (groups.log_probabilities, groups.log_propensities)
        self._log_odds = torch.from_numpy(np.stack([_log_odds(groups, scores) for scores in models], axis=1))

    def _sum_by_group(self, values: Tensor) -> Tensor:
        return values.new_zeros(self._n_groups).index_add(0, self._group_of_answer, values)

    def priors(self, scaling: Tensor) -> Tensor:
        odds = (self._log_odds @ scaling[:2] + scaling[2]).exp()
        return _MAX_PRIOR * odds / (1 + self._sum_by_group(odds))[self._group_of_answer]

    def loss(self, log_rates: Tensor, priors: Tensor) -> Tensor:
        log_ratios = self._counts @ (log_rates[1] - log_rates[0])
        ratios = log_ratios.clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO).exp()
        log_z = (1 + self._sum_by_group(priors * (ratios - 1))).log().sum()
        # An answer with very many likes is right past doubt, and the clamp mustn't hide them.
        beyond_clamp = (log_ratios - _MAX_LOG_RATIO).relu().sum()
        if_all_wrong = self._counts.sum(dim=0) @ log_rates[0]
        log_prior = _AGREEING_RATINGS * torch.where(self._is_liked, log_rates[1], log_rates[0]).sum()
        loss: Tensor = -(log_z + beyond_clamp + if_all_wrong + log_prior) / self._n_groups
        return loss


def _log_odds(groups: AnswerGroups, log_probabilities: Floats) -> Floats:
    """Of each answer against all that weren't logged. An assistant that gives no confidence has even odds."""
    remainders = np.maximum(1 - groups.sum_by_group(np.exp(log_probabilities)), 1e-5)
    log_odds = log_probabilities.clip(min=-20) - np.log(remainders)[groups.group_of_answer]
    return np.where(log_probabilities == 0, 0, log_odds)
