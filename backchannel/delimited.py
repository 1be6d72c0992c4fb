"""The cells of a CSV or TSV file: where its header is, what separates its cells, and what a quote means in it."""

import csv
import functools
import itertools
import logging
import re
import statistics
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from backchannel.errors import InputError
from backchannel.files import read_lines

logger = logging.getLogger(__name__)

_DELIMITERS = "\t,;|"
_OPENING_LINES = 50
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n?', re.IGNORECASE)
_COMMENT = re.compile(r'\s*"?#(?!"?[,;\t|])')  # a lone # is the name of a column of row numbers
_NEEDS_QUOTES = re.compile(r'["\t\n,;]')
# A spreadsheet would run a cell that starts so. An apostrophe before it makes it text, and reading takes that off.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# Two of these tell a header from a title that has a comma in it.
_USUAL_COLUMNS = frozenset(
    {"text", "words", "intent", "dialog", "speaker", "episode", "system_acts", "feedback", "item", "choice"}
)


@functools.lru_cache(maxsize=1024)  # JSON Lines names its columns again in every row
def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name.strip().lower()))


@dataclass(frozen=True)
class _Header:
    """A line, read as if it were the header."""

    lines_above: int
    line: str
    delimiter: str
    names: list[str]

    @property
    def is_usual(self) -> bool:
        return self.count_of(_USUAL_COLUMNS) >= 2

    def count_of(self, names: Collection[str]) -> int:
        return len(set(names).intersection(self.names))


def _as_header(lines_above: int, line: str, delimiters: str) -> _Header:
    readings = []
    for delimiter in delimiters:
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
        names = [column_name(cell) for cell in cells if cell.strip()]
        readings.append(_Header(lines_above, line, delimiter, names))
    return max(readings, key=lambda header: (header.is_usual, len(header.names)))


def _possible_headers(path: Path) -> list[_Header]:
    """The opening lines that have two cells or more, and aren't comments."""
    delimiters = _DELIMITERS
    headers = []
    for lines_above, line in enumerate(itertools.islice(read_lines(path), _OPENING_LINES)):
        if stated := _SEPARATOR_LINE.fullmatch(line):
            delimiters = stated[1]
        elif not _COMMENT.match(line):
            headers.append(_as_header(lines_above, line, delimiters))
    return [header for header in headers if len(header.names) >= 2]


def has_header(path: Path) -> bool:
    """Whether a text file is one of our tables, where its ending doesn't say."""
    return any(header.is_usual for header in _possible_headers(path))


def _likeliest(possible: list[_Header], expected: Collection[str]) -> _Header:
    """The first line that has the most expected names, or else usual ones, or else is about as wide as the rows."""
    width = statistics.median_low(len(header.names) for header in possible) - 1  # row numbers may have no name
    return max(
        possible, key=lambda line: (line.count_of(expected), line.is_usual, line.is_usual or len(line.names) >= width)
    )


def _find_header(path: Path, expected: Collection[str]) -> _Header:
    possible = _possible_headers(path)
    if not possible:
        raise InputError(
            f"{path} needs a header in its first {_OPENING_LINES} lines: "
            "a row that names two columns or more, with commas, semicolons or tabs between them."
        )
    header = _likeliest(possible, expected)
    if len(set(header.names)) < len(header.names):
        raise InputError(f"The first row of {path} must name each column once, but it is: {header.line.strip()[:200]}")
    is_guess = not header.is_usual and not header.count_of(expected)
    for above in possible[: possible.index(header)]:
        if is_guess or len(above.names) >= len(header.names):
            logger.warning("%s, line %d, is above the header, and isn't read.", path, above.lines_above + 1)
    return header


def _lines_from(header: _Header, path: Path) -> Iterator[str]:
    return itertools.islice(read_lines(path), header.lines_above, None)


def _tsv_is_quoted(header: _Header, path: Path) -> bool:
    """Spreadsheets quote the cells of a TSV file as in CSV. In plain TSV, a quote is a character like any other."""
    if header.line.startswith('"') or '\t"' in header.line:
        return True
    lines, same_lines = itertools.tee(_lines_from(header, path))
    reader = csv.reader(lines, delimiter="\t", strict=True)
    header_tabs = header.line.count("\t")
    quotes_were_needed = False
    lines_read = 0
    try:
        for cells in reader:
            record = list(itertools.islice(same_lines, reader.line_num - lines_read))
            lines_read = reader.line_num
            if '"' not in record[0]:
                continue
            lines_are_rows = all(1 <= line.count("\t") <= header_tabs for line in record if line.strip())
            if lines_are_rows and any("\t" in cell for cell in cells):
                return False  # two stray quotes would swallow the cells between them
            plain_cells = record[0].rstrip("\n").split("\t")
            quotes_were_needed |= any(_NEEDS_QUOTES.search(cell) for cell in cells if cell not in plain_cells)
    except csv.Error:
        return False
    return quotes_were_needed


def read_records(path: Path, expected: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells by the names of their columns."""
    header = _find_header(path, expected)
    is_plain = header.delimiter == "\t" and not _tsv_is_quoted(header, path)
    reader = csv.reader(
        _lines_from(header, path),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    try:
        header_cells = next(reader)
        names = [column_name(cell) for cell in header_cells]
        for number, cells in enumerate(reader, start=header.lines_above + 2):
            # Files that were joined end to end repeat their header, and a pasted table may close its code fence.
            if cells in (header_cells, ["```"]) or not any(cell.strip() for cell in cells):
                continue
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{path}, row {number}, has more cells than the header. Quote cells that hold {header.delimiter!r}."
                )
            if "'" in "".join(cells):
                cells[:] = [cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells]
            yield number, dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
    except csv.Error as error:
        raise InputError(f"{path}, line {header.lines_above + reader.line_num}, isn't valid CSV: {error}.") from None


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(inert, cells) for cells in itertools.chain([header], lines))
