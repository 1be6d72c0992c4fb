"""How the default learner is run: it changes a model only on evidence, and says what that was."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from backchannel.agents.learners.slu import grounds, holdout
from backchannel.agents.learners.slu.base import Material
from backchannel.agents.learners.slu.cases import Cases, gather_cases
from backchannel.agents.slu.network import SluNetwork

_KEPT = "The model is unchanged, and answers exactly as its start does."
_MOST_FORGOTTEN = 0.1
"""Of the labelled utterances. A sound run loses a few, which the start had by heart."""
_LABELS_PER_NEW_EXAMPLE = 5

Train = Callable[[Material], SluNetwork]


class Verdict(NamedTuple):
    is_changed: bool
    findings: list[str]


def train_on_evidence(start: SluNetwork, material: Material, train: Train, check: bool) -> Verdict:
    """`start` numbers its labels as the material does."""
    material = grounds.with_telling_propensities(material, start)
    if not check:
        train(material)
        return Verdict(True, ["The model learned from the whole log. With check=false, nothing shows that it gained."])
    cases = gather_cases(material)
    if grounds.count_utterances(cases) < grounds.LEAST_UTTERANCES:
        n_new = _count_new_examples(cases, start)
        if n_new * _LABELS_PER_NEW_EXAMPLE >= material.n_labelled:
            return _learn_new_intents(start, material, train, n_new)
    objection = grounds.find_objection(cases)
    if objection is not None:
        return Verdict(False, [_KEPT, objection])

    chosen = holdout.choose_held_out(cases, material)
    network = train(material.select(np.flatnonzero(~np.isin(cases.row_owners, chosen))))
    held_out = cases.select(chosen)
    comparison = holdout.compare(
        held_out,
        holdout.reply_to(held_out.answers, start, material),
        holdout.reply_to(held_out.answers, network, material),
    )
    evidence = _describe(comparison)
    if not comparison.is_better:
        return Verdict(False, [_KEPT, "A new model was trained, but it wasn't clearly better.", *evidence])
    objection = _find_forgetting(start, network, material)
    if objection is not None:
        return Verdict(False, [_KEPT, objection])
    n_learned = grounds.count_utterances(cases) - len(chosen)
    return Verdict(True, [f"The model learned from the feedback on {n_learned:,} utterances.", *evidence])


def _count_new_examples(cases: Cases, start: SluNetwork) -> int:
    """Answers that were only ever liked, with an intent that the start lacks."""
    intents = cases.answers.parts[cases.answers.part_starts + 1]
    is_new = ~start.known_intents.numpy(force=True)[intents]
    return int((is_new & (cases.disliked == 0)).sum())


def _learn_new_intents(start: SluNetwork, material: Material, train: Train, n_new: int) -> Verdict:
    """The start is certainly wrong on a good share of all the answers known to be right, so little is at stake."""
    objection = _find_forgetting(start, train(material), material)
    if objection is not None:
        return Verdict(False, [_KEPT, objection])
    return Verdict(
        True,
        [
            f"The model learned from the whole log, because the start lacks the intent of {n_new:,} of its liked "
            f"answers and has only {material.n_labelled:,} labelled utterances.",
            "The log is too small to hold any of it out, so the model was checked only on those labelled utterances.",
        ],
    )


def _find_forgetting(start: SluNetwork, network: SluNetwork, material: Material) -> str | None:
    """The labelled utterances stand for whatever the log doesn't cover."""
    labelled = material.answers.select(np.arange(material.n_labelled))
    before = int(holdout.reply_to(labelled, start, material).is_own.sum())
    after = int(holdout.reply_to(labelled, network, material).is_own.sum())
    if before - after <= _MOST_FORGOTTEN * len(labelled):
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
    elif comparison.likelihood_lead <= 0:
        findings.append("The new model predicts their feedback no better than the start does.")
    return findings
