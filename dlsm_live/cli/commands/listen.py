"""`dlsm-live listen`."""

import click

from dlsm_live.cli.own_daemon import watch_own_daemon


@click.command("listen", context_settings={"ignore_unknown_options": True})
@click.argument("options", metavar="[RUN OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def command(options: tuple[str, ...]) -> None:
    """Start a daemon, show what it hears, and stop it on Ctrl-C.

    Takes the options of `dlsm-live run`. Other programs can subscribe only if you give --bind.
    """
    watch_own_daemon("listen", options)
