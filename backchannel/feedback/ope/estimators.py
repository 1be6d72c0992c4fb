"""Off-policy estimates of mean feedback, from each logged turn's importance weights."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from pydantic import BaseModel

from backchannel.feedback.ope.sampling_check import NEGLIGIBLE, weights_are_too_large
from backchannel.intervals import Interval
from backchannel.simulator.state import Array

ESTIMATORS = ("ips", "self_normalised", "pseudo_inverse", "doubly_robust")
MIN_EFFECTIVE_TURNS = 100
MIN_DIALOGS = 30

_RESAMPLES = 1000
_FEW_SIGHTINGS = 3


@dataclass(frozen=True)
class Weighed:
    """One entry for each logged turn that was sampled and has feedback."""

    dialogs: Array
    feedback: Array
    weights: Array
    """The new agent's probability of the logged action, over the logging probability."""
    additive_weights: Array
    """One, plus each part's own ratio less one."""
    own_weights: Array
    """The weight that an action drawn from the new agent would have had; infinite if the log couldn't take it.

    It is NaN in an SLU log, which has the propensities of its own answers only.
    """
    modelled: Array
    """A model's feedback for the logged action, fitted on other dialogs."""
    modelled_own: Array
    """The same model's feedback for the new agent's action."""

    @staticmethod
    def join(parts: list["Weighed"]) -> "Weighed":
        return Weighed(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Weighed)))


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


def unseen_share(own_weights: Array) -> float:
    """The share of the new agent's turns that are so unlikely that the log can hold no more than a few of them all."""
    sightings = np.cumsum(np.sort(1 / own_weights))
    return float(np.searchsorted(sightings, _FEW_SIGHTINGS)) / len(own_weights)


def _ratios(sums: Array) -> Array:
    turns, weights, weighted, additive, robust = np.moveaxis(sums, -1, 0)
    means = [
        weighted / turns,
        weighted / np.maximum(weights, 1e-300),
        additive / turns,
        robust / turns,
        weights / turns,
    ]
    return np.stack(means, axis=-1)


def _resample(turns: Weighed, dialogs: Array, seed: int) -> tuple[Array, Array]:
    """The four estimates and the mean weight: on the log, and on resamples of its dialogs."""
    weights, feedback = turns.weights, turns.feedback
    robust = turns.modelled_own + weights * (feedback - turns.modelled)
    columns = (np.ones(len(weights)), weights, weights * feedback, turns.additive_weights * feedback, robust)
    sums = np.column_stack([np.bincount(dialogs, column) for column in columns])
    generator, size = np.random.default_rng(seed), len(sums)
    resampled = [
        np.bincount(generator.integers(size, size=size), minlength=size).astype(float) @ sums for _ in range(_RESAMPLES)
    ]
    return _ratios(sums.sum(axis=0)), _ratios(np.array(resampled))


def fill_estimates(result: Estimates, turns: Weighed, seed: int) -> Estimates:
    names, dialogs = np.unique(turns.dialogs, return_inverse=True)
    effective = float(turns.weights.sum() ** 2 / max(np.square(turns.weights).sum(), 1e-300))
    result.turns, result.logged_feedback = len(dialogs), float(turns.feedback.mean())
    result.effective_sample_size = effective
    if len(names) < MIN_DIALOGS:
        return result.refuse(f"The log has too few dialogs to resample: {len(names)}, and {MIN_DIALOGS} are needed.")
    if effective < MIN_EFFECTIVE_TURNS:
        return result.refuse(f"Too little overlap: the effective sample size is under {MIN_EFFECTIVE_TURNS}. Log more.")
    point, resampled = _resample(turns, dialogs, seed)
    errors = resampled.std(axis=0)
    unseen = max(1 - point[-1], 0) if np.isnan(turns.own_weights).any() else unseen_share(turns.own_weights)
    if unseen > max(3 * errors[1], NEGLIGIBLE):
        return result.refuse(
            f"Too little overlap: in {unseen:.1%} of turns the agent does what the log hardly ever tried."
        )
    is_off = abs(point[-1] - 1) > 4 * errors[-1] + unseen + NEGLIGIBLE
    if is_off or weights_are_too_large(turns.weights, result.turns):
        return result.refuse(
            f"The weights average {point[-1]:.2f}, not 1, so the propensities aren't those that the acts were drawn "
            "with. Do they include the acts that could have been taken but weren't?"
        )
    margin = max(unseen - errors[1], 0)  # the turns that the log lacks may have drawn any feedback
    for name, mean, (low, high) in zip(
        ESTIMATORS, point, np.quantile(resampled, [0.025, 0.975], axis=0).T, strict=False
    ):
        presumed = 0 if name == "ips" else np.clip(mean, 0, 1)  # what the estimate takes those turns to have drawn
        result.estimates[name] = Interval(mean=mean, low=low - margin * presumed, high=high + margin * (1 - presumed))
    # Where the two are noisy, a test of their difference alone would pass a biased estimate.
    tolerance = min(3 * (resampled[:, 2] - resampled[:, 3]).std(), 2 * errors[2])
    if abs(point[2] - point[3]) > tolerance + NEGLIGIBLE:
        del result.estimates["pseudo_inverse"]
        result.withheld["pseudo_inverse"] = "It takes feedback to be a sum over acts, which this log contradicts."
    return result
