"""The checks around the default learner: a new model replaces its start only on evidence, which is reported."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from backchannel.agents.learners.slu import holdout, prechecks
from backchannel.agents.learners.slu.base import Learner
from backchannel.agents.learners.slu.groups import AnswerGroups, group_answers
from backchannel.agents.learners.slu.noise import Reliability, fit_reliability
from backchannel.agents.learners.slu.scoring import score_answers
from backchannel.agents.learners.slu.signals import UNRATED
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.network import SluNetwork
from backchannel.feedback.logs.columns import THUMB

_KEPT = "The model is unchanged, and answers exactly as its start does."
_MAX_FORGOTTEN = 0.1
"""A share of the labelled utterances. A sound run loses a few, which the start had by heart."""
_LABELS_PER_NEW_EXAMPLE = 5
_ROWS_AT_ONCE = 100_000

Train = Callable[[TrainingData], Learner[Any]]


class Decision(NamedTuple):
    learner: Learner[Any] | None
    """The one whose network replaces the start, if any does."""
    findings: list[str]
    """Sentences for the user, on what was decided and why."""


def train_on_evidence(
    start: SluNetwork, data: TrainingData, train: Train, check: bool, has_only_labels: bool
) -> Decision:
    """`start` numbers its labels as the data does. With `has_only_labels`, it has learned from no log."""
    data = _with_start_scores(data, start)
    groups = group_answers(data)
    if not check and len(groups):
        finding = "The model learned from the whole log. With check=false, nothing shows that it gained."
        return Decision(train(data), [finding])
    n_labelled = data.n_labelled - data.n_names
    if len(groups) < prechecks.MIN_UTTERANCES:
        n_new = _count_new_examples(groups, start)
        if n_new * _LABELS_PER_NEW_EXAMPLE >= n_labelled:
            return _learn_new_intents(start, data, train, n_new)
    objection = prechecks.find_objection(groups)
    if objection is not None:
        return Decision(None, [_KEPT, objection])

    is_held_out = np.isin(data.text_hashes, holdout.choose_held_out(_checkable(data, groups, has_only_labels)))
    learner = train(data.select(np.flatnonzero(~is_held_out)))
    held_out = group_answers(data, np.flatnonzero(is_held_out))
    reliability, _ = fit_reliability(groups)
    start_scores = score_answers(held_out.answers, held_out.slots_known, start, data)
    new_scores = score_answers(held_out.answers, held_out.slots_known, learner.network, data)
    comparison = holdout.compare(held_out, reliability, start_scores, new_scores)
    evidence = [*_describe(comparison), *_describe_sources(reliability)]

    # A few ratings can't prove a gain of a few points. But a model that has seen all that its start did, and many
    # more utterances, has nothing to lose, so it needs only to pass.
    n_utterances = len(np.unique(learner.data.text_hashes[learner.data.unlabelled_rows]))
    has_seen_more = has_only_labels and n_utterances >= n_labelled
    if not (comparison.is_better or (has_seen_more and not comparison.is_worse)):
        return Decision(None, [_KEPT, "A new model was trained, but it wasn't clearly better.", *evidence])
    objection = _find_forgetting(start, learner.network, data)
    if objection is not None:
        return Decision(None, [_KEPT, objection])
    n_rated = len(np.unique(groups.text_hashes)) - len(np.unique(held_out.text_hashes))
    findings = [f"The model learned from {n_utterances:,} utterances, of which {n_rated:,} are rated."]
    if not comparison.is_better:
        evidence.append(
            "That proves no gain. The model is kept as it shows no clear loss, and has seen all that its start did."
        )
    return Decision(learner, [*findings, *evidence])


def _checkable(data: TrainingData, groups: AnswerGroups, has_only_labels: bool) -> AnswerGroups:
    """The utterances that may be held out. A first round needs only to show no loss, and thumbs serve for that.

    A detector's ratings say little each, so hundreds would be lost to training, and could still veto it by chance.
    """
    thumbs = [number for number, signal in enumerate(data.signals) if signal.source == THUMB]
    rows = data.unlabelled_rows
    thumbed = group_answers(data, rows[np.isin(data.signal_of_answer[rows], thumbs)])
    return thumbed if has_only_labels and len(thumbed) >= prechecks.MIN_UTTERANCES else groups


def _with_start_scores(data: TrainingData, start: SluNetwork) -> TrainingData:
    rows = np.flatnonzero(data.signal_of_answer != UNRATED)
    log_probabilities = np.zeros(len(data.answers))
    for block in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
        scores = score_answers(data.answers.select(block), data.slots_known[block], start, data)
        log_probabilities[block] = scores.log_probabilities(data.start_temperature)
    return replace(data, start_log_probabilities=log_probabilities)


def _count_new_examples(groups: AnswerGroups, start: SluNetwork) -> int:
    """Answers that were only ever liked, with an intent that the start lacks."""
    intents = groups.answers.intents
    is_new = ~start.known_intents.numpy(force=True)[intents]
    return int((is_new & (groups.n_disliked == 0)).sum())


def _learn_new_intents(start: SluNetwork, data: TrainingData, train: Train, n_new: int) -> Decision:
    """The start is certainly wrong on a good share of all the answers known to be right, so little is at stake."""
    learner = train(data)
    objection = _find_forgetting(start, learner.network, data)
    if objection is not None:
        return Decision(None, [_KEPT, objection])
    return Decision(
        learner,
        [
            f"The model learned from the whole log, because the start lacks the intent of {n_new:,} of its liked "
            f"answers and has only {data.n_labelled - data.n_names:,} labelled utterances.",
            "The log is too small to hold any of it out, so the model was checked only on those labelled utterances.",
        ],
    )


def _find_forgetting(start: SluNetwork, network: SluNetwork, data: TrainingData) -> str | None:
    """An objection, if the new model has lost too many labelled utterances. They stand for all that the log lacks."""
    labelled = data.answers.select(np.arange(data.n_labelled - data.n_names))
    slots_known = np.ones(len(labelled), bool)
    before = int(score_answers(labelled, slots_known, start, data).is_best.sum())
    after = int(score_answers(labelled, slots_known, network, data).is_best.sum())
    if before - after <= _MAX_FORGOTTEN * len(labelled):
        return None
    return (
        f"A new model was trained, but it got {after:,} of the {len(labelled):,} labelled utterances right, where the "
        f"start gets {before:,}. Check that the log and the labels use their intents and slots alike."
    )


def _describe_sources(reliability: Reliability) -> list[str]:
    findings = []
    for source in reliability.sources:
        false_alarms, misses = reliability.errors(source)
        findings.append(
            f"Feedback from {source!r} seems to dislike {false_alarms:.0%} of the right answers, and to like "
            f"{misses:.0%} of the wrong ones. A small log tells that only roughly."
        )
    return findings


def _describe(comparison: holdout.Comparison) -> list[str]:
    start = comparison.start
    new = comparison.new
    findings = [
        f"On {comparison.n_utterances:,} utterances held out from training, the new model gives {new.liked:,} liked "
        f"answers and {new.disliked:,} disliked ones. The start gives {start.liked:,} and {start.disliked:,}.",
        f"That suggests {100 * comparison.gain:+.1f} points of accuracy, where chance could give "
        f"{100 * comparison.margin:.1f}.",
    ]
    if comparison.predicts_better:
        findings.append("The new model predicts their feedback clearly better than the start does.")
    elif comparison.likelihood_z <= 0:
        findings.append("The new model predicts their feedback no better than the start does.")
    return findings
