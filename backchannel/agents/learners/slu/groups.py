"""A log's answers, grouped by utterance, with the feedback that each distinct answer got."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import Answers, ranges, rows_by_length
from backchannel.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class AnswerGroups:
    """A group is a distinct utterance. Its distinct answers stand together in `answers`, and at most one is right."""

    answers: Answers
    sizes: Ints
    """For each group, its number of answers."""
    n_liked: Floats
    """For each answer, how often it was liked."""
    n_disliked: Floats
    is_label: Bools
    """For each answer, whether it is a labelled utterance's label."""
    log_propensities: Floats
    """For each answer, its mean log-probability under the model that logged it."""
    group_of_row: Ints
    """For each row of the training data, its group."""

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def first_answers(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def group_of_answer(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def lengths(self) -> Ints:
        """For each group, its number of words."""
        return self.answers.lengths[self.first_answers]

    @property
    def has_label(self) -> Bools:
        return np.logical_or.reduceat(self.is_label, self.first_answers)

    def sum_by_group(self, values: Floats) -> Floats:
        """From a value for each answer."""
        return np.add.reduceat(values, self.first_answers)

    def answers_in(self, groups: Ints) -> Ints:
        """The rows of `answers` in those groups."""
        return ranges(self.first_answers[groups], self.sizes[groups])

    def select(self, groups: Ints) -> "AnswerGroups":
        """`groups` is in rising order."""
        rows = self.answers_in(groups)
        return AnswerGroups(
            answers=self.answers.select(rows),
            sizes=self.sizes[groups],
            n_liked=self.n_liked[rows],
            n_disliked=self.n_disliked[rows],
            is_label=self.is_label[rows],
            log_propensities=self.log_propensities[rows],
            group_of_row=np.searchsorted(groups, self.group_of_row[np.isin(self.group_of_row, groups)]),
        )


def group_answers(data: TrainingData) -> AnswerGroups:
    answers = data.answers
    answer_of_row = np.empty(len(answers), np.int64)
    distinct_rows = []
    opens_group = []
    n_distinct = 0
    for length, rows in rows_by_length(answers.lengths).items():
        # Sorting by words and then parts puts the answers to one utterance side by side. As bytes, rows sort fast.
        keys = np.ascontiguousarray(np.hstack([answers.words_of(rows), answers.parts_of(rows)]))
        key_bytes = keys.view(f"V{keys[0].nbytes}")[:, 0]
        _, firsts, inverse = np.unique(key_bytes, return_index=True, return_inverse=True)
        answer_of_row[rows] = n_distinct + inverse
        n_distinct += len(firsts)
        distinct_rows.append(rows[firsts])
        opens_group.append(np.diff(keys[firsts, :length], axis=0, prepend=-1).any(axis=1))
    group_of_answer = np.concatenate(opens_group).cumsum() - 1

    is_logged = np.arange(len(answers)) >= data.n_labelled
    log_propensities = answers.sum_over_parts(np.log(data.propensities.astype(float)))

    def sum_by_answer(values: Floats) -> Floats:
        return np.asarray(np.bincount(answer_of_row, values), float)

    return AnswerGroups(
        answers=answers.select(np.concatenate(distinct_rows)),
        sizes=np.bincount(group_of_answer),
        n_liked=sum_by_answer(is_logged * data.feedback),
        n_disliked=sum_by_answer(1 - data.feedback),
        is_label=np.bincount(answer_of_row, ~is_logged) > 0,
        log_propensities=sum_by_answer(log_propensities) / np.bincount(answer_of_row),
        group_of_row=group_of_answer[answer_of_row],
    )
