"""`demo`, `train` and `bench`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import backchannel
from backchannel.cli import options
from backchannel.errors import InputError

app = typer.Typer()


@app.command()
def demo(
    data: options.Data = "town",
    out: Annotated[Path | None, typer.Option(help="Keep the agents, the log and the results in this folder.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run the whole loop: train on a few labels, log feedback, learn from it, and compare."""
    from backchannel.cli.tables import print_metrics

    outcome = backchannel.demo(data, out=out, seed=seed, threads=threads, device=device, force=force, progress=True)
    if as_json:
        print(outcome.model_dump_json())
        return
    print(f"\n{data}: {outcome.after.dialogs:,} dialogs, strict scoring, means with 95% intervals\n")
    print_metrics({"Before feedback": outcome.before, "After feedback": outcome.after})
    print(f"Success changed by {100 * (outcome.after.mean('success') - outcome.before.mean('success')):+.1f} points.")


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The checkpoint folder to write.")],
    data: Annotated[str | None, typer.Option(help="Imitate this data's dialogs.")] = None,
    labelled: Annotated[float | None, typer.Option(help="Only a share (0.1) or a count (843) of them.")] = None,
    log: Annotated[Path | None, typer.Option(help="Learn offline from this log.")] = None,
    init: Annotated[str | None, typer.Option(help="The checkpoint that learning from the log starts from.")] = None,
    learner: Annotated[str | None, typer.Option(help="How to learn from the log; our own learner by default.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="Change a setting, as in epochs=5.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    force: options.Force = False,
) -> None:
    """Train a policy on labelled dialogs (--data), or improve one from a log (--log and --init)."""
    shared: dict[str, Any] = {"out": out, "settings": options.parse_settings(settings), "seed": seed, "force": force}
    shared |= {"threads": threads, "device": device, "progress": True}
    if log is not None and init is not None and labelled is None:
        backchannel.train_from_log(log, init, learner=learner, data=data, **shared)
    elif data is not None and log is None and init is None and learner in (None, "supervised"):
        backchannel.train(data, labelled=labelled, **shared)
    else:
        raise InputError("Give either --data (with --labelled, if wanted), or --log and --init (with --learner).")
    print(f"Wrote {out}. To see its curves: tensorboard --logdir {out}")


@app.command()
def bench(
    suite: Annotated[str, typer.Argument(help="policy-corpus, policy-logs, policy-noise or policy-rounds.")],
    data: options.Data = "multiwoz21-2k",
    out: Annotated[Path, typer.Option(help="Where runs and tables go. Finished runs there are reused.")] = Path("runs"),
    seeds: Annotated[int, typer.Option(help="How many training seeds.")] = 5,
    seed: Annotated[int, typer.Option(help="The first training seed, and that of the evaluation goals.")] = 0,
    dialogs: Annotated[int, typer.Option(help="How many dialogs each agent is evaluated on.")] = 10_000,
    log_dialogs: Annotated[int, typer.Option(help="How many dialogs each log holds.")] = 100_000,
    learner: Annotated[list[str] | None, typer.Option(help="Only this learner; may be repeated.")] = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a whole comparison of learners, and print its tables."""
    sizes = {"seeds": seeds, "first_seed": seed, "dialogs": dialogs, "log_dialogs": log_dialogs, "learners": learner}
    summary = backchannel.bench(
        suite, data, out=out, processes=threads, device=device, force=force, progress=True, **sizes
    )
    print(summary.model_dump_json() if as_json else summary.markdown())
