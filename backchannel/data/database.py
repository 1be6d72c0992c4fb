"""The entities that a dialog system can look up, in MultiWOZ's layout."""

from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, DIALOG_DATA, is_dialog_data, locate
from backchannel.data.ontology import ATTRIBUTE_SLOTS, DOMAINS, FIELDS, TAXI
from backchannel.errors import InputError
from backchannel.files import parse_json

Row = dict[str, str]


@dataclass(frozen=True)
class Database:
    tables: dict[str, list[Row]]
    """Rows by domain. Taxi has none: a taxi is invented on demand."""
    taxi_makes: list[str]


def database_folder(data: str) -> Path:
    """The folder that holds db/. Dialogs that come without one are about MultiWOZ's entities."""
    if not is_dialog_data(data):
        raise InputError(
            f"{data} isn't dialog data. Choose one of {', '.join(DIALOG_DATA)}, a file of dialogs, "
            "or a folder that holds db/hotel_db.json and the other tables."
        )
    folder = Path(data) if Path(data).is_dir() else Path(data).parent
    return (
        folder
        if data not in DATA_SETS and (folder / "db").is_dir()
        else locate(data if data in DATA_SETS else "multiwoz21-2k", "db/")
    )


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
