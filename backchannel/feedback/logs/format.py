"""The log: one Parquet file, a row a turn, with its manifest in the footer.

Parquet writes the footer last, and the file gets its name only when it is whole, so no partial log can be opened.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from backchannel.errors import InputError, explain
from backchannel.feedback.detectors.noise import Noise
from backchannel.files import PathLike
from backchannel.outputs import FileKind, Output
from backchannel.simulator.user_presets import Users

_MANIFEST_KEY = b"backchannel"
_GROUP_ROWS = 32_768

T = TypeVar("T", bound=Sized)
Task = Literal["dialog", "slu"]


class Manifest(BaseModel):
    format_version: Literal[1, 2] = 1
    """2 gave SLU logs the column `text`."""
    task: Task
    data: str | None = None
    data_checksum: str | None = None
    environment: str | None = None
    """Null for a replayed corpus or an imported log."""
    agent: str
    detector: str
    noise: Noise = Noise()
    users: Users | None = None
    seed: int | None = None
    vocabulary: tuple[str, ...] = ()
    """The system acts that a dialog log's numbers stand for."""
    features: tuple[str, ...] = ()
    """The bits of a dialog log's observations."""


_SHARED = [
    pa.field("episode", pa.int64(), nullable=False),
    pa.field("turn", pa.int32(), nullable=False),
    pa.field("feedback", pa.bool_()),  # null is missing, which is not negative
    pa.field("sampled", pa.bool_(), nullable=False),
    pa.field("terminated", pa.bool_(), nullable=False),
    pa.field("truncated", pa.bool_(), nullable=False),
]
# For evaluation only: learners' loaders never read these.
_TRUTH = [pa.field("truth_feedback", pa.bool_()), pa.field("truth_success", pa.bool_())]


def _list(item: pa.DataType) -> pa.DataType:
    return pa.list_(pa.field("element", item, nullable=False))


_BY_TASK = {
    "dialog": [
        pa.field("observation", pa.binary(), nullable=False),  # eight bits a byte, the first bit highest
        pa.field("acts", _list(pa.uint8()), nullable=False),
        pa.field("listed_acts", _list(pa.uint8()), nullable=False),
        pa.field("probabilities", _list(pa.float32()), nullable=False),  # of taking each listed act
        pa.field("other_probability", pa.float32(), nullable=False),  # of taking each act that isn't listed
        pa.field("scores", _list(pa.float32())),  # the model's own, for each listed act
    ],
    "slu": [
        pa.field("words", _list(pa.string()), nullable=False),
        pa.field("domain", pa.string(), nullable=False),
        pa.field("intent", pa.string(), nullable=False),
        pa.field("tags", _list(pa.string()), nullable=False),
        pa.field("probabilities", _list(pa.float32()), nullable=False),  # of the domain, the intent and each tag
        pa.field("scores", _list(pa.float32())),
        pa.field("truth_label", _list(pa.string())),  # the right domain, intent and tags
        pa.field("text", pa.string()),  # as it was typed, if that is known
    ],
}
SCHEMAS = {task: pa.schema([*_SHARED, *fields, *_TRUTH]) for task, fields in _BY_TASK.items()}
_FORMAT_VERSIONS = {"dialog": 1, "slu": 2}


def _stored_schema(manifest: Manifest) -> pa.Schema:
    schema = SCHEMAS[manifest.task]
    lacks_text = manifest.task == "slu" and manifest.format_version == 1
    return schema.remove(schema.get_field_index("text")) if lacks_text else schema


def _as_current(manifest: Manifest) -> Manifest:
    return manifest.model_copy(update={"format_version": _FORMAT_VERSIONS[manifest.task]})


def make_rows(task: Task, **columns: Any) -> pa.Table:
    """Columns that may be null can be left out."""
    schema, size = SCHEMAS[task], len(columns["episode"])
    return pa.table({f.name: columns.get(f.name, pa.nulls(size, f.type)) for f in schema}, schema=schema)


def feedback_column(feedback: Any) -> pa.Array:
    return pa.array(feedback == 1, mask=np.isnan(feedback))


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
    schema = SCHEMAS[manifest.task].with_metadata({_MANIFEST_KEY: _as_current(manifest).model_dump_json()})
    strings = ["text", "domain", "intent", "words.list.element", "tags.list.element", "truth_label.list.element"]
    options = {"compression": "lz4", "use_dictionary": strings, "write_statistics": False, "write_page_checksum": True}
    with (
        Output(Path(path), LOG, force, inputs).staged() as draft,
        pq.ParquetWriter(draft, schema, write_batch_size=1 << 16, **options) as writer,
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
            pending, size = [], 0
    if size:
        yield pending


class Log:
    """A log on disk. Opening it reads only the manifest."""

    def __init__(self, path: PathLike) -> None:
        self.path, self.name = Path(path), str(path)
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
        if not metadata.schema.to_arrow_schema().equals(_stored_schema(manifest)):
            raise InputError(f"{path} doesn't have the columns of a {self.manifest.task} log.")
        self.n_turns: int = metadata.num_rows

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        schema = SCHEMAS[self.manifest.task]
        wanted = schema.names if columns is None else list(columns)
        try:
            with pq.ParquetFile(self.path, page_checksum_verification=True, pre_buffer=False) as file:
                for group in range(file.num_row_groups):
                    table = file.read_row_group(group, [name for name in wanted if name in file.schema_arrow.names])
                    if "text" in wanted and "text" not in table.column_names:
                        no_text = pa.nulls(file.metadata.row_group(group).num_rows, pa.string())
                        table = table.add_column(wanted.index("text"), schema.field("text"), no_text)
                    yield from table.combine_chunks().to_batches()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path} is damaged: {error}") from None

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        schema = SCHEMAS[self.manifest.task]
        return pa.Table.from_batches(self.blocks(columns), pa.schema(map(schema.field, columns or schema.names)))


def open_log(log: "Log | PathLike", task: Task | None = None) -> Log:
    opened = log if isinstance(log, Log) else Log(log)
    if task not in (None, opened.manifest.task):
        raise InputError(f"{opened.path} is a log of the {opened.manifest.task} task, but this needs the {task} task.")
    return opened


def shuffle_feedback(log: Log, out: PathLike, seed: int, force: bool = False) -> Log:
    """A control: the same turns, with their feedback dealt out at random."""
    feedback = log.read(["feedback"])["feedback"].take(np.random.default_rng(seed).permutation(log.n_turns))

    def shuffled() -> Iterator[pa.Table]:
        first = 0
        for block in log.blocks():
            column = block.schema.get_field_index("feedback")
            yield pa.table(block).set_column(column, "feedback", feedback.slice(first, len(block)))
            first += len(block)

    return write_log(out, log.manifest.model_copy(update={"detector": "shuffled"}), shuffled(), force)
