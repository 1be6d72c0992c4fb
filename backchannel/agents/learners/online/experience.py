"""Whole dialogs as padded tensors: played in the vector environment, or taken from the labelled corpus."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from backchannel.envs.multiwoz_vector import MultiWOZVectorEnv
from backchannel.simulator.recorded import Examples
from backchannel.simulator.state import MAX_TURNS, Array


@dataclass(frozen=True)
class Episodes:
    """By turn, then by dialog."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    spoken: Tensor
    """Whether the dialog had that turn."""

    @property
    def lengths(self) -> Tensor:
        return self.spoken.sum(dim=0)

    @property
    def last_turns(self) -> Tensor:
        return self.spoken & ~following(self.spoken)

    def select(self, dialogs: Array) -> "Episodes":
        longest = int(self.lengths[dialogs].max())
        return Episodes(*(tensor[:longest, dialogs] for tensor in vars(self).values()))

    def sample(self, generator: np.random.Generator, size: int) -> "Episodes":
        return self.select(generator.integers(self.spoken.shape[1], size=size))


def following(by_turn: Tensor) -> Tensor:
    """Each turn's successor; zeros after the last."""
    return torch.cat([by_turn[1:], torch.zeros_like(by_turn[:1])])


def _episodes(device: torch.device, observations: Array, actions: Array, rewards: Array, spoken: Array) -> Episodes:
    columns = (observations * spoken[..., None], actions * spoken[..., None], rewards * spoken)
    floats = [torch.from_numpy(column).to(device).float() for column in columns]
    return Episodes(floats[0], floats[1], floats[2], torch.from_numpy(spoken).to(device))


def play(envs: MultiWOZVectorEnv, choose: Callable[[Array], Array], seed: int, device: torch.device) -> Episodes:
    """The first dialog of each environment."""
    observations, going, turns = envs.reset(seed=seed)[0], np.ones(envs.num_envs, bool), []
    while going.any():
        actions = np.zeros(envs.action_space.shape or (), np.int8)
        actions[going] = choose(observations[going])
        next_observations, rewards, terminated, truncated, _ = envs.step(actions)
        turns.append((observations, actions, rewards, going))
        observations, going = next_observations, going & ~terminated & ~truncated
    return _episodes(device, *map(np.stack, zip(*turns, strict=True)))


def human_episodes(labelled: Examples, device: torch.device) -> Episodes:
    firsts = np.flatnonzero(np.diff(labelled.dialogs, prepend=-1))
    rows = firsts + np.arange(MAX_TURNS)[:, None]
    spoken = rows < np.append(firsts[1:], len(labelled))
    rows = np.where(spoken, rows, 0)
    return _episodes(device, labelled.observations[rows], labelled.actions[rows], np.zeros(rows.shape), spoken)
