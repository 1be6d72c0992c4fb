"""Reading users' JSON, and writing outputs so that a half-written one is never seen."""

import gzip
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from backchannel.errors import InputError

PathLike = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 16 << 20


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from None


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file. A name that ends in .gz is read as gzip."""
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}, line {number}, is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 or, if it is gzip, end its name in .gz."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: Path, max_characters: int) -> str:
    lines, size = [], 0
    for line in read_lines(path):
        lines.append(line)
        size += len(line)
        if size > max_characters:
            raise InputError(f"{path} is over the limit of {max_characters:,} characters. Split it.")
    return "".join(lines)


def ending_of(path: Path) -> str:
    """Such as ".csv", also for a name that goes on with .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line's number and value."""
    for number, line in enumerate(read_lines(path), start=1):
        if not line.isspace():
            yield number, parse_json(line, f"{path}, line {number},")


def require_writable(path: Path, force: bool, marker: str | None = None) -> None:
    """Refuse to overwrite. Even with `force`, only a folder that holds the file `marker` is ours to replace."""
    if not path.exists() or (marker and path.is_dir() and not any(path.iterdir())):
        return
    if not force:
        raise InputError(f"{path} already exists. Choose another path, or pass --force to replace it.")
    replaceable = (path / marker).is_file() if marker else path.is_file()
    if not replaceable:
        raise InputError(f"{path} is not an earlier output of this kind, so it won't be replaced. Choose another path.")


@contextmanager
def staged(path: Path, force: bool, marker: str | None = None) -> Iterator[Path]:
    """Give a scratch path that becomes `path` only if the block finishes. With a `marker`, it is a folder."""
    require_writable(path, force, marker)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", suffix=".partial", dir=path.parent) as scratch:
        draft = Path(scratch) / "draft"
        if marker:
            draft.mkdir()
        yield draft
        for file in draft.rglob("*") if marker else [draft]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
        require_writable(path, force, marker)
        if path.is_dir():
            shutil.move(path, Path(scratch) / "replaced")
        draft.replace(path)
