"""`log`, `import`, `export`, `estimate`, `report` and `detect`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options
from backchannel.errors import InputError

app = typer.Typer()

_DETECTORS = "acts, text, reference, oracle, a fitted .json or module:attribute."


def _report_written(log: "backchannel.Log") -> None:
    print(f"Wrote {log.n_turns:,} turns to {log.path}")


@app.command()
def log(
    agent: options.Agent,
    out: options.LogOut,
    data: options.AgentData = None,
    dialogs: Annotated[int | None, typer.Option(help="Log this many simulated dialogs.")] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Answer the turns or utterances that AGENT didn't train on.")
    ] = False,
    samples: Annotated[int | None, typer.Option(help="In a replay, explore this many answers to each turn.")] = None,
    feedback: Annotated[
        str | None, typer.Option(help=f"{_DETECTORS} By default acts, or reference in a replay.")
    ] = None,
    greedy: Annotated[bool, typer.Option("--greedy", help="Always take the best answer; don't explore.")] = False,
    users: options.Users = "typical",
    false_alarms: Annotated[float, typer.Option(help="The share of positive feedback to flip.")] = 0,
    misses: Annotated[float, typer.Option(help="The share of negative feedback to flip.")] = 0,
    missing: Annotated[float, typer.Option(help="The share of feedback to leave out.")] = 0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_chat: options.AsChat = False,
    concurrency: options.Concurrency = None,
    max_turns: options.MaxTurns = None,
    resume: options.Resume = True,
    force: options.Force = False,
) -> None:
    """Log an agent's turns with the feedback that they drew."""
    if replay and (as_chat or concurrency or max_turns):
        raise InputError("A replay holds no chat. Give --dialogs N in place of --replay.")
    if replay and dialogs is None and not (greedy and samples is not None):
        collect = partial(backchannel.log_replay, samples=samples, feedback=feedback or "reference", device=device)
    elif dialogs is not None and not replay and samples is None:
        collect = partial(
            backchannel.log_dialogs,
            dialogs=dialogs,
            feedback=feedback or "acts",
            greedy=greedy,
            as_chat=as_chat,
            concurrency=concurrency,
            max_turns=max_turns,
            resume=resume,
            progress=True,
        )
    else:
        raise InputError("Give either --dialogs N (with --greedy, if wanted), or --replay (with --samples K).")
    noise = backchannel.Noise(false_alarms, misses, missing)
    _report_written(collect(agent, data, out=out, noise=noise, users=users, seed=seed, threads=threads, force=force))


@app.command("import")
def import_log(
    file: Annotated[Path, typer.Argument(help="A table, Rasa trackers or OpenAI-style messages.")],
    out: options.LogOut,
    data: Annotated[str | None, typer.Option(help="The schema and database that dialog turns are about.")] = None,
    feedback: Annotated[
        str | None, typer.Option(help="A detector for turns with no thumb: text, a fitted .json or module:attribute.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Turn your assistant's transcripts or predictions, or your own dialog turns, into a log."""
    imported = backchannel.import_log(file, out=out, data=data, feedback=feedback, force=force)
    _report_written(imported)
    print(*imported.describe(), sep="\n")


@app.command()
def export(
    log: Annotated[Path, typer.Argument(help="The log to export.")],
    to: Annotated[
        str,
        typer.Option(
            help="The whole log: jsonl or minari. Training examples: rasa or csv; from a chat log, sft or kto."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The file (.gz to compress it) or folder (minari) to write.")],
    agent: Annotated[str | None, typer.Option(help="For rasa and csv: the model that labels the examples.")] = None,
    min_confidence: Annotated[float, typer.Option(help="How sure that model must be of an example.")] = 0.99,
    force: options.Force = False,
) -> None:
    """Write a log in another format, or training examples from it for your own assistant."""
    if agent is not None:
        examples = backchannel.export_examples(log, agent, to=to, out=out, min_confidence=min_confidence, force=force)
        print(*examples.describe(), sep="\n")
    else:
        print(f"Wrote {backchannel.export_log(log, to=to, out=out, force=force)}")


@app.command()
def estimate(
    agent: options.Agent,
    log: Annotated[Path, typer.Option(help="A log whose agent explored.")],
    data: Annotated[str | None, typer.Option(help="For a scripted agent: the log's schema, if it has moved.")] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Estimate the feedback that an agent would have drawn on a log's turns."""
    estimates = backchannel.estimate(agent, log, data=data, seed=seed)
    if as_json:
        print(estimates.model_dump_json())
    else:
        from backchannel.cli.tables import print_estimates  # slow to import

        print_estimates(estimates)


@app.command()
def report(
    log: Annotated[Path, typer.Argument(help="An SLU log.")],
    agent: Annotated[str | None, typer.Option(help="A model that learned from it, to suggest corrections.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for every suspect turn, as a page and a table.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show the turns that went wrong, with their likely causes, and how a model does on held-out turns."""
    result = backchannel.report(log, agent, out=out, force=force)
    if as_json:
        print(result.model_dump_json())
        return
    from backchannel.cli.tables import print_report  # slow to import

    print_report(result)
    if out is not None:
        print(f"\nWrote all {len(result.turns):,} suspect turns to {out / 'index.html'} and {out / 'suspects.csv'}")
    elif result.turns:
        print(f"\nFor all {len(result.turns):,} suspect turns, as a page and a table, add --out FOLDER.")


@app.command()
def detect(
    file: Annotated[Path, typer.Argument(help="A transcript that `import` reads, or uss.")],
    feedback: Annotated[str, typer.Option(help="text, a fitted .json or module:attribute.")] = "text",
    fit: Annotated[Path | None, typer.Option(help="Fit the text detector to the ratings, and write it here.")] = None,
    force: options.Force = False,
) -> None:
    """Print feedback for each system turn of your own transcripts, or fit the text detector to rated ones."""
    if fit is not None:
        backchannel.fit_text_detector(file, out=fit, force=force)
        print(f"Wrote {fit}. Use it with --feedback {fit}")
    else:
        for row in backchannel.detect_feedback(file, feedback):
            print(json.dumps(row))
