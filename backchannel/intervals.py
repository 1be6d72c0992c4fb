"""Means with closed-form 95% intervals."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from backchannel.arrays import Floats

_Z = 1.959964
_FEW_CASES = 30
_ROUNDING_ERROR = 1e-7


class Interval(BaseModel):
    """All three are null where the quantity is undefined."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def wilson(hits: float, total: int) -> Interval:
    if not total:
        return Interval()
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(max(hits * (total - hits), 0) / total + _Z**2 / 4) / (total + _Z**2)
    mean = hits / total
    low = max(centre - half, 0)
    high = min(centre + half, 1)
    return Interval(mean=mean, low=min(low, mean), high=max(high, mean))  # rounding mustn't leave the mean outside


@dataclass(frozen=True)
class RatioSums:
    """What the interval of a ratio needs of its cases. The sums of two sets of cases add up."""

    n_cases: int
    parts: float
    wholes: float
    squared_parts: float
    products: float
    squared_wholes: float

    @classmethod
    def of(cls, parts: Floats, wholes: Floats) -> "RatioSums":
        parts = np.asarray(parts, float)
        wholes = np.asarray(wholes, float)
        terms = (parts, wholes, parts * parts, parts * wholes, wholes * wholes)
        return cls(int(np.count_nonzero(wholes)), *(float(term.sum()) for term in terms))

    @classmethod
    def of_known(cls, values: Floats) -> "RatioSums":
        """For the mean of those that aren't NaN."""
        is_known = values == values
        known = np.where(is_known, values, 0)
        n_known = int(np.count_nonzero(is_known))
        total = float(known.sum())
        return cls(n_known, total, n_known, float(np.square(known).sum()), total, n_known)

    def __add__(self, other: "RatioSums") -> "RatioSums":
        return RatioSums(*map(operator.add, vars(self).values(), vars(other).values()))

    def interval(self, ceiling: float = 1) -> Interval:
        """By the delta method.

        Where cases are few or all alike, their spread says little, and the interval also allows for others unlike them.
        """
        if not self.wholes:
            return Interval()
        mean = self.parts / self.wholes
        squared_residuals = self.squared_parts - 2 * mean * self.products + mean**2 * self.squared_wholes
        spread = max(squared_residuals, 0) * self.n_cases / max(self.n_cases - 1, 1)
        error = math.sqrt(spread) / self.wholes
        is_few = self.n_cases < _FEW_CASES
        half = error * (_t_quantile(self.n_cases) if is_few else _Z)
        low = max(mean - half, 0)
        high = min(mean + half, ceiling)
        if is_few or error < _ROUNDING_ERROR:
            # As large a share of cases may have gone unseen, and may lie at either end of the scale.
            unseen = _Z**2 / (self.n_cases + _Z**2)
            highest = mean + unseen * (ceiling - mean) if math.isfinite(ceiling) else mean / (1 - unseen)
            low = min(low, mean * (1 - unseen))
            high = max(high, highest)
        return Interval(mean=mean, low=low, high=high)


def ratio(parts: Floats, wholes: Floats, ceiling: float = 1) -> Interval:
    """The ratio of two sums over cases."""
    return RatioSums.of(parts, wholes).interval(ceiling)


def _t_quantile(n_values: int) -> float:
    """Student's, for a 95% interval. One value has no spread for it to scale."""
    from scipy.special import stdtrit

    return float(stdtrit(max(n_values - 1, 1), 0.975))


def over_samples(samples: Sequence[Interval]) -> Interval:
    """The mean of one agent's results on samples of cases, which are independent and of one size."""
    known = np.array([(sample.mean, sample.low, sample.high) for sample in samples if sample.mean is not None], float)
    if not len(known):
        return Interval()
    means, lows, highs = known.T
    mean = float(means.mean())
    below = math.hypot(*means - lows) / len(known)
    above = math.hypot(*highs - means) / len(known)
    return Interval(mean=mean, low=mean - below, high=mean + above)


def over_seeds(seeds: Sequence[Interval], ceiling: float = 1) -> Interval:
    """The mean of several trainings' results on the same cases. Its interval covers both the seeds and the cases."""
    known = np.array([(seed.mean, seed.low, seed.high) for seed in seeds if seed.mean is not None], float)
    if not len(known):
        return Interval()
    mean, low, high = known.mean(axis=0).tolist()
    half_from_seeds = 0.0
    if len(known) > 1:
        half_from_seeds = _t_quantile(len(known)) * known[:, 0].std(ddof=1) / math.sqrt(len(known))
    low = max(mean - math.hypot(half_from_seeds, mean - low), 0)
    high = min(mean + math.hypot(half_from_seeds, high - mean), ceiling)
    return Interval(mean=round(mean, 6), low=round(low, 6), high=round(high, 6))
