"""How an agent chooses its acts while it is being logged. No rule here knows which act answers which."""

import math
from collections.abc import Callable

import numpy as np

from backchannel.agents.checkpoint import Checkpoint
from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.rollout import Choice, Chooser, draw
from backchannel.feedback.logs.dialog_rows import LOWEST_SCORE, Policy
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.batch import check_actions
from backchannel.simulator.jit import kernel
from backchannel.simulator.state import Array
from backchannel.simulator.streams import draw_listed_acts

FLOOR = np.float32(0.001)
CEILING = np.float32(0.75)
CURIOSITY = 1.5
"""How many extra acts are tried in a turn that is wholly unlike the agent's training turns."""

_LOWEST_LOGIT = np.float32(math.log(LOWEST_SCORE / (1 - LOWEST_SCORE)))
_SURE = np.float32(20)
_FAMILIAR = 10
"""A bit or an act that was in this many training turns is no longer new."""


@kernel
def _list_choices(
    logits: Array, observations: Array, new_features: Array, novelties: Array, bonuses: Array, explore: bool
) -> tuple[Array, Array, Array, Array]:
    offsets, acts = np.zeros(len(logits) + 1, np.int64), np.empty(logits.size + 1, np.uint8)
    probabilities, scores = np.empty(logits.size, np.float32), np.empty(logits.size, np.float32)
    end = np.uint64(0)
    for row in range(len(logits)):
        novelty, start = np.float32(0), end
        for index, feature in enumerate(new_features):
            novelty = max(novelty, novelties[index] * observations[row, feature])
        for act in range(N_ACTS):
            acts[end] = act
            end += np.uint64((logits[row, act] >= _LOWEST_LOGIT) | (novelty * bonuses[act] > FLOOR))
        for position in range(start, end):
            logit = logits[row, acts[position]]
            scores[position] = score = np.float32(1) / (np.float32(1) + np.exp(-logit))
            tried = min(max(score, novelty * bonuses[acts[position]]), CEILING)
            probabilities[position] = tried if explore else logit > 0
        offsets[row + 1] = end
    return offsets, acts[:end].copy(), probabilities[:end].copy(), scores[:end].copy()


def _novelty(counts: Array) -> Array:
    return np.where(counts < _FAMILIAR, 1 / (1 + counts), 0).astype(np.float32)


def logging_chooser(agent: Agent, explore: bool) -> Chooser:
    """Take each act by chance: with its score, held between FLOOR and CEILING.

    In a turn with a bit that a network seldom saw, it also tries the acts that it seldom saw. Without `explore`,
    it takes its best answer. An agent that samples by itself is logged as it is.
    """
    if isinstance(agent, SamplingAgent):
        return lambda observations, keys: _sample(agent.probabilities(observations), keys())
    new_features, novelties, bonuses = np.empty(0, np.int64), np.empty(0, np.float32), np.zeros(N_ACTS, np.float32)
    if isinstance(agent, Checkpoint) and explore:
        new_features = np.flatnonzero(_novelty(agent.seen_features))
        novelties, rarities = _novelty(agent.seen_features)[new_features], _novelty(agent.seen_acts) ** 2
        bonuses = CURIOSITY * rarities / max(rarities.sum(), CURIOSITY)

    def choose(observations: Array, keys: Callable[[], Array]) -> Choice:
        logits = _logits(agent, observations)
        offsets, acts, probabilities, scores = _list_choices(
            logits, observations, new_features, novelties, bonuses, explore
        )
        other = np.full(len(logits), FLOOR if explore else 0, np.float32)
        actions = np.empty((len(logits), N_ACTS), np.int8)
        draw_listed_acts(keys(), offsets, acts, probabilities, other, actions)
        return Choice(
            actions, Policy(offsets, acts, probabilities, other, scores if isinstance(agent, Checkpoint) else None)
        )

    return choose


def _logits(agent: Agent, observations: Array) -> Array:
    if isinstance(agent, Checkpoint):
        return agent.logits(observations)
    taken = check_actions(agent.act(observations), (len(observations), N_ACTS))
    return np.where(taken, _SURE, -_SURE)


def _sample(probabilities: Array, keys: Array) -> Choice:
    actions = draw(keys, probabilities)
    return Choice(actions, Policy.from_dense(np.asarray(probabilities, np.float32)))
