"""From any block of samples to what the stepper takes: finite mono float32 at one rate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlsm_live.audio.resampling import Resampler
from dlsm_live.audio.samples import (
    HIGHEST_RATE,
    LOWEST_RATE,
    MOST_CHANNELS,
    as_samples,
    to_float,
)
from dlsm_live.audio.samples import Floats as Floats
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.model.parts import FAINTEST

_USUAL_CHANNELS = 32  # up to here, a block may well have fewer frames than channels
_LOUDEST = 1e5  # beyond any recording, even 16-bit counts saved as floats, and safe to square


@entry_point
def _mix(frames: Floats, mono: Floats) -> None:
    channels = frames.shape[1]
    scale = np.float32(1 / max(channels, 1))
    for channel in range(channels):
        for frame in range(len(mono)):
            sample = frames[frame, channel] * scale
            usable = (abs(sample) >= FAINTEST) & (abs(sample) <= _LOUDEST)  # false for NaN too
            kept = sample if usable else np.float32(0)
            mono[frame] = mono[frame] + kept if channel else kept


def to_mono(block: ArrayLike) -> Floats:
    """The mean of the channels, with full scale at 1, and zero for NaN or infinite samples."""
    samples = to_float(as_samples(block))
    frames = samples if samples.ndim == 2 else samples[:, None]
    if not frames.flags.writeable:  # numba would compile again for a read-only array
        frames = frames.copy()
    mono = np.empty(len(frames), np.float32)
    _mix(frames, mono)
    return mono


class Converter:
    """Mixes and resamples one stream."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        if not LOWEST_RATE <= from_rate <= HIGHEST_RATE or from_rate % 1:
            raise ValueError(
                f"expected a whole rate from {LOWEST_RATE} to {HIGHEST_RATE} Hz, got {from_rate}"
            )
        from_rate = int(from_rate)
        self._rates = from_rate, to_rate
        self._resampler = None if from_rate == to_rate else Resampler(from_rate, to_rate)
        self._channels = 1
        self.convert(np.zeros(0, np.float32))  # compile now, not on the first sound

    def check(self, block: ArrayLike) -> NDArray[np.generic]:
        """A user's block as an array with a row per frame. Refuses what would be misread."""
        samples = as_samples(block)
        if samples.ndim == 2 and len(samples) and samples.shape[1] != self._channels:
            if samples.shape[1] > min(max(len(samples), _USUAL_CHANNELS), MOST_CHANNELS):
                raise ValueError(
                    f"expected (frames, channels), got {samples.shape}, which looks like "
                    "(channels, frames); pass block.T"
                )
            self._channels = samples.shape[1]
        return samples

    def convert(self, block: ArrayLike) -> Floats:
        mono = to_mono(block)
        return mono if self._resampler is None else self._resampler.resample(mono)

    def frames_for(self, samples: int) -> int:
        """How many frames, from the stream's start, make this many samples."""
        from_rate, to_rate = self._rates
        return (samples - 1) * from_rate // to_rate + 1
