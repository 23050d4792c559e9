"""The pretrained path from a frame's channels to the current into each neuron."""

from typing import NamedTuple

from dlsm_live.engine.kernels.dense import (
    LINEAR,
    apply_layer,
    apply_to_voices,
    pairs_for,
    plan_layer,
)
from dlsm_live.engine.kernels.jit import kernel
from dlsm_live.engine.kernels.simd import (
    LANES,
    Floats,
    Integers,
    aligned,
    larger,
    load,
    store,
    zeros,
)
from dlsm_live.model.parts import BANDS, VOICE_CHANNELS, VOICES, WHOLE_CHANNELS, Feed


class Feeding(NamedTuple):
    """One stream's use of a feed."""

    feed: Feed
    whole: Floats  # views of the front end's channels
    voices: Floats
    hidden: Floats  # (voices, units)
    encoded: Floats  # (voices, units)
    code: Floats  # the largest of each encoded unit over the voices, then the whole sound's units
    slow: Floats  # the current from each neuron's slow synapses
    counted: Floats  # (liquids, neurons): the spikes of the frame
    charge: Floats  # (neurons of one liquid,)
    pairs: Integers


def plan_feed(feed: Feed) -> Feed:
    return Feed._make([*map(plan_layer, feed[:-1]), aligned(feed.slow_fade)])


def start_feeding(feed: Feed, channels: Floats) -> Feeding:
    return Feeding(
        feed,
        channels[BANDS : BANDS + WHOLE_CHANNELS],
        channels[BANDS + WHOLE_CHANNELS :].reshape(VOICES, VOICE_CHANNELS),
        zeros(VOICES, feed.voice_in.bias.size),
        zeros(VOICES, feed.voice_out.bias.size),
        zeros(feed.voice_out.bias.size + feed.whole.bias.size),
        zeros(feed.slow_fade.size),
        zeros(*feed.slow_fade.shape),
        zeros(feed.slow_fade.shape[1]),
        pairs_for(VOICES * 2 * max(layer.weights.shape[2] for layer in feed[:-1])),
    )


@kernel
def drive_neurons(feeding: Feeding, counts: Floats, steady: Floats) -> None:
    """Sets the current that holds for a frame's ticks."""
    feed, hidden, encoded, code = feeding.feed, feeding.hidden, feeding.encoded, feeding.code
    apply_to_voices(feed.voice_in, feeding.voices, hidden, feeding.pairs)
    apply_to_voices(feed.voice_out, hidden, encoded, feeding.pairs)
    width = encoded.shape[1]
    for at in range(0, width, LANES):
        strongest = load(encoded, at)
        for voice in range(1, VOICES):
            strongest = larger(strongest, load(encoded, voice * width + at))
        store(code, at, strongest)
    apply_layer(feed.whole, 0, feeding.whole, code[width:], 0.0, feeding.pairs)
    apply_layer(feed.drive, 0, code, steady, LINEAR, feeding.pairs)
    for at in range(0, len(steady), LANES):
        store(steady, at, load(steady, at) + load(feeding.slow, at))
        store(feeding.counted, at, load(counts, at))


@kernel
def charge_synapses(feeding: Feeding, counts: Floats) -> None:
    """Passes the frame's spikes through each liquid's slow synapses."""
    feed, slow, counted, charge = feeding.feed, feeding.slow, feeding.counted, feeding.charge
    for at in range(0, len(slow), LANES):
        store(counted, at, load(counts, at) - load(counted, at))
    for liquid in range(len(counted)):
        apply_layer(feed.slow, liquid, counted[liquid], charge, LINEAR, feeding.pairs)
        for unit in range(0, len(charge), LANES):
            at = liquid * len(charge) + unit
            faded = load(slow, at) * load(feed.slow_fade, at) + 1e-20  # never a denormal
            store(slow, at, faded + load(charge, unit))
