"""Splitting text into words. It sees no labels, so training text and new text are split alike."""

import functools
import itertools
import unicodedata
from collections.abc import Sequence
from typing import Literal

import regex

Words = tuple[str, ...]
Extent = tuple[int, int]
"""The start and the end of a word in its text, as for a slice."""

TokenizerVersion = Literal[1, 2]
FIRST_TOKENIZER: TokenizerVersion = 1
TOKENIZER: TokenizerVersion = 2

# Korean has spaces, but joins particles to the names that they follow.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=Complex_Context}\p{Tibetan}\u30fc\uff70"
_LETTER = rf"[\p{{L}}--[{_UNSPACED}]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\d\p{{M}}\u200c\u200d\xad]*"  # with digits, accents, vowel signs and joiners
_NUMBER = r"\d+(?:[.,:]\d+)*"
_OTHER_CHARACTER = r"(?![\s\p{Cc}\p{Cf}])\X"
_FIRST_LETTER = r"[^\s!-&(-/:-@\[-^`{-~\xa1-\xa9\xab\xbb\xbf\u2010-\u2018\u201a-\u2027\u20a0-\u20bf\u3001\u3002]"
_PATTERNS = {
    # A model reads text only as it was split in training, so a version never changes.
    1: regex.compile(rf"{_FIRST_LETTER}+(?:[:.-]{_FIRST_LETTER}+)*|\S"),
    2: regex.compile(rf"{_LETTERS}(?:['\u2019.]{_LETTERS})*|{_NUMBER}|{_OTHER_CHARACTER}", regex.VERSION1),
}
_UNSPACED_PAIR = regex.compile(rf"[{_UNSPACED}]{{2}}")


class Sentence(Words):
    """A tuple of words that remembers the text they came from."""

    text: str
    tokenizer: TokenizerVersion

    @functools.cached_property
    def extents(self) -> list[Extent]:
        return [match.span() for match in _PATTERNS[self.tokenizer].finditer(self.text)]


def split_words(text: str, tokenizer: TokenizerVersion = TOKENIZER) -> Sentence:
    """A word starts with a letter (it's, p.m, A380), is a number (1,200.50, 7:30), or is one other character.

    So other punctuation stands apart, and so does each character of a script without spaces.
    """
    words = _PATTERNS[tokenizer].findall(text)
    sentence = Sentence(words if text.isascii() else (unicodedata.normalize("NFC", word) for word in words))
    sentence.text = text
    sentence.tokenizer = tokenizer
    return sentence


def text_of(words: Sequence[str]) -> str:
    """As it was typed. Words that came without their text have spaces between them."""
    return words.text if isinstance(words, Sentence) else " ".join(words)


def extents_of(words: Sequence[str]) -> list[Extent]:
    """Where each word lies in `text_of(words)`."""
    if isinstance(words, Sentence):
        return words.extents
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]


def join_words(words: Sequence[str]) -> Sentence:
    """The same words in a text that could have been typed: spaces part them, but not in a script that has none."""
    sentence = Sentence(words)
    sentence.text = ""
    sentence.extents = []
    for word in words:
        if sentence.text and not _UNSPACED_PAIR.match(sentence.text[-1] + word[:1]):
            sentence.text += " "
        sentence.extents.append((len(sentence.text), len(sentence.text) + len(word)))
        sentence.text += word
    return sentence


def split_again(words: Sequence[str], tokenizer: TokenizerVersion = TOKENIZER) -> Sentence:
    if isinstance(words, Sentence) and words.tokenizer == tokenizer:
        return words
    return split_words(text_of(words), tokenizer)


def with_text(words: Words, text: str | None) -> Words:
    """The same words, remembering the text if one of our tokenizers splits it so."""
    if text is not None:
        for tokenizer in (TOKENIZER, FIRST_TOKENIZER):
            sentence = split_words(text, tokenizer)
            if sentence == words:
                return sentence
    return words


def find_words(words: Sequence[str], text: str) -> list[Extent] | None:
    """Where someone else's words lie in a text, or None unless they spell all of it, spaces and case aside."""
    extents = []
    end = 0
    for word in words:
        start = len(text) - len(text[end:].lstrip())
        end = start + len(word)
        if text[start:end].lower() != word.lower():
            return None
        extents.append((start, end))
    return None if text[end:].strip() else extents
