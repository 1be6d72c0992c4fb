"""Judging anyone's transcripts, with the code that judges simulated dialogs."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Ontology
from backchannel.errors import InputError
from backchannel.simulator import values as v
from backchannel.simulator.acts import (
    domain_of,
    holds_a_value,
    intent_of,
    is_real,
    make_act,
    resolve,
    slot_of,
    states_a_value,
    value_of,
    with_value,
)
from backchannel.simulator.batch import require_scoring
from backchannel.simulator.formats import fitting_slots
from backchannel.simulator.goals import encode_answer, write_final_goal
from backchannel.simulator.lowering import members
from backchannel.simulator.recorded import DIALOGS_AT_ONCE, Recording, refers_back
from backchannel.simulator.respelling import Respeller
from backchannel.simulator.state import WRONG_ANSWER, Dialog, Verdicts
from backchannel.simulator.world import World


def read_acts(turn: Any, side: str) -> list[Act]:
    acts = turn.get(side) if isinstance(turn, Mapping) else None
    if not isinstance(acts, list | tuple) or not all(isinstance(act, list | tuple) and len(act) == 4 for act in acts):
        raise InputError(f'Each turn needs "{side}", a list of [intent, domain, slot, value] acts.')
    return [(str(intent), str(domain), str(slot), str(value)) for intent, domain, slot, value in acts]


def known_kind(ontology: Ontology, act: Act) -> int:
    """The act without its value."""
    kind = ontology.parse(*act[:3])
    if kind is None:
        raise InputError(f"The act {list(act)} has an intent, domain or slot that the schema doesn't, in that order.")
    return make_act(*kind, v.EMPTY)


def judge_transcripts(world: World, transcripts: Iterable[tuple[str, Any]], scoring: str) -> Iterator[Verdicts]:
    """Verdicts, a block at a time. Each transcript comes with the words that say where it is, for errors."""
    require_scoring(world, scoring)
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
        self._world = world
        self._scoring = scoring
        self._recording = Recording(world, DIALOGS_AT_ONCE)
        self._batch = self._recording.batch
        self._encode = functools.cache(self._encode_act)
        self._respeller = Respeller(self._batch)

    def judge(self) -> Verdicts:
        self._recording.replay()
        rows = np.arange(self.size)
        verdicts = self._batch.judge(rows, self._scoring)
        if self._scoring != "strict":  # the published scorings keep their own ways of comparing values
            return verdicts
        for row, domain in np.argwhere(verdicts["domains"] == WRONG_ANSWER).tolist():
            self._respeller.respell_answers(self._batch.dialog(row).domains[domain], domain)
        return self._batch.judge(rows, self._scoring)

    def _encode_act(self, act: Act) -> tuple[int, int]:
        """With the slots that its value is well formed for."""
        kind = known_kind(self._world.ontology, act)
        value = encode_answer(self._batch, self._world.ontology.domain(domain_of(kind)), slot_of(kind), act[3])
        return with_value(kind, value), fitting_slots(act[3])

    def _encode_user_act(self, dialog: Dialog, act: Act) -> int:
        encoded = self._encode(act)[0]
        domain = domain_of(encoded)
        slot = slot_of(encoded)
        value = value_of(encoded)
        if is_real(domain) and holds_a_value(slot) and refers_back(self._world, act[3]):
            value = dialog.domains[domain].wanted[slot]
        elif self._scoring == "strict":
            value = self._respeller.wish(domain, slot, value)
        return make_act(intent_of(encoded), domain, slot, value)

    def add(self, transcript: Any) -> None:
        if (
            not isinstance(transcript, Mapping)
            or "final_goal" not in transcript
            or not isinstance(transcript.get("turns"), list)
        ):
            raise InputError('A transcript is an object with a "final_goal" and a list of "turns".')
        dialog = self._batch.dialog(self.size)
        write_final_goal(self._batch, dialog, transcript["final_goal"], unquote=self._scoring == "strict")
        if self._scoring == "strict":
            self._respeller.respell_wishes(dialog)
        spoken: set[int] = set()
        for number, turn in enumerate(transcript["turns"], start=1):
            user = [self._encode_user_act(dialog, act) for act in read_acts(turn, "user_acts")]
            has_left = number == len(transcript["turns"]) and any(intent_of(act) == da.BYE for act in user)
            system = None if has_left else [self._encode(act) for act in read_acts(turn, "system_acts")]
            self._recording.add_turn(self.size, user, system)
            spoken.update(act for act, _ in system or ())
        if self._scoring == "strict":
            self._void_unspoken_answers(dialog, spoken)
        self.size += 1

    def _void_unspoken_answers(self, dialog: Dialog, spoken: set[int]) -> None:
        """An answer in the final goal counts only if the system really gave it."""
        key = self._respeller.key
        stated = [act for act in spoken if states_a_value(intent_of(act)) or intent_of(act) == da.SELECT]
        for domain in members(dialog.in_goal):
            state = dialog.domains[domain]
            acts = [resolve(self._world.tables, act, domain) for act in stated] if state.answered else []
            for slot in members(state.answered):
                given = (value_of(act) for act in acts if domain_of(act) == domain and slot_of(act) == slot)
                if key(domain, slot, state.answers[slot]) not in (key(domain, slot, value) for value in given):
                    state.answers[slot] = v.ANY
