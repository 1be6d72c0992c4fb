"""The log: one Parquet file, a row a turn, with its manifest in the footer.

Parquet writes the footer last, and the file gets its name only when it is whole, so no partial log can be opened.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from backchannel.arrays import Floats
from backchannel.data.dialog_acts import MAX_ACTS
from backchannel.errors import InputError, explain
from backchannel.feedback.detectors.noise import Noise
from backchannel.feedback.logs.columns import RATING_FIELDS, THUMB
from backchannel.files import PathLike
from backchannel.outputs import FileKind, Output
from backchannel.simulator.user_presets import Users
from backchannel.tasks.registry import TaskName, task_named

_MANIFEST_KEY = b"backchannel"
_GROUP_ROWS = 32_768

T = TypeVar("T", bound=Sized)


class Manifest(BaseModel):
    format_version: Literal[1, 2, 3] = 1
    """2 gave SLU logs the column `text`, and dialog logs room for more than 256 acts.

    3 gave SLU logs the source of each rating and the turn's place in its dialog.
    """
    task: TaskName
    data: str | None = None
    data_checksum: str | None = None
    environment: str | None = None
    """Null for a replayed corpus or an imported log."""
    agent: str
    detector: str
    noise: Noise = Noise()
    users: Users | None = None
    seed: int | None = None
    vocabulary: tuple[str, ...] = Field(default=(), max_length=MAX_ACTS)
    """The system acts that a dialog log's numbers stand for."""
    features: tuple[str, ...] = ()
    """The bits of a dialog log's observations."""


def _as_current(manifest: Manifest) -> Manifest:
    return manifest.model_copy(update={"format_version": task_named(manifest.task).log_format.version})


def make_rows(task: str, **columns: Any) -> pa.Table:
    """Columns that may be null can be left out, or given as None."""
    schema = task_named(task).log_format.schema
    n_rows = len(columns["episode"])
    nulls = {field.name: pa.nulls(n_rows, field.type) for field in schema if columns.get(field.name) is None}
    return pa.table(columns | nulls, schema=schema)


def feedback_column(feedback: Floats) -> pa.Array:
    return pa.array(feedback == 1, mask=np.isnan(feedback))


def plain_rows(block: pa.RecordBatch) -> list[dict[str, Any]]:
    """With feedback as 1, 0 or None."""
    rows: list[dict[str, Any]] = block.to_pylist()
    for row in rows:
        row["feedback"] = None if row["feedback"] is None else int(row["feedback"])
    return rows


def _is_log(path: Path) -> bool:
    try:
        return _MANIFEST_KEY in (pq.read_metadata(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False


LOG = FileKind("log", _is_log)


def write_log(
    path: PathLike, manifest: Manifest, blocks: Iterable[pa.Table], force: bool = False, inputs: Sequence[PathLike] = ()
) -> "Log":
    """Stream blocks of rows, in order of episode and turn, to a new log."""
    log_format = task_named(manifest.task).log_format
    schema = log_format.schema.with_metadata({_MANIFEST_KEY: _as_current(manifest).model_dump_json()})
    with (
        Output(Path(path), LOG, force, inputs).staged() as draft,
        pq.ParquetWriter(
            draft,
            schema,
            compression="lz4",
            use_dictionary=log_format.string_paths(),
            write_batch_size=1 << 16,
            write_statistics=False,
            write_page_checksum=True,
        ) as writer,
    ):
        for group in in_groups(blocks, _GROUP_ROWS):
            writer.write_table(pa.concat_tables(group))
    return Log(path)


def in_groups(items: Iterable[T], least_rows: int) -> Iterator[list[T]]:
    """Consecutive items, gathered until their lengths add up to `least_rows`."""
    pending: list[T] = []
    size = 0
    for item in items:
        pending.append(item)
        size += len(item)
        if size >= least_rows:
            yield pending
            pending = []
            size = 0
    if size:
        yield pending


class Log:
    """A log on disk. Opening it reads only the manifest."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.name = str(path)
        if not self.path.is_file():
            raise InputError(f"There is no log at {path}. `backchannel log` or `backchannel import` writes one.")
        try:
            metadata = pq.read_metadata(self.path)
            manifest = Manifest.model_validate_json(metadata.metadata[_MANIFEST_KEY])
        except ValidationError as error:
            raise InputError(f"This release can't read the manifest of {path}: {explain(error)}.") from None
        except (pa.ArrowException, OSError, KeyError, TypeError):
            raise InputError(
                f"{path} isn't a whole Backchannel log. Bring other files in with `backchannel import`."
            ) from None
        self.manifest = _as_current(manifest)
        self.format = task_named(manifest.task).log_format
        if not metadata.schema.to_arrow_schema().equals(self.format.schema_at(manifest.format_version)):
            raise InputError(f"{path} doesn't have the columns of a {self.manifest.task} log.")
        self.n_turns: int = metadata.num_rows

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Columns that an earlier format lacks are null, and all have the current format's types."""
        schema = self.format.schema
        wanted = schema.names if columns is None else list(columns)
        try:
            with pq.ParquetFile(self.path, page_checksum_verification=True, pre_buffer=False) as file:
                for group in range(file.num_row_groups):
                    table = file.read_row_group(group, [name for name in wanted if name in file.schema_arrow.names])
                    n_rows = file.metadata.row_group(group).num_rows
                    for position, name in enumerate(wanted):
                        field = schema.field(name)
                        if name not in file.schema_arrow.names:
                            table = table.add_column(position, field, pa.nulls(n_rows, field.type))
                        elif table.field(name) != field:
                            table = table.set_column(position, field, table[name].cast(field.type))
                    yield from table.combine_chunks().to_batches()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path} is damaged: {error}") from None

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        schema = self.format.schema
        return pa.Table.from_batches(self.blocks(columns), pa.schema(map(schema.field, columns or schema.names)))


def open_log(log: "Log | PathLike", task: str | None = None, command: str = "") -> Log:
    opened = log if isinstance(log, Log) else Log(log)
    if advice := task_named(opened.manifest.task).advice.get(command):
        raise InputError(f"{opened.path} is a {opened.manifest.task} log. {advice}")
    if task not in (None, opened.manifest.task):
        raise InputError(f"{opened.path} is a log of the {opened.manifest.task} task, but this needs the {task} task.")
    return opened


def rating_sources(table: pa.Table, log: Log) -> NDArray[np.str_]:
    """Who gave each row's feedback; empty where it has none. A row that names no source has the manifest's."""
    usual = THUMB if log.manifest.detector == "imported" else log.manifest.detector
    named = table["source"].fill_null(usual) if "source" in table.column_names else usual
    encoded = pc.if_else(table["feedback"].is_valid(), named, "").combine_chunks().dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), np.str_)[encoded.indices.to_numpy()]


def shuffle_feedback(log: Log | PathLike, out: PathLike, seed: int = 0, force: bool = False) -> Log:
    """A control: the same turns, with their feedback dealt out at random."""
    log = open_log(log)
    names = [name for name in ("feedback", *pa.schema(RATING_FIELDS).names) if name in log.format.schema.names]
    ratings = log.read(names).take(np.random.default_rng(seed).permutation(log.n_turns))

    def shuffled() -> Iterator[pa.Table]:
        first = 0
        for block in log.blocks():
            table = pa.table(block)
            for name in names:
                table = table.set_column(
                    table.schema.get_field_index(name), name, ratings[name].slice(first, len(block))
                )
            yield table
            first += len(block)

    return write_log(out, log.manifest.model_copy(update={"detector": "shuffled"}), shuffled(), force, [log.path])
