"""A text space that works in `AsyncVectorEnv`.

That class reads its shared memory once, and expects a view which follows what the workers write. For `Text`, Gymnasium
gives it strings instead, so every observation would be what the blank memory held.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(Text):
    """`Text`, under a type of our own, so that other people's spaces are read as before."""


class _TextView(Sequence[str]):
    def __init__(self, read: Callable[[], tuple[str, ...]], size: int) -> None:
        self._read = read
        self._size = size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __deepcopy__(self, memo: dict[int, Any]) -> tuple[str, ...]:
        """Callers get a copy unless they ask for none, and so the same tuple as in sync mode."""
        return self._read()


@read_from_shared_memory.register(SharedText)
def _view_shared_memory(space: SharedText, shared_memory: Any, n: int = 1) -> Any:
    read: Callable[..., Any] = read_from_shared_memory.dispatch(Text)
    return _TextView(lambda: tuple(read(space, shared_memory, n)), n)
