"""The shipped units, installed by our command, under a real systemd."""

import json
import re
import subprocess

import pytest

from dlsm_live.errors import DlsmError
from dlsm_live.model.bundled import bundled_folder
from dlsm_live.service.install import quoted
from tests.helpers import error_line, run_cli, sound, wait_until, write_audio
from tests.tools.box import systemd_box
from tests.tools.sound_servers import need

UNITS = bundled_folder("systemd")
SETTINGS = "/etc/dlsm-live/settings.toml"
# A microphone that ALSA's default device reaches, at which a flute plays for ever.
MICROPHONE = """
mkdir /run/vmic; mount --bind "$VMIC_DIR" /run/vmic
chmod 755 /run/vmic
echo 'pcm.!default { type pulse server "unix:/run/vmic/native" }' > /etc/asound.conf
while :; do paplay /opt/app/flute.wav; done
"""
USER_SESSION = """
echo bob:x:54321:54321::/home/bob:/bin/sh >> /etc/passwd; echo bob:x:54321: >> /etc/group
install -d -o bob -m 700 /home/bob /run/bob
systemd-run --uid=bob -p Delegate=yes -p Type=notify -E XDG_RUNTIME_DIR=/run/bob \\
    /usr/lib/systemd/systemd --user
"""


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    app = tmp_path_factory.mktemp("app")
    write_audio(app / "flute.wav", sound("flute", 120))
    (app / "microphone").write_text(MICROPHONE)
    with systemd_box(app) as running:
        running.output("systemd-run -E HOME=/tmp /opt/app/bin/virtual-mic sh /opt/app/microphone")
        wait_until(running.path("/etc/asound.conf").exists)
        yield running


def hears_flute(box, source=None):
    lines = box.output("dlsm-live watch --json --topic window --count 8").splitlines()
    windows = [json.loads(line) for line in lines]
    return all(m["label"] == "flute" and source in (None, m["source"]) for m in windows)


@pytest.mark.slow
def test_the_life_of_the_system_service(box):
    def show(name):
        return box.output(f"systemctl show dlsm-live --value -p {name}")

    def journal(options=""):
        return box.output(f"journalctl -t dlsm-live -o cat {options}").splitlines()

    box.output("umask 077; dlsm-live service install")
    assert (show("ActiveState"), show("UnitFileState")) == ("active", "enabled")
    box.output("systemd-analyze verify --recursive-errors=no /etc/systemd/system/dlsm-live.service")
    wait_until(lambda: hears_flute(box))
    assert re.fullmatch("listening to 'default'.*5757; hearing flute", show("StatusText"))
    assert journal() == ["listening to 'default'; publishing on tcp://127.0.0.1:5757"]

    first = show("MainPID")
    box.path(SETTINGS).write_text("nmae = 'typo'")
    box.output("systemctl reload dlsm-live")
    assert "unknown setting 'nmae'" in wait_until(lambda: journal("-p err"))[0]
    box.path(SETTINGS).write_text("name = 'hall'")
    box.output("systemctl reload dlsm-live")
    wait_until(lambda: hears_flute(box, "hall"))
    assert (show("MainPID"), show("ActiveState")) == (first, "active")

    box.output(f"kill -STOP {first}")
    wait_until(lambda: show("NRestarts") == "1" and show("ActiveState") == "active")
    assert "Watchdog timeout" in box.output("journalctl -u dlsm-live")
    wait_until(lambda: hears_flute(box, "hall"))

    box.output("systemctl stop dlsm-live")
    assert (show("Result"), show("ExecMainStatus")) == ("success", "0")

    box.path(SETTINGS).write_text("channel = 0")
    assert box.run("systemctl start dlsm-live").returncode
    wait_until(lambda: show("ActiveState") == "failed")
    assert (show("ExecMainStatus"), show("SubState")) == ("2", "failed")
    assert "channel must be" in error_line(box.run("dlsm-live service install"), 2)

    box.path(SETTINGS).write_text("name = 'mine'")
    assert "kept the settings" in box.output("dlsm-live service install")
    assert "kept your settings" in box.output("dlsm-live service uninstall")
    assert box.path(SETTINGS).read_text() == "name = 'mine'"
    assert (show("LoadState"), show("ActiveState")) == ("not-found", "inactive")
    assert not box.output("find /etc/systemd /var/cache /run -name 'dlsm-live*'")


@pytest.mark.slow
def test_the_user_service_runs_from_a_home_and_leaves_nothing_behind(box):
    box.output(USER_SESSION)
    box.output("cp -r /opt/app /home/bob/venv")
    bob = (
        "setpriv --reuid=bob --regid=bob --clear-groups env HOME=/home/bob XDG_RUNTIME_DIR=/run/bob"
    )
    service = f"{bob} /home/bob/venv/bin/python -m dlsm_live service"
    assert "needs root" in error_line(box.run(f"{bob} dlsm-live service install"))
    assert "enable-linger" in box.output(f"{service} install --user")
    assert box.output(f"{bob} systemctl --user is-enabled dlsm-live") == "enabled"
    wait_until(lambda: hears_flute(box))
    box.output(f"{service} uninstall --user")
    assert not box.output("find /home/bob/.c* -name 'dlsm-live*'; pgrep -u bob python || true")


@pytest.mark.slow
def test_it_starts_from_a_read_only_install_with_no_home(box):
    nobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/nonexistent"
    lines = box.output(
        f"{nobody} dlsm-live run --bind tcp://127.0.0.1:5758 & "
        "dlsm-live watch tcp://127.0.0.1:5758 --json --topic event --count 1; kill $!; wait $!"
    )
    assert json.loads(lines)["label"] == "flute"


@pytest.mark.slow
def test_a_program_that_the_service_could_not_read_is_refused_with_a_remedy(box):
    box.output("mkdir /home/ann; cp -r /opt/app /home/ann/venv")
    line = error_line(box.run("/home/ann/venv/bin/python -m dlsm_live service install"))
    assert "cannot read /home/ann/venv" in line
    assert "/opt/dlsm-live" in line
    assert not box.path("/etc/systemd/system/dlsm-live.service").exists()


def test_the_shipped_units_verify_and_the_system_one_is_hardened(tmp_path):
    need("systemd-analyze")
    analyse = {"capture_output": True, "text": True}
    for unit in UNITS.glob("*.service"):
        result = subprocess.run(
            ["systemd-analyze", "verify", "--recursive-errors=no", unit], **analyse
        )
        assert (result.returncode, result.stderr) == (0, "")
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=20"]
    result = subprocess.run([*security, UNITS / "dlsm-live.service"], **analyse)
    assert result.returncode == 0, result.stdout


def test_a_dry_run_prints_the_unit_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    unit = run_cli("service", "install", "--user", "--dry-run", check=True).stdout
    assert re.search(r'^ExecStart="/.*python.*" -P -m dlsm_live run', unit, re.M)
    assert "WantedBy=default.target" in unit
    assert not list(tmp_path.iterdir())


def test_a_path_stays_a_path_in_a_unit():
    assert quoted("/opt/my 100%/python") == '"/opt/my 100%%/python"'
    with pytest.raises(DlsmError, match="plainer path"):
        quoted("/opt/x\nUser=root/python")
