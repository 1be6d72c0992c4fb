"""Corrections: single acts to add, in situations where leaving them out always draws complaints.

They are proposed on three quarters of a log's dialogs, and kept only if the other quarter bears them out.
None drops an act: a disliked turn may still hold what the user needs, and feedback doesn't say which act that is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from backchannel.agents.learners.dialog.tallies import Counts, LikeRates, Tallies, column_at, separation, sparse_bits
from backchannel.agents.network import Layer, Network
from backchannel.arrays import Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns

_HELD_OUT_EVERY = 4
_MAX_TURNS = 1_000_000
_MAX_PROPOSALS = 400

# Shares of good turns, once the noise is taken out.
_OMISSION_AT_MOST = 0.15
_HELD_OUT_OMISSION_AT_MOST = 0.25
_REMEDY_AT_LEAST = 0.25
_REMEDY_EXPECTED_AT_MOST = 0.7
_WORKING_ANSWER = 0.5

# Logs of likelihood ratios.
_TO_PROPOSE = 8.0
_TO_CONFIRM = 2.7  # a one-sided test at 1%
_TO_INCLUDE = 1.0
_TO_EXCLUDE = 2.0

_MIN_LIKED = 5
_MIN_RESOLVED_SHARE = 0.3
_LOGIT_MARGIN = 3.0


@dataclass(frozen=True)
class Proposal:
    """Take `act` where `feature` is on and the conditions hold."""

    feature: int
    act: int
    conditions: Floats
    """1 for each feature that must be on, and -1 for each that must be off."""

    @property
    def n_required(self) -> int:
        return int((self.conditions > 0).sum())

    def rows_in(self, tallies: Tallies) -> Ints:
        rows = tallies.rows_with(self.feature)
        conditions_hold = tallies.observations[rows] @ self.conditions == self.n_required
        return rows[conditions_hold]


@dataclass(frozen=True)
class Correction:
    """A proposal that held-out turns bear out."""

    proposal: Proposal
    without_act: Counts
    """The held-out turns where it applies, and that lack the act, as the policy's answer does."""
    with_act: Counts
    """Those that have the act."""
    shift: float
    """What it adds to the act's logit."""


def find_corrections(log: LoggedTurns, policy: Network) -> list[Correction]:
    """The correction with the most held-out turns to mend comes first."""
    rated = np.flatnonzero(~np.isnan(log.feedback))[:_MAX_TURNS]
    is_held_out = log.episodes[rated] % _HELD_OUT_EVERY == 0
    if is_held_out.all() or not is_held_out.any():
        return []
    training = Tallies.of(log, rated[~is_held_out])
    held_out = Tallies.of(log, rated[is_held_out])
    rates = training.like_rates()
    corrections = []
    for proposal in _propose(training, policy, rates):
        correction = _confirm(proposal, held_out, policy, rates)
        if correction is not None:
            corrections.append(correction)
    return sorted(corrections, key=lambda correction: float(correction.without_act.turns), reverse=True)


def _propose(tallies: Tallies, policy: Network, rates: LikeRates) -> Iterator[Proposal]:
    """The clearest omission first. The turns that it explains are then set aside, so that they count only once."""
    features, acts = tallies.liked_pairs()
    if not len(features):
        return
    all_rows = np.arange(len(tallies))
    policy_actions = sparse_bits(
        lambda rows: policy.act(tallies.dense_observations(rows)), all_rows, tallies.vocabulary
    ).tocsc()
    is_unexplained = np.ones(len(tallies), bool)
    pairs = tallies.by_decision(all_rows, features, acts)
    is_untried = np.ones(len(features), bool)
    for _ in range(_MAX_PROPOSALS):
        left_out = pairs.select(0)
        taken = pairs.select(1)
        is_needed = (left_out.rate < rates.at(_OMISSION_AT_MOST)) & (taken.rate > rates.at(_REMEDY_AT_LEAST))
        candidates = np.flatnonzero(is_untried & is_needed)
        scores = separation(left_out.select(candidates), taken.select(candidates))
        if scores.max(initial=0) < _TO_PROPOSE:
            return
        best = candidates[scores.argmax()]
        feature = int(features[best])
        act = int(acts[best])
        is_untried[best] = False
        proposal = _narrow(tallies, policy_actions, rates, feature, act)
        if proposal is None or not _resolves_feature(proposal, tallies):
            continue
        rows = proposal.rows_in(tallies)
        explained = rows[is_unexplained[rows] & ~tallies.has_act(rows, act)]
        is_unexplained[explained] = False
        pairs = pairs.minus(tallies.by_decision(explained, features, acts))
        yield proposal


def _narrow(
    tallies: Tallies, policy_actions: sparse.csc_array, rates: LikeRates, feature: int, act: int
) -> Proposal | None:
    """Allow only the values of each feature with which the act has worked, and the policy's own answer hasn't."""
    rows = tallies.rows_with(feature)
    has_act = tallies.has_act(rows, act)
    would_change = ~column_at(policy_actions, rows, act)
    with_act = tallies.by_feature_value(rows[has_act])
    without_act = tallies.by_feature_value(rows[~has_act & would_change])
    usual_rate = np.clip(
        tallies.total(rows[has_act]).rate, rates.at(_REMEDY_AT_LEAST), rates.at(_REMEDY_EXPECTED_AT_MOST)
    )
    act_works = with_act.log_likelihood_ratio(float(usual_rate), against=rates.bad) > _TO_INCLUDE
    own_answer_works = without_act.log_likelihood_ratio(rates.at(_WORKING_ANSWER), against=rates.bad) > _TO_EXCLUDE
    may_be_off, may_be_on = act_works & ~own_answer_works
    if not (may_be_off | may_be_on).all():
        return None
    return Proposal(feature, act, may_be_on.astype(np.float32) - may_be_off)


def _resolves_feature(proposal: Proposal, tallies: Tallies) -> bool:
    """Whether the feature stays on until the act is taken, as an open request does.

    Where users complain and move on, any act would end the complaint, even an unwanted fact.
    """
    rows = proposal.rows_in(tallies)
    has_act = tallies.has_act(rows, proposal.act)
    without_act = tallies.persisting_share(rows[~has_act], proposal.feature)
    with_act = tallies.persisting_share(rows[has_act], proposal.feature)
    return without_act - with_act >= _MIN_RESOLVED_SHARE


def _logits_of_act(policy: Network, tallies: Tallies, rows: Ints, act: int) -> Floats:
    weights, biases = policy.layers[-1]
    only_that_act = Network([*policy.layers[:-1], (weights[:, [act]], biases[[act]])])
    blocks = map(tallies.dense_observations, tallies.vocabulary.split(rows))
    return np.concatenate([only_that_act.logits(block)[:, 0] for block in blocks])


def _confirm(proposal: Proposal, held_out: Tallies, policy: Network, rates: LikeRates) -> Correction | None:
    rows = proposal.rows_in(held_out)
    has_act = held_out.has_act(rows, proposal.act)
    logits = _logits_of_act(policy, held_out, rows, proposal.act)
    would_change = logits <= 0
    without_act = held_out.total(rows[~has_act & would_change])
    with_act = held_out.total(rows[has_act])
    is_needed = without_act.rate < rates.at(_HELD_OUT_OMISSION_AT_MOST)
    helps = with_act.rate > without_act.rate and with_act.liked >= _MIN_LIKED
    is_significant = separation(without_act, with_act) > _TO_CONFIRM
    if not (is_needed and helps and is_significant):
        return None
    lowest_logit = float(logits.min())
    return Correction(proposal, without_act, with_act, _LOGIT_MARGIN - lowest_logit)


def with_corrections(layers: Sequence[Layer], corrections: Sequence[Correction]) -> list[Layer]:
    """The same network, with one more unit in each hidden layer for each correction. Nothing else changes."""
    if not corrections:
        return list(layers)
    if len(layers) == 1:  # the new units need a hidden layer, so add one that changes nothing
        n_features = len(layers[0][0])
        layers = [(np.eye(n_features), np.zeros(n_features)), *layers]
    first_weights, first_biases = layers[0]
    last_weights, last_biases = layers[-1]
    size = len(corrections)
    # The unit is 1 where all conditions hold, and 0 elsewhere.
    conditions = np.column_stack([correction.proposal.conditions for correction in corrections])
    thresholds = [1 - correction.proposal.n_required for correction in corrections]
    shifts = np.zeros((size, len(last_biases)))
    for unit, correction in enumerate(corrections):
        shifts[unit, correction.proposal.act] = correction.shift
    widened: list[Layer] = [(np.hstack([first_weights, conditions]), np.append(first_biases, thresholds))]
    for weights, biases in layers[1:-1]:
        widened.append((linalg.block_diag(weights, np.eye(size)), np.pad(biases, (0, size))))
    widened.append((np.vstack([last_weights, shifts]), last_biases))
    return [(weights.astype(np.float32), biases.astype(np.float32)) for weights, biases in widened]
