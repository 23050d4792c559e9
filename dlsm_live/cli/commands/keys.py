"""`dlsm-live keys`."""

import click

from dlsm_live.cli.display.terminal import printable
from dlsm_live.errors import UsageError
from dlsm_live.stream.keys import make_keys


@click.command("keys")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(names: tuple[str, ...]) -> None:
    """Make a CURVE key pair for each NAME: NAME.key to hand out, and NAME.key_secret to keep.

    The daemon needs one pair, and each client its own. Existing keys are never overwritten.
    """
    if any(not name or name.endswith("/") for name in names):
        raise UsageError("give each pair a name, as in `dlsm-live keys daemon clients/laptop`")
    for name in names:
        public, secret = make_keys(name)
        print(f"public  {printable(public)}\nsecret  {printable(secret)}")
