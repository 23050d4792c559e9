import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.model.parts import RATE
from dlsm_live.scenes import acoustics
from dlsm_live.scenes.acoustics import HERTZ, LENGTH, SECONDS, restore, transform
from dlsm_live.scenes.effects import distort, vary
from dlsm_live.scenes.music import invent_music, line
from dlsm_live.scenes.phrases import Manner, drum_pattern, phrase, sampled_line
from dlsm_live.scenes.staging import SNAPSHOTS, Player, Scene, regardless, stage
from dlsm_live.scenes.synthesis.band import INSTRUMENTS
from dlsm_live.scenes.synthesis.everyday import EVERYDAY
from dlsm_live.scenes.truth import UNKNOWN, truth_of

seeded = st.integers(0, 2**32).map(np.random.default_rng)


def pitch_of(samples):
    return 69 + 12 * np.log2(HERTZ[abs(transform(samples)).argmax()] / 440)


def test_every_synthesiser_makes_an_audible_finite_scene():
    rng = np.random.default_rng(0)
    rooms = [acoustics.invent_room(rng) for _ in range(3)]
    for play in [play for _, play in INSTRUMENTS] + list(map(regardless, EVERYDAY)):
        for _ in range(3):
            assert 1e-4 < stage([Player("any", 1, play)], rooms, rng).samples.std() < 1


@given(seeded)
def test_a_room_does_not_wrap_round_to_the_start(rng):
    click = np.zeros(LENGTH, np.float32)
    click[-1] = 1
    for room in (acoustics.invent_room(rng), acoustics.room_of(acoustics.white(rng, 5 * RATE))):
        assert abs(restore(transform(click) * room)[:-1]).max() < 1e-4


def test_effects_change_the_sound_but_not_its_pitch():
    plain = sum(np.sin(2 * np.pi * 220 * n * SECONDS) / n for n in range(1, 9)) * np.exp(-SECONDS)
    varied = [vary(np.random.default_rng(seed), plain) for seed in range(40)]
    assert 20 < sum(samples is not plain for samples in varied) < 38
    for samples in [*varied, distort(np.random.default_rng(0), plain)]:
        assert samples.dtype == np.float32
        strongest = HERTZ[abs(transform(samples)).argmax()]
        assert abs(strongest - 220 * round(strongest / 220)) < 1


@given(seeded, st.sampled_from([0.0, 1.0]))
def test_players_of_one_music_keep_to_its_key(rng, chords):
    music = invent_music(rng)
    notes = [*line(rng, music, 28, 55, chords), *line(rng, music, 60, 90, chords)]
    assert {round(n.pitch - music.tuning - music.key) % 12 for n in notes} <= {0, 2, 4, 5, 7, 9, 11}
    assert all(0 <= n.start < n.start + n.length <= LENGTH for n in notes)


@given(seeded)
def test_a_sampler_plays_in_that_key_too(rng):
    pitches = np.float32([60, 67, 72])
    notes = [np.sin(SECONDS * (2 * np.pi * 440 * 2 ** ((p - 69) / 12))) for p in pitches]
    music = invent_music(rng)
    played = sampled_line(notes, pitches, Manner(vibrato=0, looped=0, slurs=0), rng, music)
    assert round(pitch_of(played) - music.tuning - music.key) % 12 in {0, 2, 4, 5, 7, 9, 11}


@given(seeded, st.integers(4352, 5 * RATE))
def test_any_recording_makes_a_finite_phrase(rng, length):
    recordings, music = [acoustics.white(rng, length)], invent_music(rng)
    for samples in (phrase(recordings, Manner(), rng, music), drum_pattern(recordings, rng, music)):
        assert samples.shape == (LENGTH,)
        assert np.isfinite(samples).all()


def test_the_truth_follows_who_plays():
    powers = np.full((SNAPSHOTS, 2), 1e-12, np.float32)
    powers[2:, 0], powers[6:8, 1] = 1, 9
    scene = Scene(np.zeros(0), powers, 100 * powers.sum(axis=1))
    leading, present = truth_of(scene, [1, 0], 3, other=2)
    assert present[:, 0, 1].tolist() == [0, 0] + [1] * 8
    assert present[:, 0, 0].tolist() == [0] * 6 + [1, 1, 0, 0]
    assert present[:, 1, 0].tolist() == [0] * 6 + [UNKNOWN, 1, 1, 1]
    assert leading[:, 0].argmax(axis=1).tolist() == [2, 2, 1, 1, 1, 1, 0, 0, 1, 1]
    assert leading[5, 1] == pytest.approx([0, 1, 0], abs=1e-6)
