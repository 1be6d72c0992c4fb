"""Writing the leaderboard: one self-contained page, and the same tables in Markdown, CSV and LaTeX."""

import base64
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from backchannel.errors import InputError
from backchannel.eval import quoted, text_tables
from backchannel.eval.bench.summary import Summary
from backchannel.eval.leaderboard.ranking import Entry, Gap, Table, rank
from backchannel.eval.leaderboard.reading import read_results
from backchannel.eval.wording import METRIC_NAMES, format_mean
from backchannel.files import PathLike
from backchannel.intervals import Interval
from backchannel.outputs import FolderKind, Output, mentions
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
_SHOWN = {
    "dialog": ("success", "inform_f1", "match", "turns"),
    "slu": ("domain_accuracy", "intent_accuracy", "slot_f1", "unseen_semantic_accuracy"),
}
_SCORES = {"dialog": "Success \u00d7 F1", "slu": "Semantic accuracy"}


class Cell(NamedTuple):
    text: str
    order: float | str | None
    """What its column is sorted by."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def _measured(metric: str, interval: Interval) -> Cell:
    if interval.mean is None:
        return Cell("", None)
    mean, low, high = (format_mean(metric, value) for value in (interval.mean, interval.low, interval.high))
    return Cell(mean, interval.mean, f"{low} to {high}")


def _gap_cell(gap: Gap, task: str) -> Cell:
    if gap.size is None:
        return Cell("", None)
    test = "no test" if gap.p is None else "p under 0.001" if gap.p < 0.001 else f"p = {gap.p:.3f}"
    return Cell(format(gap.size, "+.1%" if task == "slu" else "+.3f"), gap.size, test)


def _header(table: Table) -> list[str]:
    shown = [METRIC_NAMES[metric] for metric in _SHOWN[table.task]]
    return ["Rank", "Agent", _SCORES[table.task], *shown, "Gap to leader", "Gap to rank above", "Cases"]


def _cells(entry: Entry) -> list[Cell]:
    result = entry.result
    details = []
    if len(result.training) > 1:
        details.append(f"{len(result.training)} seeds")
    if entry.ranked_on < result.count:
        details.append(f"ranked on {entry.ranked_on:,}")
    return [
        Cell(str(entry.rank or ""), entry.rank),
        Cell(result.agent, result.agent, entry.kind),
        _measured("semantic_accuracy" if result.task == "slu" else "score", entry.score),
        *(_measured(metric, result.metrics.get(metric, Interval())) for metric in _SHOWN[result.task]),
        _gap_cell(entry.to_leader, result.task),
        _gap_cell(entry.to_above, result.task),
        Cell(f"{result.count:,}", result.count, ", ".join(details)),
    ]


def _plot(table: Table) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    # Agents that hardly ever succeed would squeeze all others into a corner.
    for entry in [entry for entry in table.entries if entry.result.mean("success") >= 0.2] or table.entries:
        point = entry.result.mean("inform_f1"), 100 * entry.result.mean("success")
        colour, marker = ("#777777", "s") if entry.rank is None else ("#c2571a" if entry.kind else "#1f5fbf", "o")
        axes.plot(*point, marker, color=colour)
        axes.annotate(
            str(entry.rank or entry.result.agent), point, (4, 3), textcoords="offset points", color=colour, size=8
        )
    axes.set(xlabel="Inform F1", ylabel="Success (%)")
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return base64.b64encode(picture.getvalue()).decode()


def _quoted_tables(tables: list[Table]) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    if any(table.task == "dialog" for table in tables):
        lines = [
            [name, f"{success:.1f}%", f"{f1:.2f}" if f1 else ""] for name, (success, f1) in quoted.POLICIES.items()
        ]
        yield quoted.POLICY_NOTE, ["Agent", "Success", "Inform F1"], lines
    if any(table.task == "slu" for table in tables):
        names = next(iter(quoted.SLU.values()))
        lines = [[name, *(f"{column[name]:.1f}%" for column in quoted.SLU.values())] for name in names]
        yield quoted.SLU_NOTE, ["Semantic accuracy", *map(", ".join, quoted.SLU)], lines


def _csv(tables: list[Table]) -> str:
    metrics = list(dict.fromkeys(name for table in tables for entry in table.entries for name in entry.result.metrics))
    lines: list[list[Any]] = []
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
    tables = rank(
        read_results(results if isinstance(results, Iterable) and not isinstance(results, str) else [results])
    )
    if not tables:
        raise InputError("There are no results to compare. `backchannel evaluate AGENT --json > FILE` writes one.")
    plain = [(t.title, _header(t), [list(map(str, _cells(entry))) for entry in t.entries]) for t in tables]
    papers = list(_quoted_tables(tables))
    shown = [
        {"table": t, "header": _header(t), "rows": [*map(_cells, t.entries)], "plot": t.task == "dialog" and _plot(t)}
        for t in tables
    ]
    sections = (
        f"{text_tables.markdown_text(title)}\n\n{text_tables.markdown_table(header, lines)}\n"
        for title, header, lines in plain + papers
    )
    files = {
        "index.html": text_tables.render_page("leaderboard.html", boards=shown, papers=papers),
        "leaderboard.md": "\n".join(sections),
        "leaderboard.tex": "\n\n".join(text_tables.latex_table(*table) for table in plain + papers) + "\n",
        "leaderboard.csv": _csv(tables),
    }
    with output.staged() as draft:
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", errors="replace", newline="")
    return Path(out) / "index.html"
