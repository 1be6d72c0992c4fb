"""Labelled turns: a corpus of human dialogs, or the town's scripted demonstrations."""

import logging
import math

import numpy as np

from backchannel.agents import scripted
from backchannel.data import ontology as o
from backchannel.data.corpus import read_corpus
from backchannel.envs.rollout import Cohort, Run, chooser
from backchannel.errors import InputError
from backchannel.simulator import streams
from backchannel.simulator.observation import topics
from backchannel.simulator.recorded import ActCount, ActCounts, Examples, vectorise
from backchannel.simulator.state import Array
from backchannel.simulator.world import load_world

TOWN_DIALOGS = 1000
# Shares of one side's acts that are outside the vocabulary. MultiWOZ 2.1's system side has 1.7%.
_NOTABLE_LOSS = 0.03
_MOST_LOSS = 0.05

_logger = logging.getLogger(__name__)


class Clerk:
    """The town's demonstrator. Its faults are habits, so imitating it doesn't average them out."""

    def __init__(self) -> None:
        self._expert = scripted.Expert()
        self._chatter = 0.08 * scripted.everything_about_first_match()
        self._chatter[o.PLACES, scripted.INFORM[o.PLACES, o.AREA]] = 0.5
        self._diligence = np.full(self._chatter.shape[1], 0.93)
        self._diligence[[scripted.NO_BOOK, scripted.INFORM[o.TRAIN, o.DURATION]]] = 0.1
        self._diligence[scripted.INFORM[(o.ATTRACTION, o.RESTAURANT, o.POLICE), o.POSTCODE]] = 0.1

    def probabilities(self, observations: Array) -> Array:
        right = self._expert.act(observations)
        return np.where(right, self._diligence, self._chatter[topics(observations)])


def _town_examples() -> Examples:
    choose = chooser(Clerk())

    def record(cohort: Cohort) -> Examples:
        turns = [Examples(t.observations, t.choice.actions, cohort.episodes[t.rows]) for t in cohort.play(choose)]
        return Examples.join(turns)

    examples = Examples.join(list(Run(load_world("town"), TOWN_DIALOGS, 0, streams.DEMONSTRATION).map(record)))
    return examples.select(np.argsort(examples.dialogs, kind="stable"))


def load_examples(data: str) -> Examples:
    if data == "town":
        return _town_examples()
    world, corpus = load_world(data), read_corpus(data)
    if corpus.unannotated:
        ids = ", ".join(corpus.unannotated)
        _logger.warning("Left out %d dialogs that have no act annotations: %s", len(corpus.unannotated), ids)
    counts = ActCounts()
    examples = vectorise(world, corpus.dialogs, counts)
    if not len(examples):
        raise InputError(f"No system act in {data} is one of MultiWOZ's, which backchannel.SYSTEM_ACTS lists.")
    _check_losses(data, "system", counts.system)
    _check_losses(data, "user", counts.user)
    return examples


def _check_losses(data: str, side: str, count: ActCount) -> None:
    n_lost = count.lost.total()
    if n_lost <= _NOTABLE_LOSS * count.total:
        return
    commonest = ", ".join(f"{name!r} ({times:,})" for name, times in count.lost.most_common(5))
    loss = (
        f"{n_lost:,} of the {count.total:,} {side} acts in {data} ({n_lost / count.total:.1%}) "
        f"are outside MultiWOZ's vocabulary. The commonest are {commonest}."
    )
    by_chance = max(1, math.sqrt(count.total) / 2)  # a few stray acts are a large share of a tiny corpus
    if n_lost > _MOST_LOSS * count.total + by_chance:
        raise InputError(
            f"{loss} An agent trained without them would be poor. "
            "Give them the domains, intents and slots of backchannel.SYSTEM_ACTS, or remove them."
        )
    _logger.warning("%s They are left out.", loss)


def draw_labelled(numbers: Array, labelled: float | None, seed: int) -> Array:
    """A share (a float up to 1.0) or a count of the numbers of dialogs or utterances; all by default."""
    if labelled is None:
        return numbers
    is_share = isinstance(labelled, float) and 0 < labelled <= 1
    count = round(labelled * len(numbers)) if is_share else labelled
    if not 1 <= count <= len(numbers) or count != int(count):
        raise InputError(
            f"--labelled is a share up to 1.0 or a whole number, and must give from 1 to the {len(numbers):,} "
            f"that the data has; {labelled:g} doesn't."
        )
    return np.sort(np.random.default_rng(seed).permutation(numbers)[: int(count)])
