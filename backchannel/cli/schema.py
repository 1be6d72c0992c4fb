"""`schema init` and `schema check`."""

from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options
from backchannel.data.problems import SchemaError
from backchannel.errors import InputError

app = typer.Typer(help="Draft and check the schema of your own domain.", no_args_is_help=True)


@app.command()
def init(
    source: Annotated[Path, typer.Argument(help="A table, a Schema-Guided Dialogue folder or a ConvLab-3 data.zip.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    service: Annotated[
        list[str] | None, typer.Option(help="A service or domain of the corpus. Repeat it for more; all by default.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Draft a folder with a schema.yaml, its tables and any recorded dialogs."""
    print(backchannel.init_schema(source, out, services=service or (), force=force))


@app.command()
def check(folder: Annotated[str, typer.Argument(help="A folder with a schema.yaml.")]) -> None:
    """Report every problem at once, or else show a summary and a sample dialog."""
    try:
        print(backchannel.check_schema(folder))
    except SchemaError as error:
        raise InputError(error.listing()) from None
