"""Running a policy network without torch.

Each output is summed in the order of the inputs, so an episode is the same in any batch; a BLAS product doesn't promise
that. Skipping the zeros of the observation and of each ReLU also makes this the faster of the two.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backchannel.arrays import Bits, Floats
from backchannel.errors import InputError
from backchannel.simulator.jit import kernel

Layer = tuple[Floats, Floats]
"""Weights (inputs, outputs) and biases."""

_INPUTS_PER_PASS = 6
_CACHE_LINE_BYTES = 64
_CACHE_LINE_FLOATS = 16


@kernel
def _apply_layer(inputs: Bits | Floats, weights: Floats, biases: Floats, outputs: Floats) -> None:
    """outputs = biases + relu(inputs) @ weights"""
    n_inputs, n_outputs = weights.shape
    units = np.zeros(n_inputs + _INPUTS_PER_PASS, np.uint32)
    values = np.zeros(n_inputs + _INPUTS_PER_PASS, np.float32)
    for row in range(len(inputs)):
        # List the positive inputs. Every unit is written and only those are kept, which is faster than a branch.
        count = np.uint64(0)
        for unit in range(n_inputs):
            units[count] = unit
            count += np.uint64(inputs[row, unit] > 0)
        for i in range(count):
            values[i] = inputs[row, units[i]]
        for i in range(_INPUTS_PER_PASS):  # zeros fill the last pass
            values[count + np.uint64(i)] = 0

        for j in range(n_outputs):
            outputs[row, j] = biases[j]
        # Adding several inputs in each pass saves most of the loads and stores of the outputs.
        for first in range(0, count, _INPUTS_PER_PASS):
            u0, u1, u2, u3, u4, u5 = units[first : first + _INPUTS_PER_PASS]
            x0, x1, x2, x3, x4, x5 = values[first : first + _INPUTS_PER_PASS]
            for j in range(n_outputs):
                total = outputs[row, j]
                total += x0 * weights[u0, j]
                total += x1 * weights[u1, j]
                total += x2 * weights[u2, j]
                total += x3 * weights[u3, j]
                total += x4 * weights[u4, j]
                total += x5 * weights[u5, j]
                outputs[row, j] = total


def _empty_aligned(n_rows: int, n_columns: int) -> NDArray[np.float32]:
    """An array that starts on a cache line, as a load that straddles two costs double."""
    size = n_rows * n_columns
    spare = np.empty(size + _CACHE_LINE_FLOATS, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES // spare.itemsize
    return spare[start : start + size].reshape(n_rows, n_columns)


def _padded(weights: Floats, biases: Floats) -> Layer:
    """With as many more outputs, all zero, as make each row of weights fill whole cache lines."""
    padding = -len(biases) % _CACHE_LINE_FLOATS
    padded_weights = _empty_aligned(len(weights), len(biases) + padding)
    padded_weights[:] = np.pad(weights, [(0, 0), (0, padding)])
    return padded_weights, np.pad(biases, (0, padding)).astype(np.float32)


class Network:
    """A ReLU network with a logit for each system act. It takes the acts whose score is above one half."""

    thread_safe = True

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)
        first_weights, _ = layers[0]
        _, last_biases = layers[-1]
        self.n_features = len(first_weights)
        self.n_acts = len(last_biases)
        self._padded_layers = [_padded(weights, biases) for weights, biases in layers]

    def logits(self, observations: Bits) -> Floats:
        """For one observation or many."""
        shape = np.shape(observations)
        if shape[-1:] != (self.n_features,):
            raise InputError(f"An observation has {self.n_features} bits, but got an array of shape {shape}.")
        rows = np.reshape(observations, (-1, self.n_features))
        inputs: Bits | Floats = np.require(rows, np.int8, ["C_CONTIGUOUS", "WRITEABLE"])
        for weights, biases in self._padded_layers:
            outputs = _empty_aligned(len(inputs), len(biases))
            _apply_layer(inputs, weights, biases, outputs)
            inputs = outputs
        return outputs[:, : self.n_acts].reshape(*shape[:-1], self.n_acts)

    def act(self, observations: Bits) -> Bits:
        return (self.logits(observations) > 0).view(np.int8)
