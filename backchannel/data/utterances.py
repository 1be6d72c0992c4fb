"""An utterance with its SLU labels."""

from typing import NamedTuple


class Utterance(NamedTuple):
    words: tuple[str, ...]
    domain: str
    intent: str
    tags: tuple[str, ...]
    """O, B-slot or I-slot, one for each word."""
