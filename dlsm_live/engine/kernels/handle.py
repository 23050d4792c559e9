"""Hands a tree of NamedTuples to kernels as one pointer.

numba passes a tuple by value, with seven words for each array in it. For a whole engine that
would take longer to compile than all its arithmetic. So a tuple that holds other tuples is a
pointer into a table, and its fields are read from there by name. It cannot be unpacked.
"""

import functools
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

from dlsm_live.engine.kernels.simd import address_of

_WORD = ir.IntType(64)


class _Pointer(types.Type):  # type: ignore[misc]
    def __init__(self, kind: Any, members: tuple[Any, ...]) -> None:
        self.fields = dict(zip(kind._fields, members, strict=True))
        super().__init__(f"{kind.__name__}*{members}")


@register_model(_Pointer)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pointer: _Pointer) -> None:
        super().__init__(manager, pointer, _WORD.as_pointer())


def _write(value: Any, words: list[int]) -> Any:
    """Appends the value's words. Returns its shape, from which `_type_of` gives its type."""
    if isinstance(value, np.ndarray):
        words += address_of(value), *value.shape
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), *(_write(member, words) for member in value)
    if value is not None:  # any number that a kernel is given fits in a double
        words += struct.unpack("q", struct.pack("d", value))
    return type(value)


@functools.cache
def _type_of(shape: Any) -> Any:
    if not isinstance(shape, tuple):
        return types.none if shape is type(None) else from_dtype(np.dtype(shape))
    if isinstance(shape[0], np.dtype):
        return types.Array(from_dtype(shape[0]), shape[1], "C")
    members = tuple(map(_type_of, shape[1:]))
    if any(isinstance(member, _Pointer | types.BaseTuple) for member in members):
        return _Pointer(shape[0], members)
    return types.BaseTuple.from_types(members, shape[0])


def _size(kind: Any) -> int:
    if isinstance(kind, _Pointer | types.BaseTuple):
        return sum(map(_size, kind.fields.values() if isinstance(kind, _Pointer) else kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else int(kind != types.none)


def _places(builder: Any, table: Any, members: Any) -> Iterator[Any]:
    for offset in np.cumsum([0, *map(_size, members)])[:-1].tolist():
        yield builder.gep(table, [_WORD(offset)])


def _read(context: Any, builder: Any, kind: Any, place: Any) -> Any:
    if isinstance(kind, _Pointer):
        return place
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, _places(builder, place, kind), strict=True)
        return context.make_tuple(builder, kind, [_read(context, builder, *m) for m in members])
    if kind == types.none:
        return context.get_dummy_value()
    words = [builder.load(builder.gep(place, [_WORD(index)])) for index in range(_size(kind))]
    for word in words:  # lets LLVM keep it in a register across stores
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if not isinstance(kind, types.Array):
        return context.cast(
            builder, builder.bitcast(words[0], ir.DoubleType()), types.float64, kind
        )
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    strides = [size := _WORD(context.get_abi_sizeof(item))]
    for length in words[:1:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(words[0], item.as_pointer())
    populate_array(array, data, cgutils.pack_array(builder, words[1:]), strides, size, None)
    return array._getvalue()


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Pointer

    def generic_resolve(self, pointer: _Pointer, name: str) -> Any:
        return pointer.fields.get(name)


@lower_getattr_generic(_Pointer)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, pointer: _Pointer, table: Any, name: str) -> Any:
    before = list(pointer.fields.values())[: list(pointer.fields).index(name)]
    place = builder.gep(table, [_WORD(sum(map(_size, before)))])
    return _read(context, builder, pointer.fields[name], place)


@unbox(_Pointer)  # type: ignore[untyped-decorator]
def _unbox(_: _Pointer, handle: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(handle, "address")
    table = call.builder.inttoptr(call.pyapi.long_as_longlong(address), _WORD.as_pointer())
    call.pyapi.decref(address)
    return NativeValue(table)


class Handle:
    """An entry point that is given this sees the tree. Its arrays must be C-contiguous."""

    def __init__(self, tree: tuple[Any, ...]) -> None:
        words: list[int] = []
        self._numba_type_ = _type_of(_write(tree, words))
        self._kept_alive = tree, (table := np.array(words, np.int64))
        self.address = address_of(table)
