"""A dialog policy's importance weights on a log's turns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from backchannel.agents.scripted import ScriptedAgent
from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.data.catalog import BUILT_IN, DATA_SETS
from backchannel.envs.rollout import OneSchemaAgent, agent_for, check_probabilities
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import LoggedTurns, read_turn_blocks, vocabulary_of
from backchannel.feedback.logs.format import Log
from backchannel.feedback.ope.estimators import WeightedTurns
from backchannel.feedback.ope.importance_weights import FITTED_TURNS, Weigher
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.batch import check_actions

_CHECKED_TURNS = 10_000


def importance_weights(
    agent: Agent, log: Log, sampled: Bools, rated: Ints, seed: int, data: str | None
) -> Iterator[WeightedTurns] | None:
    vocabulary = vocabulary_of(log)
    agent = _agent_for_log(agent, log, data)

    def probabilities(observations: Bits) -> Floats:
        if isinstance(agent, SamplingAgent):
            return check_probabilities(agent.probabilities(observations), len(observations), vocabulary.n_acts)
        shape = (len(observations), vocabulary.n_acts)
        return check_actions(agent.act(observations), shape, vocabulary.acts).astype(np.float32)

    generator = np.random.default_rng(seed)
    checked = _draw(np.flatnonzero(sampled), _CHECKED_TURNS, generator)
    checked = vocabulary.split(checked)[0]  # a large schema has as many choices in fewer turns
    fitted = _draw(rated, FITTED_TURNS, generator)
    drawn = np.union1d(checked, fitted)
    turns = LoggedTurns.join([block.take(rows) for block, rows in _blocks_with(log, drawn)])
    if favours_likely_choices(_act_propensities(turns, np.searchsorted(drawn, checked)), len(checked)):
        return None
    return _weigh_log(Weigher(turns, np.searchsorted(drawn, fitted), probabilities, seed), log, rated)


def _draw(rows: Ints, count: int, generator: np.random.Generator) -> Ints:
    return generator.choice(rows, min(count, len(rows)), replace=False)


def _blocks_with(log: Log, sorted_rows: Ints) -> Iterator[tuple[LoggedTurns, Ints]]:
    """Each block of the log, with the places in it of those rows."""
    first = 0
    for block in read_turn_blocks(log):
        start, end = np.searchsorted(sorted_rows, [first, first + len(block)])
        yield block, sorted_rows[start:end] - first
        first += len(block)


def _weigh_log(weigher: Weigher, log: Log, rated: Ints) -> Iterator[WeightedTurns]:
    for block, rows in _blocks_with(log, rated):
        for weighted in weigher.weigh(block, rows):
            if not np.isfinite(weighted.additive_weights).all():
                raise InputError(f"{log.path} is damaged: one of its turns has a propensity of zero.")
            yield weighted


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
