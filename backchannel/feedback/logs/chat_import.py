"""Reading dialogs in the layout of OpenAI's Chat Completions: a row a dialog, with `messages` and perhaps `tools`."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from backchannel.envs.chat.messages import Message, Tool
from backchannel.feedback.logs.chat_ratings import rate_by_replies
from backchannel.feedback.logs.chat_rows import ChatDialog, ChatTurn, chat_table, split_turns
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import in_groups
from backchannel.feedback.logs.import_source import ImportSource
from backchannel.feedback.transcripts.column_names import with_our_names
from backchannel.tabular import Row, warn_of_unused_columns

_BLOCK_TURNS = 1024
_COLUMNS = ("messages", "tools", "functions", "feedback", "dialog", "id", "episode", "terminated", "truth_success")
_RATING_KEYS = ("feedback", "feedback_source", "negative_probability", "truth_feedback")
_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    **{"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant", "function": "tool"},
}


def import_dialogs(source: ImportSource) -> Iterator[pa.Table]:
    for dialogs in in_groups(_dialogs(source), _BLOCK_TURNS):
        if source.detector is not None:
            rate_by_replies(dialogs, source.detector)
        yield chat_table(dialogs)


def _dialogs(source: ImportSource) -> Iterator[ChatDialog]:
    n_dialogs = 0
    for row in source.rows if source.is_export else map(with_our_names, source.rows):
        warn_of_unused_columns(row, _COLUMNS)
        turns, closing = split_turns(_messages(row, source))
        if not turns:
            source.left_out.add("dialogs in which the assistant said nothing", row.where)
            continue
        for turn in turns:
            _take_rating(turn)
        for message in closing:
            if message.pop("feedback", None) is not None:
                source.left_out.add("thumbs on messages that had no answer", row.where)
        last = turns[-1]
        if last.feedback is None and (thumb := source.thumbs.read(row)) is not None:
            last.feedback = thumb
            last.source = THUMB
        name = next((row.name(column) for column in ("dialog", "id") if row.has(column)), None)
        terminated = row.flag("terminated") is not False
        yield ChatDialog(n_dialogs, turns, closing, _tools(row), name, terminated, row.flag("truth_success"))
        n_dialogs += 1


def _messages(row: Row, source: ImportSource) -> Iterator[Message]:
    for number, fields in enumerate(row.items("messages"), start=1):
        if not isinstance(fields, dict):
            raise row.error("messages", f'message {number} isn\'t an object with a "role" and a "content"')
        # Parquet gives each message every key that any has.
        cells = {name: value for name, value in fields.items() if value is not None or name == "content"}
        yield _message(Row(f"{row.where}, message {number}", cells), source)


def _message(row: Row, source: ImportSource) -> Message:
    role = _ROLES.get(row.word("role"))
    if role is None:
        raise row.error("role", f"expected system, user, assistant or tool, not {row.text('role')!r}")
    message = {**row.cells, "role": role}
    message.setdefault("content", None)
    if isinstance(message["content"], dict) or (role == "tool" and not _is_text(message["content"])):
        message["content"] = json.dumps(message["content"], ensure_ascii=False, default=str)
    if message["content"] is None and row.has("text"):
        raise row.error("content", 'the value is missing. Rename "text" to "content"')
    calls = [{"function": message.pop("function_call")}] if "function_call" in message else []
    if "tool_calls" in message:
        calls += row.items("tool_calls")
    if calls:
        message["tool_calls"] = [_tool_call(call, number, row) for number, call in enumerate(calls)]
    else:
        message.pop("tool_calls", None)
    if (thumb := source.thumbs.read(with_our_names(row))) is not None:
        message["feedback"] = thumb
    else:
        message.pop("feedback", None)
    if "negative_probability" in message:
        message["negative_probability"] = row.optional_probability("negative_probability")
    if "truth_feedback" in message:
        message["truth_feedback"] = row.flag("truth_feedback")
    return message


def _is_text(content: object) -> bool:
    if isinstance(content, list):
        return bool(content) and all(isinstance(part, dict) and "text" in part and "type" in part for part in content)
    return isinstance(content, str | None)


def _tool_call(call: object, number: int, row: Row) -> dict[str, Any]:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not (isinstance(call, dict) and isinstance(function, dict) and isinstance(function.get("name"), str)):
        raise row.error("tool_calls", 'expected a list of {"function": {"name": ..., "arguments": ...}}')
    arguments = function.get("arguments", function.get("args"))
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else arguments, ensure_ascii=False, default=str)
    extras = call if "function" in call else {}
    return extras | {
        "id": call.get("id") or f"call_{number}",
        "type": "function",
        "function": {"name": function["name"], "arguments": arguments},
    }


def _tools(row: Row) -> list[Tool]:
    for column in filter(row.has, ("tools", "functions")):
        tools = row.items(column)
        if not all(isinstance(tool, dict) for tool in tools):
            raise row.error(column, "expected a list of objects, each the schema of a tool")
        return tools if column == "tools" else [{"type": "function", "function": function} for function in tools]
    return []


def _take_rating(turn: ChatTurn) -> None:
    """A thumb on any of a turn's messages, or on the request, rates the whole turn. A thumb down prevails."""
    for message in (*turn.prompt, *turn.response):
        rating = {name: message.pop(name) for name in _RATING_KEYS if name in message}
        if "feedback" in rating and turn.feedback is not False:
            turn.feedback = rating["feedback"]
            turn.source = str(rating.get("feedback_source", THUMB))
        turn.negative_probability = rating.get("negative_probability", turn.negative_probability)
        turn.truth_feedback = rating.get("truth_feedback", turn.truth_feedback)
