"""The entities that an assistant found in a text, in the layouts that assistants log them in."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from backchannel.data.utterances import SlotSpan, value_span
from backchannel.tabular import BLANK, Row

_NAME_KEYS = ("slotName", "entity", "slot", "type", "label", "category", "name")
_VALUE_KEYS = ("text", "rawValue", "value")
_OFFSET_KEYS = (("start_char", "end_char"), ("start", "end"), ("start", "exclusive_end"), ("startIndex", "endIndex"))
"""Where spaCy gives the first two, its `start` and `end` count words."""
_LAYOUT = (
    'expected a list such as [{"entity": "city", "start": 3, "end": 7}]. '
    'O, B-slot and I-slot go in a column named "tags"'
)


def read_slots(row: Row, text: str) -> list[SlotSpan] | None:
    """In the order of the text. None if neither an entity's offsets nor its value show where it is."""
    spans = [_locate(row, entity, text) for entity in _entities(row)]
    if None in spans:
        return None
    apart: list[SlotSpan] = []
    for span in sorted(filter(None, spans), key=lambda span: (span.start, -span.end)):
        if span.start < span.end and (not apart or span.start >= apart[-1].end):  # two extractors may find one value
            apart.append(span)
    return apart


def _entities(row: Row) -> list[Mapping[str, Any]]:
    cell = row.cells["entities"]
    if isinstance(cell, str):
        cell = None if row.word("entities") in BLANK else _parse(row, cell)
    if isinstance(cell, dict):
        return [{"entity": name, "value": value} for name, value in cell.items() if value not in (None, "")]
    if not isinstance(cell, list | None):
        raise row.error("entities", _LAYOUT)
    entities = [_with_keys(item) for item in cell or []]
    if not all(isinstance(entity, dict) and any(map(entity.get, _NAME_KEYS)) for entity in entities):
        raise row.error("entities", _LAYOUT)
    return entities


def _with_keys(item: Any) -> Any:
    """In the layouts of `predict`, spaCy and LUIS, the keys are missing or mean something else."""
    match item:
        case [int(start), int(end), str(name)]:
            return {"entity": name, "start": start, "end": end}
        case [*parts]:
            return dict(zip(("entity", "value", "start", "end"), parts, strict=False))
        case {"entity": _, "type": name, "startIndex": start, "endIndex": int(last)}:
            return {"entity": name, "start": start, "end": last + 1}
    return item


def _offsets(entity: Mapping[str, Any]) -> tuple[object, object] | None:
    match entity:
        case {"location": [start, end]} | {"range": {"start": start, "end": end}}:  # Watson and Snips
            return start, end
        case {"offset": int(start), "length": int(length)} | {"startIndex": int(start), "length": int(length)}:  # Azure
            return start, start + length
    pairs = ((entity.get(start), entity.get(end)) for start, end in _OFFSET_KEYS)
    return next((pair for pair in pairs if None not in pair), None)


def _parse(row: Row, cell: str) -> object:
    """pandas writes a list as Python does, with single quotes."""
    is_python = re.match(r"[\[{(\s\d,]*'", cell) is not None
    try:
        return ast.literal_eval(cell.strip()) if is_python else json.loads(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise row.error("entities", _LAYOUT) from None


def _locate(row: Row, entity: Mapping[str, Any], text: str) -> SlotSpan | None:
    name = next(str(entity[key]) for key in _NAME_KEYS if entity.get(key))
    slot = f"{name}.{entity['role']}" if entity.get("role") else name
    value = next((str(entity[key]) for key in _VALUE_KEYS if entity.get(key)), "")
    places = [found.span() for found in re.finditer(re.escape(value), text, re.IGNORECASE)] if value else []
    if offsets := _offsets(entity):
        start, end = (int(row.number("entities", offset)) for offset in offsets)
        if places and end - start == len(value):
            # JavaScript counts an emoji as two characters, which moves every offset after it.
            start, end = min(places, key=lambda place: abs(place[0] - start))
        if 0 <= start <= end <= len(text):  # an anonymised text may be shorter than it was
            return value_span(slot, start, text[start:end])
    whole_words = [(start, end) for start, end in places if not text[start - 1 : start].isalnum()]
    places = whole_words or places
    return SlotSpan(slot, *places[0]) if len(places) == 1 else None
