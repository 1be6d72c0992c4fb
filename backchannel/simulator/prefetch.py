"""A large batch doesn't fit the processor's cache, so kernels fetch the next dialog while they work on this one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backchannel.data.ontology import N_DOMAINS
from backchannel.simulator.jit import rule
from backchannel.simulator.state import SMALL_FIELD_BYTES, Array, Record

_LINE = 64


@intrinsic
def _prefetch(_context: Any, address: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        number = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, into_every_level, data = number(1), number(3), number(1)
        builder.call(hint, [builder.inttoptr(arguments[0], cgutils.voidptr_t), for_writing, into_every_level, data])

    return types.void(types.int64), build


@rule
def _prefetch_row(row: Array) -> None:
    _prefetch(row.ctypes.data)
    _prefetch(row.ctypes.data + _LINE)


@rule
def _prefetch_topic(dialog: Record) -> None:
    topic = min(dialog.topic, N_DOMAINS - 1)
    _prefetch_row(dialog.wanted[topic])
    _prefetch_row(dialog.active[topic])
    _prefetch_row(dialog.belief[topic])
    _prefetch_row(dialog.answers[topic])
    _prefetch_row(dialog.stack)
    _prefetch(dialog.said.ctypes.data)
    _prefetch(dialog.system_acts.ctypes.data)


@rule
def prefetch_after(dialogs: Array, rows: Array, index: int) -> None:
    """The small fields two dialogs ahead; for the next dialog, whose topic has arrived by now, the rest."""
    if index + 2 < len(rows):
        start = dialogs.ctypes.data + rows[index + 2] * dialogs.itemsize
        for offset in range(0, SMALL_FIELD_BYTES + _LINE, _LINE):
            _prefetch(start + offset)
        _prefetch_topic(dialogs[rows[index + 1]])
