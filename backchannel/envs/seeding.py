"""Which episode each slot of an environment plays next, and Gymnasium's ways of choosing that."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from backchannel.errors import InputError
from backchannel.simulator import streams

Seed = int | np.integer[Any]
Seeds = Seed | Sequence[Seed | None] | NDArray[Any] | None


class EpisodeKeys:
    """With one seed, slot i of n plays episodes i, i + n, i + 2n and so on. With its own, it plays 0, 1, 2."""

    def __init__(self, size: int, purpose: int) -> None:
        self.is_seeded = False
        self._size = size
        self._purpose = purpose
        self._roots = np.zeros(size, np.uint64)
        self._next_episodes = np.arange(size)
        self._strides = np.full(size, size)

    def seed(self, rows: NDArray[np.int64], seed: int | list[int | None] | None, random: np.random.Generator) -> None:
        """Slots that get no seed go on with their streams, which at first are drawn from `random`."""
        shared = seed if isinstance(seed, int) else None
        if shared is None and not self.is_seeded:
            shared = int(random.integers(2**63))
        if shared is not None:
            self._roots[rows] = streams.root_key(shared, self._purpose)
            self._next_episodes[rows] = rows
            self._strides[rows] = self._size
        if isinstance(seed, list):
            for row in rows.tolist():
                slot_seed = seed[row]
                if slot_seed is not None:
                    self._roots[row] = streams.root_key(slot_seed, self._purpose)
                    self._next_episodes[row] = 0
                    self._strides[row] = 1
        self.is_seeded = True

    def draw(self, rows: NDArray[np.integer]) -> NDArray[np.uint64]:
        episodes = self._next_episodes[rows]
        self._next_episodes[rows] = episodes + self._strides[rows]
        return streams.episode_keys(self._roots[rows], episodes)

    def draw_ahead(self, row: int, count: int) -> NDArray[np.uint64]:
        """The keys of one slot's next episodes."""
        episodes = self._next_episodes[row] + self._strides[row] * np.arange(count)
        self._next_episodes[row] += self._strides[row] * count
        return streams.episode_keys(self._roots[row], episodes)

    def read_mask(self, options: Mapping[str, Any] | None) -> tuple[NDArray[np.bool_], dict[str, Any]]:
        """The slots that a vector environment's `reset` restarts, and its other options."""
        others = dict(options or {})
        mask = np.array(others.pop("reset_mask", np.ones(self._size, bool)))
        if mask.dtype != bool or mask.shape != (self._size,) or not mask.any():
            raise InputError(f"reset_mask must be an array of {self._size} booleans, of which at least one is true.")
        if not (self.is_seeded or mask.all()):
            raise gymnasium.error.ResetNeeded("Reset every environment once, before you use reset_mask.")
        return mask, others


def read_seeds(seed: Seeds, size: int) -> int | list[int | None] | None:
    """A vector environment's `seed`, in Python's own integers."""
    if not isinstance(seed, Sequence | np.ndarray):
        return _read_seed(seed)
    if np.asarray(seed, object).shape != (size,):
        raise InputError(f"Expected one seed, or one for each of the {size} environments.")
    return [_read_seed(slot_seed) for slot_seed in seed]


def _read_seed(seed: object) -> int | None:
    if seed is None:
        return None
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"A seed is a whole number from 0 up, or None, but not {seed!r}.")
    return int(seed)


def with_masks(infos: Mapping[str, Any], mask: NDArray[np.bool_]) -> dict[str, Any]:
    """Gymnasium gives each info a mask, which says what environments it is about."""
    return {**infos, **{f"_{name}": mask.copy() for name in infos}}
