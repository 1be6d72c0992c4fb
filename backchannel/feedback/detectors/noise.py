"""Errors and gaps, added at random to the feedback of any detector."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from backchannel.arrays import Floats
from backchannel.errors import require_range
from backchannel.limits import is_thread_safe
from backchannel.plugins import detector_name
from backchannel.protocols import Detector, Exchange, detect
from backchannel.simulator.streams import unit_draws

_DRAWS_PER_TURN = 2


@dataclass(frozen=True)
class Noise:
    """Errors that are added to a detector's feedback."""

    false_alarms: float = 0.0
    """The probability that positive feedback is reported as negative."""
    misses: float = 0.0
    """The probability that negative feedback is reported as positive."""
    missing: float = 0.0
    """The probability that a turn gets no feedback."""

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            require_range(name, rate, 0, 1)


class NoisyDetector:
    """Another detector's feedback, with some of it flipped and some dropped."""

    def __init__(self, detector: Detector, noise: Noise) -> None:
        self.detector = detector
        self.noise = noise
        self.name = detector_name(detector)
        self.thread_safe = is_thread_safe(detector)
        # Noise on top of noise takes later draws from each turn's random key, so that the two are independent.
        self._first_draw: int = detector._first_draw + _DRAWS_PER_TURN if isinstance(detector, NoisyDetector) else 0

    @property
    def needs(self) -> Collection[str]:
        return self.detector.needs

    def detect(self, exchange: Exchange) -> Floats:
        feedback = detect(self.detector, exchange)
        flip_rates = np.where(feedback == 1, self.noise.false_alarms, self.noise.misses)
        is_flipped = unit_draws(exchange.keys, self._first_draw) < flip_rates
        is_missing = unit_draws(exchange.keys, self._first_draw + 1) < self.noise.missing
        feedback = np.where(is_flipped, 1 - feedback, feedback)
        return np.where(is_missing, np.nan, feedback)
