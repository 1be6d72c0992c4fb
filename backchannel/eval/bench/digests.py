"""Digests of the code and the data that decide a run, so that it is reused only while both are the same."""

import functools
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backchannel.agents.demonstrations import load_examples
from backchannel.data.catalog import BUILT_IN, is_dialog_data
from backchannel.envs.slu_data import load_slu_data
from backchannel.simulator.world import load_world

_PACKAGE = Path(__file__).parents[2]
# These choose runs or show them. Whatever isn't listed counts, so a new module can't be forgotten.
_DECIDES_NO_RUN = (
    "cli/",
    "eval/bench/suites.py",
    "eval/bench/summary.py",
    "eval/bench/tables.py",
    "eval/demo.py",
    "eval/human/",
    "eval/leaderboard/",
    "eval/quoted.py",
    "eval/text_tables.py",
    "eval/wording.py",
)


@functools.cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Taken once, as a process goes on with the code that it has loaded."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("[!.]*.py")):
        if not name.startswith(_DECIDES_NO_RUN):
            digest.update(f"{name}\0{(package / name).read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class DataVersion:
    checksum: str
    n_utterances: int = 0
    """Of SLU data's training part. The default settings depend on it."""


def data_checksums(names: Iterable[str]) -> dict[str, DataVersion]:
    return {name: _dialog_version(name) if is_dialog_data(name) else _slu_version(name) for name in names}


def _slu_version(name: str) -> DataVersion:
    data = load_slu_data(name)
    return DataVersion(data.checksum, len(data.train))


def _dialog_version(name: str) -> DataVersion:
    """The world's own checksum covers its database, but not the labelled dialogs."""
    digest = hashlib.sha256(load_world(name).checksum.encode())
    if name not in BUILT_IN:
        examples = load_examples(name)
        for array in (examples.observations, examples.actions, examples.dialogs):
            digest.update(np.ascontiguousarray(array).data)
    return DataVersion(digest.hexdigest()[:16])
