"""Logging a dialog policy: with simulated users, or on a corpus's turns."""

import math

import numpy as np

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.demonstrations import load_examples
from backchannel.agents.exploration import logging_chooser
from backchannel.envs.dialogs import environment_of
from backchannel.envs.rollout import Run, agent_for, batch_size_for
from backchannel.envs.worlds import keeping_worlds, open_world
from backchannel.errors import InputError
from backchannel.feedback.logs.collect import replay_rows, simulate_rows
from backchannel.feedback.logs.format import Manifest
from backchannel.limits import count_threads
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.recorded import Examples
from backchannel.simulator.streams import LOGGING
from backchannel.simulator.world import World
from backchannel.tasks.base import LoggingOptions, LogRows


def _describe_data(manifest: Manifest, world: World) -> None:
    manifest.data = world.name
    manifest.data_checksum = world.checksum
    manifest.vocabulary = world.vocabulary.acts
    manifest.features = world.vocabulary.features


def simulate(
    agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, dialogs: int, greedy: bool
) -> LogRows:
    world = open_world(data)
    agent = agent_for(world, agent)
    threads = count_threads(options.threads, agent, options.detector)
    batch_size = batch_size_for(world.vocabulary)
    run = Run(world, dialogs, options.seed, LOGGING, options.users, options.detector, batch_size, threads)
    _describe_data(manifest, world)
    manifest.environment = environment_of(world)
    manifest.users = options.users
    explore = not greedy
    sampled = explore or isinstance(agent, SamplingAgent)
    blocks = simulate_rows(run, logging_chooser(agent, explore, world), sampled)
    return LogRows(blocks, n_blocks=math.ceil(dialogs / run.batch_size))


@keeping_worlds()
def replay(agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None) -> LogRows:
    world = open_world(data)
    agent = agent_for(world, agent)
    _describe_data(manifest, world)
    examples = _unlabelled_part(agent, load_examples(data), data)
    explore = samples is not None
    sampled = explore or isinstance(agent, SamplingAgent)
    choose = logging_chooser(agent, explore, world)
    return LogRows(replay_rows(examples, choose, sampled, samples or 1, options.detector, options.seed))


def _unlabelled_part(agent: Agent, examples: Examples, data: str) -> Examples:
    if not isinstance(agent, Checkpoint):
        return examples
    is_labelled = np.isin(examples.dialogs, agent.labelled.dialogs)
    if not np.array_equal(examples.actions[is_labelled], agent.labelled.actions):
        return examples  # it learned from another corpus, whose dialogs have other numbers
    if is_labelled.all():
        raise InputError(f"The agent trained on all of {data}, so nothing is left to replay. Train it with --labelled.")
    return examples.select(~is_labelled)
