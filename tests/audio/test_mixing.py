"""The mix holds no less than its best channel, whatever the other inputs carry."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live import Classifier
from dlsm_live.audio.conversion import Converter
from tests.helpers import RATE, sound, to_mono

SECONDS = 4
SETTLED = slice(RATE // 2, None)
TIME = np.arange(SECONDS * RATE) / RATE


def at_level(samples, level_db):
    return samples * 10 ** (level_db / 20) / samples.std(axis=0)


def idle_inputs(kind, count, level_db):
    noise = np.random.default_rng(0).normal(size=(len(TIME), count))
    if kind == "pink":
        hertz = np.fft.rfftfreq(len(TIME), 1 / RATE)[:, None]
        noise = np.fft.irfft(np.fft.rfft(noise, axis=0) / np.sqrt(np.maximum(hertz, 20)), axis=0)
    elif kind == "hum":
        noise = noise / 30 + np.sin(2 * np.pi * 50 * TIME)[:, None]
    noise = at_level(noise, level_db)
    return {"zeros": 0 * noise, "offset": noise + 0.1}.get(kind, noise)


def parts_db(channels, *sounds):
    """The gain of each sound in the mix, and the level of all else, in dB."""
    mix, sounds = to_mono(channels)[SETTLED], np.column_stack(sounds)[SETTLED]
    powers, rest = [], []
    # Piece by piece, since a channel may be inverted at any time.
    for piece in np.array_split(np.arange(len(mix)), 14):
        gains = np.linalg.lstsq(sounds[piece], mix[piece] - mix.mean())[0]
        powers.append(gains**2 * sounds[piece].var(axis=0))
        rest.append((mix[piece] - sounds[piece] @ gains).var())
    gains_db = 10 * np.log10(np.mean(powers, axis=0) / sounds.var(axis=0))
    return *gains_db, 10 * np.log10(np.mean(rest) + 1e-20)


def labels(samples):
    return [m.label for m in Classifier().process(samples) if m.topic == "window"]


@pytest.mark.parametrize("gains", [(1, -1), (1, 1), (0.3, -1), (0, 1), (1, 0.5), (1, -1, 1, -1)])
@pytest.mark.parametrize("instrument", ["flute", "bass"])
def test_copies_of_a_sound_come_out_as_the_loudest(instrument, gains):
    played = sound(instrument)
    gain_db, rest_db = parts_db(np.outer(played, gains), played)
    assert gain_db == pytest.approx(0, abs=0.1)
    assert rest_db < 20 * np.log10(played.std()) - 25


def test_two_equal_channels_are_the_mono_sound_exactly():
    np.testing.assert_array_equal(to_mono(np.outer(sound("bass"), [1, 1])), to_mono(sound("bass")))


@pytest.mark.parametrize("kind", ["zeros", "hiss", "pink", "hum", "offset"])
@pytest.mark.parametrize("idle_db", [-75, -62])
@pytest.mark.parametrize("instrument", ["flute", "bass"])
def test_a_soft_instrument_is_as_clear_among_17_idle_inputs_as_beside_one(
    instrument, idle_db, kind
):
    played = at_level(sound(instrument), -50)
    channels = np.insert(idle_inputs(kind, 17, idle_db), 11, played, axis=1)
    gain_db, rest_db = parts_db(channels, played)
    assert gain_db == pytest.approx(0, abs=0.5)
    assert rest_db < idle_db + 1


@pytest.mark.parametrize("kind", ["hiss", "pink"])
def test_an_instrument_is_heard_among_inputs_whose_noise_is_as_loud(kind):
    played = at_level(sound("flute"), -50)
    gain_db, rest_db = parts_db(np.column_stack([idle_inputs(kind, 17, -50), played]), played)
    assert gain_db > -1
    assert rest_db < -58


@pytest.mark.parametrize("softer_db", [0, -15])
@pytest.mark.parametrize("idle", [0, 16])
def test_two_instruments_on_two_inputs_keep_their_levels(softer_db, idle):
    flute, bass = at_level(sound("flute"), -30 + softer_db), at_level(sound("bass"), -30)
    channels = np.column_stack([flute, idle_inputs("pink", idle, -70), bass])
    assert parts_db(channels, flute, bass)[:2] == pytest.approx((0, 0), abs=3)


def test_two_held_notes_are_both_heard():
    notes = [0.1 * np.sin(2 * np.pi * hertz * TIME) for hertz in (82, 880)]
    assert min(parts_db(np.column_stack(notes), *notes)[:2]) > -3.1


def test_a_balanced_pair_beside_a_louder_instrument_does_not_cancel():
    flute, bass = at_level(sound("flute"), -36), at_level(sound("bass"), -30)
    assert min(parts_db(np.column_stack([flute, bass, -flute]), flute, bass)[:2]) > -2


def test_the_labels_are_those_of_the_best_channel():
    played = at_level(sound("flute"), -50)
    for others in (-played, idle_inputs("hiss", 17, -70)):
        assert labels(np.column_stack([others, played])) == labels(played)


def test_idle_inputs_do_not_add_up():
    assert to_mono(idle_inputs("hum", 18, -65))[SETTLED].std() < 10 ** (-64 / 20)


@given(
    channels=st.integers(2, 5),
    rate=st.sampled_from([8000, RATE, 48_000]),
    cuts=st.lists(st.integers(0, 9000), max_size=30),
    seed=st.integers(0, 99),
)
def test_any_split_of_any_samples_gives_the_same_finite_mix(channels, rate, cuts, seed):
    random = np.random.default_rng(seed)
    levels = random.choice([0, 1e-30, 1e-4, 1, -1, 1e4, 1e30, np.nan], (9, channels))
    samples = random.normal(size=(9000, 1)) * np.repeat(levels, 1000, axis=0)
    whole, converter = Converter(rate, RATE).convert(samples), Converter(rate, RATE)
    pieces = [converter.convert(block) for block in np.split(samples, sorted(cuts))]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert np.isfinite(whole).all()
