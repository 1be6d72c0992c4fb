"""`bench`, `leaderboard`, `human export` and `human score`."""

from pathlib import Path
from typing import Annotated

import typer

import backchannel
from backchannel.cli import options

app = typer.Typer()
human = typer.Typer(help="Have people compare two agents.", no_args_is_help=True)

_SUITES = "A suite such as policy-logs or slu-paper, or a YAML file of your own."


@app.command()
def bench(
    suite: Annotated[str, typer.Argument(help=_SUITES)],
    data: Annotated[str | None, typer.Option(help="By default, the data of the published table.")] = None,
    out: Annotated[Path, typer.Option(help="Where runs and tables go. Finished runs there are reused.")] = Path("runs"),
    seeds: Annotated[int | None, typer.Option(help="How many training seeds; by default, as published.")] = None,
    seed: Annotated[int, typer.Option(help="The first training seed, and that of the evaluation goals.")] = 0,
    dialogs: Annotated[int, typer.Option(help="How many dialogs each agent is evaluated on.")] = 10_000,
    log_dialogs: Annotated[int, typer.Option(help="How many dialogs each log holds.")] = 100_000,
    learner: Annotated[
        list[str] | None,
        typer.Option(help="Only this built-in learner, or your module:Class beside the others; may be repeated."),
    ] = None,
    feedback: Annotated[
        list[str] | None, typer.Option(help="Also learn from this detector, such as module:Class; may be repeated.")
    ] = None,
    encoder: options.Encoder = None,
    threads: Annotated[int | None, typer.Option(help="How many runs at once; by default, one a core.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Send the runs to this Ray cluster.")] = None,
    device: options.Device = "cpu",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a whole comparison of learners, and print its tables."""
    summary = backchannel.bench(
        suite,
        data,
        out=out,
        seeds=seeds,
        first_seed=seed,
        dialogs=dialogs,
        log_dialogs=log_dialogs,
        learners=learner,
        feedback=feedback,
        encoder=encoder,
        processes=threads,
        ray=ray,
        device=device,
        force=force,
        progress=True,
    )
    print(summary.model_dump_json() if as_json else (out / f"{summary.suite}.md").read_text(encoding="utf-8"))


@app.command()
def leaderboard(
    results: Annotated[
        list[Path], typer.Argument(help="Records from `evaluate --json` or `bench`, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the page and the tables.")],
    force: options.Force = False,
) -> None:
    """Compare results on a page, and in Markdown, CSV and LaTeX tables."""
    print(f"Wrote {backchannel.leaderboard(results, out=out, force=force)}")


@human.command()
def export(
    first: Annotated[str, typer.Argument(metavar="A", help="An agent.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The agent to compare it with.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    data: options.AgentData = None,
    dialogs: Annotated[
        int | None, typer.Option(help="How many goals both agents play. By default 100, or 25 with a chat agent.")
    ] = None,
    seed: options.Seed = 0,
    as_chat: options.AsChat = False,
    concurrency: options.Concurrency = None,
    resume: options.Resume = True,
    force: options.Force = False,
) -> None:
    """Write pairs of dialogs for judges: a page that needs no server, and a table for crowd platforms."""
    page = backchannel.human_export(
        first,
        second,
        data,
        out=out,
        dialogs=dialogs,
        seed=seed,
        as_chat=as_chat,
        concurrency=concurrency,
        resume=resume,
        force=force,
        progress=True,
    )
    print(f"Give judges {page} or {page.with_name('crowd.csv')}. Keep {out / 'key.json'} to yourself.")


@human.command()
def score(
    files: Annotated[list[Path], typer.Argument(help="Judges' answers (.jsonl or .csv), and the key or its folder.")],
    key: Annotated[Path | None, typer.Option(help="The key, if it isn't among the files or beside them.")] = None,
    as_json: options.Json = False,
) -> None:
    """Report wins, losses and ties, their significance, and how well the judges agree."""
    from backchannel.cli.judgement import print_judgement  # slow to import

    judgement = backchannel.human_score(files, key)
    if as_json:
        print(judgement.model_dump_json())
    else:
        print_judgement(judgement)
