"""Which agent plays each dialog, and how many dialogs may be open at once."""

from backchannel.agents.chat.awaiting import awaited
from backchannel.agents.chat.control import Control
from backchannel.agents.chat.factories import AgentFactory
from backchannel.agents.chat.openai_agent import OpenAIAgent
from backchannel.agents.chat.protocols import BatchChatAgent, ChatAgent, ResettableAgent
from backchannel.envs.chat.episode import Episode
from backchannel.envs.chat.world import ChatWorld
from backchannel.envs.rollout import agent_for
from backchannel.errors import InputError, require_range
from backchannel.limits import MAX_THREADS, is_thread_safe
from backchannel.protocols import Agent

DEFAULT_CONCURRENCY = 8


class Cast:
    """An instance plays every dialog, a class or a factory makes one for each, and a dialog policy is given words."""

    def __init__(self, agent: ChatAgent | Agent, chat: ChatWorld) -> None:
        self.agent = agent
        self._control = None if isinstance(agent, ChatAgent) else Control(agent_for(chat.world, agent), chat)
        self._sample = agent.sample if isinstance(agent, AgentFactory) else agent
        self.batch_agent = self._sample if isinstance(self._sample, BatchChatAgent) else None
        self.system_prompt = self._sample.system_prompt if isinstance(self._sample, OpenAIAgent) else ""
        self.is_stateless = self.batch_agent is not None or getattr(self._sample, "stateless", False) is True

    def agent_for(self, episode: Episode) -> ChatAgent:
        return self.fresh_agent() if self._control is None else self._control.playing(episode)

    def fresh_agent(self) -> ChatAgent:
        if self.batch_agent is not None:
            return self.batch_agent
        if isinstance(self.agent, AgentFactory):
            return self.agent.new()
        assert isinstance(self.agent, ChatAgent)
        if isinstance(self.agent, ResettableAgent):
            awaited(self.agent.reset())
        return self.agent

    def concurrency(self, asked: int | None) -> int:
        """Whoever asks for a number vouches for the agent, unless the agent itself shows that it can't be shared."""
        if asked is not None:
            require_range("concurrency", asked, 1, MAX_THREADS)
        if self._control is not None:
            return 1  # it waits for nothing
        if self.batch_agent is not None:
            return asked or DEFAULT_CONCURRENCY
        if isinstance(self.agent, ResettableAgent):
            obstacle = "has a method reset, so it keeps the state of one dialog. Give its class, or leave out"
        elif getattr(self._sample, "thread_safe", None) is False:
            obstacle = "has thread_safe = False. Leave out"
        else:
            return asked or (DEFAULT_CONCURRENCY if is_thread_safe(self._sample) else 1)
        if asked not in (None, 1):
            raise InputError(f"This agent {obstacle} --concurrency.")
        return 1
