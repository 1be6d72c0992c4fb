"""Telling whether an agent is still the one that an interrupted run played."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from backchannel.agents.chat.factories import AgentFactory
from backchannel.plugins import is_reference

_PLAIN = (str, int, float, bool, type(None))
_DEPTH = 4


def fingerprint(agent: object, name: str | None) -> str | None:
    """A digest, or None for an object that may have changed unseen. `name` is what it was loaded by, if anything."""
    sample = agent.sample if isinstance(agent, AgentFactory) else agent
    version = getattr(sample, "version", None)
    facts: list[object] = [name, type(sample).__qualname__, version]
    if name is not None and is_reference(name):
        module = sys.modules[name.partition(":")[0]]
        facts += [os.environ.get("OPENAI_BASE_URL"), _settings_of(sample), _settings_of(type(sample))]
        for local in _local_modules(module):
            facts += [Path(local.__file__ or "").read_bytes(), _settings_of(local)]
    elif version is None:
        return None
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _local_modules(module: ModuleType) -> Iterator[ModuleType]:
    """The agent's module, and those beside or below it that it uses, such as one that holds its prompts."""
    if module.__file__ is None:
        return
    root = Path(module.__file__).parents[module.__name__.count(".") + hasattr(module, "__path__")]
    libraries = [Path(sysconfig.get_path("purelib")), Path(__file__).parents[2]]
    found = [module]
    for local in found:  # it grows
        yield local
        for value in list(vars(local).values()):
            used = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
            file = Path(getattr(used, "__file__", None) or "")
            is_local = file.is_relative_to(root) and not any(map(file.is_relative_to, libraries))
            if used is not None and used not in found and is_local and file.is_file():
                found.append(used)


def _settings_of(holder: object) -> object:
    """Prompts and model names come from files and from the environment, so the source alone doesn't tell."""
    attributes = getattr(holder, "__dict__", {})
    return {name: _plain(value, _DEPTH) for name, value in attributes.items() if not name.startswith("__")}


def _plain(value: object, depth: int) -> object:
    if isinstance(value, (*_PLAIN, Path)):
        return value
    if depth and isinstance(value, list | tuple):
        return [_plain(item, depth - 1) for item in value]
    if depth and isinstance(value, dict):
        return [(_plain(key, 0), _plain(item, depth - 1)) for key, item in value.items()]
    return _plain(vars(value).get("version"), 0) if hasattr(value, "__dict__") else None
