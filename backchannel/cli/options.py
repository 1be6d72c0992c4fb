"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from backchannel.errors import InputError

Agent = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help="expert, recite, random, silent, a checkpoint folder, module:attribute or openai/MODEL."
    ),
]
AsChat = Annotated[bool, typer.Option("--as-chat", help="Let a dialog policy play in words and tools, as a control.")]
Concurrency = Annotated[
    int | None,
    typer.Option(help="How many dialogs a chat agent plays at once. By default 8 if it is thread-safe, or 1."),
]
MaxTurns = Annotated[int | None, typer.Option(help="Cut a chat agent's dialogs off after this many turns.")]
Resume = Annotated[bool, typer.Option(help="Reuse what a chat agent said in an unfinished run of this command.")]
Data = Annotated[str, typer.Option(help="A name from `backchannel data list`, or a path.")]
AgentData = Annotated[
    str | None,
    typer.Option(help="A name from `backchannel data list`, or a path. By default the agent's own, or town."),
]
Device = Annotated[str, typer.Option(help="Where torch runs: cpu or cuda.")]
Encoder = Annotated[
    str | None,
    typer.Option(
        help="For SLU: frozen (the default), multilingual, light, scratch, paper, "
        "or a Hugging Face encoder as NAME (fine-tuned) or frozen:NAME."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier output.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result record.")]
LogOut = Annotated[Path, typer.Option("--out", help="The Parquet file to write.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Threads = Annotated[int | None, typer.Option(help="By default, all cores to simulate and one to train.")]
Users = Annotated[str, typer.Option(help="How users show their opinion: typical, blunt or reserved.")]


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or ():
        name, _, text = pair.partition("=")
        try:
            settings[name.strip().replace("-", "_")] = json.loads(text)
        except ValueError:
            raise InputError(f"--set takes NAME=VALUE, such as epochs=5 or hidden=[200,200], not {pair!r}.") from None
    return settings
