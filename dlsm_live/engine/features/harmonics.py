"""The pitch of a spectrum, and how its first 16 harmonics behave."""

from dlsm_live.engine.features.pitch import (
    COMB_HARMONICS,
    PITCHES,
    Comb,
    bins_of,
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
    clip,
    larger,
    largest,
    load,
    log2,
    smaller,
    store,
    total,
    where,
)
from dlsm_live.model.parts import FRAME_CHANNELS, SPECTRUM_CHANNELS

PICKED_ROWS = 12
(
    LEVEL,
    CONTRAST,
    GROWTH,
    OWN_GROWTH,
    BEND,
    GLIDE,
    DETUNING,
    PROMINENCE,
    PLACE,
    _,  # the place takes two rows
    SUMMARY,
) = range(0, FRAME_CHANNELS - SPECTRUM_CHANNELS, LANES)


@kernel
def summit(picked: Floats, row: int) -> tuple[Vector, Vector]:
    """The offset in bins and the height of the parabola through three rows."""
    left, middle = load(picked, row * LANES), load(picked, (row + 1) * LANES)
    right = load(picked, (row + 2) * LANES)
    offset = clip((left - right) * 0.5 / smaller(left + right - middle * 2.0, -0.01), -1.0, 1.0)
    return offset, middle + (right - left) * offset * 0.25


@kernel
def squash(value: Vector, unit: float) -> Vector:
    """Maps 0 to 0, `unit` to 1/8 and 255 units to 1, so that tiny changes still show."""
    return smaller(log2(absolute(value) * (1.0 / unit) + 1.0) * 0.125, 1.0)


@kernel
def signed_squash(value: Vector, unit: float) -> Vector:
    size = squash(value, unit)
    return where(value >= 0.0, size, 0.0 - size)


@kernel
def describe_harmonics(
    comb: Comb,
    picked: Floats,
    spectra: Floats,
    frames: tuple[int, int, int],
    bins: int,
    peak: float,
    running_peak: float,
    channels: Floats,
    at: int,
) -> None:
    """Writes its channels at `at`. `frames` locates the three newest spectra, newest first."""
    now, before, earlier = frames
    take_spectrum(comb, spectra, now, peak, 80.0)
    step, strength = strongest_pitch(comb, 0, PITCHES, COMB_HARMONICS)
    spacing = bins_of(comb, step)

    # Each clear harmonic corrects the spacing, which follows a stiff string's stretched series.
    found, weighted_spacing, weights = 0, spacing * 0.05, 0.05
    while found < LANES and (found + 1.5) * spacing < bins - 2:
        centre = (found + 1) * spacing
        reach = min(max(1.0, 0.015 * centre), 0.35 * spacing)
        top = int(centre + 0.5)
        for candidate in range(int(centre - reach + 0.5), int(centre + reach + 1.5)):
            top = candidate if spectra[now + candidate] > spectra[now + top] else top
        for side in range(3):
            picked[side, found] = spectra[now + top + side - 1]
            picked[3 + side, found] = spectra[before + top + side - 1]
        picked[6, found] = spectra[earlier + top]
        valley = now + int(centre + 0.5 * spacing + 0.5)
        picked[7, found] = 0.5 * (spectra[valley] + spectra[valley - int(spacing * 0.15)])
        picked[8, found] = top
        found += 1
        weight = min(max(picked[1, found - 1] - picked[7, found - 1] - 3.0, 0.0), 5.0) * top * 1e-3
        weighted_spacing += weight * top / found
        weights += weight
        spacing = weighted_spacing / weights

    number = load(LANE, 0) + 1.0
    present = where(found >= number, 1.0, 0.0)
    offset, height = summit(picked, 0)
    offset_before, height_before = summit(picked, 3)
    level = clip((height - running_peak) * (3.0 / 70) + 1.0, 0.0, 1.0) * present
    contrast = clip((height - load(picked, 7 * LANES)) * (3.0 / 60), 0.0, 1.0) * present
    clear = clip(contrast * 5.0 - 0.5, 0.0, 1.0)
    position = larger(load(picked, 8 * LANES) + offset, 1.0)
    trust = clear * level * level * level * level
    trust = trust / (total(trust) + 1e-6)

    growth = height - height_before
    bend = load(picked, LANES) + load(picked, 6 * LANES) - load(picked, 4 * LANES) * 2.0
    glide = (offset - offset_before) / position
    fundamental = position / number
    detuning = fundamental / max(total(fundamental * trust), 1.0) - 1.0
    mean_glide, mean_growth = total(glide * trust), total(growth * trust)

    store(channels, at + LEVEL, level)
    store(channels, at + CONTRAST, contrast)
    store(channels, at + GROWTH, clear * signed_squash(growth, 0.02))
    store(channels, at + OWN_GROWTH, clear * squash(growth - mean_growth, 0.01))
    store(channels, at + BEND, clear * squash(bend, 0.01))
    store(channels, at + GLIDE, clear * squash(glide, 5e-5))
    store(channels, at + DETUNING, clear * signed_squash(detuning, 2e-4))
    # How far each harmonic stands above its neighbours, which no tone control changes much.
    store(picked, 10 * LANES + 1, level)
    picked[10, 0], picked[11, 1] = picked[10, 2], picked[10, LANES - 1]
    neighbours = (load(picked, 10 * LANES) + load(picked, 10 * LANES + 2)) * 0.5
    store(channels, at + PROMINENCE, clip((level - neighbours) * 2.0, -1.0, 1.0) * largest(clear))
    voiced = min(max(strength, 0.0) * 2.0, 1.0) * largest(level)
    for half in range(2):
        distance = absolute(number + (half * LANES - 0.5) - step * (2 * LANES / PITCHES))
        store(channels, at + PLACE + half * LANES, larger(1.0 - distance * 0.5, 0.0) * voiced)

    summary = picked[9]
    summary[0] = summary[1] = mean_glide * 200.0
    summary[2] = summary[3] = mean_growth
    summary[4] = summary[5] = total(bend * trust)
    summary[6] = total(absolute(glide - mean_glide) * trust) * 200.0
    summary[7] = total(absolute(detuning) * trust) * 50.0
    store(channels, at + SUMMARY, signed_squash(load(picked, 9 * LANES), 0.005) * voiced)
    out = at + SUMMARY
    for lane in (1, 3, 5):
        channels[out + lane] = abs(channels[out + lane])
    channels[out + 8] = voiced
    channels[out + 9] = strength * 0.4
    channels[out + 10] = voiced * step / PITCHES
    channels[out + 11] = max((peak - running_peak) * 0.1 + 1.0, 0.0)
    channels[out + 12] = total(contrast * trust)
    channels[out + 13] = total(number * trust) / 8
    channels[out + 14] = total(clear) / LANES
    channels[out + 15] = voiced * (1.0 if mean_growth > 0 else 0.0)
