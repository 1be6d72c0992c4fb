"""Reading a schema.yaml. Every value stays the text that was typed, so `no`, `12:30` and `01223` are themselves."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic
import yaml

from backchannel.data import schema
from backchannel.data.catalog import SCHEMA_DATA, SCHEMA_FILE, locate
from backchannel.data.problems import Problem, Problems, SchemaError
from backchannel.data.schema import Schema
from backchannel.files import read_text

_MAX_CHARACTERS = 16 << 20
_SETTING_NAMES = sorted({name for model in schema.Settings.__subclasses__() for name in model.model_fields})


def schema_file_of(data: str) -> Path | None:
    """The schema of a named data set, of a folder that has one, or that file itself."""
    path = locate(data) if data in SCHEMA_DATA else Path(data)
    file = path if path.name == SCHEMA_FILE else path / SCHEMA_FILE
    return file if file.is_file() else None


def read_schema(path: Path, problems: Problems) -> Schema:
    """The schema without the domains that have problems. A problem outside the domains raises SchemaError."""
    content = _read_yaml(path, problems)
    try:
        return Schema.model_validate(content)
    except pydantic.ValidationError as error:
        complaints = error.errors()
    for complaint in complaints:
        problems.at_key(".".join(map(str, complaint["loc"])) or "at the top", *_explain(complaint))
    places = [complaint["loc"] for complaint in complaints]
    if all(len(place) > 1 and place[0] == "domains" for place in places):
        faulty = {place[1] for place in places}
        sound = {name: domain for name, domain in content["domains"].items() if name not in faulty}
        if sound:  # what spans domains can be checked only when all are there
            return Schema.model_validate(content | {"domains": sound, "orderings": {}, "links": [], "acts": {}})
    raise SchemaError(problems.found)


def _read_yaml(path: Path, problems: Problems) -> Any:
    loader = yaml.BaseLoader(read_text(path, _MAX_CHARACTERS))
    try:
        root = loader.get_single_node()
        content = None if root is None else loader.construct_document(root)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise SchemaError([Problem(str(path), f"this isn't valid YAML: {cause}", "Mend that line")]) from None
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


def _explain(complaint: Any) -> tuple[str, str]:
    """The cause and the remedy."""
    if complaint["type"] == "extra_forbidden":
        meant = [name for name in _SETTING_NAMES if name != complaint["loc"][-1]]
        close = difflib.get_close_matches(str(complaint["loc"][-1]), meant, n=1)
        return "there is no such setting here", f"Write {close[0]}, if you meant that" if close else "Remove it"
    if complaint["type"] == "missing":
        return "this is missing", "Add it"
    given = f", not {complaint['input']!r}" if isinstance(complaint["input"], str) else ""
    if complaint["type"] in ("model_type", "dict_type"):
        return f"expected names with their settings{given}", "Write them as name: value, or a slot's values as [a, b]"
    message = complaint["msg"].removeprefix("Value error, ")
    return f"{message[0].lower()}{message[1:]}{given}", "Change it"
