"""Typed records in flat memory, which Python and compiled code read alike.

A `Struct` declares its fields by annotation. A `Span` field has the length that a schema gives it, and is stored as
a distance from the field itself. So one compiled kernel serves every schema, a dialog is copied as plain bytes, and
rules pass bare pointers to each other, with no reference counts. `lowering` teaches Numba these types.
"""

import struct
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike, NDArray

Flag = Annotated[bool, "?"]
Int8 = Annotated[int, "b"]
Int16 = Annotated[int, "h"]
Int32 = Annotated[int, "i"]
Int64 = Annotated[int, "q"]
Bits = Annotated[int, "Q"]
"""64 bits, such as a set of slots. Compiled code takes every integer as an int64."""
Float = Annotated[float, "d"]

Memory = NDArray[np.uint8]
"""One struct a row, with all that its spans point to."""
Buffer = bytearray | memoryview

WORD = 8
_SPAN = struct.Struct("ii")  # the distance in words, and the length

T = TypeVar("T")


class Field(NamedTuple):
    offset: int
    item: "str | type[Struct]"
    """A struct, or a number's code in the `struct` module."""
    is_span: bool


def size_of(item: "str | type[Struct]") -> int:
    return struct.calcsize(item) if isinstance(item, str) else item.SIZE


def _read(buffer: Buffer, offset: int, item: "str | type[Struct]") -> Any:
    return struct.unpack_from(item, buffer, offset)[0] if isinstance(item, str) else item(buffer, offset)


class Span(Generic[T]):
    """A run of numbers or structs. Compiled code checks an index only under NUMBA_BOUNDSCHECK."""

    __slots__ = ("_buffer", "_item", "_length", "_start")

    def __init__(self, buffer: Buffer, start: int, length: int, item: "str | type[Struct]") -> None:
        self._buffer = buffer
        self._start = start
        self._length = length
        self._item = item

    def __len__(self) -> int:
        return self._length

    def _offset(self, index: int) -> int:
        if not 0 <= index < self._length:
            raise IndexError(index)
        return self._start + index * size_of(self._item)

    def __getitem__(self, index: int) -> T:
        item: T = _read(self._buffer, self._offset(index), self._item)
        return item

    def __setitem__(self, index: int, value: T) -> None:
        assert isinstance(self._item, str)
        struct.pack_into(self._item, self._buffer, self._offset(index), value)

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(self._length))

    def array(self) -> NDArray[Any]:
        """The same numbers, not a copy."""
        assert isinstance(self._item, str)
        return np.frombuffer(self._buffer, self._item, self._length, self._start)


def _accessor(field: Field) -> property:
    offset, item, is_span = field

    def get_span(self: "Struct") -> Span[Any]:
        distance, length = _SPAN.unpack_from(self._buffer, self._start + offset)
        return Span(self._buffer, self._start + offset + distance * WORD, length, item)

    def get(self: "Struct") -> Any:
        return _read(self._buffer, self._start + offset, item)

    def put(self: "Struct", value: Any) -> None:
        assert isinstance(item, str)
        struct.pack_into(item, self._buffer, self._start + offset, value)

    return property(get_span) if is_span else property(get, put)


class Struct:
    FIELDS: ClassVar[dict[str, Field]]
    SIZE: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.FIELDS = {}
        end = 0
        for name, annotation in cls.__annotations__.items():
            is_span = get_origin(annotation) is Span
            declared = get_args(annotation)[0] if is_span else annotation
            item = get_args(declared)[1] if get_origin(declared) is Annotated else declared
            size = _SPAN.size if is_span else size_of(item)
            end += -end % min(size, WORD)
            cls.FIELDS[name] = Field(end, item, is_span)
            setattr(cls, name, _accessor(cls.FIELDS[name]))
            end += size
        cls.SIZE = end + -end % WORD

    def __init__(self, buffer: Buffer, start: int = 0) -> None:
        self._buffer = buffer
        self._start = start

    @classmethod
    def new(cls) -> Self:
        """A struct of zeros, in a buffer of its own that grows as spans are added."""
        return cls(bytearray(cls.SIZE))

    @classmethod
    def at(cls, memory: Memory, row: int = 0) -> Self:
        return cls(memory[row].data)

    @classmethod
    def dtype(cls, itemsize: int) -> np.dtype[np.void]:
        """For reading the plain numbers of many structs at once."""
        numbers = {name: f for name, f in cls.FIELDS.items() if isinstance(f.item, str) and not f.is_span}
        formats = [np.dtype(str(field.item)) for field in numbers.values()]
        offsets = [field.offset for field in numbers.values()]
        return np.dtype({"names": list(numbers), "formats": formats, "offsets": offsets, "itemsize": itemsize})

    def reserve(self, name: str, length: int) -> None:
        """Give a span field that many zeroed items."""
        self._append(name, length, bytes(length * size_of(self.FIELDS[name].item)))

    def store(self, name: str, numbers: ArrayLike) -> None:
        """Give a span field these numbers."""
        array = np.ascontiguousarray(numbers, str(self.FIELDS[name].item)).ravel()
        self._append(name, len(array), array.data)

    def _append(self, name: str, length: int, content: bytes | memoryview) -> None:
        assert isinstance(self._buffer, bytearray)
        position = self._start + self.FIELDS[name].offset
        _SPAN.pack_into(self._buffer, position, (len(self._buffer) - position) // WORD, length)
        self._buffer += content
        self._buffer += bytes(-len(self._buffer) % WORD)

    def words_so_far(self) -> int:
        return len(self._buffer) // WORD

    def memory(self) -> Memory:
        """The finished buffer, as kernels take it."""
        return np.frombuffer(self._buffer, np.uint8).reshape(1, -1)
