"""A network's layer that skips zero inputs, and sums each output in the order of the inputs.

The inner loop is LLVM IR, because from a plain loop the compiler keeps the sums in memory rather than in registers.
CPU time for 1,024 logged turns through the 179-100-100-209 MultiWOZ network, on one core with AVX-512:

    this module                                           0.63 ms
    the best plain Numba loop (six inputs in each pass)   0.79 ms, with which `evaluate` takes 19% longer
    BLAS                                                  0.90 ms, and a row's sum depends on its batch

The plain loop gives the same bits. It is within 10% when compiled for AVX2, and level at 150 hidden units.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backchannel.arrays import Bits, Floats, Ints
from backchannel.simulator.jit import kernel, wide

_BLOCK_WIDTH = 112
"""The outputs that are summed at once: 100 hidden units fit in one block, and 209 acts in two."""
_VECTOR_WIDTH = 16
_CACHE_LINE_BYTES = 64


@intrinsic
def _sum_block(_typing_context: Any, outputs: Any, weights: Any, units: Any, values: Any, count: Any) -> Any:
    """outputs[:_BLOCK_WIDTH] = sum(values[i] * weights[units[i]] for i in range(count))"""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        def array_data(position: int) -> ir.Value:
            return context.make_array(signature.args[position])(context, builder, arguments[position]).data

        outputs, weights, units, values = (array_data(position) for position in range(4))
        count = arguments[4]
        vector = ir.VectorType(ir.FloatType(), _VECTOR_WIDTH)
        zeros = vector(None)

        def vector_at(floats: ir.Value, index: int) -> ir.Value:
            return builder.gep(builder.bitcast(floats, vector.as_pointer()), [ir.IntType(64)(index)])

        def broadcast(scalar: ir.Value) -> ir.Value:
            in_first_lane = builder.insert_element(zeros, scalar, ir.IntType(32)(0))
            always_first_lane = ir.VectorType(ir.IntType(32), _VECTOR_WIDTH)(None)
            return builder.shuffle_vector(in_first_lane, in_first_lane, always_first_lane)

        totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(_BLOCK_WIDTH // _VECTOR_WIDTH)]
        with cgutils.for_range(builder, count) as loop:
            unit = builder.load(builder.gep(units, [loop.index]))
            value = broadcast(builder.load(builder.gep(values, [loop.index])))
            unit_weights = builder.gep(weights, [builder.mul(unit, unit.type(_BLOCK_WIDTH))])
            for index, total in enumerate(totals):
                term = builder.fmul(builder.load(vector_at(unit_weights, index), align=4), value)
                builder.store(builder.fadd(builder.load(total), term), total)
        for index, total in enumerate(totals):
            builder.store(builder.load(total), vector_at(outputs, index), align=4)

    return types.void(outputs, weights, units, values, types.int64), build


@kernel
def _apply(inputs: Bits | Floats, blocks: Floats, outputs: Floats, units: Ints, values: Floats) -> None:
    n_inputs = blocks.shape[1] - 1
    for row in range(len(inputs)):
        # The biases are the weights of one more input, which is always 1.
        units[0] = n_inputs
        values[0] = 1
        count = np.uint64(1)
        # Every input is written and only the positive ones are kept, which is faster than a branch.
        for unit in range(n_inputs):
            units[count] = unit
            values[count] = inputs[row, unit]
            count += np.uint64(inputs[row, unit] > 0)
        for block in range(len(blocks)):
            _sum_block(outputs[row, block * _BLOCK_WIDTH :], blocks[block], units, values, wide(count))


def _empty_aligned(size: int) -> Floats:
    """An array that starts on a cache line, as a load that straddles two costs double."""
    spare = np.empty(size + _CACHE_LINE_BYTES, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES // spare.itemsize
    return spare[start : start + size]


class SparseLayer:
    def __init__(self, weights: Floats, biases: Floats) -> None:
        padding = -len(biases) % _BLOCK_WIDTH
        padded = np.pad(np.vstack([weights, biases]), [(0, 0), (0, padding)])
        self._blocks = _empty_aligned(padded.size).reshape(-1, len(padded), _BLOCK_WIDTH)
        self._blocks[:] = padded.reshape(len(padded), -1, _BLOCK_WIDTH).swapaxes(0, 1)

    def __call__(self, inputs: Bits | Floats) -> Floats:
        """biases + relu(inputs) @ weights, followed by zeros up to a whole number of blocks."""
        n_blocks, n_units, _ = self._blocks.shape
        outputs = np.empty((len(inputs), n_blocks * _BLOCK_WIDTH), np.float32)
        units = np.empty(n_units + 1, np.int64)
        values = np.empty(n_units + 1, np.float32)
        _apply(inputs, self._blocks, outputs, units, values)
        return outputs
