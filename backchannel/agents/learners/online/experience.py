"""Whole dialogs as padded tensors: played in the vector environment, or taken from the labelled corpus."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from backchannel.agents.learners.base import as_tensor
from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.envs.dialog_vector_env import DialogVectorEnv
from backchannel.simulator.recorded import Examples
from backchannel.simulator.state import MAX_TURNS


@dataclass(frozen=True)
class Episodes:
    """Indexed by turn, then by dialog. Turns past a dialog's end hold zeros."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    mask: Tensor
    """Whether the dialog had that turn."""

    @property
    def lengths(self) -> Tensor:
        return self.mask.sum(dim=0)

    @property
    def last_turns(self) -> Tensor:
        return self.mask & ~next_turns(self.mask)

    def select(self, dialogs: Ints) -> "Episodes":
        longest = int(self.lengths[dialogs].max())
        return Episodes(
            self.observations[:longest, dialogs],
            self.actions[:longest, dialogs],
            self.rewards[:longest, dialogs],
            self.mask[:longest, dialogs],
        )

    def sample(self, generator: np.random.Generator, size: int) -> "Episodes":
        return self.select(generator.integers(self.mask.shape[1], size=size))


def next_turns(by_turn: Tensor) -> Tensor:
    """Each turn's successor; zeros after the last."""
    return torch.cat([by_turn[1:], torch.zeros_like(by_turn[:1])])


def _to_episodes(observations: Bits, actions: Bits, rewards: Floats, mask: Bools, device: torch.device) -> Episodes:
    return Episodes(
        as_tensor(observations * mask[..., None], device),
        as_tensor(actions * mask[..., None], device),
        as_tensor(rewards * mask, device),
        torch.from_numpy(mask).to(device),
    )


def play(envs: DialogVectorEnv, choose: Callable[[Bits], Bools], seed: int, device: torch.device) -> Episodes:
    """The first dialog of each environment."""
    observations, _ = envs.reset(seed=seed)
    is_active = np.ones(envs.num_envs, bool)
    turns = []
    while is_active.any():
        actions = np.zeros(envs.action_space.shape or (), np.int8)
        actions[is_active] = choose(observations[is_active])
        next_observations, rewards, terminated, truncated, _ = envs.step(actions)
        turns.append((observations, actions, rewards, is_active))
        observations = next_observations
        is_active = is_active & ~terminated & ~truncated
    observations, actions, rewards, mask = (np.stack(column) for column in zip(*turns, strict=True))
    return _to_episodes(observations, actions, rewards, mask, device)


def human_episodes(labelled: Examples, device: torch.device) -> Episodes:
    starts = np.flatnonzero(np.diff(labelled.dialogs, prepend=-1))
    ends = np.append(starts[1:], len(labelled))
    rows = starts + np.arange(MAX_TURNS)[:, None]
    mask = rows < ends
    rows = np.where(mask, rows, 0)
    return _to_episodes(labelled.observations[rows], labelled.actions[rows], np.zeros(rows.shape), mask, device)
