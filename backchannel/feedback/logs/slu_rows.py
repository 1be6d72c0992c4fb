"""An SLU log's columns, to and from utterances."""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from backchannel.data.utterances import MAX_WORDS, Utterance, check_words, resplit
from backchannel.errors import InputError
from backchannel.feedback.logs.columns import SLU_LOG
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike
from backchannel.language.tokenizer import TokenizerVersion, Words, extents_of, split_words, with_text
from backchannel.simulator.state import Array

_SCHEMA = pa.schema([SLU_LOG.schema.field(name) for name in Utterance._fields])


def utterance_table(utterances: Sequence[Utterance]) -> pa.Table:
    return pa.table([[utterance[column] for utterance in utterances] for column in range(len(_SCHEMA))], _SCHEMA)


@dataclass(frozen=True)
class RatedAnswers:
    """The rows of an SLU log that have feedback."""

    table: pa.Table
    """The columns of an `Utterance`."""
    feedback: Array
    propensities: Array
    """For each part of each answer: the chance that it was drawn with or, if it wasn't sampled, the model's score."""
    sampled: Array
    right_parts: Array | None
    typed_texts: list[str | None] | None = None
    """Each row's text, where the log has it."""

    def answers(self) -> list[Utterance]:
        recall = functools.cache(with_text)  # a log repeats its sentences
        columns = (self.table[name].to_pylist() for name in Utterance._fields)
        rows = zip(*columns, self.typed_texts or [None] * len(self.table), strict=True)
        return [
            Utterance(recall(tuple(words), text), domain, intent, tuple(tags))
            for words, domain, intent, tags, text in rows
        ]

    def texts(self) -> list[str]:
        """Each different one, with spaces between its words."""
        return list(pc.unique(self._spaced_words()).to_pylist())

    def _spaced_words(self) -> pa.ChunkedArray:
        return pc.binary_join(self.table["words"].cast(pa.list_(pa.string())), " ")

    def _is_split_by(self, tokenizer: TokenizerVersion) -> bool:
        spaced = self._spaced_words().to_pylist()
        counts = pc.list_value_length(self.table["words"]).to_pylist()
        for words, count, text in set(zip(spaced, counts, self.typed_texts or spaced, strict=True)):
            own = split_words(text or words, tokenizer)
            if len(own) != count or " ".join(own) != words:
                return False
        return True

    def split_by(self, tokenizer: TokenizerVersion) -> "RatedAnswers":
        """In the words of that tokenizer. Each answer keeps its slots, and the product of its propensities."""
        if self._is_split_by(tokenizer):
            return replace(self, typed_texts=None)
        given = self.answers()
        answers = [resplit(answer, tokenizer) for answer in given]
        targets: list[int] = []  # for each logged part, the part that it becomes
        n_parts = 0
        for old, new in zip(given, answers, strict=True):
            check_words(new.words, f"The logged utterance {new.text[:40]!r}")
            targets += [n_parts + part for part in move_parts(old.words, new.words)]
            n_parts += 2 + len(new.words)
        propensities = np.ones(n_parts, np.float32)
        np.multiply.at(propensities, targets, self.propensities)
        right: NDArray[np.bool_] | None = None
        if self.right_parts is not None:
            right = np.ones(n_parts, bool)
            np.logical_and.at(right, targets, self.right_parts)
        return replace(
            self, table=utterance_table(answers), propensities=propensities, right_parts=right, typed_texts=None
        )


def move_parts(old: Words, new: Words) -> Sequence[int]:
    """Where the domain, the intent and each word's tag go, when the same text is split another way."""
    if old == new:
        return range(2 + len(old))
    ends = [end for _, end in extents_of(new)]
    return [0, 1, *(2 + min(bisect.bisect_right(ends, start), len(new) - 1) for start, _ in extents_of(old))]


def read_rated(log: Log | PathLike, with_labels: bool = False) -> RatedAnswers:
    log = open_log(log, "slu")
    table = log.read(
        [*_SCHEMA.names, "text", "feedback", "sampled", "probabilities", "scores", *["truth_label"] * with_labels]
    )
    table = table.filter(table["feedback"].is_valid())
    if not len(table):
        raise InputError(f"No answer of {log.path} has feedback.")
    chances = pc.if_else(table["sampled"], table["probabilities"], pc.coalesce(table["scores"], table["probabilities"]))
    n_words, n_tags, n_parts = (pc.list_value_length(c).to_numpy() for c in (table["words"], table["tags"], chances))
    propensities = pc.list_flatten(chances).to_numpy()
    tags_are_valid = pc.all(
        pc.match_substring_regex(pc.unique(pc.list_flatten(table["tags"])), r"^(O|[BI]-.+)$")
    ).as_py()
    aligned = ((n_words == n_tags) & (n_words + 2 == n_parts) & (n_words >= 1) & (n_words <= MAX_WORDS)).all()
    if not (aligned and tags_are_valid and ((propensities > 0) & (propensities <= 1)).all()):
        raise InputError(f"{log.path} is damaged: each word needs a tag, and each part a propensity above 0, up to 1.")
    right = _right_parts(table, n_parts, log) if with_labels else None
    return RatedAnswers(
        table.select(_SCHEMA.names),
        table["feedback"].to_numpy().astype(np.float32),
        propensities,
        table["sampled"].to_numpy(),
        right,
        table["text"].to_pylist(),
    )


def _right_parts(table: pa.Table, n_parts: Array, log: Log) -> Array:
    labels = table["truth_label"]
    if labels.null_count or (pc.list_value_length(labels).to_numpy() != n_parts).any():
        raise InputError(f"The oracle needs the true label of every answer, which {log.path} doesn't have.")
    right, starts = np.empty(n_parts.sum(), bool), np.cumsum(n_parts) - n_parts
    is_tag = np.ones(len(right), bool)
    for part, column in enumerate(("domain", "intent")):
        right[starts + part], is_tag[starts + part] = pc.equal(pc.list_element(labels, part), table[column]), False
    right[is_tag] = pc.equal(pc.list_flatten(labels).filter(pa.array(is_tag)), pc.list_flatten(table["tags"]))
    return right
