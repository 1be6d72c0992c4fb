"""Writing a log as JSON Lines, which `import` reads back whole, or as a Minari data set."""

from pathlib import Path

import msgspec

from backchannel.errors import InputError, choose
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike, open_binary
from backchannel.outputs import FileKind, Output, mentions
from backchannel.tasks.registry import task_named

_ROWS_AT_ONCE = 2048
_EXPORT = FileKind("JSON Lines export", mentions('{"manifest":{"format_version":'))


def export_log(log: Log | PathLike, *, to: str, out: PathLike, force: bool = False) -> Path:
    """Write a log in the format `to`: jsonl or minari."""
    write = choose("export format", to, _WRITERS)
    write(open_log(log), Path(out), force)
    return Path(out)


def _write_json_lines(log: Log, out: Path, force: bool) -> None:
    convert = task_named(log.manifest.task).exporter(log)
    encoder = msgspec.json.Encoder()
    with Output(out, _EXPORT, force, [log.path]).staged() as draft, open_binary(draft, "wb") as file:
        file.write(encoder.encode_lines([{"manifest": log.manifest.model_dump(mode="json")}]))
        for block in log.blocks():
            for first in range(0, len(block), _ROWS_AT_ONCE):
                file.write(encoder.encode_lines(convert(block.slice(first, _ROWS_AT_ONCE))))


def _write_minari(log: Log, out: Path, force: bool) -> None:
    try:
        from backchannel.feedback.logs.minari_export import export_minari
    except ModuleNotFoundError as error:
        raise InputError(
            f"Exporting to Minari needs {error.name}. Install Backchannel with its extra [minari]."
        ) from None
    export_minari(open_log(log, "dialog"), out, force)


_WRITERS = {"jsonl": _write_json_lines, "minari": _write_minari}
