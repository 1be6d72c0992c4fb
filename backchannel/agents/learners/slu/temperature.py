"""Temperature scaling (Guo et al. 2017), on utterances that a model hasn't been trained on."""

import math
from collections.abc import Callable

from scipy import optimize

_LOG_BOUNDS = (-2.0, 2.0)
_PRIOR_DEVIATION = 0.4
"""Of the logarithm. A few utterances that are all answered rightly would otherwise make a model certain."""


def fit_temperature(log_likelihood: Callable[[float], float]) -> float:
    """The likeliest temperature, under a log-normal prior around 1."""

    def loss(log_temperature: float) -> float:
        deviations = log_temperature / _PRIOR_DEVIATION
        return deviations**2 / 2 - log_likelihood(math.exp(log_temperature))

    return math.exp(optimize.minimize_scalar(loss, bounds=_LOG_BOUNDS, options={"xatol": 0.01}).x)
