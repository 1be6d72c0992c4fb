"""The rows of a schema's tables, a column at a time. Each different text is kept once, so a large table stays small."""

import datetime
import difflib
import itertools
import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from backchannel.data.dialog_acts import MAX_ROWS
from backchannel.data.ontology import Domain
from backchannel.data.problems import Problems
from backchannel.delimited import column_name
from backchannel.errors import InputError

if TYPE_CHECKING:
    from backchannel.tabular import Row

_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Column:
    texts: list[str]
    """In the order of their first rows."""
    codes: NDArray[np.int32]
    """For each row, which of them it has."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[int, Column]
    """By the number of their slot."""
    n_rows: int
    locate: Callable[[Sequence[int]], list[str]]
    """Where these rows are, for a message."""


def cell_text(cell: object) -> str:
    """JSON and Parquet have cells of other types. Each is written as a person would."""
    if cell is None:
        return ""
    if isinstance(cell, float):  # one empty cell makes pandas store whole numbers so
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return f"{cell.date()} {cell_text(cell.time())}".removesuffix(" 00:00")
    if isinstance(cell, datetime.time):
        return cell.isoformat("seconds" if cell.second else "minutes")
    if isinstance(cell, datetime.timedelta):
        return f"{cell_text(cell.total_seconds() / 60)} minutes"
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, bool | list | dict) else str(cell)


def entity_rows(path: Path, expected: Collection[str] = ()) -> Iterator["Row"]:
    """`expected` are names of columns, which tell the header from any lines above it."""
    from backchannel.tabular import read_rows  # which loads pyarrow, and MultiWOZ needs none

    return read_rows(path, expected, for_people=True)


def collect_columns(rows: Iterable[Mapping[str, Any]], names: Sequence[str]) -> tuple[list[Column], set[str], int]:
    """The named columns, the names that the rows have, and their number. It stops one row past the limit."""
    codes_of: list[dict[str, int]] = [{} for _ in names]
    parts: list[list[NDArray[np.int32]]] = [[np.empty(0, np.int32)] for _ in names]
    present: set[str] = set()
    n_rows = 0
    remaining = itertools.islice(rows, MAX_ROWS + 1)
    while block := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        n_rows += len(block)
        if not present.issuperset(names):
            present.update(*block)
        for name, known, part in zip(names, codes_of, parts, strict=True):
            cells = [cell if type(cell := row.get(name)) is str else cell_text(cell) for row in block]
            part.append(np.array([known.setdefault(cell, len(known)) for cell in cells], np.int32))
    columns = [Column(list(known), np.concatenate(part)) for known, part in zip(codes_of, parts, strict=True)]
    return columns, present, n_rows


def read_table(folder: Path, domain: Domain, problems: Problems) -> Table | None:
    """The columns that the domain names and the file has. None if the file is of no use."""
    key = f"domains.{domain.name}.table"
    path = folder / str(domain.settings.table)
    if not path.is_file():
        problems.at_key(key, f"there is no file {path}", "Name a file beside the schema")
        return None
    names = [column_name(slot.name) for slot in domain.attributes]
    try:
        columns, present, n_rows = collect_columns((row.cells for row in entity_rows(path, names)), names)
    except InputError as error:
        problems.at_key(key, str(error).removesuffix("."), "")
        return None
    if n_rows > MAX_ROWS:
        problems.add(str(path), f"it is over the limit of {MAX_ROWS:,} rows", "Leave some out, or split the domain")
        return None
    if n_rows == 0:
        problems.add(str(path), "it has no rows", "Add a row for each entity")
        return None
    by_slot = {}
    for slot, name, column in zip(domain.attributes, names, columns, strict=True):
        if name in present:
            by_slot[slot.number] = Column(
                [text.replace("\N{NO-BREAK SPACE}", " ") for text in column.texts], column.codes
            )
        else:
            options = difflib.get_close_matches(name, present, n=1, cutoff=0.75) or sorted(present - {""})
            remedy = f"Add it, or name one of these in domains.{domain.name}: {', '.join(options)}"
            problems.add(str(path), f"it has no column {slot.name}", remedy)

    def locate(wanted: Sequence[int]) -> list[str]:
        rows = itertools.islice(entity_rows(path, names), max(wanted) + 1)
        places = {number: row.where for number, row in enumerate(rows) if number in wanted}
        return [places[number] for number in wanted]

    return Table(str(path), by_slot, n_rows, locate)
