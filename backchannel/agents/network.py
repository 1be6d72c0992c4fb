"""Running a policy network without torch, so that a turn's logits are the same to the bit in any batch."""

from collections.abc import Sequence

import numpy as np

from backchannel.agents.sparse_layer import SparseLayer
from backchannel.arrays import Bits, Floats
from backchannel.errors import InputError

Layer = tuple[Floats, Floats]
"""Weights (inputs, outputs) and biases."""


class Network:
    """A ReLU network with a logit for each system act. It takes the acts whose score is above one half."""

    thread_safe = True

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)
        first_weights, _ = layers[0]
        _, last_biases = layers[-1]
        self.n_features = len(first_weights)
        self.n_acts = len(last_biases)
        self._sparse_layers = [SparseLayer(weights, biases) for weights, biases in layers]

    def logits(self, observations: Bits) -> Floats:
        """For one observation or many."""
        shape = np.shape(observations)
        if shape[-1:] != (self.n_features,):
            raise InputError(f"An observation has {self.n_features} bits, but got an array of shape {shape}.")
        rows = np.reshape(observations, (-1, self.n_features))
        inputs: Bits | Floats = np.require(rows, np.int8, ["C_CONTIGUOUS", "WRITEABLE"])
        for layer in self._sparse_layers:
            outputs = layer(inputs)
            inputs = outputs
        return outputs[:, : self.n_acts].reshape(*shape[:-1], self.n_acts)

    def act(self, observations: Bits) -> Bits:
        return (self.logits(observations) > 0).view(np.int8)
