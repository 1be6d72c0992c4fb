"""A dialog policy's importance weights on a log's turns."""

from pathlib import Path

import numpy as np

from backchannel.agents.scripted import ScriptedAgent
from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.data.catalog import BUILT_IN, DATA_SETS
from backchannel.envs.rollout import OneSchemaAgent, agent_for, check_probabilities
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import LoggedTurns, read_turns, vocabulary_of
from backchannel.feedback.logs.format import Log
from backchannel.feedback.ope.estimators import WeightedTurns
from backchannel.feedback.ope.importance_weights import weigh
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.batch import check_actions

_CHECKED_TURNS = 10_000


def importance_weights(
    agent: Agent, log: Log, sampled: Bools, rated: Ints, seed: int, data: str | None
) -> WeightedTurns | None:
    vocabulary = vocabulary_of(log)
    agent = _agent_for_log(agent, log, data)

    def probabilities(observations: Bits) -> Floats:
        if isinstance(agent, SamplingAgent):
            return check_probabilities(agent.probabilities(observations), len(observations), vocabulary.n_acts)
        shape = (len(observations), vocabulary.n_acts)
        return check_actions(agent.act(observations), shape, vocabulary.acts).astype(np.float32)

    turns = read_turns(log)
    checked = np.random.default_rng(seed).permutation(np.flatnonzero(sampled))[:_CHECKED_TURNS]
    checked = vocabulary.split(checked)[0]  # a large schema has as many choices in fewer turns
    if favours_likely_choices(_act_propensities(turns, checked), len(checked)):
        return None
    weights = weigh(turns, rated, probabilities, seed)
    if not np.isfinite(weights.additive_weights).all():
        raise InputError(f"{log.path} is damaged: one of its turns has a propensity of zero.")
    return weights


def _agent_for_log(agent: Agent, log: Log, data: str | None) -> Agent:
    """A scripted agent needs the schema itself, of which a log holds only the names."""
    vocabulary = vocabulary_of(log)
    if isinstance(agent, OneSchemaAgent):
        agent.require_vocabulary(vocabulary, log.name)
    if data is None and isinstance(agent, ScriptedAgent) and agent.repertoire.vocabulary != vocabulary:
        data = log.manifest.data
        if data is None or not (data in BUILT_IN or data in DATA_SETS or Path(data).exists()):
            raise InputError(f"A scripted agent needs the schema that {log.name} was made with. Name it with --data.")
    if data is None:
        return agent
    world = open_world(data)
    vocabulary.require_same(world.vocabulary, log.name, world.name)
    return agent_for(world, agent)


def _act_propensities(turns: LoggedTurns, rows: Ints) -> Floats:
    """For each act in each turn, the probability of taking it or of leaving it out, whichever was done."""
    assert turns.policy is not None
    probabilities = turns.policy.dense_probabilities(rows)
    return np.where(turns.actions(rows), probabilities, 1 - probabilities).ravel()
