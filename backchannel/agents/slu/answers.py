"""Tagged utterances as flat arrays. A batch holds utterances of one length, so nothing is ever padded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from backchannel.agents.slu.labels import Labels
from backchannel.simulator.state import Array

_WORDS_AT_ONCE = 4096


def ranges(starts: Array, lengths: Array) -> Array:
    """The runs that begin at `starts`, one after another."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def rows_by_length(lengths: Array) -> dict[int, Array]:
    order = np.argsort(lengths, kind="stable")
    distinct, firsts = np.unique(lengths[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False))


def batches(lengths: Array, words_at_once: int = _WORDS_AT_ONCE) -> Iterator[Array]:
    for length, rows in rows_by_length(lengths).items():
        yield from np.array_split(rows, min(-(-len(rows) * length // words_at_once), len(rows)))


@dataclass(frozen=True)
class Answers:
    lengths: Array
    words: Array
    """Numbers in a list of distinct words."""
    parts: Array
    """The domain, the intent and the tags of one utterance, then of the next."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def part_starts(self) -> Array:
        return self.starts + 2 * np.arange(len(self))

    @property
    def tags(self) -> Array:
        return self.parts[ranges(self.part_starts + 2, self.lengths)]

    def words_of(self, rows: Array) -> Array:
        """For rows of one length, as is the next."""
        return self.words[self.starts[rows, None] + np.arange(self.lengths[rows[0]])]

    def part_places(self, rows: Array) -> Array:
        return self.part_starts[rows, None] + np.arange(2 + self.lengths[rows[0]])

    def select(self, rows: Array) -> "Answers":
        lengths = self.lengths[rows]
        words, parts = ranges(self.starts[rows], lengths), ranges(self.part_starts[rows], lengths + 2)
        return Answers(lengths, self.words[words], self.parts[parts])

    @staticmethod
    def of(lengths: Array, words: Array, domains: Array, intents: Array, tags: Array) -> "Answers":
        answers = Answers(lengths, words, np.empty(len(words) + 2 * len(lengths), np.int64))
        answers.parts[answers.part_starts], answers.parts[answers.part_starts + 1] = domains, intents
        answers.parts[ranges(answers.part_starts + 2, lengths)] = tags
        return answers

    @staticmethod
    def join(pieces: Sequence["Answers"]) -> "Answers":
        return Answers(*map(np.concatenate, zip(*((p.lengths, p.words, p.parts) for p in pieces), strict=True)))


def _numbered(column: Any) -> tuple[list[str], Array]:
    coded = column.combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.int64)


def _pairs(domains: tuple[list[str], Array], names: tuple[list[str], Array]) -> tuple[list[tuple[str, str]], Array]:
    distinct, numbers = np.unique(domains[1] * len(names[0]) + names[1], return_inverse=True)
    return [(domains[0][code // len(names[0])], names[0][code % len(names[0])]) for code in distinct.tolist()], numbers


def positions(wanted: Sequence[Any], among: Sequence[Any]) -> Array:
    numbers = {name: number for number, name in enumerate(among)}
    return np.array([numbers[name] for name in wanted], np.int64)


def encode_table(table: pa.Table, known: Labels) -> tuple[Answers, list[str], Labels]:
    """The answers in the columns words, domain, intent and tags; their distinct words; `known` with their labels."""
    lengths = pc.list_value_length(table["words"]).to_numpy().astype(np.int64)
    lexicon, words = _numbered(pc.list_flatten(table["words"]))
    names, domains = _numbered(table["domain"])
    intent_pairs, intents = _pairs((names, domains), _numbered(table["intent"]))
    tag_pairs, tags = _pairs((names, np.repeat(domains, lengths)), _numbered(pc.list_flatten(table["tags"])))
    labels = known.with_more(intent_pairs, tag_pairs)
    intents, tags = positions(intent_pairs, labels.intents)[intents], positions(tag_pairs, labels.tags)[tags]
    previous = np.roll(tags, 1)
    previous[np.cumsum(lengths) - lengths] = len(labels.tags)
    tags -= ~labels.may_follow()[previous, tags]  # an I tag that continues nothing becomes its B
    return Answers.of(lengths, words, labels.intent_domains[intents], intents, tags), lexicon, labels


class Pool:
    """Draws batches of one length, so that every row is drawn as often as any other.

    A length with too few rows to fill a batch comes up as often as one that just fills it, and gives all its rows.
    """

    def __init__(self, lengths: Array, batch_size: int) -> None:
        self._batch_size = batch_size
        self._groups = list(rows_by_length(lengths).values())
        self._ends = np.cumsum([max(len(rows), batch_size) for rows in self._groups])

    def draw(self, generator: np.random.Generator) -> NDArray[np.int64]:
        place = generator.integers(self._ends[-1])
        rows = self._groups[np.searchsorted(self._ends, place, side="right")]
        return generator.choice(rows, min(self._batch_size, len(rows)), replace=False)
