"""Reading human dialogs in MultiWOZ 2.1's layout."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from backchannel.data.catalog import DATA_SETS
from backchannel.data.database import dialog_folder
from backchannel.errors import InputError

Act = tuple[str, str, str, str]
"""Intent, domain, slot and value."""

MAX_CORPUS_BYTES = 1 << 30


@dataclass(frozen=True)
class CorpusDialog:
    id: str
    goal: dict[str, Any]
    turns: list[tuple[list[Act], list[Act]]]
    """The user's acts and the system's reply. A side with no acts was not annotated."""


@dataclass
class Corpus:
    dialogs: list[CorpusDialog] = field(default_factory=list)
    unannotated: list[str] = field(default_factory=list)
    """The ids of dialogs that were left out because none of their system turns has acts."""


def read_corpus(data: str) -> Corpus:
    """Read a named corpus, or every .json and .json.zip file directly inside a folder."""
    folder = dialog_folder(data)
    if data in DATA_SETS:
        paths = [folder / name for name in DATA_SETS[data].files if name.endswith(".zip")]
    else:
        paths = sorted([*folder.glob("*.json"), *folder.glob("*.json.zip")])
    corpus = Corpus()
    seen: set[str] = set()
    for path in paths:
        for dialog in _read_file(path):
            if dialog.id in seen:
                raise InputError(f"Dialog {dialog.id} of {path} is also in another file there. Keep one copy.")
            seen.add(dialog.id)
            if any(system for _, system in dialog.turns):
                corpus.dialogs.append(dialog)
            else:
                corpus.unannotated.append(dialog.id)
    if not corpus.dialogs:
        raise InputError(f"{folder} holds no dialogs with act annotations. Put MultiWOZ's data.json beside db/.")
    return corpus


def _read_bytes(path: Path) -> bytes:
    if path.suffix != ".zip":
        _require_size(path, path.stat().st_size)
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            _require_size(path, archive.getinfo(path.stem).file_size)
            return archive.read(path.stem)
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{path} must be a whole zip archive that holds {path.stem}.") from None


def _require_size(path: Path, size: int) -> None:
    if size > MAX_CORPUS_BYTES:
        raise InputError(f"{path} holds {size:,} bytes, over the limit of {MAX_CORPUS_BYTES:,}. Split it.")


class _Turn(msgspec.Struct):
    """Naming only this field lets the parser skip the belief states, which are most of the file."""

    dialog_act: dict[str, list[tuple[str, str | int]]] | None = None


class _Dialog(msgspec.Struct):
    log: list[_Turn]
    goal: dict[str, Any] = {}


def _read_file(path: Path) -> list[CorpusDialog]:
    try:
        content = msgspec.json.decode(_read_bytes(path).decode("utf-8-sig"), type=dict[str, _Dialog])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} must be UTF-8 JSON in the layout of MultiWOZ 2.1's data.json: {error}.") from None
    dialogs = []
    for dialog_id, dialog in content.items():
        sides = [_read_acts(turn) for turn in dialog.log]
        dialogs.append(CorpusDialog(dialog_id, dialog.goal, list(zip(sides[::2], sides[1::2], strict=False))))
    return dialogs


def _read_acts(turn: _Turn) -> list[Act]:
    acts = []
    for group, pairs in (turn.dialog_act or {}).items():
        domain, _, intent = group.partition("-")
        acts += [(intent, domain, slot, str(value)) for slot, value in pairs]
    return acts
