"""A vector of 16 float32 lanes for kernels.

The hot loops are too short for LLVM to vectorise well by itself, so they say what they mean. LLVM
maps a vector onto whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON.
Indices count elements from the start of a C-contiguous array, whatever its shape.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import ArrayLike, DTypeLike, NDArray

from dlsm_live.engine.kernels.jit import kernel

LANES = 16
LANE = np.arange(LANES, dtype=np.float32)
Vector = Any
Floats = NDArray[np.float32]
Integers = NDArray[np.int32]

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(1), LANES)


def address_of(array: NDArray[Any]) -> int:
    """Of a writable, C-contiguous array. `array.ctypes` takes five times as long."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if array.size else 0


def _on_a_cache_line(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros, placed so that no vector straddles two lines."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -address_of(raw) % 64)


def aligned(values: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    source = np.asarray(values, dtype)
    copy = _on_a_cache_line(source.shape, source.dtype)
    copy[...] = source
    return copy


def zeros(*shape: int) -> Floats:
    return _on_a_cache_line(shape, np.dtype(np.float32))


def round_up(count: int, step: int = LANES) -> int:
    return -(-count // step) * step


class LaneType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, layout: ir.VectorType) -> None:
        self.layout = layout
        super().__init__(name)


@register_model(LaneType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LaneType) -> None:
        super().__init__(manager, lanes, lanes.layout)


vector_type, _mask = LaneType("float32x16", _FLOATS), LaneType("boolx16", _BITS)


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTEGERS, list(order)))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Repeats a number in every lane; leaves a vector as it is."""
    if isinstance(kind, LaneType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, cgutils.int32_t(0))
    return shuffle(builder, first, first, [0] * LANES)


def _lanewise(target: Any, result: Any, emit: Callable[..., Any], arity: int) -> None:
    """Teaches numba `target` on any mix of vectors and numbers."""

    def infer(*kinds: Any) -> Any:
        own = not hasattr(operator, target.__name__)
        return result if own or any(isinstance(kind, LaneType) for kind in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    typers = [lambda a: infer(a), lambda a, b: infer(a, b), lambda a, b, c: infer(a, b, c)]
    type_callable(target)(lambda _: typers[arity - 1])
    if hasattr(operator, target.__name__):
        for kinds in ((LaneType, LaneType), (LaneType, types.Number), (types.Number, LaneType)):
            lower_builtin(target, *kinds)(lower)
    else:
        lower_builtin(target, *[types.Any] * arity)(lower)


def _function(name: str, arity: int, emit: Callable[..., Any], result: Any = vector_type) -> Any:
    def placeholder(*_: Any) -> None:
        raise TypeError(f"{name} works only inside a kernel")

    placeholder.__name__ = placeholder.__qualname__ = name
    _lanewise(placeholder, result, emit, arity)
    return placeholder


def call_llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32")
        return builder.call(function, values)

    return emit


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        for distance in (8, 4, 2, 1):
            partner = shuffle(builder, value, value, (lane ^ distance for lane in range(LANES)))
            value = combine(builder, value, partner)
        return builder.extract_element(value, cgutils.int32_t(0))

    return emit


def _exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS(23))
    return builder.sitofp(builder.sub(biased, _INTEGERS(127)), _FLOATS)


def _mantissa(builder: Any, value: Any) -> Any:
    fraction = builder.and_(builder.bitcast(value, _INTEGERS), _INTEGERS(0x007FFFFF))
    return builder.bitcast(builder.or_(fraction, _INTEGERS(0x3F800000)), _FLOATS)


def _power(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(127))
    return builder.bitcast(builder.shl(biased, _INTEGERS(23)), _FLOATS)


def _permutation(name: str, order: Iterable[int]) -> Any:
    lanes = list(order)
    return _function(name, 2, lambda builder, a, b: shuffle(builder, a, b, lanes))


def delayer(lanes: int) -> Any:
    """A function that gives `b` moved up by that many lanes, with the end of `a` before it."""
    return _permutation(f"delay{lanes}", range(LANES - lanes, 2 * LANES - lanes))


def interleavers(run: int) -> tuple[Any, Any]:
    """Two functions that give the halves of `a` and `b` interleaved, `run` lanes at a time."""
    order = np.arange(2 * LANES).reshape(2, -1, run).swapaxes(0, 1).reshape(2, LANES).tolist()
    return _permutation(f"low{run}", order[0]), _permutation(f"high{run}", order[1])


for _operator, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _lanewise(_operator, vector_type, _emit, 2)
_lanewise(operator.ge, _mask, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), 2)

splat = _function("splat", 1, lambda _, value: value)
absolute = _function("absolute", 1, call_llvm("fabs"))
root = _function("root", 1, call_llvm("sqrt"))
multiply_add = _function("multiply_add", 3, call_llvm("fmuladd"))
larger = _function("larger", 2, _pick(">"))
smaller = _function("smaller", 2, _pick("<"))
where = _function("where", 3, ir.IRBuilder.select)
total = _function("total", 1, _fold(ir.IRBuilder.fadd), types.float32)
largest = _function("largest", 1, _fold(_pick(">")), types.float32)
bits = _function("bits", 1, lambda builder, m: builder.bitcast(m, ir.IntType(16)), types.uint16)
reverse = _function("reverse", 1, lambda builder, a: shuffle(builder, a, a, range(15, -1, -1)))
last_lane = _function("last_lane", 1, lambda builder, a: shuffle(builder, a, a, [15] * LANES))
evens = _permutation("evens", range(0, 2 * LANES, 2))
odds = _permutation("odds", range(1, 2 * LANES, 2))
_exponent_of = _function("exponent_of", 1, _exponent)
_mantissa_of = _function("mantissa_of", 1, _mantissa)
_nearest_whole = _function("nearest_whole", 1, call_llvm("rint"))
_two_to_the = _function("two_to_the", 1, _power)


def vector_address(context: Any, builder: Any, kind: Any, values: Any, lanes: Any) -> Any:
    """`values` start with an array of that kind, and an index."""
    data = context.make_array(kind)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), lanes.as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        lanes = builder.load(vector_address(context, builder, array, values, stored), align=1)
        return lanes if array.dtype == types.float32 else builder.sitofp(lanes, _FLOATS)

    return vector_type(array, types.intp), lower


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _widen(context, builder, values[2], signature.args[2])
        builder.store(lanes, vector_address(context, builder, array, values, _FLOATS), align=1)

    return types.void(array, types.intp, value), lower


def _lanes_of(_: Any, number: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], _BITS)

    return _mask(types.uint16), lower


lanes_of: Callable[[Any], Vector] = intrinsic(_lanes_of)  # undoes `bits`
load: Callable[[NDArray[Any], Any], Vector] = intrinsic(_load)
store: Callable[[Floats, Any, Vector], None] = intrinsic(_store)


@kernel
def log2(value: Vector) -> Vector:
    """For positive values; within 0.0002."""
    fraction = _mantissa_of(value) - 1.0
    series = multiply_add(fraction, -0.08001, 0.31547)
    series = multiply_add(fraction, series, -0.67293)
    series = multiply_add(fraction, series, 1.43747)
    return multiply_add(fraction, series, _exponent_of(value))


@kernel
def exp(value: Vector) -> Vector:
    """Within 3 millionths of its size, from -60 to 60. Beyond those it is flat."""
    value = clip(value, -60.0, 60.0)
    whole = _nearest_whole(value * (1 / math.log(2)))
    rest, series = value - whole * math.log(2), splat(1.0)
    for order in range(6, 0, -1):
        series = multiply_add(series, rest * (1 / order), 1.0)
    return series * _two_to_the(whole)


@kernel
def clip(value: Vector, low: float, high: float) -> Vector:
    return smaller(larger(value, low), high)
