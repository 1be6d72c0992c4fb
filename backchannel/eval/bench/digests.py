"""Digests of the code and the data that decide a run, so that it is reused only while both are the same."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from backchannel.tasks.base import DataVersion
from backchannel.tasks.registry import task_of_data

_PACKAGE = Path(__file__).parents[2]
# These choose runs or show them. Whatever isn't listed counts, so a new module can't be forgotten.
_DECIDES_NO_RUN = (
    "cli/",
    "eval/bench/figures.py",
    "eval/bench/rendering.py",
    "eval/bench/suites.py",
    "eval/bench/summary.py",
    "eval/bench/tables.py",
    "eval/demo.py",
    "eval/human/",
    "eval/leaderboard/",
    "eval/text_tables.py",
    "tasks/dialog/paper.py",
    "tasks/slu/paper.py",
)


@functools.cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Taken once, as a process goes on with the code that it has loaded."""
    digest = hashlib.sha256()
    sources = [*package.rglob("[!.]*.py"), *package.rglob("[!.]*.yaml")]
    for name in sorted(path.relative_to(package).as_posix() for path in sources):
        if not name.startswith(_DECIDES_NO_RUN):
            digest.update(f"{name}\0{(package / name).read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()[:16]


def data_checksums(names: Iterable[str]) -> dict[str, DataVersion]:
    return {name: task_of_data(name).data_version(name) for name in names}
