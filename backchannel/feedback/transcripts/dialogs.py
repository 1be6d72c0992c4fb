"""Gathering a table's rows into dialogs, each in the order in which it was spoken."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from backchannel.feedback.transcripts.column_names import SYSTEMS, TOOLS, USERS, renamed
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.openai_messages import has_messages, message_rows
from backchannel.feedback.transcripts.rasa_trackers import is_tracker, tracker_rows
from backchannel.feedback.transcripts.timestamps import read_times
from backchannel.feedback.turn_order import in_turn_order
from backchannel.tabular import BLANK, Row

_IDENTITY_COLUMNS = ("speaker", "text", "turn", "dialog_turn")


class Message(NamedTuple):
    row: Row
    by_user: bool
    time: datetime | None


class Dialog(NamedTuple):
    name: str | None
    """None for a lone row of a flat table."""
    messages: list[Message]


def as_table(first: Row, rows: Iterable[Row], left_out: LeftOut) -> Iterator[Row]:
    """The rows of any transcript, with our names for their columns. `first` is the first of `rows`."""
    if is_tracker(first):
        return tracker_rows(rows, left_out)
    return message_rows(renamed(rows)) if has_messages(first) else renamed(rows)


def gather_dialogs(table: Iterable[Row], left_out: LeftOut) -> Iterator[Dialog]:
    """Dialogs may be interleaved. In a flat table, which has no speakers, every row is the user's."""
    rows = list(table)
    has_speakers = any("speaker" in row.cells for row in rows)
    if has_speakers:
        rows = _spoken_rows(rows, left_out)
    times = read_times(rows)
    positions: defaultdict[str | int, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        positions[row.name("dialog") if has_speakers or row.has("dialog") else position].append(position)
    # To the minute, a user who repeats a message can't be told from a row that was saved twice.
    exact_times = times.seconds if any(time and time % 60 for time in times.seconds) else [None] * len(rows)
    for name, with_copies in positions.items():
        own = _without_copies(with_copies, rows, exact_times, left_out)
        messages = [Message(rows[at], not has_speakers or _is_user(rows[at]), times.moment(at)) for at in own]
        yield Dialog(name if isinstance(name, str) else None, _in_order(messages, [times.seconds[at] for at in own]))


def _without_copies(
    positions: list[int], rows: list[Row], times: Sequence[float | None], left_out: LeftOut
) -> list[int]:
    """Exports that overlap hold a message twice, with one number or time. A thumb may be on the later copy only."""
    kept: dict[object, int] = {}
    for position in positions:
        row = rows[position]
        if not row.has("text") or (times[position] is None and not row.has("turn")):
            kept[position] = position
            continue
        identity = (times[position], *(str(row.cells.get(column)) for column in _IDENTITY_COLUMNS))
        if identity in kept:
            left_out.add("messages that are in the file twice", row.where)
        if identity not in kept or row.word("feedback") not in BLANK:
            kept[identity] = position
    return list(kept.values())


def _spoken_rows(rows: list[Row], left_out: LeftOut) -> list[Row]:
    """Beside an assistant, a system is its prompt."""
    speakers = [row.word("speaker") for row in rows]
    unspoken = (*TOOLS, "system") if "assistant" in speakers else TOOLS
    for row, speaker in zip(rows, speakers, strict=True):
        if speaker in unspoken:
            left_out.add("prompts and tools' results", row.where)
    return [row for row, speaker in zip(rows, speakers, strict=True) if speaker not in unspoken]


def _is_user(row: Row) -> bool:
    speaker = row.word("speaker")
    if speaker not in USERS and speaker not in SYSTEMS:
        raise row.error("speaker", f"expected user or system, not {row.text('speaker')!r}")
    return speaker in USERS


def _in_order(messages: list[Message], seconds: list[float | None]) -> list[Message]:
    """By the column `turn`, or else by time, or else as in the file."""
    times = [time for time in seconds if time is not None]
    is_timed = len(times) == len(messages)
    if not any(message.row.has("turn") for message in messages):
        return _in_time_order(messages, times) if is_timed else messages
    turns = [message.row.word("turn") for message in messages]
    if is_timed and len(set(turns)) < len(turns):  # a request and its answer may share a number
        messages = _in_time_order(messages, times)
    by_row = {id(message.row): message for message in messages}
    return [by_row[id(row)] for row in in_turn_order([message.row for message in messages], may_share_numbers=True)]


def _in_time_order(messages: list[Message], times: list[float]) -> list[Message]:
    """Of a request and an answer with the same time, the request came first."""
    if times == sorted(times):
        return messages
    timed = list(zip(times, messages, strict=True))
    is_backwards = times == sorted(times, reverse=True)
    if is_backwards:
        timed.reverse()
    ordered = []
    for _, group in itertools.groupby(sorted(timed, key=lambda pair: pair[0]), key=lambda pair: pair[0]):
        at_once = [message for _, message in group]
        requests = [message for message in at_once if message.by_user]
        if len(requests) <= 1:
            at_once.sort(key=lambda message: not message.by_user)
        elif not is_backwards:
            raise requests[1].row.error(
                "timestamp",
                "this dialog's rows aren't in order, and another of its user's messages has the same time. "
                "Sort the file, or add a column `turn`",
            )
        ordered += at_once
    return ordered
