"""A model behind any server that speaks OpenAI's Chat Completions."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from backchannel.agents.chat.prompts import with_system_prompt
from backchannel.agents.chat.redaction import Redactor
from backchannel.envs.chat.messages import Message, Tool
from backchannel.errors import InputError
from backchannel.files import read_text

_MAX_PROMPT_CHARACTERS = 1 << 20
_NEXT_SETTING = re.compile(r",\s*(?=[\w-]+=)")
_REFUSED_SETTINGS = {
    "api_key": "Put the key in OPENAI_API_KEY.",
    "base_url": "Put the address in OPENAI_BASE_URL.",
    "extra_headers": "Results record an agent's settings, so they can't hold headers.",
    "extra_body": "Give each of its entries as a setting.",
    **dict.fromkeys(("model", "messages", "tools", "stream"), "Backchannel sets it."),
}


class OpenAIAgent:
    """`settings`, such as temperature, go into each request. `system_prompt` goes before the environment's own.

    The address and the key are by default those in OPENAI_BASE_URL and OPENAI_API_KEY. A request is given `timeout`
    seconds, and is sent again up to `retries` times.
    """

    thread_safe = True
    stateless = True

    def __init__(
        self,
        model: str,
        *,
        system_prompt: str = "",
        settings: Mapping[str, object] | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 180,
        retries: int = 6,
    ) -> None:
        try:
            from backchannel.agents.chat.server import Server
        except ModuleNotFoundError as error:
            raise InputError(
                f"A model server needs {error.name}. Install Backchannel with its extra [openai]."
            ) from None
        if not model:
            raise InputError("Name the model, as in openai/gpt-4o-mini.")
        if not (isinstance(timeout, int | float) and timeout > 0 and isinstance(retries, int) and retries >= 0):
            raise InputError("timeout is a number of seconds above 0, and retries a whole number from 0 up.")
        for name in settings or ():
            if name in _REFUSED_SETTINGS:
                raise InputError(f"{name} can't be a setting. {_REFUSED_SETTINGS[name]}")
        self.name = f"openai/{model}"
        self.system_prompt = system_prompt
        self._request = {"model": model, **(settings or {})}
        url = base_url or os.environ.get("OPENAI_BASE_URL", "")
        key = api_key or os.environ.get("OPENAI_API_KEY", "")
        self._server = Server(url.strip(), key.strip(), timeout, retries)

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Such as openai/gpt-4o-mini,temperature=0,system_prompt=prompt.txt. A value is JSON, or else text."""
        if Redactor().reply(name) != name:
            raise InputError("The agent's name holds a key, and results record the name. Leave the key out of it.")
        model, *pairs = _NEXT_SETTING.split(name.removeprefix("openai/"))
        if "," in model or "=" in model:
            raise InputError("Settings follow the model as NAME=VALUE, as in openai/gpt-4o-mini,temperature=0.")
        settings: dict[str, Any] = {}
        for pair in pairs:
            setting, _, text = pair.partition("=")
            settings[setting.replace("-", "_")] = _parse_value(text)
        options: dict[str, Any] = {
            option: settings.pop(option) for option in ("timeout", "retries") if option in settings
        }
        if "system_prompt" in settings:
            file = Path(str(settings.pop("system_prompt"))).expanduser()
            options["system_prompt"] = read_text(file, _MAX_PROMPT_CHARACTERS).strip()
        agent = cls(model, settings=settings, **options)
        agent.name = name
        return agent

    @property
    def version(self) -> str:
        """Changes with all that is sent, and with where it is sent, but not with the key or the patience."""
        described = json.dumps([self._server.address, self.system_prompt, self._request], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()

    def respond(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Message:
        """The server's message, with its count of tokens under "usage"."""
        request = {**self._request, "messages": with_system_prompt(messages, self.system_prompt)}
        if tools:
            request["tools"] = tools
        return self._server.complete(request)


def _parse_value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text
