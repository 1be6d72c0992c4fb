"""The whole loop in one call."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from backchannel.agents.deployment import log_dialogs
from backchannel.agents.training import train, train_from_log
from backchannel.envs.sim.world import load_world
from backchannel.eval.evaluation import Result, evaluate
from backchannel.files import PathLike, staged

LABELLED_DIALOGS = 843
"""10% of MultiWOZ's training set, as in the BanditMatch paper."""
EVALUATED_DIALOGS = 10_000

_SUMMARY = "demo.json"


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
    """Train on a few labels, log dialogs with feedback, learn from the log, and evaluate both agents."""

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr)

    load_world(data)
    # The town is for a first look, so it gets a shorter run; its regular habits need less feedback too.
    n_logged, settings = (40_000, {"max_steps": 2000}) if data == "town" else (100_000, {})
    shared: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
    with tempfile.TemporaryDirectory() as scratch, staged(Path(out or f"{scratch}/demo"), force, _SUMMARY) as folder:
        say(f"1/4 Training on {LABELLED_DIALOGS} labelled dialogs of {data} (a first run also compiles the simulator)")
        before = train(data, out=folder / "before", labelled=LABELLED_DIALOGS, device=device, **shared)
        before.name = "before"
        say(f"2/4 Logging {n_logged:,} dialogs, with feedback read from the users' acts")
        log = log_dialogs(before, data, out=folder / "log.parquet", dialogs=n_logged, **shared)
        say(f"3/4 Learning offline from {log.n_turns:,} turns")
        after = train_from_log(log, before, out=folder / "after", settings=settings, device=device, **shared)
        after.name = "after"
        say(f"4/4 Evaluating both agents on {EVALUATED_DIALOGS:,} new goals")
        results = [
            evaluate(agent, data, dialogs=EVALUATED_DIALOGS, seed=seed, threads=threads) for agent in (before, after)
        ]
        outcome = Demo(before=results[0], after=results[1])
        (folder / _SUMMARY).write_text(outcome.model_dump_json(indent=1), encoding="utf-8")
    return outcome
