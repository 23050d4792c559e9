"""A real PipeWire with its session manager and its PulseAudio service, private to one test."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.helpers import RATE, started, wait_until
from tests.tools.sound_servers import SoundServer, need

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class PipeWire(SoundServer):
    @property
    def folder(self):
        return Path(self.env["XDG_RUNTIME_DIR"])


@contextmanager
def pipewire():
    """It has speakers, but no microphone until a test plugs one in."""
    need("pipewire", "pipewire-pulse", "wireplumber", "dbus-daemon", "pactl", "pacat")
    # Not in tmp_path: a socket's path must stay short.
    with tempfile.TemporaryDirectory(prefix="pw.", dir="/tmp") as name, ExitStack() as servers:
        folder = Path(name)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PULSE_", "PIPEWIRE_"))}
        env |= dict.fromkeys(("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), name)
        env |= {
            "PULSE_SERVER": f"unix:{name}/pulse/native",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={name}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={name}/bus",
            "ALSA_CONFIG_PATH": f"{name}/asound.conf",
            "JACK_NO_START_SERVER": "1",
            "JACK_DEFAULT_SERVER": folder.name,
        }
        (folder / "asound.conf").write_text("pcm.default { type pulse }\n")
        # No monitors, so that the machine's own sound cards and cameras are left alone.
        for part in ("main", "bluetooth"):
            (folder / f"wireplumber/{part}.lua.d").mkdir(parents=True)
        (folder / "wireplumber/bluetooth.lua.d/90-enable-all.lua").touch()
        (folder / "wireplumber/main.lua.d/89-no-hardware.lua").write_text(
            "for _, monitor in ipairs({alsa_monitor, v4l2_monitor, libcamera_monitor}) do\n"
            "  monitor.enable = function() end\nend\n"
        )
        bus = ["dbus-daemon", "--session", f"--address=unix:path={name}/bus"]
        for command, socket in [
            (bus, "bus"),
            (["pipewire"], "pipewire-0"),
            (["wireplumber"], "pipewire-0"),
            (["pipewire-pulse"], "pulse/native"),
        ]:
            servers.enter_context(started(command, env=env, **_QUIET))
            wait_until((folder / socket).exists)
        server = PipeWire(env, RATE)
        wait_until(lambda: "auto_null" in server.pactl("list", "short", "sources"))
        server.pactl("load-module", "module-null-sink", "sink_name=vmic")
        # Refused until the session manager has offered its settings.
        choose = ["pactl", "set-default-sink", "vmic"]
        wait_until(lambda: subprocess.run(choose, env=env, **_QUIET).returncode == 0)
        wait_until(lambda: server.pactl("get-default-source") == "vmic.monitor")
        yield server
