"""The chat log: a row a turn. A row holds only the messages that are new in it, so a log grows as its dialogs do."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from backchannel.envs.chat.messages import Message, Tool
from backchannel.feedback.logs.columns import RATING_FIELDS, LogFormat
from backchannel.feedback.logs.format import Log, make_rows, open_log
from backchannel.files import PathLike, parse_json

CHAT_LOG = LogFormat(
    [
        # These four hold JSON lists, in the layout of OpenAI's Chat Completions.
        pa.field("prompt", pa.string(), nullable=False),  # the messages since the last turn
        pa.field("response", pa.string(), nullable=False),  # the agent's messages, and the results of its tool calls
        pa.field("closing", pa.string()),  # in a dialog's last row: the messages that the agent didn't answer
        pa.field("tools", pa.string()),  # in its first row
        pa.field("dialog", pa.string()),  # as its owner names it
        *RATING_FIELDS,
    ],
    multi_turn=True,
)

_ROWS_AT_ONCE = 1024


@dataclass
class ChatTurn:
    """All that the agent did between two messages of the user."""

    prompt: list[Message]
    response: list[Message]
    feedback: bool | None = None
    source: str | None = None
    negative_probability: float | None = None
    truth_feedback: bool | None = None


@dataclass
class ChatDialog:
    episode: int
    turns: list[ChatTurn]
    closing: list[Message]
    tools: Sequence[Tool] = ()
    name: str | None = None
    terminated: bool = True
    """Whether the user ended it. If not, it was cut off."""
    truth_success: bool | None = None

    def __len__(self) -> int:
        return len(self.turns)


def split_turns(messages: Iterable[Message]) -> tuple[list[ChatTurn], list[Message]]:
    """The turns, and the messages after the last."""
    turns = []
    turn = ChatTurn([], [])
    for message in messages:
        if message["role"] == "user" and turn.response:
            turns.append(turn)
            turn = ChatTurn([], [])
        if message["role"] == "assistant" or turn.response:
            turn.response.append(message)
        else:
            turn.prompt.append(message)
    return ([*turns, turn], []) if turn.response else (turns, turn.prompt)


def text_of(message: Message) -> str:
    """Its content may be null, or a list of parts, of which some are pictures or sounds."""
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return str(content)


def said_by(role: str, messages: Iterable[Message]) -> str:
    return "\n".join(filter(None, (text_of(message) for message in messages if message["role"] == role)))


def _to_json(messages: Sequence[Message | Tool]) -> str:
    """Half of a surrogate pair, which JSON allows and UTF-8 doesn't, becomes a question mark."""
    return (
        json.dumps(messages, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace").decode()
    )


def chat_table(dialogs: Iterable[ChatDialog]) -> pa.Table:
    rows = []
    for dialog in dialogs:
        for number, turn in enumerate(dialog.turns):
            is_last = number == len(dialog.turns) - 1
            rows.append(
                {
                    "episode": dialog.episode,
                    "turn": number,
                    "feedback": turn.feedback,
                    "sampled": False,  # no agent gives the probability of its reply
                    "terminated": is_last and dialog.terminated,
                    "truncated": is_last and not dialog.terminated,
                    "prompt": _to_json(turn.prompt),
                    "response": _to_json(turn.response),
                    "closing": _to_json(dialog.closing) if is_last else None,
                    "tools": _to_json(dialog.tools) if number == 0 else None,
                    "dialog": dialog.name,
                    "source": turn.source,
                    "negative_probability": turn.negative_probability,
                    "truth_feedback": turn.truth_feedback,
                    "truth_success": dialog.truth_success,
                }
            )
    return make_rows("chat", **{name: [row[name] for row in rows] for name in CHAT_LOG.schema.names})


def read_dialogs(log: Log | PathLike) -> Iterator[ChatDialog]:
    log = open_log(log, "chat")
    rows = (
        row
        for block in log.blocks()
        for first in range(0, len(block), _ROWS_AT_ONCE)
        for row in block.slice(first, _ROWS_AT_ONCE).to_pylist()
    )
    for _, group in itertools.groupby(rows, key=lambda row: row["episode"]):
        yield _read_dialog(list(group))


def _from_json(text: str | None) -> list[Message]:
    messages: list[Message] = parse_json(text or "[]", "A row of the chat log")
    return messages


def _read_dialog(rows: list[dict[str, Any]]) -> ChatDialog:
    turns = [
        ChatTurn(
            _from_json(row["prompt"]),
            _from_json(row["response"]),
            row["feedback"],
            row["source"],
            row["negative_probability"],
            row["truth_feedback"],
        )
        for row in rows
    ]
    last = rows[-1]
    return ChatDialog(
        last["episode"],
        turns,
        closing=_from_json(last["closing"]),
        tools=_from_json(rows[0]["tools"]),
        name=last["dialog"],
        terminated=last["terminated"],
        truth_success=last["truth_success"],
    )
