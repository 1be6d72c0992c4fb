"""A suite's figure: a panel for each data set or measure, with means and standard deviations over seeds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from backchannel.eval.bench.summary import MAIN, Summary, SummaryRow
from backchannel.tasks.metrics import PERCENT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "backchannel bench"
"""In each figure's metadata, by which a later run knows that it may replace it."""

_MARKERS = "os^Dv<>P*X"
_MOST_SERIES = 3
"""In a dot plot. With more agents than this, the agents are its rows."""

Label = Callable[[SummaryRow], str]


def _agent(row: SummaryRow) -> str:
    return row.agent


def _condition(row: SummaryRow) -> str:
    return row.condition


def _distinct(rows: Sequence[SummaryRow], label: Label) -> list[str]:
    return list(dict.fromkeys(map(label, rows)))


def _plain(text: str) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def _draw_panel(
    axes: "Axes", rows: Sequence[SummaryRow], metric: str, series: list[str], by: Label, is_curve: bool
) -> None:
    """`by` gives a row's series. Its other label is its place on the axis."""
    place_of = _condition if by is _agent else _agent
    places = _distinct(rows, place_of)
    measure = rows[0].result.task_metrics.named(metric)
    scale = 100 if measure.format == PERCENT else 1
    for number, name in enumerate(series):
        own = [row for row in rows if by(row) == name]
        positions = [places.index(place_of(row)) for row in own]
        means = [scale * row.spread(metric)[0] for row in own]
        spreads = [scale * row.spread(metric)[1] for row in own]
        marker = _MARKERS[number % len(_MARKERS)]
        if is_curve:
            colour = f"C{number}"
            axes.errorbar(positions, means, yerr=spreads, fmt=marker, color=colour, capsize=3, label=_plain(name))
            for step in range(len(own) - 1):
                if _series_of_steps(own[step]) == _series_of_steps(own[step + 1]):
                    axes.plot(positions[step : step + 2], means[step : step + 2], color=colour)
        else:
            shift = 0.6 * ((number + 0.5) / len(series) - 0.5)
            shifted = [position + shift for position in positions]
            axes.errorbar(means, shifted, xerr=spreads, fmt=marker, capsize=2, label=_plain(name))
    labels = [_plain(place) for place in places]
    if is_curve:
        axes.set_xticks(range(len(places)), labels, rotation=20, horizontalalignment="right")
    else:
        axes.set_yticks(range(len(places)), labels)
        axes.invert_yaxis()
    unit = " (%)" if scale == 100 else ""
    axes.set_title(_plain(f"{measure.title}{unit} on {rows[0].result.data}"), fontsize="medium")
    axes.grid(alpha=0.3)


def _series_of_steps(row: SummaryRow) -> str:
    """The same for conditions that differ only in a number, as "10% flipped" and "20% flipped" do."""
    return re.sub(r"\d[\d,.]*", "", row.condition)


def _has_steps(rows: Sequence[SummaryRow]) -> bool:
    by_condition = {row.condition: _series_of_steps(row) for row in rows}
    [(_, n_steps)] = Counter(by_condition.values()).most_common(1)
    return n_steps >= 3 and 2 * n_steps >= len(by_condition)


def draw_figure(summary: Summary, path: Path) -> None:
    """Curves where the conditions are steps of one thing, and otherwise dots."""
    from matplotlib.figure import Figure

    rows = summary.rows
    is_curve = _has_steps(rows)
    if is_curve:
        rows = [row for row in rows if row.condition != MAIN]
    data_sets = _distinct(rows, lambda row: row.result.data)
    ranked_by = rows[0].result.task_metrics.ranked_by
    panels = [(data, metric) for data in data_sets for metric in (ranked_by if len(data_sets) == 1 else ranked_by[:1])]
    n_agents = len(_distinct(rows, _agent))
    n_conditions = len(_distinct(rows, _condition))
    by = _agent if is_curve or (n_agents <= _MOST_SERIES and n_conditions > 1) else _condition
    series = _distinct(rows, by)
    n_columns = min(len(panels), 2)
    n_rows = -(-len(panels) // n_columns)
    height = 3.6 if is_curve else 1 + 0.3 * (n_conditions if by is _agent else n_agents)
    figure = Figure(figsize=(10, 0.5 + n_rows * height), layout="constrained")
    for number, (data, metric) in enumerate(panels, start=1):
        own = [row for row in rows if row.result.data == data]
        _draw_panel(figure.add_subplot(n_rows, n_columns, number), own, metric, series, by, is_curve)
    if len(series) > 1:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(series), 4), frameon=False)
    figure.savefig(path, format="png", dpi=100, metadata={"Title": TITLE})
