"""The attribution methods of Falke and Lehnen 2021. Each turns the feedback on answers into feedback on their parts.

They are asked only about negative answers of one length, and give a row for each: the domain, the intent, each tag.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from backchannel.agents.learners.slu.base import Learner
from backchannel.simulator.state import Array

Attribution = Callable[[Array], Array]
"""From the numbers of negative answers to the feedback on their parts."""


def _shares(doubts: Array) -> Array:
    """Equal shares, where nothing is in doubt."""
    totals = doubts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, doubts / np.where(totals > 0, totals, 1), 1 / doubts.shape[1])


def blame_by_propensity(propensities: Array) -> Array:
    """Equations 5 and 6, for a feedback of -1."""
    doubts = 1 - propensities
    tasks = _shares(np.column_stack([doubts[:, :2], doubts[:, 2:].mean(axis=1)]))
    return -np.column_stack([tasks[:, :2], tasks[:, 2:] * _shares(doubts[:, 2:])])


def overall(learner: Learner[Any]) -> Attribution:
    return lambda rows: np.full(learner.material.answers.part_places(rows).shape, -1.0)


def positive(learner: Learner[Any]) -> Attribution:
    return lambda rows: np.zeros(learner.material.answers.part_places(rows).shape)


def propensity(learner: Learner[Any]) -> Attribution:
    material = learner.material
    return lambda rows: blame_by_propensity(material.propensities[material.answers.part_places(rows)])


def oracle(learner: Learner[Any]) -> Attribution:
    right, answers = learner.material.right_parts, learner.material.answers
    assert right is not None
    return lambda rows: np.where(right[answers.part_places(rows)], 1.0, -1.0)
