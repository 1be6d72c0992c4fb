"""Utterances with their SLU labels."""

import functools
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backchannel.errors import InputError

Words = tuple[str, ...]

MAX_WORDS = 256
ONLY_DOMAIN = "default"
"""The domain of data that names none."""

# Not \w, which leaves out the accents and vowel signs of many scripts.
_LETTER = r"[^\s!-&(-/:-@\[-^`{-~\xa1-\xa9\xab\xbb\xbf\u2010-\u2018\u201a-\u2027\u20a0-\u20bf\u3001\u3002]"
_WORD = re.compile(rf"{_LETTER}+(?:[:.-]{_LETTER}+)*|\S")


class Utterance(NamedTuple):
    words: Words
    domain: str
    intent: str
    tags: tuple[str, ...]
    """O, B-slot or I-slot, one for each word."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def label(self) -> tuple[str, ...]:
        return (self.domain, self.intent, *self.tags)

    def slots(self) -> list[tuple[str, str]]:
        """Each slot's name and value."""
        return [(slot, " ".join(self.words[start:end])) for slot, start, end in spans(self.tags)]


def split_words(text: str) -> Words:
    """Punctuation stands apart, but for that inside words such as 7:30."""
    return tuple(_WORD.findall(unicodedata.normalize("NFC", text)))


def tag_pieces(pieces: Iterable[tuple[str, str | None]]) -> tuple[Words, tuple[str, ...]]:
    """The words and tags of pieces of text, each with the slot that it stands for, if any."""
    words: list[str] = []
    tags: list[str] = []
    for text, slot in pieces:
        piece = split_words(text)
        words += piece
        tags += slot_tags(slot, len(piece))
    return tuple(words), tuple(tags)


def slot_tags(slot: str | None, n_words: int) -> list[str]:
    return ["O" if slot is None else f"{'I' if position else 'B'}-{slot}" for position in range(n_words)]


def spans(tags: Sequence[str], strict: bool = False) -> list[tuple[str, int, int]]:
    """Each slot with its first word and its end. An I tag that continues nothing opens a slot, unless `strict`."""
    found: list[tuple[str, int, int]] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        if tag[0] == "I" and found and found[-1][::2] == (tag[2:], position):
            found[-1] = (tag[2:], found[-1][1], position + 1)
        elif tag[0] == "B" or not strict:
            found.append((tag[2:], position, position + 1))
    return found


@functools.lru_cache(maxsize=4096)
def _is_tag(tag: str) -> bool:
    return re.fullmatch(r"O|[BI]-.+", tag) is not None


def check_words(words: Sequence[str], where: str) -> None:
    if not 1 <= len(words) <= MAX_WORDS:
        raise InputError(f"{where} has {len(words):,} words, but an utterance has from 1 to {MAX_WORDS}.")


def checked(utterance: Utterance, where: str) -> Utterance:
    words, domain, intent, tags = utterance
    check_words(words, where)
    if len(tags) != len(words):
        raise InputError(f"{where} has {len(words)} words but {len(tags)} tags.")
    if not all(map(_is_tag, tags)):
        raise InputError(f"{where} has the tag {next(t for t in tags if not _is_tag(t))!r}, not O, B-slot or I-slot.")
    if not (domain and intent):
        raise InputError(f"{where} has no {'intent' if domain else 'domain'}.")
    return utterance


@dataclass(frozen=True)
class SluData:
    name: str
    train: list[Utterance]
    """Its train and valid parts together."""
    test: list[Utterance]
    """The same list as `train`, if the data isn't split."""

    @property
    def is_split(self) -> bool:
        return self.test is not self.train

    @functools.cached_property
    def checksum(self) -> str:
        lines = ("\t".join(u.words + u.label) for u in (*self.train, *self.test))
        return hashlib.sha256(f"{len(self.train)}\n{chr(10).join(lines)}".encode(errors="replace")).hexdigest()[:16]
