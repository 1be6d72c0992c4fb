"""The entities that a dialog system can look up, in MultiWOZ's layout."""

from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, locate
from backchannel.data.ontology import ATTRIBUTE_SLOTS, DOMAINS, FIELDS, TAXI
from backchannel.errors import InputError
from backchannel.files import parse_json

Row = dict[str, str]

DIALOG_DATA = ("town", "multiwoz21-2k", "multiwoz21")


@dataclass(frozen=True)
class Database:
    tables: dict[str, list[Row]]
    """Rows by domain. Taxi has none: a taxi is invented on demand."""
    taxi_makes: list[str]


def dialog_folder(data: str, prefix: str = "") -> Path:
    if data in DIALOG_DATA and data in DATA_SETS:
        return locate(data, prefix)
    if not (Path(data) / "db").is_dir():
        raise InputError(
            f"Unknown dialog data {data!r}. Choose one of {', '.join(DIALOG_DATA)}, "
            "or a folder that holds db/hotel_db.json and the other tables."
        )
    return Path(data)


def read_database(folder: Path) -> Database:
    tables: dict[str, list[Row]] = {}
    makes: list[str] = []
    for domain, name in enumerate(DOMAINS):
        path = folder / "db" / f"{name}_db.json"
        if not path.is_file():
            raise InputError(f"{path} is missing. A database needs a table for each of: {', '.join(DOMAINS)}.")
        content = parse_json(path.read_bytes(), str(path))
        if domain == TAXI:
            tables[name], makes = [], _read_makes(content, path)
        else:
            tables[name] = _read_rows(content, [FIELDS[slot] for slot in ATTRIBUTE_SLOTS[domain]], path)
    return Database(tables, makes)


def _read_makes(content: object, path: Path) -> list[str]:
    makes = content.get("taxi_types") if isinstance(content, dict) else None
    if not isinstance(makes, list) or not makes:
        raise InputError(f'{path} must be an object whose "taxi_types" lists the makes of car.')
    return [str(make) for make in makes]


def _read_rows(content: object, fields: list[str], path: Path) -> list[Row]:
    if not isinstance(content, list) or not content or not all(isinstance(row, dict) for row in content):
        raise InputError(f"{path} must be a list of one or more objects, one for each entity.")
    rows = [{field: str(row[field]) for field in fields if row.get(field) is not None} for row in content]
    absent = [field for field in fields if not any(field in row for row in rows)]
    if absent:
        raise InputError(f'No entity in {path} has the field "{absent[0]}". Add it, as "?" where it is unknown.')
    return rows
