"""`data list` and `data fetch`."""

import sys
from dataclasses import astuple

import typer

import backchannel
from backchannel.cli import options
from backchannel.data.catalog import data_folder

app = typer.Typer(help="Show and download data.", no_args_is_help=True)


@app.command("list")
def list_data() -> None:
    """Show the named data sets, and whether they are on this machine."""
    from backchannel.cli.tables import print_table

    print_table(["Name", "What it is", "Status", "Credit and licence"], map(astuple, backchannel.list_data()))
    print(f"Data folder: {data_folder()} (set BACKCHANNEL_DATA to change it)")


@app.command()
def fetch(name: str, force: options.Force = False) -> None:
    """Download a data set and check it."""
    print(f"{name} is ready in {backchannel.fetch_data(name, force=force, progress=sys.stderr.isatty())}")
