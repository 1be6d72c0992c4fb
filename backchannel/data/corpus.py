"""Reading human dialogs in the layout of MultiWOZ's data.json, or in ConvLab-3's."""

import codecs
import itertools
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from backchannel.data.catalog import DATA_SETS, DIALOG_DATA, corpus_files, locate, may_hold_dialogs
from backchannel.data.dialog_acts import Act
from backchannel.data.schema_file import schema_file_of
from backchannel.data.slot_names import act_slot_name
from backchannel.data.unified import UnifiedDialog
from backchannel.errors import InputError

MAX_CORPUS_BYTES = 1 << 30


@dataclass(frozen=True)
class CorpusDialog:
    id: str
    goal: dict[str, Any]
    turns: list[tuple[list[Act], list[Act]]]
    """The user's acts and the system's reply. A side with no acts was not annotated."""
    user_texts: list[str] = field(default_factory=list)
    """What the user wrote in each turn, or nothing."""


@dataclass
class Corpus:
    dialogs: list[CorpusDialog] = field(default_factory=list)
    unannotated: list[str] = field(default_factory=list)
    """The ids of dialogs that were left out because none of their system turns has acts."""


def read_corpus(data: str) -> Corpus:
    """Read a named corpus, or a .json or .zip file, or every such file directly inside a folder.

    Dialogs beside a schema.yaml have that schema's names. All others are MultiWOZ's, in any edition's names.
    """
    is_multiwoz = data in DIALOG_DATA or schema_file_of(data) is None
    corpus = Corpus()
    seen: set[str] = set()
    for path in corpus_paths(data):
        for dialog in read_dialogs(path, is_multiwoz):
            if dialog.id in seen:
                raise InputError(f"Dialog {dialog.id} of {path} is also in another file there. Keep one copy.")
            seen.add(dialog.id)
            if any(system for _, system in dialog.turns):
                corpus.dialogs.append(dialog)
            else:
                corpus.unannotated.append(dialog.id)
    if not corpus.dialogs:
        raise InputError(f"{data} holds no dialogs with act annotations, such as those of MultiWOZ 2.1's data.json.")
    return corpus


def corpus_paths(data: str) -> list[Path]:
    schema_file = None if data in DIALOG_DATA else schema_file_of(data)
    if schema_file:
        return corpus_files(schema_file.parent)
    if data in DATA_SETS:
        return [locate(data) / name for name in DATA_SETS[data].files if name.endswith(".zip")]
    return corpus_files(Path(data))


def read_dialogs(path: Path, is_multiwoz: bool) -> Iterator[CorpusDialog]:
    return itertools.chain.from_iterable(_parse(where, raw, is_multiwoz) for where, raw in _contents(path))


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() == ".zip":
        yield from ((f"{name} in {path}", content) for name, content in zipped_files(path, may_hold_dialogs))
    else:
        require_size(path, path.stat().st_size)
        yield str(path), path.read_bytes()


def zipped_files(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """The path and the content of each JSON file in an archive whose name is wanted."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".json") and is_wanted(Path(member.filename).name)
            ]
            require_size(path, sum(member.file_size for member in members))
            yield from ((member.filename, archive.read(member)) for member in members)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path} must be a whole zip archive, without a password: {error}.") from None


def require_size(path: Path, size: int) -> None:
    if size > MAX_CORPUS_BYTES:
        raise InputError(f"{path} holds {size:,} bytes, over the limit of {MAX_CORPUS_BYTES:,}. Split it.")


class _Turn(msgspec.Struct):
    """Naming only these fields lets the parser skip the belief states, which are most of the file."""

    dialog_act: dict[str, list[tuple[str, str | int]]] | Literal["No Annotation"] | None = None
    text: str | None = None


class _Dialog(msgspec.Struct):
    log: list[_Turn]
    goal: dict[str, Any] = {}


def _parse(where: str, raw: bytes, is_multiwoz: bool) -> list[CorpusDialog]:
    try:
        content = msgspec.json.decode(raw.removeprefix(codecs.BOM_UTF8), type=dict[str, _Dialog] | list[UnifiedDialog])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{where} must be UTF-8 JSON like MultiWOZ 2.1's data.json, or in ConvLab-3's unified format: {error}."
        ) from None
    if isinstance(content, list):
        return [
            CorpusDialog(dialog.dialogue_id, dialog.refusals(), dialog.exchanges(is_multiwoz), dialog.user_texts())
            for dialog in content
        ]
    dialogs = []
    for dialog_id, dialog in content.items():
        sides = [_read_acts(turn, is_multiwoz) for turn in dialog.log]
        turns = list(zip(sides[::2], sides[1::2], strict=False))
        dialogs.append(CorpusDialog(dialog_id, dialog.goal, turns, [turn.text or "" for turn in dialog.log[::2]]))
    return dialogs


def _read_acts(turn: _Turn, is_multiwoz: bool) -> list[Act]:
    acts = []
    for group, pairs in turn.dialog_act.items() if isinstance(turn.dialog_act, dict) else ():
        domain, _, intent = group.rpartition("-")
        for slot, value in pairs or [("none", "none")]:  # an act such as general-bye may list no slot
            acts.append((intent, domain, act_slot_name(domain, slot) if is_multiwoz else slot, str(value)))
    return acts
