import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from dlsm_live import Event, evaluate
from dlsm_live.evaluation.marking import Marker
from dlsm_live.evaluation.scoring import area_under_curve
from tests.helpers import RATE, sound, write_audio

shares = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1)


@given(shares, shares)
def test_the_area_is_scikit_learns(sounding, absent):
    truth = [1] * len(sounding) + [0] * len(absent)
    area = area_under_curve(np.float32(sounding), np.float32(absent))
    assert area == pytest.approx(roc_auc_score(truth, sounding + absent))


def test_presence_is_scored_against_every_label_of_a_recording():
    flute, bass = sound("flute"), sound("bass")
    report = evaluate([(flute, RATE, "flute"), (bass, RATE, "bass"), (flute, RATE, "flute+bass")])
    assert report.presence["flute"].windows == report.presence["bass"].windows == 32
    assert report.presence["flute"].recall > 0.9 > 0.1 > report.presence["flute"].false_rate
    assert report.presence["flute"].auc > 0.95
    assert report.presence["bass"].recall == pytest.approx(0.5, abs=0.1)  # its label was untrue
    assert (report.classes["bass+flute"].recordings_right, report.false_events) == (1, 0)


def test_overlapping_events_are_false_only_for_classes_that_do_not_sound():
    marker = Marker(["bass", "flute"], [], start=0)
    marker.hear(sound("flute"), RATE)
    common = {"source": "", "run": "", "seq": 0, "time": 0, "duration": 0}
    marker.add(
        [
            Event(offset=offset, label=label, state=state, id=label, **common)
            for offset, state in ((0.4, "start"), (3, "end"))
            for label in ("bass", "horn", "flute")
        ]
    )
    assert marker.marks().false_events == 1


def test_samples_score_as_their_file_does(tmp_path):
    samples = np.stack([sound("bass", rate=48_000)] * 2, axis=1)
    write_audio(tmp_path / "bass/a.wav", samples, 48_000, codec="pcm_f32le")
    assert evaluate([(samples, 48_000, "Bass")]) == evaluate(tmp_path)


def test_a_recording_that_cannot_be_used_is_a_warning():
    with pytest.warns(UserWarning, match="recording 1: is too short") as warned:
        report = evaluate([(sound("bass"), RATE, "bass"), (np.zeros(9), RATE, "flute")])
    assert (list(report.classes), warned[0].filename) == (["bass"], __file__)
