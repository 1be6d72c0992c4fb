"""What a dialog learner is given, and what it must provide."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from backchannel.agents.learners.trainer import S, Trainable, TrainingStep
from backchannel.agents.network import Layer
from backchannel.arrays import Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.simulator.recorded import Examples

Share = Annotated[float, Field(ge=0, le=1)]


def build_mlp(sizes: Sequence[int]) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    modules: list[nn.Module] = []
    for n_inputs, n_outputs in itertools.pairwise(sizes):
        modules += [nn.Linear(n_inputs, n_outputs), nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def linear_layers(network: nn.Module) -> list[nn.Linear]:
    return [module for module in network.modules() if isinstance(module, nn.Linear)]


def to_module(layers: Sequence[Layer]) -> nn.Sequential:
    first_weights, _ = layers[0]
    widths = [len(biases) for _, biases in layers]
    network = build_mlp([len(first_weights), *widths])
    for module, (weights, biases) in zip(linear_layers(network), layers, strict=True):
        module.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    return network


def to_layers(network: nn.Module) -> list[Layer]:
    return [
        (module.weight.numpy(force=True).T.copy(), module.bias.numpy(force=True).copy())
        for module in linear_layers(network)
    ]


def as_tensor(array: NDArray[np.generic], device: torch.device) -> Tensor:
    # A blocking copy would wait for all the work that is queued on a GPU, several times a step.
    return torch.from_numpy(array).to(device, non_blocking=True).float()


@dataclass(frozen=True)
class TrainingData:
    """All that an offline learner gets, besides its starting agent."""

    labelled: Examples
    log: LoggedTurns | None = None

    @cached_property
    def rated_rows(self) -> Ints:
        """The rows of the log that have feedback."""
        if self.log is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(~np.isnan(self.log.feedback))


class LoggedBatch:
    """Some turns of a log. Each column is unpacked when a loss first asks for it."""

    def __init__(self, log: LoggedTurns, rows: Ints, device: torch.device) -> None:
        self._log = log
        self._rows = rows
        self._device = device

    def __len__(self) -> int:
        return len(self._rows)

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
        """For each act, the probability with which it was taken or, in a turn that wasn't sampled, its score."""
        policy = self._log.policy
        assert policy is not None, "set `needs_propensities` on the learner"
        propensities = policy.dense_probabilities(self._rows)
        sampled = self._log.sampled[self._rows]
        if not sampled.all():
            propensities = np.where(sampled[:, None], propensities, policy.dense_scores(self._rows))
        return as_tensor(propensities, self._device)


class Step(TrainingStep):
    """A training step that draws random batches of turns."""

    def __init__(
        self, data: TrainingData, batch_size: int, seed: int, number: int, total: int, device: torch.device
    ) -> None:
        super().__init__(seed, number, total, device)
        self._data = data
        self._batch_size = batch_size

    def labelled(self) -> tuple[Tensor, Tensor]:
        """Observations and actions."""
        examples = self._data.labelled
        rows = self.generator.integers(len(examples), size=self._batch_size)
        return as_tensor(examples.observations[rows], self.device), as_tensor(examples.actions[rows], self.device)

    def logged(self) -> LoggedBatch:
        """Turns that have feedback."""
        assert self._data.log is not None
        rows = self.generator.choice(self._data.rated_rows, self._batch_size)
        return LoggedBatch(self._data.log, rows, self.device)


class Learner(Trainable[S]):
    """A loss over `self.policy`, which maps observations to a logit for each act."""

    needs_propensities: ClassVar[bool] = False

    def __init__(self, policy: nn.Sequential, settings: S, data: TrainingData) -> None:
        super().__init__(settings)
        self.policy = policy

    @property
    def n_features(self) -> int:
        return linear_layers(self.policy)[0].in_features

    @property
    def n_acts(self) -> int:
        return linear_layers(self.policy)[-1].out_features
