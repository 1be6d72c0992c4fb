"""The names that other tools give to the columns of a transcript."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from backchannel.feedback.transcripts.thumbs import as_thumb
from backchannel.tabular import Row

TRANSCRIPT_COLUMNS = (
    *("dialog", "turn", "timestamp", "speaker", "text", "response", "feedback"),
    *("intent", "confidence", "entities", "domain", "button"),
)
USERS = ("user", "customer", "human", "client", "caller", "visitor", "usr")
SYSTEMS = ("system", "assistant", "agent", "bot", "chatbot", "ai", "model", "sys")
TOOLS = ("tool", "function", "developer")

_SPEAKERS = frozenset([*USERS, *SYSTEMS, *TOOLS])
_OTHER_NAMES = {
    "dialog": (
        *("dialog_id", "dialogue", "dialogue_id", "conversation_id", "conversationid", "conversation"),
        *("session_id", "sessionid", "session", "chat_id", "thread_id", "sender_id", "episode"),
    ),
    "speaker": ("role", "author", "sender"),
    "text": ("utterance", "message", "content", "query", "user_message", "user_input"),
    "intent": ("predicted_intent", "intent_name"),
    "confidence": ("intent_confidence", "confidence_score"),
    "entities": ("slots",),
    "feedback": ("thumb", "thumbs", "vote", "user_feedback", "rating"),
    "turn": ("turn_id", "turn_index", "turn_number"),
    "timestamp": ("created_at", "datetime", "time"),
    "response": ("bot_response", "bot_reply", "reply"),
}
_OUR_NAMES = {other: ours for ours, others in _OTHER_NAMES.items() for other in others}


def with_our_names(row: Row) -> Row:
    """Another name counts only where the row lacks ours."""
    if row.cells.keys().isdisjoint(_OUR_NAMES):
        return row
    cells = dict(row.cells)
    for other, ours in _OUR_NAMES.items():
        if other in cells and ours not in cells and _fits(row, other):
            cells[ours] = cells.pop(other)
    return replace(row, cells=cells)


def _fits(row: Row, other: str) -> bool:
    """A `sender` that is a person's name is no speaker, and a `rating` that is a number may be on any scale."""
    if other == "rating":
        return as_thumb(row.cells[other]) is not None and not row.word(other).lstrip("-").isdecimal()
    return _OUR_NAMES[other] != "speaker" or row.word(other) in _SPEAKERS


def renamed(rows: Iterable[Row]) -> Iterator[Row]:
    return map(with_our_names, rows)
