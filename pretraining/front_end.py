"""The bundled models' front end, and the neurons that its feed drives."""

import numpy as np

from dlsm_live.learning.networks import blank_readouts
from dlsm_live.model.parts import (
    VOICE_CHANNELS,
    WHOLE_CHANNELS,
    Feed,
    Floats,
    FrontEndSpec,
    Layer,
    Liquids,
    Model,
    Spec,
    VotingSpec,
)

FRONT_END = FrontEndSpec(frame_size=1024, long_frame_size=4096, voices=True)


def fed_liquids(leak: Floats) -> Liquids:
    """Neurons with no input or synapse but the feed's."""
    none = np.zeros(0, np.int32)
    weights = np.zeros((0, 16), np.float32)
    return Liquids(0, leak, 0 * leak, none, none, weights, none, none, weights[:, 0], 1.0)


def deaf_model() -> Model:
    """The cheapest model that runs the front end."""

    def layer(inputs: int) -> Layer:
        return Layer.rounded(np.zeros((1, inputs, 64), np.float32), np.zeros((1, 64), np.float32))

    zeros = np.zeros((1, 64), np.float32)
    feed = Feed(*map(layer, (VOICE_CHANNELS, 64, WHOLE_CHANNELS, 128, 64)), zeros)
    spec = Spec(("a", "b"), FRONT_END, VotingSpec())
    return Model(spec, fed_liquids(zeros), blank_readouts(1, 2), feed=feed)
