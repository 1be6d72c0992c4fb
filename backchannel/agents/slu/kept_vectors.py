"""Encoding an utterance once for all the steps of a command, as that is much of a run's time."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from backchannel.language.tokenizer import Words

if TYPE_CHECKING:
    from torch import Tensor

Vectors = dict[Words, "Tensor"]

_KEPT: ContextVar[dict[str, Vectors] | None] = ContextVar("kept vectors", default=None)


@contextmanager
def keeping_vectors() -> Iterator[None]:
    """Outside it nothing is kept, so a model that serves doesn't grow."""
    kept = _KEPT.get()
    token = _KEPT.set({} if kept is None else kept)
    try:
        yield
    finally:
        _KEPT.reset(token)


def kept_vectors(checksum: str) -> Vectors:
    """What the encoder with that checksum has given so far."""
    kept = _KEPT.get()
    return {} if kept is None else kept.setdefault(checksum, {})
