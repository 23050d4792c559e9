"""Many channels into one that holds no less than the best of them.

A plain mean loses an instrument to opposite phase, and drowns it among idle inputs. Here each
channel has a signed weight. After every hop the weights are chosen anew from the sound so far, and
the next hop glides to them: nothing is delayed, and blocks of any size give the same mix.
"""

import numpy as np
from numpy.typing import NDArray

from dlsm_live.audio.samples import Floats
from dlsm_live.engine.kernels.jit import entry_point, kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    absolute,
    larger,
    largest,
    load,
    multiply_add,
    round_up,
    splat,
    store,
    total,
    zeros,
)
from dlsm_live.model.parts import FAINTEST

Doubles = NDArray[np.float64]

_LOUDEST = 1e5  # beyond any recording, even 16-bit counts saved as floats, and safe to square
_TINY = FAINTEST**2  # keeps fading averages from becoming slow denormals

# Lengths of time, in hops.
_HOPS_PER_SECOND = 160
_SMOOTHING_HOPS = 16
_HOLDING_HOPS = 160
_FLOOR_HOPS = 1600

_HISS_WORTH = 0.03  # of its power, beside a sound with a pitch
_DRONE_WORTH = 0.1  # for steady noise and hum
_LIVELY = 4.0  # times its own floor: noise and hum never get there
_SMOOTH = 0.5  # the correlation of neighbouring slopes: near 1 in a note, 0 or less in noise
_STANDING_OUT = 3.0  # times the median channel
_REACH = 0.01  # a channel counts in full down to this share of the strongest one's power
_OPPOSED = 0.3  # a correlation that chance seldom gives

# The rows of the table that has a column for each channel.
_OFFSET, _PEAK, _SLOPE, _SMOOTHNESS, _STRENGTH, _FLOOR, _WORTH = range(7)
_SIGN, _SHARE, _WEIGHT, _LAST_WEIGHT, _SHIFT, _LAST_SHIFT = range(7, 13)


@kernel
def usable(sample: np.float32) -> np.float32:
    """Zero for NaN, and for what is too large or too small to compute with."""
    return sample if (abs(sample) >= FAINTEST) & (abs(sample) <= _LOUDEST) else np.float32(0)


@kernel
def _mean_product(recent: Floats, first: int, second: int) -> float:
    hop, sums = recent.shape[1], splat(0.0)
    for at in range(0, hop, LANES):
        sums = multiply_add(load(recent, first * hop + at), load(recent, second * hop + at), sums)
    return total(sums) / hop + _TINY  # type: ignore[no-any-return]


@kernel
def _slopes(recent: Floats, channel: int) -> tuple[float, float]:
    """The mean square of the step between samples, and the mean product of neighbouring steps."""
    start, count = channel * recent.shape[1], recent.shape[1] - LANES
    squares, products = splat(0.0), splat(0.0)
    for at in range(start, start + count, LANES):
        slope = load(recent, at + 1) - load(recent, at)
        squares = multiply_add(slope, slope, squares)
        products = multiply_add(slope, load(recent, at + 2) - load(recent, at + 1), products)
    return total(squares) / count + _TINY, total(products) / count - _TINY


@kernel
def _centre(recent: Floats, table: Doubles, channel: int, hops: int) -> None:
    """Notes the hop's peak, and takes the channel's DC offset out of it."""
    hop, start = recent.shape[1], channel * recent.shape[1]
    sums, peaks = splat(0.0), splat(0.0)
    for at in range(start, start + hop, LANES):
        sums, peaks = sums + load(recent, at), larger(peaks, absolute(load(recent, at)))
    fading_peak = table[_PEAK, channel] * (1 - 1 / _HOLDING_HOPS)
    table[_PEAK, channel] = max(largest(peaks), fading_peak, FAINTEST)
    offset = table[_OFFSET, channel]
    offset += (total(sums) / hop - offset) / min(hops, _HOLDING_HOPS)
    table[_OFFSET, channel] = offset = offset if abs(offset) > FAINTEST else 0.0
    for at in range(start, start + hop, LANES):
        store(recent, at, load(recent, at) - offset)


@kernel
def _measure(recent: Floats, table: Doubles, covariance: Doubles, hops: int) -> None:
    step = 1 / min(hops, _SMOOTHING_HOPS)
    for channel in range(len(recent)):
        _centre(recent, table, channel, hops)
        for other in range(channel + 1):
            product = _mean_product(recent, channel, other)
            covariance[channel, other] += step * (product - covariance[channel, other])
            covariance[other, channel] = covariance[channel, other]
        slope, smoothness = _slopes(recent, channel)
        table[_SLOPE, channel] += step * (slope - table[_SLOPE, channel])
        table[_SMOOTHNESS, channel] += step * (smoothness - table[_SMOOTHNESS, channel])
        power = covariance[channel, channel]
        # What neighbouring samples have in common, which in hiss is nothing.
        strength = max(power - table[_SLOPE, channel] / 2, _HISS_WORTH * power)
        held, floor = table[_STRENGTH, channel], table[_FLOOR, channel]
        if hops <= _SMOOTHING_HOPS:
            held = floor = strength
        table[_STRENGTH, channel] = max(strength, held * (1 - 1 / _HOLDING_HOPS))
        table[_FLOOR, channel] = min(strength, floor + (strength - floor) / _FLOOR_HOPS)


@kernel
def _choose_shares(table: Doubles) -> int:
    """A channel that is lively or stands out counts by itself. The rest together count as one.

    Returns the strongest channel.
    """
    channels, strongest, crowd = table.shape[1], 0, 0.0
    for channel in range(channels):
        is_note = table[_SMOOTHNESS, channel] > _SMOOTH * table[_SLOPE, channel]
        factor = 1 if is_note or _is_lively(table, channel) else _DRONE_WORTH
        table[_WORTH, channel] = factor * table[_STRENGTH, channel]
        if table[_WORTH, channel] > table[_WORTH, strongest]:
            strongest = channel
    for channel in range(channels):
        share = min(1, table[_WORTH, channel] / (_REACH * table[_WORTH, strongest]))
        if not (_is_lively(table, channel) or _stands_out(table, channel)):
            crowd, share = crowd + share, -share  # negative until the crowd is counted
        table[_SHARE, channel] = share
    for channel in range(channels):
        if table[_SHARE, channel] < 0:
            table[_SHARE, channel] /= -max(1, crowd)
    return strongest


@kernel
def _stands_out(table: Doubles, channel: int) -> bool:
    far_weaker = 0
    for other in range(table.shape[1]):
        far_weaker += _STANDING_OUT * table[_WORTH, other] < table[_WORTH, channel]
    return 2 * far_weaker >= table.shape[1]  # type: ignore[no-any-return]


@kernel
def _is_lively(table: Doubles, channel: int) -> bool:
    return table[_STRENGTH, channel] > _LIVELY * table[_FLOOR, channel]  # type: ignore[no-any-return]


@kernel
def _choose_signs(table: Doubles, covariance: Doubles, strongest: int) -> None:
    """Inverts each channel that works against those that resemble it."""
    for channel in range(len(covariance)):
        agreement = 0.0
        for other in range(len(covariance)):
            shared = covariance[channel, other]
            chance = _OPPOSED**2 * covariance[channel, channel] * covariance[other, other]
            if other != channel and shared**2 > chance:
                agreement += table[_SIGN, other] * table[_SHARE, other] * shared
        if channel != strongest and agreement * table[_SIGN, channel] < 0:
            table[_SIGN, channel] *= -1


@kernel
def _choose_gain(table: Doubles, covariance: Doubles) -> float:
    """Copies of one sound come out at its own level, and different sounds each at theirs."""
    together = apart = best = peaks = top_share = 0.0
    full_scale = 1.0
    for channel in range(len(covariance)):
        share = table[_SHARE, channel]
        for other in range(len(covariance)):
            signs = table[_SIGN, channel] * table[_SIGN, other]
            together += signs * share * table[_SHARE, other] * covariance[channel, other]
        power = share**2 * covariance[channel, channel]
        apart, best, top_share = apart + power, max(best, power), max(top_share, share)
        peaks += share * table[_PEAK, channel]
        full_scale = max(full_scale, table[_PEAK, channel])
    together = max(together, best / 4)
    as_loud_as_the_best = np.sqrt(best / together) / top_share
    unclipped = min(apart / together, 1, full_scale / peaks)
    return max(unclipped, as_loud_as_the_best)


@kernel
def _choose_weights(table: Doubles, covariance: Doubles) -> None:
    _choose_signs(table, covariance, _choose_shares(table))
    gain = _choose_gain(table, covariance)
    for channel in range(len(covariance)):
        table[_LAST_WEIGHT, channel] = table[_WEIGHT, channel]
        table[_LAST_SHIFT, channel] = table[_SHIFT, channel]
        weight = gain * table[_SIGN, channel] * table[_SHARE, channel]
        table[_WEIGHT, channel] = weight = weight if abs(weight) > 1e-6 else 0.0
        # A moving weight would turn a DC offset into sound, so offsets stay at their plain mean.
        table[_SHIFT, channel] = (1 / len(covariance) - weight) * table[_OFFSET, channel]


@entry_point
def _mix(
    samples: Floats, mono: Floats, recent: Floats, table: Doubles, covariance: Doubles, taken: int
) -> None:
    """`samples` are interleaved. `recent` gathers the hop, in a row for each channel."""
    channels, hop, done = len(recent), recent.shape[1], 0
    while done < len(mono):
        first = taken % hop
        count = min(len(mono) - done, hop - first)
        out = mono[done : done + count]
        out[:] = 0
        for channel in range(channels):
            row, start = recent[channel, first:], done * channels + channel
            for frame in range(count):
                row[frame] = samples[np.uint64(start + frame * channels)]
            weight, shift = table[_LAST_WEIGHT, channel], table[_LAST_SHIFT, channel]
            weight_step = np.float32((table[_WEIGHT, channel] - weight) / hop)
            shift_step = np.float32((table[_SHIFT, channel] - shift) / hop)
            for frame in range(count):
                row[frame] = sample = usable(row[frame])
                steps = np.float32(np.int32(first + frame))
                weighted = sample * (np.float32(weight) + steps * weight_step)
                out[frame] += weighted + (np.float32(shift) + steps * shift_step)
        done, taken = done + count, taken + count
        if taken % hop == 0:
            _measure(recent, table, covariance, taken // hop)
            _choose_weights(table, covariance)


class Mixer:
    """Mixes one stream. It starts as the plain mean."""

    def __init__(self, channels: int, rate: int) -> None:
        self.channels = channels
        self._recent = zeros(channels, max(2 * LANES, round_up(rate // _HOPS_PER_SECOND)))
        self._covariance = np.zeros((channels, channels))
        self._table = np.zeros((_LAST_SHIFT + 1, channels))
        self._table[_SIGN] = 1
        self._table[[_WEIGHT, _LAST_WEIGHT]] = 1 / channels
        self._taken = 0

    def mix(self, frames: Floats) -> Floats:
        """Takes a writable array shaped (frames, channels)."""
        mono = np.empty(len(frames), np.float32)
        _mix(frames.ravel(), mono, self._recent, self._table, self._covariance, self._taken)
        self._taken += len(mono)
        return mono
