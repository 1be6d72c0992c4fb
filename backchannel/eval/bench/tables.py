"""A suite's Markdown tables and its figure."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from backchannel.eval import quoted
from backchannel.eval.bench.summary import LOGGING_POLICY, MAIN, Summary, SummaryRow
from backchannel.eval.text_tables import markdown_table
from backchannel.simulator.batch import SCORINGS

_SLU_COLUMNS = {
    "domain_accuracy": "Domain", "intent_accuracy": "Intent", "slot_f1": "Slot F1",
    "unseen_semantic_accuracy": "Unseen",
}  # fmt: skip


def suite_markdown(summary: Summary) -> str:
    first = summary.rows[0].result
    seeds = f"{len(first.training)} training seeds" if len(first.training) > 1 else "one training seed"
    if summary.is_awkward:
        method = "Semantic accuracy (%) on the test set"
        if summary.task == "dialog":
            method = f"Strict success \u00d7 Inform F1 on the same {first.count:,} goals"
        tables = [f"{method}: the mean over {seeds}, and the worst seed's change.", *_awkward_tables(summary)]
    elif summary.task == "slu":
        method = "Semantic accuracy (%) on the test set"
        tables = [
            f"{method}: mean ± standard deviation over {seeds}.",
            *_slu_tables(summary),
        ]
    else:
        method = f"Success (%) / Inform F1 on `{first.data}`: mean ± standard deviation over {seeds}"
        tables = [
            f"{method}, each on the same {first.count:,} goals.",
            *_main_table(summary),
            *_condition_tables(summary),
        ]
    return "\n\n".join([f"    {summary.command}", *tables]) + "\n"


def _percent(row: SummaryRow, metric: str, scoring: str = "strict") -> str:
    mean, spread = row.spread(metric, scoring)
    return f"{100 * mean:.1f} ± {100 * spread:.1f}"


def _cell(row: SummaryRow, scoring: str) -> str:
    return "{} / {:.3f} ± {:.3f}".format(_percent(row, "success", scoring), *row.spread("inform_f1", scoring))


def _main_table(summary: Summary) -> Iterator[str]:
    lines = []
    for row in (row for row in summary.rows if row.condition == MAIN):
        paper = " / ".join(str(figure) for figure in quoted.POLICIES.get(row.agent, ()) if figure)
        turns = statistics.fmean(origin.simulator_turns or 0 for origin in row.result.training)
        name = f"{row.agent} (online, {turns:,.0f} turns)" if turns else row.agent
        lines.append([name, *(_cell(row, scoring) for scoring in SCORINGS), f"{row.spread('turns')[0]:.1f}", paper])
    if lines:
        yield from (markdown_table(["Agent", *SCORINGS, "Turns", "Paper"], lines), quoted.POLICY_NOTE)


def _condition_tables(summary: Summary) -> Iterator[str]:
    conditions, rows = summary.conditions(), {(row.agent, row.condition): row for row in summary.rows}
    agents = list(dict.fromkeys(agent for agent, condition in rows if condition != MAIN))
    for scoring in SCORINGS if conditions else ():
        lines = [[agent, *(_cell(rows[agent, condition], scoring) for condition in conditions)] for agent in agents]
        yield markdown_table([f"{scoring} scoring", *conditions], lines)


def _awkward_tables(summary: Summary) -> Iterator[str]:
    """A table for each data set. Each seed's result is compared with the very agent that made its log."""
    scale, digits = (100, 1) if summary.task == "slu" else (1, 4)
    starts = {(row.result.data, row.condition): row for row in summary.rows if row.agent == LOGGING_POLICY}
    lines: dict[str, list[list[str]]] = {}
    for row in (row for row in summary.rows if row.agent != LOGGING_POLICY):
        before = scale * starts[row.result.data, row.condition].seed_scores()
        after = scale * row.seed_scores()
        figures = [f"{before.mean():.{digits}f}", f"{after.mean():.{digits}f}", f"{(after - before).min():+.{digits}f}"]
        lines.setdefault(row.result.data, []).append([row.condition, row.agent, *figures])
    for data, own in lines.items():
        yield markdown_table([f"Log on {data}", "Learner", "Before", "After", "Worst change"], own)


def _slu_tables(summary: Summary) -> Iterator[str]:
    """A table for each log. Its first row is the logging policy."""
    groups: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in summary.rows:
        groups.setdefault((row.result.data, row.condition), []).append(row)
    for key, rows in groups.items():
        paper, before = quoted.SLU.get(key, {}), rows[0].spread("semantic_accuracy")[0]
        lines = [
            [
                row.agent,
                _percent(row, "semantic_accuracy"),
                f"{100 * (row.spread('semantic_accuracy')[0] - before):+.1f}",
                *(f"{100 * row.spread(metric)[0]:.1f}" for metric in _SLU_COLUMNS),
                *[f"{paper[row.agent]:.1f}" if row.agent in paper else ""] * bool(paper),
            ]
            for row in rows
        ]
        yield markdown_table(
            [", ".join(key), "Semantic", "Gain", *_SLU_COLUMNS.values(), *["Paper"] * bool(paper)], lines
        )
    if any(key in quoted.SLU for key in groups):
        yield quoted.SLU_NOTE


def draw_figure(summary: Summary, path: Path) -> None:
    from matplotlib.figure import Figure

    figure, titles = Figure(figsize=(10, 4), layout="constrained"), {"success": "Success", "inform_f1": "Inform F1"}
    rows = [row for row in summary.rows if row.condition != MAIN]
    for axes, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for agent in dict.fromkeys(row.agent for row in rows):
            means, spreads = zip(*(row.spread(metric) for row in rows if row.agent == agent), strict=True)
            axes.errorbar(summary.conditions(), means, spreads, label=agent, marker="o", capsize=3)
        axes.set_title(f"{title} (strict)")
        axes.tick_params(axis="x", labelsize="small")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, format="png", dpi=100)
