"""An assistant's SLU predictions, from a flat table, a table of turns or Rasa's trackers."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import pyarrow as pa

from backchannel.data.utterances import MAX_WORDS, split_words
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import make_rows
from backchannel.feedback.logs.import_source import ImportSource
from backchannel.feedback.logs.ratings import rating_columns
from backchannel.feedback.logs.slu_answers import ANSWER_COLUMNS, read_answer
from backchannel.feedback.transcripts.column_names import TRANSCRIPT_COLUMNS, with_our_names
from backchannel.feedback.transcripts.dialogs import Dialog, as_table, gather_dialogs
from backchannel.feedback.transcripts.rasa_trackers import is_payload, is_tracker
from backchannel.feedback.transcripts.timestamps import read_times
from backchannel.feedback.transcripts.turns import Turn, turns_of, wordings_of, words_of
from backchannel.feedback.transcripts.wording import latest_wording, spoken_text
from backchannel.protocols import Wording
from backchannel.tabular import Row, warn_of_unused_columns

_BLOCK_ROWS = 4096
_EXPORTED_COLUMNS = ("episode", "terminated", "truncated", "source", "negative_probability", "dialog_turn", "follow_up")
_KNOWN_COLUMNS = tuple(
    dict.fromkeys([*TRANSCRIPT_COLUMNS, *ANSWER_COLUMNS, *_EXPORTED_COLUMNS, "truth_feedback", "truth_success"])
)
_PREDICTED = ("intent", "confidence", "entities", "domain")


@dataclass
class _Request:
    """A user's message that the assistant read, and what came of it."""

    row: Row
    thumb: bool | None
    time: datetime | None
    dialog: str | None
    number: int | None
    response: str | None = None
    follow_up: str | None = None
    wording: Wording | None = None


def holds_predictions(first: Row) -> bool:
    """The first row of a table of turns may be the assistant's, which needs no intent."""
    return is_tracker(first) or not with_our_names(first).cells.keys().isdisjoint({"intent", "speaker"})


def import_predictions(source: ImportSource) -> Iterator[pa.Table]:
    requests = (request for request in _requests(source) if _is_usable(request.row, source))
    n_done = 0
    while block := list(itertools.islice(requests, _BLOCK_ROWS)):
        yield _table(block, n_done, source)
        n_done += len(block)


def _requests(source: ImportSource) -> Iterator[_Request]:
    if source.is_export:
        return _lone_requests(source.rows, source)
    rows = map(_with_plain_intent, map(_with_whole_characters, as_table(source.first, source.rows, source.left_out)))
    if is_tracker(source.first) or with_our_names(source.first).cells.keys() & {"speaker", "dialog", "timestamp"}:
        return _requests_in_dialogs(list(gather_dialogs(rows, source.left_out)), source)
    return _lone_requests(rows, source)


def _with_plain_intent(row: Row) -> Row:
    """Rasa's parse results have an object there, with the intent's name and its confidence."""
    intent = row.cells.get("intent")
    if not isinstance(intent, dict):
        return row
    return replace(row, cells={"confidence": intent.get("confidence"), **row.cells, "intent": intent.get("name")})


def _with_whole_characters(row: Row) -> Row:
    """A text that JavaScript cut short may end in half an emoji, which JSON can hold and a log can't."""
    texts = {name: cell for name in ("text", "response", "follow_up") if isinstance(cell := row.cells.get(name), str)}
    if all(map(str.isascii, texts.values())):
        return row
    whole = {name: text.encode(errors="replace").decode() for name, text in texts.items()}
    return replace(row, cells={**row.cells, **whole})


def _optional_text(row: Row, column: str) -> str | None:
    return str(row.cells[column]) if row.has(column) else None


def _lone_requests(rows: Iterator[Row], source: ImportSource) -> Iterator[_Request]:
    """Rows that need no gathering, and so are read as a stream."""
    while block := list(itertools.islice(rows, _BLOCK_ROWS)):
        times = read_times(block)
        for position, row in enumerate(block):
            warn_of_unused_columns(row, _KNOWN_COLUMNS)
            number = int(row.number("dialog_turn", row.cells["dialog_turn"])) if row.has("dialog_turn") else None
            request = _Request(
                row, source.thumbs.read(row), times.moment(position), _optional_text(row, "dialog"), number
            )
            request.response = _optional_text(row, "response")
            _add_own_follow_up(request)
            yield request


def _add_own_follow_up(request: _Request) -> None:
    """A row may itself say what the user said next."""
    row = request.row
    if row.has("follow_up") and row.has("text") and row.has("intent"):
        request.follow_up = str(row.cells["follow_up"])
        texts = [row.text("text"), request.response or row.text("intent"), request.follow_up]
        request.wording = latest_wording([spoken_text(text) for text in texts])


def _requests_in_dialogs(dialogs: list[Dialog], source: ImportSource) -> Iterator[_Request]:
    messages = [message for dialog in dialogs for message in dialog.messages]
    for message in messages:
        warn_of_unused_columns(message.row, _KNOWN_COLUMNS)
    intents_are_on_answers = not any(message.by_user and message.row.has("intent") for message in messages)
    for dialog in dialogs:
        turns = turns_of(dialog)
        wordings = list(wordings_of(turns))
        numbers = itertools.count()
        for position, turn in enumerate(turns):
            if not turn.requests:
                for row in turn.answers:
                    if source.thumbs.read(row) is not None:
                        source.left_out.add("thumbs that follow no message of the user", row.where)
                continue
            requests = [
                _Request(
                    row, source.thumbs.read(row), time, dialog.name, None if dialog.name is None else next(numbers)
                )
                for row, _, time in turn.requests
            ]
            # Of several messages in a row, the last is the one that was answered.
            answered = requests[-1]
            answered.thumb = _thumb_of([answered.row, *turn.answers], source)
            answered.response = turn.response or None
            if position + 1 < len(turns):
                answered.follow_up = turns[position + 1].request
                answered.wording = wordings[position + 1]
            _add_own_follow_up(answered)
            if intents_are_on_answers:
                answered.row = _with_prediction_of_answer(answered.row, turn)
            yield from requests


def _thumb_of(rows: Iterable[Row], source: ImportSource) -> bool | None:
    """Of thumbs on several parts of one answer, a thumb down prevails."""
    return min((thumb for row in rows if (thumb := source.thumbs.read(row)) is not None), default=None)


def _with_prediction_of_answer(row: Row, turn: Turn) -> Row:
    answer = next((answer for answer in turn.answers if answer.has("intent")), row)
    return replace(row, cells={**row.cells, **{name: answer.cells[name] for name in _PREDICTED if answer.has(name)}})


def _is_usable(row: Row, source: ImportSource) -> bool:
    """One odd message among thousands is no reason to refuse a transcript."""
    if not row.has("intent"):
        reason = "messages with no intent"
    elif row.has("words") or row.has("tags"):
        return True
    elif not (n_words := len(split_words(words_of(row)))):
        reason = "messages with no text"
    elif n_words > MAX_WORDS:
        reason = f"messages of over {MAX_WORDS} words"
    else:
        return True
    source.left_out.add(reason, row.where)
    return False


def _is_button(row: Row) -> bool:
    return bool(row.flag("button")) or is_payload(words_of(row), row.text("intent"))


def _table(requests: list[_Request], n_before: int, source: ImportSource) -> pa.Table:
    rows = [request.row for request in requests]
    answers = [read_answer(row) for row in rows]
    for row, answer in zip(rows, answers, strict=True):
        if row.has("entities") and not answer["slots_known"]:
            source.left_out.add("the entities of messages in which one has no clear place", row.where)
    return make_rows(
        "slu",
        episode=range(n_before, n_before + len(rows)),
        turn=[0] * len(rows),
        terminated=[True] * len(rows),
        truncated=[False] * len(rows),
        truth_feedback=[row.flag("truth_feedback") for row in rows],
        truth_success=[row.flag("truth_success") for row in rows],
        dialog=[request.dialog for request in requests],
        dialog_turn=[request.number for request in requests],
        timestamp=[request.time for request in requests],
        response=[request.response for request in requests],
        follow_up=[request.follow_up for request in requests],
        button=[_is_button(row) or None for row in rows],
        **{name: [answer[name] for answer in answers] for name in answers[0]},
        **_ratings(requests, source),
    )


def _ratings(requests: list[_Request], source: ImportSource) -> dict[str, object]:
    """An export's rows say who rated them. A new detector replaces only what an earlier one found."""
    thumbs = [request.thumb for request in requests]
    if source.is_export:
        rows = [request.row for request in requests]
        sources = [_optional_text(row, "source") for row in rows]
        if source.detector is None:
            probabilities = [row.optional_probability("negative_probability") for row in rows]
            return {"feedback": thumbs, "source": sources, "negative_probability": probabilities}
        thumbs = [thumb if name in (None, THUMB) else None for thumb, name in zip(thumbs, sources, strict=True)]
    return dict(rating_columns(thumbs, [request.wording for request in requests], source.detector))
