"""Training an agent of either task: on labelled data, or offline from a log."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.learners.dialog import training as dialog
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu import training as slu
from backchannel.agents.loading import AgentLike, agent_name, load_agent
from backchannel.agents.slu.tagger import Tagger
from backchannel.data.catalog import is_dialog_data
from backchannel.errors import InputError
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike


def train(
    data: str = "town",
    *,
    out: PathLike,
    labelled: float | None = None,
    encoder: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Checkpoint | Tagger:
    """Imitate a share (a float up to 1.0) or a count of the data's dialogs or utterances; all of them by default.

    For SLU, `encoder` is light (the default), scratch (the default for town-slu), paper, or a Hugging Face encoder.
    """
    job, data = TrainingRun(Path(out), seed, threads, device, force, progress), str(data)
    with job.running():
        if not is_dialog_data(data):
            return slu.imitate(job, data, labelled, encoder, settings)
        if encoder is not None:
            raise InputError(f"{data} holds dialogs, and a dialog policy has no encoder. Leave out --encoder.")
        return dialog.imitate(job, data, labelled, settings)


def train_from_log(
    log: Log | PathLike,
    init: AgentLike,
    *,
    out: PathLike,
    learner: str | type | None = None,
    data: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Checkpoint | Tagger:
    """Improve the agent `init` offline. The learner gets the log, that agent and its labelled data, nothing else.

    `learner` is a name or a subclass of the task's `Learner`; ours by default. `data`, if given, must be the log's.
    """
    job = TrainingRun(Path(out), seed, threads, device, force, progress, inputs=[agent_name(init)])
    with job.running():
        start, log = load_agent(init), open_log(log)
        if data is not None and log.manifest.data not in (None, data):
            raise InputError(f"{log.path} was logged on {log.manifest.data}, not on {data}. Leave out --data.")
        origin = {"seed": seed, "init": agent_name(init), "log": log.name, "findings": []}
        if isinstance(start, Checkpoint):
            return dialog.improve(job, log, start, learner, settings, origin)
        if isinstance(start, Tagger):
            return slu.improve(job, log, start, learner, settings, origin)
        raise InputError(f"{agent_name(init)} has no weights to improve. Give a folder that `backchannel train` wrote.")
