"""Whether a log gives grounds to change a model, as far as can be told before any training."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats

from backchannel.agents.learners.slu.base import Material
from backchannel.agents.learners.slu.cases import Cases
from backchannel.agents.slu.answers import batches
from backchannel.agents.slu.network import SluNetwork

LEAST_UTTERANCES = 100
_LEAST_OF_EACH_KIND = 10
_SIGNIFICANCE = 0.001
_UNKNOWN_LABEL = 0.5
"""A model has no opinion of an answer with a label that it lacks."""
_LEAST_PROBABILITY = 1e-30


@torch.no_grad()
def part_probabilities(start: SluNetwork, material: Material) -> NDArray[np.float32]:
    """The start's probability of each part of each answer."""
    answers = material.answers
    found = np.ones(len(answers.parts), np.float32)
    for rows in batches(answers.lengths):
        words, parts = material.read(answers, rows)
        own = start.log_probabilities(start(words, parts[:, 0]), parts).exp().clamp(_LEAST_PROBABILITY, 1)
        is_new = ~(start.known_intents[parts[:, 1]] & start.known_tags[parts[:, 2:]].all(dim=1))
        own[is_new] = 1
        own[is_new, 1] = _UNKNOWN_LABEL
        found[answers.part_places(rows)] = own.numpy(force=True)
    return found


def with_telling_propensities(material: Material, start: SluNetwork) -> Material:
    """The start's probabilities stand in for logged ones of 1, or for all if they foretell the feedback better."""
    own = part_probabilities(start, material)
    own[: material.answers.part_starts[material.n_labelled]] = 1
    filled = np.where(material.propensities == 1, own, material.propensities)
    rows = material.logged_rows
    feedback = material.feedback[rows]

    def rank_sum_of_liked(propensities: NDArray[np.float32]) -> float:
        chances = np.add.reduceat(np.log(propensities, dtype=float), material.answers.part_starts)
        return float(stats.rankdata(chances[rows]) @ feedback)

    return replace(material, propensities=max(filled, own, key=rank_sum_of_liked))


def count_utterances(cases: Cases) -> int:
    """Those that only the log has."""
    return int((~cases.has_label).sum())


def find_objection(cases: Cases) -> str | None:
    """Why nothing should be learned from the log, if that is so."""
    n_utterances = count_utterances(cases)
    if n_utterances < LEAST_UTTERANCES:
        return (
            f"Checking a change takes feedback on {LEAST_UTTERANCES} distinct utterances besides the labelled ones, "
            f"and the log has {n_utterances}."
        )
    n_liked = int(cases.liked.sum())
    n_disliked = int(cases.disliked.sum())
    if min(n_liked, n_disliked) < _LEAST_OF_EACH_KIND:
        return (
            f"The log has {n_liked:,} liked and {n_disliked:,} disliked answers. Telling right from wrong takes at "
            f"least {_LEAST_OF_EACH_KIND} of each, so log both kinds."
        )
    if not _is_predictable(cases):
        return (
            "The feedback looks like chance: likelier answers aren't liked more often, nor are some intents. "
            "Check that each row has its own feedback, and that it isn't reversed."
        )
    return None


def _is_predictable(cases: Cases) -> bool:
    """Each distinct answer counts once, as repeats aren't independent."""
    is_decided = cases.liked != cases.disliked
    is_liked = (cases.liked > cases.disliked)[is_decided]
    if is_liked.all() or not is_liked.any():
        return False
    chances = cases.logged_chances[is_decided]
    p_value = stats.mannwhitneyu(chances[is_liked], chances[~is_liked], alternative="greater").pvalue
    if p_value < _SIGNIFICANCE:
        return True
    if p_value > 1 - _SIGNIFICANCE:
        return False
    # A weak start may have no idea which of another assistant's answers are right.
    intents = cases.answers.parts[cases.answers.part_starts + 1][is_decided]
    table = stats.contingency.crosstab(intents, is_liked).count
    return bool(stats.chi2_contingency(table).pvalue < _SIGNIFICANCE)
