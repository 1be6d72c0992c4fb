"""A person talks to an agent of either kind."""

from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.loading import AgentLike, agent_name, data_for, load_agent
from backchannel.data.dialog_acts import Act
from backchannel.errors import InputError
from backchannel.eval import chat
from backchannel.eval.agent_chat import AgentChat
from backchannel.feedback.logs.format import Log
from backchannel.files import PathLike


class Chat:
    """A conversation between you and an agent.

    A dialog policy is given the acts that your words are read as, and a chat agent the words themselves.
    """

    def __init__(self, agent: AgentLike, data: str | None = None, *, slu: AgentLike | None = None) -> None:
        loaded = load_agent(agent)
        self._talk: chat.Chat | AgentChat
        if not isinstance(loaded, ChatAgent):
            self._talk = chat.Chat(loaded, data, slu=slu, name=agent_name(agent))
        elif slu is None:
            self._talk = AgentChat(loaded, agent_name(agent), data_for(loaded, data))
        else:
            raise InputError("A chat agent reads your words itself. Leave out --slu.")

    def say(self, text: str) -> str:
        """The reply."""
        return self._talk.say(text)

    def save(self, out: PathLike, force: bool = False) -> Log:
        """Write the exchange as a log, with each turn's feedback detected in the reply to it."""
        return self._talk.save(out, force)

    @property
    def services(self) -> str:
        """A sentence that says what can be asked for."""
        return self._talk.services

    @property
    def understood(self) -> list[Act]:
        """The acts that the last text was read as, for a dialog policy."""
        return self._talk.understood

    @property
    def hint(self) -> str:
        """Any advice to the person after the last reply, or the tools that a chat agent called."""
        return self._talk.hint

    @property
    def has_ended(self) -> bool:
        return self._talk.has_ended
