"""The checks around the default learner: a new model replaces its start only on evidence, which is reported."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from backchannel.agents.learners.slu import holdout, prechecks
from backchannel.agents.learners.slu.groups import AnswerGroups, group_answers
from backchannel.agents.learners.slu.propensities import with_informative_propensities
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.network import SluNetwork

_KEPT = "The model is unchanged, and answers exactly as its start does."
_MAX_FORGOTTEN = 0.1
"""A share of the labelled utterances. A sound run loses a few, which the start had by heart."""
_LABELS_PER_NEW_EXAMPLE = 5

Train = Callable[[TrainingData], SluNetwork]


class Decision(NamedTuple):
    is_changed: bool
    findings: list[str]
    """Sentences for the user, on what was decided and why."""


def train_on_evidence(start: SluNetwork, data: TrainingData, train: Train, check: bool) -> Decision:
    """`start` numbers its labels as the data does."""
    data = with_informative_propensities(data, start)
    if not check:
        train(data)
        return Decision(True, ["The model learned from the whole log. With check=false, nothing shows that it gained."])
    groups = group_answers(data)
    if prechecks.count_utterances(groups) < prechecks.MIN_UTTERANCES:
        n_new = _count_new_examples(groups, start)
        if n_new * _LABELS_PER_NEW_EXAMPLE >= data.n_labelled:
            return _learn_new_intents(start, data, train, n_new)
    objection = prechecks.find_objection(groups)
    if objection is not None:
        return Decision(False, [_KEPT, objection])

    held_out_groups = holdout.choose_held_out(groups, data)
    training_rows = np.flatnonzero(~np.isin(groups.group_of_row, held_out_groups))
    network = train(data.select(training_rows))
    held_out = groups.select(held_out_groups)
    comparison = holdout.compare(
        held_out,
        holdout.score_answers(held_out.answers, start, data),
        holdout.score_answers(held_out.answers, network, data),
    )
    evidence = _describe(comparison)
    if not comparison.is_better:
        return Decision(False, [_KEPT, "A new model was trained, but it wasn't clearly better.", *evidence])
    objection = _find_forgetting(start, network, data)
    if objection is not None:
        return Decision(False, [_KEPT, objection])
    n_learned = prechecks.count_utterances(groups) - len(held_out_groups)
    return Decision(True, [f"The model learned from the feedback on {n_learned:,} utterances.", *evidence])


def _count_new_examples(groups: AnswerGroups, start: SluNetwork) -> int:
    """Answers that were only ever liked, with an intent that the start lacks."""
    intents = groups.answers.intents
    is_new = ~start.known_intents.numpy(force=True)[intents]
    return int((is_new & (groups.n_disliked == 0)).sum())


def _learn_new_intents(start: SluNetwork, data: TrainingData, train: Train, n_new: int) -> Decision:
    """The start is certainly wrong on a good share of all the answers known to be right, so little is at stake."""
    objection = _find_forgetting(start, train(data), data)
    if objection is not None:
        return Decision(False, [_KEPT, objection])
    return Decision(
        True,
        [
            f"The model learned from the whole log, because the start lacks the intent of {n_new:,} of its liked "
            f"answers and has only {data.n_labelled:,} labelled utterances.",
            "The log is too small to hold any of it out, so the model was checked only on those labelled utterances.",
        ],
    )


def _find_forgetting(start: SluNetwork, network: SluNetwork, data: TrainingData) -> str | None:
    """An objection, if the new model has lost too many labelled utterances. They stand for all that the log lacks."""
    labelled = data.answers.select(np.arange(data.n_labelled))
    before = int(holdout.score_answers(labelled, start, data).is_best.sum())
    after = int(holdout.score_answers(labelled, network, data).is_best.sum())
    if before - after <= _MAX_FORGOTTEN * len(labelled):
        return None
    return (
        f"A new model was trained, but it got {after:,} of the {len(labelled):,} labelled utterances right, where the "
        f"start gets {before:,}. Check that the log and the labels use their intents and slots alike."
    )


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
