"""Recorded dialogs, passed through the same tracker and ledger as simulated ones."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from backchannel.data import ontology as o
from backchannel.data.corpus import Act, CorpusDialog
from backchannel.data.vocabulary import N_ACTS, find_spoken_acts
from backchannel.errors import InputError
from backchannel.simulator import engine
from backchannel.simulator import values as v
from backchannel.simulator.acts import ACT_KINDS, domain_of, parse_kind, slot_of, with_value
from backchannel.simulator.batch import Batch
from backchannel.simulator.goals import write_refusal
from backchannel.simulator.observation import N_FEATURES
from backchannel.simulator.state import MAX_USER_ACTS, Array
from backchannel.simulator.world import World

DIALOGS_AT_ONCE = 512
_MOST_EDITS = 2


@dataclass(frozen=True)
class Examples:
    """Labelled system turns."""

    observations: Array
    actions: Array
    dialogs: Array
    """The number of each turn's dialog."""

    def __len__(self) -> int:
        return len(self.dialogs)

    def select(self, rows: Array) -> "Examples":
        return Examples(self.observations[rows], self.actions[rows], self.dialogs[rows])

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        columns = zip(*((part.observations, part.actions, part.dialogs) for part in parts), strict=True)
        return Examples(*map(np.concatenate, columns))


class Recording:
    """Collects turns for a batch of blank dialogs, then replays them all in one call."""

    def __init__(self, world: World, n_dialogs: int) -> None:
        self.batch = Batch(world, n_dialogs)
        self._turns: list[tuple[int, int, int]] = []
        self._acts: list[tuple[int, int]] = []

    def add_turn(self, row: int, user: list[int], system: list[tuple[int, int]] | None) -> None:
        """Each system act comes with the slots that its value is well formed for."""
        if len(user) > MAX_USER_ACTS or len(system or ()) > N_ACTS:
            raise InputError(f"A turn is over the limit of {MAX_USER_ACTS} user acts or {N_ACTS} system acts.")
        self._turns.append((row, len(user), -1 if system is None else len(system)))
        self._acts += [(act, 0) for act in user]
        self._acts += system or ()

    def replay(self) -> tuple[Array, Array]:
        """The observation and the cues after each user turn."""
        turns, acts = np.array(self._turns, np.int64).reshape(-1, 3), np.array(self._acts, np.int64).reshape(-1, 2)
        observations, cues = np.empty((len(turns), N_FEATURES), np.int8), np.empty(len(turns), np.int32)
        engine.replay(self.batch.world.record, self.batch.dialogs, turns, acts, observations, cues)
        self._turns, self._acts = [], []
        return observations, cues


cached_kind = functools.lru_cache(maxsize=4096)(parse_kind)


class Listener:
    """Encodes what people said, with their values mapped to the database's own spelling."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.encode = functools.cache(self._encode)
        self._known = functools.cache(self._known_values)

    def _known_values(self, domain: int, slot: int) -> dict[str, int]:
        searched = domain < o.N_DOMAINS and slot in o.SEARCH_SLOTS[domain] and slot not in (o.LEAVE, o.ARRIVE)
        values = np.unique(self._batch.world.table(domain)[:, slot]).tolist() if searched else []
        return {self._batch.lexicon.decode(value).lower(): value for value in values if value != v.UNKNOWN}

    def _encode(self, act: Act) -> int | None:
        kind = cached_kind(*act[:3])
        if kind is None:
            return None
        slot, value = slot_of(kind), self._batch.lexicon.encode(act[3])
        known = self._known(domain_of(kind), slot)
        if slot in (o.INTERNET, o.PARKING) and v.normalise(act[3]) in ("none", "free"):
            value = known.get("yes", value)
        elif value >= v.FIRST_STRING and value not in known.values():
            value = known.get(_closest(v.normalise(act[3]), list(known)), value)
        return with_value(kind, value)

    def hear(self, acts: Sequence[Act]) -> list[int]:
        return [encoded for act in acts if (encoded := self.encode(act)) is not None]


def _closest(text: str, known: list[str]) -> str:
    overlapping = [other for other in known if f" {text} " in f" {other} " or f" {other} " in f" {text} "]
    most_edits = min(_MOST_EDITS, len(text) // 4)
    nearest = process.extractOne(text, known, scorer=Levenshtein.distance, score_cutoff=most_edits)
    return overlapping[0] if overlapping else nearest[0] if nearest else text


def entry_acts(entries: Sequence[int]) -> list[tuple[int, int]]:
    """Vocabulary entries as the tracker takes them when their values weren't recorded."""
    return [(with_value(int(ACT_KINDS[entry]), v.ANY), 0) for entry in entries]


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
    numbers: list[int] = []
    taken: list[int] = []
    for row, dialog in enumerate(dialogs):
        for domain in (o.HOTEL, o.RESTAURANT):
            parts = dialog.goal.get(o.DOMAINS[domain]) or {}
            write_refusal(recording.batch.dialogs[row], recording.batch.lexicon, domain, parts)
        for user, system in dialog.turns:
            heard = counts.user.keep(user, [listener.encode(act) for act in user])
            entries = counts.system.keep(system, find_spoken_acts(system))
            recording.add_turn(row, heard, entry_acts(entries))
            taken += [len(numbers) * N_ACTS + entry for entry in entries]
            numbers.append(first_number + row)
    actions = np.zeros((len(numbers), N_ACTS), np.int8)
    actions.reshape(-1)[taken] = 1
    return Examples(recording.replay()[0], actions, np.array(numbers, np.int64)).select(actions.any(axis=1))
