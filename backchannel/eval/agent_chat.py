"""A person talks to a chat agent, whose tool calls are run on the data."""

import re

from backchannel.agents.chat.prompts import with_system_prompt
from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.chat.replies import Caller
from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.desk import Desk
from backchannel.envs.chat.episode import MOST_TOOL_STEPS
from backchannel.envs.chat.messages import History, assistant_message
from backchannel.envs.chat.world import ChatWorld
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError
from backchannel.feedback.detectors.transcripts import WordsDetector
from backchannel.feedback.logs.chat_ratings import rate_by_replies
from backchannel.feedback.logs.chat_rows import ChatDialog, chat_table, split_turns
from backchannel.feedback.logs.format import Log, Manifest, write_log
from backchannel.files import PathLike
from backchannel.language.names import listed
from backchannel.language.reading.moves import spoken
from backchannel.language.wording import wording_of
from backchannel.simulator.conversation import Conversation
from backchannel.tasks.chat.casting import Cast

_GOODBYE = re.compile(r"(^|[,.!] *|\b(thanks|you|ok|okay) )(good ?)?bye( bye| now)?\W*$", re.IGNORECASE)


class AgentChat:
    def __init__(self, agent: ChatAgent, name: str, data: str) -> None:
        world = open_world(data)
        self._name = name
        self._chat = ChatWorld(world)
        self._cast = Cast(agent, self._chat)
        self._agent = self._cast.fresh_agent()
        self._caller = Caller()
        self._desk = Desk(self._chat, Conversation(world).batch, key=0)
        self._n_tool_calls = 0
        self._history = History()
        self._history.add({"role": "system", "content": self._chat.system_prompt})
        self.services = f"You can ask for {listed([*map(wording_of(world).thing, world.ontology.domains)], 'or')}."
        self.understood: list[Act] = []
        """Stays empty, as the agent reads the words itself."""
        self.hint = ""
        self.has_ended = False

    def say(self, text: str) -> str:
        """The reply. `hint` then has the tool calls that were run."""
        self._history.add({"role": "user", "content": text})
        self._desk.begin_turn()
        said = []
        calls = []
        for _ in range(MOST_TOOL_STEPS + 1):
            reply = self._caller.ask(self._agent, self._history.copy(), self._chat.tools())
            if reply.message is None:
                raise InputError(f"The agent gave no reply: {reply.reason}")
            message = assistant_message(reply.message, self._n_tool_calls)
            self._history.add(message)
            said.append(spoken(message["content"] or ""))
            if "tool_calls" not in message:
                break
            for call in message["tool_calls"]:
                name = call["function"]["name"]
                arguments = call["function"]["arguments"]
                result = self._desk.call(name, arguments)
                self._history.add({"role": "tool", "tool_call_id": call["id"], "content": result})
                self._n_tool_calls += 1
                calls.append(f"{name} {arguments}")
        self.hint = f"It called {'; '.join(calls)}" if calls else ""
        self.has_ended = _GOODBYE.search(text) is not None
        return "\n\n".join(filter(None, said)) or "(no reply)"

    def save(self, out: PathLike, force: bool = False) -> Log:
        """Write the exchange as a chat log. The `text` detector reads each turn's feedback from the reply to it."""
        turns, closing = split_turns(with_system_prompt(self._history.copy(), self._cast.system_prompt))
        if not turns:
            raise InputError("The agent has said nothing, so there is no log to write.")
        dialog = ChatDialog(0, turns, closing, self._chat.tools(), terminated=self.has_ended)
        detector = WordsDetector("text")
        rate_by_replies([dialog], detector)
        world = self._chat.world
        manifest = Manifest(
            task="chat", data=world.name, data_checksum=world.checksum, agent=self._name, detector=detector.name
        )
        return write_log(out, manifest, [chat_table([dialog])], force)
