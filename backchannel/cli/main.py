"""The `backchannel` command. Commands reach the API through `backchannel.NAME`, which loads only what they use."""

import sys

import typer

from backchannel.cli import comparing, data, judging, learning, logs, schema, trying
from backchannel.cli.terminal import safe_output
from backchannel.errors import InputError

app = typer.Typer(
    help="Improve dialog systems from user feedback, and measure whether it worked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (learning, judging, logs, comparing, trying):
    app.add_typer(group.app)
app.add_typer(comparing.human, name="human")
app.add_typer(data.app, name="data")
app.add_typer(schema.app, name="schema")


def main(arguments: list[str] | None = None) -> None:
    with safe_output():
        try:
            app(arguments, prog_name="backchannel")
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
