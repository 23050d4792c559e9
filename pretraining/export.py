"""From a tuned network to the two bundled models, which differ only in their last layer."""

import numpy as np
import torch
from torch import Tensor

from dlsm_live.model.events import EventSpec
from dlsm_live.model.parts import (
    WHOLE_CHANNELS,
    Feed,
    Floats,
    Layer,
    Model,
    Readouts,
    Spec,
    VotingSpec,
)
from pretraining.corpus import CLASSES, LABELS
from pretraining.front_end import FRONT_END, fed_liquids
from pretraining.library import CHANNEL_STEPS
from pretraining.network import (
    FAVOUR,
    HEAD_SIZES,
    LIQUIDS,
    MEAN_TICKS,
    NEURONS,
    RATE_GAIN,
    VOICE_UNITS,
    Network,
)

EVENTS = EventSpec("snapshot", 0.7, rise=0.3, rising=2, end=0.2, hold_seconds=0.55, overlap=True)


def _values(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy().copy()


def _layer(weights: Tensor, bias: Tensor) -> Layer:
    return Layer.rounded(_values(weights), _values(bias))


def _first_layer(weights: Tensor, bias: Tensor, centre: Tensor, gain: Tensor) -> Layer:
    """It takes the channels as they are."""
    weights = weights * gain
    return _layer(weights.T[None] * CHANNEL_STEPS, (bias - weights @ centre)[None])


def _feed(network: Network) -> Feed:
    centre, gain = (each.tensor_split([WHOLE_CHANNELS]) for each in (network.centre, network.gain))
    factor, bias = (each.tensor_split([VOICE_UNITS]) for each in network.code.folded())
    drive_factor, drive_bias = network.current.folded()
    drive = network.drive.weight * network.hears * drive_factor[:, None]
    fade = network.slow_fade()
    synapses = network.synapses.stacked()[0] * (1 - fade[:, None]) / MEAN_TICKS
    return Feed(
        _first_layer(network.voice_in.weight, network.voice_in.bias, centre[1], gain[1]),
        _layer(network.voice_out.weight.T[None] * factor[0], bias[0][None]),
        _first_layer(network.whole.weight * factor[1][:, None], bias[1], centre[0], gain[0]),
        _layer(
            drive.view(LIQUIDS, NEURONS, -1).mT,
            drive_bias.view(LIQUIDS, NEURONS) + network.lost()[:, 0],
        ),
        _layer(synapses, 0 * fade),
        _values(fade),
    )


@torch.no_grad()
def to_model(network: Network, labels: tuple[str, ...]) -> Model:
    """`labels` is CLASSES or LABELS."""
    leading, present, label = np.split(np.arange(sum(HEAD_SIZES)), np.cumsum(HEAD_SIZES)[:-1])
    present = present.reshape(2, -1)[:, [CLASSES.index(name) for name in labels]]
    outputs = np.concatenate([label if labels == LABELS else leading, present.ravel()])
    weights, bias = network.output.stacked()
    ones = np.ones((LIQUIDS, NEURONS), np.float32)
    readouts = Readouts(
        "relu",
        np.arange(ones.size, dtype=np.int32).reshape(ones.shape),
        0 * ones,
        RATE_GAIN * ones,
        _layer(*network.hidden.stacked()),
        _layer(*network.context.stacked()),
        *(_values(each[..., outputs]) for each in (weights, bias + FAVOUR)),
    )
    spec = Spec(labels, FRONT_END, VotingSpec(), EVENTS)
    return Model(spec, fed_liquids(_values(network.leak)), readouts, feed=_feed(network))
