"""Putting an agent in front of users, and logging what happens."""

import numpy as np
from tqdm import tqdm

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.demonstrations import load_examples
from backchannel.agents.exploration import logging_chooser
from backchannel.agents.loading import AgentLike, agent_name, data_for, load_agent, load_policy, place
from backchannel.data.slu_dataset import SluData
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import Run
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, require_range
from backchannel.feedback.detectors.loading import load_detector
from backchannel.feedback.detectors.noise import Noise
from backchannel.feedback.logs.collect import replay_rows, simulate_rows
from backchannel.feedback.logs.format import Log, Manifest, write_log
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED, count_threads
from backchannel.plugins import detector_name
from backchannel.protocols import Agent, Detector, SamplingAgent
from backchannel.simulator.follow_ups import SLU_ENVIRONMENT, Reactions
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.recorded import Examples
from backchannel.simulator.streams import LOGGING
from backchannel.simulator.user_presets import Users, resolve_users
from backchannel.simulator.world import World, load_world
from backchannel.tasks.slu import replay as slu

MAX_SAMPLES = 1000


def _manifest(agent: AgentLike, detector: Detector, noise: Noise | None, data: World | SluData, seed: int) -> Manifest:
    is_dialog = isinstance(data, World)
    return Manifest(
        task="dialog" if is_dialog else "slu",
        data=data.name,
        data_checksum=data.checksum,
        agent=agent_name(agent),
        detector=detector_name(detector),
        noise=noise or Noise(),
        seed=seed,
        vocabulary=SYSTEM_ACTS * is_dialog,
        features=FEATURES * is_dialog,
    )


def log_dialogs(
    agent: AgentLike,
    data: str | None = None,
    *,
    out: PathLike,
    dialogs: int,
    feedback: Detector | str = "acts",
    noise: Noise | None = None,
    users: Users | str = "typical",
    greedy: bool = False,
    seed: int = 0,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Log:
    """Log simulated dialogs. Their goals are never those that `evaluate` draws, even with the same seed."""
    loaded, detector = load_policy(agent), load_detector(feedback, noise)
    world = load_world(data_for(loaded, data))
    run = Run(
        world, dialogs, seed, LOGGING, resolve_users(users), detector, threads=count_threads(threads, loaded, detector)
    )
    manifest = _manifest(agent, detector, noise, world, seed)
    manifest.environment, manifest.users = ENVIRONMENT, run.users
    blocks = simulate_rows(run, logging_chooser(loaded, not greedy), not greedy or isinstance(loaded, SamplingAgent))
    n_blocks = -(-dialogs // run.batch_size)
    shown = tqdm(
        blocks, "Logging", n_blocks, leave=False, disable=None if progress else True, bar_format="{l_bar}{bar}|"
    )
    return write_log(out, manifest, shown, force)


def _unseen(agent: Agent, examples: Examples, data: str) -> Examples:
    if not isinstance(agent, Checkpoint):
        return examples
    is_labelled = np.isin(examples.dialogs, agent.labelled.dialogs)
    if not np.array_equal(examples.actions[is_labelled], agent.labelled.actions):
        return examples  # it learned from another corpus, whose dialogs have other numbers
    if is_labelled.all():
        raise InputError(f"The agent trained on all of {data}, so nothing is left to replay. Train it with --labelled.")
    return examples.select(~is_labelled)


def log_replay(
    agent: AgentLike,
    data: str | None = None,
    *,
    out: PathLike,
    samples: int | None = None,
    feedback: Detector | str = "reference",
    noise: Noise | None = None,
    users: Users | str = "typical",
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
) -> Log:
    """Log the agent's best answer, or `samples` explored ones, to each turn or utterance that it didn't train on."""
    require_range("samples", 1 if samples is None else samples, 1, MAX_SAMPLES)
    require_range("seed", seed, 0, MAX_SEED)
    loaded, detector = load_agent(agent), load_detector(feedback, noise)
    data = data_for(loaded, data)
    if not isinstance(loaded, Agent):
        utterances, users = load_slu_data(data), resolve_users(users)
        manifest = _manifest(agent, detector, noise, utterances, seed)
        manifest.environment, manifest.users = SLU_ENVIRONMENT, users
        place(loaded, device, threads)
        unlabelled = slu.unlabelled_part(loaded, utterances)
        return write_log(
            out, manifest, slu.replay_rows(loaded, unlabelled, samples, Reactions(detector, users), seed), force
        )
    manifest = _manifest(agent, detector, noise, load_world(data), seed)
    examples, sampled = (
        _unseen(loaded, load_examples(data), data),
        samples is not None or isinstance(loaded, SamplingAgent),
    )
    blocks = replay_rows(examples, logging_chooser(loaded, samples is not None), sampled, samples or 1, detector, seed)
    return write_log(out, manifest, blocks, force)
