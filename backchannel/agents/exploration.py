"""How an agent chooses its acts while it is being logged. No rule here knows which act answers which.

Each act is taken independently, with the probability

    clip(max(score, novelty of the turn * bonus of the act, chance of the act under the turn's topic), floor, CEILING)

A turn's novelty is that of its rarest feature, and rare acts have the larger bonuses. Both go by how often the network
met them in training.

A schema's acts are what a system could say, and its dialogs may never use some that users need, such as a refusal. So
each turn also tries the acts of the domain that it is about. MultiWOZ's acts were taken from its dialogs, and get no
such chance.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from backchannel.agents.checkpoint import Checkpoint
from backchannel.arrays import ActNumbers, Bits, Floats, Ints, Keys
from backchannel.data import dialog_acts as da
from backchannel.data.features import Features
from backchannel.data.vocabulary import Vocabulary
from backchannel.envs.rollout import Choice, Chooser, draw
from backchannel.feedback.logs.dialog_rows import LOWEST_SCORE, Policy
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.batch import check_actions
from backchannel.simulator.jit import kernel
from backchannel.simulator.streams import draw_listed_acts
from backchannel.simulator.world import World

FLOOR = np.float32(0.001)
MAX_STRAY_ACTS = 0.25
"""A large schema has a lower floor, so that a turn gets at most this many acts from it."""
TOPIC_ACTS = 1.0
"""How many acts of its topic a turn tries, on average."""
CEILING = np.float32(0.75)
EXTRA_ACTS = 1.5
"""How many extra acts are tried in a turn that is wholly unlike the agent's training turns."""

_LOWEST_LOGIT = np.float32(math.log(LOWEST_SCORE / (1 - LOWEST_SCORE)))
_CERTAIN_LOGIT = np.float32(20)
_FAMILIAR = 10
"""A bit or an act that was in this many training turns is no longer new."""
_MAX_TOPIC_CHANCE = 0.1
_NEW_ACT_WEIGHT = 4
"""An act that was in no training turn has this many more shares of `TOPIC_ACTS` than the one that each act has."""


@kernel
def _list_probabilities(
    logits: Floats,
    observations: Bits,
    rare_features: Ints,
    novelties: Floats,
    bonuses: Floats,
    topics: Ints,
    topic_chances: Floats,
    explore: bool,
) -> tuple[NDArray[np.int64], ActNumbers, Floats, Floats]:
    """The offsets, acts, probabilities and scores of a `Policy`. Acts that would get at most the FLOOR are left out."""
    n_turns, n_acts = logits.shape
    offsets = np.zeros(n_turns + 1, np.int64)
    acts = np.empty(logits.size + 1, np.uint16)
    probabilities = np.empty(logits.size, np.float32)
    scores = np.empty(logits.size, np.float32)
    end = np.uint64(0)
    for row in range(n_turns):
        novelty = np.float32(0)
        for index, feature in enumerate(rare_features):
            novelty = max(novelty, novelties[index] * observations[row, feature])

        chances = topic_chances[topics[row]]
        start = end
        for act in range(n_acts):
            # Every act is written and only a listed one is kept, which is faster than a branch.
            is_listed = (logits[row, act] >= _LOWEST_LOGIT) | (max(novelty * bonuses[act], chances[act]) > FLOOR)
            acts[end] = act
            end += np.uint64(is_listed)
        offsets[row + 1] = end

        for position in range(start, end):
            listed = acts[position]
            logit = logits[row, listed]
            score = np.float32(1) / (np.float32(1) + np.exp(-logit))
            scores[position] = score
            if explore:
                probabilities[position] = min(max(score, novelty * bonuses[listed], chances[listed]), CEILING)
            else:
                probabilities[position] = logit > 0
    return offsets, acts[:end].copy(), probabilities[:end].copy(), scores[:end].copy()


def _novelty(counts: Ints) -> Floats:
    return np.where(counts < _FAMILIAR, 1 / (1 + counts), 0).astype(np.float32)


def _topic_chances(agent: Agent, world: World) -> Floats:
    """By topic and act."""
    ontology = world.ontology
    act_domains = np.array([act.domain for act in ontology.acts])
    is_on_topic = (act_domains == np.arange(len(ontology.domains))[:, None]) | (act_domains == da.BOOKING)
    shares = is_on_topic.astype(np.float32)
    if isinstance(agent, Checkpoint):
        shares *= 1 + _NEW_ACT_WEIGHT * _FAMILIAR / (_FAMILIAR + agent.seen_acts)
    chances: Floats = TOPIC_ACTS * shares / shares.sum(axis=1, keepdims=True).clip(min=1)
    return chances.clip(max=_MAX_TOPIC_CHANCE)


def logging_chooser(agent: Agent, explore: bool, world: World) -> Chooser:
    """Without `explore`, the agent takes its best answer. An agent that samples by itself is logged as it is."""
    vocabulary = world.vocabulary
    n_acts = vocabulary.n_acts
    if isinstance(agent, SamplingAgent):
        return lambda observations, keys: _sample(agent.probabilities(observations), keys(), n_acts)

    floor = min(FLOOR, np.float32(MAX_STRAY_ACTS / n_acts))
    features = Features(world.ontology)
    topic_chances: Floats = np.zeros((len(features.topics), n_acts), np.float32)
    if explore and not world.is_multiwoz:
        topic_chances = _topic_chances(agent, world)
    feature_novelties: Floats = np.empty(0, np.float32)
    bonuses: Floats = np.zeros(n_acts, np.float32)
    if isinstance(agent, Checkpoint) and explore:
        feature_novelties = _novelty(agent.seen_features)
        rarities = _novelty(agent.seen_acts) ** 2
        bonuses = EXTRA_ACTS * rarities / max(rarities.sum(), EXTRA_ACTS)
    rare_features = np.flatnonzero(feature_novelties)
    novelties = feature_novelties[rare_features]
    has_scores = isinstance(agent, Checkpoint)

    def choose(observations: Bits, keys: Callable[[], Keys]) -> Choice:
        logits = _logits(agent, observations, vocabulary)
        topics = features.topic_of(observations)
        offsets, acts, probabilities, scores = _list_probabilities(
            logits, observations, rare_features, novelties, bonuses, topics, topic_chances, explore
        )
        other_probability = np.full(len(logits), floor if explore else 0, np.float32)
        actions = np.empty(logits.shape, np.int8)
        draw_listed_acts(keys(), offsets, acts, probabilities, other_probability, actions)
        policy = Policy(offsets, acts, probabilities, other_probability, scores if has_scores else None, n_acts)
        return Choice(actions, policy)

    return choose


def _logits(agent: Agent, observations: Bits, vocabulary: Vocabulary) -> Floats:
    if isinstance(agent, Checkpoint):
        return agent.logits(observations)
    taken = check_actions(agent.act(observations), (len(observations), vocabulary.n_acts), vocabulary.acts)
    return np.where(taken, _CERTAIN_LOGIT, -_CERTAIN_LOGIT)


def _sample(probabilities: Floats, keys: Keys, n_acts: int) -> Choice:
    actions = draw(keys, probabilities, n_acts)
    return Choice(actions, Policy.from_dense(np.asarray(probabilities, np.float32)))
