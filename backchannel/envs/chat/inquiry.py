"""One domain of the user's goal: what the user wants there, and what it has learned so far."""

from collections.abc import Sequence

from backchannel.envs.chat.catalog import Catalog, Cells
from backchannel.envs.chat.desk import NO_SUCH_VALUE, Booking, Desk
from backchannel.envs.chat.outcome import Fault
from backchannel.language.names import listed
from backchannel.language.reading.terms import amount_of, key_of, terms
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.bits import mask_of
from backchannel.simulator.chat.turns import unmet_constraints
from backchannel.simulator.lowering import members
from backchannel.simulator.user import contradicts

Rows = Sequence[int]


class Inquiry:
    """Each set of slots is a bit mask. A domain with no table has one entity, in row 0."""

    def __init__(self, catalog: Catalog, batch: Batch, desk: Desk) -> None:
        self.catalog = catalog
        self.number = catalog.domain.number
        self.desk = desk
        self._batch = batch
        self._invented = () if catalog.n_rows else desk.invented_cells(catalog)
        self._state = state = desk.states[self.number]
        self.constraints = state.constraints
        self.requests = state.requests
        self.details = state.details
        self.connects = bool(catalog.ends) and state.connects
        self.belief: Sequence[int] = state.belief.array().data
        """What the user has said so far. It follows the dialog."""

        self.subject: Rows = ()
        """The entity that "it" refers to: several rows, while nothing said tells them apart."""
        self.is_subject_sure = False
        self.is_subject_named = False
        self.answered = 0
        """The requested slots whose values the user was told, all true of the subject."""
        self.mentioned = 0
        self.strays: set[int] = set()
        """Entities that were listed with answers, although they aren't what the user asked for."""
        self.booking: Booking | None = None
        """The one that the user wanted, once it is made."""
        self.falsehoods: dict[int, Fault] = {}
        """By slot, or REF: those that the agent hasn't put right."""
        self.doubted: set[int] = set()
        """The slots, or REF, that the agent has ever given a false value for."""
        self._occasions: set[object] = set()

    @property
    def wanted(self) -> Sequence[int]:
        return self._state.wanted.array().data

    def is_first(self, occasion: object) -> bool:
        """Whether this is the first time that it comes up."""
        is_new = occasion not in self._occasions
        self._occasions.add(occasion)
        return is_new

    def cells(self, row: int) -> Cells:
        return self._invented or self.catalog.cells(row)

    def is_shown(self, row: int) -> bool:
        return row in self.desk.shown.get(self.number, ())

    def unmet(self, row: int) -> tuple[int, int]:
        """The constraints that an entity fails: of the goal, and of those stated so far."""
        if self.catalog.n_rows:
            return unmet_constraints(self._batch.world.memory, self._batch.memory, self.number, row)
        order = self.desk.orders.get(self.number)
        if order is None:
            return 0, 0
        unmet = self.unmet_by(order)
        unmet_so_far = mask_of(slot for slot in members(unmet) if self.belief[slot] == self.wanted[slot])
        wrong_ends = self._wrong_ends(order) if self.connects else 0
        return unmet | wrong_ends, unmet_so_far | wrong_ends

    def _wrong_ends(self, order: Cells) -> int:
        """Of a trip between two of the user's places, whose names aren't among its constraints."""
        given = (slot for slot in members(self.catalog.ends) if v.EMPTY not in (order[slot], self.belief[slot]))
        differing = (slot for slot in given if order[slot] != self.belief[slot])
        return mask_of(slot for slot in differing if self._said(slot) not in self.catalog.unnamed_places)

    def _said(self, slot: int) -> str:
        return self._batch.lexicon.decode(self.belief[slot], (self.number, slot))

    def amounts(self) -> list[float]:
        """The numbers among the booking's details that the user has given."""
        given = (self._said(slot) for slot in members(self.details) if self.belief[slot] != v.EMPTY)
        return [amount for text in given if (amount := amount_of(key_of(terms(text))))]

    def unmet_by(self, order: Cells) -> int:
        """The constraints that a call lacks or contradicts, in a domain with no table."""
        wanted = self.wanted
        unmet = 0
        for slot in members(self.constraints):
            if order[slot] != wanted[slot]:
                table = self._batch.world.tables.domains[self.number].slots[slot]
                if not v.is_ordered(order[slot]) or contradicts(table, order[slot], wanted[slot]):
                    unmet |= 1 << slot
        return unmet

    def fits(self, row: int) -> bool:
        return not self.unmet(row)[0]

    def settle(self, rows: Rows, is_sure: bool, is_named: bool) -> None:
        """Answers that aren't true of the new subject no longer count."""
        is_same = rows[0] in self.subject
        if self.answered and rows[0] != self.subject[0]:
            before = self.cells(self.subject[0])
            now = self.cells(rows[0])
            self.answered = mask_of(slot for slot in members(self.answered) if before[slot] == now[slot])
        self.is_subject_sure = is_sure or (is_same and self.is_subject_sure)
        self.is_subject_named = is_named or (is_same and self.is_subject_named)
        self.subject = rows

    def forget_subject(self) -> None:
        self.subject = ()
        self.is_subject_sure = False
        self.is_subject_named = False
        self.answered = 0

    def reconsider(self) -> None:
        """After the user has changed its wishes."""
        rows = [row for row in self.subject if not self.unmet(row)[1]] if self.catalog.n_rows else self.subject
        if rows:
            self.settle(rows, is_sure=False, is_named=False)
            self.is_subject_sure = self.is_subject_named
        else:
            self.forget_subject()

    def called(self, row: int) -> str:
        return self.catalog.name(row) or f"the {self.catalog.noun}"

    def nouns(self, slots: int) -> str:
        return listed([self.catalog.slot_noun(slot) for slot in members(slots)])

    def difference(self, slots: int, values: Cells) -> str:
        """How the first of these slots differs from the user's wish."""
        slot = next(members(slots))
        place = self.number, slot
        decode = self._batch.lexicon.decode
        given = "something else" if values[slot] in (v.EMPTY, NO_SUCH_VALUE) else decode(values[slot], place)
        wish = self.wanted[slot] if self.belief[slot] in (v.EMPTY, values[slot]) else self.belief[slot]
        return f"with {given} as the {self.catalog.slot_noun(slot)}; the user wanted {decode(wish, place)}"
