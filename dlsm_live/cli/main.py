"""The `dlsm-live` program: finds the command, and turns a user's mistake into one line."""

import io
import os
import sys
from importlib import import_module

import click

from dlsm_live.cli.display.terminal import warn
from dlsm_live.errors import DlsmError

# Summaries stand here so that `--help` imports no command.
COMMANDS = {
    "demo": "Play the bundled clip through a daemon and watch it.",
    "listen": "Start a daemon on the microphone and watch it.",
    "run": "Be the daemon: publish what a microphone hears.",
    "watch": "Show what one or many daemons publish.",
    "devices": "List the audio inputs.",
    "classify": "Label audio files or folders.",
    "record": "Record a sound to train on.",
    "train": "Make a model from recordings.",
    "evaluate": "Score a model on labelled recordings.",
    "service": "Install or remove the systemd service.",
    "keys": "Make a key pair for an encrypted stream.",
    "schema": "Print the JSON Schema of the messages.",
}
INTERRUPTED = 130


class LazyGroup(click.Group):
    """Command NAME is `dlsm_live.cli.commands.NAME.command`, imported only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"dlsm_live.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dlsm-live", message="%(prog)s %(version)s")
def program() -> None:
    """Hear a bass guitar or a flute, and say so over ZeroMQ."""


def main() -> None:
    # Starting a pool of BLAS threads slows every import of NumPy, and spinning ones waste a core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(_run())


def _run() -> int:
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
