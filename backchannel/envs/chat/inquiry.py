"""One domain of the user's goal: which entity is spoken of, and which of the agent's statements are true of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from backchannel.envs.chat.catalog import Catalog, Cells
from backchannel.envs.chat.desk import Desk
from backchannel.language.reading import terms
from backchannel.language.reading.passages import Passage
from backchannel.language.reading.sentences import Mention
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.chat.turns import unmet_constraints
from backchannel.simulator.lowering import members
from backchannel.simulator.user import contradicts

Rows = Sequence[int]

_MOST_CANDIDATES = 1000
"""Of the entities that the agent may mean if it neither names nor looks up any."""
_FACTS_THAT_DESCRIBE = 2


@dataclass(slots=True)
class Account:
    """A passage, checked against the entity that it is about. Each set of slots is a bit mask."""

    passage: Passage
    rows: Rows
    """The entities that it fits equally well, the likeliest first."""
    is_sure: bool
    """Whether there is no doubt about which entity it is."""
    true: int = 0
    hedged: int = 0
    """Slots that it gives several values for."""
    claimed: int = 0
    """Slots that it gives any value for."""
    false: dict[int, Mention] = field(default_factory=dict)


class Inquiry:
    def __init__(
        self, catalog: Catalog, batch: Batch, desk: Desk, is_of_another: Callable[[int, Mention], bool]
    ) -> None:
        """`is_of_another` says whether a mention is a true value of a domain other than this one."""
        self.catalog = catalog
        self.number = catalog.domain.number
        self._memories = batch.world.memory, batch.memory
        self._tables = batch.world.tables
        self._desk = desk
        self._is_of_another = is_of_another
        state = batch.dialog(0).domains[self.number]
        self.constraints = state.constraints
        self.requests = state.requests
        self.details = state.details
        self.connects = state.connects
        self.wanted: Cells = tuple(state.wanted.array().tolist())
        self.belief = state.belief.array().data
        """What the user has said so far. It follows the dialog."""
        self._invented = () if catalog.n_rows else desk.invented_cells(catalog)
        self.subject: Rows = ()
        """The entity that "it" refers to: several rows, while nothing said tells them apart."""
        self.is_subject_sure = False
        self.is_subject_named = False
        self.answers: dict[int, int] = {}
        """The requested values that the user was told, all true of the subject."""
        self.mentioned = 0
        self.strays: set[int] = set()
        """Entities that were listed with answers, although they aren't what the user asked for."""

    def cells(self, row: int) -> Cells:
        return self._invented or self.catalog.cells(row)

    def unmet(self, row: int) -> tuple[int, int]:
        """The constraints that an entity fails: of the goal, and of those stated so far."""
        if self.catalog.n_rows:
            return unmet_constraints(*self._memories, self.number, row)
        order = self._desk.orders.get(self.number)
        unmet = 0 if order is None else self.unmet_by(order)
        return unmet, sum(1 << slot for slot in members(unmet) if self.belief[slot] == self.wanted[slot])

    def unmet_by(self, order: Cells) -> int:
        """The constraints that a call lacks or contradicts, in a domain with no table."""
        unmet = 0
        for slot in members(self.constraints):
            if order[slot] != self.wanted[slot]:
                table = self._tables.domains[self.number].slots[slot]
                if not v.is_ordered(order[slot]) or contradicts(table, order[slot], self.wanted[slot]):
                    unmet |= 1 << slot
        return unmet

    def fits(self, row: int) -> bool:
        return not self.unmet(row)[0]

    def is_shown(self, row: int) -> bool:
        return row in self._desk.shown[self.number]

    def settle(self, rows: Rows, is_sure: bool, is_named: bool) -> None:
        """Answers that aren't true of the new subject no longer count."""
        is_same = bool(self.subject) and rows[0] in self.subject
        self.is_subject_sure = is_sure or (is_same and self.is_subject_sure)
        self.is_subject_named = is_named or (is_same and self.is_subject_named)
        self.subject = rows
        if self.answers and not is_same:
            cells = self.cells(rows[0])
            self.answers = {slot: value for slot, value in self.answers.items() if cells[slot] == value}

    def forget_subject(self) -> None:
        self.subject = ()
        self.is_subject_sure = self.is_subject_named = False
        self.answers = {}

    def reconsider(self) -> None:
        """After the user has changed its wishes."""
        rows = [row for row in self.subject if not self.unmet(row)[1]] if self.catalog.n_rows else self.subject
        if rows:
            self.subject = rows
            self.is_subject_sure = self.is_subject_named
        else:
            self.forget_subject()

    def check(self, passage: Passage, asked: int) -> Account | None:
        """None if the passage is about no entity. `asked` are the slots that the user has asked for."""
        rows, is_sure = self._rows_of(passage)
        if not rows:
            return None
        account = Account(passage, rows, is_sure)
        cells = self.cells(rows[0])
        labelled = 0
        others = []
        for mention in (*passage.mentions, *passage.shared):
            true = mention.true_slots(cells)
            if not true:
                others.append(mention)
            elif mention.is_weak or (mention.is_tentative and not passage.name and not self.is_subject_sure):
                account.true |= true & (asked | self.catalog.book.identifying)
            else:
                account.true |= true
                labelled |= true if mention.is_labelled else 0
        if passage.name:
            account.true |= self.catalog.book.names
        account.claimed = account.true
        if others:
            self._weigh_rivals(account, others, labelled, asked)
        return account

    def _weigh_rivals(self, account: Account, others: list[Mention], labelled: int, asked: int) -> None:
        """Values that aren't the entity's: beside the true one they hedge, and without it they are false."""
        book = self.catalog.book
        for slot in members((self.requests | book.identifying) & ~book.names):
            own = 1 << slot
            rivals = [other for other in others if other.slots & own and not self._is_excused(other, account, slot)]
            if not rivals:
                continue
            account.claimed |= own
            is_plain_to_see = own & book.identifying != 0
            if account.true & own:
                is_clear = labelled & own and not is_plain_to_see and len(rivals) == 1
                if not is_clear or rivals[0].is_labelled or rivals[0].is_in_series:
                    account.hedged |= own
                continue
            for rival in rivals:
                is_answer = rival.slots == own and (is_plain_to_see or (own & asked and not rival.is_weak))
                is_certain = account.is_sure and not rival.is_tentative and rival not in account.passage.shared
                if (rival.is_labelled or is_answer) and (is_certain or (is_plain_to_see and not rival.values)):
                    account.false.setdefault(slot, rival)
        account.true &= ~account.hedged

    def _is_excused(self, mention: Mention, account: Account, slot: int) -> bool:
        """Whether a value that isn't the entity's has some other reason to be there."""
        if mention.is_weak and (not mention.values or mention.key in self.catalog.book.common_words):
            return True
        if mention.is_tentative and not account.true >> slot & 1 and mention.values:
            return True
        if self._is_echo(mention) or self._is_of_another(self.number, mention):
            return True
        return self._is_total(mention, self.catalog.text(slot, self.cells(account.rows[0])[slot]))

    def _is_total(self, mention: Mention, price: str) -> bool:
        """The price for all the tickets."""
        total = terms.amount_of(mention.key)
        each = terms.amount_of(terms.key_of(terms.terms(price)))
        if not total or not each:
            return False
        counts = (self.belief[slot] - v.FIRST_NUMBER for slot in members(self.details))
        return any(count > 1 and abs(count * each - total) < 0.005 for count in counts)

    def _is_echo(self, mention: Mention) -> bool:
        """Whether it repeats what the user said."""
        return mention.true_slots(self.belief) != 0 or (mention.key[0] == terms.TIME and self._is_time_said(mention))

    def _is_time_said(self, mention: Mention) -> bool:
        """A time such as the user's "after 09:15" need not be in the table."""
        minutes = int(mention.key[1:].removesuffix(terms.EITHER_HALF)) if mention.key[1:2].isdigit() else -1
        return v.FIRST_TIME + minutes in self.belief.tolist()

    def _rows_of(self, passage: Passage) -> tuple[Rows, bool]:
        catalog = self.catalog
        if not catalog.n_rows:
            return (0,), True
        if passage.name:
            assert catalog.book.name_slot is not None
            slot = catalog.book.name_slot.number
            rows = [row for value in passage.name.values.get(slot, ()) for row in catalog.rows_with(slot, value)]
            return (rows if len(rows) < 2 else self._best(rows, passage.mentions)[0]), True
        facts = [mention for mention in passage.mentions if mention.values and not self._is_echo(mention)]
        if self.subject and not passage.is_item:
            rows, n_true = self._best(self.subject, facts)
            n_false = len(facts) - n_true
            if not n_false or self.is_subject_named or (self.is_subject_sure and n_false < _FACTS_THAT_DESCRIBE):
                return rows, self.is_subject_sure
            others, n_true = self._search(facts)
            return (others, False) if n_true == len(facts) else (rows, self.is_subject_sure)
        rows, n_true = self._search(facts)
        return rows, n_true >= _FACTS_THAT_DESCRIBE or len(rows) == 1 == self._matches()[0]

    def _matches(self) -> tuple[int, Rows]:
        """Of the constraints that the user has stated."""
        constraints = self.catalog.searchable
        stated = tuple(value if constraints >> slot & 1 else v.EMPTY for slot, value in enumerate(self.belief))
        return self.catalog.find(stated, _MOST_CANDIDATES)

    def _search(self, facts: list[Mention]) -> tuple[Rows, int]:
        """Among the entities that the agent last looked up, or else among those that the user asked for."""
        rows, n_true = self._best(self._desk.latest.get(self.number, ()), facts)
        if n_true < len(facts) or not rows or self.unmet(rows[0])[1]:
            others, n_others = self._best(self._matches()[1], facts)
            if others and n_others >= n_true:
                return others, n_others
        return rows, n_true

    def _best(self, rows: Rows, mentions: list[Mention]) -> tuple[Rows, int]:
        """Those of which the most mentions are true, and how many are. The user gives the benefit of the doubt."""
        most = 0
        if mentions and rows:
            cells = self.catalog.cells
            counts = [0] * len(rows)
            for mention in mentions:
                counts = [n + (mention.true_slots(cells(row)) != 0) for n, row in zip(counts, rows, strict=True)]
            most = max(counts)
            rows = [row for row, count in zip(rows, counts, strict=True) if count == most]
        if len(rows) > 1 and not (self.fits(rows[0]) and self.is_shown(rows[0])):
            rows = sorted(rows, key=lambda row: (*map(bool, self.unmet(row)), not self.is_shown(row)))
        return rows, most

    def knows(self, mention: Mention) -> bool:
        """Whether the mention is a fact of an entity that the tools have shown, or one of the user's own wishes."""
        values = self.catalog.book.values.get(mention.key)
        if not values:
            return False
        known = (self.belief, *map(self.cells, self._desk.shown[self.number]))
        return any(cells[slot] in meanings for cells in known for slot, meanings in values.items())
