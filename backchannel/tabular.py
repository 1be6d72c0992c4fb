"""Rows of a user's own file: JSON, JSON Lines, CSV or Parquet. Errors name the row and the column."""

import functools
import itertools
import json
import logging
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from backchannel.delimited import column_name, has_header, read_records
from backchannel.errors import InputError
from backchannel.files import ending_of, read_json_items, read_json_lines

logger = logging.getLogger(__name__)

_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,15}(\.0+|,00?)?(e[+-]?0+)?")
_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*")

_STRUCTURES = (list, dict)
_JSON_ENDINGS = (".jsonl", ".ndjson")
TABLE_ENDINGS = (*_JSON_ENDINGS, ".csv", ".tsv", ".parquet")
TRUE = ("1", "true", "yes")
FALSE = ("0", "false", "no")
BLANK = ("", "null", "none", "nan", "na", "n/a")


@dataclass(slots=True)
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
        value = self.cells[column]
        try:
            return (value.decode() if isinstance(value, bytes) else str(value)).strip()
        except UnicodeDecodeError:  # Parquet's writers may store text as bytes
            raise self.error(column, "the value isn't UTF-8 text") from None

    def name(self, column: str) -> str:
        """Text by which rows are matched, so an accent is stored one way however it was typed."""
        return unicodedata.normalize("NFC", self.text(column))

    def structure(self, column: str) -> list[Any] | dict[str, Any]:
        """A list or an object. In a text cell, it is JSON, or else items with spaces between them."""
        value = self.cells.get(column)
        if isinstance(value, _STRUCTURES):
            return value
        if column not in self.cells:
            raise self.error(column, f"the column is missing. The row has: {', '.join(self.cells)}")
        if value is None:
            return []
        if not isinstance(value, str):
            return [value]
        if not value.lstrip().startswith(("[", "{")):
            return value.split()
        try:
            parsed: list[Any] | dict[str, Any] = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise self.error(column, f"the cell isn't valid JSON: {error}") from None
        return parsed

    def items(self, column: str) -> list[Any]:
        value = self.structure(column)
        if not isinstance(value, list):
            raise self.error(column, "expected a list")
        return value

    def word(self, column: str) -> str:
        """A keyword, a name or a whole number, however it was typed or a spreadsheet wrote it."""
        return as_word(str(self.cells.get(column)))

    def flag(self, column: str, default: bool | None = None) -> bool | None:
        value = self.cells.get(column)
        if value is None or isinstance(value, bool):
            return default if value is None else value
        word = self.word(column)
        if word not in (*TRUE, *FALSE, *BLANK):
            raise self.error(column, f"expected true or false, not {self.cells[column]!r}")
        return default if word in BLANK else word in TRUE

    def number(self, column: str, value: object) -> float:
        if isinstance(value, str) and _THOUSANDS.fullmatch(value):
            raise self.error(column, f"the comma in {value!r} may mark decimals or thousands. Write it without one")
        return self._finite(column, value)

    def _finite(self, column: str, value: object) -> float:
        number = _parse_number(value)
        if not math.isfinite(number):
            raise self.error(column, f"expected a number such as 0.25, not {value!r}")
        return number

    def probability(self, column: str, value: object, may_be_zero: bool = False) -> float:
        """As the log will hold it, so that one which rounds to zero is caught."""
        if isinstance(value, str) and value.endswith("%"):
            number = self._finite(column, value[:-1]) / 100
        else:
            number = self._finite(column, value)
        stored = float(np.float32(min(max(number, 0), 1)))
        if not 0 <= number <= 1 or (stored == 0 and not may_be_zero):
            allowed = "from 0 to 1" if may_be_zero else "above 0, and up to 1"
            raise self.error(column, f"a probability is {allowed}, not {value!r}")
        return stored

    def optional_probability(self, column: str) -> float | None:
        return None if self.word(column) in BLANK else self.probability(column, self.cells[column], may_be_zero=True)


@functools.lru_cache(maxsize=1024)  # a column of keywords has few values
def as_word(text: str) -> str:
    word = unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")
    word = word.replace("\N{MINUS SIGN}", "-")
    return str(int(_parse_number(word))) if _WHOLE_NUMBER.fullmatch(word) else word


def _parse_number(value: Any) -> float:
    """With a decimal point or a decimal comma. What isn't a number gives NaN."""
    if isinstance(value, bool):
        return math.nan
    if isinstance(value, str):
        value = unicodedata.normalize("NFKC", value).replace(",", ".")
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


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


def is_table(path: Path) -> bool:
    """A .txt file is a table if it has a header, as when a spreadsheet saved it."""
    return has_header(path) if ending_of(path) == ".txt" else ending_of(path) in TABLE_ENDINGS


def read_rows(path: Path, expected: Collection[str] = (), for_people: bool = False) -> Iterator[Row]:
    """The file's ending gives its format. Column names are taken in lower case.

    `expected` names help to find a header. Parquet's times are numbers, unless the cells are `for_people` to read.
    """
    ending = ending_of(path)
    if ending in (".csv", ".tsv", ".txt"):
        records = read_records(path, expected)
    elif ending == ".parquet":
        records = _parquet_records(path, _as_people_read if for_people else _with_times_as_numbers)
    elif ending in _JSON_ENDINGS:
        records = _json_records(read_json_lines(path), f"{path}, line")
    elif ending == ".json":
        records = _json_records(enumerate(read_json_items(path), start=1), f"{path}, item")
    else:
        endings = ", ".join(TABLE_ENDINGS)
        remedy = " Save the sheet as CSV UTF-8." if ending in (".xlsx", ".xls", ".ods") else ""
        raise InputError(f"{path} must end in one of {endings}, .json or .txt, which says how to read it.{remedy}")
    unit = {".json": "item", **dict.fromkeys(_JSON_ENDINGS, "line")}.get(ending, "row")
    named_as_unused: set[str] = set()
    place = f"{path}, {unit}"
    return (Row(f"{place} {number}", cells, named_as_unused) for number, cells in records)


def _json_records(values: Iterable[tuple[int, object]], place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    usual_names: set[str] = set()  # that need no change
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{place} {number}, must be one JSON object.")
        if not usual_names.issuperset(value):
            usual_names.update(name for name in value if column_name(name) == name)
            value = {column_name(name): cell for name, cell in value.items()}
        yield number, value


def _with_times_as_numbers(kind: pa.DataType) -> pa.DataType:
    """Python's own times can't hold Parquet's nanoseconds, and we only ever put times in order."""
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time64(kind):
        return pa.int64()
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(_with_times_as_numbers(member.type)) for member in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _with_times_as_numbers(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_with_times_as_numbers(kind.value_type))
    return kind


def _as_people_read(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_time64(kind):
        return pa.time64("us")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_float32(kind):  # or 4.3 would be 4.300000190734863
        return pa.string()
    return _with_times_as_numbers(kind)


def _parquet_records(path: Path, retype: Callable[[pa.DataType], pa.DataType]) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        with pq.ParquetFile(path) as file:
            schema = pa.schema([(column.name, retype(column.type)) for column in file.schema_arrow])
            names = [column_name(name) for name in schema.names]
            blocks = (block.cast(schema, safe=False).rename_columns(names) for block in file.iter_batches(4096))
            rows = itertools.chain.from_iterable(block.to_pylist(maps_as_pydicts="strict") for block in blocks)
            yield from enumerate(rows, start=1)
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise InputError(f"Can't read {path} as Parquet: {error}") from None
