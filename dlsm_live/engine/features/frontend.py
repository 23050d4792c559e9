"""From samples to the channels that drive the liquids. No channel depends on the absolute level.

Every tick has its own short spectrum, in the first BANDS channels. Frames add what that cannot
resolve, and follow either one pitch each or several voices together.
"""

from typing import NamedTuple

import numpy as np

from dlsm_live.engine.features import harmonics, voices
from dlsm_live.engine.features.frames import (
    FLOOR,
    Frames,
    analyse_frame,
    newest_spectra,
    plan_frames,
)
from dlsm_live.engine.features.harmonics import describe_harmonics
from dlsm_live.engine.features.voices import describe_voices
from dlsm_live.engine.kernels.fft import Transform, plan_transform, power_spectrum
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    absolute,
    clip,
    delayer,
    larger,
    largest,
    last_lane,
    load,
    log2,
    multiply_add,
    root,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.model.parts import (
    BANDS,
    FAINTEST,
    HOP,
    RATE,
    SNAPSHOT_TICKS,
    SPECTRUM_CHANNELS,
    VOICE_FRAMES,
    WHOLE_CHANNELS,
    FrontEndSpec,
)

_DC_POLE = np.float32(1 - 2 * np.pi * 10 / RATE)
_POLE_POWERS = (float(_DC_POLE) ** np.arange(1, LANES + 1)).astype(np.float32)
_BY_1, _BY_2, _BY_4, _BY_8 = map(delayer, (1, 2, 4, 8))
_LAST_SAMPLE, _LAST_OUTPUT, _TICK_PEAK = range(3)
_FLUTTER_BANDS = BANDS // 2


class PitchFrames(NamedTuple):
    """Frames that follow one pitch, every so many ticks."""

    ticks: int
    frames: Frames
    picked: Floats


class VoiceFrames(NamedTuple):
    short: Frames
    long: Frames
    settled: Floats  # the long frame's spectrum, averaged over the last few
    picked: Floats
    gathered: Floats  # per tick band: its newest level, its steepest rise, its mean change
    flutter: Floats  # channels: the last two of those, over a frame
    voices: Floats  # channels


class FrontEnd(NamedTuple):
    """What is None is not compiled."""

    tick_transform: Transform
    tick_peak_decay: np.float32
    tick_range_db: np.float32
    short: PitchFrames | None
    long: PitchFrames | None
    voiced: VoiceFrames | None
    samples: Floats  # the recent past, without DC, twice over so that any frame is contiguous
    memory: Floats
    channels: Floats


def band_centres(spec: FrontEndSpec) -> Floats:
    """The frequencies in Hz of the finest spectrum among the channels."""
    if spec.frame_size:
        return np.geomspace(spec.low_hz, spec.high_hz, BANDS + 2)[1:-1].astype(np.float32)
    return np.arange(1, BANDS + 1, dtype=np.float32) * (RATE / HOP)


def _plan_pitch_frames(
    spec: FrontEndSpec, size: int, ticks: int, channels: Floats
) -> PitchFrames | None:
    if spec.voices or not size:
        return None
    frames = plan_frames(spec, size, ticks, channels)
    return PitchFrames(ticks, frames, zeros(harmonics.PICKED_ROWS, LANES))


def _plan_voice_frames(spec: FrontEndSpec, channels: Floats) -> VoiceFrames | None:
    if not spec.voices:
        return None
    ends = SPECTRUM_CHANNELS, 2 * SPECTRUM_CHANNELS, WHOLE_CHANNELS
    short, long, flutter, each_voice = np.split(channels[BANDS:], ends)
    ticks = SNAPSHOT_TICKS / VOICE_FRAMES
    return VoiceFrames(
        plan_frames(spec, spec.frame_size, ticks, short),
        plan_frames(spec, spec.long_frame_size, ticks, long),
        zeros(spec.long_frame_size // 2),
        zeros(voices.PICKED_ROWS, LANES),
        zeros(3 * _FLUTTER_BANDS),
        flutter,
        each_voice,
    )


def plan_front_end(spec: FrontEndSpec) -> FrontEnd:
    channels = zeros(spec.channels)
    short, long = channels[BANDS : spec.quick_channels], channels[spec.quick_channels :]
    return FrontEnd(
        plan_transform(HOP, hann=spec.tick_taper == "hann"),
        np.float32(spec.peak_decay(1)),
        np.float32(spec.tick_range_db),
        _plan_pitch_frames(spec, spec.frame_size, spec.frame_ticks, short),
        _plan_pitch_frames(spec, spec.long_frame_size, SNAPSHOT_TICKS, long),
        _plan_voice_frames(spec, channels),
        zeros(2 * max(HOP, spec.frame_size, spec.long_frame_size)),
        zeros(LANES),
        channels,
    )


@kernel
def take_samples(front: FrontEnd, block: Floats, start: int, count: int, taken: int) -> None:
    """Appends samples, all within one tick, to the `taken` so far."""
    samples = front.samples
    at = np.uint64(taken & len(samples) // 2 - 1)
    for index in range(count):
        samples[at + np.uint64(index)] = block[np.uint64(start + index)]
    if not taken:
        front.memory[_LAST_SAMPLE] = block[start]


@kernel
def _remove_dc(samples: Floats, start: int, memory: Floats) -> float:
    """A one-pole high-pass over a tick's samples, a vector at a time. Returns their energy."""
    before, output, energy = splat(memory[_LAST_SAMPLE]), splat(memory[_LAST_OUTPUT]), splat(0.0)
    memory[_LAST_SAMPLE] = samples[start + HOP - 1]
    for at in range(start, start + HOP, LANES):
        raw = load(samples, at)
        value, before = raw - _BY_1(before, raw), raw
        value = multiply_add(_BY_1(0.0, value), _POLE_POWERS[0], value)
        value = multiply_add(_BY_2(0.0, value), _POLE_POWERS[1], value)
        value = multiply_add(_BY_4(0.0, value), _POLE_POWERS[3], value)
        value = multiply_add(_BY_8(0.0, value), _POLE_POWERS[7], value)
        output = multiply_add(last_lane(output), load(_POLE_POWERS, 0), value)
        store(samples, at, output)
        store(samples, len(samples) // 2 + at, output)
        energy = multiply_add(output, output, energy)
    last = largest(last_lane(output))
    memory[_LAST_OUTPUT] = last if abs(last) >= FAINTEST else 0
    return float(total(energy))


@kernel
def analyse_tick(front: FrontEnd, taken: int) -> float:
    """Updates the first BANDS channels. Returns the tick's energy."""
    samples, channels, power = front.samples, front.channels, front.tick_transform.power
    start = taken - HOP & len(samples) // 2 - 1
    energy = _remove_dc(samples, start, front.memory)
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
    return energy


@kernel
def _end_of(samples: Floats, tick: int) -> int:
    size = len(samples) // 2
    return size + (tick * HOP - 1 & size - 1) + 1


@kernel
def follow_pitch(pitched: PitchFrames | None, samples: Floats, tick: int) -> bool:
    """Updates those frames' channels, if this tick has one."""
    if pitched is None:
        return False
    ticks, frames, picked = pitched.ticks, pitched.frames, pitched.picked
    if tick % ticks:
        return False
    analyse_frame(frames, samples, _end_of(samples, tick), tick // ticks)
    describe_harmonics(
        frames.comb,
        picked,
        frames.spectra,
        newest_spectra(frames, tick // ticks),
        frames.bins,
        frames.peaks[1],
        frames.peaks[2],
        frames.channels,
        SPECTRUM_CHANNELS,
    )
    return True


@kernel
def follow_voices(voiced: VoiceFrames | None, samples: Floats, bands: Floats, tick: int) -> bool:
    """Takes a tick's bands, and updates the other channels if the tick ends a frame."""
    if voiced is None:
        return False
    short, long, gathered, flutter = voiced.short, voiced.long, voiced.gathered, voiced.flutter
    for at in range(0, _FLUTTER_BANDS, LANES):
        change = load(bands, at) - load(gathered, at)
        rise, unrest = at + _FLUTTER_BANDS, at + 2 * _FLUTTER_BANDS
        store(gathered, at, load(bands, at))
        store(gathered, rise, larger(load(gathered, rise), change))
        store(gathered, unrest, load(gathered, unrest) + absolute(change) * (1 / 8))
    frame, remainder = divmod(tick * VOICE_FRAMES, SNAPSHOT_TICKS)
    if remainder >= VOICE_FRAMES:
        return False
    for at in range(0, len(flutter), LANES):
        store(flutter, at, clip(root(load(gathered, _FLUTTER_BANDS + at)), 0.0, 1.0))
        store(gathered, _FLUTTER_BANDS + at, 0.0)
    analyse_frame(short, samples, _end_of(samples, tick), frame)
    analyse_frame(long, samples, _end_of(samples, tick), frame)
    describe_voices(short, long, voiced.settled, voiced.picked, frame, voiced.voices)
    return True
