"""`evaluate` and `score`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import backchannel
from backchannel.cli import options

app = typer.Typer()


def _report(result: Any, as_json: bool) -> None:
    if as_json:
        print(result.model_dump_json())
    else:
        from backchannel.cli.tables import print_result

        print_result(result)


@app.command()
def evaluate(
    agent: options.Agent,
    data: options.AgentData = None,
    dialogs: Annotated[int, typer.Option(help="How many dialogs to play.")] = 1000,
    scoring: options.Scoring = "strict",
    users: options.Users = "typical",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Play an agent against simulated users, and report how it did."""
    result = backchannel.evaluate(
        agent, data, dialogs=dialogs, seed=seed, scoring=scoring, users=users, threads=threads
    )
    _report(result, as_json)


@app.command()
def score(
    file: Annotated[Path, typer.Argument(help="JSON Lines of transcripts, plain or .gz.")],
    data: options.Data = "multiwoz21-2k",
    scoring: options.Scoring = "strict",
    per_dialog: Annotated[bool, typer.Option("--per-dialog", help="Print one JSON object for each dialog.")] = False,
    as_json: options.Json = False,
) -> None:
    """Score anyone's transcripts against a database."""
    if per_dialog:
        print(*map(json.dumps, backchannel.score_dialogs(file, data, scoring=scoring)), sep="\n")
    else:
        _report(backchannel.score(file, data, scoring=scoring), as_json)
