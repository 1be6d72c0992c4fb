"""Encoding an utterance once for all the steps of a command, as that is much of a run's time."""

from typing import TYPE_CHECKING

from backchannel.kept import Kept
from backchannel.language.tokenizer import Words

if TYPE_CHECKING:
    from torch import Tensor

Vectors = dict[Words, "Tensor"]

_KEPT: Kept[Vectors] = Kept("vectors")

keeping_vectors = _KEPT.keeping
"""Outside it nothing is kept, so a model that serves doesn't grow."""


def kept_vectors(checksum: str) -> Vectors:
    """What the encoder with that checksum has given so far."""
    return _KEPT.values().setdefault(checksum, {})
