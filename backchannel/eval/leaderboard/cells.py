"""A table's columns and cells, and its outcome in words. The page, Markdown and LaTeX share them."""

import statistics
from typing import NamedTuple

from backchannel.eval.leaderboard.gaps import SIGNIFICANT, Gap
from backchannel.eval.leaderboard.ranking import ONLINE, Entry, Table
from backchannel.intervals import Interval
from backchannel.tasks.metrics import PERCENT, Metric

PAPER = "Paper (quoted)"


class Heading(NamedTuple):
    title: str
    meaning: str
    is_lowest_first: bool = False
    """Whether the best rows are those with the lowest values."""


class Cell(NamedTuple):
    text: str
    order: float | str | None
    """What its column is sorted by."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def _heading(metric: Metric) -> Heading:
    return Heading(metric.title, metric.meaning, metric.lower_is_better)


def _shown_metrics(table: Table) -> list[str]:
    names = table.metrics.leaderboard_columns
    return [name for name in names if any(name in entry.result.metrics for entry in table.entries)]


def _quoted_figure(table: Table, entry: Entry) -> str:
    quoted = table.metrics.quoted
    return quoted.beside(entry.result, table.condition) if quoted and table.summary else ""


def _has_quoted_figures(table: Table) -> bool:
    return any(_quoted_figure(table, entry) for entry in table.entries)


def headings(table: Table) -> list[Heading]:
    metrics = table.metrics
    quoted = [Heading(PAPER, metrics.quoted.note)] if metrics.quoted and _has_quoted_figures(table) else []
    return [
        Heading("Rank", f"The place by {metrics.score.title}. Exact ties share one.", is_lowest_first=True),
        Heading("Agent", "What was evaluated. In a suite, the method that trained it.", is_lowest_first=True),
        _heading(metrics.score),
        *(_heading(metrics.named(name)) for name in _shown_metrics(table)),
        *quoted,
        Heading("Gap to leader", f"Its {metrics.score.title} less that of rank 1."),
        Heading("Gap to rank above", "The same, for the nearest ranked agent above it."),
        Heading("Cases", f"How many {metrics.cases} it was evaluated on, and how many seeds are pooled in its row."),
    ]


def _measured(metric: Metric, interval: Interval) -> Cell:
    if interval.mean is None:
        return Cell("", None)
    mean, low, high = (metric.text(value) for value in (interval.mean, interval.low, interval.high))
    return Cell(mean, interval.mean, f"{low} to {high}")


def _p_text(p: float) -> str:
    return "p under 0.001" if p < 0.001 else f"p = {p:.3f}"


def _gap_cell(gap: Gap, score: Metric) -> Cell:
    if gap.size is None:
        return Cell("", None, gap.untested_because)
    test = f"no test: {gap.untested_because}" if gap.p is None else _p_text(gap.p)
    if gap.p is not None and not gap.is_paired:
        test += ", unpaired"
    return Cell(format(gap.size, f"+{score.format}"), gap.size, test)


def kind_text(entry: Entry) -> str:
    if entry.kind != ONLINE:
        return entry.kind
    turns = statistics.fmean(origin.simulator_turns or 0 for origin in entry.result.training)
    return f"{ONLINE}, {turns:,.0f} turns"


def _cases_cell(entry: Entry) -> Cell:
    run = entry.run
    details = []
    if run.n_training_seeds > 1:
        details.append(f"{run.n_training_seeds} training seeds")
    if len(run.goal_seeds) > 1:
        details.append(f"{len(run.goal_seeds)} evaluation seeds")
    if run.result.trials > 1:
        details.append(f"{run.result.trials} trials of each")
    if run.result.broken:
        details.append(f"{run.result.broken:,} left out as the server failed")
    if entry.shared.run.n_cases < run.n_cases:
        details.append(f"ranked on {entry.shared.run.n_cases:,}")
    return Cell(f"{run.n_cases:,}", run.n_cases, ", ".join(details))


def rows(table: Table) -> list[list[Cell]]:
    metrics = table.metrics
    shown = _shown_metrics(table)
    is_quoted = _has_quoted_figures(table)
    lines = []
    for entry in table.entries:
        result = entry.result
        line = [
            Cell(str(entry.rank or ""), entry.rank),
            Cell(result.agent, result.agent, kind_text(entry)),
            _measured(metrics.score, entry.shared.interval()),
            *(_measured(metrics.named(name), result.metrics.get(name, Interval())) for name in shown),
        ]
        if is_quoted:
            figure = _quoted_figure(table, entry)
            line.append(Cell(figure, figure or None))
        line += [_gap_cell(entry.to_leader, metrics.score), _gap_cell(entry.to_above, metrics.score)]
        lines.append([*line, _cases_cell(entry)])
    return lines


def _quoted_name(entry: Entry) -> str:
    return f"\u201c{entry.result.agent}\u201d"


def outcome(table: Table) -> str:
    """Who leads, by how much, and whether that is beyond chance."""
    score = table.metrics.score
    ranked = [entry for entry in table.entries if entry.rank]
    if not ranked:
        return "Nothing is ranked here, as these are all ceilings or controls."
    leaders = [_quoted_name(entry) for entry in ranked if entry.rank == 1]
    figure = f"{score.title} is {score.text(ranked[0].shared.interval().mean)}"
    if len(ranked) == 1:
        return f"{leaders[0]} is the only ranked agent here. Its {figure}."
    if len(leaders) == 1:
        lead = f"{leaders[0]} leads: its {figure}."
    else:
        lead = f"{', '.join(leaders[:-1])} and {leaders[-1]} tie exactly for the lead: their {figure}."
    if len(leaders) == len(ranked):
        return lead
    second = ranked[len(leaders)]
    return f"{lead} {_behind(_quoted_name(second), second.to_leader, score)}"


def _behind(agent: str, gap: Gap, score: Metric) -> str:
    if gap.size is None:
        return f"{agent} can't be compared: {gap.untested_because}."
    size = f"{100 * abs(gap.size):.1f} points" if score.format == PERCENT else score.text(abs(gap.size))
    if gap.p is None:
        return f"{agent} is next, {size} behind. That has no test: {gap.untested_because}."
    chance = "is beyond chance" if gap.p < SIGNIFICANT else "could be chance"
    return f"{agent} is next, {size} behind, which {chance} ({_p_text(gap.p)})."
