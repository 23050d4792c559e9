"""A model with fewer liquids."""

from dataclasses import replace

import numpy as np

from dlsm_live.model.parts import Layer, Model


def first_liquids(model: Model, count: int) -> Model:
    """Its first `count` liquids, which fire and vote just as they did among the rest."""
    old, layout = model.liquids, model.layout
    neurons = old.leak[:count].size
    taps, synapses = old.tap_neuron < neurons, old.synapse_to < neurons
    liquids = replace(
        old,
        leak=old.leak[:count],
        bias=old.bias[:count],
        tap_channel=old.tap_channel[taps],
        tap_neuron=old.tap_neuron[taps],
        tap_weights=old.tap_weights[taps],
        synapse_from=old.synapse_from[synapses],
        synapse_to=old.synapse_to[synapses],
        synapse_weights=old.synapse_weights[synapses],
    )

    def first(layer: Layer) -> Layer:
        return Layer._make(values[:count] for values in layer)

    inputs = model.readouts.inputs[:count]
    # In a state, the activations follow the spike rates, of which there are now fewer.
    gap = np.int32(layout.neurons - neurons) * (inputs >= layout.activations)
    readouts = replace(
        model.readouts,
        inputs=inputs - gap,
        centre=model.readouts.centre[:count],
        gain=model.readouts.gain[:count],
        hidden=first(model.readouts.hidden),
        context=first(model.readouts.context),
        output_weights=model.readouts.output_weights[:count],
        output_bias=model.readouts.output_bias[:count],
    )
    feed = model.feed and model.feed._replace(
        drive=first(model.feed.drive),
        slow=first(model.feed.slow),
        slow_fade=model.feed.slow_fade[:count],
    )
    memory = model.memory and model.memory._replace(
        states=np.ascontiguousarray(model.memory.states[:, : layout.channels + neurons])
    )
    return replace(model, liquids=liquids, readouts=readouts, feed=feed, memory=memory)
