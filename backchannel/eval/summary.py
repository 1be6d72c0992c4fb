"""A suite's outcome: its record, its Markdown tables and its figure."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.sim.batch import SCORINGS
from backchannel.eval.evaluation import Result
from backchannel.files import staged

MAIN, LOGGING_POLICY, ALL_LABELS = "main", "logging policy", "all labels"

# Success (%) and Inform F1 in Table 1 of Zhang et al. 2023.
PAPER = {
    ALL_LABELS: (67.3, 0.81), LOGGING_POLICY: (54.3, 0.79), "fixmatch": (50.3, 0.69), "ips": (71.3, 0.60),
    "ips-kl": (75.5, 0.67), "banditnet": (74.3, 0.53), "banditnet-kl": (75.8, 0.60), "banditmatch": (76.7, 0.76),
    "banditmatch-no-mc": (75.6, 0.75), "banditmatch-no-fet": (74.4, 0.73), "banditmatch-no-cbl": (65.9, 0.79),
    "banditmatch-no-kl": (73.1, 0.72), "banditmatch-no-all": (64.5, 0.78),
}  # fmt: skip
_PAPER_NOTE = (
    "The paper's figures (Zhang et al. 2023) are quoted, not comparable: it had MultiWOZ 2.0, over six times as much "
    "bandit data as `multiwoz21-2k` leaves, another simulator, exact-match feedback, and scoring like `gdpl`."
)
_KEPT_METRICS = ("success", "inform_f1", "inform_recall", "match", "turns")


class SummaryRow(BaseModel):
    condition: str
    agent: str
    values: dict[str, dict[str, list[float | None]]]
    """By scoring and metric, the mean of each seed."""

    @classmethod
    def of(cls, condition: str, agent: str, seeds: Sequence[dict[str, Result]]) -> "SummaryRow":
        def means(scoring: str, metric: str) -> list[float | None]:
            return [None if (mean := seed[scoring].metrics[metric].mean) is None else round(mean, 4) for seed in seeds]

        values = {scoring: {metric: means(scoring, metric) for metric in _KEPT_METRICS} for scoring in SCORINGS}
        return cls(condition=condition, agent=agent, values=values)

    def spread(self, scoring: str, metric: str) -> tuple[float, float]:
        """The mean and the standard deviation over seeds."""
        values = [value for value in self.values[scoring][metric] if value is not None]
        return statistics.fmean(values or [float("nan")]), statistics.stdev(values) if len(values) > 1 else 0.0

    def cell(self, scoring: str) -> str:
        (success, success_spread), (f1, f1_spread) = self.spread(scoring, "success"), self.spread(scoring, "inform_f1")
        return f"{100 * success:.1f} ± {100 * success_spread:.1f} / {f1:.3f} ± {f1_spread:.3f}"


class Summary(BaseModel):
    format_version: Literal[1] = 1
    suite: str
    data: str
    data_checksum: str
    environment: str = ENVIRONMENT
    seeds: list[int]
    dialogs: int
    log_dialogs: int
    rows: list[SummaryRow]

    def conditions(self) -> list[str]:
        return list(dict.fromkeys(row.condition for row in self.rows if row.condition != MAIN))

    def markdown(self) -> str:
        method = (
            f"Success (%) / Inform F1 on `{self.data}`: mean ± standard deviation over {len(self.seeds)} training "
            f"seeds, each on the same {self.dialogs:,} goals."
        )
        return "\n\n".join([method, *self._main_table(), *self._condition_tables()]) + "\n"

    def _main_table(self) -> Iterator[str]:
        lines = []
        for row in (row for row in self.rows if row.condition == MAIN):
            paper = "{:.1f} / {:.2f}".format(*PAPER[row.agent]) if row.agent in PAPER else ""
            lines.append([row.agent, *map(row.cell, SCORINGS), f"{row.spread('strict', 'turns')[0]:.1f}", paper])
        if lines:
            yield from (markdown_table(["Agent", *SCORINGS, "Turns", "Paper"], lines), _PAPER_NOTE)

    def _condition_tables(self) -> Iterator[str]:
        conditions, rows = self.conditions(), {(row.agent, row.condition): row for row in self.rows}
        agents = list(dict.fromkeys(agent for agent, condition in rows if condition != MAIN))
        for scoring in SCORINGS if conditions else ():
            lines = [[agent, *(rows[agent, condition].cell(scoring) for condition in conditions)] for agent in agents]
            yield markdown_table([f"`{scoring}` scoring", *conditions], lines)


def markdown_table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines))


def draw_figure(summary: Summary, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    rows = [row for row in summary.rows if row.condition != MAIN]
    for axes, (metric, title) in zip(
        figure.subplots(1, 2), {"success": "Success", "inform_f1": "Inform F1"}.items(), strict=True
    ):
        for agent in dict.fromkeys(row.agent for row in rows):
            means, spreads = zip(*(row.spread("strict", metric) for row in rows if row.agent == agent), strict=True)
            axes.errorbar(summary.conditions(), means, spreads, label=agent, marker="o", capsize=3)
        axes.set_title(f"{title} (strict)")
        axes.tick_params(axis="x", labelsize="small")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, format="png", dpi=100)


def write_summary(summary: Summary, folder: Path, force: bool) -> None:
    """The record comes last, so that an interrupted call can be repeated without --force."""
    with staged(folder / f"{summary.suite}.md", force=True) as draft:
        draft.write_text(summary.markdown(), encoding="utf-8")
    if summary.conditions():
        with staged(folder / f"{summary.suite}.png", force=True) as draft:
            draw_figure(summary, draft)
    with staged(folder / f"{summary.suite}.json", force) as draft:
        draft.write_text(summary.model_dump_json() + "\n", encoding="utf-8")
