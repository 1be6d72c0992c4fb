"""Reading users' text and JSON files."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from backchannel.errors import InputError

PathLike = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 16 << 20
MAX_JSON_CHARACTERS = 256 << 20

_NOT_SPACE = re.compile(r"\S")


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from None


def open_binary(path: Path, mode: str = "rb") -> IO[bytes]:
    """A name that ends in .gz is read or written as gzip."""
    return cast(IO[bytes], gzip.open(path, mode) if path.suffix.lower() == ".gz" else path.open(mode))


def read_lines(path: Path, longest: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """The lines of a UTF-8 file. A name that ends in .gz is read as gzip."""
    try:
        with io.TextIOWrapper(open_binary(path), encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest), ""), start=1):
                if len(line) == longest:
                    raise InputError(f"{path}, line {number}, is over the limit of {longest:,} characters.")
                yield line
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 or, if it is gzip, end its name in .gz."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from None


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """The start of a file. A name that ends in .gz is read as gzip."""
    try:
        with open_binary(path) as file:
            return file.read(max_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    reason = error.strerror if isinstance(error, OSError) else None
    return InputError(f"Can't read {path}: {reason or error}.")


def read_text(path: Path, max_characters: int) -> str:
    lines = []
    size = 0
    for line in read_lines(path, max(max_characters, MAX_LINE_CHARACTERS)):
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
            try:
                value = msgspec.json.decode(line)
            except (msgspec.DecodeError, RecursionError):  # it is quick, but doesn't know the NaN that Python writes
                value = parse_json(line, f"{path}, line {number},")
            yield number, value


def read_json_items(path: Path) -> Iterator[Any]:
    """The items of a JSON list, or else the file's values: one, or several in a row, as `jq` prints them."""
    text = read_text(path, MAX_JSON_CHARACTERS)
    decoder = json.JSONDecoder()
    end = 0
    while start := _NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from None
        yield from value if isinstance(value, list) else [value]
