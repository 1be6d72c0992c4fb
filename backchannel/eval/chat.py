"""A person talks to a dialog policy in writing. An SLU model turns their words into acts."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import platformdirs

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy, load_slu_agent
from backchannel.agents.training import train
from backchannel.data import ontology as o
from backchannel.data.corpus import Act
from backchannel.data.utterances import Utterance, check_words, split_words
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.envs import english
from backchannel.envs.conversation import Conversation
from backchannel.envs.protocols import ActsSeen, Exchange, SluAgent, detect, tag_checked
from backchannel.envs.rollout import chooser
from backchannel.envs.sim.observation import FEATURES
from backchannel.envs.sim.state import Array
from backchannel.envs.sim.world import World, load_world
from backchannel.envs.slu_data import simulated_utterances
from backchannel.errors import InputError
from backchannel.feedback.detectors import ActsDetector
from backchannel.feedback.dialog_rows import Policy, turn_columns
from backchannel.feedback.log_format import Log, Manifest, feedback_column, make_rows, write_log
from backchannel.files import PathLike

_READER_DIALOGS = 2500
_SURE = 0.95
_SLOTS = {name.lower(): name for name in o.ACT_SLOTS}
_DOMAINS = {name.lower(): name for name in o.ACT_DOMAINS}


def _reader_for(world: World, progress: bool) -> SluAgent:
    """Trained once for each database, on what its simulated users say, and kept in the user's cache."""
    lines = msgspec.json.Encoder().encode_lines(u._asdict() for u in simulated_utterances(world, _READER_DIALOGS, 0))
    folder = platformdirs.user_cache_path("backchannel") / "readers" / hashlib.sha256(lines).hexdigest()[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            (data := Path(scratch) / "utterances.jsonl").write_bytes(lines)
            settings = {"max_steps": 700, "width": 64, "word_dropout": 0.3}  # people's words differ from the templates'
            train(str(data), out=folder, encoder="scratch", settings=settings, progress=progress)
    return load_slu_agent(folder)


def user_acts(heard: Utterance, topic: str) -> list[Act]:
    """The acts that an utterance tagged like `town-slu` stands for. `topic` is its domain, unless it is small talk."""
    acts: list[Act] = []
    for tag, value in heard.slots():
        kind, _, name = tag.rpartition("_")
        if name in _SLOTS:
            if name in ("internet", "parking") and not kind:
                value = "no" if value.lower().startswith(("without", "no")) else "yes"
            intent, value = ("Request", "?") if kind == "ask" else ("Inform", "dontcare" if kind == "any" else value)
            acts.append((intent, topic, _SLOTS[name], value))
    intent = heard.intent.partition("_")[2]
    if acts or heard.domain == "general":
        return acts or [(intent, "general", "none", "none")]
    return [
        ("Inform", topic, *{"choice": ("Choice", "any"), "notbook": ("NotBook", "none")}.get(intent, ("none", "none")))
    ]


class Chat:
    def __init__(
        self, agent: AgentLike, data: str | None = None, *, slu: AgentLike | None = None, progress: bool = False
    ) -> None:
        loaded = load_policy(agent)
        self._name, self._choose, self._world = agent_name(agent), chooser(loaded), load_world(data_for(loaded, data))
        self._reader: Any = _reader_for(self._world, progress) if slu is None else load_slu_agent(slu)
        self._conversation = Conversation(self._world)
        self._turns: list[tuple[Array, Array, int]] = []
        self.understood: list[Act] = []
        self.has_ended = False

    def _read(self, text: str) -> list[Act]:
        words, topic = split_words(text), self._conversation.topic
        check_words(words, "That")
        if hasattr(self._reader, "answer"):
            [(heard, (sureness, *_))] = self._reader.answer([words], None)
        else:
            heard, sureness = tag_checked(self._reader, [words])[0], 1.0
        named = [_DOMAINS[word] for word in map(str.lower, words) if word in o.DOMAINS]
        if heard.domain in o.DOMAINS and (
            topic == "general" or _DOMAINS[heard.domain] in named or (sureness >= _SURE and not _is_vague(heard))
        ):
            topic = _DOMAINS[heard.domain]
        return user_acts(heard, named[0] if named and topic not in named and topic != "Taxi" else topic)

    def say(self, text: str) -> str:
        """The agent's reply. `understood` then has the acts that the text was read as."""
        self.understood = self._read(text)
        observation = self._conversation.hear(self.understood)
        action = self._choose(observation[None], np.array([len(self._turns)], np.uint64).copy).actions[0]
        self._turns.append((observation, action, self._conversation.cues))
        self.has_ended = any(intent == "bye" for intent, *_ in self.understood)
        return english.system_text(self._conversation.say(action))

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


def _is_vague(heard: Utterance) -> bool:
    """Whether it would fit several domains, as "What is the phone number?" does."""
    shared = ("ask_", "any_", "area", "price", "day", "people", "leave", "arrive")
    return heard.intent.endswith(("_choice", "_notbook")) or (
        bool(heard.slots()) and all(tag.startswith(shared) for tag, _ in heard.slots())
    )
