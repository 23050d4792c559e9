"""From any block of samples to what the stepper takes: finite mono float32 at one rate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlsm_live.audio.mixing import Mixer, usable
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

_USUAL_CHANNELS = 32  # up to here, a block may well have fewer frames than channels
_FLOAT32 = np.dtype(np.float32)
_SELF_DESCRIBING = frozenset(map(np.dtype, ("f4", "f8", "i2", "i4")))


@entry_point
def _copy_usable(samples: Floats, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = usable(samples[index])


def check_rate(rate: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE or rate % 1:
        raise ValueError(
            f"expected a whole rate from {LOWEST_RATE} to {HIGHEST_RATE} Hz, got {rate}"
        )


class Converter:
    """Mixes and resamples one stream. Full scale is 1, and NaN or infinite samples become zero."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        check_rate(from_rate)
        from_rate = int(from_rate)
        self._rates = from_rate, to_rate
        self._resampler = None if from_rate == to_rate else Resampler(from_rate, to_rate)
        self._frame_shape: tuple[int, ...] = ()  # of the last block that was checked
        # Compile now, not on the first sound.
        self._mixer = Mixer(2, from_rate)
        self.convert(np.zeros((0, 2), np.float32))
        self.convert(np.zeros(0, np.float32))

    def check(self, block: ArrayLike) -> NDArray[np.generic]:
        """A user's block as an array with a row per frame. Refuses what would be misread."""
        if (
            type(block) is np.ndarray
            and block.dtype in _SELF_DESCRIBING
            and block.ndim
            and block.shape[1:] == self._frame_shape
        ):
            return block
        samples = as_samples(block)
        if len(samples) and samples.shape[1:] != self._frame_shape:
            if samples[0].size > min(max(len(samples), _USUAL_CHANNELS), MOST_CHANNELS):
                raise ValueError(
                    f"expected (frames, channels), got {samples.shape}, which looks like "
                    "(channels, frames); pass block.T"
                )
            self._frame_shape = samples.shape[1:]
        return samples

    def convert(self, block: ArrayLike) -> Floats:
        """Takes samples shaped (frames,) or (frames, channels)."""
        if type(block) is np.ndarray and block.dtype in _SELF_DESCRIBING and 0 < block.ndim < 3:
            samples: Floats = block if block.dtype is _FLOAT32 else to_float(block)
        else:
            samples = to_float(as_samples(block))
        if not samples.flags.carray:  # numba would compile again for a strided or read-only one
            samples = samples.copy()
        if samples.ndim == 2:
            channels = samples.shape[1]
            if channels > 1:
                if channels != self._mixer.channels:
                    self._mixer = Mixer(channels, self._rates[0])
                mono = self._mixer.mix(samples)
                return self._resampler.resample(mono) if self._resampler else mono
            samples = samples.ravel()
        if self._resampler:
            return self._resampler.resample(samples)
        mono = np.empty(len(samples), np.float32)
        _copy_usable(samples, mono)
        return mono

    def frames_for(self, samples: int) -> int:
        """How many frames, from the stream's start, make this many samples."""
        from_rate, to_rate = self._rates
        return (samples - 1) * from_rate // to_rate + 1
