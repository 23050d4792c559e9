"""Several pitches at once, each described by its own first 16 harmonics.

The long frame separates the harmonics and shows how pure they are. The short one, read at the
same frequencies, shows how they move.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dlsm_live.engine.features.frames import Frames, newest_spectra
from dlsm_live.engine.features.harmonics import signed_squash, squash, summit
from dlsm_live.engine.features.pitch import (
    PITCHES,
    bins_of,
    set_aside,
    strongest_pitch,
    take_spectrum,
)
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANE,
    LANES,
    Floats,
    Vector,
    absolute,
    bits,
    clip,
    larger,
    largest,
    load,
    store,
    total,
    where,
)
from dlsm_live.model.parts import VOICE_CHANNELS, VOICES

# The steps among which each voice is sought, and the comb's teeth. Some voices are kept for the
# lowest register and for high, pure tones, so that a chord in the middle cannot take them all.
_ANY, _LOW, _HIGH = (0, PITCHES, 10), (0, 96, 10), (160, PITCHES, 4)
_REGISTERS = np.array([_ANY, _ANY, _LOW, _HIGH, _ANY, _HIGH])
assert len(_REGISTERS) == VOICES
_SETTLING = 0.15  # per frame: the share of the new spectrum in the settled one

# Rows of `picked`. Those that span three are a peak's bin between its neighbours.
_LONG, _LONG_BEFORE, _SHORT, _SHORT_BEFORE = 0, 3, 6, 9
_SHORT_EARLIER, _SETTLED, _VALLEY, _SHOULDER, _BIN, _SHORT_BIN, _SUMMARY = range(12, 19)
PICKED_ROWS = 19
(
    LEVEL,
    CONTRAST,
    SHARPNESS,
    DETUNING,
    GROWTH,
    SWELL,
    ATTACK,
    QUICK_GROWTH,
    BEND,
    GLIDE,
    PLACE,
    SUMMARY,
) = range(0, VOICE_CHANNELS, LANES)


@kernel
def _at(spectrum: Floats, index: int) -> np.float32:
    """An unsigned index spares the test for one that counts from the end."""
    return np.float32(spectrum[np.uint64(index)])


@kernel
def _mean(spectrum: Floats, first: int, second: int) -> np.float32:
    return np.float32(0.5) * (_at(spectrum, first) + _at(spectrum, second))


@kernel
def _put(picked: Floats, row: int, lane: int, value: np.float32) -> None:
    picked.flat[row * LANES + lane] = value


@kernel
def _pick(
    short: Frames, long: Frames, settled: Floats, picked: Floats, frame: int, spacing: float
) -> int:
    """Gathers the spectra around each harmonic. Returns how many lie within the bandwidth."""
    fine, coarse, ratio = long.spectra, short.spectra, short.bins / long.bins
    now, before, _ = newest_spectra(long, frame)
    short_now, short_before, short_earlier = newest_spectra(short, frame)
    found, weighted, weights = 0, spacing * 0.05, 0.05
    while found < LANES and (found + 1) * spacing < long.bins - LANES:
        centre = (found + 1) * spacing
        first = int(centre + 0.5) - LANES // 2
        reach = min(max(1.0, 0.015 * centre), 0.3 * spacing)
        stray = larger(absolute(load(LANE, 0) + (first - centre)) - reach, 0.0)
        near = load(fine, now + first) - stray * 30.0
        top = first + int(trailing_zeros(bits(near >= largest(near))))
        valley = now + int(centre - 0.5 * spacing + 0.5)
        floor = _mean(fine, valley, valley + int(spacing * 0.15))
        _put(picked, _VALLEY, found, floor)
        _put(picked, _BIN, found, np.float32(top))
        clearness = min(max(float(_at(fine, now + top) - floor) - 3.0, 0.0), 5.0)
        found += 1
        weighted, weights = weighted + clearness * 0.01 * top, weights + clearness * 0.01 * found
        if found % 4 == 0:  # clear harmonics correct the spacing, and follow a stretched series
            spacing = weighted / weights

    for lane in range(found):
        top = int(picked[_BIN, np.uint64(lane)])
        quick = max(int(top * ratio + 0.5), 1)
        for side in range(3):
            _put(picked, _LONG + side, lane, _at(fine, now + top + side - 1))
            _put(picked, _LONG_BEFORE + side, lane, _at(fine, before + top + side - 1))
            _put(picked, _SHORT + side, lane, _at(coarse, short_now + quick + side - 1))
            _put(picked, _SHORT_BEFORE + side, lane, _at(coarse, short_before + quick + side - 1))
        _put(picked, _SHORT_EARLIER, lane, _at(coarse, short_earlier + quick))
        _put(picked, _SETTLED, lane, _at(settled, top))
        _put(picked, _SHOULDER, lane, _mean(fine, now + top - 3, now + top + 3))
        _put(picked, _SHORT_BIN, lane, np.float32(quick))
    return found


@kernel
def _row(picked: Floats, row: int) -> Vector:
    return load(picked, row * LANES)


@kernel
def _describe(picked: Floats, found: int, channels: Floats, at: int) -> float:
    """Writes all but the voice's place and the end of its summary. Returns its peak."""
    number = load(LANE, 0) + 1.0
    present = where(found >= number, 1.0, 0.0)
    offset, height = summit(picked, _LONG)
    offset_before, height_before = summit(picked, _LONG_BEFORE)
    quick_offset, quick = summit(picked, _SHORT)
    quick_offset_before, quick_before = summit(picked, _SHORT_BEFORE)
    peak = largest(where(found >= number, height, -200.0))
    level = clip((height - peak) * (3.0 / 60) + 1.0, 0.0, 1.0) * present
    contrast = clip((height - _row(picked, _VALLEY)) * (3.0 / 50), -0.25, 1.0) * present
    clear = clip(contrast * 5.0 - 0.25, 0.0, 1.0)
    trust = clear * level * level * level * level
    trust = trust / (total(trust) + 1e-6)

    position = larger(_row(picked, _BIN) + offset, 1.0)
    fundamental = position / number
    detuning = fundamental / max(total(fundamental * trust), 1.0) - 1.0
    growth, quick_growth = height - height_before, quick - quick_before
    bend = _row(picked, _SHORT + 1) + _row(picked, _SHORT_EARLIER)
    bend = bend - _row(picked, _SHORT_BEFORE + 1) * 2.0
    glide = (quick_offset - quick_offset_before) / larger(_row(picked, _SHORT_BIN), 1.0)
    sharpness = clip((height - _row(picked, _SHOULDER)) * (3.0 / 50), -0.25, 1.0)

    store(channels, at + LEVEL, level)
    store(channels, at + CONTRAST, contrast)
    store(channels, at + SHARPNESS, sharpness * present)
    store(channels, at + DETUNING, clear * signed_squash(detuning, 2e-4))
    store(channels, at + GROWTH, clear * signed_squash(growth, 0.03))
    swell = _row(picked, _LONG + 1) - _row(picked, _SETTLED)
    store(channels, at + SWELL, clear * signed_squash(swell, 0.15))
    store(channels, at + ATTACK, present * signed_squash(quick - height, 0.15))
    store(channels, at + QUICK_GROWTH, clear * signed_squash(quick_growth, 0.03))
    store(channels, at + BEND, clear * squash(bend, 0.02))
    store(channels, at + GLIDE, clear * squash(glide, 1e-4))

    mean_glide, mean_growth = total(glide * trust), total(quick_growth * trust)
    summary = picked[_SUMMARY]
    summary[0], summary[1] = mean_glide * 200.0, abs(mean_glide) * 200.0
    summary[2], summary[3] = mean_growth, abs(mean_growth)
    summary[4] = abs(total(bend * trust))
    summary[5] = total(absolute(glide - mean_glide) * trust) * 200.0
    summary[6] = total(absolute(quick_growth - mean_growth) * trust)
    summary[7] = total(absolute(detuning) * trust) * 50.0
    summary[8] = abs(total((offset - offset_before) / position * trust)) * 200.0
    summary[9] = total(growth * trust)
    store(channels, at + SUMMARY, signed_squash(_row(picked, _SUMMARY), 0.005))
    channels[at + SUMMARY + 10] = total(contrast * trust)
    channels[at + SUMMARY + 11] = total(number * trust) / LANES
    return float(peak)


@kernel
def describe_voices(
    short: Frames, long: Frames, settled: Floats, picked: Floats, frame: int, channels: Floats
) -> None:
    """Writes VOICE_CHANNELS values for each voice, from frames that have just been analysed."""
    now, (_, log_peak, log_running) = newest_spectra(long, frame)[0], long.peaks[:3]
    take_spectrum(long.comb, long.spectra, now, log_peak, 52.0)
    for voice in range(VOICES):
        first, end, teeth = _REGISTERS[voice, 0], _REGISTERS[voice, 1], _REGISTERS[voice, 2]
        step, strength = strongest_pitch(long.comb, first, end, teeth)
        set_aside(long.comb, step)
        at = voice * VOICE_CHANNELS
        found = _pick(short, long, settled, picked, frame, bins_of(long.comb, step))
        peak = _describe(picked, found, channels, at)
        distance = absolute(load(LANE, 0) - step * ((LANES - 1) / PITCHES))
        store(channels, at + PLACE, larger(1.0 - distance * 0.6, 0.0))
        channels[at + SUMMARY + 12] = min(max(strength * 0.4, -1.0), 1.0)
        channels[at + SUMMARY + 13] = min(max((peak - log_peak) * 0.06 + 0.9, 0.0), 1.0)
        channels[at + SUMMARY + 14] = min(max((peak - log_running) * 0.06 + 0.9, 0.0), 1.0)
        channels[at + SUMMARY + 15] = step / PITCHES
    share = 1.0 if frame == 1 else _SETTLING
    for at in range(0, long.bins, LANES):
        before = load(settled, at)
        store(settled, at, before + (load(long.spectra, now + at) - before) * share)
