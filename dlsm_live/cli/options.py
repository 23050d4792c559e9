"""Options that several commands take."""

import click

model_option = click.option(
    "--model",
    metavar="NAME|PATH",
    default="default",
    show_default=True,
    help="A bundled model (default, instruments or paper), or a file from `dlsm-live train`.",
)
json_messages_option = click.option(
    "--json", "as_json", is_flag=True, help="Print each message as a line of JSON."
)
server_key_option = click.option(
    "--server-key",
    metavar="FILE",
    multiple=True,
    help="The public key of an encrypted daemon: one for all endpoints, or one for each.",
)
secret_key_option = click.option(
    "--secret-key", metavar="FILE", help="Your secret key, from `dlsm-live keys`."
)
