"""The shipped units, installed by our command, under a real systemd."""

import json
import re
import shlex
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
ASK_HUB = """
import base64, sys, urllib.request as web
path, *body = sys.argv[1:]
headers = {"Authorization": "Basic " + base64.b64encode(b":sesame").decode()}
data, method = (body[0].encode(), "PUT") if body else (None, "GET")
request = web.Request("http://127.0.0.1:5758" + path, data, headers, method=method)
print(web.urlopen(request).read().decode())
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
    assert "modprobe@snd.service" in {*show("Wants").split()} & {*show("After").split()}
    box.output("systemd-analyze verify --recursive-errors=no /etc/systemd/system/dlsm-live.service")
    wait_until(lambda: hears_flute(box))
    assert re.fullmatch("listening to 'default'.*5757; hearing flute", show("StatusText"))
    assert journal() == ["listening to 'default'; publishing on tcp://127.0.0.1:5757"]

    first = show("MainPID")
    box.path(SETTINGS).write_text("nmae = 'typo'")
    assert "failed" in box.run("systemctl reload dlsm-live").stderr
    assert "unknown setting 'nmae'" in wait_until(lambda: journal("-p err"))[0]
    wait_until(lambda: "not reloaded" in show("StatusText"))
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
    assert not box.output("find /etc/systemd /var/cache /var/lib /run -name 'dlsm-live*'")


@pytest.mark.slow
def test_the_hub_marks_the_daemons_private_clips_without_its_group(box):
    def ask(path, *body):
        return json.loads(box.output(shlex.join(["python", "-c", ASK_HUB, path, *body])))

    clips = "clips = '/var/lib/dlsm-live/clips'\n"
    password = "password_file = '/run/credentials/dlsm-live-hub.service/secrets_page'"
    box.output(f"rm -f {SETTINGS}; dlsm-live service install --hub")
    box.output("echo sesame > /etc/dlsm-live/secrets/page")
    box.path("/etc/dlsm-live/hub.toml").write_text(clips + password)
    box.path(SETTINGS).write_text(clips)
    box.output("systemctl restart dlsm-live-hub; systemctl reload dlsm-live")
    wait_until(lambda: box.output("systemctl status dlsm-live").count("hearing flute"))
    box.output("systemctl restart dlsm-live")  # Ends the event, and changes the files' group.
    name = wait_until(lambda: ask("/api/clips")["clips"])[0]["name"]
    assert ask(f"/api/clips/{name}/mark", '{"label": "other"}') == {"label": "other"}
    folder = "/var/lib/dlsm-live/clips"
    assert box.output(f"stat -c %a {folder}/{name} {folder}/marked/other/{name}") == "600\n600"

    hub, daemon = (
        box.output(f"systemctl show --value -p MainPID {unit}")
        for unit in ("dlsm-live-hub", "dlsm-live")
    )
    (hub_user, hub_group), (user, group) = (
        box.output(f"stat -c '%u %g' /proc/{pid}").split() for pid in (hub, daemon)
    )
    assert (hub_user == user != "0", hub_group != group) == (True, True)

    box.output("dlsm-live service uninstall --hub; systemctl is-active dlsm-live")
    assert "kept the history and the clips" in box.output("dlsm-live service uninstall")
    box.output(f"test -s {folder}/{name}; test -s /etc/dlsm-live/secrets/page")
    assert not box.output("find /etc/systemd -name 'dlsm-live*'")


@pytest.mark.slow
def test_the_user_service_runs_from_a_home_and_leaves_nothing_behind(box):
    box.output(USER_SESSION)
    box.output("cp -r /opt/app /home/bob/venv")
    bob = (
        "setpriv --reuid=bob --regid=bob --clear-groups env HOME=/home/bob XDG_RUNTIME_DIR=/run/bob"
    )
    service = f"{bob} /home/bob/venv/bin/python -m dlsm_live service"
    assert "needs root" in error_line(box.run(f"{bob} dlsm-live service install"))
    assert "enable-linger" in box.output(f"{service} install --user --hub")
    assert box.output(f"{bob} systemctl --user is-enabled dlsm-live") == "enabled"
    wait_until(lambda: hears_flute(box))
    box.output(f"{bob} systemctl --user reload dlsm-live")  # Ends the event.
    wait_until(lambda: "flute" in box.output(f"{bob} dlsm-live history --json"))
    box.path("/home/bob/.config/dlsm-live/settings.toml").write_text("nmae = 'typo'")
    assert box.run(f"{bob} systemctl --user reload dlsm-live").returncode
    box.path("/home/bob/.config/dlsm-live/settings.toml").unlink()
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


def test_the_shipped_units_verify_and_the_system_ones_are_hardened(tmp_path):
    need("systemd-analyze")
    analyse = {"capture_output": True, "text": True}
    for unit in UNITS.glob("*.service"):
        result = subprocess.run(
            ["systemd-analyze", "verify", "--recursive-errors=no", unit], **analyse
        )
        assert (result.returncode, result.stderr) == (0, "")
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=20"]
    for name in ("dlsm-live.service", "dlsm-live-hub.service"):
        result = subprocess.run([*security, UNITS / name], **analyse)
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
