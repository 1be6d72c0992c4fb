"""Bringing a user's own log into our format."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.feedback.detectors.transcripts import WordsDetector
from backchannel.feedback.logs.format import LOG, Manifest, write_log
from backchannel.feedback.logs.import_source import ImportSource
from backchannel.feedback.logs.import_summary import ImportedLog
from backchannel.feedback.transcripts.column_names import renamed
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.plain_turns import are_plain_turns, as_messages
from backchannel.feedback.transcripts.thumbs import ThumbReader
from backchannel.files import PathLike
from backchannel.outputs import Output
from backchannel.protocols import Detector
from backchannel.tabular import Row, read_rows
from backchannel.tasks.base import AnyTask
from backchannel.tasks.registry import all_tasks, task_named


def import_log(
    file: PathLike,
    *,
    out: PathLike,
    data: str | None = None,
    feedback: Detector | str | None = None,
    force: bool = False,
) -> ImportedLog:
    """Import an assistant's predictions or transcripts, or dialog turns. The log's `describe` says what was found.

    The detector `feedback` rates the turns that have no thumb. `data` has the schema and the database of dialog turns.
    """
    path = Path(file)
    Output(Path(out), LOG, force, [path]).check()
    rows = read_rows(path)
    first = next(rows, None)
    exported = None
    if first is not None and "manifest" in first.cells:
        exported = _read_manifest(first)
        first = next(rows, None)
    if first is None:
        raise InputError(f"{path} has no rows.")
    thumbs = ThumbReader(lambda: renamed(read_rows(path)))
    left_out = LeftOut()
    if are_plain_turns([first]) and are_plain_turns(read_rows(path)):
        rows = as_messages(itertools.chain([first], rows), thumbs, left_out)
        first = next(rows, first)
    task = _task_of_row(first) if exported is None else task_named(exported.task)
    source = ImportSource(
        path=path,
        first=first,
        rows=itertools.chain([first], rows),
        manifest=exported or Manifest(task=task.name, agent=f"imported from {path.name}", detector="imported"),
        is_export=exported is not None,
        data=data,
        thumbs=thumbs,
        detector=None if feedback is None else WordsDetector(feedback),
        left_out=left_out,
    )
    blocks = _at_least_one(task.import_blocks(source), source)
    write_log(out, source.manifest, blocks, force, inputs=[path])
    return ImportedLog(out, source.left_out, None if source.detector is None else source.detector.name)


def _read_manifest(row: Row) -> Manifest:
    try:
        return Manifest.model_validate(row.structure("manifest"))
    except ValidationError as error:
        raise row.error("manifest", explain(error)) from None


def _task_of_row(row: Row) -> AnyTask:
    for task in all_tasks():
        if task.key_column in row.cells:
            return task
    for task in all_tasks():
        if task.imports(row):
            return task
    wanted = " nor ".join(f'the column "{task.key_column}" of {task.row_noun}' for task in all_tasks())
    raise InputError(
        f"{row.where} has neither {wanted}. Its columns are: {', '.join(row.cells)}. "
        "In a table, a header must name the columns."
    )


def _at_least_one(blocks: Iterator[pa.Table], source: ImportSource) -> Iterator[pa.Table]:
    first = next(blocks, None)
    if first is None:
        raise InputError(" ".join([f"{source.path} has no turn that can be used.", *source.left_out.describe()]))
    return itertools.chain([first], blocks)
