"""Structs, spans and sets of bits in compiled code. All of the simulator's dealings with LLVM are here.

A struct is a pointer, and a span a pointer with a length. Numba's own arrays would be reference-counted at each call.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numpy.typing import NDArray

from backchannel.simulator.structs import WORD, Memory, Span, Struct, size_of

S = TypeVar("S", bound=Struct)
Item = str | type[Struct]

_INT64 = ir.IntType(64)
_BYTE_POINTER = ir.IntType(8).as_pointer()


class _StructType(types.Type):
    def __init__(self, declared: type[Struct]) -> None:
        self.declared = declared
        super().__init__(declared.__name__)


class _SpanType(types.IterableType):
    def __init__(self, item: Item) -> None:
        self.item = item
        super().__init__(f"Span[{item if isinstance(item, str) else item.__name__}]")

    @property
    def iterator_type(self) -> Any:
        return _SpanIteratorType(self)


class _SpanIteratorType(types.SimpleIteratorType):
    def __init__(self, span: _SpanType) -> None:
        self.span = span
        super().__init__(f"iter({span})", _type_of(span.item))


class _MembersType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("members", types.int64)


def _register_members(kind: type, members: Callable[[Any], list[tuple[str, Any]]]) -> None:
    @register_model(kind)
    class Model(models.StructModel):
        def __init__(self, manager: Any, numba_type: Any) -> None:
            super().__init__(manager, numba_type, members(numba_type))


_COUNTER = types.EphemeralPointer(types.int64)
register_model(_StructType)(models.OpaqueModel)
_register_members(_SpanType, lambda _: [("start", types.voidptr), ("length", types.int64)])
_register_members(_SpanIteratorType, lambda iterator: [("span", iterator.span), ("index", _COUNTER)])
_register_members(_MembersType, lambda _: [("left", _COUNTER)])


# Reading and writing one item.


def _type_of(item: Item) -> Any:
    if isinstance(item, str):
        return {"?": types.boolean, "d": types.float64}.get(item, types.int64)
    return _StructType(item)


def _stored_type(code: str) -> Any:
    return ir.DoubleType() if code == "d" else ir.IntType(8 * size_of(code))


def _load(builder: Any, pointer: Any, item: Item) -> Any:
    if not isinstance(item, str):
        return pointer
    stored = builder.load(builder.bitcast(pointer, _stored_type(item).as_pointer()), align=1)
    if item == "?":
        return builder.trunc(stored, ir.IntType(1))
    return stored if size_of(item) == WORD else builder.sext(stored, _INT64)


def _store(builder: Any, pointer: Any, code: str, value: Any) -> None:
    kind = _stored_type(code)
    if value.type != kind:
        value = builder.zext(value, kind) if code == "?" else builder.trunc(value, kind)
    builder.store(value, builder.bitcast(pointer, kind.as_pointer()), align=1)


def _advance(builder: Any, pointer: Any, count: Any, size: int) -> Any:
    return builder.gep(pointer, [builder.mul(count, _INT64(size))], inbounds=True)


def _make_span(context: Any, builder: Any, kind: _SpanType, start: Any, length: Any) -> Any:
    span = context.get_value_type(kind)(ir.Undefined)
    return builder.insert_value(builder.insert_value(span, start, 0), length, 1)


def _item_pointer(context: Any, builder: Any, kind: _SpanType, span: Any, index: Any) -> Any:
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(span, 1))
    return _advance(builder, builder.extract_value(span, 0), index, size_of(kind.item))


# The fields of a struct.


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        field = kind.declared.FIELDS.get(name)
        if field is None:
            return None
        return _SpanType(field.item) if field.is_span else _type_of(field.item)


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, kind: _StructType, record: Any, name: str) -> Any:
    field = kind.declared.FIELDS[name]
    pointer = _advance(builder, record, _INT64(field.offset), 1)
    if not field.is_span:
        return _load(builder, pointer, field.item)
    start = _advance(builder, pointer, _load(builder, pointer, "i"), WORD)
    length = _load(builder, _advance(builder, pointer, _INT64(1), size_of("i")), "i")
    return _make_span(context, builder, _SpanType(field.item), start, length)


@lower_setattr_generic(_StructType)
def _set_field(_context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = signature.args[0].declared.FIELDS[name]
    _store(builder, _advance(builder, arguments[0], _INT64(field.offset), 1), field.item, arguments[1])


# The items of a span.


def _declare(function: Any, first: type, signature: Callable[..., Any]) -> None:
    """Give `function` a signature for calls whose first argument is of the type `first`."""

    @templates.infer_global(function)
    class Template(templates.AbstractTemplate):
        def generic(self, arguments: Any, _keywords: Any) -> Any:
            return signature(*arguments) if arguments and isinstance(arguments[0], first) else None


_declare(len, _SpanType, lambda span: types.int64(span))
_declare(operator.getitem, _SpanType, lambda span, _: _type_of(span.item)(span, types.int64))
_declare(operator.setitem, _SpanType, lambda span, *_: types.none(span, types.int64, _type_of(span.item)))


@lower_builtin(len, _SpanType)
def _length(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@lower_builtin(operator.getitem, _SpanType, types.int64)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    return _load(builder, _item_pointer(context, builder, kind, *arguments), kind.item)


@lower_builtin(operator.setitem, _SpanType, types.int64, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    span, index, value = arguments
    _store(builder, _item_pointer(context, builder, kind, span, index), kind.item, value)
    return context.get_dummy_value()


@lower_builtin("getiter", _SpanType)
def _iterate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.span = arguments[0]
    iterator.index = cgutils.alloca_once_value(builder, _INT64(0))
    return iterator._getvalue()


@lower_builtin("iternext", _SpanIteratorType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_item(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    kind = signature.args[0].span
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    index = builder.load(iterator.index)
    is_valid = builder.icmp_signed("<", index, builder.extract_value(iterator.span, 1))
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(_load(builder, _item_pointer(context, builder, kind, iterator.span, index), kind.item))
        builder.store(builder.add(index, _INT64(1)), iterator.index)


# Sets of bits. These two also work in Python.


def count_bits(mask: int) -> int:
    return mask.bit_count()


def members(mask: int) -> Iterator[int]:
    """The numbers of the bits that are set, lowest first."""
    return (bit for bit in range(mask.bit_length()) if mask >> bit & 1)


_declare(count_bits, types.Integer, lambda _: types.int64(types.int64))
_declare(members, types.Integer, lambda _: _MembersType()(types.int64))


@lower_builtin(count_bits, types.int64)
def _count_bits(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


@lower_builtin(members, types.int64)
def _members(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.left = cgutils.alloca_once_value(builder, arguments[0])
    return iterator._getvalue()


@lower_builtin("iternext", _MembersType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_member(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    left = builder.load(iterator.left)
    result.set_valid(builder.icmp_signed("!=", left, _INT64(0)))
    result.yield_(builder.cttz(left, ir.IntType(1)(0)))
    builder.store(builder.and_(left, builder.sub(left, _INT64(1))), iterator.left)


# What only compiled code can call.


def _row_start(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> tuple[Any, Any]:
    """Where a row of a contiguous matrix starts, and its length."""
    assert (kind.ndim, kind.layout) == (2, "C")
    matrix = context.make_array(kind)(context, builder, array)
    n_rows, length = cgutils.unpack_tuple(builder, matrix.shape)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, n_rows)
    return builder.bitcast(builder.gep(matrix.data, [builder.mul(row, length)]), _BYTE_POINTER), length


def reader(declared: type[S]) -> Callable[[Memory, int], S]:
    """The compiled counterpart of `declared.at`."""

    @intrinsic
    def struct_at(_context: Any, memory: Any, _row: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return _row_start(context, builder, memory, *arguments)[0]

        return _StructType(declared)(memory, types.int64), build

    return cast(Callable[[Memory, int], S], struct_at)


@intrinsic
def _row_of(_context: Any, matrix: Any, _row: Any) -> Any:
    kind = _SpanType({8: "b", 16: "h", 32: "i", 64: "q"}[matrix.dtype.bitwidth])

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _make_span(context, builder, kind, *_row_start(context, builder, matrix, *arguments))

    return kind(matrix, types.int64), build


@intrinsic
def _first(_context: Any, span: Any, _count: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if context.enable_boundscheck:
            room = builder.add(builder.extract_value(arguments[0], 1), _INT64(1))
            cgutils.do_boundscheck(context, builder, arguments[1], room)
        return builder.insert_value(arguments[0], arguments[1], 1)

    return span(span, types.int64), build


@intrinsic
def _as_words(_context: Any, span: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        length = builder.udiv(builder.extract_value(arguments[0], 1), _INT64(WORD // size_of(span.item)))
        return _make_span(context, builder, signature.return_type, builder.extract_value(arguments[0], 0), length)

    return _SpanType("q")(span), build


@intrinsic(prefer_literal=True)
def _scratch(_context: Any, length: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, _arguments: Any) -> Any:
        start = builder.bitcast(cgutils.alloca_once(builder, ir.IntType(32), size=length.literal_value), _BYTE_POINTER)
        return _make_span(context, builder, signature.return_type, start, _INT64(length.literal_value))

    return _SpanType("i")(length), build


@intrinsic
def _address(_context: Any, place: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.extract_value(arguments[0], 0) if isinstance(place, _SpanType) else arguments[0]
        return builder.ptrtoint(pointer, _INT64)

    return types.int64(place), build


@intrinsic
def _prefetch(_context: Any, _address: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        number = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, into_every_level, data = number(1), number(3), number(1)
        builder.call(hint, [builder.inttoptr(arguments[0], cgutils.voidptr_t), for_writing, into_every_level, data])

    return types.void(types.int64), build


row_of: Callable[[NDArray[np.integer], int], Span[int]] = _row_of
"""One row of a contiguous matrix of integers."""
first: Callable[[Span[int], int], Span[int]] = _first
"""That many of a span's first items."""
as_words: Callable[[Span[int]], Span[int]] = _as_words
"""The whole 64-bit words of a span."""
scratch: Callable[[int], Span[int]] = _scratch
"""A constant number of 32-bit integers on the stack, which last until the calling rule returns."""
address: Callable[[Struct | Span[int]], int] = _address
prefetch: Callable[[int], None] = _prefetch
