import pytest

from dlsm_live.cli.commands.hub import command
from dlsm_live.errors import UsageError
from dlsm_live.hub.settings import Settings, default_history, load_settings, read_password


def test_every_flag_is_a_key():
    assert {flag.name for flag in command.params} == {"config", *Settings.__struct_fields__}


def test_a_file_is_read_from_its_own_folder_and_flags_win(tmp_path):
    file = tmp_path / "hub.toml"
    file.write_text('history = "h.sqlite"\nmqtt = "mqtts://Broker/"\nosc = "desk:1"\n')
    settings = load_settings(file, {"osc": "[::1]:9000"})
    assert settings.history_path == tmp_path / "h.sqlite"
    assert (settings.broker, settings.osc_address) == (("broker", 8883), ("::1", 9000))


def test_the_history_is_in_the_state_folder(monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    assert str(default_history()) == "/state/dlsm-live/history.sqlite"
    monkeypatch.setenv("STATE_DIRECTORY", "/unit:/second")
    assert str(default_history()) == "/unit/history.sqlite"


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ({"http": "0.0.0.0:5758"}, "--password-file"),
        ({"host": ["hub.example.org"]}, "--password-file"),
        ({"http": "5758"}, "HOST:PORT"),
        ({"osc": "desk:99999"}, "HOST:PORT"),
        ({"mqtt": "http://broker"}, "mqtt://HOST"),
        ({"mqtt": "mqtt://me:hunter2@broker"}, "--mqtt-password-file"),
        ({"mqtt": "mqtt://broker", "mqtt_ca": "ca.pem"}, "mqtts://"),
        ({"mqtt": "mqtt://broker", "mqtt_password_file": "secret"}, "--mqtt-user"),
    ],
)
def test_a_mistake_gets_its_remedy_and_no_password_is_repeated(flags, remedy):
    with pytest.raises(UsageError, match=remedy) as refusal:
        load_settings(None, flags)
    assert "hunter2" not in str(refusal.value)


def test_a_password_is_the_same_however_it_was_saved(tmp_path):
    file = tmp_path / "password"
    for saved in ("süß 1", "süß 1\n", "\ufeffsüß 1\r\n\r\n"):
        file.write_bytes(saved.encode())
        assert read_password(str(file)) == "süß 1"
    file.write_text("\n")
    with pytest.raises(UsageError, match="one line"):
        read_password(str(file))
