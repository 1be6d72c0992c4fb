"""`schema init`: choosing a source's reader, and writing the folder."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backchannel.data.catalog import CONVERTED_DIALOGS, SCHEMA_FILE
from backchannel.data.drafting.convlab3 import is_unified, read_unified
from backchannel.data.drafting.dialogs import ActShare, SourceDialog, convert_dialogs
from backchannel.data.drafting.draft import DomainDraft, schema_text
from backchannel.data.drafting.sgd import read_sgd, sgd_splits
from backchannel.data.drafting.table import draft_from_table
from backchannel.errors import InputError
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output

_CHECKSUMS = ".drafted"
"""Of the files as they were written, so that an edited one is never replaced."""


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_unedited(path: Path) -> bool:
    record = path.with_name(_CHECKSUMS)
    return path == record or (record.is_file() and _checksum(path).encode() in record.read_bytes())


_DRAFT = FolderKind("schema folder, still unedited,", {SCHEMA_FILE: _is_unedited, "*": _is_unedited})


def _rows(count: int) -> str:
    return {0: "no table", 1: "one row"}.get(count, f"{count:,} rows")


@dataclass(frozen=True)
class Drafted:
    """What `init_schema` wrote."""

    folder: Path
    rows: dict[str, int]
    """By domain; 0 with no table."""
    n_dialogs: int
    user_acts: ActShare
    system_acts: ActShare

    def __str__(self) -> str:
        tables = [f"{name} ({_rows(count)})" for name, count in self.rows.items()]
        lines = [f"Wrote {self.folder / SCHEMA_FILE}, with {', '.join(tables)}."]
        if not self.n_dialogs:
            return f"{lines[0]} It has no recorded dialogs, so training starts from scripted ones."
        lines.append(f"Its corpus is {self.n_dialogs:,} dialogs.")
        for side, share in (("system", self.system_acts), ("user", self.user_acts)):
            line = f"Kept {share.kept / max(share.total, 1):.0%} of their {share.total:,} {side} acts."
            commonest = ", ".join(f"{intent} ({count:,})" for intent, count in share.left_out.most_common(4))
            lines.append(f"{line} Most of the others are {commonest}." if commonest else line)
        return "\n".join(lines)


def init_schema(source: PathLike, out: PathLike, *, services: Sequence[str] = (), force: bool = False) -> Drafted:
    """Draft a folder with a schema.yaml, its tables and any recorded dialogs.

    `source` is a table, a Schema-Guided Dialogue folder, or a data set in ConvLab-3's unified format. `services`
    chooses among a corpus's services or domains. `force` replaces an earlier draft, but never an edited file.
    """
    path = Path(source)
    services = [services] if isinstance(services, str) else services
    if not path.exists():
        raise InputError(f"There is no {path}. Give a table, a Schema-Guided Dialogue folder or a ConvLab-3 data.zip.")
    output = draft_output(Path(out), force, [path])
    output.check()
    if sgd_splits(path):
        domains, dialogs = read_sgd(path, services)
    elif is_unified(path):
        domains, dialogs = read_unified(path, services)
    elif not path.is_dir():
        if services:
            raise InputError(f"--service chooses among a corpus's services, but {path} is a table. Leave it out.")
        return _write_from_table(output, path)
    else:
        raise InputError(
            f"{path} has neither Schema-Guided Dialogue's schema.json nor ConvLab-3's dialogues.json. "
            "Give a folder that has one, or a table."
        )
    return write_conversion(output, domains, dialogs, f"Converted from {path.resolve().name}.")


def draft_output(folder: Path, force: bool, inputs: Sequence[Path] = ()) -> Output:
    return Output(folder, _DRAFT, force, inputs)


def write_conversion(
    output: Output, domains: Sequence[DomainDraft], dialogs: Sequence[SourceDialog], heading: str
) -> Drafted:
    conversion = convert_dialogs(dialogs, domains)
    with output.staged() as folder:
        for domain in domains:
            if domain.table:
                domain.write_table(folder / domain.table)
        if conversion.lines:
            (folder / CONVERTED_DIALOGS).write_bytes(conversion.as_json())
        _finish(folder, schema_text(domains, heading))
    rows = {domain.name: len(domain.rows) for domain in domains}
    return Drafted(output.path, rows, len(conversion.lines), conversion.user, conversion.system)


def _write_from_table(output: Output, table: Path) -> Drafted:
    domain, missing, n_rows = draft_from_table(table)
    heading = f"Drafted from {table.name}. Edit it, and then run `backchannel schema check` on this folder."
    with output.staged() as folder:
        shutil.copyfile(table, folder / table.name)
        _finish(folder, schema_text([domain], heading, missing))
    return Drafted(output.path, {domain.name: n_rows}, 0, ActShare(), ActShare())


def _finish(folder: Path, schema: str) -> None:
    (folder / SCHEMA_FILE).write_text(schema, encoding="utf-8")
    checksums = {file.name: _checksum(file) for file in sorted(folder.iterdir())}
    (folder / _CHECKSUMS).write_text(json.dumps(checksums, indent=1), encoding="utf-8")
