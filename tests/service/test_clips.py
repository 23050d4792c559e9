"""Clips are cut by the events alone, so most of these tests write the events themselves."""

import errno
import os
import shutil
import subprocess
import threading
import wave

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlsm_live.errors import UsageError
from dlsm_live.service import clips as module
from dlsm_live.service.clip_folder import ClipFolder
from dlsm_live.service.clips import LEAD_SECONDS, Clips
from tests.fakes import event
from tests.helpers import RATE, read_audio, sound, wait_until
from tests.tools.daemons import daemon
from tests.tools.sound_servers import need

NOISE = np.random.default_rng(0).integers(-9000, 9000, (12 * RATE, 2), np.int16)


class Session:
    def __init__(self, folder, seconds=60, megabytes=500, owner="studio"):
        self.folder, self.clips, self.count = folder, Clips(), len(list(folder.glob("*")))
        self.clips.configure(ClipFolder(folder, owner, round(megabytes * 1e6)), seconds)

    def play(self, *spans, block=4000, channel=0, wait=False):
        """Each span is (label, start, end) in seconds. Returns their end events."""
        due, ends = [], []
        for label, *times in spans:
            self.count += 1
            fields = {"label": label, "id": f"run-{self.count}", "time": 1.8e9 + self.count}
            due += [
                event(state=state, offset=at, **fields)
                for state, at in zip(("start", "end"), times, strict=True)
            ]
        due.sort(key=lambda message: message.offset)
        self.clips.restart(RATE, 0.0)
        for first in range(0, len(NOISE), block):
            self.clips.hear(NOISE[first : first + block] / np.float32(32768))
            while due and due[0].offset * RATE <= first + block:
                ends += self.clips.marked([due.pop(0)], channel)
            if wait:
                self.clips.close()
        self.clips.close()
        return [message for message in ends if message.state == "end"]

    def samples(self, end):
        with wave.open(str(self.folder / end.clip)) as file:
            assert file.getparams()[:3] == (1, 2, RATE)
            return np.frombuffer(file.readframes(file.getnframes()), np.int16)

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())


@settings(max_examples=15, deadline=None)
@given(st.integers(500, 3 * RATE), st.integers(0, 6), st.integers(0, 6), st.integers(0, 1))
def test_overlapping_events_each_get_their_exact_sound(tmp_path_factory, block, one, two, channel):
    session = Session(tmp_path_factory.mktemp("clips"))
    spans = {"flute": (one, one + 4), "bass": (two, two + 1)}
    ends = session.play(*[(k, *span) for k, span in spans.items()], block=block, channel=channel)
    assert session.names() == sorted(end.clip for end in ends)
    for end in ends:
        start, stop = spans[end.label]
        first = int(max(0, start - LEAD_SECONDS) * RATE)
        assert np.array_equal(session.samples(end), NOISE[first : stop * RATE, channel])


def test_clips_are_private_and_a_label_stays_out_of_the_path(tmp_path):
    session = Session(tmp_path / "clips")
    (end,) = session.play(("../é <b>\n" + "x" * 300, 3, 4))
    assert session.names() == [end.clip]
    assert [p.stat().st_mode & 0o777 for p in tmp_path.rglob("*")] == [0o700, 0o600]
    assert len(read_audio(session.folder / end.clip)) == 3 * RATE


def test_a_long_event_is_cut_short_and_still_holds_its_start(tmp_path):
    session = Session(tmp_path, seconds=2)
    (end,) = session.play(("flute", 3, 11))
    assert np.array_equal(session.samples(end), NOISE[2 * RATE : 4 * RATE, 0])


def test_the_total_holds_across_runs_and_only_its_own_clips_are_deleted(tmp_path):
    (neighbours,) = Session(tmp_path, owner="hall").play(("bass", 3, 4))
    oldest, replaced = Session(tmp_path).play(("flute", 3, 4), ("flute", 5, 6))
    (tmp_path / "marked").mkdir()
    kept = [tmp_path / "marked" / oldest.clip, tmp_path / oldest.clip.replace("flute", "kept")]
    for path in kept:
        shutil.copy(tmp_path / oldest.clip, path)
    kept += [tmp_path / replaced.clip, tmp_path / "notes.wav", tmp_path / ".mine.part"]
    for path in kept[2:]:
        path.write_bytes(bytes(500_000))
    ends = Session(tmp_path, megabytes=0.3).play(*[("flute", at, at + 1) for at in (3, 5, 7, 9)])
    left = {*kept, tmp_path / neighbours.clip, *(tmp_path / end.clip for end in ends[2:])}
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == left


def test_one_event_cannot_pass_the_total(tmp_path):
    session = Session(tmp_path, megabytes=0.2)
    (end,) = session.play(("flute", 3, 11))
    assert 150_000 < (tmp_path / end.clip).stat().st_size <= 200_000


def test_an_unfinished_clip_is_swept_up_only_once_its_writer_is_gone(tmp_path):
    writer = ClipFolder(tmp_path, "studio", 10**6)
    writer.begin("20270101T000000Z-flute-a.wav")
    ClipFolder(tmp_path, "studio", 10**6).tidy()
    assert len(list(tmp_path.iterdir())) == 1
    writer._unfinished.popitem()[1].close()
    ClipFolder(tmp_path, "studio", 10**6).tidy()
    assert not list(tmp_path.iterdir())


@pytest.fixture
def small_disk(tmp_path):
    need("mount")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", tmp_path]).returncode:
        pytest.skip("needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_is_reported_once_and_clips_resume(small_disk, caplog):
    (small_disk / "ballast").write_bytes(bytes(230_000))
    session = Session(small_disk / "clips")
    ends = session.play(("flute", 3, 4), ("flute", 6, 7), wait=True)
    assert ([end.clip for end in ends], session.names()) == ([None, None], [])
    assert caplog.text.count(os.strerror(errno.ENOSPC)) == 1
    assert "No space" in session.clips.problem
    (small_disk / "ballast").unlink()
    shutil.rmtree(session.folder)
    (end,) = session.play(("flute", 3, 4))
    assert (session.names(), session.clips.problem) == ([end.clip], "")


def test_a_hung_disk_holds_up_nothing_and_fills_no_memory(tmp_path, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(ClipFolder, "append", lambda *_: released.wait())
    monkeypatch.setattr(module, "MAX_WAITING_BYTES", 300_000)
    monkeypatch.setattr(module, "CLOSING_SECONDS", 0)
    session = Session(tmp_path)
    try:
        (end,) = session.play(("flute", 3, 11))
    finally:
        released.set()
    assert (end.clip, "does not keep up" in session.clips.problem) == (None, True)
    wait_until(lambda: not session.names())


def test_a_folder_that_cannot_be_used_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="cannot keep clips in"):
        ClipFolder(tmp_path / "file", "studio", 10**6)


@pytest.mark.slow
def test_the_daemon_clips_each_channel_of_a_raw_pipe_up_to_the_very_end(tmp_path):
    quiet = np.zeros(3 * 48_000, np.float32)
    flute, bass = sound("flute", 3, 48_000), sound("bass", 3, 48_000)
    duet = np.column_stack([np.r_[quiet, flute, quiet], np.r_[quiet, quiet, bass]])
    raw = ("--input", "-", "--raw", "F32_LE", "--sample-rate", 48_000, "--channels", 2)
    options = ("--channel", "each", "--name", "a", "--clips", tmp_path, "--wait-for-subscriber")
    with daemon(*raw, *options, stdin=subprocess.PIPE) as live:
        live.process.stdin.buffer.write(duet.astype("<f4").tobytes())
        live.process.stdin.close()
        live.finish()
    ends = live.seen("event", state="end")
    assert [(m["source"], m["label"]) for m in ends] == [("a/1", "flute"), ("a/2", "bass")]
    assert {path.name for path in tmp_path.iterdir()} == {m["clip"] for m in ends}
    for end, played in zip(ends, (flute, bass), strict=True):
        clip = read_audio(tmp_path / end["clip"])
        assert np.sum(clip**2) / RATE == pytest.approx(np.sum(played**2) / 48_000, rel=0.03)
        assert not clip[: RATE // 5].any()
