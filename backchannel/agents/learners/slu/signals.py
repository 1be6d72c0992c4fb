"""The kinds of feedback that a log holds. How far each can be trusted is fitted in `noise.py`."""

from typing import NamedTuple

import numpy as np

from backchannel.arrays import Bools, Ints
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.slu_rows import RatedAnswers

UNRATED = -1
_GRADE_EDGES = (0.1, 0.2, 0.35, 0.65, 0.85)
"""A detector's probabilities are cut here, since thanks says more than silence does."""


class Signal(NamedTuple):
    source: str
    is_liked: bool
    grade: int = 0


def number_signals(rated: RatedAnswers, is_rated: Bools) -> tuple[list[Signal], Ints]:
    """The distinct signals, and each answer's number among them or `UNRATED`."""
    probabilities = rated.negative_probabilities
    has_grade = rated.sources != THUMB
    grades = np.digitize(np.nan_to_num(probabilities) * has_grade, _GRADE_EDGES)
    numbers: dict[Signal, int] = {}
    signals = map(Signal, rated.sources.tolist(), (rated.feedback == 1).tolist(), grades.tolist())
    pairs = zip(signals, is_rated.tolist(), strict=True)
    of_answer = [numbers.setdefault(signal, len(numbers)) if counts else UNRATED for signal, counts in pairs]
    # A log of likes alone says something only because its users could have disliked.
    for is_liked in {False, True} - {signal.is_liked for signal in numbers}:
        numbers[Signal(THUMB, is_liked)] = len(numbers)
    return list(numbers), np.array(of_answer, np.int64)
