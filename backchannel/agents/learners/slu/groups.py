"""A log's rated answers, grouped by utterance, with the feedback that each distinct answer got."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backchannel.agents.learners.slu.signals import UNRATED, Signal
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import Answers, ranges, rows_by_length
from backchannel.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class AnswerGroups:
    """A group is a distinct utterance with no label. Its distinct answers stand together, and at most one is right."""

    answers: Answers
    """In the order of `Answers.utterances`."""
    signals: list[Signal]
    counts: Floats
    """[answer, signal]: how often it got that feedback."""
    slots_known: Bools
    """For each answer. Where false, it claims only its intent."""
    log_propensities: Floats
    """For each answer, its mean log-probability under the assistant that logged it; 0 if that gave none."""
    log_probabilities: Floats
    """The same under the starting model."""
    text_hashes: Ints
    """For each answer."""

    def __len__(self) -> int:
        return len(self.first_answers)

    @cached_property
    def first_answers(self) -> Ints:
        return np.flatnonzero(np.diff(self.answers.utterances, prepend=-1))

    @cached_property
    def group_of_answer(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.first_answers, append=len(self.answers)))

    @cached_property
    def is_liked_signal(self) -> Bools:
        return np.array([signal.is_liked for signal in self.signals], bool)

    @property
    def n_liked(self) -> Floats:
        return self.counts @ self.is_liked_signal

    @property
    def n_disliked(self) -> Floats:
        return self.counts @ ~self.is_liked_signal

    def sum_by_group(self, values: Floats) -> Floats:
        """From a value for each answer."""
        return np.add.reduceat(values, self.first_answers)

    def answers_to(self, utterances: Ints) -> tuple[Ints, Ints]:
        """The rows of the answers to those utterances, and for each the position of its own among them."""
        firsts = np.searchsorted(self.answers.utterances, utterances)
        sizes = np.searchsorted(self.answers.utterances, utterances, side="right") - firsts
        return ranges(firsts, sizes), np.repeat(np.arange(len(utterances)), sizes)


def group_answers(data: TrainingData, rows: Ints | None = None) -> AnswerGroups:
    """Of those among `rows`, by default all, that are rated."""
    rows = data.unlabelled_rows if rows is None else rows
    rows = rows[data.signal_of_answer[rows] != UNRATED]
    answers = data.answers
    first_alike = np.zeros(len(answers), np.int64)  # for each row, the first that gives the same answer
    for positions in rows_by_length(answers.lengths[rows]).values():
        own = rows[positions]
        keys = np.column_stack([answers.utterances[own], data.slots_known[own], answers.parts_of(own)])
        key_bytes = np.ascontiguousarray(keys).view(f"V{keys[0].nbytes}")[:, 0]  # as bytes, rows sort fast
        _, firsts, inverse = np.unique(key_bytes, return_index=True, return_inverse=True)
        first_alike[own] = own[firsts][inverse]
    keys = answers.utterances[rows] * len(answers) + first_alike[rows]
    _, firsts, answer_of_row = np.unique(keys, return_index=True, return_inverse=True)
    distinct = rows[firsts]

    counts = np.zeros((len(distinct), len(data.signals)))
    np.add.at(counts, (answer_of_row, data.signal_of_answer[rows]), 1)
    log_propensities = answers.sum_over_parts(np.log(data.propensities.astype(float)))[rows]
    start_scores = data.start_log_probabilities
    return AnswerGroups(
        answers=answers.select(distinct),
        signals=data.signals,
        counts=counts,
        slots_known=data.slots_known[distinct],
        log_propensities=np.bincount(answer_of_row, log_propensities) / counts.sum(axis=1),
        log_probabilities=np.zeros(len(distinct)) if start_scores is None else start_scores[distinct],
        text_hashes=data.text_hashes[distinct],
    )
