"""`demo` and `train`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import backchannel
from backchannel.cli import options
from backchannel.errors import InputError
from backchannel.tasks.registry import task_of_agent

if TYPE_CHECKING:
    from backchannel.agents.metadata import TrainedAgent

app = typer.Typer()


def _share_or_count(text: str) -> float:
    """1 is a count, and 1.0 a share."""
    return int(text) if text.isdecimal() else float(text)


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
    outcome = backchannel.demo(data, out=out, seed=seed, threads=threads, device=device, force=force, progress=True)
    if as_json:
        print(outcome.model_dump_json())
    else:
        from backchannel.cli.tables import print_demo  # slow to import

        print_demo(outcome)


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The checkpoint folder to write.")],
    data: Annotated[str | None, typer.Option(help="Imitate this data's dialogs or utterances.")] = None,
    labelled: Annotated[
        float | None,
        typer.Option(parser=_share_or_count, metavar="NUMBER", help="Only a share (0.1) or a count (843) of them."),
    ] = None,
    encoder: options.Encoder = None,
    log: Annotated[Path | None, typer.Option(help="Learn offline from this log.")] = None,
    init: Annotated[str | None, typer.Option(help="The checkpoint to improve.")] = None,
    learner: Annotated[
        str | None,
        typer.Option(help="With --log, a name or module:Class; ours by default. Online: ppo, gdpl, aldm or act-vrnn."),
    ] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="Change a setting, as in epochs=5.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    force: options.Force = False,
) -> None:
    """Train on labels (--data), or improve an agent (--init) from a log (--log) or online (--learner ppo)."""
    changes = options.parse_settings(settings)
    fit: Callable[..., TrainedAgent]
    improves = labelled is None and encoder is None
    if improves and init is not None and log is not None:
        fit = partial(backchannel.train_from_log, log, init, learner=learner, data=data)
    elif improves and init is not None and learner in ("ppo", "gdpl", "aldm", "act-vrnn"):
        fit = partial(backchannel.train_online, init, data, learner=learner)
    elif data is not None and log is None and init is None and learner in (None, "supervised"):
        fit = partial(backchannel.train, data, labelled=labelled, encoder=encoder)
    else:
        if log is not None and log.is_file():
            from backchannel.feedback.logs.format import open_log  # slow to import

            open_log(log, command="train")  # a log that no --init would help says so
        raise InputError(
            "Give either --data (with --labelled and --encoder, if wanted), "
            "--init with --log, or --init with an online --learner."
        )
    agent = fit(out=out, settings=changes, seed=seed, threads=threads, device=device, force=force, progress=True)
    if init is None and agent.card.demonstrations == "scripted":
        print(f"{data} has no recorded dialogs, so the agent imitates scripted demonstrations, which have faults.")
    for finding in agent.card.findings:
        print(finding)
    if log is not None:
        for line in task_of_agent(agent).describe_held_out(agent, backchannel.Log(log)):
            print(line)
    print(f"Wrote {out}. To see its curves: tensorboard --logdir {out}")
