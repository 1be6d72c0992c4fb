"""Whether a log can justify changing a model, as far as can be told before any training."""

import numpy as np
from scipy import stats

from backchannel.agents.learners.slu.groups import AnswerGroups

MIN_UTTERANCES = 100
_MIN_OF_EACH_KIND = 10
_SIGNIFICANCE = 0.001


def find_objection(groups: AnswerGroups) -> str | None:
    """Why nothing should be learned from the log, if that is so."""
    n_utterances = len(groups)
    if n_utterances < MIN_UTTERANCES:
        return (
            f"Checking a change takes feedback on {MIN_UTTERANCES} distinct utterances besides the labelled ones, "
            f"and the log has {n_utterances}."
        )
    n_liked = int(groups.n_liked.sum())
    n_disliked = int(groups.n_disliked.sum())
    if min(n_liked, n_disliked) < _MIN_OF_EACH_KIND:
        return (
            f"The log has {n_liked:,} liked and {n_disliked:,} disliked answers. Telling right from wrong takes at "
            f"least {_MIN_OF_EACH_KIND} of each, so log both kinds."
        )
    if not _is_predictable(groups):
        return (
            "The feedback looks like chance: likelier answers aren't liked more often, nor are some intents. "
            "Check that each row has its own feedback, and that it isn't reversed."
        )
    return None


def _is_predictable(groups: AnswerGroups) -> bool:
    """Whether the feedback depends on the propensities or on the intents.

    Each distinct answer counts once, as repeats aren't independent.
    """
    is_decided = groups.n_liked != groups.n_disliked
    is_liked = (groups.n_liked > groups.n_disliked)[is_decided]
    if is_liked.all() or not is_liked.any():
        return False
    # Of the start's probabilities and the logged ones, those that rank the liked answers higher
    candidates = [scores[is_decided] for scores in (groups.log_probabilities, groups.log_propensities) if scores.any()]
    log_propensities = max(candidates, key=lambda scores: stats.rankdata(scores) @ is_liked, default=0 * is_liked)
    p_value = stats.mannwhitneyu(log_propensities[is_liked], log_propensities[~is_liked], alternative="greater").pvalue
    if p_value < _SIGNIFICANCE:
        return True
    if p_value > 1 - _SIGNIFICANCE and np.ptp(log_propensities) > 0:
        return False  # the feedback is reversed
    # A weak start may have no idea which of another assistant's answers are right.
    intents = groups.answers.intents[is_decided]
    table = stats.contingency.crosstab(intents, is_liked).count
    return bool(stats.chi2_contingency(table).pvalue < _SIGNIFICANCE)
