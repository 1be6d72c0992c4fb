"""A dialog log's feedback, counted for each distinct pair of an observation and an action."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.data.vocabulary import Vocabulary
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

    def select(self, index: int | Ints) -> "Counts":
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


def sparse_bits(bits_of: Callable[[Ints], Bits], rows: Ints, vocabulary: Vocabulary) -> sparse.csr_array:
    """A block at a time, as the bits of a large schema's turns wouldn't fit in memory all at once."""
    return sparse.vstack([sparse.csr_array(bits_of(block)) for block in vocabulary.split(rows)], format="csr")


def column_at(bits: sparse.csc_array, rows: Ints, column: int) -> Bools:
    is_on = np.zeros(bits.shape[0], bool)
    is_on[bits.indices[bits.indptr[column] : bits.indptr[column + 1]]] = True
    return is_on[rows]


def _persisting_features(log: LoggedTurns, rows: Ints) -> Bits:
    """The features of each turn that are still on at the next. After a disliked last turn, all of them are."""
    continues = log.continues(rows)
    persisting = log.observations(log.next_rows(rows))
    persisting[~continues] = (log.feedback[rows[~continues]] == 0)[:, None]
    persisting &= log.observations(rows)
    return persisting


@dataclass(frozen=True)
class Tallies:
    """One row for each distinct pair of an observation and an action."""

    vocabulary: Vocabulary
    observations: sparse.csr_array
    actions: sparse.csr_array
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
        vocabulary = log.vocabulary
        persisting = membership @ sparse_bits(partial(_persisting_features, log), rows, vocabulary)
        observations = sparse_bits(log.observations, rows[firsts], vocabulary).astype(np.float32)
        actions = sparse_bits(log.actions, rows[firsts], vocabulary)
        return cls(vocabulary, observations, actions, Counts(turns, liked), persisting)

    def __len__(self) -> int:
        return len(self.counts.turns)

    @cached_property
    def _by_feature(self) -> sparse.csc_array:
        return self.observations.tocsc()

    @cached_property
    def _by_act(self) -> sparse.csc_array:
        return self.actions.tocsc()

    def dense_observations(self, rows: Ints) -> Bits:
        bits: Bits = self.observations[rows].astype(np.int8).toarray()
        return bits

    def has_act(self, rows: Ints, act: int) -> Bools:
        return column_at(self._by_act, rows, act)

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
        observations = self.observations[rows]

        def count(weights: Floats) -> Floats:
            on = weights @ observations
            return np.stack([weights.sum() - on, on])

        return Counts(count(self.counts.turns[rows]), count(self.counts.liked[rows]))

    def liked_pairs(self) -> tuple[Ints, Ints]:
        """The features and the acts that have been together in a liked turn, pair by pair and in order."""
        is_liked = self.counts.liked > 0
        together = (self.observations[is_liked].T @ self.actions[is_liked]).tocsr()
        together.sort_indices()
        features, acts = together.nonzero()
        return features, acts

    def by_decision(self, rows: Ints, features: Ints, acts: Ints) -> Counts:
        """For pairs of a feature that is on and an act. Indexed by [whether the act was taken, pair]."""
        observations = self.observations[rows]
        actions = self.actions[rows]

        def count(weights: Floats) -> Floats:
            together = (observations.T @ (actions * weights[:, None]).tocsr()).tocsr()
            together.sort_indices()
            taken = together[features, acts]
            left_out = (weights @ observations)[features] - taken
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
