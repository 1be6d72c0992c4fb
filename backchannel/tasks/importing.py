"""Bringing a user's own log into our format."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.feedback.logs.format import Log, Manifest, in_groups, make_rows, write_log
from backchannel.feedback.turn_order import in_turn_order
from backchannel.files import PathLike
from backchannel.tabular import BLANK, FALSE, TRUE, Row, read_rows, warn_of_unused_columns
from backchannel.tasks.base import AnyTask, Importer
from backchannel.tasks.registry import all_tasks, task_named

_BLOCK_ROWS = 4096
MAX_EPISODE_TURNS = 10_000

_SHARED_COLUMNS = ("feedback", "propensities", "sampled", "scores", "episode", "turn", "terminated", "truncated")
_TRUTH_COLUMNS = ("truth_feedback", "truth_success")


def import_log(file: PathLike, *, out: PathLike, data: str | None = None, force: bool = False) -> Log:
    """Import dialog turns or SLU predictions. `data` has the turns' schema, and the database for tracking them."""
    path = Path(file)
    rows = read_rows(path)
    first = next(rows, None)
    manifest = None
    if first is not None and "manifest" in first.cells:
        manifest = _read_manifest(first)
        first = next(rows, None)
    if first is None:
        raise InputError(f"{path} has no rows.")
    if manifest is None:
        task = _task_of_row(first)
        manifest = Manifest(task=task.name, agent=f"imported from {path.name}", detector="imported")
    else:
        task = task_named(manifest.task)
    blocks = _Blocks(task, task.importer(path, first, manifest, data))
    return write_log(out, manifest, blocks.read(itertools.chain([first], rows)), force, inputs=[path])


def _read_manifest(row: Row) -> Manifest:
    try:
        return Manifest.model_validate(row.structure("manifest"))
    except ValidationError as error:
        raise row.error("manifest", explain(error)) from None


def _task_of_row(row: Row) -> AnyTask:
    for task in all_tasks():
        if task.key_column in row.cells:
            return task
    wanted = " nor ".join(f'the column "{task.key_column}" of {task.row_noun}' for task in all_tasks())
    raise InputError(
        f"{row.where} has neither {wanted}. Its columns are: {', '.join(row.cells)}. "
        "In a table, a header must name the columns."
    )


class _FeedbackReader:
    """Feedback is 1, true or positive; 0, -1, false or negative; or empty where it is missing."""

    def __init__(self) -> None:
        self._negative_numbers: set[float] = set()

    def read(self, row: Row) -> bool | None:
        if "feedback" not in row.cells:
            raise row.error("feedback", "the column is missing. Leave its value empty or null where there is none")
        word = row.word("feedback")
        if word in ("0", "-1"):
            self._negative_numbers.add(float(word))
            if len(self._negative_numbers) > 1:
                raise row.error(
                    "feedback", "the file has both 0 and -1. Use one for negative, and leave missing feedback empty"
                )
            return False
        if word not in (*TRUE, *FALSE, *BLANK, "positive", "negative"):
            raise row.error(
                "feedback", f"expected 1 (positive), 0 (negative) or nothing, not {row.cells['feedback']!r}"
            )
        return None if word in BLANK else word in (*TRUE, "positive")


class _Blocks:
    """Groups rows into episodes, and fills in the columns that every task has."""

    def __init__(self, task: AnyTask, importer: Importer) -> None:
        self._task = task
        self._convert = importer.convert
        self._known_columns = (*importer.columns, *_SHARED_COLUMNS, *_TRUTH_COLUMNS)
        self._feedback = _FeedbackReader()
        self._n_episodes = 0

    def read(self, rows: Iterable[Row]) -> Iterator[pa.Table]:
        return map(self._table, in_groups(self._episodes(rows), _BLOCK_ROWS))

    def _episodes(self, rows: Iterable[Row]) -> Iterator[list[Row]]:
        if not self._task.log_format.multi_turn:
            yield from ([row] for row in rows)
            return
        seen: set[str] = set()
        for name, group in itertools.groupby(rows, key=lambda row: row.name("episode")):
            episode = list(itertools.islice(group, MAX_EPISODE_TURNS + 1))
            if name in seen:
                raise episode[0].error(
                    "episode", f"{name!r} also has rows further up. Sort the file by episode and turn"
                )
            if len(episode) > MAX_EPISODE_TURNS:
                raise episode[-1].error("episode", f"{name!r} is over the limit of {MAX_EPISODE_TURNS:,} turns")
            if len(episode) == 1 and list(filter(episode[0].has, episode[0].cells)) == ["episode"]:
                raise episode[0].error("episode", f"{name!r} is all that the row holds. If it is a note, remove it")
            seen.add(name)
            yield in_turn_order(episode)

    def _table(self, episodes: list[list[Row]]) -> pa.Table:
        shared = []
        for episode in episodes:
            for turn, row in enumerate(episode):
                warn_of_unused_columns(row, self._known_columns)
                shared.append(
                    {
                        "episode": self._n_episodes,
                        "turn": turn,
                        "feedback": self._feedback.read(row),
                        **_ending(row, is_last=turn == len(episode) - 1),
                        "truth_feedback": row.flag("truth_feedback"),
                        "truth_success": row.flag("truth_success"),
                    }
                )
            self._n_episodes += 1
        columns = {name: [values[name] for values in shared] for name in shared[0]}
        return make_rows(self._task.name, **columns, **self._convert(episodes))


def _ending(row: Row, is_last: bool) -> dict[str, bool]:
    """An episode that wasn't ended by its user was cut off, and the other way round."""
    terminated = row.flag("terminated")
    truncated = row.flag("truncated")
    if not is_last:
        if terminated or truncated:
            column = "terminated" if terminated else "truncated"
            raise row.error(column, "the episode goes on after this turn. Mark only its last turn, or split it")
        return {"terminated": False, "truncated": False}
    if truncated is None:
        truncated = terminated is False
    if terminated is None:
        terminated = not truncated
    return {"terminated": terminated, "truncated": truncated}
