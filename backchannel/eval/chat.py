"""A person talks to a dialog policy in writing. An SLU model turns their words into acts."""

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy, load_slu_agent
from backchannel.data.corpus import Act
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.envs.rollout import chooser
from backchannel.errors import InputError
from backchannel.eval.chat_nlu import reader_for
from backchannel.feedback.detectors.acts import ActsDetector
from backchannel.feedback.logs.dialog_rows import Policy, turn_columns
from backchannel.feedback.logs.format import Log, Manifest, feedback_column, make_rows, write_log
from backchannel.files import PathLike
from backchannel.language import nlg as english
from backchannel.language.nlu import hear
from backchannel.protocols import ActsSeen, Exchange, detect
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.state import Array
from backchannel.simulator.world import load_world


class Chat:
    def __init__(
        self, agent: AgentLike, data: str | None = None, *, slu: AgentLike | None = None, progress: bool = False
    ) -> None:
        loaded = load_policy(agent)
        self._name, self._choose, self._world = agent_name(agent), chooser(loaded), load_world(data_for(loaded, data))
        self._reader = reader_for(self._world, progress) if slu is None else load_slu_agent(slu)
        self._conversation = Conversation(self._world)
        self._turns: list[tuple[Array, Array, int]] = []
        self._asked_time: str | None = None
        self.understood: list[Act] = []
        self.has_ended = False

    def say(self, text: str) -> str:
        """The agent's reply. `understood` then has the acts that the text was read as."""
        self.understood = hear(self._reader, self._world, text, self._conversation.topic, self._asked_time)
        observation = self._conversation.hear(self.understood)
        action = self._choose(observation[None], np.array([len(self._turns)], np.uint64).copy).actions[0]
        self._turns.append((observation, action, self._conversation.cues))
        self.has_ended = any(intent == "bye" for intent, *_ in self.understood)
        reply = self._conversation.say(action)
        asked = {slot for intent, _, slot, _ in reply if intent == "Request"} & {"Leave", "Arrive"}
        self._asked_time = asked.pop() if len(asked) == 1 else None
        return english.system_text(reply)

    def save(self, out: PathLike, force: bool = False) -> Log:
        """Write the exchange as a log. The `acts` detector reads each turn's feedback from the reply to it."""
        if not self._turns:
            raise InputError("Nothing has been said, so there is no log to write.")
        observations, actions, cues = map(np.array, zip(*self._turns, strict=True))
        turns, seen = np.arange(len(cues)), ActsSeen(observations[:-1], actions[:-1], observations[1:], cues[1:])
        rows = make_rows(
            "dialog",
            episode=0 * turns,
            turn=turns.astype(np.int32),
            feedback=feedback_column(np.append(detect(ActsDetector(), Exchange(turns[:-1], seen)), np.nan)),
            sampled=turns < 0,
            terminated=(turns == turns[-1]) & self.has_ended,
            truncated=(turns == turns[-1]) & (not self.has_ended),
            **turn_columns(observations, actions),
            **Policy.from_dense(actions.astype(np.float32)).columns(),
        )
        source = {"data": self._world.name, "data_checksum": self._world.checksum, "agent": self._name}
        manifest = Manifest(task="dialog", detector="acts", vocabulary=SYSTEM_ACTS, features=FEATURES, **source)  # type: ignore[arg-type]
        return write_log(out, manifest, [rows], force)
