"""`schema init` and `schema check`."""

from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options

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
