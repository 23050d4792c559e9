import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.engine.features.pitch import LOWEST_HZ, PITCHES, STEPS_PER_OCTAVE
from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES
from tests.helpers import ROOT

MODEL = load_model(ROOT / "tests/released/default.npz")
QUICK, ALL = MODEL.spec.front_end.quick_channels, MODEL.spec.front_end.channels
TIME = np.arange(5 * SNAPSHOT_SAMPLES) / RATE


def note(hertz, lowest=1):
    partials = [n for n in range(lowest, 12) if n * hertz < 9000]
    return np.float32(sum(0.1 / n * np.sin(2 * np.pi * n * hertz * TIME) for n in partials))


def last_state(samples):
    stepper = Stepper(MODEL)
    return [stepper.state[:ALL].copy() for _ in stepper.snapshots(samples)][-1]


def pitch_of(channels):
    """In Hz, from the summary that ends a frame's channels."""
    voiced, _, voiced_pitch = channels[-8:-5]
    return LOWEST_HZ * 2 ** (voiced_pitch / voiced * PITCHES / STEPS_PER_OCTAVE)


@given(midi=st.integers(23, 90), lowest=st.integers(1, 2))
def test_the_long_frame_finds_any_pitch_even_without_its_fundamental(midi, lowest):
    hertz = 440 * 2 ** ((midi - 69) / 12)
    assert pitch_of(last_state(note(hertz, lowest))) == pytest.approx(hertz, rel=0.03)


def test_the_short_frames_follow_a_new_note_within_one_snapshot():
    samples = np.concatenate([note(262), note(392)[:SNAPSHOT_SAMPLES]])
    stepper = Stepper(MODEL)
    list(stepper.snapshots(samples[: -SNAPSHOT_SAMPLES // 2]))
    assert pitch_of(stepper.channels[:QUICK]) == pytest.approx(392, rel=0.03)
    assert pitch_of(stepper.channels) == pytest.approx(262, rel=0.03)


@given(midi=st.integers(23, 90), halvings=st.integers(1, 8))
def test_no_channel_depends_on_the_level(midi, halvings):
    samples = note(440 * 2 ** ((midi - 69) / 12))
    samples += np.random.default_rng(midi).normal(0, 0.002, len(TIME)).astype(np.float32)
    np.testing.assert_allclose(last_state(samples / 2**halvings), last_state(samples), atol=0.02)
