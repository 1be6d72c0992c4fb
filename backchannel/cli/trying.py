"""`predict` and `chat`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import backchannel
from backchannel.cli import options
from backchannel.errors import InputError
from backchannel.files import read_lines
from backchannel.outputs import Output

if TYPE_CHECKING:
    from backchannel.data.predictions import Prediction

app = typer.Typer()

_NO_ANSWER = {"words": (), "domain": None, "intent": None, "tags": (), "slots": (), "spans": (), "confidence": None}


@app.command()
def predict(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An SLU checkpoint folder or module:attribute.")],
    text: Annotated[list[str] | None, typer.Argument(help="The sentence.")] = None,
    file: Annotated[Path | None, typer.Option(help="Tag each line of this file, and print JSON Lines.")] = None,
    min_confidence: Annotated[
        float, typer.Option(help="Below this confidence, answer nlu_fallback: none of the intents.")
    ] = 0.0,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Tag a sentence with its domain, intent and slots, and say how confident the model is."""
    if bool(text) == (file is not None):
        raise InputError("Give either a sentence or --file.")
    if file is not None:
        _predict_file(agent, file, min_confidence, device)
        return
    answer = backchannel.predict(agent, " ".join(text or ()), min_confidence=min_confidence, device=device)
    if as_json:
        print(json.dumps(_fields(answer)))
        return
    print(f"domain: {answer.domain}\nintent: {answer.intent}")
    for entity in answer.entities():
        meaning = "" if entity.canonical == entity.value else f" ({entity.canonical})"
        print(f"  {entity.slot}: {entity.value}{meaning}")
    if answer.confidence is not None:
        print(f"confidence: {answer.confidence:.3f}")


def _predict_file(agent: str, file: Path, min_confidence: float, device: str) -> None:
    """A line out for each line in, so that the two files can be laid side by side."""
    from backchannel.data.utterances import check_words, split_words

    lines = [split_words(line.removesuffix("\n")) for line in read_lines(file)]
    for number, words in enumerate(lines, start=1):
        if words:
            check_words(words, f"{file}, line {number},")
    texts = [words.text for words in lines if words]
    answers = iter(backchannel.predict(agent, texts, min_confidence=min_confidence, device=device))
    for words in lines:
        print(json.dumps(_fields(next(answers)) if words else {**_NO_ANSWER, "text": words.text}))


def _fields(answer: "Prediction") -> dict[str, object]:
    entities = answer.entities()
    slots = [
        [slot, value] if canonical == value else [slot, value, canonical] for slot, value, _, _, canonical in entities
    ]
    return {
        **answer._asdict(),
        "slots": slots,
        "spans": [[entity.start, entity.end] for entity in entities],
        "confidence": answer.confidence,
        "text": answer.text,
    }


@app.command()
def chat(
    agent: options.Agent,
    data: options.AgentData = None,
    slu: Annotated[
        str | None, typer.Option(help="Also read your text with this model, whose tags are the slots' labels.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the exchange as this log.")] = None,
    show_acts: Annotated[bool, typer.Option("--show-acts", help="Also print how your text was read.")] = False,
    force: options.Force = False,
) -> None:
    """Talk to a dialog policy or a chat agent. Say goodbye, or press Ctrl-D, to stop."""
    if out:
        from backchannel.feedback.logs.format import LOG

        Output(out, LOG, force).check()
    talk = backchannel.Chat(agent, data, slu=slu)
    print(talk.services, file=sys.stderr)
    while not talk.has_ended:
        try:
            text = input("You:    ").strip()
            if text:
                reply = talk.say(text)
                if show_acts:
                    print(f"Heard:  {talk.understood}")
                print(f"System: {reply}")
                if talk.hint:
                    print(f"        ({talk.hint})")
        except InputError as error:
            print(error, file=sys.stderr)
        except (EOFError, KeyboardInterrupt):
            print()
            break
    if out:
        print(f"Wrote {talk.save(out, force).n_turns} turns to {out}")
