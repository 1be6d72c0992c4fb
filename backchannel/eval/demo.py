"""The whole loop in one call."""

import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from backchannel.agents.metadata import CHECKPOINT
from backchannel.data.catalog import is_dialog_data
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError
from backchannel.eval.evaluation import command_line, evaluate
from backchannel.feedback.logs.format import LOG
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.scratch import scratch_folder
from backchannel.simulator.world import load_world
from backchannel.tasks.collecting import log_dialogs, log_replay
from backchannel.tasks.results import Result
from backchannel.tasks.training import train, train_from_log

LABELLED_DIALOGS = 843
"""10% of MultiWOZ's training set, as in the BanditMatch paper."""
LABELLED_UTTERANCES = 0.05
"""As in the feedback attribution paper."""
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
    """Train on a few labels, log answers with feedback, learn from the log, and evaluate both agents."""

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr)

    if is_dialog := is_dialog_data(data):
        load_world(data)
    elif not load_slu_data(data).is_split:
        raise InputError(f"The demo needs a test set, which {data} lacks. Give a folder with a train and a test file.")
    # The town is for a first look, so it gets a shorter run; its regular habits need less feedback too.
    n_logged, settings = (40_000, {"max_steps": 2000}) if data == "town" else (100_000, {})
    shared: dict[str, Any] = {"seed": seed, "threads": threads}
    training: dict[str, Any] = {**shared, "device": device, "progress": progress}
    with scratch_folder() as scratch, Output(Path(out or scratch / "demo"), _DEMO, force, [data]).staged() as folder:
        few = f"{LABELLED_DIALOGS} labelled dialogs" if is_dialog else f"{LABELLED_UTTERANCES:.0%} of the labels"
        say(f"1/4 Training on {few} of {data} (a first run also compiles)")
        before = train(
            data, out=folder / "before", labelled=LABELLED_DIALOGS if is_dialog else LABELLED_UTTERANCES, **training
        )
        before.name = "before"
        if is_dialog:
            say(f"2/4 Logging {n_logged:,} dialogs, with feedback read from the users' acts")
            log = log_dialogs(before, data, out=folder / "log.parquet", dialogs=n_logged, progress=progress, **shared)
        else:
            say("2/4 Logging its answers to the other utterances, with feedback on whether each is right")
            log = log_replay(before, data, out=folder / "log.parquet", device=device, **shared)
        say(f"3/4 Learning offline from {log.n_turns:,} turns")
        log.name = "log.parquet"
        after = train_from_log(log, before, out=folder / "after", settings=settings, **training)
        after.name = "after"
        say(f"4/4 Evaluating both agents on {f'{EVALUATED_DIALOGS:,} new goals' if is_dialog else 'the test set'}")
        results = [
            evaluate(agent, data, dialogs=EVALUATED_DIALOGS, device=device, **shared) for agent in (before, after)
        ]
        for result in results:
            result.command = command_line("demo", data=data, seed=seed)
        outcome = Demo(before=results[0], after=results[1])
        (folder / _SUMMARY).write_text(outcome.model_dump_json(), encoding="utf-8")
    return outcome
