"""`dlsm-live devices`: the audio inputs."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import click

from dlsm_live.audio.devices import BUSY_ADVICE, Device
from dlsm_live.audio.inputs import list_inputs
from dlsm_live.audio.portaudio import HUNG_ADVICE
from dlsm_live.cli.capturing import exit_at_end, silence_libraries
from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import DlsmError

PATIENCE_SECONDS = 10


@click.command()
def command() -> None:
    """List the audio inputs, with the name to pass to --device. A * marks the default."""
    silence_libraries()
    with exit_at_end():
        devices = _ask()
        if not devices:
            raise DlsmError(f"found no input device; {BUSY_ADVICE}")
        rows = [("  --device", "channels", "rate", "through", "")]
        rows += map(_row, devices)
        width = max(len(row[0]) for row in rows)
        for name, channels, rate, host, note in rows:
            print(f"{name:{width}}  {channels:>8}  {rate:>6}  {host:10}  {note}".rstrip())


def _row(device: Device) -> tuple[str, str, str, str, str]:
    name = f"{'*' if device.is_default else ' '} {shlex.quote(printable(device.name))}"
    if device.problem:
        return name, "-", "-", device.host, printable(device.problem.partition(";")[0])
    note = printable(device.source.description) if device.source else ""
    return name, str(device.usual_channels), str(device.usual_rate), device.host, note


def _ask() -> list[Device]:
    """On another thread, since with a frozen sound server the call never returns."""
    try:
        return ThreadPoolExecutor(1).submit(list_inputs).result(PATIENCE_SECONDS)
    except TimeoutError:
        raise DlsmError(HUNG_ADVICE) from None
