"""Training an agent of any task: on labelled data, or offline from a log."""

import pkgutil
from pathlib import Path

from backchannel.agents.learners.config import DEFAULT_LEARNER
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.loading import AgentLike, agent_name, load_agent
from backchannel.agents.metadata import TrainedAgent, origin_of
from backchannel.errors import InputError
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike
from backchannel.plugins import find_reference, is_reference
from backchannel.tasks.base import AnyTask, Settings, SupervisedOptions
from backchannel.tasks.registry import task_of_agent, task_of_data


def train(
    data: str = "town",
    *,
    out: PathLike,
    labelled: float | None = None,
    encoder: str | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> TrainedAgent:
    """Train an agent to imitate labelled dialogs or utterances, save it in the folder `out`, and return it.

    `labelled` is a share (a float up to 1.0) or a count of them; by default, all. `settings` changes the defaults of
    training, by name.

    For SLU, `encoder` is frozen (the default), multilingual, light, scratch (the default for town-slu), paper, or a
    Hugging Face encoder as NAME, which is fine-tuned, or as frozen:NAME.
    """
    run = TrainingRun(Path(out), seed, threads, device, force, progress)
    data = str(data)
    with run.running():
        task = task_of_data(data)
        if encoder is not None and not task.has_encoder:
            raise InputError(
                f"{data} holds {task.metrics.cases}, and {task.agent_noun} has no encoder. Leave out --encoder."
            )
        agent: TrainedAgent = task.train(run, SupervisedOptions(data, labelled, encoder, settings))
        run.save(agent)
    return agent


def _may_be_logged_on(log: Log, data: str) -> bool:
    logged_on = log.manifest.data
    return logged_on is None or Path(logged_on).resolve() == Path(data).resolve()


def own_learner(learner: str | type, task: AnyTask) -> type:
    """A user's class, given as itself or as `module:Class`."""
    found = find_reference(learner) if isinstance(learner, str) else learner
    if task.learner_base is None:
        raise InputError(f"Backchannel trains no {task.name} agent, so it takes no learner for one.")
    if not (isinstance(found, type) and issubclass(found, pkgutil.resolve_name(task.learner_base))):
        raise InputError(f"{learner} isn't a learner for {task.agent_noun}. Give a subclass of {task.learner_base}.")
    return found


def train_from_log(
    log: Log | PathLike,
    init: AgentLike,
    *,
    out: PathLike,
    learner: str | type | None = None,
    data: str | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> TrainedAgent:
    """Improve the agent `init` from a log's feedback, save the new agent in the folder `out`, and return it.

    The learner gets the log, that agent and its labelled data, and nothing else. The new agent's `card.findings` say
    what changed. `settings` changes the learner's defaults, by name.

    `learner` is a name, a subclass of the task's `Learner`, or `module:Class`; ours by default. `data`, if given, must
    be the log's.
    """
    run = TrainingRun(Path(out), seed, threads, device, force, progress, init=agent_name(init))
    with run.running():
        log = open_log(log, command="train")
        start = load_agent(init)
        if data is not None and not _may_be_logged_on(log, data):
            raise InputError(f"{log.path} was logged on {log.manifest.data}, not on {data}. Leave out --data.")
        if origin_of(start) is None:
            raise run.nothing_to_improve()
        task = task_of_agent(start)
        log = open_log(log, task.name)
        if isinstance(learner, type) or (learner and is_reference(learner)):
            learner = own_learner(learner, task)
        agent: TrainedAgent = task.train_from_log(run, log, start, learner or DEFAULT_LEARNER, settings)
        run.save(agent)
    return agent
