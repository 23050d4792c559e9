"""`dlsm-live listen`."""

import click

from dlsm_live.cli.capturing import given
from dlsm_live.cli.own_daemon import watch_own_daemon
lazy from dlsm_live.cli.commands import run
lazy from dlsm_live.service.settings import load_settings


@click.command("listen", context_settings={"ignore_unknown_options": True})
@click.option("--web", is_flag=True, help="Also run a hub, for its page and its history.")
@click.option("--http", metavar="HOST:PORT", help="Where that page is.  [default: as the hub's]")
@click.option("--history", metavar="FILE", help="That history.  [default: as the hub's]")
@click.option("--clips", metavar="FOLDER", help="Save each event's sound, to review on the page.")
@click.argument("options", metavar="[RUN OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def command(
    options: tuple[str, ...], web: bool, http: str | None, history: str | None, clips: str | None
) -> None:
    """Start a daemon, show what it hears, and stop it on Ctrl-C.

    Takes the options of `dlsm-live run`. Other programs can subscribe only if you give --bind.
    """
    daemon, hub = [*options, *_flags(clips=clips)], None
    if web or http or history:
        hub = _flags(http=http, history=history, clips=_clips_folder(daemon))
    watch_own_daemon("listen", daemon, hub=hub)


def _clips_folder(options: list[str]) -> str | None:
    """Where a daemon with these options saves clips, which its settings file may say."""
    flags = given(run.command.make_context("dlsm-live run", options.copy()).params)
    flags.pop("verbose", None)
    return load_settings(flags.pop("config", None), flags).clips


def _flags(**values: str | None) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]
