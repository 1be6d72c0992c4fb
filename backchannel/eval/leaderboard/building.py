"""Writing the leaderboard: one self-contained page, and the same tables in Markdown, CSV and LaTeX."""

import base64
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from backchannel.envs.dialogs import DIALOG_ENVIRONMENT
from backchannel.errors import InputError
from backchannel.eval import text_tables
from backchannel.eval.bench.summary import Summary
from backchannel.eval.leaderboard.ranking import Entry, Gap, Table, rank
from backchannel.eval.leaderboard.reading import read_results
from backchannel.files import PathLike
from backchannel.intervals import Interval
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.tasks.metrics import Metric, QuotedTable
from backchannel.tasks.registry import all_tasks
from backchannel.tasks.results import Result

_LEADERBOARD = FolderKind(
    "leaderboard",
    {
        "leaderboard.csv": mentions("table,rank,agent,kind,"),
        "index.html": mentions("<title>Backchannel leaderboard</title>"),
        "leaderboard.md": mentions("| Rank | Agent |"),
        "leaderboard.tex": mentions("Rank & Agent &"),
    },
)


class Cell(NamedTuple):
    text: str
    order: float | str | None
    """What its column is sorted by."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def _measured(metric: Metric, interval: Interval) -> Cell:
    if interval.mean is None:
        return Cell("", None)
    mean, low, high = (metric.text(value) for value in (interval.mean, interval.low, interval.high))
    return Cell(mean, interval.mean, f"{low} to {high}")


def _gap_cell(gap: Gap, score: Metric) -> Cell:
    if gap.size is None:
        return Cell("", None)
    if gap.p is None:
        test = "no test"
    elif gap.p < 0.001:
        test = "p under 0.001"
    else:
        test = f"p = {gap.p:.3f}"
    return Cell(format(gap.size, f"+{score.format}"), gap.size, test)


def _header(table: Table) -> list[str]:
    metrics = table.metrics
    shown = [metrics.named(name).title for name in metrics.leaderboard_columns]
    return ["Rank", "Agent", metrics.score.title, *shown, "Gap to leader", "Gap to rank above", "Cases"]


def _cells(entry: Entry) -> list[Cell]:
    result = entry.result
    metrics = result.task_metrics
    details = []
    if len(result.training) > 1:
        details.append(f"{len(result.training)} seeds")
    if entry.ranked_on < result.count:
        details.append(f"ranked on {entry.ranked_on:,}")
    return [
        Cell(str(entry.rank or ""), entry.rank),
        Cell(result.agent, result.agent, entry.kind),
        _measured(metrics.score, entry.score),
        *(_measured(metrics.named(name), result.metrics.get(name, Interval())) for name in metrics.leaderboard_columns),
        _gap_cell(entry.to_leader, metrics.score),
        _gap_cell(entry.to_above, metrics.score),
        Cell(f"{result.count:,}", result.count, ", ".join(details)),
    ]


class Plot(NamedTuple):
    title: str
    png: str
    """In base 64."""


def _style(entry: Entry) -> tuple[str, str]:
    """A colour and a marker."""
    if entry.rank is None:
        return "#777777", "s"
    return ("#c2571a" if entry.kind else "#1f5fbf"), "o"


def _plot(table: Table) -> Plot | None:
    """One factor of the score against the other, if it has two."""
    if len(table.metrics.ranked_by) != 2:
        return None
    from matplotlib.figure import Figure

    y_metric, x_metric = table.metrics.ranked_by
    x_title = table.metrics.named(x_metric).title
    y_title = table.metrics.named(y_metric).title
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    # Agents that hardly ever succeed would squeeze all others into a corner.
    for entry in [entry for entry in table.entries if entry.result.mean(y_metric) >= 0.2] or table.entries:
        point = entry.result.mean(x_metric), 100 * entry.result.mean(y_metric)
        colour, marker = _style(entry)
        axes.plot(*point, marker, color=colour)
        label = str(entry.rank or entry.result.agent)
        axes.annotate(label, point, (4, 3), textcoords="offset points", color=colour, size=8)
    axes.set(xlabel=x_title, ylabel=f"{y_title} (%)")
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return Plot(f"{y_title} against {x_title}", base64.b64encode(picture.getvalue()).decode())


def _quoted_tables(tables: list[Table]) -> Iterator[QuotedTable]:
    """No paper has figures on a schema other than MultiWOZ's."""
    tables = [table for table in tables if table.entries[0].result.environment != DIALOG_ENVIRONMENT]
    for task in all_tasks():
        if task.metrics.quoted and any(table.metrics is task.metrics for table in tables):
            yield task.metrics.quoted


def _csv(tables: list[Table]) -> str:
    metrics = list(dict.fromkeys(name for table in tables for entry in table.entries for name in entry.result.metrics))
    lines: list[list[object]] = []
    for table in tables:
        for entry in table.entries:
            result = entry.result
            intervals = [entry.score, *(result.metrics.get(name, Interval()) for name in metrics)]
            numbers = [value for interval in intervals for value in (interval.mean, interval.low, interval.high)]
            lines.append(
                [
                    table.title,
                    entry.rank,
                    result.agent,
                    entry.kind,
                    *numbers,
                    entry.to_leader.p,
                    entry.to_above.p,
                    result.count,
                    result.seed,
                    result.command,
                    entry.ranked_on,
                    entry.to_leader.size,
                    entry.to_above.size,
                ]
            )
    measured = [f"{name}{bound}" for name in ("score", *metrics) for bound in ("", "_low", "_high")]
    header = ["table", "rank", "agent", "kind", *measured, "p_leader", "p_above", "count", "seed", "command"]
    return text_tables.csv_table([*header, "ranked_on", "gap_leader", "gap_above"], lines)


def leaderboard(
    results: Iterable[PathLike | Result | Summary] | PathLike, *, out: PathLike, force: bool = False
) -> Path:
    """Write index.html and leaderboard.md, .csv and .tex into the folder `out`, and return the page's path."""
    output = Output(Path(out), _LEADERBOARD, force)
    output.check()
    if isinstance(results, str) or not isinstance(results, Iterable):
        results = [results]
    tables = rank(read_results(results))
    if not tables:
        raise InputError("There are no results to compare. `backchannel evaluate AGENT --json > FILE` writes one.")
    papers = list(_quoted_tables(tables))
    boards = []
    plain = []
    for table in tables:
        rows = [_cells(entry) for entry in table.entries]
        boards.append({"table": table, "header": _header(table), "rows": rows, "plot": _plot(table)})
        plain.append((table.title, _header(table), [list(map(str, cells)) for cells in rows]))
    sections = (
        f"{text_tables.markdown_text(title)}\n\n{text_tables.markdown_table(header, lines)}\n"
        for title, header, lines in plain + papers
    )
    files = {
        "index.html": text_tables.render_page("leaderboard.html", boards=boards, papers=papers),
        "leaderboard.md": "\n".join(sections),
        "leaderboard.tex": "\n\n".join(text_tables.latex_table(*table) for table in plain + papers) + "\n",
        "leaderboard.csv": _csv(tables),
    }
    with output.staged() as draft:
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", errors="replace", newline="")
    return Path(out) / "index.html"
