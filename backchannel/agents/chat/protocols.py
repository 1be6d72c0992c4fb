"""What a chat agent must provide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from backchannel.envs.chat.messages import Message, Tool


@runtime_checkable
class ChatAgent(Protocol):
    """It plays one dialog at a time, unless it has `thread_safe = True` or the caller sets the concurrency.

    With `stateless = True`, a resumed run takes up its dialogs where they stopped, and not from their start.
    """

    def respond(self, messages: list[Message], tools: list[Tool]) -> object:
        """A string, an assistant message or a whole chat completion. The method may be async."""


@runtime_checkable
class BatchChatAgent(ChatAgent, Protocol):
    """A local model is far quicker if it answers many dialogs in one call. It keeps no state between calls."""

    def respond_batch(self, conversations: list[list[Message]], tools: list[Tool]) -> Sequence[object]: ...


@runtime_checkable
class ResettableAgent(Protocol):
    def reset(self) -> object:
        """Called before each dialog."""
