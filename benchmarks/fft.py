"""Our FFT beside rocket-fft's, each in a jitted loop: python -m benchmarks.fft

Needs `pip install rocket-fft`.
"""

import numba
import numpy as np
from rocket_fft import r2c

from benchmarks.speed import cpu_seconds
from benchmarks.tables import print_table
from dlsm_live.engine.kernels.fft import plan_transform, power_spectrum

CALLS = 20_000


@numba.njit
def ours(transform, samples):
    for _ in range(CALLS):
        power_spectrum(transform, samples, len(samples))


@numba.njit
def theirs(transform, samples):
    """Without the taper and the squares, which ours includes."""
    spectrum, axes = np.empty(len(samples) // 2 + 1, np.complex64), np.zeros(1, np.int64)
    for _ in range(CALLS):
        r2c(samples, spectrum, axes, True, 1.0, 1)


def row(size):
    given = plan_transform(size, hann=True), np.random.default_rng(0).random(size, np.float32)
    best = (min(cpu_seconds(each, *given) for _ in range(4)) for each in (ours, theirs))
    return size, *(f"{seconds / CALLS * 1e6:.2f}" for seconds in best)


if __name__ == "__main__":
    print_table(["Points", "Ours, µs", "rocket-fft, µs"], map(row, (128, 1024, 4096)))
