"""`dlsm-live demo`."""

import tempfile

import click

from dlsm_live.cli.display.terminal import printable
from dlsm_live.cli.options import json_messages_option, model_option
from dlsm_live.cli.own_daemon import watch_own_daemon
from dlsm_live.demo import CLIP, DUET, SOLOS
from dlsm_live.stream.messages import Event
lazy from dlsm_live.demo.loop import RUN_OPTIONS, play_for_ever


@click.command("demo")
@model_option
@json_messages_option
@click.option("--web", is_flag=True, help="Also serve the hub's page, and repeat until Ctrl-C.")
@click.option("--http", metavar="HOST:PORT", help="Where that page is.  [default: as the hub's]")
def command(model: str, as_json: bool, web: bool, http: str | None) -> None:
    """Play a bundled clip, two solos and a duet, through a real daemon and watch its stream.

    Needs no microphone, makes no sound, and does not disturb a daemon that is already running.
    """
    options = ["--name", "demo", "--model", model]
    if web or http:
        _with_page(options, ["--http", http] if http else [], as_json)
        return
    events: list[Event] = []
    watch_own_daemon("demo", [*options, "--input", str(CLIP)], as_json=as_json, events=events)
    if not as_json:
        played = [{name: end - start} for name, (start, end) in SOLOS.items()]
        played.append(dict.fromkeys(SOLOS, DUET[1] - DUET[0]))
        print(f"The clip holds   {_in_words(played)}.")
        print(f"The daemon heard {_in_words(_together(events)) or 'no whole passage'}.")
        print("To try your microphone: dlsm-live listen (or make run)")


def _together(events: list[Event]) -> list[dict[str, float]]:
    """The seconds of each class, for each stretch of events that overlap."""
    stretches: list[dict[str, float]] = []
    playing = 0
    for event in events:
        if not playing:
            stretches.append({})
        playing += 1 if event.state == "start" else -1
        stretches[-1][event.label] = stretches[-1].get(event.label, 0) + event.duration
    return stretches


def _in_words(stretches: list[dict[str, float]]) -> str:
    parts = (
        " with ".join(f"{label} {seconds:.1f} s" for label, seconds in sorted(stretch.items()))
        for stretch in stretches
        if any(stretch.values())
    )
    return printable(", then ".join(parts))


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
