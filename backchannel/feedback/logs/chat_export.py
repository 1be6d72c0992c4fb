"""A chat log as whole dialogs, which `import` reads back, and as the examples that TRL's trainers read."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec

from backchannel.envs.chat.messages import Message
from backchannel.errors import InputError
from backchannel.feedback.logs.chat_rows import ChatDialog, ChatTurn, read_dialogs, said_by, text_of
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import Log

_logger = logging.getLogger(__name__)

MAX_PROMPT_MESSAGES = 1000
"""Each example repeats the dialog so far, so an endless one would fill the disk."""

Record = dict[str, Any]


def dialog_records(log: Log) -> Iterator[Record]:
    for dialog in read_dialogs(log):
        messages = [message for turn in dialog.turns for message in (*turn.prompt, *_with_rating(turn))]
        yield {
            "episode": dialog.episode,
            "dialog": dialog.name,
            "messages": messages + dialog.closing,
            "tools": dialog.tools,
            "terminated": dialog.terminated,
            "truth_success": dialog.truth_success,
        }


def _with_rating(turn: ChatTurn) -> list[Message]:
    """It goes on the last of the agent's messages, where a user would leave a thumb."""
    rating = {
        "feedback": None if turn.feedback is None else int(turn.feedback),
        "feedback_source": turn.source,
        "negative_probability": turn.negative_probability,
        "truth_feedback": turn.truth_feedback,
    }
    last = next(message for message in reversed(turn.response) if message["role"] == "assistant")
    return [message | rating if message is last else message for message in turn.response]


def sft_examples(log: Log) -> Iterator[Record]:
    """The liked turns. A disliked one can stand in a prompt, which SFTTrainer doesn't train on."""
    for example in _in_loadable_order(log, labels=[True]):
        del example["label"]
        yield example


def kto_examples(log: Log) -> Iterator[Record]:
    return _in_loadable_order(log, labels=[True, False])


def _in_loadable_order(log: Log, labels: Collection[bool]) -> Iterator[Record]:
    """`datasets` takes a file's types from its start, and fails on tool calls that first come further down."""
    leading: dict[int, Record] = {}
    wanted = {"prompt", "completion"}
    for position, example in enumerate(_examples(log, labels)):
        with_calls = {part for part in wanted if any("tool_calls" in message for message in example[part])}
        if with_calls:
            leading[position] = example
            wanted -= with_calls
        if not wanted:
            break
    yield from leading.values()
    position = -1
    for position, example in enumerate(_examples(log, labels, _logger.warning)):
        if position not in leading:
            yield example
    if position < 0:
        kind = "rated" if False in labels else "liked"
        raise InputError(
            f"{log.path} has no {kind} turn to learn from. To rate turns with no thumb, import with --feedback text."
        )


def _examples(log: Log, labels: Collection[bool], warn: Callable[[str], None] | None = None) -> Iterator[Record]:
    """One for each message of the agent. A whole turn as one completion would also teach it the tools' results."""
    for dialog in read_dialogs(log):
        # As text, or `datasets` would merge the parameters of all tools into each.
        tools = json.dumps(dialog.tools, ensure_ascii=False)
        history: list[Message] = []
        for number, turn, message in _messages(dialog):
            if len(history) > MAX_PROMPT_MESSAGES:
                if warn:
                    warn(f"Episode {dialog.episode} is exported up to the limit of {MAX_PROMPT_MESSAGES:,} messages.")
                break
            templated = _for_templates(message)
            is_wanted = message["role"] == "assistant" and turn.feedback in labels and bool(history)
            if is_wanted and (not turn.feedback or _is_fit_to_imitate(templated, turn)):
                yield {
                    "episode": dialog.episode,
                    "turn": number,
                    "prompt": history.copy(),
                    "completion": [templated],
                    "label": turn.feedback,
                    "tools": tools,
                }
            history.append(templated)


def _messages(dialog: ChatDialog) -> Iterator[tuple[int, ChatTurn, Message]]:
    for number, turn in enumerate(dialog.turns):
        for message in (*turn.prompt, *turn.response):
            yield number, turn, message


def _for_templates(message: Message) -> Message:
    """Chat templates want text for content, and a call's arguments as an object."""
    role = "system" if message["role"] == "developer" else message["role"]
    templated = {"role": role, "content": text_of(message)}
    if role == "tool":
        templated |= {name: message[name] for name in ("tool_call_id", "name") if name in message}
    if message.get("tool_calls"):
        templated["tool_calls"] = [_parsed_call(call) for call in message["tool_calls"]]
    return templated


def _parsed_call(call: Record) -> Record:
    """Arguments that aren't a JSON object stay as the agent wrote them."""
    written = call["function"]["arguments"]
    try:
        parsed = msgspec.json.decode(written or "{}")
    except (msgspec.DecodeError, RecursionError):
        parsed = None
    function = {"name": call["function"]["name"], "arguments": parsed if isinstance(parsed, dict) else written}
    return {"id": call["id"], "type": "function", "function": function}


def _is_fit_to_imitate(message: Message, turn: ChatTurn) -> bool:
    """A user doesn't see a malformed call or a loop of calls, so a turn that drew no complaint may still hold one."""
    if turn.source != THUMB and not said_by("assistant", turn.response).strip():
        return False
    calls = message.get("tool_calls", [])
    if not calls:
        return bool(message["content"].strip())
    return all(isinstance(call["function"]["arguments"], dict) for call in calls)
