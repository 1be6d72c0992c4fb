"""Decoding the JSON files of a public corpus."""

import codecs
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from backchannel.data.corpus import MAX_CORPUS_BYTES, require_size
from backchannel.errors import InputError
from backchannel.files import open_binary

T = TypeVar("T")


def read_bytes(path: Path) -> bytes:
    """A name that ends in .gz is read as gzip."""
    try:
        with open_binary(path) as file:
            content = file.read(MAX_CORPUS_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {error}.") from None
    require_size(path, len(content))
    return content


def decode(content: bytes, kind: type[T], where: object, layout: str) -> T:
    try:
        return msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{where} must be UTF-8 JSON in the layout of {layout}: {error}.") from None
