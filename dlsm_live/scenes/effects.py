"""Makes a recording sound like another instrument of its kind, or like another player."""

import numpy as np

from dlsm_live.engine.kernels.jit import entry_point
from dlsm_live.model.parts import RATE, Floats
from dlsm_live.scenes.acoustics import Random, from_db, log_uniform, rms
from dlsm_live.scenes.synthesis.partials import STEP, Curve, timeline, wander

_TIME = timeline()
_RAMP = np.arange(STEP, dtype=np.float32) / STEP
_LOW, _HIGH = (0.0, 0.0, 1.0), (1.0, -1.0, -1.0)


@entry_point
def _resonate(
    samples: Floats, hertz: float, damping: float, mix: tuple[float, float, float]
) -> Floats:
    """A state-variable filter. `mix` weighs its input, its band and its low output."""
    turn = np.tan(np.pi * min(hertz, 0.45 * RATE) / RATE)
    gain, first, second = 1 / (1 + turn * (turn + damping)), 0.0, 0.0
    filtered = np.empty_like(samples)
    for at in range(len(samples)):
        band = gain * first + gain * turn * (samples[at] + 1e-20 - second)
        low = second + turn * band
        first, second = 2 * band - first, 2 * low - second
        filtered[at] = mix[0] * samples[at] + mix[1] * damping * band + mix[2] * low
    return filtered


def _follow(curve: Curve) -> Floats:
    """A value for every sample, from one for every point of the timeline."""
    points = np.append(curve, curve[-1])[: len(_TIME), None].astype(np.float32)
    return np.add(points[:-1], np.diff(points, axis=0) * _RAMP, dtype=np.float32).ravel()


def compress(rng: Random, samples: Floats) -> Floats:
    power: Curve = np.mean(samples.reshape(-1, STEP) ** 2, axis=1, dtype=np.float64)
    power = np.convolve(power, np.hanning(rng.integers(18, 80)), "same")
    power = power / (power.max() + 1e-20) + log_uniform(rng, 0.001, 0.03)
    return samples * _follow(power ** -rng.uniform(0.1, 0.45))


def _comb(rng: Random, samples: Floats) -> Floats:
    """As a second pickup or a nearby wall would, this weakens some partials and lifts others."""
    delay = int(log_uniform(rng, 3, 120))
    return samples + np.pad(samples[:-delay], (delay, 0)) * rng.uniform(-0.9, 0.9)


def _darken(rng: Random, samples: Floats) -> Floats:
    return _resonate(samples, log_uniform(rng, 500, 4000), rng.uniform(1.2, 4), _LOW)


def _equalise(rng: Random, samples: Floats) -> Floats:
    for _ in range(2):
        lift = from_db(rng.normal(0, 5)) - 1
        hertz, width = log_uniform(rng, 80, 5000), rng.uniform(0.4, 2)
        samples = _resonate(samples, hertz, width, (1.0, lift, 0.0))
    return samples


def _tremble(rng: Random, samples: Floats) -> Floats:
    """A tremolo of breath or bow, which moves the upper partials most."""
    lower = _resonate(samples, log_uniform(rng, 400, 1500), 2.0, (0.0, 0.5, 1.0))
    upper = (samples - lower) * from_db(rng.normal(0, 4))
    pulse = np.sin(_TIME * rng.uniform(25, 40) + rng.uniform(0, 7)) * rng.random() ** 2
    swell = (pulse * (1 + 0.3 * wander(rng, 2, _TIME)) + 0.3 * wander(rng, 3, _TIME))[:, 0]
    slight, strong = np.exp(swell * rng.uniform(0, 0.2)), np.exp(swell * rng.uniform(0.1, 0.5))
    return lower * _follow(slight) + upper * _follow(strong)


def vary(rng: Random, samples: Floats) -> Floats:
    """Every class gets the same effects, so that none becomes the mark of one."""
    chances = (_tremble, 0.3), (compress, 0.2), (_comb, 0.25), (_darken, 0.12), (_equalise, 0.4)
    for effect, chance in chances:
        if rng.random() < chance:
            samples = effect(rng, samples)
    return samples


def distort(rng: Random, samples: Floats) -> Floats:
    """A guitar amplifier turned up, and its loudspeaker."""
    tight = _resonate(samples, log_uniform(rng, 80, 600), 2.0, _HIGH)
    lean = np.float32(rng.uniform(0, 0.4))
    driven = np.tanh(tight * (log_uniform(rng, 1.5, 40) / rms(tight)) + lean) - np.tanh(lean)
    driven = _resonate(driven, log_uniform(rng, 2500, 5000), 1.0, _LOW)
    return _resonate(driven, log_uniform(rng, 70, 140), 1.0, _HIGH)
