"""Installing and removing the systemd units."""

import os
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import dlsm_live
from dlsm_live.errors import DlsmError
from dlsm_live.model.bundled import bundled_folder

# ProtectHome and DynamicUser hide these from the system unit.
_HIDDEN_FOLDERS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_STATE = Path("/var/lib/dlsm-live")  # Of the system units: a link into /var/lib/private.


class Unit(NamedTuple):
    name: str
    settings_name: str
    load_settings: Callable[[Path, Mapping[str, Any]], object]
    has_secrets: bool = False


class Services:
    """The system's units, or the calling user's. Each step yields a line that says what it did."""

    def __init__(self, *, user: bool) -> None:
        self._user = user
        config = Path("/etc")
        if user:
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self._units = config / "systemd" / ("user" if user else "system")
        self._settings = config / "dlsm-live"
        self._secrets = self._settings / "secrets"
        self._scope = ["--user"] if user else []

    def unit_path(self, unit: Unit) -> Path:
        return self._units / f"{unit.name}.service"

    def unit_text(self, unit: Unit) -> str:
        template = _bundled(f"{unit.name}{'-user' if self._user else ''}.service").decode()
        # -P keeps the working folder, which for a user unit is the home, off the import path.
        program = f"{quoted(sys.executable)} -P -m dlsm_live"
        return template.replace("/usr/bin/env dlsm-live", program)

    def obstacle(self) -> str | None:
        """Why the service could not run this copy of the program."""
        needed = (sys.executable, sys.prefix, sys.base_prefix, dlsm_live.__file__)
        if self._user or not (path := next(filter(None, map(_out_of_reach, needed)), None)):
            return None
        return (
            f"a system service cannot read {path}; install the program and its Python under "
            "/opt/dlsm-live, as docs/service.md shows, or use `dlsm-live service install --user`"
        )

    def install(self, units: Sequence[Unit]) -> Iterator[str]:
        if obstacle := self.obstacle():
            raise DlsmError(obstacle)
        self._require_systemd()
        for unit in units:  # Before anything is written.
            if os.path.lexists(settings := self._settings / unit.settings_name):
                unit.load_settings(settings, {})
        for unit in units:
            yield from self._write_files(unit)
        self._systemctl("daemon-reload")
        for unit in units:
            self._systemctl("enable", unit=unit)
            yield f"starting {unit.name}; the first start takes a while"
            self._systemctl("restart", unit=unit)
            yield f"running and enabled: see `{self._command('systemctl', 'status', unit.name)}`"
        if self._user:
            yield "to start it at boot, before you log in: `loginctl enable-linger`"
        else:
            yield "it uses ALSA directly; on a desktop, uninstall it and install with --user"

    def uninstall(self, units: Sequence[Unit]) -> Iterator[str]:
        installed = [unit for unit in units if self.unit_path(unit).exists()]
        if not installed:
            yield f"not installed: there is no {self.unit_path(units[0])}"
            return
        self._require_systemd()
        for unit in installed:
            yield from self._remove(unit)
        with suppress(OSError):  # Keys and models stay.
            self._settings.rmdir()
        if not self._user and _STATE.is_dir() and not any(self._units.glob("dlsm-live*.service")):
            try:
                _STATE.resolve().rmdir()
                _STATE.unlink(missing_ok=True)
            except OSError:
                yield f"kept the history and the clips in {_STATE}/"

    def _write_files(self, unit: Unit) -> Iterator[str]:
        if os.path.lexists(settings := self._settings / unit.settings_name):
            yield f"kept the settings in {settings}"
        else:
            _write(settings, _bundled(unit.settings_name))
            yield f"wrote the settings to {settings}"
        if unit.has_secrets and not self._user:
            self._secrets.mkdir(0o700, exist_ok=True)
        _write(self.unit_path(unit), self.unit_text(unit).encode())
        yield f"wrote the unit to {self.unit_path(unit)}"

    def _remove(self, unit: Unit) -> Iterator[str]:
        self._systemctl("disable", "--now", unit=unit)
        for tidying in (("clean", "--what=cache"), ("reset-failed",)):
            with suppress(DlsmError):  # There may be nothing to tidy.
                self._systemctl(*tidying, unit=unit)
        self.unit_path(unit).unlink()
        self._systemctl("daemon-reload")
        yield f"stopped the service and removed {self.unit_path(unit)}"
        if unit.has_secrets:
            with suppress(OSError):
                self._secrets.rmdir()
        settings = self._settings / unit.settings_name
        if settings.exists() and settings.read_bytes() != _bundled(unit.settings_name):
            yield f"kept your settings in {settings}"
        else:
            settings.unlink(missing_ok=True)

    def _require_systemd(self) -> None:
        if not self._user and os.geteuid() != 0:
            raise DlsmError("the system unit needs root: use sudo, or --user for a user unit")
        try:
            self._systemctl("show", "--property=Version")
        except (FileNotFoundError, DlsmError) as error:
            whose = "your login session's" if self._user else "this machine's"
            raise DlsmError(
                f"cannot reach {whose} systemd ({error}); `dlsm-live run` works without it"
            ) from None

    def _systemctl(self, *arguments: str, unit: Unit | None = None) -> None:
        command = ["systemctl", *self._scope, *arguments, *([unit.name] if unit else [])]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = result.stderr.strip().partition("\n")[0]
            advice = f" See `{self._command('journalctl', '-e', '-u', unit.name)}`." if unit else ""
            raise DlsmError(cause + advice)

    def _command(self, program: str, *arguments: str) -> str:
        return " ".join([program, *self._scope, *arguments])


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


def _bundled(name: str) -> bytes:
    return (bundled_folder("systemd") / name).read_bytes()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: systemd takes an empty unit for a masked one."""
    unfinished = path.with_name(f".{path.name}.part")
    mask = os.umask(0o022)  # The service's user must read it, however strict root's own mask is.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise DlsmError(f"cannot write {path}: {error.strerror}") from None
    finally:
        os.umask(mask)
