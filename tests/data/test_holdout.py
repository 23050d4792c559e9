from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.data.excerpts import Excerpt, read_excerpts
from dlsm_live.data.holdout import doubts_about, hold_out
from dlsm_live.data.reading import LoadedRecording, load_recordings
from dlsm_live.data.recording import Recording
from dlsm_live.parallel import quietly
from tests.helpers import RATE, sound, write_audio


def loaded(label, group="", excerpts=1):
    """Each letter of the label is a class."""
    pieces = [Excerpt(0, 5.0 * index, np.zeros(5 * RATE)) for index in range(excerpts)]
    return LoadedRecording(Recording(Path(), tuple(label), group), pieces)


@given(
    files=st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "c", "ab", "bc"]),
            st.sampled_from(["", "x", "y"]),
            st.integers(1, 9),
        )
    ),
    seed=st.integers(0, 99),
)
def test_every_class_keeps_something_to_learn_from(files, seed):
    marked = hold_out([loaded(*file) for file in files], np.random.default_rng(seed))
    learnt = {n for m in marked for n in m.recording.labels if not all(map(m.is_held, m.excerpts))}
    assert learnt == {label for labels, _, _ in files for label in labels}


@pytest.mark.parametrize("seed", range(5))
def test_a_group_is_held_out_whole_and_from_every_class(seed):
    every = [loaded(label, group) for label in "ab" for group in "vwxyz" for _ in range(4)]
    marked = hold_out(every, np.random.default_rng(seed))
    held = [each.recording for each in marked if each.held_from == 0]
    assert len(held) == 8
    assert len({recording.group for recording in held}) == 1


def test_an_only_take_gives_up_its_end():
    marked = hold_out([loaded("a", excerpts=8), loaded("b")], np.random.default_rng(0))
    assert [each.held_from for each in marked] == [30, np.inf]
    assert [line.rpartition(": ")[2] for line in doubts_about(marked)] == ["b.", "a."]


def test_a_false_start_does_not_take_the_place_of_the_score():
    false_start = LoadedRecording(Recording(Path(), ("a",)), [Excerpt(0, 0, np.zeros(RATE // 2))])
    marked = hold_out([loaded("a", excerpts=8), false_start], np.random.default_rng(0))
    assert marked[0].held_from == 30


def test_a_rare_sound_is_found_in_minutes_of_room_noise(tmp_path):
    rng = np.random.default_rng(0)
    samples = np.tile(np.pad(sound("flute", 2), (30 * RATE, 8 * RATE)), 3)
    path = write_audio(tmp_path / "take.wav", samples + rng.normal(0, 0.002, len(samples)))
    excerpts = read_excerpts(path, rng, keep_pauses=False)
    assert sum(len(each.samples) for each in excerpts) / RATE == pytest.approx(6, abs=0.6)


def test_long_recordings_are_sampled_from_end_to_end(tmp_path):
    recordings = [
        Recording(write_audio(tmp_path / f"{name}.wav", sound(name, 10), repeat=repeat), (name,))
        for name, repeat in (("flute", 60), ("bass", 1))
    ]
    rng = np.random.default_rng(0)
    flute, bass = load_recordings(recordings, rng, quietly, pytest.fail, kept_samples=100 * RATE)
    assert 40 * RATE < flute.size <= 50 * RATE
    assert flute.excerpts[0].start < 200 < 400 < flute.excerpts[-1].start
    assert bass.size > 9 * RATE


def test_the_rooms_noise_in_a_pause_is_left_out(tmp_path):
    rng, note = np.random.default_rng(0), sound("flute", 2)
    samples = np.tile(np.pad(note, (0, 2 * RATE)), 3) + rng.normal(0, note.std() / 10, 12 * RATE)
    path = write_audio(tmp_path / "take.wav", samples)
    for keep_pauses, seconds in ((False, 6), (True, 12)):
        excerpts = read_excerpts(path, rng, keep_pauses=keep_pauses)
        assert sum(len(each.samples) for each in excerpts) / RATE == pytest.approx(seconds, abs=0.6)
