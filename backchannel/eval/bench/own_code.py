"""A researcher's own learners and detectors, in a form that any worker can load."""

import hashlib
import pickle
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from backchannel.errors import InputError


@dataclass(frozen=True)
class OwnCode:
    name: str
    digest: str
    """It changes with the source, so that the runs of an edited method aren't reused."""
    pickled: bytes = field(compare=False, repr=False)
    """For workers only. It is never stored."""
    files: Mapping[str, bytes] = field(compare=False, repr=False)
    """The modules of the working folder, by their paths there, for workers on other machines."""

    @classmethod
    def of(cls, name: str, method: object) -> "OwnCode":
        try:
            pickled = cloudpickle.dumps(method)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"{name} can't be sent to a worker: {error}. Give its class instead.") from None
        digest = hashlib.sha256(pickled)
        files = {}
        for module, path in _sources(method):
            source = path.read_bytes()
            digest.update(source)
            if _is_in_working_folder(path):
                files[_import_path(module, path)] = source
        return cls(name, digest.hexdigest()[:16], pickled, files)

    def load(self) -> Any:
        return pickle.loads(self.pickled)


def _sources(method: object) -> Iterator[tuple[ModuleType, Path]]:
    """The imported modules that are of the method's own package, or of the working folder."""
    own_package = _package(method.__module__)
    for name, module in sorted(sys.modules.copy().items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        # What a running script defines is pickled whole.
        if not isinstance(file, str) or _package(name) in ("backchannel", "__main__", "__mp_main__"):
            continue
        path = Path(file)
        is_own = _package(name) == own_package or _is_in_working_folder(path)
        if is_own and path.suffix == ".py" and path.is_file():
            yield module, path


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]


def _is_in_working_folder(path: Path) -> bool:
    """A Python installation may lie there too."""
    is_installed = "site-packages" in path.parts or path.is_relative_to(Path(pickle.__file__).parent)
    return not is_installed and path.is_relative_to(Path.cwd())


def _import_path(module: ModuleType, path: Path) -> str:
    folder = module.__name__.replace(".", "/")
    return f"{folder}/__init__.py" if path.name == "__init__.py" else f"{folder}.py"
