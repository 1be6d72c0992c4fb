"""A table of turns that has no intents is a language model's chat, and is imported as its `messages`."""

from collections.abc import Iterable, Iterator
from typing import Any

from backchannel.feedback.transcripts.column_names import TRANSCRIPT_COLUMNS, renamed
from backchannel.feedback.transcripts.dialogs import gather_dialogs
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.thumbs import ThumbReader
from backchannel.feedback.transcripts.turns import is_lone_thumb, words_of
from backchannel.tabular import Row, warn_of_unused_columns


def are_plain_turns(rows: Iterable[Row]) -> bool:
    return all("speaker" in row.cells and not row.has("intent") for row in renamed(rows))


def as_messages(rows: Iterable[Row], thumbs: ThumbReader, left_out: LeftOut) -> Iterator[Row]:
    """A row for each dialog."""
    for dialog in gather_dialogs(renamed(rows), left_out):
        messages: list[dict[str, Any]] = []
        for row, by_user, _ in dialog.messages:
            warn_of_unused_columns(row, TRANSCRIPT_COLUMNS)
            if not (messages and is_lone_thumb(row)):
                messages.append({"role": "user" if by_user else "assistant", "content": words_of(row)})
            messages[-1]["feedback"] = thumbs.read(row)
        yield Row(dialog.messages[0].row.where, {"dialog": dialog.name, "messages": messages})
