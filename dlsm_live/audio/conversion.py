"""From any block of samples to what the stepper takes: finite mono float32 at one rate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlsm_live.audio.resampling import Resampler
from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.model.parts import FAINTEST

Floats = NDArray[np.float32]

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
_LOUDEST = 1e5  # beyond any recording, even 16-bit counts saved as floats, and safe to square


@entry_point
def _mix(frames: Floats, gain: float, mono: Floats) -> None:
    channels = frames.shape[1]
    scale = np.float32(gain / channels)
    for channel in range(channels):
        for frame in range(len(mono)):
            sample = frames[frame, channel] * scale
            usable = (abs(sample) >= FAINTEST) & (abs(sample) <= _LOUDEST)  # false for NaN too
            kept = sample if usable else np.float32(0)
            mono[frame] = mono[frame] + kept if channel else kept


def to_mono(block: ArrayLike) -> Floats:
    """The mean of the channels, with full scale at 1, and zero for NaN or infinite samples."""
    samples = np.asarray(block)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise ValueError(
            "expected integers or floats shaped (frames,) or (frames, channels), "
            f"got {samples.dtype} shaped {samples.shape}"
        )
    gain = 1.0 if samples.dtype.kind == "f" else 2.0 ** (1 - 8 * samples.itemsize)
    if samples.dtype.kind == "u":
        samples = samples - 1 / gain
    frames = np.ascontiguousarray(samples if samples.ndim == 2 else samples[:, None], np.float32)
    if not frames.flags.writeable:  # numba would compile again for a read-only array
        frames = frames.copy()
    mono = np.empty(len(frames), np.float32)
    _mix(frames, gain, mono)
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
        self.convert(np.zeros(0, np.float32))  # compile now, not on the first sound

    def convert(self, block: ArrayLike) -> Floats:
        mono = to_mono(block)
        return mono if self._resampler is None else self._resampler.resample(mono)

    def frames_for(self, samples: int) -> int:
        """How many frames, from the stream's start, make this many samples."""
        from_rate, to_rate = self._rates
        return (samples - 1) * from_rate // to_rate + 1
