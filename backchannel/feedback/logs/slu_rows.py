"""An SLU log's columns, to and from utterances."""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from backchannel.arrays import Bools, Floats, Ints
from backchannel.data.utterances import MAX_WORDS, Utterance, check_words, resplit
from backchannel.errors import InputError
from backchannel.feedback.logs.columns import SLU_LOG
from backchannel.feedback.logs.format import Log, open_log, rating_sources
from backchannel.files import PathLike
from backchannel.language.tokenizer import TokenizerVersion, Words, extents_of, split_words, with_text

_SCHEMA = pa.schema([SLU_LOG.schema.field(name) for name in Utterance._fields])
_CONTEXT_COLUMNS = ("source", "negative_probability", "confidence", "slots_known", "dialog", "dialog_turn")
_LEAST_SCORE = 1e-6


def utterance_table(utterances: Sequence[Utterance]) -> pa.Table:
    return pa.table([[utterance[column] for utterance in utterances] for column in range(len(_SCHEMA))], _SCHEMA)


@dataclass(frozen=True)
class RatedAnswers:
    """The rows of an SLU log that have feedback or, if they were asked for, all its rows."""

    table: pa.Table
    """The columns of an `Utterance`."""
    feedback: Floats
    """1 if liked, 0 if disliked, and NaN if unrated."""
    propensities: Floats
    """For each part of each answer: the probability of its draw or, if it wasn't sampled, the model's score.

    It is 1 where the log has neither. An assistant's confidence is the score of its intent.
    """
    sampled: Bools
    right_parts: Bools | None
    """Whether each part equals its true label. Only an oracle gets these."""
    rows: Ints
    """Where each answer is in the log."""
    sources: NDArray[np.str_]
    """Who gave the feedback: `columns.THUMB` or a detector. It is empty for an unrated answer."""
    negative_probabilities: Floats
    """The detector's probability that the user disliked the answer, or NaN. An answer with a thumb may have one too."""
    confidences: Floats
    """The assistant's own, in its intent, or NaN."""
    slots_known: Bools
    """Where false, the tags say nothing, and the feedback may be about slots that the log doesn't show."""
    dialogs: Ints
    """A number for each dialog. An answer from no known dialog has one to itself."""
    dialog_turns: Ints
    """How many messages of the user came before it. A dialog's answers stand together, in this order."""
    typed_texts: list[str | None] | None = None
    """Each row's text, where the log has it."""

    def answers(self) -> list[Utterance]:
        cached_words = functools.cache(with_text)  # a log repeats its sentences
        columns = (self.table[name].to_pylist() for name in Utterance._fields)
        rows = zip(*columns, self.typed_texts or [None] * len(self.table), strict=True)
        return [
            Utterance(cached_words(tuple(words), text), domain, intent, tuple(tags))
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
        right: Bools | None = None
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
    new_positions = [min(bisect.bisect_right(ends, start), len(new) - 1) for start, _ in extents_of(old)]
    return [0, 1, *(2 + position for position in new_positions)]


def no_feedback_error(log: Log, has_buttons: bool = False) -> InputError:
    exception = ", button presses aside" if has_buttons else ""
    return InputError(
        f"No answer of {log.path} has feedback{exception}. Import transcripts with thumbs, or with --feedback text."
    )


def read_rated(log: Log | PathLike, with_labels: bool = False, with_unrated: bool = False) -> RatedAnswers:
    """Button presses are left out, as no model gave their intents."""
    log = open_log(log, "slu")
    columns = [*_SCHEMA.names, *_CONTEXT_COLUMNS, "text", "feedback", "sampled", "probabilities", "scores", "button"]
    if with_labels:
        columns.append("truth_label")
    table = log.read(columns)
    is_typed = ~table["button"].fill_null(False).to_numpy()
    is_rated = np.asarray(table["feedback"].is_valid()) & is_typed
    if not is_rated.any():
        raise no_feedback_error(log, has_buttons=not is_typed.all())
    is_kept = is_typed if with_unrated else is_rated
    rows = np.flatnonzero(is_kept)
    if not is_kept.all():
        table = table.filter(is_kept)
    n_parts = _lengths(table["words"]) + 2
    confidences = _floats(table["confidence"])
    propensities = _propensities(table, n_parts, confidences)
    if propensities is None or not _is_well_formed(table):
        raise InputError(f"{log.path} is damaged: each word needs a tag, and each part a propensity above 0, up to 1.")
    return RatedAnswers(
        table=table.select(_SCHEMA.names),
        feedback=_floats(table["feedback"]),
        propensities=propensities,
        sampled=table["sampled"].to_numpy(),
        right_parts=_right_parts(table, n_parts, log) if with_labels else None,
        rows=rows,
        sources=rating_sources(table, log),
        negative_probabilities=_floats(table["negative_probability"]),
        confidences=confidences,
        slots_known=table["slots_known"].fill_null(True).to_numpy(),
        dialogs=_dialog_numbers(table["dialog"]),
        dialog_turns=table["dialog_turn"].fill_null(0).to_numpy().astype(np.int64),
        typed_texts=table["text"].to_pylist(),
    )


def _floats(column: pa.ChunkedArray) -> Floats:
    """With NaN for null."""
    return np.array(column.cast(pa.float32()), np.float32)


def _dialog_numbers(names: pa.ChunkedArray) -> Ints:
    is_first = np.ones(len(names), bool)
    is_first[1:] = pc.not_equal(names[1:], names[:-1]).fill_null(True)
    return np.cumsum(is_first) - 1


def _propensities(table: pa.Table, n_parts: Ints, confidences: Floats) -> Floats | None:
    """None if the log's numbers don't fit its answers."""
    scores = pc.coalesce(table["scores"], table["probabilities"])
    logged = pc.if_else(table["sampled"], table["probabilities"], scores)
    is_logged = np.asarray(logged.is_valid())
    values = pc.list_flatten(logged).to_numpy()
    if (_lengths(logged.drop_null()) != n_parts[is_logged]).any() or not ((values > 0) & (values <= 1)).all():
        return None
    propensities = np.ones(n_parts.sum(), np.float32)
    intent_parts = np.cumsum(n_parts) - n_parts + 1
    propensities[intent_parts] = np.nan_to_num(confidences, nan=1).clip(_LEAST_SCORE, 1)
    propensities[np.repeat(is_logged, n_parts)] = values
    return propensities


def _lengths(lists: pa.ChunkedArray) -> Ints:
    return np.asarray(pc.list_value_length(lists))


def _is_well_formed(table: pa.Table) -> bool:
    """Whether each answer has a valid tag for each word."""
    n_words = _lengths(table["words"])
    is_aligned = n_words == _lengths(table["tags"])
    is_within_limits = (n_words >= 1) & (n_words <= MAX_WORDS)
    distinct_tags = pc.unique(pc.list_flatten(table["tags"]))
    tags_are_valid = pc.all(pc.match_substring_regex(distinct_tags, r"^(O|[BI]-.+)$")).as_py()
    return bool(is_aligned.all() and is_within_limits.all() and tags_are_valid)


def _right_parts(table: pa.Table, n_parts: Ints, log: Log) -> Bools:
    labels = table["truth_label"]
    if labels.null_count or (_lengths(labels) != n_parts).any():
        raise InputError(f"The oracle needs the true label of every answer, which {log.path} doesn't have.")
    first_parts = np.cumsum(n_parts) - n_parts
    right = np.empty(n_parts.sum(), bool)
    is_tag = np.ones(len(right), bool)
    for part, column in enumerate(("domain", "intent")):
        right[first_parts + part] = pc.equal(pc.list_element(labels, part), table[column])
        is_tag[first_parts + part] = False
    true_tags = pc.list_flatten(labels).filter(pa.array(is_tag))
    right[is_tag] = pc.equal(true_tags, pc.list_flatten(table["tags"]))
    return right
