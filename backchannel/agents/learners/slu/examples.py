"""Labelled utterances and a log's answers as one table, which a learner's `TrainingData` is made from."""

import logging
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.agents.learners.slu.domains import with_known_domains
from backchannel.agents.learners.slu.signals import UNRATED, Signal, number_signals
from backchannel.agents.slu.answers import ranges
from backchannel.agents.slu.labels import Labels
from backchannel.arrays import Bools, Floats, Ints
from backchannel.data.utterances import FALLBACK_INTENT, Utterance
from backchannel.feedback.logs.slu_rows import RatedAnswers, utterance_table

logger = logging.getLogger(__name__)

MAX_FROZEN_WORDS = 600_000
"""A word's vectors take 2.3 kB, and a run has time for only a few passes over this many."""


@dataclass(frozen=True)
class Examples:
    """The arrays mean what they do in `TrainingData`."""

    table: pa.Table
    feedback: Floats
    signal_of_answer: Ints
    slots_known: Bools
    is_followed: Bools
    """Whether the next row is the same user's next message."""
    propensities: Floats
    right_parts: Bools

    def __len__(self) -> int:
        return len(self.table)

    def __add__(self, other: "Examples") -> "Examples":
        names = [field.name for field in fields(self)[1:]]
        arrays = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return Examples(pa.concat_tables([self.table, other.table]), **arrays)

    def select(self, is_kept: Bools) -> "Examples":
        rows = np.flatnonzero(is_kept)
        n_parts = _count_words(self.table) + 2
        parts = ranges((np.cumsum(n_parts) - n_parts)[rows], n_parts[rows])
        return Examples(
            table=self.table.take(rows),
            feedback=self.feedback[rows],
            signal_of_answer=self.signal_of_answer[rows],
            slots_known=self.slots_known[rows],
            is_followed=(self.is_followed & np.roll(is_kept, -1))[rows],
            propensities=self.propensities[parts],
            right_parts=self.right_parts[parts],
        )

    def within(self, max_words: int, seed: int) -> "Examples":
        """A sample whose distinct utterances have that many words. Rated ones come first, and rare intents."""
        spaced = pc.binary_join(self.table["words"].cast(pa.list_(pa.string())), " ")
        text_of_row = _codes(spaced)
        lengths = _count_words(self.table)[np.unique(text_of_row, return_index=True)[1]]
        if lengths.sum() <= max_words:
            return self
        intents = _codes(self.table["intent"])
        draws = np.random.default_rng(seed).random(len(lengths))[text_of_row]
        turns = draws * np.sqrt(np.bincount(intents)[intents] / len(self)) + np.isnan(self.feedback)
        first_turns = np.full(len(lengths), np.inf)
        np.minimum.at(first_turns, text_of_row, turns)
        order = np.argsort(first_turns)
        kept = order[np.cumsum(lengths[order]) <= max_words]
        logger.warning("Training on a sample of %d of the %d distinct utterances.", len(kept), len(lengths))
        return self.select(np.isin(text_of_row, kept))


def _codes(column: pa.ChunkedArray) -> Ints:
    return np.array(column.combine_chunks().dictionary_encode().indices, np.int64)


def _count_words(table: pa.Table) -> Ints:
    return np.array(pc.list_value_length(table["words"]), np.int64)


def labelled_examples(utterances: list[Utterance]) -> Examples:
    n_rows = len(utterances)
    n_parts = sum(2 + len(utterance.words) for utterance in utterances)
    return Examples(
        table=utterance_table(utterances),
        feedback=np.ones(n_rows, np.float32),
        signal_of_answer=np.full(n_rows, UNRATED),
        slots_known=np.ones(n_rows, bool),
        is_followed=np.zeros(n_rows, bool),
        propensities=np.ones(n_parts, np.float32),
        right_parts=np.ones(n_parts, bool),
    )


def logged_examples(rated: RatedAnswers, known: Labels) -> tuple[Examples, list[Signal]]:
    """An assistant's "none of these" is no answer, so it counts as unrated."""
    is_rated = ~np.isnan(rated.feedback) & np.asarray(pc.not_equal(rated.table["intent"], FALLBACK_INTENT))
    signals, signal_of_answer = number_signals(rated, is_rated)
    is_followed = (np.diff(rated.dialogs) == 0) & (np.diff(rated.dialog_turns) == 1)
    examples = Examples(
        table=with_known_domains(_with_placeholders(rated.table, is_rated, known), known),
        feedback=np.where(is_rated, rated.feedback, np.nan).astype(np.float32),
        signal_of_answer=signal_of_answer,
        slots_known=rated.slots_known,
        is_followed=np.append(is_followed, False),
        propensities=rated.propensities,
        right_parts=np.ones(len(rated.propensities), bool) if rated.right_parts is None else rated.right_parts,
    )
    return examples, signals


def _with_placeholders(table: pa.Table, is_rated: Bools, known: Labels) -> pa.Table:
    """An unrated answer becomes a known intent with no slots, so that it brings no new label."""
    domain, intent = known.intents[0]
    lengths = _count_words(table)
    tags = pc.if_else(np.repeat(is_rated, lengths), pc.list_flatten(table["tags"]), "O").combine_chunks()
    columns = {
        "words": table["words"],
        "domain": pc.if_else(is_rated, table["domain"], domain),
        "intent": pc.if_else(is_rated, table["intent"], intent),
        "tags": pa.ListArray.from_arrays(np.cumsum([0, *lengths], dtype=np.int32), tags, table["tags"].type),
    }
    return pa.table(columns, table.schema)
