"""A suite's figure."""

from pathlib import Path

from backchannel.eval.bench.summary import MAIN, Summary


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
