"""Writing a log as JSON Lines, which `import` reads back whole, as a Minari data set, or as examples for TRL."""

import functools
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from backchannel.errors import InputError, choose
from backchannel.feedback.logs.chat_export import kto_examples, sft_examples
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike, open_binary
from backchannel.outputs import FileKind, Output, mentions, starts_with
from backchannel.tasks.registry import task_named

_RECORDS_AT_ONCE = 256
_EXPORT = FileKind("JSON Lines export", mentions('{"manifest":{"format_version":'))
_EXAMPLES = FileKind("file of examples", starts_with(rb'\{"episode":\d+,"turn":\d+,"prompt":\['))


def export_log(log: Log | PathLike, *, to: str, out: PathLike, force: bool = False) -> Path:
    """Write a log in the format `to`: jsonl, minari, or for a chat log sft or kto."""
    write = choose("export format", to, _WRITERS)
    write(open_log(log), Path(out), force)
    return Path(out)


def _write_json_lines(log: Log, out: Path, force: bool) -> None:
    manifest = {"manifest": log.manifest.model_dump(mode="json")}
    records = task_named(log.manifest.task).exported_records(log)
    _write_records(itertools.chain([manifest], records), Output(out, _EXPORT, force, [log.path]))


def _write_examples(examples: Callable[[Log], Iterable[object]], log: Log, out: Path, force: bool) -> None:
    _write_records(examples(open_log(log, "chat")), Output(out, _EXAMPLES, force, [log.path]))


def _write_records(records: Iterable[object], output: Output) -> None:
    encoder = msgspec.json.Encoder()
    remaining = iter(records)
    with output.staged() as draft, open_binary(draft, "wb") as file:
        while block := list(itertools.islice(remaining, _RECORDS_AT_ONCE)):
            file.write(encoder.encode_lines(block))


def _write_minari(log: Log, out: Path, force: bool) -> None:
    try:
        from backchannel.feedback.logs.minari_export import export_minari
    except ModuleNotFoundError as error:
        raise InputError(
            f"Exporting to Minari needs {error.name}. Install Backchannel with its extra [minari]."
        ) from None
    export_minari(open_log(log, "dialog"), out, force)


def _require_agent(log: Log, out: Path, force: bool) -> None:
    raise InputError(
        "Examples are labelled by a model that learned from the log. "
        "Name it with --agent or, in Python, call export_examples."
    )


_WRITERS: dict[str, Callable[[Log, Path, bool], None]] = {
    "jsonl": _write_json_lines,
    "minari": _write_minari,
    "sft": functools.partial(_write_examples, sft_examples),
    "kto": functools.partial(_write_examples, kto_examples),
    "rasa": _require_agent,
    "csv": _require_agent,
}
