import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.cli.commands.run import command
from dlsm_live.errors import UsageError
from dlsm_live.model.bundled import bundled_folder
from dlsm_live.service.settings import Settings, load_settings

SAMPLE = bundled_folder("systemd") / "settings.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "settings.toml", flags)

    return load


def test_every_flag_is_a_setting():
    flags = {option.name for option in command.params} - {"config", "verbose"}
    assert flags == {*Settings.__struct_fields__} - {"events"}


def test_the_sample_holds_the_defaults_and_its_examples_are_valid(load):
    assert load_settings(SAMPLE, {}) == Settings()
    assert load(re.sub(r"^#(?=[\w\[])", "", SAMPLE.read_text(), flags=re.M)).sample_rate == 48_000


def test_flags_beat_the_file_which_beats_the_defaults(load):
    settings = load('name = "file"\nchannel = 2\ndevice = "USB"', name="flag", input="-")
    assert settings == Settings(name="flag", channel=2, input="-")


def test_a_file_from_notepad_with_values_as_people_type_them(load):
    text = 'name = "Küche"\r\nchannel = "2"\r\ngate-db = "-50"\r\nbind = "ipc://x"\r\n'
    expected = Settings(name="Küche", channel=2, gate_db=-50, bind=("ipc://x",))
    assert load(text, "utf-8-sig") == expected
    assert load('channel = "Each"').channel == "each"


def test_a_raw_format_belongs_to_the_input(load):
    text = 'input = "-"\nraw = "S16_LE"\nsample_rate = 16000'
    assert load(text).replay == ("-", ("s16le", 16_000, 1))
    assert load(text, device="USB").replay == (None, None)


def test_paths_start_from_the_files_folder(load, tmp_path):
    settings = load('model = "mine.npz"\nkey = "/keys/a"\nallow = "clients"')
    assert (settings.model, settings.key) == (f"{tmp_path}/mine.npz", "/keys/a")
    assert settings.allow == (f"{tmp_path}/clients",)
    assert load('model = "paper"').model == "paper"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('devise = "USB"', "unknown setting 'devise'; did you mean 'device'"),
        ("[run]\nchannel = 1", "unknown setting 'run'"),
        ("\nmodel = paper", "line 2"),
        ("channel = 0", "channel must be a number from 1"),
        ("channel = true", "channel must be"),
        ("gate_db = nan", "gate_db must be -200 to 0"),
        ("gate_db = 60", "gate_db must be -200 to 0"),
        ("gate_db = -1\ngate-db = -2", "twice"),
        ("bind = []", "bind must be an endpoint"),
        ("bind = 5757", "bind must be an endpoint"),
        (r'model = "a\u0000"', "model must be"),
        ('unencrypted = "no"', "true or false"),
        ('device = "a"\ninput = "b"', "not both"),
        ('allow = "clients"', "needs both"),
        ('input = "-"\nraw = "wav"', "raw must be one of s16le"),
        ('input = "-"\nraw = "S24_LE"', "raw must be one of"),  # Padded to four bytes.
        ('input = "-"\nraw = "s16le"', "give --sample-rate"),
        ('raw = "s16le"\nsample_rate = 8000', "give --input too"),
        ("[events.flute]\nstart = 70", "events.flute.start must be over 0, and at most 1"),
        ("[events.flute]\nhold = 1\n", "unknown setting 'hold'"),
        ('[events.flute]\ndevice = "a"', "move it above the first"),
        ("[events]\nflute = false", "events.flute must be a .table. of start"),
        ("max_clips_mb = 0", "max_clips_mb must be"),
        pytest.param("#" * (2 << 20), "over 1 MB", id="huge"),
    ],
)
def test_a_mistake_is_named(load, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        load(text)


def test_another_encoding_is_named(load):
    with pytest.raises(UsageError, match="not UTF-8"):
        load('name = "x"', "utf-16")


@given(st.sampled_from(Settings.__struct_fields__), st.text() | st.integers().map(str))
def test_any_flag_is_either_taken_or_refused(key, value):
    with suppress(UsageError):
        assert getattr(load_settings(None, {key: value}), key) is not None
