"""Files and pipes as cameras, dying recorders and careless tools leave them."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.audio.files import AudioFile, CutOffError
from dlsm_live.audio.folders import SUFFIXES
from dlsm_live.audio.overrun import sound_in
from dlsm_live.audio.raw import FORMATS, Raw
from dlsm_live.errors import DlsmError
from tests.helpers import read_audio, write_audio

RATE = 48_000
LIST_CHUNK = b"LIST" + (2004).to_bytes(4, "little") + b"INFO" + b"loud text " * 200


def tone(hertz, seconds=2.0, rate=RATE):
    return np.float32(0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate))


def pitch(samples, rate=RATE):
    return np.abs(np.fft.rfft(samples[:, 0])).argmax() * rate / len(samples)


def write_tracks(path, codec, tracks, *, picture=None, default=None, rate=RATE):
    """A file with proper times, an audio track for each array, and perhaps moving pictures."""
    with av.open(path, "w") as output:
        video = picture and output.add_stream(picture, 25, width=64, height=48)
        streams = [output.add_stream(codec, rate, layout="mono") for _ in tracks]
        if default is not None:
            streams[default].disposition = Disposition.default
        for step in range(len(tracks[0]) * 25 // rate):
            if video:
                image = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))
                image.pts, image.time_base = step, Fraction(1, 25)
                output.mux(video.encode(image))
            for stream, track in zip(streams, tracks, strict=True):
                samples = track[None, step * rate // 25 : (step + 1) * rate // 25]
                frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = step * rate // 25
                output.mux(stream.encode(frame))
        for stream in output.streams:
            output.mux(stream.encode(None))
    return path


@contextmanager
def piped(data):
    reader, writer = os.pipe()

    def write():
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


def read_all(path, **options):
    with AudioFile(path, **options) as audio:
        return np.concatenate(list(audio.blocks()))


def read_piped(data, **options):
    with piped(data) as pipe:
        return read_all(pipe, **options)


def read_damaged(path):
    blocks = []
    with AudioFile(path) as audio, pytest.raises(CutOffError, match="cut off or damaged"):
        blocks.extend(audio.blocks())
    return np.concatenate(blocks)


@pytest.mark.parametrize(
    ("suffix", "codec", "picture"),
    [
        (".mts", "ac3", "libx264"),
        (".ts", "aac", "mpeg2video"),
        (".m4v", "aac", "mpeg4"),
        (".mov", "pcm_s16be", "mpeg4"),
        (".avi", "pcm_s16le", "mpeg4"),
        (".avi", "libmp3lame", "mpeg4"),
        (".mpg", "mp2", "mpeg1video"),
        (".flv", "aac", "flv"),
        (".mxf", "pcm_s16le", "mpeg2video"),
        (".webm", "libopus", "libvpx"),
        (".mka", "flac", None),
        (".ac3", "ac3", None),
        (".m4a", "aac", None),
        (".caf", "alac", None),
        (".wav", "adpcm_ima_wav", None),
        (".wav", "libmp3lame", None),
    ],
)
def test_what_cameras_and_browsers_write_is_read_also_from_a_pipe(tmp_path, suffix, codec, picture):
    path = write_tracks(tmp_path / f"clip{suffix}", codec, [tone(440, 6)], picture=picture)
    assert suffix in SUFFIXES
    for samples in (read_audio(path), read_piped(path.read_bytes())):
        assert len(samples) / RATE == pytest.approx(6, abs=0.1)
        assert pitch(samples) == pytest.approx(440, abs=1)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(("default", "hertz"), [(None, 200), (0, 200), (2, 800)])
def test_the_default_track_is_heard(tmp_path, suffix, default, hertz):
    tracks = [tone(200), tone(400), tone(800)]
    path = write_tracks(tmp_path / f"a{suffix}", "aac", tracks, picture="mpeg4", default=default)
    assert pitch(read_audio(path)) == pytest.approx(hertz, abs=1)


def test_a_live_pipe_says_why_it_cannot_read_an_index_at_the_end(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 20 * RATE)
    data = write_audio(tmp_path / "a.m4a", noise, RATE).read_bytes()
    with pytest.raises(DlsmError, match="index at its end"):
        read_piped(data, live=True)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        (".wav", "pcm_s16le"),
        (".wav", "pcm_s24le"),
        (".wav", "pcm_f32le"),
        (".w64", "pcm_s16le"),
        (".aiff", "pcm_s24be"),
        (".au", "pcm_s16be"),
        (".caf", "pcm_s16le"),
    ],
)
def test_sound_beyond_the_length_in_the_header_is_read(tmp_path, suffix, codec):
    path, samples = tmp_path / f"take{suffix}", np.column_stack([tone(440), tone(660)])
    early = write_audio(path, samples[:4800], RATE, codec).read_bytes()
    whole, expected = write_audio(path, samples, RATE, codec).read_bytes(), read_audio(path)
    path.write_bytes(early + whole[len(early) :])
    np.testing.assert_array_equal(read_audio(path), expected)
    if suffix == ".wav":
        np.testing.assert_array_equal(read_piped(path.read_bytes(), live=True), expected)


@pytest.mark.parametrize(
    "tail", [LIST_CHUNK, b"ID3\4\0" + bytes(5) + LIST_CHUNK, b"TAG" + b"Title".ljust(125, b"\0")]
)
@pytest.mark.parametrize(("codec", "frames"), [("pcm_s16le", 60_000), ("pcm_u8", 70_001)])
def test_what_follows_the_sound_is_not_sound(tmp_path, tail, codec, frames):
    path = write_audio(tmp_path / "a.wav", tone(440)[:frames], RATE, codec)
    path.write_bytes(path.read_bytes() + tail)
    assert len(read_audio(path)) == len(read_piped(path.read_bytes())) == frames


@given(st.integers(0, 40), st.integers(1, 200), st.sampled_from([b"", LIST_CHUNK[:99]]))
def test_a_header_that_is_sent_again_is_passed_over_however_the_bytes_arrive(frames, step, tail):
    header = b"RIFF\xff\xff\xff\x7fWAVEfmt \x10\0\0\0" + bytes(range(16)) + b"data"
    header += (6 * frames).to_bytes(4, "little")
    sound = bytes(128 + at % 101 for at in range(6 * frames))
    data = sound + header + sound + header + sound + tail
    pieces = (data[at : at + step] for at in range(0, len(data), step))
    heard = list(sound_in(pieces, 6, header))
    assert b"".join(heard) == 3 * sound
    assert all(len(piece) % 6 == 0 for piece in heard)


@pytest.mark.parametrize("suffix", [".mp3", ".aac", ".ogg", ".wav"])
@pytest.mark.parametrize(("first", "second"), [((1, -1), (1,)), ((1,), (1, -1))])
def test_joined_files_go_on_when_rate_and_channels_change(tmp_path, suffix, first, second):
    def part(hertz, rate, gains):
        path, samples = tmp_path / f"part{suffix}", np.outer(tone(hertz, 2, rate), gains)
        return write_audio(path, samples, rate, "aac" if suffix == ".aac" else None).read_bytes()

    path = tmp_path / f"joined{suffix}"
    path.write_bytes(part(440, RATE, first) + part(880, 24_000, second) + part(220, RATE, first))
    samples = read_audio(path)
    assert len(samples) / RATE == pytest.approx(6, abs=0.25)
    for start, hertz in ((0.5, 440), (2.5, 880), (4.5, 220)):
        second_of_it = samples[int(start * RATE) :][:RATE]
        assert pitch(second_of_it) == pytest.approx(hertz, abs=1)
        assert second_of_it.std() == pytest.approx(0.35, abs=0.04)
    assert len(read_piped(path.read_bytes(), live=True)) / RATE == pytest.approx(6, abs=0.25)


def test_a_pipe_goes_on_to_the_next_wav_after_a_long_one_with_tags(tmp_path):
    first = write_audio(tmp_path / "a.wav", tone(440, 12), RATE).read_bytes()
    second = write_audio(tmp_path / "b.wav", tone(880, 1, 24_000), 24_000).read_bytes()
    samples = read_piped(first + LIST_CHUNK + second, live=True)
    assert len(samples) == 13 * RATE
    assert pitch(samples[-RATE:]) == pytest.approx(880, abs=1)


@pytest.mark.parametrize(("suffix", "codec"), [(".ac3", "ac3"), (".mts", "ac3"), (".ts", "aac")])
def test_a_cameras_sound_goes_on_after_a_stretch_that_cannot_be_decoded(tmp_path, suffix, codec):
    samples = np.concatenate([tone(440, 4), tone(880, 2)])
    path = write_tracks(tmp_path / f"a{suffix}", codec, [samples])
    data = bytearray(path.read_bytes())
    stretch = slice(len(data) * 3 // 10, len(data) * 4 // 10)
    data[stretch] = bytes(len(data[stretch]))
    path.write_bytes(data)
    assert pitch(read_audio(path)[-RATE:]) == pytest.approx(880, abs=1)


def test_joined_flacs_of_two_rates_are_named(tmp_path):
    path = tmp_path / "joined.flac"
    parts = [write_audio(path, tone(440, 2, rate), rate).read_bytes() for rate in (RATE, 24_000)]
    path.write_bytes(b"".join(parts))
    assert len(read_damaged(path)) > 3 * RATE


@pytest.mark.parametrize(("suffix", "codec"), [(".opus", "libopus"), (".flac", "flac")])
@pytest.mark.parametrize("place", [0.15, 0.3, 0.5])
def test_damage_is_named_and_shifts_no_later_time(tmp_path, suffix, codec, place):
    samples = np.concatenate([tone(440, 4), np.zeros(RATE, np.float32), tone(880, 1)])
    path = write_tracks(tmp_path / f"a{suffix}", codec, [samples])
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at : at + 40] = bytes(40)
    path.write_bytes(data)
    heard = read_damaged(path)[:, 0]
    assert len(heard) / RATE == pytest.approx(6, abs=0.02)
    onset = np.flatnonzero(np.abs(heard[int(4.5 * RATE) :]) > 0.2)[0] / RATE + 4.5
    assert onset == pytest.approx(5, abs=0.02)


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".opus", "libopus"), (".au", "pcm_s16be"), (".wav", "pcm_s24le")]
)
@pytest.mark.parametrize("kept", [0.4, 0.55, 0.9])
def test_a_cut_is_named_wherever_it_falls(tmp_path, suffix, codec, kept):
    path = write_tracks(tmp_path / f"a{suffix}", codec, [tone(440, 4)])
    os.truncate(path, int(kept * path.stat().st_size))
    assert 0 < len(read_damaged(path)) < 4 * RATE


@pytest.mark.parametrize("name", FORMATS)
def test_raw_samples_are_read_in_the_stated_format(tmp_path, name):
    samples, path = np.column_stack([tone(440, 0.1), tone(660, 0.1)]), tmp_path / "take.raw"
    with av.open(path, "w", name) as output:
        stream = output.add_stream(f"pcm_{name}", RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), format="flt", layout="stereo")
        frame.sample_rate = RATE
        output.mux(stream.encode(frame))
    raw = Raw(name, RATE, 2)
    for heard in (read_all(path, raw=raw), read_piped(path.read_bytes(), raw=raw)):
        np.testing.assert_allclose(heard, samples, atol=0.02)
    with pytest.raises(DlsmError, match="give --raw"):
        read_audio(path)


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "seconds"), [(".mp3", 0), (".mp3", 1), (".flac", 1)])
def test_a_gigabyte_of_zeros_is_refused_in_little_memory(tmp_path, suffix, seconds):
    path = tmp_path / f"download{suffix}"
    write_audio(path, tone(440, seconds), RATE) if seconds else path.touch()
    os.truncate(path, 1 << 30)
    script = (
        "import sys; from dlsm_live.audio.files import AudioFile\n"
        "try: list(AudioFile(sys.argv[1]).blocks())\n"
        "finally: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "cut off" in result.stderr.splitlines()[-1]
    assert int(result.stdout) < 250_000
