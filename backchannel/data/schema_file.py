"""Reading a schema.yaml. Every value stays the text that was typed, so `no`, `12:30` and `01223` are themselves."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic
import yaml
from pydantic_core import ErrorDetails

from backchannel.data import schema
from backchannel.data.catalog import SCHEMA_DATA, SCHEMA_FILE, locate
from backchannel.data.problems import Problem, Problems, SchemaError
from backchannel.data.schema import Schema
from backchannel.files import read_text

_MAX_CHARACTERS = 16 << 20
_MOST_ROUNDS = 8
"""Of mending. What stands under a misspelt name is checked in the next."""
_SLOT_GROUPS = ("constraints", "requests", "booking", "columns")
_ESSENTIAL = [(name,) for name in ("table", *_SLOT_GROUPS)]
"""Without one of these, the rest of its domain would seem to be wrong."""
_PARTS: dict[str, tuple[type[schema.Settings], bool]] = {
    "domains": (schema.DomainSettings, True),
    **dict.fromkeys(("slots", *_SLOT_GROUPS), (schema.SlotSettings, True)),
    "goals": (schema.DomainGoals, False),
    "refusals": (schema.Refusal, True),
    "match_counts": (schema.MatchCounts, False),
    "range": (schema.Range, False),
    "links": (schema.Link, True),
    "plus": (schema.Offset, False),
    "demonstrator": (schema.Demonstrator, False),
}
"""The settings under each key, and whether a name or a position of the user's comes between."""


def schema_file_of(data: str) -> Path | None:
    """The schema of a folder that has one, or that file itself, or else that of a named data set."""
    path = Path(data)
    file = path if path.name == SCHEMA_FILE else path / SCHEMA_FILE
    if file.is_file():  # `schema init --out camrest` makes a folder that has a data set's name
        return file
    return locate(data) / SCHEMA_FILE if data in SCHEMA_DATA else None


def read_schema(path: Path, problems: Problems) -> Schema:
    """The schema as it was probably meant, so that the rest can be checked. If that can't be told, SchemaError."""
    content = read_yaml(path, problems)
    for _ in range(_MOST_ROUNDS):
        try:
            return Schema.model_validate(content)
        except pydantic.ValidationError as error:
            complaints = error.errors()
        misspelt = {(*one["loc"][:-1], _meant_name(one)) for one in complaints if one["type"] == "extra_forbidden"}
        complaints = [one for one in complaints if one["loc"] not in misspelt]
        for complaint in complaints:
            problems.at_key(".".join(map(str, complaint["loc"])) or "at the top", *_explain(complaint))
        mended = [_mend(content, complaint) for complaint in complaints]
        if not all(mended) or not content.get("domains"):
            break
    raise SchemaError(problems.found)


def _mend(content: Any, complaint: ErrorDetails) -> bool:
    """Correct a misspelt name, or take out a faulty setting or else its domain. False if none of these can be done."""
    place = complaint["loc"]
    parent = content
    for step in place[:-1]:
        parent = parent.get(step) if isinstance(parent, dict) else None
    is_of_domain = len(place) > 1 and place[0] == "domains"
    is_found = bool(place) and isinstance(parent, dict) and place[-1] in parent
    if is_found and complaint["type"] == "extra_forbidden":
        setting = parent.pop(place[-1])
        if meant := _meant_name(complaint):
            parent.setdefault(meant, setting)
    elif is_found and is_of_domain and len(place) == 4 and place[2] in _SLOT_GROUPS:
        parent[place[-1]] = ["a value"]
    elif is_found and is_of_domain and len(place) > 2 and place[2:] not in _ESSENTIAL:
        del parent[place[-1]]  # its default will do
    elif is_of_domain:
        content["domains"].pop(place[1], None)
        content.update(orderings={}, links=[], acts={})  # what spans domains can be checked only when all are there
    else:
        return bool(place) and place[0] != "domains" and content.pop(place[0], None) is not None
    return True


def read_yaml(path: Path, problems: Problems) -> Any:
    loader = yaml.BaseLoader(read_text(path, _MAX_CHARACTERS))
    try:
        root = loader.get_single_node()
        content = None if root is None else loader.construct_document(root)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        remedy = "Indent with plain spaces, and put quotes around a value with any of : # [ ] { } in it"
        raise SchemaError([Problem(str(path), f"this isn't valid YAML: {cause}", remedy)]) from None
    for key in _repeated_keys(root, set()):
        problems.add(f"{path}, line {key.start_mark.line + 1}", f"{key.value} is given twice", "Keep one of them")
    return content


def _repeated_keys(node: yaml.Node | None, visited: set[int]) -> Iterator[yaml.Node]:
    """YAML loaders keep the last of them, and lose the others silently."""
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    seen = set()
    for key, value in node.value:
        if key.value in seen:
            yield key
        seen.add(key.value)
        yield from _repeated_keys(value, visited)


def _meant_name(complaint: ErrorDetails) -> str | None:
    """The closest of the settings that may stand where this unknown one does."""
    *path, name = complaint["loc"]
    model: type[schema.Settings] = Schema
    is_users_name = False
    for step in path:
        if is_users_name:
            is_users_name = False
        elif step in _PARTS:
            model, is_users_name = _PARTS[str(step)]
    close = difflib.get_close_matches(str(name).lower(), model.model_fields, n=1)
    return close[0] if close else None


def _explain(complaint: ErrorDetails) -> tuple[str, str]:
    """The cause and the remedy."""
    if complaint["type"] == "extra_forbidden":
        meant = _meant_name(complaint)
        return "there is no such setting here", f"Write {meant}, if you meant that" if meant else "Remove it"
    if complaint["type"] == "missing":
        return "this is missing", "Add it"
    given = f", not {complaint['input']!r}" if isinstance(complaint["input"], str) else ""
    if complaint["type"] in ("model_type", "dict_type"):
        remedy = "Write settings like {required: true}, and a slot's values like [a, b]"
        return f"expected names with their settings{given}", remedy
    message = complaint["msg"].removeprefix("Value error, ")
    return f"{message[0].lower()}{message[1:]}{given}", "Change it"
