"""A sound that moves every channel, where the clip leaves the highest bands and pitches at rest."""

import numpy as np

RATE = 22_050


def sweep():
    """A bright tone that glides from 25 Hz to 3.2 kHz over faint noise, then the noise alone."""
    hertz = np.geomspace(25, 3200, 16 * RATE)
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    tone = sum(np.sin(n * phase) * (n * hertz < 10_500) / n**0.5 for n in range(1, 21))
    # Unlike default_rng, RandomState promises the same numbers for ever.
    noise = np.random.RandomState(0).standard_normal(18 * RATE)
    return np.float32(0.05 * np.r_[tone + 0.02 * noise[: len(tone)], noise[len(tone) :]])
