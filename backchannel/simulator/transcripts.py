"""Judging anyone's transcripts, with the code that judges simulated dialogs."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.corpus import Act
from backchannel.errors import InputError
from backchannel.simulator import values as v
from backchannel.simulator.acts import domain_of, intent_of, resolve, slot_of, states_a_value, value_of, with_value
from backchannel.simulator.formats import fitting_slots
from backchannel.simulator.goals import encode_answer, write_final_goal
from backchannel.simulator.recorded import DIALOGS_AT_ONCE, Recording, cached_kind
from backchannel.simulator.respelling import Respeller
from backchannel.simulator.state import WRONG_ANSWER, Array, Record
from backchannel.simulator.world import World


def read_acts(turn: Any, side: str) -> list[Act]:
    acts = turn.get(side) if isinstance(turn, Mapping) else None
    if not isinstance(acts, list | tuple) or not all(isinstance(act, list | tuple) and len(act) == 4 for act in acts):
        raise InputError(f'Each turn needs "{side}", a list of [intent, domain, slot, value] acts.')
    return [(str(intent), str(domain), str(slot), str(value)) for intent, domain, slot, value in acts]


def known_kind(act: Act) -> int:
    kind = cached_kind(*act[:3])
    if kind is None:
        raise InputError(f"The act {list(act)} has an intent, domain or slot that MultiWOZ doesn't, in that order.")
    return kind


def judge_transcripts(world: World, transcripts: Iterable[tuple[str, Any]], scoring: str) -> Iterator[Array]:
    """Verdicts, a block at a time. Each transcript comes with the words that say where it is, for errors."""
    remaining = iter(transcripts)
    while True:
        block = _Block(world, scoring)
        for where, transcript in itertools.islice(remaining, DIALOGS_AT_ONCE):
            try:
                block.add(transcript)
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
        if not block.size:
            return
        yield block.judge()


class _Block:
    def __init__(self, world: World, scoring: str) -> None:
        self.size = 0
        self._scoring = scoring
        self._recording = Recording(world, DIALOGS_AT_ONCE)
        self._batch = self._recording.batch
        self._encode = functools.cache(self._encode_act)
        self._respeller = Respeller(self._batch)

    def judge(self) -> Array:
        self._recording.replay()
        rows = np.arange(self.size)
        verdicts = self._batch.judge(rows, self._scoring)
        if self._scoring != "strict":  # the published scorings keep their own ways of comparing values
            return verdicts
        for row, domain in np.argwhere(verdicts["domains"] == WRONG_ANSWER).tolist():
            self._respeller.respell_answers(self._batch.dialogs[row], domain)
        return self._batch.judge(rows, self._scoring)

    def _encode_act(self, act: Act) -> tuple[int, int]:
        kind = known_kind(act)
        return with_value(kind, encode_answer(self._batch, domain_of(kind), slot_of(kind), act[3])), fitting_slots(
            act[3]
        )

    def _encode_user_act(self, dialog: Record, act: Act) -> int:
        kind = known_kind(act)
        if "same" in act[3].split() and domain_of(kind) < o.N_DOMAINS and slot_of(kind) < o.N_VALUE_SLOTS:
            return with_value(kind, int(dialog["wanted"][domain_of(kind), slot_of(kind)]))  # as in "the same day"
        encoded = self._encode(act)[0]
        if self._scoring != "strict":
            return encoded
        return with_value(kind, self._respeller.wish(domain_of(kind), slot_of(kind), value_of(encoded)))

    def add(self, transcript: Any) -> None:
        if (
            not isinstance(transcript, Mapping)
            or "final_goal" not in transcript
            or not isinstance(transcript.get("turns"), list)
        ):
            raise InputError('A transcript is an object with a "final_goal" and a list of "turns".')
        dialog = self._batch.dialogs[self.size]
        write_final_goal(self._batch, dialog, transcript["final_goal"], unquote=self._scoring == "strict")
        if self._scoring == "strict":
            self._respeller.respell_wishes(dialog)
        spoken: set[int] = set()
        for number, turn in enumerate(transcript["turns"], start=1):
            user = [self._encode_user_act(dialog, act) for act in read_acts(turn, "user_acts")]
            has_left = number == len(transcript["turns"]) and any(intent_of(act) == o.BYE for act in user)
            system = None if has_left else [self._encode(act) for act in read_acts(turn, "system_acts")]
            self._recording.add_turn(self.size, user, system)
            spoken.update(act for act, _ in system or ())
        if self._scoring == "strict":
            _void_unspoken_answers(dialog, spoken, self._respeller)
        self.size += 1


def _void_unspoken_answers(dialog: Record, spoken: set[int], respeller: Respeller) -> None:
    """An answer in the final goal counts only if the system really gave it."""
    answers = [resolve(act, o.TRAIN) for act in spoken if states_a_value(intent_of(act)) or intent_of(act) == o.SELECT]
    given = {(domain_of(act), slot_of(act), respeller.key(slot_of(act), value_of(act))) for act in answers}
    for domain, answered in enumerate(dialog["answered"].tolist()):
        for slot in o.slots_in(answered):
            if (domain, slot, respeller.key(slot, int(dialog["answers"][domain, slot]))) not in given:
                dialog["answers"][domain, slot] = v.ANY
