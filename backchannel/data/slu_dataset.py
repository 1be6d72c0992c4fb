"""A data set of labelled utterances, with its training and test parts."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backchannel.data.utterances import SpannedUtterance, Synonyms, Utterance, resplit
from backchannel.errors import InputError
from backchannel.language.tokenizer import FIRST_TOKENIZER, Sentence

MAX_UTTERANCES = 2_000_000
"""In one file."""


class Examples(NamedTuple):
    """What files of labelled utterances hold."""

    utterances: list[Utterance]
    synonyms: Synonyms
    test: Sequence[Utterance] = ()
    """Those that the file itself marks as its test part. They aren't among `utterances`."""


@dataclass(frozen=True)
class SluData:
    name: str
    given_train: list[Utterance]
    """In the words that its files give. Empty for a folder with only test files."""
    given_test: list[Utterance]
    """The same list as `given_train`, if the data isn't split."""
    synonyms: Synonyms = field(default_factory=dict)

    @property
    def is_split(self) -> bool:
        return self.given_test is not self.given_train

    def require_train(self) -> list[Utterance]:
        if not self.given_train:
            raise InputError(f"{self.name} holds only test data. Add a file with train in its name.")
        return self.given_train

    @functools.cached_property
    def train(self) -> list[Utterance]:
        """Its train and valid parts together, split as `predict` splits text."""
        return [resplit(utterance) for utterance in self.given_train]

    @functools.cached_property
    def test(self) -> list[Utterance]:
        return [resplit(utterance) for utterance in self.given_test] if self.is_split else self.train

    @functools.cached_property
    def checksum(self) -> str:
        lines = map(_checksum_line, (*self.given_train, *self.given_test))
        content = "\n".join([str(len(self.given_train)), *lines])
        return hashlib.sha256(content.encode(errors="replace")).hexdigest()[:16]


def _checksum_line(utterance: Utterance) -> str:
    """The same whichever tokenizer is current, so that results stay comparable."""
    if isinstance(utterance.words, Sentence):
        utterance = resplit(utterance, FIRST_TOKENIZER)
    inner_edges = utterance.slot_spans() if isinstance(utterance, SpannedUtterance) else []
    return "\t".join([*utterance.words, *utterance.label, *map(str, inner_edges)])
