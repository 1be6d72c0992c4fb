"""Off-policy estimates of mean feedback, from each logged turn's importance weights.

With the weight w, the additive weight a, the feedback f and a model q of the feedback, as means over turns:

    ips              mean(w f)
    self_normalised  mean(w f) / mean(w)
    pseudo_inverse   mean(a f)
    doubly_robust    mean(q(new action) + w (f - q(logged action)))
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from backchannel.arrays import Floats, Ints
from backchannel.feedback.ope.sampling_check import NEGLIGIBLE, Bets
from backchannel.intervals import Interval

ESTIMATORS = ("ips", "self_normalised", "pseudo_inverse", "doubly_robust")
MIN_EFFECTIVE_TURNS = 100
MIN_DIALOGS = 30

_RESAMPLES = 1000
_MAX_CLUSTERS = 20_011
_N_SUMS = 5
_FEW_SIGHTINGS = 3
_TINY = 1e-300
"""Keeps a sum of weights from being zero."""

# The columns of `_statistics`: the estimators in their order, and then the mean weight.
_IPS, _SELF_NORMALISED, _PSEUDO_INVERSE, _DOUBLY_ROBUST, _MEAN_WEIGHT = range(5)


@dataclass(frozen=True)
class WeightedTurns:
    """One entry for each logged turn that was sampled and has feedback. The target is the agent being evaluated."""

    dialogs: Ints
    feedback: Floats
    weights: Floats
    """The target's probability of the logged action, over the logging probability."""
    additive_weights: Floats
    """One, plus each part's own ratio less one."""
    target_weights: Floats
    """The weight that an action drawn from the target would have had; infinite if the log couldn't take it.

    It is NaN in an SLU log, which has the propensities of its own answers only.
    """
    predicted_logged: Floats
    """A model's feedback for the logged action, fitted on other dialogs."""
    predicted_target: Floats
    """The same model's feedback for the target's action."""


class _Totals:
    """All that the estimates need of a log, in memory that doesn't grow with it."""

    def __init__(self) -> None:
        self.n_turns = 0
        self.feedback = 0.0
        self.squared_weights = 0.0
        self.bets = Bets()
        self.lacks_target_weights = False
        self._by_cluster = np.zeros((_MAX_CLUSTERS, _N_SUMS))
        self._rarest = np.zeros(0)

    def add(self, turns: WeightedTurns) -> None:
        self.n_turns += len(turns.feedback)
        self.feedback += turns.feedback.sum(dtype=float)
        self.squared_weights += np.square(turns.weights).sum()
        self.bets.add(turns.weights)
        self.lacks_target_weights |= bool(np.isnan(turns.target_weights).any())
        np.add.at(self._by_cluster, turns.dialogs % _MAX_CLUSTERS, _terms(turns))
        if not self.lacks_target_weights:
            sightings = np.sort(np.concatenate([self._rarest, 1 / turns.target_weights]), kind="stable")
            self._rarest = sightings[: np.searchsorted(np.cumsum(sightings), _FEW_SIGHTINGS)]

    def sums(self) -> Floats:
        """A row for each dialog, with the sums over its turns. In a long log, several dialogs share a row."""
        return self._by_cluster[self._by_cluster[:, 0] > 0]

    def unseen_share(self) -> float:
        """The share of the target's turns that are so unlikely that the log can hold only a few of them all."""
        return len(self._rarest) / self.n_turns


class Estimates(BaseModel):
    format_version: Literal[1] = 1
    agent: str
    log: str
    turns: int = 0
    """Those that were sampled and have feedback."""
    logged_feedback: float | None = None
    effective_sample_size: float | None = None
    estimates: dict[str, Interval] = {}
    withheld: dict[str, str] = {}
    """Why an estimator has no number."""

    def refuse(self, reason: str) -> "Estimates":
        self.withheld = dict.fromkeys(ESTIMATORS, reason)
        return self


def fill_estimates(result: Estimates, parts: Iterable[WeightedTurns], seed: int) -> Estimates:
    """Add each estimate with its interval to `result`, or else the reason why the log can't support it."""
    totals = _Totals()
    for part in parts:
        totals.add(part)
    sums = totals.sums()
    n_dialogs = len(sums)
    result.turns = totals.n_turns
    result.logged_feedback = totals.feedback / totals.n_turns
    result.effective_sample_size = float(sums[:, 1].sum() ** 2 / max(totals.squared_weights, _TINY))
    if n_dialogs < MIN_DIALOGS:
        return result.refuse(f"The log has too few dialogs to resample: {n_dialogs}, and {MIN_DIALOGS} are needed.")
    if result.effective_sample_size < MIN_EFFECTIVE_TURNS:
        return result.refuse(f"Too little overlap: the effective sample size is under {MIN_EFFECTIVE_TURNS}. Log more.")

    point = _statistics(sums.sum(axis=0))
    resampled = _statistics(_bootstrap(sums, seed))
    errors = resampled.std(axis=0)
    mean_weight = point[_MEAN_WEIGHT]

    # Without the target's own weights, the shortfall of the mean weight tells how much of the target the log lacks.
    unseen = max(1 - mean_weight, 0) if totals.lacks_target_weights else totals.unseen_share()
    if unseen > max(3 * errors[_SELF_NORMALISED], NEGLIGIBLE):
        return result.refuse(
            f"Too little overlap: in {unseen:.1%} of turns the agent does what the log hardly ever tried."
        )
    mean_weight_is_off = abs(mean_weight - 1) > 4 * errors[_MEAN_WEIGHT] + unseen + NEGLIGIBLE
    if mean_weight_is_off or totals.bets.weights_are_too_large(result.turns):
        return result.refuse(
            f"The weights average {mean_weight:.2f}, not 1, so the propensities aren't those that the acts were drawn "
            "with. Do they include the acts that could have been taken but weren't?"
        )

    margin = max(unseen - errors[_SELF_NORMALISED], 0)  # the turns that the log lacks may have drawn any feedback
    lows, highs = np.quantile(resampled, [0.025, 0.975], axis=0)
    for column, name in enumerate(ESTIMATORS):
        # What the estimate takes those turns to have drawn.
        presumed = 0 if column == _IPS else np.clip(point[column], 0, 1)
        low = lows[column] - margin * presumed
        high = highs[column] + margin * (1 - presumed)
        result.estimates[name] = Interval(mean=point[column], low=low, high=high)
    if _pseudo_inverse_is_biased(point, resampled, errors):
        del result.estimates["pseudo_inverse"]
        result.withheld["pseudo_inverse"] = "It takes feedback to be a sum over acts, which this log contradicts."
    return result


def _terms(turns: WeightedTurns) -> Floats:
    """A row for each turn, whose sums `_statistics` takes."""
    terms = (
        np.ones(len(turns.weights)),
        turns.weights,
        turns.weights * turns.feedback,
        turns.additive_weights * turns.feedback,
        turns.predicted_target + turns.weights * (turns.feedback - turns.predicted_logged),
    )
    return np.column_stack(terms)


def _statistics(sums: Floats) -> Floats:
    """The four estimates and the mean weight, along the last axis."""
    n_turns, weights, weighted_feedback, additive_feedback, corrected_predictions = np.moveaxis(sums, -1, 0)
    ips = weighted_feedback / n_turns
    self_normalised = weighted_feedback / np.maximum(weights, _TINY)
    pseudo_inverse = additive_feedback / n_turns
    doubly_robust = corrected_predictions / n_turns
    mean_weight = weights / n_turns
    return np.stack([ips, self_normalised, pseudo_inverse, doubly_robust, mean_weight], axis=-1)


def _bootstrap(sums: Floats, seed: int) -> Floats:
    """The totals of `sums` over each resample of whole dialogs, since one dialog's turns aren't independent."""
    generator = np.random.default_rng(seed)
    n_dialogs = len(sums)
    totals = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(generator.integers(n_dialogs, size=n_dialogs), minlength=n_dialogs)
        totals.append(times_drawn.astype(float) @ sums)
    return np.array(totals)


def _pseudo_inverse_is_biased(point: Floats, resampled: Floats, errors: Floats) -> bool:
    """Whether it strays from the doubly robust estimate, which doesn't take feedback to be a sum over acts."""
    gap = abs(point[_PSEUDO_INVERSE] - point[_DOUBLY_ROBUST])
    error_of_gap = (resampled[:, _PSEUDO_INVERSE] - resampled[:, _DOUBLY_ROBUST]).std()
    # Where the two are noisy, a test of their difference alone would pass a biased estimate.
    tolerance = min(3 * error_of_gap, 2 * errors[_PSEUDO_INVERSE])
    return bool(gap > tolerance + NEGLIGIBLE)
