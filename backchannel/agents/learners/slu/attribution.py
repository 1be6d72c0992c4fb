"""The attribution methods of Falke and Lehnen 2021. Each turns the feedback δ on an answer into feedback on its parts.

They are asked only about negative answers (δ = -1) of one length, and give a row for each: δ^D for the domain, δ^I for
the intent, then δ^S_t for the tag of each word t. Attribution by advantage is in `advantage.py`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from backchannel.agents.learners.slu.base import Learner
from backchannel.arrays import Floats, Ints

Attribution = Callable[[Ints], Floats]
"""From the rows of negative answers to the feedback on their parts."""


def overall(learner: Learner[Any]) -> Attribution:
    """Every part gets the answer's feedback."""
    answers = learner.data.answers
    return lambda rows: np.full(answers.part_indices(rows).shape, -1.0)


def positive(learner: Learner[Any]) -> Attribution:
    """Negative answers are ignored."""
    answers = learner.data.answers
    return lambda rows: np.zeros(answers.part_indices(rows).shape)


def propensity(learner: Learner[Any]) -> Attribution:
    """The parts that the logging model was least sure of get most of the feedback."""
    data = learner.data
    return lambda rows: blame_by_propensity(data.propensities[data.answers.part_indices(rows)])


def oracle(learner: Learner[Any]) -> Attribution:
    """A part gets 1 if it equals its label, and otherwise -1."""
    answers = learner.data.answers
    is_right = learner.data.right_parts
    assert is_right is not None
    return lambda rows: np.where(is_right[answers.part_indices(rows)], 1.0, -1.0)


def blame_by_propensity(propensities: Floats) -> Floats:
    """Equations 5 and 6 for δ = -1, where p^S is the mean of the tags' propensities:

    δ^c   = δ (1 - p^c) / (3 - p^D - p^I - p^S)    for c in D, I, S
    δ^S_t = δ^S (1 - p^S_t) / Σ_t' (1 - p^S_t')
    """
    uncertainty = 1 - propensities
    tag_uncertainty = uncertainty[:, 2:]
    component_shares = _normalise(np.column_stack([uncertainty[:, :2], tag_uncertainty.mean(axis=1)]))
    tag_shares = component_shares[:, 2:] * _normalise(tag_uncertainty)
    return -np.column_stack([component_shares[:, :2], tag_shares])


def _normalise(values: Floats) -> Floats:
    """Make each row sum to 1. A row of zeros gets equal shares."""
    totals = values.sum(axis=1, keepdims=True)
    divisors = np.where(totals > 0, totals, 1)
    return np.where(totals > 0, values / divisors, 1 / values.shape[1])
