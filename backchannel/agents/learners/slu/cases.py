"""A log's answers, gathered by utterance, and what their feedback says once its noise is allowed for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from backchannel.agents.learners.slu.base import Material
from backchannel.agents.slu.answers import Answers, ranges, rows_by_length
from backchannel.simulator.state import Array

LEAST_NOISE = 0.0005
_MOST_NOISE = 0.45
_LABEL = 30.0
"""The log-odds that a label counts for."""
_SUREST = 0.95
"""Even the answers that a model is surest of are wrong now and then, which is no false alarm."""
_MOST_MISSES_PER_ALARM = 4.0
"""A log hardly tells misses from a model that is better than it thinks, so they are tied to the false alarms."""


class NoiseFit(NamedTuple):
    false_alarms: float
    misses: float
    log_chances: NDArray[np.float64]
    """Of each answer's being right, calibrated."""


@dataclass(frozen=True)
class Cases:
    """A case is a distinct utterance. Its distinct answers stand together in `answers`."""

    answers: Answers
    counts: Array
    """How many answers each case has."""
    liked: Array
    disliked: Array
    labelled: Array
    logged_chances: Array
    """For each answer, as are the three before it."""
    row_owners: NDArray[np.int64]
    """The case of each row that was gathered."""

    @cached_property
    def firsts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def lengths(self) -> Array:
        return self.answers.lengths[self.firsts]

    @property
    def has_label(self) -> NDArray[np.bool_]:
        """For each case."""
        return np.logical_or.reduceat(self.labelled, self.firsts)

    def select(self, chosen: NDArray[np.int64]) -> "Cases":
        """`chosen` is in rising order."""
        rows = ranges(self.firsts[chosen], self.counts[chosen])
        return Cases(
            answers=self.answers.select(rows),
            counts=self.counts[chosen],
            liked=self.liked[rows],
            disliked=self.disliked[rows],
            labelled=self.labelled[rows],
            logged_chances=self.logged_chances[rows],
            row_owners=np.searchsorted(chosen, self.row_owners[np.isin(self.row_owners, chosen)]),
        )

    def evidence(self, false_alarms: float, misses: float) -> Array:
        """For each answer, the log of how much likelier its feedback is if it is right than if it is wrong."""
        odds = self.liked * np.log((1 - false_alarms) / misses) + self.disliked * np.log(false_alarms / (1 - misses))
        return odds + _LABEL * self.labelled

    def posterior(self, log_chances: Array, evidence: Array) -> tuple[Array, Array]:
        """The chance that each answer is the right one, and the log of each case's likelihood, but for a constant."""
        rest = np.log(np.maximum(1 - np.add.reduceat(np.exp(log_chances), self.firsts), 1e-6))
        totals = np.logaddexp(np.logaddexp.reduceat(log_chances + evidence, self.firsts), rest)
        return np.exp(log_chances + evidence - totals[self.owners]), totals

    def log_likelihoods(self, fit: NoiseFit) -> NDArray[np.float64]:
        """Of each case's feedback."""
        if_all_wrong = self.liked * np.log(fit.misses) + self.disliked * np.log1p(-fit.misses)
        totals: NDArray[np.float64] = self.posterior(fit.log_chances, self.evidence(fit.false_alarms, fit.misses))[1]
        return totals + np.add.reduceat(if_all_wrong, self.firsts)


def gather_cases(material: Material) -> Cases:
    answers, numbers, case_numbers, n_distinct = material.answers, np.empty(len(material.answers), np.int64), [], 0
    representatives = []
    for length, rows in rows_by_length(answers.lengths).items():
        keys = np.ascontiguousarray(np.hstack([answers.words_of(rows), answers.parts[answers.part_places(rows)]]))
        _, firsts, inverse = np.unique(keys.view(f"V{keys[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
        numbers[rows], n_distinct = n_distinct + inverse, n_distinct + len(firsts)
        representatives.append(rows[firsts])
        case_numbers.append(np.diff(keys[firsts, :length], axis=0, prepend=-1).any(axis=1))
    distinct = np.concatenate(representatives)
    owners = np.concatenate(case_numbers).cumsum() - 1
    logged = np.arange(len(answers)) >= material.n_labelled
    liked, disliked, labelled = (
        np.bincount(numbers, weights) for weights in (logged * material.feedback, 1 - material.feedback, ~logged)
    )
    chances = np.add.reduceat(np.log(material.propensities.astype(float)), answers.part_starts)
    mean_chances = np.bincount(numbers, chances) / np.bincount(numbers)
    return Cases(
        answers.select(distinct), np.bincount(owners), liked, disliked, labelled > 0, mean_chances, owners[numbers]
    )


def _calibrated(cases: Cases, slope: float, shift: float) -> Array:
    """Log-chances from the logging model's, which is too sure of itself."""
    log_chances = np.minimum(cases.logged_chances, -1e-6)
    rest = np.log(np.maximum(1 - np.add.reduceat(np.exp(log_chances), cases.firsts), 1e-6))
    logits = slope * log_chances + shift
    totals = np.logaddexp(np.logaddexp.reduceat(logits, cases.firsts), slope * rest)
    return np.log(_SUREST) + logits - totals[cases.owners]


def estimate_noise(cases: Cases) -> NoiseFit:
    """The rates of false alarms and misses, and each answer's calibrated log-chance of being right.

    The answers that the logging model was surest of show the false alarms, its wildest guesses the misses, and
    repeated answers both.
    """

    def fit_of(values: NDArray[np.float64]) -> NoiseFit:
        false_alarms, ratio, slope, shift = values.tolist()
        return NoiseFit(false_alarms, min(ratio * false_alarms, _MOST_NOISE), _calibrated(cases, slope, shift))

    def surprise(values: NDArray[np.float64]) -> float:
        return -float(cases.log_likelihoods(fit_of(values)).mean())

    bounds = [(LEAST_NOISE, _MOST_NOISE), (1, _MOST_MISSES_PER_ALARM), (0.1, 3), (-5, 5)]
    return fit_of(optimize.minimize(surprise, [0.05, 1, 0.7, 0], bounds=bounds, tol=1e-7).x)
