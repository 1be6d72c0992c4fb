"""Users' own agents and detectors, named as `module:attribute`."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from backchannel.errors import InputError


def is_reference(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def load_reference(name: str) -> Any:
    """The object, or an instance if it is a class. The module may be a file in the working folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Can't load {name}: {error}. Run from the folder that holds the module.") from None
    return found() if isinstance(found, type) else found
