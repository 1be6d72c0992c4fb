"""Running a policy network without torch.

Each row is summed in one fixed order, so an episode is the same in any batch; a BLAS product doesn't promise that.
Skipping the zeros of the observation and of each ReLU also makes it the faster of the two.
"""

from collections.abc import Sequence

import numpy as np

from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.sim.jit import kernel, rule
from backchannel.envs.sim.observation import as_rows
from backchannel.envs.sim.state import Array

Layer = tuple[Array, Array]
"""Weights (inputs, outputs) and biases."""

_LANES = 16
_TERMS = 8


@rule
def _add_terms(outputs: Array, weights: Array, rows: Array, scales: Array) -> None:
    """Several rows of weights at once, so that the outputs are loaded and stored less often."""
    w0, w1, w2, w3 = weights[rows[0]], weights[rows[1]], weights[rows[2]], weights[rows[3]]
    w4, w5, w6, w7 = weights[rows[4]], weights[rows[5]], weights[rows[6]], weights[rows[7]]
    s0, s1, s2, s3, s4, s5, s6, s7 = (
        scales[0],
        scales[1],
        scales[2],
        scales[3],
        scales[4],
        scales[5],
        scales[6],
        scales[7],
    )
    for i in range(len(outputs)):
        outputs[i] += (s0 * w0[i] + s1 * w1[i] + s2 * w2[i] + s3 * w3[i]) + (
            s4 * w4[i] + s5 * w5[i] + s6 * w6[i] + s7 * w7[i]
        )


@kernel
def _apply_layer(inputs: Array, weights: Array, biases: Array, outputs: Array, rows: Array, scales: Array) -> None:
    """outputs = relu(inputs) @ weights + biases"""
    for index in range(len(inputs)):
        source, target = inputs[index], outputs[index]
        n_active = 0
        for unit in range(len(source)):
            rows[n_active], scales[n_active] = unit, source[unit]
            n_active += source[unit] > 0
        for unit in range(n_active, n_active + _TERMS):
            rows[unit], scales[unit] = 0, 0
        for unit in range(len(target)):
            target[unit] = biases[unit]
        for first in range(0, n_active, _TERMS):
            _add_terms(target, weights, rows[first:], scales[first:])


def _pad(layers: Sequence[Layer]) -> list[Layer]:
    """Whole vectors need no scalar loop for their remainder."""
    padded, extra_inputs = [], 0
    for weights, biases in layers:
        extra = -len(biases) % _LANES
        padded.append((np.pad(weights, [(0, extra_inputs), (0, extra)]), np.pad(biases, (0, extra))))
        extra_inputs = extra
    return [(np.ascontiguousarray(weights, np.float32), biases.astype(np.float32)) for weights, biases in padded]


class Network:
    """A ReLU network with a logit for each system act. It takes the acts whose score is above one half."""

    thread_safe = True

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)
        self._padded = _pad(layers)

    def logits(self, observations: Array) -> Array:
        values = as_rows(observations)
        for weights, biases in self._padded:
            outputs = np.empty((len(values), len(biases)), np.float32)
            scratch = len(weights) + _TERMS
            _apply_layer(values, weights, biases, outputs, np.empty(scratch, np.uint32), np.empty(scratch, np.float32))
            values = outputs
        return values[:, :N_ACTS].reshape(*np.shape(observations)[:-1], N_ACTS)

    def act(self, observations: Array) -> Array:
        return (self.logits(observations) > 0).view(np.int8)
