"""From an agent's name to the agent."""

import os
from pathlib import Path

from backchannel.agents.scripted import SCRIPTED
from backchannel.data.database import DIALOG_DATA
from backchannel.envs.protocols import Agent
from backchannel.errors import InputError
from backchannel.files import PathLike
from backchannel.plugins import is_reference, load_reference

AgentLike = Agent | PathLike


def load_agent(agent: AgentLike) -> Agent:
    """A scripted agent's name, a checkpoint folder, `module:attribute`, or an agent already."""
    if isinstance(agent, str) and agent in SCRIPTED:
        return SCRIPTED[agent]()
    if isinstance(agent, str | os.PathLike) and Path(agent).is_dir():
        from backchannel.agents.checkpoint import Checkpoint

        return Checkpoint.load(Path(agent))
    if isinstance(agent, str | os.PathLike) and not is_reference(str(agent)):
        raise InputError(
            f"There is no agent {str(agent)!r}. Give one of {', '.join(SCRIPTED)}, "
            "a folder that `backchannel train` wrote, or module:attribute."
        )
    loaded = load_reference(agent) if isinstance(agent, str) else agent
    if not isinstance(loaded, Agent):
        raise InputError(f"{agent!r} isn't an agent: it needs a method act(observations) that returns actions.")
    return loaded


def agent_name(agent: AgentLike) -> str:
    return str(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "name", type(agent).__name__)


def data_for(agent: Agent, data: str | None) -> str:
    """Unless the caller names it: the data that a trained agent learned from, or the town for any other agent."""
    own = getattr(getattr(agent, "card", None), "data", "town")
    if data is None and own not in DIALOG_DATA:
        raise InputError(f"This agent learned from the folder {own!r}. Name its data with --data.")
    return str(own if data is None else data)
