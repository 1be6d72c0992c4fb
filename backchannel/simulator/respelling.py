"""Putting a transcript's values into the database's spelling, since compiled code compares them exactly."""

import functools

import numpy as np

from backchannel.data.quantities import clock_text
from backchannel.language.spelling import spelling_key
from backchannel.language.times import read_time
from backchannel.simulator import values as v
from backchannel.simulator.acts import holds_a_value, is_real
from backchannel.simulator.batch import Batch
from backchannel.simulator.goals import encode_answer
from backchannel.simulator.lowering import members
from backchannel.simulator.state import Dialog, DomainState


class Respeller:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._world = batch.world
        self.key = functools.cache(self._key)
        self.wish = functools.cache(self._wish)
        self._known = functools.cache(self._known_values)

    def _key(self, domain: int, slot: int, value: int) -> str | int:
        """Marks such as "unknown" are only ever themselves."""
        if value <= v.ANY or not holds_a_value(slot):
            return value
        settings = self._world.ontology.domain(domain).slots[slot].settings
        return spelling_key(settings, self._batch.lexicon.decode(value, (domain, slot)))

    def _known_values(self, domain: int, slot: int) -> tuple[set[int], dict[str | int, int]]:
        """The slot's own values, and the first of them for each key."""
        table = self._world.tables.domains[domain].slots[slot]
        values = np.union1d(table.cells.array(), table.values.array()).tolist()
        return set(values), {self._key(domain, slot, value): value for value in reversed(values)}

    def _among_known(self, domain: int, slot: int, value: int) -> int:
        values, by_key = self._known(domain, slot)
        return value if value in values else by_key.get(self.key(domain, slot, value), value)

    def _wish(self, domain: int, slot: int, value: int) -> int:
        """A constraint or a booking detail."""
        lexicon = self._batch.lexicon
        if not (v.is_string(value) and is_real(domain) and holds_a_value(slot)):
            return value
        spelling = self._world.ontology.domains[domain].slots[slot].settings.spelling
        if spelling == "time":
            minutes = read_time(lexicon.decode(value))
            return value if minutes is None else lexicon.encode(clock_text(minutes))
        if spelling == "count":
            return lexicon.encode(str(self.key(domain, slot, value)))
        return self._among_known(domain, slot, value)

    def respell_wishes(self, dialog: Dialog) -> None:
        for domain in members(dialog.in_goal):
            state = dialog.domains[domain]
            for slot in members(state.constraints | state.details):
                state.wanted[slot] = self.wish(domain, slot, state.wanted[slot])

    def respell_answers(self, state: DomainState, domain: int) -> None:
        """Spell them as the entity does that they will be judged by: entities may spell one value differently."""
        if not self._world.n_rows(domain):
            self._respell_invented(state, domain)
            return
        rows = self._world.find(domain, state.wanted.array())
        if state.details and state.booked_row in rows:
            rows = np.array([state.booked_row])
        if not len(rows):
            return
        is_true = {}
        for slot in members(state.answered):
            truths, positions = np.unique(self._world.column(domain, slot)[rows], return_inverse=True)
            verdicts = [self._is_true(domain, slot, state.answers[slot], truth) for truth in truths.tolist()]
            is_true[slot] = np.array(verdicts)[positions]
        best = np.argmax(np.sum(list(is_true.values()), axis=0))
        for slot, by_row in is_true.items():
            if by_row[best]:
                state.answers[slot] = int(self._world.column(domain, slot)[rows[best]])

    def _is_true(self, domain: int, slot: int, answer: int, truth: int) -> bool:
        if truth == v.UNKNOWN:
            return v.NONE <= answer <= v.ASKED
        return self.key(domain, slot, answer) == self.key(domain, slot, truth)

    def _respell_invented(self, state: DomainState, number: int) -> None:
        domain = self._world.ontology.domains[number]
        for slot in members(state.answered):
            answer = state.answers[slot]
            if domain.slots[slot].settings.digits and answer > v.ANY:
                state.answers[slot] = encode_answer(self._batch, domain, slot, str(self.key(number, slot, answer)))
            else:
                state.answers[slot] = self._among_known(number, slot, answer)
