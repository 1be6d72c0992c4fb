"""Loading a world once for all the steps of a command, as a large one takes seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from backchannel.simulator.world import World, load_world

_KEPT: ContextVar[dict[str, World] | None] = ContextVar("kept worlds", default=None)


@contextmanager
def keeping_worlds() -> Iterator[None]:
    """Within it, `open_world` reads each world's files only once. Later calls see what has changed in them."""
    kept = _KEPT.get()
    token = _KEPT.set({} if kept is None else kept)
    try:
        yield
    finally:
        _KEPT.reset(token)


def open_world(data: str | Path) -> World:
    name = str(data)
    kept = _KEPT.get()
    if kept is None:
        return load_world(name)
    if name not in kept:
        kept[name] = load_world(name)
    return kept[name]
