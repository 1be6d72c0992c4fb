"""A schema with its rows, ready for the simulator."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backchannel.data.catalog import DIALOG_DATA
from backchannel.data.database import Database, database_digest, database_folder, read_database
from backchannel.data.entities import Table, read_table
from backchannel.data.features import Features
from backchannel.data.ontology import Ontology
from backchannel.data.problems import Problems
from backchannel.data.schema_checks import check_schema
from backchannel.data.schema_file import read_schema, schema_file_of
from backchannel.data.town import build_town
from backchannel.data.vocabulary import Vocabulary
from backchannel.simulator import search
from backchannel.simulator.cells import Cells, Values, check_keys, encode_cells
from backchannel.simulator.compiler import compile_world
from backchannel.simulator.formats import add_published_scorings
from backchannel.simulator.lexicon import Lexicon
from backchannel.simulator.state import verdict_dtype
from backchannel.simulator.structs import Memory
from backchannel.simulator.tables import WorldTable


@dataclass(frozen=True, eq=False)
class World:
    """It is shared between threads and never changed."""

    name: str
    checksum: str
    ontology: Ontology
    vocabulary: Vocabulary
    lexicon: Lexicon
    memory: Memory
    blank_dialog: Memory

    @property
    def tables(self) -> WorldTable:
        return WorldTable.at(self.memory)

    @property
    def is_multiwoz(self) -> bool:
        """Whether it has MultiWOZ's schema, as the town does."""
        return self.tables.has_published_scorings

    @functools.cached_property
    def verdict_dtype(self) -> np.dtype[np.void]:
        return verdict_dtype(len(self.ontology.domains))

    def n_rows(self, domain: int) -> int:
        return self.tables.domains[domain].n_rows

    def column(self, domain: int, slot: int) -> Values:
        """By row; empty if the slot is no column."""
        return self.tables.domains[domain].slots[slot].cells.array()

    def find(self, domain: int, wanted: Values) -> Values:
        """The numbers of the rows that pass `wanted`, which has a value for each slot, in the order of their ranks."""
        rows = np.empty((1, self.n_rows(domain)), np.int32)
        count = search.find_all(self.memory, domain, np.array([wanted], np.int32), rows) if rows.size else 0
        return rows[0, :count]

    def query(self, domain: str, constraints: Mapping[str, str]) -> list[int]:
        """The numbers of the rows that pass constraints such as {"area": "north"}."""
        lexicon = self.lexicon.fork()
        named = self.ontology.named(domain)
        wanted = np.zeros(len(named.slots), np.int32)
        for name, text in constraints.items():
            if slot := named.find_slot(name):
                wanted[slot.number] = lexicon.encode(text, (named.number, slot.number))
        return self.find(named.number, wanted).tolist()

    def entity(self, domain: str, row: int) -> dict[str, str]:
        """The facts of one row, as the system would state them."""
        named = self.ontology.named(domain)
        places = {slot.name: (named.number, slot.number) for slot in named.attributes}
        return {name: self.lexicon.decode(int(self.column(*place)[row]), place) for name, place in places.items()}


def load_world(data: str | Path) -> World:
    """From a data set's name, a folder with a schema.yaml, or dialog data in MultiWOZ's layout.

    A schema's problems are raised together, as a SchemaError.
    """
    data = str(data)
    if data == "town":
        return _town()
    if data not in DIALOG_DATA and (schema_file := schema_file_of(data)):
        return _load_schema(data, schema_file)
    folder = database_folder(data)
    return _database_world(data, folder, database_digest(folder))


@functools.lru_cache(maxsize=2)
def _database_world(name: str, folder: Path, _digest: bytes) -> World:
    """Compiling it takes as long as 100,000 dialogs, so it is kept for as long as its files stay the same."""
    return _multiwoz_world(name, read_database(folder))


@functools.cache
def _town() -> World:
    return _multiwoz_world("town", build_town())


def _multiwoz_world(name: str, database: Database) -> World:
    problems = Problems(name)
    ontology = check_schema(database.schema(), problems)
    tables = {domain.number: database.table(domain, name) for domain in ontology.domains if domain.has_table}
    cells = encode_cells(ontology, tables, problems)
    problems.raise_any()
    return _compile(name, database.checksum(), ontology, tables, cells, is_multiwoz=True)


def _load_schema(name: str, schema_file: Path) -> World:
    problems = Problems(str(schema_file))
    ontology = check_schema(read_schema(schema_file, problems), problems)
    tables = {}
    for domain in ontology.domains:
        if domain.has_table and (table := read_table(schema_file.parent, domain, problems)):
            tables[domain.number] = table
    cells = encode_cells(ontology, tables, problems)
    for number, table in tables.items():
        check_keys(ontology.domains[number], table, cells, problems)
    problems.raise_any()
    return _compile(name, _checksum(ontology, tables), ontology, tables, cells, is_multiwoz=False)


def _checksum(ontology: Ontology, tables: Mapping[int, Table]) -> str:
    """Of what the schema and its tables say, whatever their files' names and formats."""
    settings = ontology.schema.model_dump_json(exclude_defaults=True, exclude={"domains": {"__all__": {"table"}}})
    digest = hashlib.sha256(settings.encode())
    for table in tables.values():
        for column in table.columns.values():
            digest.update(json.dumps(column.texts).encode())
            digest.update(column.codes.astype("<i4").tobytes())
    return digest.hexdigest()[:16]


def _compile(
    name: str, checksum: str, ontology: Ontology, tables: Mapping[int, Table], cells: Cells, is_multiwoz: bool
) -> World:
    features = Features(ontology)
    n_rows = [tables[domain.number].n_rows if domain.has_table else 0 for domain in ontology.domains]
    compiled, blank_dialog = compile_world(ontology, features, cells, n_rows)
    if is_multiwoz:
        add_published_scorings(compiled, cells.lexicon)
    vocabulary = Vocabulary(ontology.act_names, features.names)
    return World(name, checksum, ontology, vocabulary, cells.lexicon, compiled.memory(), blank_dialog)
