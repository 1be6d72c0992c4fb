"""`predict` and `chat`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options
from backchannel.errors import InputError
from backchannel.files import read_lines
from backchannel.outputs import Output

app = typer.Typer()


@app.command()
def predict(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An SLU checkpoint folder or module:attribute.")],
    text: Annotated[list[str] | None, typer.Argument(help="The sentence.")] = None,
    file: Annotated[Path | None, typer.Option(help="Tag each line of this file, and print JSON Lines.")] = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Tag a sentence with its domain, intent and slots."""
    if bool(text) == (file is not None):
        raise InputError("Give either a sentence or --file.")
    sentences = [" ".join(text or ())] if file is None else [line for line in read_lines(file) if not line.isspace()]
    for answer in backchannel.predict(agent, sentences, device=device):
        if as_json or file:
            print(json.dumps({**answer._asdict(), "slots": answer.slots()}))
        else:
            print(
                *(f"{name}: {value}" for name, value in [("domain", answer.domain), ("intent", answer.intent)]),
                sep="\n",
            )
            print(*(f"  {slot}: {value}\n" for slot, value in answer.slots()), sep="", end="")


@app.command()
def chat(
    agent: options.Agent,
    data: options.AgentData = None,
    slu: Annotated[
        str | None, typer.Option(help="Read your text with this model, which has town-slu's labels.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the exchange as this log.")] = None,
    show_acts: Annotated[bool, typer.Option("--show-acts", help="Also print how your text was read.")] = False,
    force: options.Force = False,
) -> None:
    """Talk to a dialog policy. Say goodbye, or press Ctrl-D, to stop."""
    if out:
        from backchannel.feedback.log_format import LOG

        Output(out, LOG, force).check()
    print("Getting ready; a first chat also trains the model that reads your text.", file=sys.stderr)
    talk = backchannel.Chat(agent, data, slu=slu, progress=True)
    print("Ask for a hotel, restaurant, attraction, train, taxi, hospital or the police.", file=sys.stderr)
    while not talk.has_ended:
        try:
            if text := input("You:    ").strip():
                reply = talk.say(text)
                print(*[f"Heard:  {talk.understood}"] * show_acts, f"System: {reply}", sep="\n")
        except InputError as error:
            print(error, file=sys.stderr)
        except (EOFError, KeyboardInterrupt):
            print()
            break
    if out:
        print(f"Wrote {talk.save(out, force).n_turns} turns to {out}")
