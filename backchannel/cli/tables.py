"""Results as tables for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from backchannel.cli.terminal import visible
from backchannel.eval.wording import METRIC_NAMES, format_mean

if TYPE_CHECKING:
    from backchannel.eval.blame_report import Report
    from backchannel.feedback.ope.estimators import Estimates
    from backchannel.intervals import Interval
    from backchannel.tasks.results import Result

_SUSPECTS, _WITH_EXAMPLES = 20, 5


def _as_text(cell: str) -> Text:
    """Brackets in a user's names aren't markup, and a column is as wide as what is shown in it."""
    return Text(visible(cell))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(_as_text(name), overflow="fold")
    for row in rows:
        table.add_row(*map(_as_text, row))
    Console(color_system=None).print(table, "")


def _cell(name: str, interval: "Interval") -> str:
    if interval.mean is None:
        return "undefined"
    return "{} ({} to {})".format(*(format_mean(name, value) for value in (interval.mean, interval.low, interval.high)))


def print_metrics(results: Mapping[str, "Result"]) -> None:
    names = [name for name in METRIC_NAMES if all(name in result.metrics for result in results.values())]
    rows = ([METRIC_NAMES[name], *(_cell(name, r.metrics[name]) for r in results.values())] for name in names)
    print_table(["Metric", *results], rows)


def print_result(result: "Result") -> None:
    seed = "" if result.seed is None else f", seed {result.seed}"
    cases, right = ("utterances", "Semantic accuracy") if result.task == "slu" else ("dialogs", "Success")
    print(f"{result.agent} on {result.data}: {result.count:,} {cases}{seed}, {result.scoring} scoring\n")
    print_metrics({"Mean (95% interval)": result})
    domains = ([name, f"{d.count:,}", _cell("success", d.success)] for name, d in result.domains.items())
    print_table(["Domain", cases.capitalize(), right], domains)
    if result.failures:
        print_table(
            [f"Why {cases} failed", cases.capitalize()],
            ([c.replace("_", " "), f"{n:,}"] for c, n in result.failures.items()),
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


def print_report(report: "Report") -> None:
    print(f"{report.log}: {report.negatives:,} of {report.answers:,} answers drew negative feedback\n")
    rows = (
        [
            s.kind,
            s.name,
            f"{s.answers:,}",
            f"{s.blame:,.0f}",
            f"{s.blame / report.negatives:.1%}",
            f"{s.blame / s.answers:.1%}",
        ]
        for s in report.suspects[:_SUSPECTS]
    )
    print_table(["Part", "Label given", "Answers", "Blamed", "Of all blame", "Of its answers"], rows)
    for suspect in report.suspects[:_WITH_EXAMPLES]:
        print(f"{suspect.kind} {suspect.name}")
        for example in suspect.examples:
            print(f"  {example.text}")
            print(f"    answered {example.answer}")
            if example.suggestion:
                print(f"    likelier {example.suggestion}")
