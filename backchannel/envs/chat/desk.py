"""Carrying out one episode's tool calls, and remembering what they showed and booked."""

import base64
import hashlib
from typing import Any, NamedTuple

import msgspec

from backchannel.data.entities import cell_text
from backchannel.data.ontology import Slot
from backchannel.envs.chat.catalog import Catalog, Cells
from backchannel.envs.chat.tools import MOST_RESULTS, Signature
from backchannel.envs.chat.world import ChatWorld
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.chat.turns import invented_cell
from backchannel.simulator.lowering import members

Result = dict[str, Any]
Arguments = dict[Slot, str]

_ID_PREFIX = "row"
NO_SUCH_VALUE = v.FIRST_NUMBER - 1
_LONGEST_QUOTE = 80


class Booking(NamedTuple):
    domain: int
    row: int
    """0 in a domain with no table."""
    values: Cells
    """Its details and, with no table, its constraints."""
    reference: str


class _BadCallError(Exception):
    """Its message goes to the agent, as the call's result."""


class Desk:
    def __init__(self, chat: ChatWorld, batch: Batch, key: int) -> None:
        self._chat = chat
        self._batch = batch
        self._key = key
        self.states = batch.dialog(0).domains
        self.shown: dict[int, dict[int, None]] = {}
        """By domain: the rows that searches returned."""
        self.latest: dict[int, tuple[int, ...]] = {}
        """By domain: the rows of the latest search that found any."""
        self.orders: dict[int, Cells] = {}
        """By domain with no table: the constraints of the latest call."""
        self.bookings: list[Booking] = []
        self.begin_turn()

    def begin_turn(self) -> None:
        self.searched: set[int] = set()
        self.found_nothing: set[int] = set()
        self.refused: set[int] = set()
        self.errors: list[str] = []

    def call(self, name: str, arguments: str) -> str:
        """The result, as JSON."""
        try:
            result = self._carry_out(name, arguments)
        except _BadCallError as error:
            self.errors.append(f"called {_quoted(name)} wrongly: {error}")
            result = {"error": str(error)}
        return msgspec.json.encode(result).decode()

    def _carry_out(self, name: str, arguments: str) -> Result:
        signatures = self._chat.signatures
        signature = signatures.get(name)
        if signature is None:
            raise _BadCallError(f"There is no tool {_quoted(name)}. The tools are: {', '.join(signatures)}.")
        given = _parse(arguments)
        entity_id = given.pop(signature.id_name, None) if signature.id_name else None
        catalog = self._chat.catalog(signature.domain.number)
        slots = _by_slot(signature, given)
        values = self._values(catalog, slots)
        if signature.books:
            return self._book(signature, catalog, slots, values, entity_id)
        return (
            self._find(signature, catalog, values, entity_id) if catalog.n_rows else self._order(catalog, slots, values)
        )

    def _values(self, catalog: Catalog, arguments: Arguments) -> list[int]:
        values = [v.EMPTY] * len(catalog.domain.slots)
        for slot, text in arguments.items():
            value = catalog.known_value(slot, text)
            if value is None and slot.is_ordered:
                notation = catalog.wording.slot(catalog.domain, slot).notation
                example = f" Write it like {notation.example}." if notation else ""
                raise _BadCallError(f"{slot.name} can't be {_quoted(text)}.{example}")
            values[slot.number] = self._own_value(catalog, slot, text) if value is None else value
        return values

    def _own_value(self, catalog: Catalog, slot: Slot, text: str) -> int:
        """A place, or a value that only a fixed goal has, is known by what the user said."""
        number = catalog.domain.number
        stated = self.states[number].belief[slot.number]
        said = self._batch.lexicon.decode(stated, (number, slot.number))
        return stated if stated > v.ANY and catalog.book.spells(slot, text, said) else NO_SUCH_VALUE

    def _find(self, signature: Signature, catalog: Catalog, values: list[int], entity_id: object) -> Result:
        number = catalog.domain.number
        for slot in catalog.domain.details:
            values[slot.number] = v.EMPTY
        count, rows = catalog.find(tuple(values), MOST_RESULTS)
        if entity_id:
            rows = (_row_of(catalog, entity_id),)
            count = 1
        self.searched.add(number)
        if not rows:
            self.found_nothing.add(number)
            return {"count": 0, "results": []}
        self.latest[number] = rows
        self.shown.setdefault(number, {}).update(dict.fromkeys(rows))
        results = [catalog.facts(row) for row in rows]
        if signature.id_name:
            pairs = zip(rows, results, strict=True)
            results = [{signature.id_name: f"{_ID_PREFIX}{row + 1}", **facts} for row, facts in pairs]
        return {"count": count, "results": results}

    def invented_cells(self, catalog: Catalog) -> Cells:
        """The one entity of a domain with no table."""
        domain = catalog.domain
        cells = [v.EMPTY] * len(domain.slots)
        for slot in domain.requests:
            if slot not in domain.constraints:
                cells[slot.number] = invented_cell(
                    self._batch.world.memory, self._batch.memory, domain.number, slot.number
                )
        return tuple(cells)

    def _order(self, catalog: Catalog, arguments: Arguments, values: list[int]) -> Result:
        number = catalog.domain.number
        self.searched.add(number)
        self.shown[number] = {0: None}
        self.orders[number] = tuple(values)
        facts = {slot.name: text for slot, text in arguments.items() if values[slot.number] != v.EMPTY}
        for slot, value in zip(catalog.domain.slots, self.invented_cells(catalog), strict=True):
            if value != v.EMPTY:
                facts[slot.name] = catalog.text(slot.number, value)
        return {"count": 1, "results": [facts]}

    def _book(
        self, signature: Signature, catalog: Catalog, arguments: Arguments, values: list[int], entity_id: object
    ) -> Result:
        domain = catalog.domain
        missing = [slot.name for slot in signature.required if values[slot.number] == v.EMPTY]
        if signature.id_name and not entity_id:
            missing.insert(0, signature.id_name)
        if missing:
            raise _BadCallError(f"These arguments are missing: {', '.join(missing)}.")
        for slot in domain.details:
            if values[slot.number] == NO_SUCH_VALUE:
                raise _BadCallError(f"{slot.name} can't be {_quoted(arguments[slot])}.")
        row = 0
        if catalog.n_rows:
            row = self._named_row(signature, catalog, values) if signature.handle else _row_of(catalog, entity_id)
            values = [
                value if slot in domain.details else v.EMPTY for slot, value in zip(domain.slots, values, strict=True)
            ]
        state = self.states[domain.number]
        refused_slots = state.refused_slots
        if refused_slots and all(values[slot] == state.refused[slot] for slot in members(refused_slots)):
            self.refused.add(domain.number)
            return {"error": "Nothing is available with these details."}
        booking = Booking(domain.number, row, tuple(values), self._reference(domain.number, row, values))
        if booking not in self.bookings:  # the same call again is the same booking
            self.bookings.append(booking)
        return {"reference": booking.reference}

    def _named_row(self, signature: Signature, catalog: Catalog, values: list[int]) -> int:
        """Of several with one name, it is the one that other arguments fit, or that was shown last."""
        assert signature.handle is not None
        number = catalog.domain.number
        rows = catalog.rows_with(signature.handle.number, values[signature.handle.number])
        if not rows:
            raise _BadCallError(f"No {catalog.noun} has that {signature.handle.name}. Take it from a search.")
        if len(rows) == 1:
            return rows[0]
        columns = [slot.number for slot in catalog.domain.attributes]

        def fit(row: int) -> tuple[int, bool, bool]:
            n_equal = sum(catalog.cells(row)[slot] == values[slot] for slot in columns)
            return n_equal, row in self.latest.get(number, ()), row in self.shown.get(number, ())

        return max((*(row for row in self.latest.get(number, ()) if row in rows), *rows), key=fit)

    def _reference(self, domain: int, row: int, values: list[int]) -> str:
        """Eight letters and digits that can't be guessed, and are the same in every run."""
        digest = hashlib.blake2b(repr((self._key, domain, row, values)).encode(), digest_size=7).digest()
        letters = base64.b32encode(digest[:5]).decode()
        return f"{chr(ord('A') + digest[5] % 26)}{letters[:3]}{2 + digest[6] % 8}{letters[3:6]}"


def _quoted(text: str) -> str:
    return repr(text[:_LONGEST_QUOTE])


def _parse(arguments: str) -> dict[str, Any]:
    try:
        given = msgspec.json.decode(arguments.strip() or "{}")
    except (msgspec.DecodeError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise _BadCallError("The arguments must be a JSON object.")
    return given


def _by_slot(signature: Signature, given: dict[str, Any]) -> Arguments:
    arguments = {}
    for name, value in given.items():
        if value is None:
            continue
        slot = signature.accepted.get(name) or signature.domain.find_slot(name)
        if slot is None or (name not in signature.accepted and slot not in signature.accepted.values()):
            known = ", ".join(signature.arguments) or "none"
            raise _BadCallError(f"There is no argument {_quoted(name)}. The arguments are: {known}.")
        if isinstance(value, list | dict):
            raise _BadCallError(f"{name} must be one string.")
        arguments[slot] = value.strip() if isinstance(value, str) else cell_text(value)
    return arguments


def _row_of(catalog: Catalog, entity_id: object) -> int:
    digits = str(entity_id).strip().lower().removeprefix(_ID_PREFIX)
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= catalog.n_rows):
        raise _BadCallError(f"No {catalog.noun} has that id. Take it from a search.")
    return int(digits) - 1
