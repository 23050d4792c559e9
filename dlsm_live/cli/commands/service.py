"""`dlsm-live service`: the systemd units."""

from collections.abc import Iterable

import click

from dlsm_live.cli.display.terminal import printable, warn
from dlsm_live.service.install import Services, Unit
lazy from dlsm_live.hub.settings import load_settings as load_hub_settings
lazy from dlsm_live.service.reloading import ask_for_reload
lazy from dlsm_live.service.settings import load_settings

DAEMON = Unit("dlsm-live", "settings.toml", lambda *given: load_settings(*given))
HUB = Unit("dlsm-live-hub", "hub.toml", lambda *given: load_hub_settings(*given), has_secrets=True)

user_option = click.option(
    "--user", is_flag=True, help="The user unit, for a desktop with PipeWire or PulseAudio."
)


@click.group()
def command() -> None:
    """Install or remove the systemd service.

    The system unit suits a machine with ALSA alone. On a desktop, use --user.
    """


@command.command()
@user_option
@click.option("--hub", is_flag=True, help="Install the hub's unit too.")
@click.option("--dry-run", is_flag=True, help="Print the unit, and change nothing.")
def install(user: bool, hub: bool, dry_run: bool) -> None:
    """Write the unit and, unless they exist, the settings; then enable and start the service."""
    services, units = Services(user=user), [DAEMON, HUB] if hub else [DAEMON]
    if not dry_run:
        return _narrate(services.install(units))
    print("\n".join(map(services.unit_text, units)), end="")
    if obstacle := services.obstacle():
        warn(obstacle)


@command.command()
@user_option
@click.option("--hub", is_flag=True, help="Remove only the hub's unit.")
@click.option("--dry-run", is_flag=True, help="Say what it would do, and change nothing.")
def uninstall(user: bool, hub: bool, dry_run: bool) -> None:
    """Stop the service and the hub, and remove them.

    Settings that you have changed, the history and the clips stay.
    """
    services, units = Services(user=user), [HUB] if hub else [DAEMON, HUB]
    if not dry_run:
        return _narrate(services.uninstall(units))
    paths = list(map(services.unit_path, units))
    _narrate(f"would stop and remove {path}" for path in paths if path.exists() or path == paths[0])


@command.command(hidden=True)
@click.argument("pid", type=click.IntRange(min=1))
def reload(pid: int) -> int:
    """The unit's ExecReload. Fails if the daemon refuses the settings; its log says why."""
    return 0 if ask_for_reload(pid) else 1


def _narrate(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
