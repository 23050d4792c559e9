"""From samples to the channels that drive the liquids. No channel depends on the absolute level.

Every tick has its own short spectrum. Frames add what that cannot resolve: a short one every few
ticks follows the harmonics, and a long one per snapshot separates low notes from each other and
from noise. A model without frames has only the first BANDS channels.
"""

from typing import NamedTuple

import numpy as np

from dlsm_live.engine.features.frames import FLOOR, Frames, analyse_frame, plan_frames
from dlsm_live.engine.kernels.fft import Transform, plan_transform, power_spectrum
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    clip,
    larger,
    largest,
    load,
    log2,
    multiply_add,
    root,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.model.parts import BANDS, FAINTEST, HOP, RATE, SNAPSHOT_TICKS, FrontEndSpec

_DC_POLE = np.float32(1 - 2 * np.pi * 10 / RATE)
_LAST_SAMPLE, _LAST_OUTPUT, _TICK_PEAK = range(3)


class FrontEnd(NamedTuple):
    tick_transform: Transform
    tick_peak_decay: np.float32
    tick_range_db: np.float32
    short: Frames
    long: Frames
    samples: Floats  # the recent past, without DC, twice over so that any frame is contiguous
    memory: Floats
    channels: Floats  # the tick's, the short frame's, the long frame's


def band_centres(spec: FrontEndSpec) -> Floats:
    """The frequencies in Hz of the finest spectrum among the channels."""
    if spec.frame_size:
        return np.geomspace(spec.low_hz, spec.high_hz, BANDS + 2)[1:-1].astype(np.float32)
    return np.arange(1, BANDS + 1, dtype=np.float32) * (RATE / HOP)


def plan_front_end(spec: FrontEndSpec) -> FrontEnd:
    channels = zeros(spec.channels)
    short, long = channels[BANDS : spec.quick_channels], channels[spec.quick_channels :]
    return FrontEnd(
        plan_transform(HOP, hann=spec.tick_taper == "hann"),
        np.float32(spec.peak_decay(1)),
        np.float32(spec.tick_range_db),
        plan_frames(spec, spec.frame_size, spec.frame_ticks, short),
        plan_frames(spec, spec.long_frame_size, SNAPSHOT_TICKS, long),
        zeros(2 * max(HOP, spec.frame_size, spec.long_frame_size)),
        zeros(LANES),
        channels,
    )


@kernel
def take_samples(front: FrontEnd, block: Floats, start: int, count: int, taken: int) -> None:
    """Appends samples, all within one tick, to the `taken` so far, and removes their DC."""
    samples, memory = front.samples, front.memory
    size = len(samples) // 2
    at = np.uint64(taken & size - 1)
    last = memory[_LAST_SAMPLE] if taken else block[start]
    output = memory[_LAST_OUTPUT]
    for index in range(count):
        sample = block[np.uint64(start + index)]
        output = output * _DC_POLE + (sample - last)
        last = sample
        samples[at + np.uint64(index)] = output
    memory[_LAST_SAMPLE], memory[_LAST_OUTPUT] = last, output


@kernel
def analyse_tick(front: FrontEnd, taken: int) -> float:
    """Updates the first BANDS channels. Returns the tick's energy."""
    samples, channels, power = front.samples, front.channels, front.tick_transform.power
    size = len(samples) // 2
    start = taken - HOP & size - 1
    energy = splat(0.0)
    for at in range(start, start + HOP, LANES):
        value = load(samples, at)
        store(samples, size + at, value)
        energy = multiply_add(value, value, energy)
    if abs(front.memory[_LAST_OUTPUT]) < FAINTEST:
        front.memory[_LAST_OUTPUT] = 0
    power_spectrum(front.tick_transform, samples, start + HOP)

    highest = splat(max(front.memory[_TICK_PEAK] * front.tick_peak_decay, FLOOR))
    for at in range(0, BANDS, LANES):
        highest = larger(highest, load(power, at))
    peak = front.memory[_TICK_PEAK] = largest(highest)
    for at in range(0, BANDS, LANES):
        share = load(power, at) * (1.0 / peak)
        if front.tick_range_db:
            level = log2(share + FLOOR) * (3.0103 / front.tick_range_db) + 1.0
            store(channels, at, clip(level, 0.0, 1.0))
        else:
            store(channels, at, root(share))
    return float(total(energy))


@kernel
def analyse_if_due(frames: Frames, samples: Floats, taken: int) -> bool:
    """Updates those frames' channels, if this tick has one."""
    due = frames.ticks > 0 and taken // HOP % frames.ticks == 0
    if due:
        size = len(samples) // 2
        analyse_frame(frames, samples, size + (taken - 1 & size - 1) + 1, taken // HOP)
    return due
