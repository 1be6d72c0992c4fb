"""Loading a world once for all the steps of a command, as a large one takes seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from backchannel.data.catalog import BUILT_IN, DATA_SETS
from backchannel.data.schema_file import schema_file_of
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
    name = _tidy_name(str(data))
    kept = _KEPT.get()
    if kept is None:
        return load_world(name)
    if name not in kept:
        kept[name] = load_world(name)
    return kept[name]


def _tidy_name(data: str) -> str:
    """Results on `airline`, `airline/` and `./airline` belong in one table."""
    tidy = str(Path(data))
    is_also_a_name = tidy in DATA_SETS or tidy in BUILT_IN
    return tidy if not is_also_a_name and schema_file_of(data) else data
