"""All that a command prints passes through here, so that users' text is shown and never obeyed."""

import contextlib
import io
import logging
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast

# All but the tab and the line feed, and the marks that turn the direction of the text after them.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A progress bar begins a write by going back to the start of its line, or writes nothing but moves up.
_PROGRESS_MOVE = re.compile(r"\r|(\x1b\[A)+\Z")


def visible(text: str) -> str:
    """Control characters are spelt as in JSON, so that printed JSON keeps its meaning."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _VisibleStream:
    def __init__(self, stream: TextIO, shows_progress: bool) -> None:
        self._stream = stream
        self._shows_progress = shows_progress

    def write(self, text: str) -> int:
        move = _PROGRESS_MOVE.match(text) if self._shows_progress else None
        start = move.end() if move else 0
        self._stream.write(text[:start] + visible(text[start:]))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _set_encodings() -> None:
    """Files and pipes get UTF-8, which is what every command reads. A terminal gets escapes for what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        with contextlib.suppress(io.UnsupportedOperation):  # a program that calls `main` may have read some
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")


@contextlib.contextmanager
def safe_output() -> Iterator[None]:
    _set_encodings()
    stdout = cast(TextIO, _VisibleStream(sys.stdout, shows_progress=False))
    stderr = cast(TextIO, _VisibleStream(sys.stderr, shows_progress=True))
    warnings = logging.StreamHandler(stderr)
    warnings.setLevel(logging.WARNING)
    warnings.setFormatter(logging.Formatter("Warning: %(message)s"))
    logger = logging.getLogger("backchannel")
    logger.addHandler(warnings)
    try:
        with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
            yield
    finally:
        logger.removeHandler(warnings)
