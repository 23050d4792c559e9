"""The power spectrum of the newest samples: a radix-2 Stockham FFT on whole vectors."""

import functools
from typing import Any, NamedTuple

import numpy as np

from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Vector,
    aligned,
    evens,
    interleavers,
    load,
    odds,
    reverse,
    store,
    zeros,
)

Complex = tuple[Vector, Vector]

_LOW_1, _HIGH_1 = interleavers(1)
_LOW_2, _HIGH_2 = interleavers(2)
_LOW_4, _HIGH_4 = interleavers(4)
_LOW_8, _HIGH_8 = interleavers(8)


class Transform(NamedTuple):
    """Complex values are stored as a vector of real parts, then a vector of imaginary parts."""

    taper: Floats  # (size,)
    twiddles: Floats  # (stages + 2, size / 2): the last two rows untangle the real transform
    work: Floats  # two complex buffers of size / 2, and a margin
    power: Floats  # (size / 2,): bins 1 to size / 2; a full-scale sine peaks at 1


@functools.cache
def _twiddles(size: int) -> Floats:
    pairs = np.arange(size // 4)
    runs = 2 ** np.arange(size.bit_length() - 2)[:, None]
    stages = np.exp(-4j * np.pi * (pairs - pairs % runs) / size)
    untangle = np.exp(-2j * np.pi * np.arange(1, size // 2 + 1) / size)
    turns = np.concatenate([stages.ravel(), untangle]).reshape(-1, LANES)
    return aligned(np.stack([turns.real, turns.imag], axis=1).reshape(-1, size // 2))


@functools.cache
def _taper(size: int, hann: bool) -> Floats:
    taper = np.hanning(size + 1)[:-1] if hann else np.ones(size)
    return aligned(taper / taper.sum())


def plan_transform(size: int, *, hann: bool) -> Transform:
    """`size` is a power of two, from 64."""
    return Transform(_taper(size, hann), _twiddles(size), zeros(2 * size + 256), zeros(size // 2))


@kernel
def _interleave(a: Vector, b: Vector, run: int) -> tuple[Any, Any]:
    if run >= LANES:
        return a, b
    if run == 1:
        return _LOW_1(a, b), _HIGH_1(a, b)
    if run == 2:
        return _LOW_2(a, b), _HIGH_2(a, b)
    if run == 4:
        return _LOW_4(a, b), _HIGH_4(a, b)
    return _LOW_8(a, b), _HIGH_8(a, b)


@kernel
def _complex(values: Floats, at: int) -> Complex:
    return load(values, at), load(values, at + LANES)


@kernel
def _put(values: Floats, at: int, value: Complex) -> None:
    store(values, at, value[0])
    store(values, at + LANES, value[1])


@kernel
def _butterfly(a: Complex, b: Complex, turn: Complex) -> tuple[Complex, Complex]:
    (cos, sin), re, im = turn, a[0] - b[0], a[1] - b[1]
    return (a[0] + b[0], a[1] + b[1]), (re * cos - im * sin, re * sin + im * cos)


@kernel
def _one_stage(work: Floats, source: int, target: int, turns: Floats, run: int) -> None:
    half, gap = len(turns), 2 * max(run, LANES)
    for at in range(0, half, 2 * LANES):
        block = at & -gap  # within a block the twiddles are equal: read the cached ones
        a, b = _complex(work, source + at), _complex(work, source + half + at)
        summed, turned = _butterfly(a, b, _complex(turns, block))
        low_re, high_re = _interleave(summed[0], turned[0], run)
        low_im, high_im = _interleave(summed[1], turned[1], run)
        _put(work, target + at + block, (low_re, low_im))
        _put(work, target + at + block + gap, (high_re, high_im))


@kernel
def _two_stages(work: Floats, source: int, target: int, turns: Floats, run: int) -> None:
    """The same sums in half the passes over memory, for runs of whole vectors."""
    half, gap = turns.shape[1], 2 * run
    quarter = half // 2
    for at in range(0, quarter, 2 * LANES):
        block = at & -gap
        a, b = _complex(work, source + at), _complex(work, source + half + at)
        first = _butterfly(a, b, _complex(turns, block))
        a, b = _complex(work, source + quarter + at), _complex(work, source + quarter + half + at)
        second = _butterfly(a, b, _complex(turns, quarter + block))
        turn, out = _complex(turns, half + 2 * block), target + at + 3 * block
        for side in range(2):
            summed, turned = _butterfly(first[side], second[side], turn)
            _put(work, out + side * gap, summed)
            _put(work, out + (2 + side) * gap, turned)


@kernel
def power_spectrum(transform: Transform, samples: Floats, end: int) -> None:
    """Fills `transform.power` from the samples that precede `end`."""
    taper, twiddles, work, power = transform
    size = len(taper)
    half = size // 2
    source, target = 0, size + 128  # the margin keeps the buffers in different cache sets

    # Even and odd samples become the parts of a complex signal of half the length.
    for at in range(0, size, 2 * LANES):
        first = load(samples, end - size + at) * load(taper, at)
        second = load(samples, end - size + at + LANES) * load(taper, at + LANES)
        store(work, at, evens(first, second))
        store(work, at + LANES, odds(first, second))

    run, stage = 1, 0
    while run < half:
        if run >= LANES and 2 * run < half:
            _two_stages(work, source, target, twiddles[stage:], run)
            run, stage = 4 * run, stage + 2
        else:
            _one_stage(work, source, target, twiddles[stage], run)
            run, stage = 2 * run, stage + 1
        source, target = target, source

    # Bin k of the real transform mixes bins k and half - k of the complex one.
    imaginary = target + half + LANES
    for at in range(0, half + LANES, LANES):
        wrapped = source + (2 * at & size - 1)
        store(work, target + at, load(work, wrapped))
        store(work, imaginary + at, load(work, wrapped + LANES))
    for at in range(0, half, LANES):
        a_re, a_im = load(work, target + at + 1), load(work, imaginary + at + 1)
        b_re = reverse(load(work, target + half - LANES - at))
        b_im = reverse(load(work, imaginary + half - LANES - at))
        cos, sin = _complex(twiddles, stage * half + 2 * at)
        odd_re, odd_im = a_im + b_im, b_re - a_re
        re = a_re + b_re + odd_re * cos - odd_im * sin
        im = a_im - b_im + odd_re * sin + odd_im * cos
        store(power, at, re * re + im * im)
