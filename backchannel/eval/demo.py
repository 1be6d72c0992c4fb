"""The whole loop in one call."""

import sys
from pathlib import Path

from pydantic import BaseModel

from backchannel.agents.metadata import CHECKPOINT
from backchannel.envs.worlds import keeping_worlds
from backchannel.eval.evaluation import command_line, evaluate
from backchannel.feedback.logs.format import LOG
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.scratch import scratch_folder
from backchannel.tasks.collecting import log_dialogs, log_replay
from backchannel.tasks.registry import task_of_data
from backchannel.tasks.results import Result
from backchannel.tasks.training import train, train_from_log

EVALUATED_DIALOGS = 10_000

_SUMMARY = "demo.json"
_DEMO = FolderKind(
    "demo folder",
    {
        _SUMMARY: mentions('{"before":{"task":'),
        "log.parquet": LOG.is_ours,
        **{f"{agent}/{name}": is_ours for agent in ("before", "after") for name, is_ours in CHECKPOINT.files.items()},
    },
)


class Demo(BaseModel):
    before: Result
    after: Result


@keeping_worlds()
def demo(
    data: str = "town",
    *,
    out: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Demo:
    """Run the whole loop: train on a few labels, log answers with feedback, learn from the log, and evaluate.

    Returns an object whose `before` and `after` are the two agents' `Result`s. With `out`, the agents and the log are
    kept there.
    """

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr)

    data = str(data)
    task = task_of_data(data)
    task.require_test_set(data, needed_by="The demo")
    plan = task.demo_plan(data)
    with scratch_folder() as scratch, Output(Path(out or scratch / "demo"), _DEMO, force, [data]).staged() as folder:
        if isinstance(plan.labelled, int):
            labels = f"{plan.labelled} labelled {task.metrics.cases}"
        else:
            labels = f"{plan.labelled:.0%} of the labels"
        say(f"1/4 Training on {labels} of {data} (a first run also compiles)")
        task.prepare_demo(threads)
        before = train(
            data,
            out=folder / "before",
            labelled=plan.labelled,
            seed=seed,
            threads=threads,
            device=device,
            progress=progress,
        )
        before.name = "before"

        log_path = folder / "log.parquet"
        if plan.dialogs is None:
            say(f"2/4 Logging its answers to the other {task.metrics.cases}, with feedback on whether each is right")
            log = log_replay(before, data, out=log_path, seed=seed, threads=threads, device=device)
            test_cases = "the test set"
        else:
            say(f"2/4 Logging {plan.dialogs:,} dialogs, with feedback read from the users' acts")
            log = log_dialogs(
                before, data, out=log_path, dialogs=plan.dialogs, seed=seed, threads=threads, progress=progress
            )
            test_cases = f"{EVALUATED_DIALOGS:,} new goals"
        log.name = log_path.name

        say(f"3/4 Learning offline from {log.n_turns:,} turns")
        after = train_from_log(
            log,
            before,
            out=folder / "after",
            seed=seed,
            threads=threads,
            device=device,
            progress=progress,
        )
        after.name = "after"

        say(f"4/4 Evaluating both agents on {test_cases}")
        results = []
        for agent in (before, after):
            result = evaluate(agent, data, dialogs=EVALUATED_DIALOGS, seed=seed, threads=threads, device=device)
            result.command = command_line("demo", data=data, seed=seed)
            results.append(result)
        outcome = Demo(before=results[0], after=results[1])
        (folder / _SUMMARY).write_text(outcome.model_dump_json(), encoding="utf-8")
    return outcome
