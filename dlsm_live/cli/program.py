"""Finds the command, and turns a user's mistake into one line."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import click

from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import DlsmError
lazy from dlsm_live.cli.commands import (
    classify,
    demo,
    devices,
    evaluate,
    explain,
    history,
    hub,
    keys,
    listen,
    record,
    run,
    schema,
    service,
    train,
    watch,
)


class Entry(NamedTuple):
    load: Callable[[], click.Command]
    summary: str  # Stands here so that `--help` imports no command.


COMMANDS = {
    "demo": Entry(lambda: demo.command, "Play the bundled clip through a daemon and watch it."),
    "listen": Entry(lambda: listen.command, "Start a daemon on the microphone and watch it."),
    "run": Entry(lambda: run.command, "Be the daemon: publish what a microphone hears."),
    "watch": Entry(lambda: watch.command, "Show what one or many daemons publish."),
    "hub": Entry(lambda: hub.command, "Keep a history, serve a page, and send OSC and MQTT."),
    "history": Entry(lambda: history.command, "List what the hub has heard."),
    "devices": Entry(lambda: devices.command, "List the audio inputs."),
    "classify": Entry(lambda: classify.command, "Label audio files or folders."),
    "record": Entry(lambda: record.command, "Record a sound to train on."),
    "train": Entry(lambda: train.command, "Make a model from recordings."),
    "evaluate": Entry(lambda: evaluate.command, "Score a model on labelled recordings."),
    "explain": Entry(lambda: explain.command, "Show what a model's liquids attend to."),
    "service": Entry(lambda: service.command, "Install or remove the systemd service."),
    "keys": Entry(lambda: keys.command, "Make a key pair for an encrypted stream."),
    "schema": Entry(lambda: schema.command, "Print the JSON Schema of the messages."),
}
PORTABLE = ("watch", "schema")
INTERRUPTED = 130


class LazyGroup(click.Group):
    """Imports a command only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if sys.platform == "win32" and cmd_name not in PORTABLE:
            raise DlsmError(
                f"`{cmd_name}` needs Linux; on Windows, `watch` follows a daemon that runs there"
            )
        return COMMANDS[cmd_name].load()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dlsm-live", message="%(prog)s %(version)s")
def program() -> None:
    """Hear which instrument plays, and say so over ZeroMQ."""


def run_program() -> int:
    """Run the command that the arguments name, and return its exit code."""
    try:
        return int(program.main(prog_name="dlsm-live", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "dlsm-live"
        warn(f"{' '.join(error.format_message().split())} (see `{path} --help`)")
        return error.exit_code
    except (DlsmError, click.ClickException) as error:
        warn(str(error))
        return error.exit_code
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except click.Abort:
        return INTERRUPTED
