"""`dlsm-live demo`."""

import tempfile

import click

from dlsm_live.cli.display.terminal import printable
from dlsm_live.cli.options import json_messages_option, model_option
from dlsm_live.cli.own_daemon import watch_own_daemon
from dlsm_live.demo import CLIP, PASSAGES
from dlsm_live.stream.messages import Event
lazy from dlsm_live.demo.loop import RUN_OPTIONS, play_for_ever


@click.command("demo")
@model_option
@json_messages_option
@click.option("--web", is_flag=True, help="Also serve the hub's page, and repeat until Ctrl-C.")
@click.option("--http", metavar="HOST:PORT", help="Where that page is.  [default: as the hub's]")
def command(model: str, as_json: bool, web: bool, http: str | None) -> None:
    """Play a bundled clip, flute then bass, through a real daemon and watch what it publishes.

    Needs no microphone, makes no sound, and does not disturb a daemon that is already running.
    """
    options = ["--name", "demo", "--model", model]
    if web or http:
        _with_page(options, ["--http", http] if http else [], as_json)
        return
    events: list[Event] = []
    watch_own_daemon("demo", [*options, "--input", str(CLIP)], as_json=as_json, events=events)
    if not as_json:
        played = [f"{name} for {end - start:.1f} s" for name, (start, end) in PASSAGES.items()]
        heard = [f"{e.label} for {e.duration:.1f} s" for e in events if e.state == "end"]
        print(f"The clip holds   {', then '.join(played)}.")
        print(f"The daemon heard {printable(', then '.join(heard)) or 'no whole passage'}.")
        print("To try your microphone: dlsm-live listen (or make run)")


def _with_page(options: list[str], hub: list[str], as_json: bool) -> None:
    """Its history and clips go when it ends, and never mix with the user's own."""
    with tempfile.TemporaryDirectory(prefix="dlsm-demo-") as folder:
        clips = ["--clips", f"{folder}/clips"]
        watch_own_daemon(
            "demo",
            [*options, *clips, *RUN_OPTIONS],
            as_json=as_json,
            hub=[*hub, *clips, "--history", f"{folder}/history.sqlite"],
            play=play_for_ever,
        )
