"""The replies of a run that hasn't finished, so that running it again pays for none of them twice.

A reply is found by its dialog and by all that the agent was shown. So a resumed run plays every dialog anew, and a
change in the data or the environment can't mix with what was recorded.
"""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
import platformdirs
from filelock import FileLock, Timeout

from backchannel.agents.chat.replies import Reply
from backchannel.cache import can_cache
from backchannel.envs.chat.messages import Message, Tool

_logger = logging.getLogger(__name__)

_FOLDER_VARIABLE = "BACKCHANNEL_JOURNALS"


class Attempt(NamedTuple):
    """One dialog of a run."""

    episode: int
    trial: int


_Entry = tuple[Attempt, str, Reply]


def digest_of(messages: Sequence[Message], tools: Sequence[Tool]) -> str:
    return hashlib.blake2b(msgspec.json.encode([messages, tools]), digest_size=16).hexdigest()


class Journal:
    """`run` says what is played, and by whom. With None, nothing is kept."""

    def __init__(self, run: str | None, resume: bool) -> None:
        self._resume = resume
        self._replies: dict[Attempt, dict[str, Reply]] = {}
        self._file: IO[bytes] | None = None
        self.is_still_needed = False
        """Set it if dialogs are left unfinished."""
        self.path: Path | None = None
        folder = Path(os.environ.get(_FOLDER_VARIABLE) or platformdirs.user_cache_path("backchannel") / "journals")
        if run is not None and can_cache(folder, "an agent's earlier replies", _FOLDER_VARIABLE):
            self.path = folder / f"{hashlib.sha256(run.encode()).hexdigest()[:32]}.jsonl"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The block plays the run and writes its output. If it ends well, nothing is left to resume."""
        lock = self._lock()
        if self.path is None or lock is None:
            yield
            return
        try:
            if self._resume and self.path.exists():
                self._read(self.path)
            # Unbuffered, so that a killed process has lost nothing.
            with self.path.open("ab" if self._replies else "wb", buffering=0) as self._file:
                yield
            # Replies that were never taken belong to a longer run.
            if not (self.is_still_needed or self._replies):
                self.path.unlink()
        except BaseException:
            self.is_still_needed = True
            raise
        finally:
            self._file = None
            self._close(self.path, lock)

    def _close(self, path: Path, lock: FileLock) -> None:
        is_empty = not path.exists() or not path.stat().st_size
        if is_empty:
            path.unlink(missing_ok=True)
        elif self.is_still_needed:
            _logger.warning("The agent's replies are kept. Run the same command again to play only what is missing.")
        lock.release()
        if is_empty:
            Path(lock.lock_file).unlink(missing_ok=True)

    def _lock(self) -> FileLock | None:
        if self.path is None:
            return None
        lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _logger.warning("The same run is going on elsewhere, so this one can't be resumed if it is interrupted.")
            self.path = None
            return None
        return lock

    def _read(self, path: Path) -> None:
        decoder = msgspec.json.Decoder(_Entry)
        with path.open("rb") as file:
            for line in file:
                try:
                    attempt, digest, reply = decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    continue  # the process was killed as it wrote this line
                self._replies.setdefault(attempt, {})[digest] = reply
        if self._replies:
            _logger.warning(
                "Resuming the unfinished run of %s, with its %s replies. If the agent has changed, pass --no-resume.",
                f"{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}",
                f"{sum(map(len, self._replies.values())):,}",
            )

    def take(self, attempt: Attempt) -> dict[str, Reply]:
        """The dialog's recorded replies, by the digest of what each answered."""
        return self._replies.pop(attempt, {})

    def add(self, attempt: Attempt, digest: str, reply: Reply) -> None:
        if self._file is not None:
            # The line break comes first, to end a line that was cut short.
            self._file.write(b"\n" + msgspec.json.encode((attempt, digest, reply)))
