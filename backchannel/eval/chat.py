"""A person talks to a dialog policy in writing. A `Reader` turns their words into acts."""

from typing import NamedTuple

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy, load_slu_agent
from backchannel.arrays import Bits, Floats
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.envs.rollout import agent_for, chooser
from backchannel.errors import InputError
from backchannel.feedback.detectors.acts import ActsDetector
from backchannel.feedback.logs.dialog_rows import Policy, turn_columns
from backchannel.feedback.logs.format import Log, Manifest, feedback_column, make_rows, write_log
from backchannel.files import PathLike
from backchannel.language.names import listed
from backchannel.language.nlg import English
from backchannel.language.nlu import Context, Reader, Reading
from backchannel.language.nlu_training import load_model, reader_of
from backchannel.language.wording import wording_of
from backchannel.protocols import ActsSeen, Exchange, detect
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.world import load_world


class _Turn(NamedTuple):
    observation: Bits
    action: Bits
    cues: int
    """What stood out in the person's words that led to the observation."""


def _options(verb: str, items: list[str]) -> list[str]:
    return [f"You can {verb} {listed(items, 'or')}."] if items else []


class Chat:
    def __init__(
        self, agent: AgentLike, data: str | None = None, *, slu: AgentLike | None = None, name: str = ""
    ) -> None:
        policy = load_policy(agent)
        self._name = name or agent_name(agent)
        self._world = load_world(data_for(policy, data))
        self._vocabulary = self._world.vocabulary
        self._choose = chooser(agent_for(self._world, policy), self._vocabulary)
        if slu is None:
            self._reader = reader_of(self._world)
        else:
            self._reader = Reader(self._world, load_slu_agent(slu), load_model(self._world))
        self._english = English(self._world)
        self._wording = wording_of(self._world)
        self._conversation = Conversation(self._world)
        self._turns: list[_Turn] = []
        self._context = Context()
        self.understood: list[Act] = []
        self.hint = ""
        self.has_ended = False

    @property
    def services(self) -> str:
        """A sentence that says what can be asked for."""
        return f"You can ask for {listed([*map(self._wording.thing, self._world.ontology.domains)], 'or')}."

    def say(self, text: str) -> str:
        """The reply. `understood` then has the acts that the text was read as, and `hint` any advice to the person.

        A line that gives the agent nothing to act on, such as a greeting or one of which nothing was understood, is
        answered by the chat itself and is no turn of the log.
        """
        reading = self._reader.read(text, self._context)
        self.understood = reading.acts
        self._context = self._context.after_user(reading.acts)
        self.hint = ""
        intents = [intent for intent, *_ in reading.acts]
        if not intents and reading.wants_to_book and reading.domain and not reading.unusable:
            return self._book(reading.domain)
        if intents == ["greet"]:
            return f"Hello. {self.services}"
        if intents == ["acknowledge"] and (self._context.was_asked_for_more or not self._turns):
            return f"What can I do for you? {self.services}"
        self.hint = self._hint(reading)
        if not intents:
            return "Sorry, I can't search by that." if reading.unusable else "Sorry, I didn't understand that."
        reply = self._take_turn()
        if reading.wants_to_book and reading.domain:
            self._expect(self._missing_details(reading.domain))
        return reply

    def _take_turn(self) -> str:
        observation = self._conversation.hear(self.understood)
        random_keys = np.array([len(self._turns)], np.uint64)
        action = self._choose(observation[None], random_keys.copy).actions[0]
        self._turns.append(_Turn(observation, action, self._conversation.cues))
        self.has_ended = any(intent == "bye" for intent, *_ in self.understood)
        focus = self._english.focus(self._conversation.batch, 0)
        reply = self._conversation.say(action)
        self._context = self._context.after_system(reply)
        if reply:
            return self._english.system_text(reply, len(self._turns), focus)
        return "Goodbye." if self.has_ended else "Sorry, I have no answer to that."

    def _book(self, domain: Domain) -> str:
        """Agents hear a wish to book only as its details, so the chat asks for those."""
        if missing := self._missing_details(domain):
            self._expect(missing)
            return self._english.system_text([("Request", domain.label, slot.label, "?") for slot in missing])
        self.understood = [("Inform", domain.label, "none", "none")]
        return self._take_turn()

    def _expect(self, slots: list[Slot]) -> None:
        """A bare value in the next line may be for one of these."""
        self._context = self._context._replace(asked=[*self._context.asked, *(slot.label for slot in slots)])

    def _missing_details(self, domain: Domain) -> list[Slot]:
        return [slot for slot in domain.details if (domain.label, slot.label) not in self._context.stated]

    def _hint(self, reading: Reading) -> str:
        domain = reading.domain
        if domain is None:
            return "" if reading.acts else self.services
        hints = []
        if reading.unusable:
            quoted = [f'"{wish}"' for wish in reading.unusable]
            hints.append(f"I couldn't use {listed(quoted)}.")
        is_lost = not reading.acts
        requested = {slot for intent, _, slot, _ in reading.acts if intent == "Request"}
        if is_lost or reading.unusable:
            hints += _options("say", [self._wish(domain, slot) for slot in (*domain.constraints, *domain.details)])
        if is_lost or requested - {"Ref", *(slot.label for slot in (*domain.requests, domain.key) if slot)}:
            hints += _options("ask", [self._fact(domain, slot) for slot in domain.requests])
        if reading.wants_to_book and (missing := self._missing_details(domain)):
            hints.append(f"A booking needs {listed([self._fact(domain, slot) for slot in missing])}.")
        return " ".join(hints)

    def _fact(self, domain: Domain, slot: Slot) -> str:
        wording = self._wording.slot(domain, slot)
        return f"whether {wording.yes_or_no.facts[True]}" if wording.yes_or_no else f"the {wording.noun}"

    def _wish(self, domain: Domain, slot: Slot) -> str:
        """Such as "the earliest departure time", since an ordered slot takes a bound on one side only."""
        wording = self._wording.slot(domain, slot)
        if not slot.is_ordered or wording.notation is None:
            return self._fact(domain, slot)
        extremes = ("lowest", "highest") if wording.notation.kind == "number" else ("earliest", "latest")
        return f"the {extremes[slot.settings.match == 'at_most']} {wording.noun}"

    def save(self, out: PathLike, force: bool = False) -> Log:
        """Write the exchange as a log. The `acts` detector reads each turn's feedback from the reply to it."""
        if not self._turns:
            raise InputError("Nothing has been said, so there is no log to write.")
        observations = np.array([turn.observation for turn in self._turns])
        actions = np.array([turn.action for turn in self._turns])
        n_turns = len(self._turns)
        is_last = np.arange(n_turns) == n_turns - 1
        rows = make_rows(
            "dialog",
            episode=np.zeros(n_turns, np.int64),
            turn=np.arange(n_turns, dtype=np.int32),
            feedback=feedback_column(self._feedback(observations, actions)),
            sampled=np.zeros(n_turns, bool),
            terminated=is_last & self.has_ended,
            truncated=is_last & (not self.has_ended),
            **turn_columns(observations, actions),
            **Policy.from_dense(actions.astype(np.float32)).columns(),
        )
        manifest = Manifest(
            task="dialog",
            data=self._world.name,
            data_checksum=self._world.checksum,
            agent=self._name,
            detector=ActsDetector.name,
            vocabulary=self._vocabulary.acts,
            features=self._vocabulary.features,
        )
        return write_log(out, manifest, [rows], force)

    def _feedback(self, observations: Bits, actions: Bits) -> Floats:
        """The last turn has had no reply, and so has no feedback."""
        reply_cues = np.array([turn.cues for turn in self._turns])[1:]
        seen = ActsSeen(observations[:-1], actions[:-1], observations[1:], reply_cues)
        keys = np.arange(len(reply_cues), dtype=np.uint64)
        return np.append(detect(ActsDetector(), Exchange(keys, seen)), np.nan)
