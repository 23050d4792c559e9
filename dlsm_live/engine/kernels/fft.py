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

    run, turn = 1, 0
    while run < half:
        gap = 2 * max(run, LANES)
        for at in range(0, half, 2 * LANES):
            a_re, a_im = load(work, source + at), load(work, source + at + LANES)
            b_re, b_im = load(work, source + half + at), load(work, source + half + at + LANES)
            block = at & -gap  # within a block the twiddles are equal: read the cached ones
            cos, sin = load(twiddles, turn + block), load(twiddles, turn + block + LANES)
            re, im = a_re - b_re, a_im - b_im
            low_re, high_re = _interleave(a_re + b_re, re * cos - im * sin, run)
            low_im, high_im = _interleave(a_im + b_im, re * sin + im * cos, run)
            out = target + at + block
            store(work, out, low_re)
            store(work, out + LANES, low_im)
            store(work, out + gap, high_re)
            store(work, out + gap + LANES, high_im)
        source, target = target, source
        run, turn = 2 * run, turn + half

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
        cos, sin = load(twiddles, turn + 2 * at), load(twiddles, turn + 2 * at + LANES)
        odd_re, odd_im = a_im + b_im, b_re - a_re
        re = a_re + b_re + odd_re * cos - odd_im * sin
        im = a_im - b_im + odd_re * sin + odd_im * cos
        store(power, at, re * re + im * im)
