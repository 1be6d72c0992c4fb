"""The layouts of suites' Markdown tables, and their figure. A layout yields paragraphs and tables."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.eval.bench.summary import LOGGING_POLICY, MAIN, Summary, SummaryRow
from backchannel.eval.text_tables import markdown_table, markdown_text
from backchannel.tasks.dialog import paper as dialog_paper
from backchannel.tasks.slu import paper as slu_paper

_SLU_MEASURE = "Semantic accuracy (%) on the test set"
_SLU_COLUMNS = {
    "domain_accuracy": "Domain", "intent_accuracy": "Intent", "slot_f1": "Slot F1",
    "unseen_semantic_accuracy": "Unseen",
}  # fmt: skip


def policy_tables(summary: Summary) -> Iterator[str]:
    first = summary.rows[0].result
    yield (
        f"Success (%) / Inform F1 on `{first.data}`: mean ± standard deviation over {_seeds(summary)}, "
        f"each on the same {first.count:,} goals."
    )
    yield from _note_scripted_demonstrations(summary)
    yield from _main_table(summary)
    yield from _condition_tables(summary)


def schema_table(summary: Summary) -> Iterator[str]:
    """A row for each agent, and a column for each schema."""
    yield (
        f"Strict success (%) / Inform F1: the mean over {_seeds(summary)}, with the standard deviation of success, "
        f"each on the same {summary.rows[0].result.count:,} goals."
    )
    yield from _note_scripted_demonstrations(summary)
    schemas = list(dict.fromkeys(row.result.data for row in summary.rows))
    lines: dict[str, list[str]] = {}
    for row in summary.rows:
        inform_f1, _ = row.spread("inform_f1")
        lines.setdefault(row.agent, [row.agent]).append(f"{_percent(row, 'success')} / {inform_f1:.2f}")
    yield markdown_table(["Agent", *schemas], list(lines.values()))


def awkward_policy_tables(summary: Summary) -> Iterator[str]:
    measure = f"Strict success \u00d7 Inform F1 on the same {summary.rows[0].result.count:,} goals"
    yield from _awkward_tables(summary, measure, scale=1, digits=4)
    yield from _note_scripted_demonstrations(summary)


def awkward_slu_tables(summary: Summary) -> Iterator[str]:
    return _awkward_tables(summary, _SLU_MEASURE, scale=100, digits=1)


def _seeds(summary: Summary) -> str:
    n_seeds = len(summary.rows[0].result.training)
    return f"{n_seeds} training seeds" if n_seeds > 1 else "one training seed"


def _note_scripted_demonstrations(summary: Summary) -> Iterator[str]:
    names = dict.fromkeys(row.result.data for row in summary.rows if row.result.began_with_scripted_demonstrations)
    if names:
        yield f"On {markdown_text(' and '.join(names))}, the labelled dialogs are scripted demonstrations."


def _percent(row: SummaryRow, metric: str, scoring: str = "strict") -> str:
    mean, spread = row.spread(metric, scoring)
    return f"{100 * mean:.1f} ± {100 * spread:.1f}"


def _cell(row: SummaryRow, scoring: str) -> str:
    return "{} / {:.3f} ± {:.3f}".format(_percent(row, "success", scoring), *row.spread("inform_f1", scoring))


def _main_table(summary: Summary) -> Iterator[str]:
    rows = [row for row in summary.rows if row.condition == MAIN]
    if not rows:
        return
    is_multiwoz = rows[0].result.environment == ENVIRONMENT
    header = ["Agent", *rows[0].scorings, "Turns"]
    if is_multiwoz:
        header.append("Paper")
    lines = []
    for row in rows:
        turns = statistics.fmean(origin.simulator_turns or 0 for origin in row.result.training)
        name = f"{row.agent} (online, {turns:,.0f} turns)" if turns else row.agent
        line = [name, *(_cell(row, scoring) for scoring in row.scorings), f"{row.spread('turns')[0]:.1f}"]
        if is_multiwoz:
            line.append(" / ".join(str(figure) for figure in dialog_paper.FIGURES.get(row.agent, ()) if figure))
        lines.append(line)
    yield markdown_table(header, lines)
    if is_multiwoz:
        yield dialog_paper.NOTE


def _condition_tables(summary: Summary) -> Iterator[str]:
    conditions = summary.conditions()
    if not conditions:
        return
    rows = {(row.agent, row.condition): row for row in summary.rows}
    agents = list(dict.fromkeys(agent for agent, condition in rows if condition != MAIN))
    for scoring in summary.rows[0].scorings:
        lines = [[agent, *(_cell(rows[agent, condition], scoring) for condition in conditions)] for agent in agents]
        yield markdown_table([f"{scoring} scoring", *conditions], lines)


def _awkward_tables(summary: Summary, measure: str, scale: int, digits: int) -> Iterator[str]:
    """A table for each data set. Each seed's result is compared with the very agent that made its log."""
    yield f"{measure}: the mean over {_seeds(summary)}, and the worst seed's change."
    starts = {(row.result.data, row.condition): row for row in summary.rows if row.agent == LOGGING_POLICY}
    lines: dict[str, list[list[str]]] = {}
    for row in (row for row in summary.rows if row.agent != LOGGING_POLICY):
        before = scale * starts[row.result.data, row.condition].seed_scores()
        after = scale * row.seed_scores()
        figures = [f"{before.mean():.{digits}f}", f"{after.mean():.{digits}f}", f"{(after - before).min():+.{digits}f}"]
        lines.setdefault(row.result.data, []).append([row.condition, row.agent, *figures])
    for data, own in lines.items():
        yield markdown_table([f"Log on {data}", "Learner", "Before", "After", "Worst change"], own)


def slu_tables(summary: Summary) -> Iterator[str]:
    """A table for each log. Its first row is the logging policy."""
    yield f"{_SLU_MEASURE}: mean ± standard deviation over {_seeds(summary)}."
    groups: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in summary.rows:
        groups.setdefault((row.result.data, row.condition), []).append(row)
    for key, rows in groups.items():
        paper = slu_paper.FIGURES.get(key, {})
        before, _ = rows[0].spread("semantic_accuracy")
        header = [", ".join(key), "Semantic", "Gain", *_SLU_COLUMNS.values()]
        if paper:
            header.append("Paper")
        yield markdown_table(header, [_slu_line(row, before, paper) for row in rows])
    if any(key in slu_paper.FIGURES for key in groups):
        yield slu_paper.NOTE


def _slu_line(row: SummaryRow, before: float, paper: dict[str, float]) -> list[str]:
    after, _ = row.spread("semantic_accuracy")
    line = [row.agent, _percent(row, "semantic_accuracy"), f"{100 * (after - before):+.1f}"]
    line += [f"{100 * row.spread(metric)[0]:.1f}" for metric in _SLU_COLUMNS]
    if paper:
        line.append(f"{paper[row.agent]:.1f}" if row.agent in paper else "")
    return line


def draw_figure(summary: Summary, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    metrics = summary.rows[0].result.task_metrics
    rows = [row for row in summary.rows if row.condition != MAIN]
    for axes, metric in zip(
        figure.subplots(1, len(metrics.ranked_by), squeeze=False)[0], metrics.ranked_by, strict=True
    ):
        for agent in dict.fromkeys(row.agent for row in rows):
            means, spreads = zip(*(row.spread(metric) for row in rows if row.agent == agent), strict=True)
            axes.errorbar(summary.conditions(), means, spreads, label=agent, marker="o", capsize=3)
        axes.set_title(f"{metrics.named(metric).title} (strict)")
        axes.tick_params(axis="x", labelsize="small")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, format="png", dpi=100)
