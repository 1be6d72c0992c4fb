"""Scratch folders. One that a killed process left is cleared by the next that wants a folder of that name."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from backchannel.errors import InputError

_LOCK = ".lock"
_RANDOM_PART = "[a-z0-9_]" * 8
"""What `tempfile` puts between a prefix and a suffix."""


@contextmanager
def scratch_folder(parent: Path | None = None, name: str = "backchannel") -> Iterator[Path]:
    """A new folder, by default among the system's temporary files. It is deleted when the block ends."""
    parent = parent or Path(tempfile.gettempdir())
    clear_abandoned(parent, f"{glob.escape(name)}.{_RANDOM_PART}.partial")
    with tempfile.TemporaryDirectory(".partial", f"{name}.", parent) as folder, claimed(Path(folder)):
        yield Path(folder)


def is_scratch(path: Path) -> bool:
    return path.match(f"*.{_RANDOM_PART}.partial")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Mark a folder as in use. The system drops the mark when this process ends, however it ends."""
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. Wait for it, or choose another path.") from None
    try:
        yield
    finally:
        lock.release()


def clear_abandoned(parent: Path, pattern: str) -> None:
    for folder in parent.glob(pattern):
        with suppress(OSError):  # it is in use, or another user's
            # Its owner claims it before writing anything, so one with no content may be about to be claimed.
            if not folder.is_symlink() and any(path.name != _LOCK for path in folder.iterdir()):
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)
