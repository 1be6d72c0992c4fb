"""Finding a detector by its name. A new built-in detector is added to `_BUILT_IN`."""

from backchannel.errors import InputError
from backchannel.feedback.detectors.acts import ActsDetector
from backchannel.feedback.detectors.noise import Noise, NoisyDetector
from backchannel.feedback.detectors.oracle import OracleDetector
from backchannel.feedback.detectors.text import TextDetector
from backchannel.plugins import is_reference, load_reference
from backchannel.protocols import Detector, ReferenceDetector

_BUILT_IN = {"text": TextDetector, "acts": ActsDetector, "oracle": OracleDetector, "reference": ReferenceDetector}


def load_detector(detector: Detector | str, noise: Noise | None = None) -> Detector:
    """The detector that a name stands for, made to err by `noise`.

    The name is acts, text, oracle, reference, a fitted detector's .json file or `module:attribute`.
    """
    loaded = _find(detector) if isinstance(detector, str) else detector
    if not isinstance(loaded, Detector):
        raise InputError(f"{detector!r} isn't a detector: it needs an attribute `needs` and a method detect(exchange).")
    if noise is None or noise == Noise():
        return loaded
    return NoisyDetector(loaded, noise)


def _find(name: str) -> object:
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    if name.endswith(".json"):
        from backchannel.feedback.detectors.fitted import FittedDetector  # scikit-learn is slow to import

        return FittedDetector.load(name)
    if is_reference(name):
        return load_reference(name)
    raise InputError(f"Unknown detector {name!r}. Give {', '.join(_BUILT_IN)}, a fitted .json or module:attribute.")
