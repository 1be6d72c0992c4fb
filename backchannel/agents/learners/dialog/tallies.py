"""A dialog log's feedback, counted for each distinct pair of an observation and an action."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from backchannel.feedback.logs.dialog_rows import LoggedTurns, unpack_observations

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

_EM_STEPS = 200
_SMALLEST_RATE = 1e-3


class Counts(NamedTuple):
    """How many turns there were, and how many of them drew positive feedback."""

    turns: Floats
    liked: Floats

    @property
    def rate(self) -> Floats:
        return self.liked / np.maximum(self.turns, 1)

    def log_likelihood(self, rate: Floats | float) -> Floats:
        return special.xlogy(self.liked, rate) + special.xlogy(self.turns - self.liked, 1 - rate)

    def evidence(self, rate: float, against: float) -> Floats:
        """The log of how much likelier the counts are under one rate of positive feedback than under another."""
        return self.log_likelihood(rate) - self.log_likelihood(against)

    def select(self, index: int | tuple[Rows, ...]) -> "Counts":
        return Counts(self.turns[index], self.liked[index])

    def less(self, other: "Counts") -> "Counts":
        return Counts(self.turns - other.turns, self.liked - other.liked)


def separation(first: Counts, second: Counts) -> Floats:
    """The log of how much likelier two groups' counts are with a rate each than with one rate for both."""
    pooled = Counts(first.turns + second.turns, first.liked + second.liked)
    apart = first.log_likelihood(first.rate) + second.log_likelihood(second.rate)
    return apart - pooled.log_likelihood(pooled.rate)


class LikeRates(NamedTuple):
    """Feedback is noisy: some bad turns are liked, and some good ones aren't."""

    bad: float
    good: float

    def at(self, good_share: float) -> float:
        """The rate in a group of turns of which that share are good."""
        return self.bad + good_share * (self.good - self.bad)


def _lingering_features(log: LoggedTurns, rows: Rows) -> sparse.csr_array:
    following = np.minimum(rows + 1, len(log) - 1)
    goes_on = (following > rows) & (log.episodes[following] == log.episodes[rows])
    at_the_end = np.where(log.feedback[rows] == 0, 0xFF, 0).astype(np.uint8)
    later = np.where(goes_on[:, None], log.packed_observations[following], at_the_end[:, None])
    return sparse.csr_array(unpack_observations(log.packed_observations[rows] & later))


@dataclass(frozen=True)
class Tallies:
    observations: NDArray[np.int8]
    actions: NDArray[np.int8]
    counts: Counts
    lingering: sparse.csr_array
    """For each feature, in how many of those turns it was still on at the next, or the dialog ended in dislike."""

    @classmethod
    def of(cls, log: LoggedTurns, rows: Rows) -> "Tallies":
        pairs = np.hstack([log.packed_observations[rows], log.packed_actions[rows]])
        keys = pairs.view(f"V{pairs.shape[1]}")[:, 0]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        counts = Counts(np.bincount(groups).astype(float), np.bincount(groups, log.feedback[rows]).astype(float))
        membership = sparse.csr_array((np.ones(len(rows), np.float32), (groups, np.arange(len(rows)))))
        lingering = membership @ _lingering_features(log, rows)
        return cls(log.observations(rows[firsts]), log.actions(rows[firsts]), counts, lingering)

    def __len__(self) -> int:
        return len(self.observations)

    @cached_property
    def sparse_observations(self) -> sparse.csr_array:
        return sparse.csr_array(self.observations).astype(np.float32)

    @cached_property
    def _by_feature(self) -> sparse.csc_array:
        return self.sparse_observations.tocsc()

    def rows_with(self, feature: int) -> Rows:
        start, end = self._by_feature.indptr[feature : feature + 2]
        return self._by_feature.indices[start:end].astype(np.intp)

    def lingering_share(self, rows: Rows, feature: int) -> float:
        return float(self.lingering[rows][:, [feature]].sum() / max(self.total(rows).turns, 1))

    def total(self, rows: Rows) -> Counts:
        return Counts(*(column[rows].sum() for column in self.counts))

    def by_feature_value(self, rows: Rows) -> Counts:
        """Indexed by [whether the feature is on, feature]."""
        observations = self.sparse_observations[rows]

        def count(weights: Floats) -> Floats:
            on = weights @ observations
            return np.stack([weights.sum() - on, on])

        return Counts(*(count(column[rows]) for column in self.counts))

    def by_decision(self, rows: Rows) -> Counts:
        """Indexed by [whether the act was taken, a feature that is on, act]."""
        observations = self.sparse_observations[rows]
        actions = sparse.csr_array(self.actions[rows])

        def count(weights: Floats) -> Floats:
            taken = (observations.T @ (actions * weights[:, None]).tocsr()).toarray()
            left_out = (weights @ observations)[:, None] - taken
            return np.stack([left_out, taken])

        return Counts(*(count(column[rows]) for column in self.counts))

    def like_rates(self) -> LikeRates:
        """A turn that is repeated is good every time or bad every time, so the counts are a mixture of two rates."""
        distinct, repeats = np.unique(np.column_stack(self.counts), axis=0, return_counts=True)
        counts = Counts(*distinct.T)

        def rate(shares: Floats) -> float:
            weights = shares * repeats
            mean = float(weights @ counts.liked) / max(float(weights @ counts.turns), _SMALLEST_RATE)
            return float(np.clip(mean, _SMALLEST_RATE, 1 - _SMALLEST_RATE))

        overall = rate(np.ones(len(repeats)))
        rates = LikeRates(bad=overall / 2, good=(1 + overall) / 2)
        good_share = 0.5
        for _ in range(_EM_STEPS):
            is_good = special.expit(special.logit(good_share) + counts.evidence(rates.good, against=rates.bad))
            good_share = np.average(is_good, weights=repeats)
            rates = LikeRates(bad=rate(1 - is_good), good=rate(is_good))
        return rates
