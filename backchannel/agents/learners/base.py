"""What a learner is given, and what it must provide."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.learners.trainer import S, Trainable, TrainingStep
from backchannel.agents.network import Layer
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.simulator.recorded import Examples
from backchannel.simulator.state import Array


def build_mlp(sizes: Sequence[int]) -> nn.Sequential:
    layers = [module for pair in itertools.pairwise(sizes) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def linear_layers(network: nn.Module) -> list[nn.Linear]:
    return [module for module in network.modules() if isinstance(module, nn.Linear)]


def to_module(layers: Sequence[Layer]) -> nn.Sequential:
    network = build_mlp([len(layers[0][0]), *(len(biases) for _, biases in layers)])
    for module, (weights, biases) in zip(linear_layers(network), layers, strict=True):
        module.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    return network


def to_layers(network: nn.Module) -> list[Layer]:
    return [(m.weight.numpy(force=True).T.copy(), m.bias.numpy(force=True).copy()) for m in linear_layers(network)]


def as_tensor(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device).float()


@dataclass(frozen=True)
class TrainingData:
    """All that an offline learner gets, besides its starting agent."""

    labelled: Examples
    log: LoggedTurns | None = None

    @cached_property
    def rated_rows(self) -> Array:
        """The rows of the log that have feedback."""
        return np.empty(0, np.int64) if self.log is None else np.flatnonzero(~np.isnan(self.log.feedback))


class LoggedBatch:
    """Some turns of a log. Each column is unpacked when a loss first asks for it."""

    def __init__(self, log: LoggedTurns, rows: Array, device: torch.device) -> None:
        self._log, self._rows, self._device = log, rows, device

    def head(self, size: int) -> "LoggedBatch":
        return LoggedBatch(self._log, self._rows[:size], self._device)

    @cached_property
    def episodes(self) -> Tensor:
        return torch.from_numpy(self._log.episodes[self._rows]).to(self._device)

    @cached_property
    def observations(self) -> Tensor:
        return as_tensor(self._log.observations(self._rows), self._device)

    @cached_property
    def actions(self) -> Tensor:
        return as_tensor(self._log.actions(self._rows), self._device)

    @cached_property
    def feedback(self) -> Tensor:
        return as_tensor(self._log.feedback[self._rows], self._device)

    @cached_property
    def propensities(self) -> Tensor:
        """For each act, the chance that it had of being taken or, in a turn that wasn't sampled, its score."""
        policy, sampled = self._log.policy, self._log.sampled[self._rows]
        assert policy is not None, "set `needs_propensities` on the learner"
        if sampled.all():
            return as_tensor(policy.dense_probabilities(self._rows), self._device)
        mixed = np.where(sampled[:, None], policy.dense_probabilities(self._rows), policy.dense_scores(self._rows))
        return as_tensor(mixed, self._device)

    @cached_property
    def truncated(self) -> Tensor:
        return torch.tensor(self._log.truncated[self._rows], device=self._device)

    @cached_property
    def continues(self) -> Tensor:
        """1 where the next row of the log is the next turn of the same dialog."""
        log, rows = self._log, self._rows
        following = np.minimum(rows + 1, len(log) - 1)
        return as_tensor((following > rows) & (log.episodes[following] == log.episodes[rows]), self._device)

    @cached_property
    def next_observations(self) -> Tensor:
        return as_tensor(self._log.observations(np.minimum(self._rows + 1, len(self._log) - 1)), self._device)


class Step(TrainingStep):
    """One update's random batches."""

    def __init__(
        self, material: TrainingData, size: int, seed: int, number: int, total: int, device: torch.device
    ) -> None:
        super().__init__(seed, number, total, device)
        self._material, self._size = material, size

    def labelled(self) -> tuple[Tensor, Tensor]:
        """Observations and actions."""
        examples = self._material.labelled
        rows = self.generator.integers(len(examples), size=self._size)
        return as_tensor(examples.observations[rows], self.device), as_tensor(examples.actions[rows], self.device)

    def logged(self) -> LoggedBatch:
        """Turns that have feedback."""
        assert self._material.log is not None
        rows = self.generator.choice(self._material.rated_rows, self._size)
        return LoggedBatch(self._material.log, rows, self.device)


class Learner(Trainable[S]):
    """A loss over `self.policy`, which maps observations to a logit for each act."""

    needs_propensities: ClassVar[bool] = False

    def __init__(self, policy: nn.Sequential, settings: S, material: TrainingData) -> None:
        super().__init__(settings)
        self.policy = policy
