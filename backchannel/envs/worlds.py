"""Loading a world once for all the steps of a command, as a large one takes seconds."""

from pathlib import Path

from backchannel.kept import Kept
from backchannel.simulator.world import World, load_world

_KEPT: Kept[World] = Kept("worlds")

keeping_worlds = _KEPT.keeping
"""Within it, `open_world` reads each world's files only once. Later calls see what has changed in them."""


def open_world(data: str | Path) -> World:
    name = str(data)
    kept = _KEPT.values()
    if name not in kept:
        kept[name] = load_world(name)
    return kept[name]
