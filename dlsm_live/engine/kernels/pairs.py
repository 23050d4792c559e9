"""Sums of products of small integers, two to a lane: LLVM's pattern for x86's pmaddwd."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from dlsm_live.engine.kernels.simd import (
    LANES,
    Integers,
    LaneType,
    Vector,
    call_llvm,
    shuffle,
    vector_address,
    vector_type,
)

Sums = Any


def _lanes(bits: int, count: int = LANES) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


_sums = LaneType("int32x16", _lanes(32))


def _no_sums(_: Any) -> Any:
    return _sums(), lambda *_: _lanes(32)(0)


def _add_products(_: Any, sums: Any, weights: Any, at: Any, pair: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = vector_address(context, builder, weights, values[1:], _lanes(8, 2 * LANES))
        one = builder.insert_element(_lanes(32)(None), values[3], ir.IntType(32)(0))
        inputs = builder.bitcast(shuffle(builder, one, one, [0] * LANES), _lanes(16, 2 * LANES))
        wide = (
            builder.sext(each, _lanes(32, 2 * LANES))
            for each in (builder.load(place, align=1), inputs)
        )
        products = builder.mul(*wide)
        halves = (shuffle(builder, products, products, range(n, 2 * LANES, 2)) for n in (0, 1))
        return builder.add(values[0], builder.add(*halves))

    return _sums(sums, weights, types.intp, types.int32), lower


def _to_floats(_: Any, sums: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], vector_type.layout)

    return vector_type(sums), lower


def _store_rounded(_: Any, pairs: Any, at: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        whole = builder.fptosi(call_llvm("rint")(builder, values[2]), _lanes(32))
        place = vector_address(context, builder, pairs, values, _lanes(16))
        builder.store(builder.trunc(whole, _lanes(16)), place, align=1)

    return types.void(pairs, types.intp, value), lower


no_sums: Callable[[], Sums] = intrinsic(_no_sums)
# Adds to each lane its two weights from `at` on, times the two 16-bit halves of `pair`.
add_products: Callable[[Sums, NDArray[Any], Any, Any], Sums] = intrinsic(_add_products)
to_floats: Callable[[Sums], Vector] = intrinsic(_to_floats)
store_rounded: Callable[[Integers, Any, Vector], None] = intrinsic(_store_rounded)
