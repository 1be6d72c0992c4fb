"""Running a policy network without torch.

Each row is summed in one fixed order, so an episode is the same in any batch; a BLAS product doesn't promise that.
Skipping the zeros of the observation and of each ReLU also makes it the faster of the two.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator.jit import kernel, wide
from backchannel.simulator.observation import as_rows
from backchannel.simulator.state import Array

Layer = tuple[Array, Array]
"""Weights (inputs, outputs) and biases."""

_LANES = 112
"""The outputs that are summed at once: 100 hidden units fit in one block, and 209 acts in two."""
_VECTOR = 16
_ALIGNMENT = 64


@intrinsic
def _sum_block(_context: Any, outputs: Any, weights: Any, rows: Any, scales: Any, count: Any) -> Any:
    """outputs[:_LANES] = sum(scales[i] * weights[rows[i]] for i in range(count))

    Written out, because from a plain loop the compiler keeps the sum in memory rather than in registers.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = zip(signature.args[:4], arguments[:4], strict=True)
        outputs, weights, rows, scales = (context.make_array(kind)(context, builder, a).data for kind, a in pairs)
        vector, first_lanes = ir.VectorType(ir.FloatType(), _VECTOR), ir.VectorType(ir.IntType(32), _VECTOR)(None)

        def vector_at(floats: Any, index: int) -> Any:
            return builder.gep(builder.bitcast(floats, vector.as_pointer()), [ir.IntType(64)(index)])

        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_LANES // _VECTOR)]
        with cgutils.for_range(builder, arguments[4]) as loop:
            row, scale = (builder.load(builder.gep(pointer, [loop.index])) for pointer in (rows, scales))
            start = builder.gep(weights, [builder.mul(row, row.type(_LANES))])
            scale = builder.insert_element(vector(None), scale, ir.IntType(32)(0))
            scale = builder.shuffle_vector(scale, scale, first_lanes)
            for index, total in enumerate(totals):
                term = builder.fmul(builder.load(vector_at(start, index), align=4), scale)
                builder.store(builder.fadd(builder.load(total), term), total)
        for index, total in enumerate(totals):
            builder.store(builder.load(total), vector_at(outputs, index), align=4)

    return types.void(outputs, weights, rows, scales, types.int64), build


@kernel
def _apply_layer(inputs: Array, blocks: Array, outputs: Array, rows: Array, scales: Array) -> None:
    """outputs = relu(inputs) @ weights + biases, where the biases are the last row of each block."""
    n_inputs = blocks.shape[1] - 1
    for index in range(len(inputs)):
        rows[0], scales[0], count = n_inputs, 1, np.uint64(1)
        for unit in range(n_inputs):
            rows[count], scales[count] = unit, inputs[index, unit]
            count += np.uint64(inputs[index, unit] > 0)
        for block in range(len(blocks)):
            _sum_block(outputs[index, block * _LANES :], blocks[block], rows, scales, wide(count))


def _to_blocks(weights: Array, biases: Array) -> Array:
    padded = np.pad(np.vstack([weights, biases]), [(0, 0), (0, -len(biases) % _LANES)])
    spare = np.empty(padded.size + _ALIGNMENT, np.float32)  # a load that straddles two cache lines costs double
    blocks = spare[-spare.ctypes.data % _ALIGNMENT // 4 :][: padded.size].reshape(-1, len(padded), _LANES)
    blocks[:] = padded.reshape(len(padded), -1, _LANES).swapaxes(0, 1)
    return blocks


class Network:
    """A ReLU network with a logit for each system act. It takes the acts whose score is above one half."""

    thread_safe = True

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)
        self._blocks = [_to_blocks(*layer) for layer in layers]

    def logits(self, observations: Array) -> Array:
        values = as_rows(observations)
        for blocks in self._blocks:
            outputs, scratch = np.empty((len(values), len(blocks) * _LANES), np.float32), blocks.shape[1] + 1
            _apply_layer(values, blocks, outputs, np.empty(scratch, np.int64), np.empty(scratch, np.float32))
            values = outputs
        return values[:, :N_ACTS].reshape(*np.shape(observations)[:-1], N_ACTS)

    def act(self, observations: Array) -> Array:
        return (self.logits(observations) > 0).view(np.int8)
