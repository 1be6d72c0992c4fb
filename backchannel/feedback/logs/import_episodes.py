"""Importing a table that has a row for each turn of a log: its episodes, and the columns that every task has."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from backchannel.errors import InputError
from backchannel.feedback.logs.format import in_groups, make_rows
from backchannel.feedback.logs.import_source import ImportSource
from backchannel.feedback.turn_order import in_turn_order
from backchannel.tabular import Row, warn_of_unused_columns

MAX_EPISODE_TURNS = 10_000

_SHARED_COLUMNS = ("feedback", "propensities", "sampled", "scores", "episode", "turn", "terminated", "truncated")
_TRUTH_COLUMNS = ("truth_feedback", "truth_success")

Converter = Callable[[list[list[Row]]], dict[str, Any]]
"""From the rows of some episodes to the task's own columns."""


def import_episodes(
    source: ImportSource, columns: Sequence[str], convert: Converter, multi_turn: bool, block_rows: int
) -> Iterator[pa.Table]:
    """`columns` are those that `convert` reads."""
    if source.detector is not None:
        raise InputError(f"{source.path} has no words for a detector to read. Leave out --feedback.")
    known_columns = (*columns, *_SHARED_COLUMNS, *_TRUTH_COLUMNS)
    episodes = _episodes(source.rows) if multi_turn else ([row] for row in source.rows)
    n_done = 0
    for block in in_groups(episodes, block_rows):
        shared = _shared_columns(block, n_done, known_columns, source)
        yield make_rows(source.manifest.task, **shared, **convert(block))
        n_done += len(block)


def _episodes(rows: Iterable[Row]) -> Iterator[list[Row]]:
    seen: set[str] = set()
    for name, group in itertools.groupby(rows, key=lambda row: row.name("episode")):
        episode = list(itertools.islice(group, MAX_EPISODE_TURNS + 1))
        if name in seen:
            raise episode[0].error("episode", f"{name!r} also has rows further up. Sort the file by episode and turn")
        if len(episode) > MAX_EPISODE_TURNS:
            raise episode[-1].error("episode", f"{name!r} is over the limit of {MAX_EPISODE_TURNS:,} turns")
        if len(episode) == 1 and list(filter(episode[0].has, episode[0].cells)) == ["episode"]:
            raise episode[0].error("episode", f"{name!r} is all that the row holds. If it is a note, remove it")
        seen.add(name)
        yield in_turn_order(episode)


def _shared_columns(
    episodes: list[list[Row]], n_before: int, known_columns: Sequence[str], source: ImportSource
) -> dict[str, list[object]]:
    rows = [row for episode in episodes for row in episode]
    known = frozenset(known_columns)
    for row in rows:
        if not known.issuperset(row.cells):
            warn_of_unused_columns(row, known_columns)
        if "feedback" not in row.cells:
            raise row.error("feedback", "the column is missing. Leave its value empty or null where there is none")
    endings = [_ending(row, is_last=row is episode[-1]) for episode in episodes for row in episode]
    return {
        "episode": [number for number, episode in enumerate(episodes, start=n_before) for _ in episode],
        "turn": [turn for episode in episodes for turn in range(len(episode))],
        "feedback": [source.thumbs.read(row) for row in rows],
        "terminated": [terminated for terminated, _ in endings],
        "truncated": [truncated for _, truncated in endings],
        "truth_feedback": [row.flag("truth_feedback") for row in rows],
        "truth_success": [row.flag("truth_success") for row in rows],
    }


def _ending(row: Row, is_last: bool) -> tuple[bool, bool]:
    """Whether it is terminated, and truncated. An episode that its user didn't end was cut off, and the reverse."""
    terminated = row.flag("terminated")
    truncated = row.flag("truncated")
    if not is_last:
        if terminated or truncated:
            column = "terminated" if terminated else "truncated"
            raise row.error(column, "the episode goes on after this turn. Mark only its last turn, or split it")
        return False, False
    if truncated is None:
        truncated = terminated is False
    if terminated is None:
        terminated = not truncated
    return terminated, truncated
