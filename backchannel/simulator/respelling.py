"""Putting a transcript's values into the database's spelling, since compiled code compares them exactly."""

import functools

import numpy as np

from backchannel.data import ontology as o
from backchannel.language.spelling import COUNT_SLOTS, TIME_SLOTS, spelling_key
from backchannel.language.times import clock_text, read_time
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.goals import encode_answer
from backchannel.simulator.state import Record


class Respeller:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.key = functools.cache(self._key)
        self.wish = functools.cache(self._wish)
        self._column = functools.cache(self._column_values)

    def _key(self, slot: int, value: int) -> str | int:
        """Marks such as "unknown" are only ever themselves."""
        return value if value <= v.ANY else spelling_key(slot, self._batch.lexicon.decode(value))

    def _column_values(self, domain: int, slot: int) -> list[int]:
        return np.unique(self._batch.world.table(domain)[:, slot]).tolist()

    def _among(self, slot: int, value: int, known: list[int]) -> int:
        if value in known:
            return value
        return next((other for other in known if self.key(slot, other) == self.key(slot, value)), value)

    def _wish(self, domain: int, slot: int, value: int) -> int:
        """A constraint or a booking detail."""
        lexicon = self._batch.lexicon
        if value < v.FIRST_STRING or domain >= o.N_DOMAINS or slot >= o.N_VALUE_SLOTS:
            return value
        if slot in TIME_SLOTS:
            minutes = read_time(lexicon.decode(value))
            return value if minutes is None else lexicon.encode(clock_text(minutes))
        if slot in COUNT_SLOTS:
            return lexicon.encode(str(self.key(slot, value)))
        return self._among(slot, value, self._column(domain, slot))

    def respell_wishes(self, dialog: Record) -> None:
        for domain, slot in np.argwhere(dialog["wanted"] >= v.FIRST_STRING).tolist():
            dialog["wanted"][domain, slot] = self.wish(domain, slot, int(dialog["wanted"][domain, slot]))

    def respell_answers(self, dialog: Record, domain: int) -> None:
        """Spell them as the entity does that they will be judged by: entities may spell one value differently."""
        if domain == o.TAXI:
            self._respell_taxi(dialog)
            return
        slots = o.slots_in(dialog["answered"][domain])
        answers = dialog["answers"][domain]
        constraints = o.slots_in(dialog["constraints"][domain])
        wanted = np.zeros_like(dialog["wanted"][domain])
        wanted[constraints] = dialog["wanted"][domain, constraints]
        rows = self._batch.world.find(domain, wanted).tolist()
        if dialog["details"][domain] and dialog["booked_row"][domain] in rows:
            rows = [dialog["booked_row"][domain]]
        given = answers[slots].tolist()
        best: dict[int, int] = {}
        for truths in self._batch.world.table(domain)[rows][:, slots].tolist():
            facts = zip(slots, given, truths, strict=True)
            right = {slot: truth for slot, answer, truth in facts if self._is_true(slot, answer, truth)}
            best = max(best, right, key=len)
        answers[list(best)] = list(best.values())

    def _is_true(self, slot: int, answer: int, truth: int) -> bool:
        if truth == v.UNKNOWN:
            return v.NONE <= answer <= v.ASKED
        return self.key(slot, answer) == self.key(slot, truth)

    def _respell_taxi(self, dialog: Record) -> None:
        answers = dialog["answers"][o.TAXI]
        world = self._batch.world.record[0]
        answers[o.CAR] = self._among(o.CAR, int(answers[o.CAR]), world["makes"][: world["n_makes"]].tolist())
        if answers[o.PHONE] > v.ANY:
            digits = str(self.key(o.PHONE, int(answers[o.PHONE])))
            answers[o.PHONE] = encode_answer(self._batch, o.TAXI, o.PHONE, digits)
