"""Recorded dialogs, passed through the same tracker and ledger as simulated ones."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from backchannel.data.corpus import CorpusDialog
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Ontology
from backchannel.errors import InputError
from backchannel.simulator import engine
from backchannel.simulator import values as v
from backchannel.simulator.acts import holds_a_value, is_real, make_act
from backchannel.simulator.batch import Batch
from backchannel.simulator.goals import write_refusal
from backchannel.simulator.state import Actions, Observations
from backchannel.simulator.world import World

DIALOGS_AT_ONCE = 512
_MOST_EDITS = 2
_AMENITY_IMPLIED = ("none", "free")
"""Annotators give these values to an amenity that the user asks to have."""


@dataclass(frozen=True)
class Examples:
    """Labelled system turns."""

    observations: Observations
    actions: Actions
    dialogs: NDArray[np.int64]
    """The number of each turn's dialog."""

    def __len__(self) -> int:
        return len(self.dialogs)

    def select(self, rows: NDArray[np.integer] | NDArray[np.bool_]) -> "Examples":
        return Examples(self.observations[rows], self.actions[rows], self.dialogs[rows])

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        columns = zip(*((part.observations, part.actions, part.dialogs) for part in parts), strict=True)
        return Examples(*map(np.concatenate, columns))


class Recording:
    """Collects turns for a batch of blank dialogs, then replays them all in one call."""

    def __init__(self, world: World, n_dialogs: int) -> None:
        self.batch = Batch(world, max(n_dialogs, 1))
        self._most_user_acts = len(self.batch.dialog(0).said.room)
        self._most_system_acts = len(self.batch.dialog(0).system_acts.room)
        self._turns: list[tuple[int, int, int]] = []
        self._acts: list[tuple[int, int]] = []

    def add_turn(self, row: int, user: list[int], system: list[tuple[int, int]] | None) -> None:
        """Each system act comes with the slots that its value is well formed for."""
        if len(user) > self._most_user_acts or len(system or ()) > self._most_system_acts:
            limits = f"{self._most_user_acts} user acts or {self._most_system_acts} system acts"
            raise InputError(f"A turn is over the limit of {limits}.")
        self._turns.append((row, len(user), -1 if system is None else len(system)))
        self._acts += [(act, 0) for act in user]
        self._acts += system or ()

    def replay(self) -> tuple[Observations, NDArray[np.int32]]:
        """The observation and the cues after each user turn."""
        world = self.batch.world
        turns = np.array(self._turns, np.int64).reshape(-1, 3)
        acts = np.array(self._acts, np.int64).reshape(-1, 2)
        observations = np.empty((len(turns), len(world.vocabulary.features)), np.int8)
        cues = np.empty(len(turns), np.int32)
        engine.replay(world.memory, self.batch.memory, turns, acts, observations, cues)
        self._turns = []
        self._acts = []
        return observations, cues


class Listener:
    """Encodes what people said, with their values mapped to the database's own spelling."""

    def __init__(self, batch: Batch) -> None:
        self._world = batch.world
        self._lexicon = batch.lexicon
        self._mentions = {domain.mention for domain in batch.world.tables.domains}
        self.encode = functools.cache(self._encode)
        self._known = functools.cache(self._known_values)

    def _known_values(self, domain: int, slot: int) -> dict[str, int]:
        named = self._world.ontology.domains[domain]
        if named.slots[slot] not in named.constraints or named.slots[slot].is_ordered:
            return {}
        values = np.unique(self._world.column(domain, slot)).tolist()
        return {self._lexicon.decode(value).lower(): value for value in values if value != v.UNKNOWN}

    def _encode(self, act: Act) -> int | None:
        kind = self._world.ontology.parse(*act[:3])
        if kind is None:
            return None
        intent, domain, slot = kind
        value = self._lexicon.encode(act[3], (domain, slot))
        if is_real(domain) and holds_a_value(slot):
            value = self._as_known(domain, slot, value, self._lexicon.normalise(act[3]))
        return make_act(intent, domain, slot, value)

    def _as_known(self, domain: int, slot: int, value: int, text: str) -> int:
        known = self._known(domain, slot)
        if self._world.ontology.domains[domain].slots[slot].settings.amenity and text in _AMENITY_IMPLIED:
            return known.get("yes", value)
        if v.is_string(value) and value not in self._mentions and value not in known.values():
            return known.get(_closest(text, list(known)), value)
        return value

    def hear(self, acts: Sequence[Act]) -> list[int]:
        return [encoded for act in acts if (encoded := self.encode(act)) is not None]


def refers_back(world: World, text: str) -> bool:
    """As "the same day" does, unless that is one of the world's own values."""
    return "same" in text.lower().split() and not world.lexicon.knows(text)


def _closest(text: str, known: list[str]) -> str:
    overlapping = [other for other in known if f" {text} " in f" {other} " or f" {other} " in f" {text} "]
    most_edits = min(_MOST_EDITS, len(text) // 4)
    nearest = process.extractOne(text, known, scorer=Levenshtein.distance, score_cutoff=most_edits)
    return overlapping[0] if overlapping else nearest[0] if nearest else text


def entry_acts(ontology: Ontology, entries: Sequence[int]) -> list[tuple[int, int]]:
    """Vocabulary entries as the tracker takes them when their values weren't recorded."""
    acts = (ontology.acts[entry] for entry in entries)
    return [(make_act(act.intent, act.domain, act.slot, v.ANY), 0) for act in acts]


@dataclass
class ActCount:
    """How many acts one side of a corpus has, and which of them we have no place for."""

    total: int = 0
    lost: Counter[str] = field(default_factory=Counter)

    def keep(self, acts: Sequence[Act], codes: Sequence[int | None]) -> list[int]:
        """The codes of the acts that have one."""
        self.total += len(acts)
        if None in codes:
            pairs = zip(acts, codes, strict=True)
            self.lost.update(f"{domain}-{intent}-{slot}" for (intent, domain, slot, _), code in pairs if code is None)
        return [code for code in codes if code is not None]


@dataclass
class ActCounts:
    user: ActCount = field(default_factory=ActCount)
    system: ActCount = field(default_factory=ActCount)


def vectorise(world: World, dialogs: Sequence[CorpusDialog], counts: ActCounts | None = None) -> Examples:
    """Every annotated system turn of a corpus. Acts outside the vocabulary are left out, and noted in `counts`."""
    counts = counts or ActCounts()
    starts = range(0, len(dialogs), DIALOGS_AT_ONCE)
    blocks = [_vectorise(world, dialogs[start : start + DIALOGS_AT_ONCE], start, counts) for start in starts]
    return Examples.join(blocks)


def _vectorise(world: World, dialogs: Sequence[CorpusDialog], first_number: int, counts: ActCounts) -> Examples:
    recording = Recording(world, len(dialogs))
    listener = Listener(recording.batch)
    ontology = world.ontology
    refusing = [domain for domain in ontology.domains if domain.details and domain.settings.goals.refusal_rate]
    numbers: list[int] = []
    taken: list[int] = []
    for row, dialog in enumerate(dialogs):
        for domain in refusing:
            parts = dialog.goal.get(domain.name) or {}
            write_refusal(recording.batch.dialog(row).domains[domain.number], recording.batch.lexicon, domain, parts)
        for user, system in dialog.turns:
            heard = counts.user.keep(user, [listener.encode(act) for act in user])
            entries = counts.system.keep(system, ontology.spoken_entries(system))
            recording.add_turn(row, heard, entry_acts(ontology, entries))
            taken += [len(numbers) * len(ontology.acts) + entry for entry in entries]
            numbers.append(first_number + row)
    actions = np.zeros((len(numbers), len(ontology.acts)), np.int8)
    actions.reshape(-1)[taken] = 1
    return Examples(recording.replay()[0], actions, np.array(numbers, np.int64)).select(
        np.flatnonzero(actions.any(axis=1))
    )
