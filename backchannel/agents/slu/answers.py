"""Tagged utterances as flat arrays. A batch holds utterances of one length, so nothing is ever padded."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.agents.slu.labels import Labels
from backchannel.arrays import Floats, Ints
from backchannel.language.tokenizer import Words

_WORDS_AT_ONCE = 4096


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of `range(start, start + length)` for each start and length."""
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())


def positions(wanted: Sequence[Hashable], among: Sequence[Hashable]) -> Ints:
    numbers = {name: number for number, name in enumerate(among)}
    return np.array([numbers[name] for name in wanted], np.int64)


def rows_by_length(lengths: Ints) -> dict[int, Ints]:
    order = np.argsort(lengths, kind="stable")
    distinct, firsts = np.unique(lengths[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False))


def batches(lengths: Ints, words_at_once: int = _WORDS_AT_ONCE) -> Iterator[Ints]:
    """Every row once, in batches of one length."""
    for length, rows in rows_by_length(lengths).items():
        n_batches = math.ceil(len(rows) * length / words_at_once)
        yield from np.array_split(rows, min(n_batches, len(rows)))


class BatchSampler:
    """Draws batches of one length, so that every row is drawn as often as any other.

    A length with too few rows to fill a batch comes up as often as one that just fills it, and gives all its rows.
    """

    def __init__(self, lengths: Ints, batch_size: int) -> None:
        self._batch_size = batch_size
        self._groups = list(rows_by_length(lengths).values())
        self._cumulative_weights = np.cumsum([max(len(rows), batch_size) for rows in self._groups])

    def draw(self, generator: np.random.Generator) -> Ints:
        draw = generator.integers(self._cumulative_weights[-1])
        rows = self._groups[np.searchsorted(self._cumulative_weights, draw, side="right")]
        return generator.choice(rows, min(self._batch_size, len(rows)), replace=False)


@dataclass(frozen=True)
class Answers:
    """Utterances with an answer each. An answer's parts are its domain, its intent and a tag for each word."""

    lengths: Ints
    """Each utterance's number of words."""
    words: Ints
    """The words of one utterance, then of the next, as positions in some list of sentences."""
    parts: Ints
    """The parts of one answer, then of the next, as numbers in `Labels`."""

    @staticmethod
    def of(lengths: Ints, words: Ints, domains: Ints, intents: Ints, tags: Ints) -> "Answers":
        answers = Answers(lengths, words, np.empty(len(words) + 2 * len(lengths), np.int64))
        answers.parts[answers.part_starts] = domains
        answers.parts[answers.part_starts + 1] = intents
        answers.parts[ranges(answers.part_starts + 2, lengths)] = tags
        return answers

    @staticmethod
    def join(blocks: Sequence["Answers"]) -> "Answers":
        return Answers(
            lengths=np.concatenate([block.lengths for block in blocks]),
            words=np.concatenate([block.words for block in blocks]),
            parts=np.concatenate([block.parts for block in blocks]),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        """Where each utterance begins in `words`."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def part_starts(self) -> Ints:
        return self.starts + 2 * np.arange(len(self))

    @cached_property
    def utterances(self) -> Ints:
        """A number that the answers to one utterance share: that of its first word."""
        return self.words[self.starts]

    @property
    def domains(self) -> Ints:
        return self.parts[self.part_starts]

    @property
    def intents(self) -> Ints:
        return self.parts[self.part_starts + 1]

    @property
    def tags(self) -> Ints:
        """One for each of `words`."""
        return self.parts[ranges(self.part_starts + 2, self.lengths)]

    def words_of(self, rows: Ints) -> Ints:
        """[row, word], for rows of one length."""
        return self.words[self.starts[rows, None] + np.arange(self.lengths[rows[0]])]

    def parts_of(self, rows: Ints) -> Ints:
        """[row, part], for rows of one length."""
        return self.parts[self.part_indices(rows)]

    def part_indices(self, rows: Ints) -> Ints:
        """[row, part]: where the parts of rows of one length lie in `parts`."""
        return self.part_starts[rows, None] + np.arange(2 + self.lengths[rows[0]])

    def flat_part_indices(self, rows: Ints) -> Ints:
        """The same for rows of any lengths, one row after another."""
        return ranges(self.part_starts[rows], self.lengths[rows] + 2)

    def sum_over_parts(self, values: Floats) -> Floats:
        """From a value for each part, a sum for each answer."""
        return np.add.reduceat(values, self.part_starts)

    def select(self, rows: Ints) -> "Answers":
        lengths = self.lengths[rows]
        words = self.words[ranges(self.starts[rows], lengths)]
        return Answers(lengths, words, self.parts[self.flat_part_indices(rows)])


class _Categorical(NamedTuple):
    names: list[str]
    codes: Ints


def _categorical(column: pa.ChunkedArray) -> _Categorical:
    encoded = column.combine_chunks().dictionary_encode()
    return _Categorical(encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64))


def _with_domains(domains: _Categorical, labels: _Categorical) -> tuple[list[tuple[str, str]], Ints]:
    """The distinct pairs of a domain and a label, and each row's number among them."""
    n_labels = len(labels.names)
    distinct, codes = np.unique(domains.codes * n_labels + labels.codes, return_inverse=True)
    pairs = [(domains.names[code // n_labels], labels.names[code % n_labels]) for code in distinct.tolist()]
    return pairs, codes


def number_spellings(sentences: Sequence[Words]) -> Ints:
    """For each word of those sentences, a number that it shares with the words that are spelled alike."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(word, len(numbers)) for words in sentences for word in words], np.int64)


def encode_table(table: pa.Table, known: Labels) -> tuple[Answers, list[Words], Labels]:
    """The answers in the columns words, domain, intent and tags; their distinct sentences; and all their labels.

    A word is numbered by its position in those sentences, as its vector may depend on its neighbours.
    """
    lengths = pc.list_value_length(table["words"]).to_numpy().astype(np.int64)
    numbers: dict[Words, int] = {}
    sentence_of_row = [numbers.setdefault(tuple(words), len(numbers)) for words in table["words"].to_pylist()]
    sentence_lengths = np.array([len(words) for words in numbers])
    words = ranges((np.cumsum(sentence_lengths) - sentence_lengths)[sentence_of_row], lengths)
    domains = _categorical(table["domain"])
    word_domains = _Categorical(domains.names, np.repeat(domains.codes, lengths))
    intent_pairs, intent_codes = _with_domains(domains, _categorical(table["intent"]))
    tag_pairs, tag_codes = _with_domains(word_domains, _categorical(pc.list_flatten(table["tags"])))

    labels = known.with_more(intent_pairs, tag_pairs)
    intents = positions(intent_pairs, labels.intents)[intent_codes]
    tags = positions(tag_pairs, labels.tags)[tag_codes]

    # An I tag that continues nothing becomes its B, which is numbered just before it.
    previous_tags = np.roll(tags, 1)
    previous_tags[np.cumsum(lengths) - lengths] = len(labels.tags)
    tags[~labels.may_follow()[previous_tags, tags]] -= 1
    return Answers.of(lengths, words, labels.intent_domains[intents], intents, tags), list(numbers), labels
