"""Comparing a new model with its start, on logged utterances that it didn't train on."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from backchannel.agents.learners.slu.base import Material
from backchannel.agents.learners.slu.cases import Cases, estimate_noise
from backchannel.agents.slu.answers import Answers, batches
from backchannel.agents.slu.network import SluNetwork

_MOST_HELD_OUT = 2000
_SMALL_LOG_HELD_OUT = 400
_UNRATED_CREDIT = 0.5
"""How often an answer that nobody rated is right, where the rated ones are wrong. Measured on SNIPS's training part."""
_MOST_MISSES = 0.3
"""Unless false alarms are as common. A higher estimate is seldom sound, and would excuse the loss of liked answers."""
_GAIN_ERRORS = 1.645
_LIKELIHOOD_ERRORS = 2.33
"""Standard errors, for one-sided tests at 5% and 1%."""


def choose_held_out(cases: Cases, material: Material) -> NDArray[np.int64]:
    """A tenth of the utterances that have no label, or up to a quarter of a small log.

    They are chosen by their words, so that a later round holds out much the same ones, which its start hasn't learned.
    """
    candidates = np.flatnonzero(~cases.has_label)
    utterances = cases.answers.select(cases.firsts[candidates])
    checksums = np.empty(len(candidates), np.int64)
    for rows in batches(utterances.lengths):
        checksums[rows] = [zlib.crc32(pieces.tobytes()) for pieces in material.pieces[utterances.words_of(rows)]]
    least = min(len(candidates) // 4, _SMALL_LOG_HELD_OUT)
    count = np.clip(len(candidates) // 10, least, _MOST_HELD_OUT)
    return np.sort(candidates[np.argsort(checksums, kind="stable")[:count]])


@dataclass(frozen=True)
class Replies:
    """What a model makes of some answers."""

    is_own: NDArray[np.bool_]
    """Whether each is the model's own best answer."""
    log_chances: NDArray[np.float64]


@torch.no_grad()
def reply_to(answers: Answers, network: SluNetwork, material: Material) -> Replies:
    is_own = np.empty(len(answers), bool)
    log_chances = np.empty(len(answers))
    network.eval()
    for rows in batches(answers.lengths):
        words, parts = material.read(answers, rows)
        scores = network(words)
        is_own[rows] = (network.best(scores) == parts).all(dim=1).numpy(force=True)
        log_chances[rows] = network.log_probabilities(scores, parts).sum(dim=1).numpy(force=True)
    return Replies(is_own, log_chances)


@dataclass(frozen=True)
class Repeats:
    """How many of the rated answers a model gives itself."""

    liked: int
    disliked: int


@dataclass(frozen=True)
class Comparison:
    n_utterances: int
    start: Repeats
    new: Repeats
    gain: float
    """In the share of utterances that are answered rightly."""
    margin: float
    """A gain up to this may be chance."""
    likelihood_lead: float
    """How much likelier the feedback is under the new model, in standard errors."""

    @property
    def predicts_better(self) -> bool:
        return self.likelihood_lead > _LIKELIHOOD_ERRORS

    @property
    def is_better(self) -> bool:
        # In the log of a much weaker assistant, most repairs are of answers that nobody rated, and only the
        # likelihood shows them.
        if self.predicts_better:
            return self.gain > 0
        return self.gain > self.margin and self.likelihood_lead > 0


def _weigh_losses(start: Replies, repeats: Repeats) -> float:
    """Users may rate mostly what they dislike, which hides how much a change spoils.

    So the start is taken to be right as often as it expects to be, up to half the time.
    """
    if not repeats.disliked:
        return 1.0
    expected = min(float(np.exp(start.log_chances[start.is_own]).mean()), 0.5)
    return max(1.0, expected / (1 - expected) * repeats.disliked / max(repeats.liked, 1))


def compare(held_out: Cases, start: Replies, new: Replies) -> Comparison:
    start_fit = estimate_noise(replace(held_out, logged_chances=start.log_chances))
    new_fit = estimate_noise(replace(held_out, logged_chances=new.log_chances))
    liked_share = held_out.liked / (held_out.liked + held_out.disliked)
    misses = min(new_fit.misses, max(new_fit.false_alarms, _MOST_MISSES))
    # With the noise taken out, this averages 1 over right answers and 0 over wrong ones.
    rightness = (liked_share - misses) / (1 - new_fit.false_alarms - misses)
    none_right = 1 - np.add.reduceat(rightness, held_out.firsts)
    # A model that misses the answers known to be right earns less for its other changes.
    recall = np.clip(rightness[new.is_own].sum() / max(rightness.sum(), 1), 0, 1)

    def credit(replies: Replies) -> NDArray[np.float64]:
        credits: NDArray[np.float64] = _UNRATED_CREDIT * recall * none_right
        credits[held_out.owners[replies.is_own]] = rightness[replies.is_own]
        return credits

    def count(replies: Replies) -> Repeats:
        n_liked = int((replies.is_own & (liked_share > 0.5)).sum())
        return Repeats(n_liked, int(replies.is_own.sum()) - n_liked)

    start_repeats = count(start)
    loss_weight = _weigh_losses(start, start_repeats)
    gains = credit(new) - credit(start)
    gains[gains < 0] *= loss_weight
    # One more loss is assumed, so that a few lucky utterances prove nothing.
    spread = math.sqrt(loss_weight**2 + len(gains) * gains.var())
    margin = (loss_weight + _GAIN_ERRORS * spread) / len(gains)

    ratios = held_out.log_likelihoods(new_fit) - held_out.log_likelihoods(start_fit)
    lead = float(ratios.sum()) / math.sqrt(1 + len(ratios) * ratios.var())
    return Comparison(len(gains), start_repeats, count(new), float(gains.mean()), margin, lead)
