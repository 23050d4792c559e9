"""Tells playing from the pauses in a recording, for training and for scoring alike."""

import numpy as np

from dlsm_live.model.parts import Floats

STEP_SECONDS = 0.05
_ABOVE_NOISE = 3.0
_BELOW_PEAK = 10 ** (np.array([-28, -12]) / 10)


def playing_power(powers: Floats) -> float:
    """The least power that counts as playing, given that of each STEP_SECONDS."""
    ordered = np.sort(powers)
    peak = ordered[-min(3, len(ordered))]  # the very greatest may be a knock on the microphone
    noise = ordered[len(ordered) // 20]
    return float(np.clip(_ABOVE_NOISE * noise, *((peak or ordered[-1]) * _BELOW_PEAK)))
