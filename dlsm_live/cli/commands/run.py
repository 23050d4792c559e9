"""`dlsm-live run`: the daemon."""

import logging
import os
import signal
from pathlib import Path
from typing import Any

import click

from dlsm_live.cli import capturing
from dlsm_live.cli.log import start_log
lazy from dlsm_live.listening.warming import warm_up
lazy from dlsm_live.service.chosen_model import chosen_model
lazy from dlsm_live.service.daemon import Daemon
lazy from dlsm_live.service.settings import load_settings
lazy from dlsm_live.service.waker import Waker
lazy from dlsm_live.stream.publisher import Publisher

log = logging.getLogger("dlsm_live")


@click.command()
@capturing.device_option
@click.option("--input", metavar="FILE", help="Replay a file in real time, or read a pipe (-).")
@click.option(
    "--raw",
    metavar="FORMAT",
    help="The input has no header: s16le, f32le and so on. Needs --sample-rate, "
    "and --channels unless it is mono.",
)
@click.option(
    "--channel",
    metavar="N|mix|each",
    help="One input (from 1), their mix, or each as its own source.  [default: mix]",
)
@capturing.channels_option
@capturing.sample_rate_option
@click.option("--model", metavar="NAME|PATH", help="The model.  [default: default]")
@click.option("--gate-db", metavar="DBFS", help="Softer is silence.  [default: the model's]")
@click.option("--name", metavar="SOURCE", help="The `source` in messages.  [default: the host's]")
@click.option(
    "--bind",
    metavar="ENDPOINT",
    multiple=True,
    help="Where to publish; repeatable.  [default: tcp://127.0.0.1:5757]",
)
@click.option("--key", metavar="FILE", help="Encrypt the stream with this secret key.")
@click.option(
    "--allow",
    metavar="PATH",
    multiple=True,
    help="A subscriber's public key, or a folder of them; repeatable.",
)
@click.option("--unencrypted", is_flag=True, help="Bind beyond loopback without a key.")
@click.option("--wait-for-subscriber", is_flag=True, help="Start only when one has joined.")
@click.option("--clips", metavar="FOLDER", help="Save each event's sound there.  [default: off]")
@click.option("--max-clip-seconds", metavar="N", help="Cut a longer clip short.  [default: 60]")
@click.option(
    "--max-clips-mb", metavar="N", help="Past this total, delete the oldest.  [default: 500]"
)
@click.option(
    "--config",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="A TOML file of these settings. Flags win over it; SIGHUP rereads it.",
)
@capturing.verbose_option
def command(config: Path | None, verbose: bool, **options: Any) -> None:
    """Listen to a microphone, and publish what it hears over ZeroMQ."""
    # Loading takes seconds with a cold cache, and there is nothing to tidy until it is done.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    if not verbose:
        capturing.silence_libraries()
    with capturing.exit_at_end(report=log.error):
        start_log()
        _serve(config, capturing.given(options))


def _serve(config: Path | None, flags: dict[str, Any]) -> None:
    settings, waker = load_settings(config, flags), Waker()
    # Binding first refuses a taken port at once, and lets subscribers connect during the loading.
    publisher = Publisher(settings.access(), waker.fileno())
    model = chosen_model(settings, config, flags)
    warm_up(model)
    Daemon(settings, model, publisher, waker, config, flags).run()
