"""Users' own agents and detectors, named as `module:attribute`."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Protocol, runtime_checkable

from backchannel.errors import InputError


@runtime_checkable
class _Named(Protocol):
    name: object


def detector_name(detector: object) -> str:
    """What a log calls a detector: its `name` if it has one, or else its class."""
    return str(detector.name) if isinstance(detector, _Named) else type(detector).__name__


def is_reference(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def find_reference(name: str) -> object:
    """The module may be a file in the working folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Can't load {name}: {error}. Run from the folder that holds the module.") from None


def load_reference(name: str) -> object:
    """The object, or an instance if it is a class."""
    found = find_reference(name)
    return found() if isinstance(found, type) else found
