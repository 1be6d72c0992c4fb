"""Results as tables for a terminal."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from backchannel.cli.terminal import visible
from backchannel.tasks.metrics import Metric

if TYPE_CHECKING:
    from backchannel.eval.demo import Demo
    from backchannel.eval.report.record import Report
    from backchannel.feedback.ope.estimators import Estimates
    from backchannel.intervals import Interval
    from backchannel.tasks.results import Result

_CONFUSIONS = 10
_EXAMPLE_CHARACTERS = 80
_SUSPECTS = 20
_SUSPECTS_WITH_EXAMPLES = 5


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


def _cell(metric: Metric, interval: "Interval") -> str:
    if interval.mean is None:
        return "undefined"
    return f"{metric.text(interval.mean)} ({metric.text(interval.low)} to {metric.text(interval.high)})"


def print_metrics(results: Mapping[str, "Result"]) -> None:
    """A column for each result, all of one task."""
    shown = next(iter(results.values())).task_metrics.shown
    rows = [
        [metric.title, *(_cell(metric, result.metrics[name]) for result in results.values())]
        for name, metric in shown.items()
        if all(name in result.metrics for result in results.values())
    ]
    print_table(["Metric", *results], rows)


def _note_scripted_demonstrations(result: "Result") -> None:
    if result.began_with_scripted_demonstrations:
        print("The agent's labelled dialogs were scripted demonstrations, not people's.\n")


def print_result(result: "Result") -> None:
    seed = "" if result.seed is None else f", seed {result.seed}"
    cases = result.task_metrics.cases
    counted = cases if result.trials == 1 else f"goals, each played {result.trials} times"
    success = result.task_metrics.success
    print(f"{result.agent} on {result.data}: {result.count:,} {counted}{seed}, {result.scoring} scoring\n")
    _note_scripted_demonstrations(result)
    if result.broken:
        print(f"The server broke {result.broken:,} {cases}, which count neither for nor against the agent.\n")
    print_metrics({"Mean (95% interval)": result})
    domains = [[name, f"{domain.count:,}", _cell(success, domain.success)] for name, domain in result.domains.items()]
    print_table(["Domain", cases.capitalize(), success.title], domains)
    if result.failures:
        failures = [[cause.replace("_", " "), f"{count:,}"] for cause, count in result.failures.items()]
        print_table([f"Why {cases} failed", cases.capitalize()], failures)
    if result.task_metrics.prints_wrong_turns:
        _print_wrong_turns(result)


def _print_wrong_turns(result: "Result") -> None:
    """The first with each cause."""
    causes = set()
    for example in result.examples:
        if example.wrong_turn is not None and example.verdict not in causes:
            causes.add(example.verdict)
            turn = example.wrong_turn // 2 + 1
            print(f"Dialog {example.episode}, turn {turn} ({example.verdict}): {example.correction}")


def print_demo(demo: "Demo") -> None:
    after = demo.after
    metrics = after.task_metrics
    print(f"\n{after.data}: {after.count:,} {metrics.cases}, {after.scoring} scoring, means with 95% intervals\n")
    _note_scripted_demonstrations(demo.before)
    print_metrics({"Before feedback": demo.before, "After feedback": after})
    success = metrics.ranked_by[0]
    gain = 100 * (after.mean(success) - demo.before.mean(success))
    print(f"{metrics.success.title} changed by {gain:+.1f} points.")


def print_estimates(result: "Estimates") -> None:
    print(f"The feedback that {result.agent} would draw on the turns of {result.log}\n")
    if result.effective_sample_size is not None:
        print(f"Turns: {result.turns:,}. Effective sample size: {result.effective_sample_size:,.0f}.\n")
    if not result.estimates:
        print(f"No estimate. {next(iter(result.withheld.values()))}")
        return
    cells = {name: _cell(Metric(name), interval) for name, interval in result.estimates.items()}
    cells |= {name: f"No estimate. {reason}" for name, reason in result.withheld.items()}
    print_table(["Estimator", "Mean (95% interval)"], ([name.replace("_", " "), cell] for name, cell in cells.items()))
    print(f"The logging agent drew {result.logged_feedback:.3f}.")


def print_report(report: "Report") -> None:
    print(f"{report.log}: {report.headline()}\n")
    if report.agent is None:
        _print_blame(report)
    else:
        _print_confusions(report)
    if report.held_out is not None:
        print(*report.held_out.describe(), sep="\n")


def _print_confusions(report: "Report") -> None:
    causes = Counter(turn.confusion.cause for turn in report.turns)
    if not causes:
        return
    print(f"Likely causes, as {report.agent} sees them: {', '.join(f'{c} {n:,}' for c, n in causes.most_common())}.\n")
    first_texts = {turn.confusion: turn.text for turn in reversed(report.turns)}
    rows = (
        [f"{count:,}", confusion.cause, confusion.describe(), _shortened(first_texts[confusion])]
        for confusion, count in itertools.islice(report.confusions().items(), _CONFUSIONS)
    )
    print_table(["Turns", "Cause", "Answered -> suggested", "For example"], rows)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXAMPLE_CHARACTERS else f"{line[:_EXAMPLE_CHARACTERS]}..."


def _print_blame(report: "Report") -> None:
    if not report.suspects:
        return
    rows = (
        [
            suspect.kind,
            suspect.name,
            f"{suspect.answers:,}",
            f"{suspect.blame:,.0f}",
            f"{suspect.blame / report.negatives:.1%}",
            f"{suspect.blame / suspect.answers:.1%}",
        ]
        for suspect in report.suspects[:_SUSPECTS]
    )
    print_table(["Part", "Label given", "Rated", "Disliked", "Of all disliked", "Of its rated"], rows)
    for suspect in report.suspects[:_SUSPECTS_WITH_EXAMPLES]:
        print(f"{suspect.kind} {suspect.name}")
        for example in suspect.examples:
            print(f"  {_shortened(example.text)}")
            if example.answer != suspect.name:
                print(f"    answered {example.answer}")
    if all(suspect.kind == "answer" for suspect in report.suspects):
        print("\nThe log doesn't show which part of an answer was wrong, so these are whole answers, by intent.")
    else:
        print("\nA disliked answer is shared among its parts by the assistant's own doubt of each, which is a guess.")
    print("With --agent, a model that learned from the log gives each turn's likely cause and a correction.")
