"""Putting an agent in front of users, and logging what happens."""

from tqdm import tqdm

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_agent, reference_of
from backchannel.errors import require_range
from backchannel.feedback.detectors.loading import load_detector
from backchannel.feedback.detectors.noise import Noise
from backchannel.feedback.logs.format import Log, Manifest, write_log
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED
from backchannel.plugins import detector_name
from backchannel.protocols import Detector
from backchannel.simulator.user_presets import Users, resolve_users
from backchannel.tasks.base import AnyTask, ChatOptions, LoggingOptions
from backchannel.tasks.registry import task_of_agent, task_to_play

MAX_SAMPLES = 1000


def _manifest(task: AnyTask, agent: AgentLike, noise: Noise | None, options: LoggingOptions) -> Manifest:
    return Manifest(
        task=task.name,
        agent=agent_name(agent),
        detector=detector_name(options.detector),
        noise=noise or Noise(),
        seed=options.seed,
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
    as_chat: bool = False,
    concurrency: int | None = None,
    max_turns: int | None = None,
    resume: bool = True,
    force: bool = False,
    progress: bool = False,
) -> Log:
    """Let an agent talk to simulated users, store each turn with its feedback, and return the `Log`.

    `feedback` is a detector or its name, and `noise` makes it err. A dialog policy explores unless `greedy` is set: it
    tries other acts now and then, from which a learner gains more. The goals are never those that `evaluate` draws,
    even with the same seed. `users`, `as_chat`, `concurrency`, `max_turns` and `resume` are as in `evaluate`.
    """
    loaded = load_agent(agent)
    chat = ChatOptions(as_chat, 1, concurrency, max_turns, resume, progress, reference_of(agent))
    task = task_to_play(loaded, chat)
    options = LoggingOptions(load_detector(feedback, noise), resolve_users(users), seed, threads, chat=chat)
    manifest = _manifest(task, agent, noise, options)
    rows = task.simulate(loaded, data_for(loaded, data), manifest, options, dialogs, greedy)
    blocks = tqdm(
        rows.blocks,
        desc="Logging",
        total=rows.n_blocks,
        leave=False,
        disable=None if progress and rows.n_blocks else True,
        bar_format="{l_bar}{bar}|",
    )
    with rows.while_writing():
        return write_log(out, manifest, blocks, force)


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
    """Let an agent answer the labelled turns or utterances that it didn't train on, and return the `Log`.

    It gives its best answer to each, or `samples` explored ones. By default, an answer is liked if it equals the label.
    """
    require_range("samples", 1 if samples is None else samples, 1, MAX_SAMPLES)
    require_range("seed", seed, 0, MAX_SEED)
    loaded = load_agent(agent)
    task = task_of_agent(loaded)
    options = LoggingOptions(load_detector(feedback, noise), resolve_users(users), seed, threads, device)
    manifest = _manifest(task, agent, noise, options)
    rows = task.replay(loaded, data_for(loaded, data), manifest, options, samples)
    return write_log(out, manifest, rows.blocks, force)
