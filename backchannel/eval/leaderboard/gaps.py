"""The gap between two runs' scores, and whether it is beyond chance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from backchannel.arrays import Floats
from backchannel.eval.leaderboard.pooling import Run
from backchannel.intervals import Interval
from backchannel.tasks.results import Result

SIGNIFICANT = 0.05
_NO_SCORE = "one of the scores is undefined"
_NO_OUTCOMES = "a record keeps only its means, and not how each case went"
_TOO_FEW = "one case is too few"


class Gap(NamedTuple):
    """A score less another's."""

    size: float | None = None
    margin: float | None = None
    """Half the width of its 95% interval."""
    p: float | None = None
    is_paired: bool = False
    untested_because: str = ""


class _Variance(NamedTuple):
    value: float
    degrees: int

    @classmethod
    def of_mean(cls, values: Floats) -> "_Variance":
        degrees = len(values) - 1
        centred = values - values.sum() / len(values)
        return cls(float(centred @ centred) / degrees / len(values) if degrees else 0.0, degrees)


class _Sample(NamedTuple):
    score: float
    influences: Floats
    """Each case's, or each block's, share in the score's error (the delta method)."""


def _standard_error(*parts: _Variance) -> tuple[float, float]:
    """With its degrees of freedom (Welch)."""
    total = sum(part.value for part in parts)
    denominator = sum(part.value**2 / part.degrees for part in parts if part.degrees)
    return math.sqrt(total), total**2 / denominator if denominator else math.inf


class Score:
    """A run's score, with what its error takes. Each sample is worked out once, as a page compares every pair."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._result = run.result
        self._names = run.result.task_metrics.ranked_by
        self._samples: dict[tuple[int, bool], _Sample] = {}
        self.mean = run.result.score
        self.has_outcomes = bool(run.result.outcomes or run.result.block_outcomes)
        self.is_in_blocks = not run.result.outcomes
        seed_means = [np.array(run.result.seed_means.get(name, [0]), float) for name in self._names]
        self._seed_scores = np.nan_to_num(np.prod(seed_means, axis=0))
        self._seed_variance = _Variance.of_mean(self._seed_scores)
        self._training_seeds = [origin.seed for origin in run.result.training] if run.result.seed_means else []

    def sample(self, count: int, in_blocks: bool) -> _Sample:
        """Of the first `count` cases."""
        if (count, in_blocks) not in self._samples:
            sample = _product_of_means([self._column(name, count, in_blocks) for name in self._names])
            # A scoring may pool its counts over cases, so a whole run's score isn't always that of its outcomes.
            self._samples[count, in_blocks] = (
                sample._replace(score=self.mean) if count == self._result.count else sample
            )
        return self._samples[count, in_blocks]

    def _column(self, name: str, count: int, in_blocks: bool) -> Floats:
        if self.is_in_blocks:
            return self._result.block_outcomes[name].values.astype(float)
        column = self._result.outcomes[name].first(count)
        return (column.in_blocks() if in_blocks else column).values.astype(float)

    def _whole_sample(self) -> _Sample:
        return self.sample(self._result.count, self.is_in_blocks)

    def interval(self) -> Interval:
        if math.isnan(self.mean):
            return Interval()
        if self.has_outcomes and len(self._names) > 1:
            error, degrees = _standard_error(_Variance.of_mean(self._whole_sample().influences), self._seed_variance)
            if error:
                margin = error * special.stdtrit(degrees, 0.975)
                return Interval(mean=self.mean, low=max(self.mean - margin, 0), high=min(self.mean + margin, 1))
        return _product_of_bounds(self._result)

    def gap_to(self, other: "Score") -> Gap:
        size = self.mean - other.mean
        count = min(self._result.count, other._result.count)
        if math.isnan(size):
            return Gap(untested_because=_NO_SCORE)
        if not (self.has_outcomes and other.has_outcomes):
            return Gap(size, untested_because=_NO_OUTCOMES)
        if count < 2:
            return Gap(size, untested_because=_TOO_FEW)
        is_paired = self.run.goal_seeds == other.run.goal_seeds and self._has(count) and other._has(count)
        if is_paired:
            in_blocks = self.is_in_blocks or other.is_in_blocks
            own = self.sample(count, in_blocks)
            others = other.sample(count, in_blocks)
            size = own.score - others.score
            cases = [_Variance.of_mean(own.influences - others.influences)]
        else:
            cases = [_Variance.of_mean(score._whole_sample().influences) for score in (self, other)]
        error, degrees = _standard_error(*cases, *self._seed_variances(other))
        if error < 1e-12:  # the same gap on every case: a sign test
            return Gap(size, None, 1.0 if abs(size) < 1e-12 else 0.5 ** (count - 1), is_paired)
        margin = float(error * special.stdtrit(degrees, 0.975))
        return Gap(size, margin, float(2 * special.stdtr(degrees, -abs(size) / error)), is_paired)

    def _seed_variances(self, other: "Score") -> list[_Variance]:
        """Runs with the same training seeds drew the same labels, and mostly began from the same agents."""
        if self._training_seeds == other._training_seeds and len(self._seed_scores) == len(other._seed_scores):
            return [_Variance.of_mean(self._seed_scores - other._seed_scores)]
        return [self._seed_variance, other._seed_variance]

    def _has(self, count: int) -> bool:
        """Whether its first cases can be taken apart from the others."""
        return count == self._result.count or not self.is_in_blocks


def _product_of_means(columns: list[Floats]) -> _Sample:
    count = len(columns[0])
    known = [max(np.isfinite(column).mean(), 1 / count) for column in columns]
    means = [float(np.nansum(column) / count / share) for column, share in zip(columns, known, strict=True)]
    influences = np.zeros(count)
    for index, column in enumerate(columns):
        other_means = math.prod(means[:index] + means[index + 1 :])
        influences += np.nan_to_num(column - means[index]) / known[index] * other_means
    return _Sample(math.prod(means), influences)


def _product_of_bounds(result: Result) -> Interval:
    bounds = [result.metrics[name] for name in result.task_metrics.ranked_by]
    low = math.prod(bound.low or 0 for bound in bounds)
    high = math.prod(1 if bound.high is None else bound.high for bound in bounds)
    return Interval(mean=result.score, low=low, high=high)
