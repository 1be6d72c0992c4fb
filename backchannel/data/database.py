"""The entities of MultiWOZ's schema, in MultiWOZ's own layout."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, DIALOG_DATA, SCHEMA_DATA, is_dialog_data, locate
from backchannel.data.dialog_acts import MAX_ROWS
from backchannel.data.entities import Table, collect_columns
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Domain
from backchannel.data.schema import Schema, SlotSettings
from backchannel.errors import InputError
from backchannel.files import parse_json

Row = dict[str, str]


@dataclass(frozen=True)
class Database:
    tables: dict[str, list[Row]]
    """Rows by domain. Taxi has none: a taxi is invented on demand."""
    taxi_makes: list[str]

    def checksum(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    def schema(self) -> Schema:
        """MultiWOZ's, with this database's makes of car."""
        domains = MULTIWOZ.schema.domains
        requests = domains["taxi"].requests | {"car type": SlotSettings(values=self.taxi_makes)}
        taxi = domains["taxi"].model_copy(update={"requests": requests})
        return MULTIWOZ.schema.model_copy(update={"domains": domains | {"taxi": taxi}})

    def table(self, domain: Domain, data: str) -> Table:
        columns, _, n_rows = collect_columns(self.tables[domain.name], [slot.name for slot in domain.attributes])
        by_slot = {slot.number: column for slot, column in zip(domain.attributes, columns, strict=True)}

        def locate_rows(rows: Sequence[int]) -> list[str]:
            return [f"{domain.label} {row + 1} of {data}" for row in rows]

        return Table(f"The {domain.name} table of {data}", by_slot, n_rows, locate_rows)


def database_folder(data: str) -> Path:
    """The folder that holds db/. Dialogs that come without one are about MultiWOZ's entities."""
    if not is_dialog_data(data):
        raise InputError(
            f"{data} isn't dialog data. Choose one of {', '.join(DIALOG_DATA + SCHEMA_DATA)}, a folder with a "
            "schema.yaml, a file of dialogs, or a folder that holds db/hotel_db.json and the other tables."
        )
    folder = Path(data) if Path(data).is_dir() else Path(data).parent
    if data not in DATA_SETS and (folder / "db").is_dir():
        return folder
    return locate(data if data in DATA_SETS else "multiwoz21-2k", "db/")


def database_digest(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("db/*_db.json")):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


def read_database(folder: Path) -> Database:
    tables: dict[str, list[Row]] = {}
    makes: list[str] = []
    for domain in MULTIWOZ.domains:
        path = folder / "db" / f"{domain.name}_db.json"
        if not path.is_file():
            names = ", ".join(MULTIWOZ.schema.domains)
            raise InputError(f"{path} is missing. A database needs a table for each of: {names}.")
        content = parse_json(path.read_bytes(), str(path))
        if domain.has_table:
            tables[domain.name] = _read_rows(content, [slot.name for slot in domain.attributes], path)
        else:
            tables[domain.name] = []
            makes = _read_makes(content, path)
    return Database(tables, makes)


def _read_makes(content: object, path: Path) -> list[str]:
    makes = content.get("taxi_types") if isinstance(content, dict) else None
    if not isinstance(makes, list) or not makes or not all(str(make).strip() for make in makes):
        raise InputError(f'{path} must be an object whose "taxi_types" lists the makes of car.')
    return [str(make) for make in makes]


def _read_rows(content: object, fields: list[str], path: Path) -> list[Row]:
    if not isinstance(content, list) or not content or not all(isinstance(row, dict) for row in content):
        raise InputError(f"{path} must be a list of one or more objects, one for each entity.")
    if len(content) > MAX_ROWS:
        raise InputError(f"{path} is over the limit of {MAX_ROWS:,} entities. Leave some out.")
    rows = [{field: str(row[field]) for field in fields if row.get(field) is not None} for row in content]
    absent = [field for field in fields if not any(field in row for row in rows)]
    if absent:
        raise InputError(f'No entity in {path} has the field "{absent[0]}". Add it, as "?" where it is unknown.')
    return rows
