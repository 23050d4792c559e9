"""`dlsm-live watch`."""

import signal
from contextlib import suppress

import click

from dlsm_live.cli.display.live import follow
from dlsm_live.cli.options import json_messages_option, secret_key_option, server_key_option
from dlsm_live.stream.keys import by_endpoint
from dlsm_live.stream.messages import DEFAULT_ENDPOINT, TOPICS
from dlsm_live.stream.subscriber import Subscriber


@click.command("watch")
@click.argument("endpoints", metavar="[ENDPOINT]...", nargs=-1)
@json_messages_option
@click.option(
    "--topic",
    "topics",
    type=click.Choice(TOPICS),
    multiple=True,
    help="Print only this topic, as lines. Repeatable.",
)
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N messages.")
@server_key_option
@secret_key_option
def command(
    endpoints: tuple[str, ...],
    as_json: bool,
    topics: tuple[str, ...],
    count: int | None,
    server_key: tuple[str, ...],
    secret_key: str | None,
) -> None:
    """Show what daemons publish: a live view on a terminal, and lines in a pipe.

    The default ENDPOINT is tcp://127.0.0.1:5757.
    """
    endpoints = endpoints or (DEFAULT_ENDPOINT,)
    keys = by_endpoint(server_key, endpoints)
    as_view = not (as_json or topics or count) and follow.has_screen()
    if not (as_view or as_json):
        topics = topics or follow.PLAIN_TOPICS
    has_hangups = hasattr(signal, "SIGHUP")  # Windows has Ctrl-C alone.
    with (
        follow.until_stopped() if has_hangups else suppress(KeyboardInterrupt),
        Subscriber(endpoints, topics, server_key=keys, secret_key=secret_key) as stream,
    ):
        if as_view:
            title = endpoints[0] if len(endpoints) == 1 else f"{len(endpoints)} daemons"
            follow.show_view(stream, follow.feed(stream), title)
        else:
            follow.print_lines(stream, follow.feed(stream, count), as_json)
