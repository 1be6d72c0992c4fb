"""From an agent's name to the agent."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, cast, runtime_checkable

from pydantic import BaseModel

from backchannel.agents.chat.factories import from_callable
from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.metadata import CARD, TrainedAgent, origin_of, read_model
from backchannel.agents.scripted import SCRIPTED
from backchannel.data.schema_file import schema_file_of
from backchannel.errors import InputError
from backchannel.files import PathLike
from backchannel.plugins import find_reference, is_reference
from backchannel.protocols import Agent, SluAgent, TrainedSluAgent
from backchannel.tasks.registry import TaskName, task_named, task_of_agent

AnyAgent = Agent | SluAgent | ChatAgent | TrainedAgent
AgentLike = AnyAgent | PathLike | Callable[..., object]


class _AnyCard(BaseModel):
    task: TaskName


@runtime_checkable
class _Named(Protocol):
    name: str


def load_agent(agent: AgentLike) -> AnyAgent:
    """The agent that a name stands for.

    The name is expert, recite, random, silent, a checkpoint folder, `module:attribute` or `openai/MODEL`. An agent is
    returned as it is. A class or a factory is called. A chat agent's is called again for each dialog.
    """
    found = _load_named(agent) if isinstance(agent, str) else agent
    if isinstance(found, os.PathLike):
        return _load_checkpoint(found)
    loaded = from_callable(found)
    task_of_agent(loaded)  # refuses anything else
    return cast(AnyAgent, loaded)


def _load_named(name: str) -> object:
    if name in SCRIPTED:
        return SCRIPTED[name]()
    if is_reference(name) and not Path(name).is_dir():
        return find_reference(name)
    if name.startswith("openai/") and not os.path.isfile(Path(name, CARD)):  # noqa: PTH113, as Path's own may raise
        from backchannel.agents.chat.openai_agent import OpenAIAgent  # its client is an extra

        return OpenAIAgent.from_name(name)
    return _load_checkpoint(name)


def _load_checkpoint(path: PathLike) -> TrainedAgent:
    folder = Path(path)
    if not folder.is_dir():
        raise InputError(
            f"There is no agent {str(path)!r}. Give one of {', '.join(SCRIPTED)}, "
            "a folder that `backchannel train` wrote, module:attribute or openai/MODEL."
        )
    task = task_named(read_model(folder, CARD, _AnyCard).task)
    checkpoint: TrainedAgent = task.load_checkpoint(folder)
    return checkpoint


def load_for_task(agent: AgentLike, task_name: str) -> AnyAgent:
    """Like `load_agent`, but refuses an agent of another task."""
    loaded = load_agent(agent)
    task = task_named(task_name)
    if not task.accepts(loaded):
        own_task = task_of_agent(loaded)
        raise InputError(f"{agent_name(agent)} is {own_task.agent_noun}, but this needs {task.agent_noun}.")
    return loaded


def load_policy(agent: AgentLike) -> Agent:
    policy = load_for_task(agent, "dialog")
    assert isinstance(policy, Agent)
    return policy


def load_slu_agent(agent: AgentLike) -> SluAgent:
    model = load_for_task(agent, "slu")
    assert isinstance(model, SluAgent)
    return model


def place(agent: SluAgent, device: str, threads: int | None) -> None:
    """Say where one of our own SLU models runs."""
    if isinstance(agent, TrainedSluAgent):
        agent.run_on(device, threads)


def agent_name(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return str(agent)
    return agent.name if isinstance(agent, _Named) else getattr(agent, "__name__", type(agent).__name__)


def reference_of(agent: AgentLike) -> str | None:
    return agent if isinstance(agent, str) else None


def data_for(agent: AnyAgent, data: str | None) -> str:
    """Unless the caller names it: the data that a trained agent learned from, or its task's built-in data."""
    if data is not None:
        return str(data)
    origin = origin_of(agent)
    task = task_of_agent(agent)
    if origin is None:
        return task.data_names[0]
    # A schema is safe to take, as an agent is refused by any that isn't its own. Other files can't be told apart.
    if origin.data not in task.data_names and not schema_file_of(origin.data):
        raise InputError(
            f"This agent learned from the path {origin.data!r}. Name its data with --data, as a path from this folder."
        )
    return origin.data
