"""Utterances with their SLU labels."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backchannel.errors import InputError
from backchannel.language.tokenizer import (
    TOKENIZER,
    Extent,
    Sentence,
    TokenizerVersion,
    extents_of,
    find_words,
    split_again,
    text_of,
)
from backchannel.language.tokenizer import Words as Words
from backchannel.language.tokenizer import split_words as split_words

MAX_WORDS = 256
ONLY_DOMAIN = "default"
"""The domain of data that names none."""
FALLBACK_INTENT = "nlu_fallback"
"""What Rasa answers where no intent fits. It is never a label."""


class SlotSpan(NamedTuple):
    """The characters of a text that are a slot's value."""

    slot: str
    start: int
    end: int


class Utterance(NamedTuple):
    """A sentence with its labels, or with an agent's answer."""

    words: Words
    domain: str
    intent: str
    tags: tuple[str, ...]
    """O, B-slot or I-slot, one for each word."""

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def label(self) -> tuple[str, ...]:
        return (self.domain, self.intent, *self.tags)

    def slot_spans(self, strict: bool = False) -> list[SlotSpan]:
        """Where each slot lies in `text`. With `strict`, a slot must open with a B tag."""
        return locate_slots(self.tags, extents_of(self.words), strict)

    def slots(self) -> list[tuple[str, str]]:
        """Each slot's name, and its value as it was typed."""
        text = self.text
        return [(slot, text[start:end]) for slot, start, end in self.slot_spans()]


class SpannedUtterance(Utterance):
    """An utterance whose slots may start or end inside a word, which tags can't say."""

    exact_spans: Sequence[SlotSpan] | None = None

    def slot_spans(self, strict: bool = False) -> list[SlotSpan]:
        return super().slot_spans(strict) if self.exact_spans is None else list(self.exact_spans)


def locate_slots(tags: Sequence[str], extents: Sequence[Extent], strict: bool = False) -> list[SlotSpan]:
    return [SlotSpan(slot, extents[first][0], extents[end - 1][1]) for slot, first, end in spans(tags, strict)]


def tag_words(words: Words, slots: Iterable[SlotSpan], unopened: Sequence[SlotSpan] = ()) -> tuple[str, ...]:
    """A word belongs to the first slot that touches it. The `unopened` slots start with an I tag."""
    tags = ["O"] * len(words)
    extents = extents_of(words)
    for span in slots:
        edge = "I" if span in unopened else "B"
        for position, (start, end) in enumerate(extents):
            if start < span.end and end > span.start and tags[position] == "O":
                tags[position] = f"{edge}-{span.slot}"
                edge = "I"
    return tuple(tags)


def with_slots(words: Words, domain: str, intent: str, slots: Sequence[SlotSpan]) -> Utterance:
    if len(words) > MAX_WORDS:
        return Utterance(words, domain, intent, ("O",) * len(words))  # `checked` will refuse it, so spend no time
    utterance = Utterance(words, domain, intent, tag_words(words, slots))
    if utterance.slot_spans() == list(slots):
        return utterance
    spanned = SpannedUtterance(*utterance)
    spanned.exact_spans = slots
    return spanned


def value_span(slot: str, start: int, value: str) -> SlotSpan:
    """Without the spaces around the value."""
    return SlotSpan(slot, start + len(value) - len(value.lstrip()), start + len(value.rstrip()))


def from_pieces(pieces: Iterable[tuple[str, str | None]], domain: str, intent: str) -> Utterance:
    """From pieces of text, each with the slot that it stands for, if any. They are joined before they are split."""
    text = ""
    slots = []
    for piece, slot in pieces:
        if slot is not None and piece.strip():
            slots.append(value_span(slot, len(text), piece))
        text += piece
    return with_slots(split_words(text.rstrip()), domain, intent, slots)


def resplit(utterance: Utterance, tokenizer: TokenizerVersion = TOKENIZER) -> Utterance:
    """The same text and slots, in the words of that tokenizer."""
    words = split_again(utterance.words, tokenizer)
    if words is utterance.words:
        return utterance
    _, domain, intent, tags = utterance
    if words == utterance.words and not isinstance(utterance, SpannedUtterance):
        return Utterance(words, domain, intent, tags)
    slots = utterance.slot_spans()
    opened = utterance.slot_spans(strict=True)
    unopened = [span for span in slots if span not in opened]
    if unopened:
        return Utterance(words, domain, intent, tag_words(words, slots, unopened))
    return with_slots(words, domain, intent, slots)


def in_text(utterance: Utterance, text: str) -> Utterance:
    """Move the slots of someone else's words to the text that those came from, if they spell it."""
    extents = None if text == utterance.text else find_words(utterance.words, text)
    if extents is None:
        return utterance
    return with_slots(split_words(text), utterance.domain, utterance.intent, locate_slots(utterance.tags, extents))


def plain_text(text: str) -> str:
    """In lower case and without spaces, for comparing texts."""
    return "".join(unicodedata.normalize("NFC", text).lower().split())


def spans(tags: Sequence[str], strict: bool = False) -> list[tuple[str, int, int]]:
    """Each slot with its first word and its end. An I tag that continues nothing opens a slot, unless `strict`."""
    found: list[tuple[str, int, int]] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        slot = tag[2:]
        if tag[0] == "I" and found:
            last_slot, first, end = found[-1]
            if last_slot == slot and end == position:
                found[-1] = (slot, first, position + 1)
                continue
        if tag[0] == "B" or not strict:
            found.append((slot, position, position + 1))
    return found


@functools.lru_cache(maxsize=4096)
def is_tag(tag: str) -> bool:
    return re.fullmatch(r"O|[BI]-.+", tag) is not None


def check_words(words: Sequence[str], where: str) -> None:
    if not 1 <= len(words) <= MAX_WORDS:
        raise InputError(f"{where} has {len(words):,} words, but an utterance has from 1 to {MAX_WORDS}.")


def checked(utterance: Utterance, where: str) -> Utterance:
    """The utterance, if it is valid. `where` names it in the error."""
    words, domain, intent, tags = utterance
    check_words(words, where)
    if not isinstance(words, Sentence) and sum(map(len, words)) > MAX_WORDS:
        check_words(split_again(words), where)
    if len(tags) != len(words):
        raise InputError(f"{where} has {len(words)} words but {len(tags)} tags.")
    if not all(map(is_tag, tags)):
        bad_tag = next(tag for tag in tags if not is_tag(tag))
        raise InputError(f"{where} has the tag {bad_tag!r}, not O, B-slot or I-slot.")
    if not domain:
        raise InputError(f"{where} has no domain.")
    if not intent:
        raise InputError(f"{where} has no intent.")
    return utterance


Synonyms = dict[str, str]
"""What a value stands for, by its `plain_text`."""
