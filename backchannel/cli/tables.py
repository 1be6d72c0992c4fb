"""Results as tables for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from backchannel.eval.evaluation import Result
    from backchannel.feedback.estimators import Estimates
    from backchannel.intervals import Interval

METRIC_NAMES = {
    "success": "Success", "complete": "Complete", "match": "Match", "inform_precision": "Inform precision",
    "inform_recall": "Inform recall", "inform_f1": "Inform F1", "turns": "Turns",
}  # fmt: skip


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))  # Text, so that brackets in a user's names aren't read as markup
    Console().print(table, "")


def _cell(name: str, interval: "Interval") -> str:
    if interval.mean is None:
        return "undefined"
    style = ".1%" if name in ("success", "complete") else ".2f" if name == "turns" else ".3f"
    return f"{interval.mean:{style}} ({interval.low:{style}} to {interval.high:{style}})"


def print_metrics(results: Mapping[str, "Result"]) -> None:
    rows = ([title, *(_cell(name, r.metrics[name]) for r in results.values())] for name, title in METRIC_NAMES.items())
    print_table(["Metric", *results], rows)


def print_result(result: "Result") -> None:
    seed = "" if result.seed is None else f", seed {result.seed}"
    print(f"{result.agent} on {result.data}: {result.dialogs:,} dialogs{seed}, {result.scoring} scoring\n")
    print_metrics({"Mean (95% interval)": result})
    domains = ([name, f"{d.dialogs:,}", _cell("success", d.success)] for name, d in result.domains.items())
    print_table(["Domain", "Dialogs", "Success"], domains)
    if result.failures:
        print_table(
            ["Why dialogs failed", "Dialogs"], ([c.replace("_", " "), f"{n:,}"] for c, n in result.failures.items())
        )


def print_estimates(result: "Estimates") -> None:
    print(f"The feedback that {result.agent} would draw on the turns of {result.log}\n")
    if result.effective_sample_size is not None:
        print(f"Turns: {result.turns:,}. Effective sample size: {result.effective_sample_size:,.0f}.\n")
    if not result.estimates:
        print(f"No estimate. {next(iter(result.withheld.values()))}")
        return
    cells = {name: _cell(name, interval) for name, interval in result.estimates.items()}
    cells |= {name: f"No estimate. {reason}" for name, reason in result.withheld.items()}
    print_table(["Estimator", "Mean (95% interval)"], ([name.replace("_", " "), cell] for name, cell in cells.items()))
    print(f"The logging agent drew {result.logged_feedback:.3f}.")
