"""From an agent's name to the agent."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from backchannel.agents import metadata as cards
from backchannel.agents.scripted import SCRIPTED
from backchannel.data.catalog import DIALOG_DATA, SLU_DATA
from backchannel.errors import InputError
from backchannel.files import PathLike
from backchannel.plugins import is_reference, load_reference
from backchannel.protocols import Agent, SluAgent, TrainedSluAgent

AgentLike = Agent | SluAgent | PathLike


class _AnyCard(BaseModel):
    task: Literal["dialog", "slu"]


def load_agent(agent: AgentLike) -> Any:
    """A scripted agent's name, a checkpoint folder, `module:attribute`, or an agent already; of either task."""
    if isinstance(agent, str) and agent in SCRIPTED:
        return SCRIPTED[agent]()
    if isinstance(agent, str | os.PathLike) and Path(agent).is_dir():
        return _load_checkpoint(Path(agent))
    if isinstance(agent, str | os.PathLike) and not is_reference(str(agent)):
        raise InputError(
            f"There is no agent {str(agent)!r}. Give one of {', '.join(SCRIPTED)}, "
            "a folder that `backchannel train` wrote, or module:attribute."
        )
    loaded = load_reference(agent) if isinstance(agent, str) else agent
    if not isinstance(loaded, Agent | SluAgent):
        raise InputError(f"{agent!r} isn't an agent: it needs a method act(observations) or, for SLU, tag(sentences).")
    return loaded


def _load_checkpoint(folder: Path) -> Any:
    if cards.read_model(folder, cards.CARD, _AnyCard).task == "slu":
        from backchannel.agents.slu.tagger import Tagger

        return Tagger.load(folder)
    from backchannel.agents.checkpoint import Checkpoint

    return Checkpoint.load(folder)


def load_policy(agent: AgentLike) -> Agent:
    if not isinstance(loaded := load_agent(agent), Agent):
        raise InputError(f"{agent_name(agent)} is an SLU agent, but this needs a dialog policy.")
    return loaded


def load_slu_agent(agent: AgentLike) -> SluAgent:
    if not isinstance(loaded := load_agent(agent), SluAgent):
        raise InputError(f"{agent_name(agent)} is a dialog policy, but this needs an SLU agent.")
    return loaded


def place(agent: SluAgent, device: str, threads: int | None) -> None:
    """Say where one of our own SLU models runs."""
    if isinstance(agent, TrainedSluAgent):
        agent.run_on(device, threads)


def agent_name(agent: AgentLike) -> str:
    return str(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "name", type(agent).__name__)


def data_for(agent: Agent | SluAgent, data: str | None) -> str:
    """Unless the caller names it: the data that a trained agent learned from, or the town for any other agent."""
    own = getattr(getattr(agent, "card", None), "data", "town" if isinstance(agent, Agent) else "town-slu")
    if data is None and own not in (*DIALOG_DATA, *SLU_DATA):
        raise InputError(f"This agent learned from the path {own!r}. Name its data with --data.")
    return str(own if data is None else data)
