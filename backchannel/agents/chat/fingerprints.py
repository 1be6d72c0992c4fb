"""Telling whether an agent is still the one that an interrupted run played."""

import dataclasses
import functools
import hashlib
import os
import sys
import sysconfig
from collections.abc import Collection
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace

from pydantic import BaseModel

from backchannel.agents.chat.factories import AgentFactory
from backchannel.agents.chat.openai_agent import OpenAIAgent
from backchannel.plugins import is_reference

_DEPTH = 5
_LIBRARIES = (Path(sysconfig.get_path("purelib")), Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])


def fingerprint(agent: object, name: str | None) -> str | None:
    """A digest, or None for an object that may have changed unseen. `name` is what it was loaded by, if anything."""
    sample = agent.sample if isinstance(agent, AgentFactory) else agent
    version = getattr(sample, "version", None)
    facts: list[object] = [name, type(sample).__qualname__, version]
    if name is not None and is_reference(name):
        # Prompts and model names also come from files and from the environment, so the source alone doesn't tell.
        modules = _own_modules(sys.modules[name.partition(":")[0]])
        facts += [os.environ.get("OPENAI_BASE_URL"), *(file.read_bytes() for file in modules.values())]
        for holder in (sample, *(sys.modules[module] for module in modules)):
            facts.append(_plain(_attributes(holder), modules, _DEPTH))
    elif version is None:
        return None
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _file_of(module: ModuleType | None) -> Path:
    return Path(getattr(module, "__file__", None) or "")


def _own_modules(module: ModuleType) -> dict[str, Path]:
    """The agent's module, and those beside or below it that it uses, such as one that holds its prompts."""
    if not _file_of(module).is_file():
        return {}
    root = _file_of(module).parents[module.__name__.count(".") + hasattr(module, "__path__")]
    found = [module]
    for own in found:  # it grows
        for value in _attributes(own).values():
            used = value if isinstance(value, ModuleType) else sys.modules.get(str(getattr(value, "__module__", "")))
            file = _file_of(used)
            is_own = file.is_relative_to(root) and not any(map(file.is_relative_to, _LIBRARIES))
            if used is not None and used not in found and is_own and file.is_file():
                found.append(used)
    return {own.__name__: _file_of(own) for own in found}


def _attributes(holder: object) -> dict[str, object]:
    return {name: value for name, value in getattr(holder, "__dict__", {}).items() if not name.startswith("__")}


def _plain(value: object, own_modules: Collection[str], depth: int) -> object:
    """The numbers and texts that a value holds, down to some depth."""
    if isinstance(value, str | int | float | Path):
        return value
    return [_plain(part, own_modules, depth - 1) for part in _parts(value, own_modules)] if depth else None


def _parts(value: object, own_modules: Collection[str]) -> list[object]:
    """Other libraries' objects stay closed, as they hold what differs in each process."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, OpenAIAgent):
        return [value.version]
    if isinstance(value, functools.partial):
        return [value.args, value.keywords]
    is_own = getattr(value, "__module__", None) in own_modules
    if is_own and isinstance(value, FunctionType):
        return [value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
    if is_own or dataclasses.is_dataclass(value) or isinstance(value, BaseModel | SimpleNamespace):
        return list(_attributes(value).values())
    return []
