"""Gymnasium spaces for messages, which none of its own can hold."""

import string
from typing import Any

from gymnasium import Space
from pydantic import BaseModel

from backchannel.envs.chat.messages import Message

_LETTERS = list(string.ascii_lowercase + " ")
_SAMPLED_LENGTH = 40


class _AnyOfItsKind(Space[Any]):
    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _random_text(self) -> str:
        return "".join(self.np_random.choice(_LETTERS, _SAMPLED_LENGTH))


class Messages(_AnyOfItsKind):
    """A list of messages."""

    def sample(self, mask: None = None, probability: None = None) -> list[Message]:
        return [{"role": "user", "content": self._random_text()}]

    def contains(self, x: Any) -> bool:
        return isinstance(x, list) and all(isinstance(message, dict) and "role" in message for message in x)


class Reply(_AnyOfItsKind):
    """An assistant message, or just its text."""

    def sample(self, mask: None = None, probability: None = None) -> Message:
        return {"role": "assistant", "content": self._random_text()}

    def contains(self, x: Any) -> bool:
        return isinstance(x, str | dict | BaseModel)
