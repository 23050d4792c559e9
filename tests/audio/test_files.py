import csv
import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.audio.files import AudioFile, CutOffError
from dlsm_live.audio.folders import find_audio
from dlsm_live.errors import DlsmError
from tests.helpers import CODECS, DEADLINE, RATE, read_audio, sound, write_audio


def test_every_sample_format_is_read_and_rifx_is_refused_by_name(shared):
    with (shared / "formats" / "manifest.csv").open() as manifest:
        rows = {shared / "formats" / row["path"]: row for row in csv.DictReader(manifest)}
    assert find_audio(shared / "formats") == sorted(rows)
    for path, row in rows.items():
        if "RIFX" in row["what"]:
            with pytest.raises(DlsmError, match="RIFX"):
                AudioFile(path)
            continue
        with AudioFile(path) as audio:
            samples = np.concatenate(list(audio.blocks()))
        assert (audio.rate, samples.shape[1]) == (int(row["rate"]), int(row["channels"])), path
        assert np.abs(samples).max() < 2, path
        if row["frames"] and path.suffix != ".mp3":  # The manifest's MP3 lengths are estimates.
            assert len(samples) == int(row["frames"]), path


@pytest.mark.parametrize(
    ("codec", "step"),
    [("pcm_u8", 2**-7), ("pcm_s16le", 2**-15), ("pcm_s24le", 2**-22), ("pcm_f64le", 0)],
)
def test_samples_keep_their_scale_and_channel(tmp_path, codec, step):
    samples = np.random.default_rng(0).uniform(-0.9, 0.9, (100_000, 3)).astype(np.float32)
    read = read_audio(write_audio(tmp_path / "a.wav", samples, codec=codec))
    assert read.dtype == np.float32
    np.testing.assert_allclose(read, samples, rtol=0, atol=step)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_cut_off_file_is_named_and_a_whole_one_is_not(tmp_path, suffix):
    path = write_audio(tmp_path / f"take{suffix}", sound("bass", 4, 48_000), 48_000)
    assert len(read_audio(path)) == pytest.approx(192_000, abs=2048)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(DlsmError, match=rf"take\{suffix}: .*cut off"):
        read_audio(path)


def test_a_cut_off_file_gives_what_it_has_first(tmp_path):
    path = write_audio(tmp_path / "a.wav", sound("flute", 2))
    os.truncate(path, path.stat().st_size - 2 * RATE)
    blocks = []
    with AudioFile(path) as audio, pytest.raises(CutOffError, match=r"1\.0 s"):
        blocks.extend(audio.blocks())
    assert sum(map(len, blocks)) == RATE


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000, 0])
def test_a_wav_whose_header_never_got_its_length_is_whole(tmp_path, size):
    path = write_audio(tmp_path / "a.wav", sound("flute", 1))
    data = bytearray(path.read_bytes())
    for at in (4, data.index(b"data") + 4):
        data[at : at + 4] = size.to_bytes(4, "little")
    path.write_bytes(data)
    assert len(read_audio(path)) == RATE


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:1,\nreal.mp3\n#EXT-X-ENDLIST\n"),
        ("list.wav", "ffconcat version 1.0\nfile real.mp3\n"),
        ("notes.mp3", "Tune the E string.\n" * 100),
    ],
)
def test_playlists_and_text_are_not_audio(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    write_audio("real.mp3", sound("flute", 1))
    (tmp_path / name).write_text(text)
    with pytest.raises(DlsmError, match=f"{name}: is not an audio file"):
        read_audio(name)


def test_64_bit_integers_are_refused_by_name(tmp_path):
    with pytest.raises(DlsmError, match="64-bit integer"):
        read_audio(write_audio(tmp_path / "a.wav", sound("flute", 1), codec="pcm_s64le"))


def test_a_name_is_never_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio("real.wav", sound("flute", 1))
    with pytest.raises(DlsmError, match="No such file"):
        AudioFile("file:real.wav")
    (tmp_path / "real.wav").rename("concat:take 1.wav")
    assert len(read_audio("concat:take 1.wav")) == RATE


def test_a_pipe_gives_its_audio_before_more_comes(tmp_path):
    data = write_audio(tmp_path / "a.wav", sound("flute", 3)).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    heard, in_time = threading.Event(), []

    def write():
        with pipe.open("wb", buffering=0) as file:
            file.write(data[: 4 * RATE])  # Two seconds: FFmpeg opens a WAV with its first 64 kB.
            in_time.append(heard.wait(DEADLINE / 4))
            file.write(data[4 * RATE :])

    threading.Thread(target=write, daemon=True).start()
    frames = 0
    with AudioFile(pipe) as audio:
        for block in audio.blocks():
            frames += len(block)
            if frames > 1.95 * RATE:
                heard.set()
    assert (frames, in_time) == (3 * RATE, [True])


@pytest.mark.parametrize("suffix", CODECS)
def test_damage_anywhere_gives_samples_or_a_named_error(tmp_path, suffix):
    path = write_audio(tmp_path / f"a{suffix}", sound("bass", 0.5, 16_000), 16_000)
    whole = path.read_bytes()
    place = st.integers(0, 120) | st.integers(0, len(whole) - 1)

    @given(st.dictionaries(place, st.integers(0, 255), min_size=1), st.none() | place)
    def check(changes, length):
        path.write_bytes(bytes(changes.get(at, byte) for at, byte in enumerate(whole))[:length])
        try:
            outcome = read_audio(path).dtype.name
        except DlsmError as error:
            outcome = str(error).partition(": ")[0]
        assert outcome in ("float32", str(path))

    check()


def test_a_folder_gives_its_audio_and_none_of_its_litter(tmp_path):
    audio = ["Flûte/été.WAV", "a.Mp3", "camera/00001.MTS", "deep/er/b.flac", "memo.weba"]
    litter = [".DS_Store", "._x.wav", "__MACOSX/a.wav", ".Trash/c.wav", "Thumbs.db"]
    litter += ["deep/@eaDir/b.flac/x.mp3", "System Volume Information/a.wav", "$RECYCLE.BIN/a.wav"]
    for name in [*audio, *litter, "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    skipped = []
    assert find_audio(tmp_path, skipped) == [tmp_path / name for name in audio]
    assert skipped == [tmp_path / "notes.txt"]
