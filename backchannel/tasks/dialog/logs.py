"""Logging a dialog policy: with simulated users, or on a corpus's turns."""

import math

import numpy as np

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.demonstrations import load_examples
from backchannel.agents.exploration import logging_chooser
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import Run
from backchannel.errors import InputError
from backchannel.feedback.logs.collect import replay_rows, simulate_rows
from backchannel.feedback.logs.format import Manifest
from backchannel.limits import count_threads
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.recorded import Examples
from backchannel.simulator.streams import LOGGING
from backchannel.simulator.world import load_world
from backchannel.tasks.base import LoggingOptions, LogRows


def new_manifest(agent: str, detector: str) -> Manifest:
    return Manifest(task="dialog", agent=agent, detector=detector, vocabulary=SYSTEM_ACTS, features=FEATURES)


def simulate(
    agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, dialogs: int, greedy: bool
) -> LogRows:
    world = load_world(data)
    threads = count_threads(options.threads, agent, options.detector)
    run = Run(world, dialogs, options.seed, LOGGING, options.users, options.detector, threads=threads)
    manifest.data = world.name
    manifest.data_checksum = world.checksum
    manifest.environment = ENVIRONMENT
    manifest.users = options.users
    explore = not greedy
    sampled = explore or isinstance(agent, SamplingAgent)
    blocks = simulate_rows(run, logging_chooser(agent, explore, len(SYSTEM_ACTS)), sampled)
    return LogRows(blocks, n_blocks=math.ceil(dialogs / run.batch_size))


def replay(agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None) -> LogRows:
    world = load_world(data)
    manifest.data = world.name
    manifest.data_checksum = world.checksum
    examples = _unlabelled_part(agent, load_examples(data), data)
    explore = samples is not None
    sampled = explore or isinstance(agent, SamplingAgent)
    choose = logging_chooser(agent, explore, len(SYSTEM_ACTS))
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
