"""`dlsm-live demo`."""

import click

from dlsm_live.cli.display.terminal import printable
from dlsm_live.cli.options import json_messages_option, model_option
from dlsm_live.cli.own_daemon import watch_own_daemon
from dlsm_live.demo import CLIP, PASSAGES
from dlsm_live.stream.messages import Event


@click.command("demo")
@model_option
@json_messages_option
def command(model: str, as_json: bool) -> None:
    """Play a bundled clip, flute then bass, through a real daemon and watch what it publishes.

    Needs no microphone, makes no sound, and does not disturb a daemon that is already running.
    """
    events: list[Event] = []
    options = ["--input", str(CLIP), "--name", "demo", "--model", model]
    watch_own_daemon("demo", options, as_json=as_json, events=events)
    if not as_json:
        played = [f"{name} for {end - start:.1f} s" for name, (start, end) in PASSAGES.items()]
        heard = [f"{e.label} for {e.duration:.1f} s" for e in events if e.state == "end"]
        print(f"The clip holds   {', then '.join(played)}.")
        print(f"The daemon heard {printable(', then '.join(heard)) or 'no whole passage'}.")
        print("To try your microphone: dlsm-live listen (or make run)")
