"""A real systemd in private namespaces, with this program installed read-only in /opt/app."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import numpy
import pytest

from tests.helpers import DEADLINE, ROOT
from tests.tools.sound_servers import TOOLS, need

PYTHON = f"python{sysconfig.get_python_version()}"


class Box:
    def __init__(self, pid):
        self.pid = pid

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def command(self, script):
        shell = ["env", "-i", "PATH=/opt/app/bin:/usr/bin:/usr/sbin", "sh", "-ec", script]
        return ["nsenter", "--all", f"--target={self.pid}", *shell]

    def run(self, script):
        return subprocess.run(
            self.command(script), capture_output=True, text=True, timeout=5 * DEADLINE
        )

    def output(self, script):
        result = self.run(script)
        assert result.returncode == 0, result.stderr + self.run("journalctl -n 30").stdout
        return result.stdout.strip()


def _install(app):
    """Lay the program out as pip would in a virtual environment, with our libraries."""
    (app / "bin").mkdir()
    (app / "bin/python").symlink_to(f"/opt/python/bin/{PYTHON}")
    (app / "pyvenv.cfg").write_text("home = /opt/python/bin\n")
    packages = app / "lib" / PYTHON / "site-packages"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "dlsm_live", packages / "dlsm_live", ignore=skip)
    for folder in ("models", "systemd"):
        shutil.copytree(ROOT / folder, packages / "dlsm_live" / folder)
    (packages / "libraries.pth").write_text("/opt/libraries\n")
    (app / "bin/dlsm-live").write_text(
        "#!/opt/app/bin/python\nimport dlsm_live.cli.main as m\nm.main()"
    )
    (app / "bin/dlsm-live").chmod(0o755)
    shutil.copy(TOOLS / "virtual-mic", app / "bin")
    subprocess.run(["chmod", "-R", "a+rX", app], check=True)


@contextmanager
def systemd_box(app):
    need("systemctl", "nsenter", "dbus-daemon", "ip", "pulseaudio")
    if os.geteuid():
        pytest.skip("needs root")
    _install(app)
    env = os.environ | {
        "BOX_APP": str(app),
        "BOX_LIBRARIES": str(Path(numpy.__file__).parents[1]),
        "BOX_PYTHON": os.path.realpath(sys.base_prefix),
    }
    command = [TOOLS / "systemd-box", "sh", "-c", "ip link set lo up; echo up; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as script:
        assert script.stdout.readline() == "up\n"
        yield Box(_first_child(_first_child(script.pid)))  # systemd-box > unshare > systemd


def _first_child(pid):
    return int(subprocess.check_output(["pgrep", "--oldest", f"--parent={pid}"]))
