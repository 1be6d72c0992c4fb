"""Whether a retrained policy may replace its start, judged on logged dialogs whose feedback it didn't learn from."""

import math
from typing import NamedTuple

import numpy as np

from backchannel.agents.network import Network
from backchannel.arrays import Bools, Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns

MIN_HELD_OUT_TURNS = 1000
"""On fewer, a check has no real chance to pass, so retraining is skipped."""
_MAX_HELD_OUT_TURNS = 100_000
_STANDARD_ERRORS = 2.0
_MAX_WEIGHT = 50.0
"""Importance weights are clipped here."""
_MIN_EFFECTIVE_TURNS = 30
_MIN_PRUNED_SHARE = 0.25
_MIN_KEPT_LEAD = 0.2


class Check(NamedTuple):
    passed: bool
    evidence: str


class _Rate(NamedTuple):
    """A weighted mean of zeros and ones, and its effective sample size."""

    mean: float
    effective_turns: float

    @classmethod
    def of(cls, outcomes: Floats, weights: Floats) -> "_Rate":
        if not weights.any():
            return cls(0.0, 0.0)
        mean = np.average(outcomes, weights=weights)
        effective_turns = weights.sum() ** 2 / np.square(weights).sum()
        return cls(float(mean), float(effective_turns))

    def lead_over(self, other: "_Rate") -> float:
        """A lower confidence bound on the difference."""
        if min(self.effective_turns, other.effective_turns) < _MIN_EFFECTIVE_TURNS:
            return -1.0
        variance = sum(rate.mean * (1 - rate.mean) / rate.effective_turns for rate in (self, other))
        return self.mean - other.mean - _STANDARD_ERRORS * math.sqrt(variance)


def held_out_rows(log: LoggedTurns, every: int) -> Ints:
    """The turns with feedback of one dialog in `every`."""
    return np.flatnonzero((log.episodes % every == 0) & ~np.isnan(log.feedback))


class _Answers(NamedTuple):
    """For each logged turn, how the two policies would have answered."""

    differs: Bools
    old_is_logged: Bools
    new_is_logged: Bools
    n_old_acts: Ints
    n_dropped_acts: Ints

    @classmethod
    def of(cls, log: LoggedTurns, rows: Ints, start: Network, retrained: Network) -> "_Answers":
        def compare(block: Ints) -> "_Answers":
            observations = log.observations(block)
            logged = log.actions(block)
            old = start.act(observations)
            new = retrained.act(observations)
            return cls(
                differs=(old != new).any(axis=1),
                old_is_logged=(old == logged).all(axis=1),
                new_is_logged=(new == logged).all(axis=1),
                n_old_acts=old.sum(axis=1),
                n_dropped_acts=(old > new).sum(axis=1),
            )

        blocks = map(compare, log.vocabulary.split(rows))
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


def _propensities(log: LoggedTurns, rows: Ints) -> Floats:
    """Of each whole turn."""
    assert log.policy is not None
    probabilities = log.policy.dense_probabilities(rows)
    propensities: Floats = np.where(log.actions(rows), probabilities, 1 - probabilities).prod(axis=1, dtype=float)
    return propensities


def check_on_explored(log: LoggedTurns, rows: Ints, start: Network, retrained: Network) -> Check:
    """It must be liked more where the two differ, and do without much of what the start says.

    Retraining also swaps acts that users like equally well, which feedback can't judge. Only a start with much to
    prune gains more than those swaps may cost.
    """
    rows = rows[log.sampled[rows]][:_MAX_HELD_OUT_TURNS]
    answers = _Answers.of(log, rows, start, retrained)
    differs = answers.differs

    # Self-normalised IPS, over the turns where the two differ.
    propensities = np.concatenate([_propensities(log, block) for block in log.vocabulary.split(rows)])
    weights = differs / np.maximum(propensities, 1 / _MAX_WEIGHT)
    old = _Rate.of(log.feedback[rows], weights * answers.old_is_logged)
    new = _Rate.of(log.feedback[rows], weights * answers.new_is_logged)
    pruned_share = answers.n_dropped_acts.sum() / max(answers.n_old_acts.sum(), 1)

    differences = f"It differs from the start in {differs.mean():.0%} of {len(rows):,} held-out turns"
    if min(old.effective_turns, new.effective_turns) < _MIN_EFFECTIVE_TURNS:
        return Check(False, f"{differences}, but too few of them tried its acts.")
    feedback = f"{differences}, where its acts were liked {new.mean:.0%} of the time and the start's {old.mean:.0%}"
    if new.lead_over(old) <= 0:
        return Check(False, f"{feedback}, which is no clear gain.")
    if pruned_share < _MIN_PRUNED_SHARE:
        return Check(
            False, f"{feedback}. But it drops only {pruned_share:.0%} of the start's acts, too few for the risk."
        )
    return Check(True, f"{feedback}. It drops {pruned_share:.0%} of the start's acts.")


def check_on_replay(log: LoggedTurns, rows: Ints, start: Network, retrained: Network) -> Check:
    """It must keep the start's right answers far more often than its wrong ones."""
    rows = rows[:_MAX_HELD_OUT_TURNS]
    answers = _Answers.of(log, rows, start, retrained)
    is_start_answer = answers.old_is_logged
    is_kept = answers.new_is_logged.astype(float)
    liked = _Rate.of(is_kept, is_start_answer * log.feedback[rows])
    disliked = _Rate.of(is_kept, is_start_answer * (1 - log.feedback[rows]))
    kept = (
        f"In {len(rows):,} held-out turns, it keeps {liked.mean:.0%} of the start's liked answers "
        f"and {disliked.mean:.0%} of its disliked ones"
    )
    if liked.lead_over(disliked) < _MIN_KEPT_LEAD:
        return Check(False, f"{kept}, which is no clear gain.")
    return Check(True, f"{kept}.")
