"""Makes a recording sound like another instrument of its kind, or like another player."""

import numpy as np

from dlsm_live.model.parts import Floats
from dlsm_live.scenes.acoustics import (
    SECONDS,
    Random,
    from_db,
    log_uniform,
    low_pass,
    restore,
    transform,
)
from dlsm_live.scenes.synthesis.partials import STEP, Curve, timeline, wander

_TIME = timeline()


def _follow(curve: Curve) -> Floats:
    """A value for every sample, from one for every point of the timeline."""
    return np.interp(SECONDS, _TIME[: len(curve), 0], curve).astype(np.float32)


def _compress(rng: Random, samples: Floats) -> Floats:
    power: Curve = np.mean(samples.reshape(-1, STEP) ** 2, axis=1, dtype=np.float64)
    power = np.convolve(power, np.hanning(rng.integers(18, 80)), "same")
    power = power / (power.max() + 1e-20) + log_uniform(rng, 0.001, 0.03)
    return samples * _follow(power ** -rng.uniform(0.1, 0.45))


def _comb(rng: Random, samples: Floats) -> Floats:
    """As a second pickup or a nearby wall would, this weakens some partials and lifts others."""
    return samples + np.roll(samples, int(log_uniform(rng, 3, 120))) * rng.uniform(-0.9, 0.9)


def _darken(rng: Random, samples: Floats) -> Floats:
    tone_control = low_pass(log_uniform(rng, 400, 3000), int(rng.integers(1, 3)))
    return restore(transform(samples) * tone_control)


def _tremble(rng: Random, samples: Floats) -> Floats:
    """A tremolo of breath or bow, which moves the upper partials most."""
    lower = restore(transform(samples) * low_pass(log_uniform(rng, 400, 1500), 2))
    upper = (samples - lower) * from_db(rng.normal(0, 4))
    pulse = np.sin(_TIME * rng.uniform(25, 40) + rng.uniform(0, 7)) * rng.random() ** 2
    swell = _follow((pulse * (1 + 0.3 * wander(rng, 2, _TIME)) + 0.3 * wander(rng, 3, _TIME))[:, 0])
    return lower * np.exp(swell * rng.uniform(0, 0.2)) + upper * np.exp(
        swell * rng.uniform(0.1, 0.5)
    )


def vary(rng: Random, samples: Floats) -> Floats:
    """Every class gets the same effects, so that none becomes the mark of one."""
    for effect, chance in ((_tremble, 0.3), (_compress, 0.2), (_comb, 0.25), (_darken, 0.18)):
        if rng.random() < chance:
            samples = effect(rng, samples)
    return samples
