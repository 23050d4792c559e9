"""What counts as a block of samples, and its full scale."""

from collections.abc import Buffer

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
MOST_CHANNELS = 1024
_STEPS = {size: np.array(2.0 ** (1 - 8 * size), np.float32) for size in (1, 2, 4, 8)}


def to_float(samples: NDArray[np.generic]) -> Floats:
    """Contiguous float32 with full scale at 1. Samples that are so already are not copied."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return np.ascontiguousarray(samples, np.float32)
    scaled = samples.astype(np.float32, order="C")
    scaled *= _STEPS[samples.itemsize]
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


def as_samples(block: ArrayLike) -> NDArray[np.generic]:
    """The block as an array shaped (frames,) or (frames, channels), or why it cannot be one."""
    is_foreign_buffer = isinstance(block, Buffer) and not isinstance(block, np.ndarray | np.generic)
    if is_foreign_buffer and memoryview(block).itemsize == 1:  # type: ignore[arg-type]
        raise ValueError(
            f"expected samples, got bytes ({type(block).__name__}), which do not state their "
            "format; pass, for example, numpy.frombuffer(block, numpy.int16).reshape(-1, channels)"
        )
    samples = np.atleast_1d(block)
    if samples.dtype.kind not in "fiu" or samples.ndim > 2:
        raise ValueError(
            "expected integers or floats shaped (frames,) or (frames, channels), "
            f"got {samples.dtype} shaped {samples.shape}"
        )
    if samples.dtype.kind != "f" and samples.itemsize == 8 and samples.any():
        raise ValueError(
            "Python's integers and 64-bit ones do not state their full scale; pass "
            "numpy.array(block, numpy.int16) for 16-bit samples, or floats from -1 to 1"
        )
    if samples.ndim == 2 and len(samples) and not samples.shape[1]:
        raise ValueError(f"expected (frames, channels), got {samples.shape}, which has no channel")
    return samples
