import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.engine.features import voices
from dlsm_live.engine.features.pitch import LOWEST_HZ, PITCHES, STEPS_PER_OCTAVE
from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, VOICE_CHANNELS, VOICES

MODEL = load_model("default")
TIME = np.arange(3 * SNAPSHOT_SAMPLES) / RATE
SAWTOOTH = 1 / np.arange(1, 11)


def note(midi, levels=SAWTOOTH):
    hertz = 440 * 2 ** ((midi - 69) / 12)
    partials = [(n * hertz, level) for n, level in enumerate(levels, 1) if n * hertz < 9000]
    return np.float32(sum(0.05 * a * np.sin(2 * np.pi * f * TIME + f) for f, a in partials))


def channels_of(samples):
    stepper = Stepper(MODEL)
    list(stepper.snapshots(samples))
    return stepper.channels


def voice_at(midi, samples):
    """The channels of the first voice within half a semitone, or None."""
    rows = channels_of(samples)[-VOICES * VOICE_CHANNELS :].reshape(VOICES, -1)
    hertz = LOWEST_HZ * 2 ** (rows[:, -1] * PITCHES / STEPS_PER_OCTAVE)
    return next(iter(rows[abs(69 + 12 * np.log2(hertz / 440) - midi) <= 0.5]), None)


def test_soft_players_below_and_above_a_chord_mostly_keep_their_voices():
    rng, found = np.random.default_rng(0), []
    for low, middle, high in rng.integers([28, 48, 72], [46, 61, 91], (40, 3)):
        chord = note(middle) + note(middle + 4) + note(middle + 7)
        band = chord + 0.5 * note(low) + 0.5 * note(high, [1, 0.4, 0.15])
        found.append([voice_at(midi, band) is not None for midi in (low, high)])
    assert np.mean(found, axis=0).min() > 0.6


def test_a_voice_reports_its_own_harmonics():
    levels = 10 ** (np.array([0, -30, -6, -36, -12, -18]) / 20)
    heard = voice_at(70, note(70, levels) + 0.3 * note(37, [1, 0.5, 0.2]))[voices.LEVEL :][:6]
    np.testing.assert_allclose((heard - 1) * 60, 20 * np.log10(levels), atol=1)


@given(midi=st.integers(23, 90), halvings=st.integers(1, 8))
def test_the_first_voice_does_not_depend_on_the_level(midi, halvings):
    samples = note(midi) + np.random.default_rng(midi).normal(0, 0.002, len(TIME)).astype("f")
    soft, loud = (
        channels_of(samples / 2**h)[: (1 - VOICES) * VOICE_CHANNELS] for h in (halvings, 0)
    )
    np.testing.assert_allclose(soft, loud, atol=0.02)
