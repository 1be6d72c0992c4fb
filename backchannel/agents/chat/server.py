"""Calling a model server through the official client, and saying what its errors mean."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai

from backchannel.agents.chat.faults import SETUP_STATUSES, RejectedDialogError, ServerError, is_passing
from backchannel.agents.chat.redaction import Redactor
from backchannel.envs.chat.messages import Message
from backchannel.errors import InputError

_CONNECT_SECONDS = 5
_FIRST_CONTACT_RETRIES = 2
_MAX_QUOTED_CHARACTERS = 400
_CONTEXT_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long|maximum model length", re.I)


class Server:
    """What would fail every request is an InputError, and what may pass a ServerError. Neither holds the key."""

    def __init__(self, url: str, key: str, timeout: float, retries: int) -> None:
        if not (url or key):
            raise InputError("Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        if url and not _is_web_address(url):
            raise InputError("OPENAI_BASE_URL must be an address such as http://localhost:8000/v1.")
        self._client = openai.OpenAI(
            base_url=url or "https://api.openai.com/v1",
            api_key=key or "unused",  # the client wants one, although a local server doesn't
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=retries,
        )
        self._redactor = Redactor(key, url)
        self._is_reached = False
        self.address = self._redactor.error(str(self._client.base_url))

    def complete(self, request: Mapping[str, Any]) -> Message:
        try:
            return self._read(self._post(msgspec.json.encode(request)))
        except openai.APIStatusError as error:
            problem = self._explain_status(error, request["messages"])
        except openai.APIConnectionError as error:
            problem = self._explain_silence(error)
        raise problem  # outside the handlers, or it would carry the client's exception, which may hold the key

    def _post(self, request: bytes) -> str:
        client = self._client
        if not self._is_reached and client.max_retries > _FIRST_CONTACT_RETRIES:
            # A wrong address mustn't take as long to report as a rate limit is waited for.
            try:
                return self._send(client.with_options(max_retries=_FIRST_CONTACT_RETRIES), request)
            except openai.APIStatusError as error:
                if not is_passing(error.status_code) or _is_out_of_credit(error):
                    raise
            client = client.with_options(max_retries=client.max_retries - _FIRST_CONTACT_RETRIES - 1)
        return self._send(client, request)

    def _send(self, client: openai.OpenAI, request: bytes) -> str:
        try:
            # `chat.completions.create` takes only OpenAI's own settings, and much CPU to go through each message.
            answer = client.post("/chat/completions", content=request, cast_to=str)
        except openai.APIStatusError:
            self._is_reached = True
            raise
        self._is_reached = True
        return answer

    def _read(self, answer: str) -> Message:
        try:
            completion = json.loads(self._redactor.reply(answer))
            return {**completion["choices"][0]["message"], "usage": completion.get("usage")}
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ServerError(f"{self.address} sent no chat completion, but: {self._quote(answer)}") from None

    def _explain_status(self, error: openai.APIStatusError, messages: Sequence[Message]) -> Exception:
        status = error.status_code
        if status == 401:  # what it says may hold a part of the key, which can't be recognised
            return InputError(f"{self.address} refused the key (401). Check OPENAI_API_KEY.")
        reason = self._quote(str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body))
        problem = f"{self.address} answered {status}: {reason}"
        if status in SETUP_STATUSES or _is_out_of_credit(error):
            return InputError(
                f"{problem}\nCheck the model's name, that your account may use it, and OPENAI_BASE_URL, "
                "which usually ends in /v1."
            )
        if is_passing(status):
            return ServerError(problem)
        if _CONTEXT_OVERFLOW.search(str(error.body)):
            return RejectedDialogError("context_overflow", f"The dialog outgrew its context: {reason}")
        if error.code == "tool_use_failed" or _has_malformed_call(messages):
            return RejectedDialogError("bad_tool_call", f"The server refused its malformed tool call: {reason}")
        return ServerError(problem)

    def _explain_silence(self, error: openai.APIConnectionError) -> Exception:
        problem = f"No answer from {self.address} ({self._quote(str(error.__cause__ or '') or str(error))})."
        if self._is_reached:
            return ServerError(problem)
        return InputError(f"{problem} Check OPENAI_BASE_URL, and that the server is running.")

    def _quote(self, text: str) -> str:
        return " ".join(self._redactor.error(text).split())[:_MAX_QUOTED_CHARACTERS]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _has_malformed_call(messages: Sequence[Message]) -> bool:
    """Some servers parse the arguments of earlier calls, and refuse the whole request if they can't."""
    try:
        for message in messages:
            for call in message.get("tool_calls") or ():
                msgspec.json.decode(call["function"]["arguments"] or "{}", type=dict)
    except (msgspec.DecodeError, RecursionError):
        return True
    return False


def _is_out_of_credit(error: openai.APIStatusError) -> bool:
    """It comes with the status of a rate limit, but no waiting helps."""
    return error.code == "insufficient_quota"
