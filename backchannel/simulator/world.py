"""Turning a database into the record that compiled code searches."""

import functools
import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.database import Database, database_folder, read_database
from backchannel.data.town import build_town
from backchannel.errors import InputError
from backchannel.simulator import search, state
from backchannel.simulator import values as v
from backchannel.simulator.formats import fitting_slots
from backchannel.simulator.state import Array


@dataclass(frozen=True)
class World:
    """A database, ready for the simulator. It is shared between threads and never changed."""

    name: str
    checksum: str
    record: Array
    lexicon: v.Lexicon

    def table(self, domain: int) -> Array:
        first = self.record["first_row"][0, domain]
        return self.record["rows"][0, first : first + self.record["n_rows"][0, domain]]

    def find(self, domain: int, wanted: Array) -> Array:
        """The numbers of the rows that pass `wanted`, which has a value for each slot."""
        rows = np.empty(len(self.table(domain)), np.int32)
        return rows[: search.find_all(self.record, domain, wanted, rows)]

    def query(self, domain: str, constraints: Mapping[str, str]) -> list[int]:
        """The numbers of the rows that pass constraints such as {"area": "north"}."""
        lexicon, wanted = self.lexicon.fork(), np.zeros(o.N_VALUE_SLOTS, np.int32)
        for field, text in constraints.items():
            if field in o.FIELDS:
                wanted[o.FIELDS.index(field)] = lexicon.encode(text)
        return self.find(o.DOMAINS.index(domain), wanted).tolist()


def load_world(data: str) -> World:
    return _town() if data == "town" else build_world(data, read_database(database_folder(str(data))))


@functools.cache
def _town() -> World:
    return build_world("town", build_town())


def build_world(name: str, database: Database) -> World:
    n_rows = [len(database.tables[domain]) for domain in o.DOMAINS]
    if sum(n_rows) > v.MAX_ROWS or len(database.taxi_makes) > state.MAX_MAKES:
        raise InputError(f"{name} is over the limit of {v.MAX_ROWS:,} entities or {state.MAX_MAKES} makes of car.")
    record = np.zeros(1, state.WORLD)
    record["n_rows"], record["first_row"] = n_rows, np.cumsum([0, *n_rows[:-1]])
    world = World(name, hashlib.sha256(repr(database).encode()).hexdigest()[:16], record, v.Lexicon())
    _store_rows(world, database)
    _store_taxis(world, database.taxi_makes)
    if len(world.lexicon) > state.MAX_VALUES:
        raise InputError(f"{name} is over the limit of {state.MAX_VALUES - v.FIRST_STRING:,} different values.")
    _store_formats(world)
    index = _Index(world)
    for domain in range(o.N_DOMAINS):
        index.add_domain(domain)
    record["hub"] = Counter(world.table(o.TRAIN)[:, o.DEST].tolist()).most_common(1)[0][0]
    return world


def _store_rows(world: World, database: Database) -> None:
    encode = world.lexicon.encode
    for domain, name in enumerate(o.DOMAINS):
        table = world.table(domain)
        for slot in o.ATTRIBUTE_SLOTS[domain]:
            table[:, slot] = [encode(row.get(o.FIELDS[slot], "")) for row in database.tables[name]]
        table[table < v.FIRST_DAY] = v.UNKNOWN
    times = world.table(o.TRAIN)[:, [o.LEAVE, o.ARRIVE]]
    untimed = np.flatnonzero(((times < v.FIRST_TIME) | (times >= v.FIRST_NUMBER)).any(axis=1))
    if len(untimed):
        raise InputError(f"Train {untimed[0] + 1} of {world.name} needs a leaveAt and an arriveBy such as 09:30.")


def _store_taxis(world: World, makes: list[str]) -> None:
    world.record["n_makes"] = len(makes)
    world.record["makes"][0, : len(makes)] = [world.lexicon.encode(make) for make in makes]
    world.record["first_taxi_phone"] = len(world.lexicon)
    for index in range(state.N_TAXI_PHONES):
        digits = hashlib.sha256(bytes([index])).digest()[:11]
        world.lexicon.encode("".join(str(1 + digit % 9) for digit in digits))


def _store_formats(world: World) -> None:
    formats = world.record["formats"][0]
    formats[:] = fitting_slots("")
    for value in [*range(v.FIRST_DAY + len(o.DAYS)), *range(v.FIRST_TIME, v.FIRST_NUMBER + 10)]:
        formats[value] = fitting_slots(world.lexicon.decode(value))
    for value in range(v.FIRST_STRING, len(world.lexicon)):
        formats[value] = fitting_slots(world.lexicon.decode(value))


class _Index:
    """Fills in one bitset of rows for each value of each searched column."""

    def __init__(self, world: World) -> None:
        self._world, self._record = world, world.record[0]
        self._next_word = 1  # 0 means that no set is stored
        self._next_index = self._next_column = 1

    def add_domain(self, domain: int) -> None:
        table = self._world.table(domain)
        if not len(table):
            return
        self._record["all_rows_set"][domain] = self._store(np.ones((1, len(table)), bool))[0]
        for slot in (*o.SEARCH_SLOTS[domain], *((o.PRICE, o.FEE) if domain == o.ATTRACTION else ())):
            if slot in (o.LEAVE, o.ARRIVE):
                self._add_times(domain, slot, table)
            else:
                lacking = table[:, slot] == v.UNKNOWN
                values = np.unique(table[:, slot])
                self._add_column(domain, slot, values, self._store((values[:, None] == table[:, slot]) | lacking))
                self._record["lacking_set"][domain, slot] = self._store(lacking[None])[0]

    def _add_times(self, domain: int, slot: int, table: Array) -> None:
        bounds = np.arange(v.FIRST_TIME, v.FIRST_NUMBER)
        times = table[:, slot]
        if slot == o.ARRIVE:
            times = times + v.MINUTES_A_DAY * (times < table[:, o.LEAVE])
        else:
            times, bounds = -times, -bounds  # so that both pass when time <= bound
        steps = np.unique(np.append(times, bounds.min()))
        sets = self._store(times <= steps[:, None])
        self._add_column(domain, slot, np.abs(bounds), sets[np.searchsorted(steps, bounds, side="right") - 1])
        # What is not a clock time constrains nothing.
        self._record["lacking_set"][domain, slot] = self._record["all_rows_set"][domain]

    def _add_column(self, domain: int, slot: int, values: Array, sets: Array) -> None:
        index_of = self._record["index_of"]
        new = values[index_of[values] == 0]
        self._require_room(self._next_index + len(new) <= len(self._record["set_at"]))
        index_of[new] = self._next_index + np.arange(len(new))
        self._record["set_at"][index_of[values], self._next_column] = sets
        self._record["column_of"][domain, slot] = self._next_column
        self._next_index += len(new)
        self._next_column += 1

    def _store(self, members: Array) -> Array:
        padded = np.pad(members, [(0, 0), (0, -members.shape[1] % 64)])
        words = np.packbits(padded, axis=1, bitorder="little").view(np.int64)
        start, self._next_word = self._next_word, self._next_word + words.size
        self._require_room(self._next_word <= state.MAX_SET_WORDS)
        self._record["sets"][start : self._next_word] = words.ravel()
        return start + np.arange(len(words)) * words.shape[1]

    def _require_room(self, fits: bool) -> None:
        if not fits:
            raise InputError(f"{self._world.name} has too many different values to index. Use fewer entities.")
