"""Messages in the layout of OpenAI's Chat Completions, from whatever an agent returns."""

import json
import marshal
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

Message = dict[str, Any]
Tool = dict[str, Any]

LONGEST_REPLY = 20_000
"""Characters. The user doesn't read a longer one, and the rest of it is dropped."""
MOST_CALLS = 32
"""In one message."""

_OWN_FIELDS = frozenset(("role", "content", "tool_calls"))
_CALL_FIELDS = frozenset(("id", "type", "function", "name", "arguments"))


def _fields(given: object) -> Mapping[str, Any]:
    if isinstance(given, dict | Mapping):
        return given
    if isinstance(given, BaseModel):
        return given.model_dump(exclude_none=True, warnings=False)
    return getattr(given, "__dict__", {})


def _storable(text: str) -> str:
    """Half a surrogate pair, as a cut-off token leaves, could be neither logged nor sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _text(content: object) -> str:
    if isinstance(content, list | tuple):
        parts = (part if isinstance(part, str) else _fields(part).get("text") for part in content)
        content = "\n".join(part for part in parts if isinstance(part, str))
    return _storable(content) if isinstance(content, str) else ""


def _json(value: object) -> str:
    try:
        return _storable(json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return "null"


def _extras(fields: Mapping[str, Any], own: frozenset[str]) -> Message:
    """Servers want some fields back, such as a model's reasoning."""
    if own.issuperset(fields):
        return {}
    return json.loads(_json({name: value for name, value in fields.items() if name not in own and value})) or {}


def _tool_call(given: object, default_id: str) -> Message:
    fields = _fields(given)
    function = _fields(fields.get("function")) or fields
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = _json({} if arguments is None else arguments)
    return {
        "id": _text(fields.get("id")) or default_id,
        "type": "function",
        "function": {"name": _text(function.get("name")), "arguments": _storable(arguments[:LONGEST_REPLY])},
        **_extras(fields, _CALL_FIELDS),
    }


def assistant_message(reply: object, calls_before: int = 0) -> Message:
    """A plain copy of a reply. What can't be read as one is an empty reply, never an error."""
    if isinstance(reply, str):
        return {"role": "assistant", "content": _storable(reply)}
    fields = _fields(reply)
    content = _text(fields.get("content"))
    message = {"role": "assistant", "content": content, **_extras(fields, _OWN_FIELDS)}
    if calls := fields.get("tool_calls"):
        calls = calls[:MOST_CALLS] if isinstance(calls, list | tuple) else [calls]
        # Nine letters and digits, since Mistral's servers take no other ids.
        message["tool_calls"] = [_tool_call(call, f"call{calls_before + n:05}") for n, call in enumerate(calls)]
        message["content"] = content or None
    return message


class History:
    """A dialog's messages. It hands out copies, so that nothing that an agent does to them reaches it."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._nested: dict[int, bytes] = {}

    def __len__(self) -> int:
        return len(self._messages)

    def add(self, message: Message) -> None:
        if len(message) > 2 and message["role"] == "assistant":
            self._nested[len(self._messages)] = marshal.dumps(message)  # the quickest deep copy
        self._messages.append(message)

    def copy(self) -> list[Message]:
        messages = [message.copy() for message in self._messages]
        for position, stored in self._nested.items():
            messages[position] = marshal.loads(stored)
        return messages
