"""Installing and removing the systemd units."""

import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dlsm_live
from dlsm_live.errors import DlsmError
from dlsm_live.model.bundled import bundled_folder
from dlsm_live.service.settings import load_settings

UNIT = "dlsm-live.service"
# ProtectHome and DynamicUser hide these from the system unit.
_HIDDEN_FOLDERS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


class Service:
    """The system unit, or the calling user's. Each step yields a line that says what it did."""

    def __init__(self, *, user: bool) -> None:
        self._user = user
        config = Path("/etc")
        if user:
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.unit_path = config / "systemd" / ("user" if user else "system") / UNIT
        self._settings_path = config / "dlsm-live" / "settings.toml"
        self._scope = ["--user"] if user else []

    def unit_text(self) -> str:
        name = "dlsm-live-user.service" if self._user else UNIT
        template = (bundled_folder("systemd") / name).read_text()
        # -P keeps the working folder, which for a user unit is the home, off the import path.
        program = f"{quoted(sys.executable)} -P -m dlsm_live"
        return template.replace("/usr/bin/env dlsm-live", program)

    def obstacle(self) -> str | None:
        """Why the service could not run this copy of the program."""
        needed = (sys.executable, sys.prefix, sys.base_prefix, dlsm_live.__file__)
        if self._user or not (path := next(filter(None, map(_out_of_reach, needed)), None)):
            return None
        return (
            f"a system service cannot read {path}; install the program where it can, with "
            "`sudo /usr/bin/python3 -m venv /opt/dlsm-live && sudo /opt/dlsm-live/bin/pip install "
            ".` in the checkout, or use `dlsm-live service install --user`"
        )

    def install(self) -> Iterator[str]:
        if obstacle := self.obstacle():
            raise DlsmError(obstacle)
        self._require_systemd()
        if os.path.lexists(self._settings_path):
            load_settings(self._settings_path, {})
            yield f"kept the settings in {self._settings_path}"
        else:
            _write(self._settings_path, _sample_settings())
            yield f"wrote the settings to {self._settings_path}"
        _write(self.unit_path, self.unit_text().encode())
        yield f"wrote the unit to {self.unit_path}"
        self._systemctl("daemon-reload")
        self._systemctl("enable", UNIT)
        yield "starting it; the first start takes a while"
        self._systemctl("restart", UNIT)
        yield f"running and enabled: see `{self._command('systemctl', 'status')}`"
        if self._user:
            yield "to start it at boot, before you log in: `loginctl enable-linger`"
        else:
            yield "it uses ALSA directly; on a desktop, uninstall it and install with --user"

    def uninstall(self) -> Iterator[str]:
        if not self.unit_path.exists():
            yield f"not installed: there is no {self.unit_path}"
            return
        self._require_systemd()
        self._systemctl("disable", "--now", UNIT)
        for tidying in (("clean", "--what=cache"), ("reset-failed",)):
            with suppress(DlsmError):  # There may be nothing to tidy.
                self._systemctl(*tidying, UNIT)
        self.unit_path.unlink()
        self._systemctl("daemon-reload")
        yield f"stopped the service and removed {self.unit_path}"
        settings = self._settings_path
        if settings.exists() and settings.read_bytes() != _sample_settings():
            yield f"kept your settings in {settings}"
            return
        settings.unlink(missing_ok=True)
        with suppress(OSError):  # Keys and models stay.
            settings.parent.rmdir()

    def _require_systemd(self) -> None:
        if not self._user and os.geteuid() != 0:
            raise DlsmError("the system unit needs root: use sudo, or --user for a user unit")
        try:
            self._systemctl("show", "--property=Version", advise=False)
        except (FileNotFoundError, DlsmError) as error:
            whose = "your login session's" if self._user else "this machine's"
            raise DlsmError(
                f"cannot reach {whose} systemd ({error}); `dlsm-live run` works without it"
            ) from None

    def _systemctl(self, *arguments: str, advise: bool = True) -> None:
        command = ["systemctl", *self._scope, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = result.stderr.strip().partition("\n")[0]
            advice = f" See `{self._command('journalctl', '-e', '-u')}`." if advise else ""
            raise DlsmError(cause + advice)

    def _command(self, program: str, *arguments: str) -> str:
        return " ".join([program, *self._scope, *arguments, "dlsm-live"])


def quoted(path: str) -> str:
    """The program of an ExecStart line. systemd expands % there, and refuses some characters."""
    if not path.isprintable() or set(path) & set("\"'\\$"):
        raise DlsmError(f"systemd cannot run {path!r}; install under a plainer path")
    return '"{}"'.format(path.replace("%", "%%"))


def _out_of_reach(name: str) -> Path | None:
    for path in (Path(name), Path(name).resolve()):
        if any(path.is_relative_to(folder) for folder in _HIDDEN_FOLDERS):
            return path
        for part in (path, *path.parents):
            if not part.stat().st_mode & (stat.S_IXOTH if part.is_dir() else stat.S_IROTH):
                return part
    return None


def _sample_settings() -> bytes:
    return (bundled_folder("systemd") / "settings.toml").read_bytes()


def _write(path: Path, content: bytes) -> None:
    mask = os.umask(0o022)  # The service's user must read it, however strict root's own mask is.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    finally:
        os.umask(mask)
