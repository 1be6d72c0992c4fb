"""Bringing a user's own log into our format."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.errors import InputError, explain, require_same
from backchannel.feedback.logs.format import Log, Manifest, in_groups, make_rows, write_log
from backchannel.feedback.logs.import_dialog import dialog_columns
from backchannel.feedback.logs.import_slu import slu_columns
from backchannel.feedback.turn_order import in_turn_order
from backchannel.files import PathLike
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.world import load_world
from backchannel.tabular import BLANK, FALSE, TRUE, Row, read_rows, warn_of_unused_columns

_BLOCK_ROWS = 4096
MAX_EPISODE_TURNS = 10_000

_SHARED_COLUMNS = ("feedback", "propensities", "sampled", "scores", "episode", "turn", "terminated", "truncated")
_TRUTH_COLUMNS = ("truth_feedback", "truth_success")
_COLUMNS = {
    "dialog": (
        *("user_acts", "unavailable", "observation", "system_acts", "other_probability"),
        *_SHARED_COLUMNS,
        *_TRUTH_COLUMNS,
    ),
    "slu": (*("text", "words", "domain", "intent", "tags"), *_SHARED_COLUMNS, *_TRUTH_COLUMNS, "truth_label"),
}


def import_log(file: PathLike, *, out: PathLike, data: str | None = None, force: bool = False) -> Log:
    """Import dialog turns or SLU predictions. Turns with `user_acts` are tracked against the database of `data`."""
    path = Path(file)
    rows = read_rows(path)
    first, manifest = next(rows, None), None
    if first is not None and "manifest" in first.cells:
        manifest, first = _read_manifest(first), next(rows, None)
    if first is None:
        raise InputError(f"{path} has no rows.")
    manifest = manifest or _new_manifest(first, path)
    world = None
    if manifest.task == "dialog":
        require_same("vocabulary", manifest.vocabulary, SYSTEM_ACTS, path)
        require_same("observation", manifest.features, FEATURES, path)
        if "observation" not in first.cells:
            if data is None:
                raise InputError(f"The turns in {path} are tracked against a database. Name it with --data.")
            world = load_world(data)
            manifest.data, manifest.data_checksum = world.name, world.checksum
    convert = slu_columns if manifest.task == "slu" else lambda episodes: dialog_columns(episodes, world)
    blocks = _Blocks(manifest, convert)
    return write_log(out, manifest, blocks.read(itertools.chain([first], rows)), force, inputs=[path])


def _read_manifest(row: Row) -> Manifest:
    try:
        return Manifest.model_validate(row.structure("manifest"))
    except ValidationError as error:
        raise row.error("manifest", explain(error)) from None


def _new_manifest(first: Row, path: Path) -> Manifest:
    origin = {"agent": f"imported from {path.name}", "detector": "imported"}
    if "system_acts" in first.cells:
        return Manifest.model_validate({"task": "dialog", "vocabulary": SYSTEM_ACTS, "features": FEATURES, **origin})
    if "intent" in first.cells:
        return Manifest.model_validate({"task": "slu", **origin})
    raise InputError(
        f'{first.where} has neither the column "system_acts" of a dialog turn nor the column "intent" of an SLU '
        f"prediction. Its columns are: {', '.join(first.cells)}. In a table, a header must name the columns."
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


@dataclass
class _Blocks:
    """Groups rows into episodes, and fills in the columns that both tasks have."""

    manifest: Manifest
    convert: Callable[[list[list[Row]]], dict[str, Any]]

    def __post_init__(self) -> None:
        self._feedback = _FeedbackReader()
        self._n_episodes = 0

    def read(self, rows: Iterable[Row]) -> Iterator[pa.Table]:
        return map(self._table, in_groups(self._episodes(rows), _BLOCK_ROWS))

    def _episodes(self, rows: Iterable[Row]) -> Iterator[list[Row]]:
        if self.manifest.task == "slu":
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
                warn_of_unused_columns(row, _COLUMNS[self.manifest.task])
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
        return make_rows(self.manifest.task, **columns, **self.convert(episodes))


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
