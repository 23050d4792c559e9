"""The method in plain NumPy, written for reading. The kernels must agree with it."""

import numpy as np

HOP, RATE, SNAPSHOT_TICKS = 128, 22_050, 34


def paper_bands(samples):
    """(ticks, 64): each tick's spectrum, in the 60 dB under a peak that falls by 10 dB a second."""
    pole, filtered = 1 - 2 * np.pi * 10 / RATE, np.zeros(len(samples))
    for index in range(1, len(samples)):
        filtered[index] = pole * filtered[index - 1] + samples[index] - samples[index - 1]
    ticks = filtered[: len(samples) // HOP * HOP].reshape(-1, HOP)
    magnitudes = abs(np.fft.rfft(ticks * np.hanning(HOP + 1)[:-1]))[:, 1:]
    peak, fall = 0, 10 ** (-10 / 20 * HOP / RATE)
    for row in magnitudes:
        peak = max(peak * fall, row.max())
        row /= peak
    return np.clip(1 + 20 * np.log10(magnitudes) / 60, 0, 1)


def run_liquids(liquids, channels):
    """Yields the spikes and the activations after each row of `channels`."""
    leak, lanes = liquids.leak.ravel(), np.arange(16)
    activation, spikes = np.zeros(leak.size, np.float32), np.zeros(leak.size, bool)
    ready = np.zeros(leak.size, int)
    for tick, row in enumerate(channels):
        # Five weights of 0.2 just reach the threshold, so the order of the sum can decide a spike.
        activation = leak * activation
        arriving = liquids.synapse_weights * spikes[liquids.synapse_from]
        np.add.at(activation, liquids.synapse_to, arriving)
        taps = row[liquids.tap_channel[:, None] + lanes] * liquids.tap_weights
        np.add.at(activation, liquids.tap_neuron[:, None] + lanes, taps)
        activation += liquids.bias.ravel()
        spikes = (activation >= 1) & (ready <= tick)
        activation[spikes], ready[spikes] = 0, tick + liquids.refractory_ticks + 1
        yield spikes, activation


def paper_beliefs(readouts, state):
    """(liquids, classes): each read-out's sigmoid outputs, scaled to sum to 1."""
    weights, scale, bias = readouts.hidden
    hidden = 1 / (
        1
        + np.exp(
            -np.float64(np.einsum("li,liu->lu", state[readouts.inputs], weights) * scale + bias)
        )
    )
    drive = np.einsum("lu,luc->lc", hidden, readouts.output_weights) + readouts.output_bias
    outputs = 1 / (1 + np.exp(-drive))
    return outputs / outputs.sum(axis=1, keepdims=True)


def majority(choices, labels):
    counts = np.bincount(choices, minlength=len(labels))
    return labels[counts.argmax()] if np.sum(counts == counts.max()) == 1 else "undecided"
