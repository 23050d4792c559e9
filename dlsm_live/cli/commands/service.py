"""`dlsm-live service`: the systemd units."""

from collections.abc import Iterable

import click

from dlsm_live.cli.display.terminal import printable, warn
lazy from dlsm_live.service.install import Service
lazy from dlsm_live.service.reloading import ask_for_reload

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
@click.option("--dry-run", is_flag=True, help="Print the unit, and change nothing.")
def install(user: bool, dry_run: bool) -> None:
    """Write the unit and, unless they exist, the settings; then enable and start the service."""
    service = Service(user=user)
    if not dry_run:
        return _narrate(service.install())
    print(service.unit_text(), end="")
    if obstacle := service.obstacle():
        warn(obstacle)


@command.command()
@user_option
@click.option("--dry-run", is_flag=True, help="Say what it would do, and change nothing.")
def uninstall(user: bool, dry_run: bool) -> None:
    """Stop the service and remove it. Settings that you have changed stay."""
    service = Service(user=user)
    _narrate([f"would stop and remove {service.unit_path}"] if dry_run else service.uninstall())


@command.command(hidden=True)
@click.argument("pid", type=click.IntRange(min=1))
def reload(pid: int) -> int:
    """The unit's ExecReload. Fails if the daemon refuses the settings; its log says why."""
    return 0 if ask_for_reload(pid) else 1


def _narrate(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
