"""Detectors that need no text, and noise for any detector."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.errors import InputError, require_range
from backchannel.plugins import is_reference, load_reference
from backchannel.protocols import Detector, Exchange, ReferenceDetector, detect
from backchannel.simulator import tracker
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.state import Array
from backchannel.simulator.streams import unit_draws


def _columns(names: tuple[str, ...], *parts: str) -> Array:
    return np.flatnonzero([any(part in name for part in parts) for name in names])


_LOOSE_ENDS = np.setdiff1d(
    _columns(FEATURES, "open:", "matches:0", "trains:0", "system:NoOffer", "system:NoBook"), _columns(FEATURES, "-Ref")
)
_DETAILS_COMPLETE, _BOOKED = FEATURES.index("details_complete"), FEATURES.index("booked")
_BOOKINGS = _columns(SYSTEM_ACTS, "-Book-", "-OfferBooked-")


class ActsDetector:
    """Reads repeats, corrections, interruptions and abandonment in the user's acts."""

    name = "acts"
    needs = ("acts",)
    thread_safe = True

    def detect(self, exchange: Exchange) -> Array:
        assert exchange.acts is not None
        cues = exchange.acts.cues
        negative = cues & (tracker.REPEATED | tracker.ASKED_AGAIN | tracker.INTERRUPTED) != 0
        declined = np.flatnonzero(cues & tracker.DECLINED)
        negative[declined] |= exchange.acts.actions[declined[:, None], _BOOKINGS].any(axis=1)
        left = np.flatnonzero((cues & (tracker.LEFT | tracker.THANKED)) == tracker.LEFT)
        negative[left] |= _is_unfinished(exchange.acts.next_observations[left])
        return ~negative


def _is_unfinished(observations: Array) -> Array:
    unbooked = observations[:, _DETAILS_COMPLETE] > observations[:, _BOOKED]
    return observations[:, _LOOSE_ENDS].any(axis=1) | unbooked


class OracleDetector:
    """The simulated user's true opinion."""

    name = "oracle"
    needs = ("opinion",)
    thread_safe = True

    def detect(self, exchange: Exchange) -> Array:
        return exchange.opinion


@dataclass(frozen=True)
class Noise:
    false_alarms: float = 0.0
    """The chance that positive feedback is reported as negative."""
    misses: float = 0.0
    """The chance that negative feedback is reported as positive."""
    missing: float = 0.0
    """The chance that a turn gets no feedback."""

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            require_range(name, rate, 0, 1)


class Noisy:
    def __init__(self, detector: Detector, noise: Noise) -> None:
        self.detector, self.noise = detector, noise
        self.name = detector_name(detector)
        self.thread_safe = getattr(detector, "thread_safe", False)
        self._depth: int = detector._depth + 2 if isinstance(detector, Noisy) else 0  # its own draws, if nested

    @property
    def needs(self) -> Collection[str]:
        return self.detector.needs

    def detect(self, exchange: Exchange) -> Array:
        feedback = detect(self.detector, exchange)
        flip_rates = np.where(feedback == 1, self.noise.false_alarms, self.noise.misses)
        feedback = np.where(unit_draws(exchange.keys, self._depth) < flip_rates, 1 - feedback, feedback)
        return np.where(unit_draws(exchange.keys, self._depth + 1) < self.noise.missing, np.nan, feedback)


def detector_name(detector: Detector) -> str:
    return str(getattr(detector, "name", type(detector).__name__))


_BUILT_IN = {"acts": ActsDetector, "oracle": OracleDetector, "reference": ReferenceDetector}


def load_detector(detector: Detector | str, noise: Noise | None = None) -> Detector:
    """A detector by name, the file of a fitted `text` detector, `module:attribute`, or a detector already."""
    loaded = _find(detector) if isinstance(detector, str) else detector
    if not isinstance(loaded, Detector):
        raise InputError(f"{detector!r} isn't a detector: it needs an attribute `needs` and a method detect(exchange).")
    return loaded if noise in (None, Noise()) else Noisy(loaded, noise or Noise())


def _find(name: str) -> object:
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    if name == "text" or name.endswith(".json"):
        from backchannel.feedback.detectors.text import TextDetector

        return TextDetector() if name == "text" else TextDetector.load(name)
    if is_reference(name):
        return load_reference(name)
    raise InputError(
        f"Unknown detector {name!r}. Give text, {', '.join(_BUILT_IN)}, a fitted .json or module:attribute."
    )
