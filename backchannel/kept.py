"""Keeping what is costly to make, for the steps of one command and no longer."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

T = TypeVar("T")


class Kept(Generic[T]):
    def __init__(self, name: str) -> None:
        self._values: ContextVar[dict[str, T] | None] = ContextVar(name, default=None)

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Nested uses share the outermost one's values."""
        token = self._values.set(self.values())
        try:
            yield
        finally:
            self._values.reset(token)

    def values(self) -> dict[str, T]:
        """Outside `keeping`, a new dictionary each time."""
        values = self._values.get()
        return {} if values is None else values
