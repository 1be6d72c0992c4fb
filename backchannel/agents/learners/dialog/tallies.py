"""A dialog log's feedback, counted for each distinct pair of an observation and an action."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from backchannel.arrays import Bits, Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns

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

    def log_likelihood_ratio(self, rate: float, against: float) -> Floats:
        """The log of how much likelier the counts are under one rate of positive feedback than under another."""
        return self.log_likelihood(rate) - self.log_likelihood(against)

    def select(self, index: int | tuple[Ints, ...]) -> "Counts":
        return Counts(self.turns[index], self.liked[index])

    def minus(self, other: "Counts") -> "Counts":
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


def _persisting_features(log: LoggedTurns, rows: Ints) -> sparse.csr_array:
    """The features of each turn that are still on at the next. After a disliked last turn, all of them are."""
    next_rows = np.minimum(rows + 1, len(log) - 1)
    continues = (next_rows > rows) & (log.episodes[next_rows] == log.episodes[rows])
    persisting = log.observations(next_rows)
    persisting[~continues] = (log.feedback[rows[~continues]] == 0)[:, None]
    persisting &= log.observations(rows)
    return sparse.csr_array(persisting)


@dataclass(frozen=True)
class Tallies:
    """One row for each distinct pair of an observation and an action."""

    observations: Bits
    actions: Bits
    counts: Counts
    persisting: sparse.csr_array
    """For each feature, in how many of those turns it was still on at the next, or the dialog ended in dislike."""

    @classmethod
    def of(cls, log: LoggedTurns, rows: Ints) -> "Tallies":
        pairs = np.hstack([log.packed_observations[rows], log.packed_actions[rows]])
        keys = pairs.view(f"V{pairs.shape[1]}")[:, 0]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        turns = np.bincount(groups).astype(float)
        liked = np.bincount(groups, log.feedback[rows]).astype(float)
        membership = sparse.csr_array((np.ones(len(rows), np.float32), (groups, np.arange(len(rows)))))
        persisting = membership @ _persisting_features(log, rows)
        return cls(log.observations(rows[firsts]), log.actions(rows[firsts]), Counts(turns, liked), persisting)

    def __len__(self) -> int:
        return len(self.observations)

    @cached_property
    def sparse_observations(self) -> sparse.csr_array:
        return sparse.csr_array(self.observations).astype(np.float32)

    @cached_property
    def _by_feature(self) -> sparse.csc_array:
        return self.sparse_observations.tocsc()

    def rows_with(self, feature: int) -> Ints:
        start, end = self._by_feature.indptr[feature : feature + 2]
        return self._by_feature.indices[start:end].astype(np.intp)

    def persisting_share(self, rows: Ints, feature: int) -> float:
        n_persisting = self.persisting[rows][:, [feature]].sum()
        return float(n_persisting / max(float(self.total(rows).turns), 1))

    def total(self, rows: Ints) -> Counts:
        return Counts(self.counts.turns[rows].sum(), self.counts.liked[rows].sum())

    def by_feature_value(self, rows: Ints) -> Counts:
        """Indexed by [whether the feature is on, feature]."""
        observations = self.sparse_observations[rows]

        def count(weights: Floats) -> Floats:
            on = weights @ observations
            return np.stack([weights.sum() - on, on])

        return Counts(count(self.counts.turns[rows]), count(self.counts.liked[rows]))

    def by_decision(self, rows: Ints) -> Counts:
        """Indexed by [whether the act was taken, a feature that is on, act]."""
        observations = self.sparse_observations[rows]
        actions = sparse.csr_array(self.actions[rows])

        def count(weights: Floats) -> Floats:
            taken = (observations.T @ (actions * weights[:, None]).tocsr()).toarray()
            left_out = (weights @ observations)[:, None] - taken
            return np.stack([left_out, taken])

        return Counts(count(self.counts.turns[rows]), count(self.counts.liked[rows]))

    def like_rates(self) -> LikeRates:
        """Fitted by expectation-maximisation.

        A turn that is repeated is good every time or bad every time, so the counts are a mixture of two binomials.
        """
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
            p_good = special.expit(
                special.logit(good_share) + counts.log_likelihood_ratio(rates.good, against=rates.bad)
            )
            good_share = np.average(p_good, weights=repeats)
            rates = LikeRates(bad=rate(1 - p_good), good=rate(p_good))
        return rates
