"""Any act-level agent as a chat agent: a control that has no trouble with English or with tools."""

import json
import threading
from collections.abc import Generator, Sequence

import numpy as np

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain
from backchannel.envs.chat.episode import Episode
from backchannel.envs.chat.messages import Message, Tool
from backchannel.envs.chat.tools import Signature
from backchannel.envs.chat.world import ChatWorld
from backchannel.language.nlg import Focus
from backchannel.protocols import Agent, SamplingAgent
from backchannel.simulator import streams
from backchannel.simulator import values as v
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.goals import write_refusal
from backchannel.simulator.state import Actions, Observations
from backchannel.simulator.tracker import is_unavailable

Result = dict[str, object]
Calls = Generator[Message, Result, None]


class Control:
    """It hears the user's acts, calls the tools with what the user said, and words the agent's acts in our English."""

    def __init__(self, agent: Agent, chat: ChatWorld) -> None:
        self.chat = chat
        self.tools = {(tool.domain.number, tool.books): tool for tool in chat.signatures.values()}
        self._agent = agent
        self._lock = threading.Lock()

    def playing(self, episode: Episode) -> "Player":
        return Player(self, episode)

    def decide(self, observation: Observations, key: int, turn: int) -> Actions:
        with self._lock:
            if not isinstance(self._agent, SamplingAgent):
                return np.asarray(self._agent.act(observation[None]))[0]
            probabilities = np.ascontiguousarray(self._agent.probabilities(observation[None]), np.float32)
        actions = np.empty(probabilities.shape, np.int8)
        streams.draw_acts(streams.turn_keys(np.array([key], np.uint64), turn, streams.AGENT), probabilities, actions)
        return actions[0]

    def word(self, acts: Sequence[Act], variant: int, focus: Focus) -> str:
        return self.chat.english.system_text(acts, variant, focus)


class Player:
    """The control in one episode."""

    def __init__(self, control: Control, episode: Episode) -> None:
        self._control = control
        self._episode = episode
        self._world = control.chat.world
        self._conversation = Conversation(self._world)
        self._conversation.reset(episode.key)
        # At the act level, the observation says which details can't be booked.
        batch = self._conversation.batch
        for name, parts in episode.goal().items():
            domain = self._world.ontology.named(name)
            write_refusal(batch.dialog(0).domains[domain.number], batch.lexicon, domain, parts)
        self._searches: dict[int, dict[str, str]] = {}
        self._firsts: dict[int, dict[str, str]] = {}
        self._turn: Generator[Message, Result, None] | None = None

    def respond(self, messages: list[Message], tools: list[Tool]) -> Message:
        if self._turn is not None and messages[-1]["role"] == "tool":
            return self._turn.send(json.loads(messages[-1]["content"]))
        self._turn = self._take_turn()
        return next(self._turn)

    def _take_turn(self) -> Calls:
        control = self._control
        conversation = self._conversation
        number = len(self._episode.turns)
        observation = conversation.hear(self._episode.user_acts)
        focus = control.chat.english.focus(conversation.batch, 0)
        domain = self._world.ontology.domains[focus.domain]
        acts = conversation.say(control.decide(observation, self._episode.key, number))
        if any(intent != "Request" and label != "general" for intent, label, _, _ in acts):
            yield from self._search(domain)
        if any(self._books(act, domain) for act in acts):
            yield from self._book(domain, acts)
        yield {"role": "assistant", "content": control.word(acts, self._episode.key - number, focus)}

    def _stated(self, tool: Signature) -> dict[str, str]:
        """The tool's arguments that the user has given."""
        batch = self._conversation.batch
        belief = batch.dialog(0).domains[tool.domain.number].belief
        values = {name: (belief[slot.number], slot.number) for name, slot in tool.arguments.items()}
        return {
            name: batch.lexicon.decode(value, (tool.domain.number, slot))
            for name, (value, slot) in values.items()
            if value > v.ANY
        }

    def _search(self, domain: Domain) -> Calls:
        """Unless the last search still holds."""
        tool = self._control.tools.get((domain.number, False))
        if tool is None or (arguments := self._stated(tool)) == self._searches.get(domain.number):
            return
        self._searches[domain.number] = arguments
        rows = (yield _call(tool, arguments)).get("results")
        self._firsts[domain.number] = rows[0] if isinstance(rows, list) and rows else {}

    def _books(self, act: Act, domain: Domain) -> bool:
        """A true refusal comes after a try as well."""
        intent, label, slot, _ = act
        is_about_it = label in (domain.label, da.PSEUDO_DOMAINS[da.BOOKING]) and bool(domain.details)
        if is_about_it and intent == "NoBook":
            return is_unavailable(self._conversation.batch.dialog(0).domains[domain.number])
        return is_about_it and (slot == "Ref" or intent in ("Book", "OfferBooked"))

    def _book(self, domain: Domain, acts: list[Act]) -> Calls:
        """The acts then have the tool's reference in place of the simulator's."""
        tool = self._control.tools[domain.number, True]
        arguments = self._stated(tool)
        first = self._firsts.get(domain.number, {})
        if tool.id_name in first:
            arguments = {tool.id_name: first[tool.id_name]} | arguments
        for name, slot in tool.arguments.items():
            if slot is tool.handle and slot.name in first:
                arguments = {name: ""} | arguments | {name: first[slot.name]}
        reference = "none"
        if all(name in arguments for name, slot in tool.arguments.items() if slot in tool.required):
            reference = str((yield _call(tool, arguments)).get("reference", reference))
        acts[:] = [(*act[:3], reference) if act[2] == "Ref" else act for act in acts]


def _call(tool: Signature, arguments: dict[str, str]) -> Message:
    function = {"name": tool.name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"role": "assistant", "content": None, "tool_calls": [{"type": "function", "function": function}]}
