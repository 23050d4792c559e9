"""`dlsm-live hub`."""

from pathlib import Path
from typing import Any

import click

from dlsm_live.cli.capturing import given
from dlsm_live.cli.log import start_log
from dlsm_live.cli.options import secret_key_option, server_key_option
from dlsm_live.hub.settings import DEFAULT_HTTP, load_settings
lazy from dlsm_live.hub.running import run_hub


@click.command("hub")
@click.argument("endpoints", metavar="[ENDPOINT]...", nargs=-1)
@click.option("--http", metavar="HOST:PORT", help=f"Where the page is.  [default: {DEFAULT_HTTP}]")
@click.option("--password-file", metavar="FILE", help="The page's password. Needed on a network.")
@click.option(
    "--host",
    metavar="NAME",
    multiple=True,
    help="A further name by which the page is reached, as through a proxy. Repeatable.",
)
@click.option("--history", metavar="FILE", help="The history.  [default: in your state folder]")
@click.option("--clips", metavar="FOLDER", help="The daemon's clips, to review on the page.")
@click.option("--osc", metavar="HOST:PORT", help="Send OSC there.")
@click.option("--mqtt", metavar="mqtt[s]://HOST[:PORT]", help="Publish to this broker.")
@click.option("--mqtt-user", metavar="NAME", help="The user at the broker.")
@click.option("--mqtt-password-file", metavar="FILE", help="That user's password.")
@click.option("--mqtt-ca", metavar="FILE", help="Trust this authority, in place of the system's.")
@server_key_option
@secret_key_option
@click.option(
    "--config",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="A TOML file of these settings. Flags win over it.",
)
def command(config: Path | None, **options: Any) -> None:
    """Follow daemons: keep a history, serve a page, and tell lights and Home Assistant.

    The default ENDPOINT is tcp://127.0.0.1:5757.
    """
    settings = load_settings(config, given(options))
    start_log()
    run_hub(settings)
