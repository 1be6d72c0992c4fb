"""Means with closed-form 95% intervals."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

_Z = 1.959964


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
    return Interval(mean=mean, low=min(max(centre - half, 0), mean), high=max(min(centre + half, 1), mean))


def ratio(parts: NDArray[np.floating], wholes: NDArray[np.floating], ceiling: float = 1) -> Interval:
    """The ratio of two sums over dialogs, with a normal interval by the delta method."""
    total, n_dialogs = float(wholes.sum()), int(np.count_nonzero(wholes))
    if not total:
        return Interval()
    mean = float(parts.sum()) / total
    if ceiling == 1 and (mean in (0, 1) or n_dialogs == 1):  # no spread was seen, which doesn't make it certain
        return wilson(mean * n_dialogs, n_dialogs)
    spread = float(np.square(parts - mean * wholes).sum()) * n_dialogs / max(n_dialogs - 1, 1)
    half = _Z * math.sqrt(spread) / total
    return Interval(mean=mean, low=max(mean - half, 0), high=min(mean + half, ceiling))


def over_seeds(seeds: Sequence[Interval], ceiling: float = 1) -> Interval:
    """The mean of several trainings' results on the same cases. Its interval covers both the seeds and the cases."""
    from scipy.special import stdtrit

    known = np.array([(seed.mean, seed.low, seed.high) for seed in seeds if seed.mean is not None], float)
    if not len(known):
        return Interval()
    mean, low, high = known.mean(axis=0).tolist()
    half = stdtrit(len(known) - 1, 0.975) * known[:, 0].std(ddof=1) / math.sqrt(len(known)) if len(known) > 1 else 0
    low, high = max(mean - math.hypot(half, mean - low), 0), min(mean + math.hypot(half, high - mean), ceiling)
    return Interval(mean=round(mean, 6), low=round(low, 6), high=round(high, 6))
