"""Rows of a user's own file: JSON Lines, CSV or Parquet. Errors name the row and the column."""

import csv
import itertools
import json
import logging
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from backchannel.errors import InputError
from backchannel.files import ending_of, read_json_lines, read_lines

logger = logging.getLogger(__name__)

_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,15}(\.0+)?(e[+-]?0+)?")

TABLE_ENDINGS = (".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")
TRUE, FALSE = ("1", "true", "yes"), ("0", "false", "no")
BLANK = ("", "null", "none", "nan", "na", "n/a")


@dataclass(frozen=True)
class Row:
    where: str
    cells: Mapping[str, Any]
    # One set serves all rows of a file, so that each unused column is named once.
    named_as_unused: set[str] = field(default_factory=set, compare=False, repr=False)

    def error(self, column: str, problem: str) -> InputError:
        return InputError(f"{self.where}, column {column}: {problem}.")

    def has(self, column: str) -> bool:
        value = self.cells.get(column)
        return value is not None and not (isinstance(value, str) and not value.strip())

    def text(self, column: str) -> str:
        if not self.has(column):
            raise self.error(column, f"the value is missing. The row has: {', '.join(filter(self.has, self.cells))}")
        return str(self.cells[column]).strip()

    def structure(self, column: str) -> Any:
        """A list or an object. In a text cell, it is JSON, or else items with spaces between them."""
        if column not in self.cells:
            raise self.error(column, f"the column is missing. The row has: {', '.join(self.cells)}")
        value = self.cells[column]
        if not isinstance(value, str):
            return [] if value is None else value if isinstance(value, list | dict) else [value]
        if not value.lstrip().startswith(("[", "{")):
            return value.split()
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            raise self.error(column, f"the cell isn't valid JSON: {error}") from None

    def items(self, column: str) -> list[Any]:
        value = self.structure(column)
        if not isinstance(value, list):
            raise self.error(column, "expected a list")
        return value

    def word(self, column: str) -> str:
        """A keyword, a name or a whole number, however it was typed or a spreadsheet wrote it."""
        word = unicodedata.normalize("NFKC", str(self.cells.get(column))).strip().casefold().removesuffix(".")
        return str(int(float(word))) if _WHOLE_NUMBER.fullmatch(word) else word

    def flag(self, column: str, default: bool | None = None) -> bool | None:
        word = self.word(column)
        if word not in (*TRUE, *FALSE, *BLANK):
            raise self.error(column, f"expected true or false, not {self.cells[column]!r}")
        return default if word in BLANK else word in TRUE

    def number(self, column: str, value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self.error(column, f"expected a number such as 0.25, not {value!r}")
        return number

    def probability(self, column: str, value: Any, may_be_zero: bool = False) -> float:
        """As the log will hold it, so that one which rounds to zero is caught."""
        number = self.number(column, value)
        stored = float(np.float32(min(max(number, 0), 1)))
        if not 0 <= number <= 1 or (stored == 0 and not may_be_zero):
            raise self.error(
                column, f"a probability is {'from 0' if may_be_zero else 'above 0, and up'} to 1, not {value!r}"
            )
        return stored


def warn_of_unused_columns(row: Row, known_names: Collection[str]) -> None:
    """Name the columns that hold data but aren't among `known_names`. Call it for each row: a column is named once."""
    others = row.cells.keys() - known_names - row.named_as_unused
    unused = sorted(name for name in others if name and row.has(name))
    if unused:
        row.named_as_unused.update(unused)
        logger.warning(
            "%s: data in these columns isn't used: %s. The columns that are read are: %s.",
            row.where,
            ", ".join(unused),
            ", ".join(known_names),
        )


def _column_name(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def read_rows(path: Path) -> Iterator[Row]:
    """The file's ending gives its format. Column names are taken in lower case."""
    ending = ending_of(path)
    if ending not in TABLE_ENDINGS:
        raise InputError(f"{path} must end in one of {', '.join(TABLE_ENDINGS)}, which says how to read it.")
    reader = {".csv": _csv_rows, ".tsv": _csv_rows, ".parquet": _parquet_rows}.get(ending, _json_rows)
    named_as_unused: set[str] = set()
    return (Row(row.where, row.cells, named_as_unused) for row in reader(path))


def _json_rows(path: Path) -> Iterator[Row]:
    for number, value in read_json_lines(path):
        if not isinstance(value, dict):
            raise InputError(f"{path}, line {number}, must be one JSON object.")
        yield Row(f"{path}, line {number}", {_column_name(name): cell for name, cell in value.items()})


def _csv_rows(path: Path) -> Iterator[Row]:
    lines = read_lines(path)
    opening = list(itertools.islice(lines, 20))
    first = next((line for line in opening if line.strip(" ,;\t\r\n")), "")
    reader = csv.reader(
        itertools.chain(opening, lines), delimiter=max(",;\t", key=first.count), skipinitialspace=True, strict=True
    )
    records = ((number, cells) for number, cells in enumerate(reader, start=1) if any(cell.strip() for cell in cells))
    try:
        header = [_column_name(name) for name in next(records, (0, []))[1]]
        names = [name for name in header if name]
        if len(names) < 2 or len(set(names)) < len(names):
            raise InputError(f"The first row of {path} must name each column once, but it is: {first.strip()[:200]}")
        for number, cells in records:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{path}, row {number}, has more cells than the header. Quote cells that hold commas.")
            yield Row(f"{path}, row {number}", dict(itertools.zip_longest(header, cells[: len(header)], fillvalue="")))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}, isn't valid CSV: {error}.") from None


def _parquet_rows(path: Path) -> Iterator[Row]:
    try:
        with pq.ParquetFile(path) as file:
            blocks = (block.to_pylist(maps_as_pydicts="strict") for block in file.iter_batches(4096))
            for number, cells in enumerate(itertools.chain.from_iterable(blocks), start=1):
                yield Row(f"{path}, row {number}", {_column_name(name): cell for name, cell in cells.items()})
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"Can't read {path} as Parquet: {error}") from None
