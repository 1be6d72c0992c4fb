"""The default learner: it changes a policy only where held-out dialogs of the log bear the change out."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.learners.dialog import acceptance, blame
from backchannel.agents.learners.dialog.acceptance import Check
from backchannel.agents.learners.dialog.corrections import Correction, find_corrections, with_corrections
from backchannel.agents.network import Layer, Network
from backchannel.feedback.logs.dialog_rows import LoggedTurns

Retrain = Callable[[LoggedTurns], list[Layer]]
"""Trains a copy of the start on a log."""

_REPLAY_HELD_OUT_EVERY = 8
_CORRECTIONS_SHOWN = 3


class Improvement(NamedTuple):
    layers: list[Layer]
    is_retrained: bool
    findings: list[str]


def improve_cautiously(
    start: Checkpoint, log: LoggedTurns, retrain: Retrain, explored: bool, is_replay: bool
) -> Improvement:
    """Retrain if the log allows it, keep the result if it passes its check, and then add corrections."""
    n_liked = int((log.feedback == 1).sum())
    n_disliked = int((log.feedback == 0).sum())
    findings = [f"The log has {n_liked:,} liked and {n_disliked:,} disliked turns."]

    policy: Network = start
    obstacle = _obstacle_to_retraining(start, log, explored, is_replay)
    if obstacle:
        findings.append(f"Didn't retrain the policy: {obstacle}.")
    else:
        try_retraining = _try_on_replay if is_replay else _try_on_explored
        retrained, check = try_retraining(start, log, retrain)
        if check.passed:
            policy = retrained
            findings.append(f"Retrained the policy. {check.evidence}")
        else:
            findings.append(f"Discarded a retrained policy. {check.evidence}")

    # A label is one of many answers that would do, so missing it is no complaint.
    corrections = [] if is_replay else find_corrections(log, policy)
    findings += _describe(corrections, start)
    is_retrained = policy is not start
    if not is_retrained and not corrections:
        findings.append("The log gives no grounds for a change, so the result behaves as the start does.")
    return Improvement(with_corrections(policy.layers, corrections), is_retrained, findings)


def _obstacle_to_retraining(start: Checkpoint, log: LoggedTurns, explored: bool, is_replay: bool) -> str | None:
    if not ((log.feedback == 1).any() and (log.feedback == 0).any()):
        return "the feedback is all one way"
    if is_replay and start.card.learner != "supervised":
        return "fitting it to labels again would undo what it has learned from feedback"
    if not (explored or is_replay):
        return "the log didn't explore, so it can't vouch for new answers"
    held_out = acceptance.held_out_rows(log, _REPLAY_HELD_OUT_EVERY if is_replay else blame.HELD_OUT_EVERY)
    if len(held_out) < acceptance.MIN_HELD_OUT_TURNS:
        return "the log is too small to check the result on"
    return None


def _try_on_explored(start: Network, log: LoggedTurns, retrain: Retrain) -> tuple[Network, Check]:
    retrained = Network(retrain(log))
    held_out = acceptance.held_out_rows(log, blame.HELD_OUT_EVERY)
    return retrained, acceptance.check_on_explored(log, held_out, start, retrained)


def _try_on_replay(start: Network, log: LoggedTurns, retrain: Retrain) -> tuple[Network, Check]:
    held_out = acceptance.held_out_rows(log, _REPLAY_HELD_OUT_EVERY)
    feedback = log.feedback.copy()
    feedback[held_out] = np.nan
    retrained = Network(retrain(replace(log, feedback=feedback)))
    return retrained, acceptance.check_on_replay(log, held_out, start, retrained)


def _describe(corrections: list[Correction], start: Checkpoint) -> list[str]:
    if not corrections:
        return []
    largest = ", of which these are the largest" if len(corrections) > _CORRECTIONS_SHOWN else ""
    lines = [f"Corrections that held-out turns bear out: {len(corrections)}{largest}."]
    for correction in corrections[:_CORRECTIONS_SHOWN]:
        act = start.card.vocabulary[correction.proposal.act]
        feature = start.card.features[correction.proposal.feature]
        with_act = correction.with_act
        without_act = correction.without_act
        lines.append(
            f"  Add {act} at {feature}: "
            f"{with_act.liked:,.0f} of {with_act.turns:,.0f} turns with it were liked, "
            f"and {without_act.liked:,.0f} of {without_act.turns:,.0f} without."
        )
    return lines
