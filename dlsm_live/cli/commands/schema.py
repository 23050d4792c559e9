"""`dlsm-live schema`."""

import json

import click

from dlsm_live.stream.schema import json_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema that every message follows."""
    print(json.dumps(json_schema(), indent=2))
