import numpy as np
import pytest

from dlsm_live.audio.conversion import Converter
from tests.helpers import RATE, to_mono


def converted_tone(hertz, rate):
    tone = np.sin(2 * np.pi * hertz * np.arange(2 * rate) / rate)
    samples = Converter(rate, RATE).convert(tone)
    assert abs(len(samples) - 2 * RATE) <= 1
    return abs(np.fft.rfft(samples[RATE // 2 : RATE // 2 + RATE])) * 2 / RATE


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 44_101, 48_000, 96_000, 192_000])
def test_a_tone_keeps_its_pitch_and_level(rate):
    for hertz in (31, 440, min(rate // 3, 7600)):
        spectrum = converted_tone(hertz, rate)
        assert spectrum[hertz] == pytest.approx(1, abs=0.01)
        assert np.delete(spectrum, hertz).max() < 1e-3


@pytest.mark.parametrize("rate", [44_100, 48_000, 192_000])
def test_what_is_too_high_does_not_fold_down(rate):
    assert converted_tone(14_500, rate).max() < 1e-3


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_no_sample_is_held_back(rate):
    converter = Converter(rate, RATE)
    assert len(converter.convert(np.zeros(converter.frames_for(4352) - 1))) < 4352
    assert len(Converter(rate, RATE).convert(np.zeros(converter.frames_for(4352)))) >= 4352


def test_every_sample_type_has_full_scale_at_one():
    for block in (np.int16([-32768]), np.int32([-(2**31)]), np.uint8([0]), [[-2.0, 0.0]]):
        assert to_mono(block).tolist() == [-1]
    assert to_mono([[np.nan, 1], [np.inf, -np.inf]]).tolist() == [0.5, 0]
