"""A dialog's messages as turns: what the user said, and what the assistant said to that."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from backchannel.feedback.transcripts.dialogs import Dialog, Message
from backchannel.feedback.transcripts.wording import latest_wording, spoken_text
from backchannel.protocols import Wording
from backchannel.tabular import Row


@dataclass
class Turn:
    requests: list[Message] = field(default_factory=list)
    """The user's messages in a row. There are none where the assistant opened the dialog."""
    answers: list[Row] = field(default_factory=list)
    """The assistant's rows after them, and rows that hold only a thumb."""
    responses: list[str] = field(default_factory=list)
    """What the assistant said. It may have answered with no words, which is an empty text."""

    @property
    def request(self) -> str:
        return _joined([words_of(message.row) for message in self.requests])

    @property
    def response(self) -> str:
        return _joined(self.responses)

    def shown_response(self) -> str:
        """Where the assistant's words are unknown, its intent tells a detector what it did."""
        if self.response or not self.requests:
            return self.response
        rows = [self.requests[-1].row, *self.answers]
        return next((row.text("intent") for row in rows if row.has("intent")), "")


def words_of(row: Row) -> str:
    """A turn may have no words, but a table that has no place for them is refused."""
    if row.has("text") or not ("text" in row.cells or "words" in row.cells or is_lone_thumb(row)):
        return row.text("text")
    return ""


def is_lone_thumb(row: Row) -> bool:
    return row.has("feedback") and not (row.has("text") or row.has("words") or row.has("intent"))


def _joined(texts: list[str]) -> str:
    return " ".join(filter(None, texts))


def turns_of(dialog: Dialog) -> list[Turn]:
    # Without rows of its own, the assistant still answered each message: with its intent, or in the column `response`.
    has_answer_rows = not all(message.by_user for message in dialog.messages)
    turns: list[Turn] = []
    for message in dialog.messages:
        row = message.row
        is_request = message.by_user and not is_lone_thumb(row)
        if not turns or (is_request and turns[-1].responses):
            turns.append(Turn())
        turn = turns[-1]
        if is_request:
            turn.requests.append(message)
        else:
            turn.answers.append(row)
        if not message.by_user:
            turn.responses.append(words_of(row))
        elif is_request and row.has("response"):
            turn.responses.append(row.text("response"))
        elif is_request and row.has("intent") and not has_answer_rows:
            turn.responses.append("")
    return turns


def wordings_of(turns: list[Turn]) -> Iterator[Wording]:
    """For each turn, the exchange that its request ends: the request is the reply to the turn before."""
    texts: list[str] = []
    for turn in turns:
        if turn.requests:
            texts.append(spoken_text(turn.request))
        yield latest_wording(texts)
        texts.append(spoken_text(turn.shown_response()))
