"""Markdown and JSON as plain lines, so that a table's row or a record reads like an item of a list."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_RECORD = re.compile(r"\{[^{}]*\}")
_ITEM = re.compile(r"(\s*)(?:#+ *)?[*_]*(?:(\d{1,3}[.)]|(?i:option) \d{1,3}\b[.:)]?)[*_]*(?:\s|$)|([-*+•]) )")
_RULE = re.compile(r"[\s|:-]+")
_LINE_BREAK = re.compile(r"<br ?/?>")

PROSE, BULLET, ENTRY = range(3)
"""An entry is a numbered item, a table's row or a record. A bullet may be one too, or only a fact of one."""


class Line(NamedTuple):
    text: str
    form: int
    is_indented: bool = False


def plain_lines(text: str, count_names: Callable[[str], int], has_values: Callable[[str], bool]) -> Iterator[Line]:
    if "{" in text:
        text = _RECORD.sub(lambda record: f"\n1. {' '.join(record[0].split())}\n", text)
    for is_table, lines in itertools.groupby(text.splitlines(), key=lambda line: line.count("|") > 1):
        rows = list(lines)
        if is_table and len(rows) > 1 and _RULE.fullmatch(rows[1]):
            yield from _table(rows, count_names, has_values)
        else:
            yield from (_line(row) for row in rows if row)


@functools.lru_cache(maxsize=1 << 12)
def _line(text: str) -> Line:
    text = text.replace("|", ";")
    item = _ITEM.match(text)
    if item is None:
        return Line(text, PROSE, text[0].isspace())
    return Line(text[item.end() :], ENTRY if item[2] else BULLET, bool(item[1]))


def _cells(row: str) -> list[str]:
    return _LINE_BREAK.sub(", ", row).strip().removeprefix("|").removesuffix("|").split("|")


def _table(lines: list[str], count_names: Callable[[str], int], has_values: Callable[[str], bool]) -> Iterator[Line]:
    rows = [_cells(line) for line in lines if not _RULE.fullmatch(line)]
    if not rows:
        return
    if count_names(";".join(rows[0])) > 1:  # an entity in each column
        rows = [list(column) for column in itertools.zip_longest(*rows, fillvalue="")]
    elif len(rows[0]) == 2 and not _has_values_on_the_left(rows, has_values):  # a label and a value in each row
        yield from (Line(": ".join(row), BULLET) for row in rows)
        return
    for row in rows[1:]:
        fields = (f"{label}: {cell}" for label, cell in zip(rows[0], row, strict=False))
        yield Line("; ".join(fields), ENTRY)


def _has_values_on_the_left(rows: list[list[str]], has_values: Callable[[str], bool]) -> bool:
    return len(rows) > 1 and all(has_values(row[0]) for row in rows[1:])
