"""Asking an agent for its next message, whatever it returns or raises."""

import json
import logging
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from pydantic import BaseModel

from backchannel.agents.chat.awaiting import awaited
from backchannel.agents.chat.faults import Fault, RejectedDialogError, ServerError, fault_of
from backchannel.agents.chat.protocols import BatchChatAgent, ChatAgent
from backchannel.agents.chat.redaction import Redactor
from backchannel.envs.chat.messages import Message, Tool
from backchannel.errors import InputError

_logger = logging.getLogger(__name__)

SERVER_ERROR = "server_error"

_MAX_ERROR_CHARACTERS = 600


class Reply(msgspec.Struct, omit_defaults=True):
    """A message, or else why there is none."""

    message: Message | None = None
    tokens: int | None = None
    """Read and written, if the agent says."""
    seconds: float = 0
    failure: str | None = None
    """`SERVER_ERROR`, or the cause with which the dialog fails."""
    reason: str = ""


class Caller:
    """Any thread may use it. Only a fault that would break every dialog is raised, as InputError."""

    def __init__(self) -> None:
        self._redactor = Redactor()
        self._has_warned = False

    def ask(self, agent: ChatAgent, messages: list[Message], tools: Sequence[Tool]) -> Reply:
        """The agent may change `messages`."""
        [reply] = self._call(lambda: [awaited(agent.respond(messages, _copy(tools)))], n_replies=1)
        return reply

    def ask_batch(
        self, agent: BatchChatAgent, conversations: Sequence[list[Message]], tools: Sequence[Tool]
    ) -> list[Reply]:
        """If the batch raises, its dialogs are asked one by one, so that only those that cause it pay."""
        replies = self._call(
            lambda: awaited(agent.respond_batch(_copy(conversations), _copy(tools))), len(conversations)
        )
        if len(replies) != len(conversations):
            raise InputError(f"respond_batch must return a reply for each of the {len(conversations)} dialogs.")
        return [
            self.ask(agent, messages, tools) if reply.failure else reply
            for messages, reply in zip(conversations, replies, strict=True)
        ]

    def _call(self, respond: Callable[[], Sequence[object]], n_replies: int) -> list[Reply]:
        started = time.perf_counter()
        try:
            replies = [self._read(answer) for answer in respond()]
        except InputError:
            raise
        except Exception as error:
            replies = [self._explain(error)] * n_replies
        seconds = time.perf_counter() - started
        return [msgspec.structs.replace(reply, seconds=seconds) for reply in replies]

    def _read(self, answer: object) -> Reply:
        text = json.dumps(answer, ensure_ascii=False, default=_fields_of)
        # A model that is cut off may leave half of a surrogate pair, which can't be stored.
        fields = json.loads(self._redactor.reply(text).encode(errors="replace"))
        if fields is None or isinstance(fields, str):
            fields = {"content": fields or ""}
        if not isinstance(fields, dict):
            raise TypeError(f"respond must return a string or one message, not a {type(answer).__name__}")
        tokens = _count_tokens(fields.pop("usage", None))
        if "choices" in fields:
            fields = fields["choices"][0]["message"]
        return Reply(dict(fields), tokens)

    def _explain(self, error: Exception) -> Reply:
        is_ours = isinstance(error, ServerError | RejectedDialogError)
        reason = self._redactor.error(str(error) if is_ours else f"{type(error).__name__}: {error}")
        reason = reason[:_MAX_ERROR_CHARACTERS].encode(errors="replace").decode()
        if isinstance(error, RejectedDialogError):
            return Reply(failure=error.cause, reason=reason)
        fault = fault_of(error)
        if fault is Fault.SETUP:
            raise InputError(f"A server refused the agent. Check its key, model and address.\n{reason}") from None
        if fault is Fault.SERVER:
            return Reply(failure=SERVER_ERROR, reason=reason)
        if not self._has_warned:
            self._has_warned = True
            trace = self._redactor.error("".join(traceback.format_exception(error)))
            _logger.warning("The agent raised an exception, which fails its dialog. The first was:\n%s", trace)
        return Reply(failure="agent_error", reason=f"It raised {reason}")


def _copy(messages: Sequence[object]) -> Any:
    """An agent may change what it is given. This is far quicker than `copy.deepcopy`."""
    return msgspec.json.decode(msgspec.json.encode(messages))


def _fields_of(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "__dict__"):
        return vars(value)
    raise TypeError(f"a message must be JSON, but this holds a {type(value).__name__}")


def _count_tokens(usage: object) -> int | None:
    if not isinstance(usage, dict):
        return None
    for names in (["total_tokens"], ["prompt_tokens", "completion_tokens"], ["input_tokens", "output_tokens"]):
        if all(isinstance(usage.get(name), int) for name in names):
            return sum(usage[name] for name in names)
    return None
