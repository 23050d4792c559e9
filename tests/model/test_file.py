import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live import Classifier
from dlsm_live.errors import DlsmError
from dlsm_live.model.arrays import to_arrays
from dlsm_live.model.file import load_model, save_model
from tests.helpers import ROOT, error_line, run_cli, sound, write_audio

PAPER = ROOT / "models/paper.npz"


def heard(model):
    return Classifier(model, run="0", start_time=0).process(sound("flute", 1.5))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_saved_model_comes_back_whole(name, tmp_path):
    save_model(tmp_path / "copy", load_model(name))
    copy, original = (to_arrays(load_model(each)) for each in (tmp_path / "copy", name))
    assert list(copy) == list(original)
    assert all(np.array_equal(copy[key], original[key]) for key in original)
    assert heard(tmp_path / "copy") == heard(name)
    assert (tmp_path / "copy").stat().st_size < 6_000_000


def test_an_interrupted_save_leaves_the_old_model(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    path.write_bytes(PAPER.read_bytes())

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_model(path, load_model("default"))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == PAPER.read_bytes()


def test_saving_keeps_a_private_model_private(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(PAPER.read_bytes())
    path.chmod(0o600)
    load_model("default").save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert "other" in load_model(path).labels


@pytest.mark.parametrize("version", [1, 2, 3])
def test_saving_replaces_no_archive_that_only_has_a_format_version(version, tmp_path):
    np.savez(path := tmp_path / "results.npz", format_version=version, results=np.ones(3))
    before = path.read_bytes()
    with pytest.raises(DlsmError, match="is not a model"):
        load_model("paper").save(path)
    assert path.read_bytes() == before


def with_only_a_long_frame(spec):
    text = spec.tobytes().replace(b'"long_frame_size":0', b'"long_frame_size":8192')
    return np.frombuffer(text, np.uint8)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("format_version", lambda version: version + 2, "upgrade"),
        ("synapse_to", lambda index: index + 3200, "synapse_to is out of range"),
        ("tap_neuron", lambda index: index - 1, "tap_neuron is out of range"),
        ("inputs", lambda index: index * 2, "inputs is out of range"),
        ("leak", lambda values: values * np.nan, "bad leak"),
        ("hidden_weights", lambda values: values[:, 1:], "bad shape"),
        ("gain", lambda values: values.astype(object), "damaged"),
        ("spec", lambda text: text[:-1], "damaged"),
        ("spec", with_only_a_long_frame, "a long frame needs a short one"),
    ],
)
def test_a_bad_part_is_refused(name, change, cause, tmp_path):
    with np.load(PAPER) as archive:
        np.savez(tmp_path / "bad.npz", **{**archive, name: change(archive[name])})
    with pytest.raises(DlsmError, match=cause):
        load_model(tmp_path / "bad.npz")


@given(where=st.floats(0, 0.999), cut=st.booleans())
def test_damaged_bytes_are_refused_or_harmless(tmp_path_factory, where, cut):
    content, path = bytearray(PAPER.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.npz"
    at = int(where * len(content))
    content[at] ^= 0xFF
    path.write_bytes(content[:at] if cut else content)
    try:
        model = load_model(path)
    except DlsmError:
        return
    assert heard(model) == heard("paper")


def test_a_foreign_file_gets_one_line(tmp_path):
    np.savez(tmp_path / "foreign.npz", weights=np.ones(3))
    clip = write_audio(tmp_path / "clip.wav", sound("flute", 1))
    for model in (tmp_path / "foreign.npz", clip):
        assert "not a dlsm-live model" in error_line(run_cli("classify", clip, "--model", model))
