"""A person talks to a dialog policy in writing. An SLU model turns their words into acts."""

from typing import NamedTuple

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy, load_slu_agent
from backchannel.arrays import Bits, Floats
from backchannel.data.dialog_acts import Act
from backchannel.envs.rollout import agent_for, chooser
from backchannel.errors import InputError
from backchannel.eval.chat_nlu import reader_for
from backchannel.feedback.detectors.acts import ActsDetector
from backchannel.feedback.logs.dialog_rows import Policy, turn_columns
from backchannel.feedback.logs.format import Log, Manifest, feedback_column, make_rows, write_log
from backchannel.files import PathLike
from backchannel.language.nlg import English
from backchannel.language.nlu import parse_user_text
from backchannel.protocols import ActsSeen, Exchange, detect
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.world import load_world


class _Turn(NamedTuple):
    observation: Bits
    action: Bits
    cues: int
    """What stood out in the person's words that led to the observation."""


class Chat:
    def __init__(
        self, agent: AgentLike, data: str | None = None, *, slu: AgentLike | None = None, progress: bool = False
    ) -> None:
        policy = load_policy(agent)
        self._name = agent_name(agent)
        self._world = load_world(data_for(policy, data))
        self._vocabulary = self._world.vocabulary
        self._choose = chooser(agent_for(self._world, policy), self._vocabulary)
        self._reader = reader_for(self._world, progress) if slu is None else load_slu_agent(slu)
        self._conversation = Conversation(self._world)
        self._turns: list[_Turn] = []
        self._asked_time: str | None = None
        self.understood: list[Act] = []
        self.has_ended = False

    def say(self, text: str) -> str:
        """The agent's reply. `understood` then has the acts that the text was read as."""
        self.understood = parse_user_text(self._reader, self._world, text, self._conversation.topic, self._asked_time)
        observation = self._conversation.hear(self.understood)
        random_keys = np.array([len(self._turns)], np.uint64)
        action = self._choose(observation[None], random_keys.copy).actions[0]
        self._turns.append(_Turn(observation, action, self._conversation.cues))
        self.has_ended = any(intent == "bye" for intent, *_ in self.understood)
        reply = self._conversation.say(action)
        asked_times = {slot for intent, _, slot, _ in reply if intent == "Request"} & {"Leave", "Arrive"}
        self._asked_time = asked_times.pop() if len(asked_times) == 1 else None
        return English(self._world).system_text(reply)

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
