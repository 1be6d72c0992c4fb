"""What a user says next is a lead to what they meant.

With some probability s, the next message has the same intent. So its posterior p' over intents multiplies the
utterance's by s p'(i) / b(i) + 1 - s, where b is how common the intent is. s is fitted to the log, for each signal
and for unrated turns apart, so a log whose users never try again gives no leads.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.arrays import Floats, Ints

_MAX_SAME_INTENT = 0.9


class Sequels(NamedTuple):
    """Distinct pairs of an utterance and the user's next, as positions among the log's utterances."""

    earlier: Ints
    later: Ints
    signals: Ints
    """Of the answer to the earlier one."""


def find_sequels(data: TrainingData, utterances: Ints) -> Sequels:
    """`utterances` is in rising order."""
    pairs = np.column_stack([data.answers.utterances, data.next_utterances])
    is_usable = np.isin(pairs, utterances).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    rows = np.column_stack([np.searchsorted(utterances, pairs[is_usable]), data.signal_of_answer[is_usable]])
    return Sequels(*np.unique(rows, axis=0).T)


def with_leads(posteriors: Floats, sequels: Sequels) -> Floats:
    """From [utterance, intent] probabilities that know nothing of the dialogs."""
    if not len(sequels.earlier):
        return posteriors
    lifts = posteriors[sequels.later] / (posteriors.mean(axis=0) + 1 / len(posteriors))
    agreements = (posteriors[sequels.earlier] * lifts).sum(axis=1)
    same_intent = np.empty((len(lifts), 1), np.float32)
    for signal in np.unique(sequels.signals):
        is_own = sequels.signals == signal
        same_intent[is_own] = _fit_same_intent(agreements[is_own])

    # The leads of a common utterance are averaged: "hello" isn't an order because a thousand orders follow it.
    leads = np.zeros_like(posteriors)
    np.add.at(leads, sequels.earlier, same_intent * lifts + 1 - same_intent)
    leads[~leads.any(axis=1)] = 1
    weighted = posteriors * leads
    return weighted / weighted.sum(axis=1, keepdims=True)


def _fit_same_intent(agreements: Floats) -> float:
    def loss(share: float) -> float:
        return -float(np.log(share * agreements + 1 - share).sum() + np.log1p(-share))  # with one pair that differs

    return float(optimize.minimize_scalar(loss, bounds=(0, _MAX_SAME_INTENT), options={"xatol": 0.005}).x)
