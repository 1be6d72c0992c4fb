"""`evaluate` and `score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options

app = typer.Typer()


def _show(result: "backchannel.Result", as_json: bool) -> None:
    if as_json:
        print(result.model_dump_json())
    else:
        from backchannel.cli.tables import print_result  # slow to import

        print_result(result)


@app.command()
def evaluate(
    agent: options.Agent,
    data: options.AgentData = None,
    dialogs: Annotated[
        int | None, typer.Option(help="How many dialogs to play. By default 1,000, or 50 for a chat agent.")
    ] = None,
    trials: Annotated[int, typer.Option(help="For a chat agent: play each goal this often, and report pass^k.")] = 1,
    scoring: Annotated[
        str | None, typer.Option(help="strict (default), convlab2 or gdpl; for SLU, strict or conll.")
    ] = None,
    user: Annotated[str, typer.Option(help="agenda, or convlab2 for ConvLab-2's own user and evaluator.")] = "agenda",
    users: options.Users = "typical",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_chat: options.AsChat = False,
    concurrency: options.Concurrency = None,
    max_turns: options.MaxTurns = None,
    resume: options.Resume = True,
    as_json: options.Json = False,
) -> None:
    """Play a policy or a chat agent against simulated users, or run an SLU agent on a test set, and report."""
    result = backchannel.evaluate(
        agent,
        data,
        dialogs=dialogs,
        seed=seed,
        scoring=scoring,
        user=user,
        users=users,
        threads=threads,
        device=device,
        as_chat=as_chat,
        trials=trials,
        concurrency=concurrency,
        max_turns=max_turns,
        resume=resume,
        progress=True,
    )
    _show(result, as_json)


@app.command()
def score(
    file: Annotated[Path, typer.Argument(help="JSON Lines of transcripts, plain or .gz.")],
    data: options.Data = "multiwoz21-2k",
    scoring: Annotated[str, typer.Option(help="strict, convlab2 or gdpl.")] = "strict",
    per_dialog: Annotated[bool, typer.Option("--per-dialog", help="Print one JSON object for each dialog.")] = False,
    as_json: options.Json = False,
) -> None:
    """Score anyone's transcripts against a database."""
    if per_dialog:
        print(*map(json.dumps, backchannel.score_dialogs(file, data, scoring=scoring)), sep="\n")
    else:
        _show(backchannel.score(file, data, scoring=scoring), as_json)
