"""Writing the leaderboard: one self-contained page, and the same tables in Markdown, CSV and LaTeX."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from backchannel.envs.dialogs import DIALOG_ENVIRONMENT
from backchannel.errors import InputError
from backchannel.eval import text_tables
from backchannel.eval.bench.summary import Summary
from backchannel.eval.leaderboard import cells, page
from backchannel.eval.leaderboard.ranking import Table, rank
from backchannel.eval.leaderboard.reading import read_records
from backchannel.files import PathLike
from backchannel.intervals import Interval
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.tasks.metrics import QuotedTable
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


class _Section(NamedTuple):
    title: str
    outcome: str
    header: list[str]
    lines: list[list[str]]

    def markdown(self) -> str:
        paragraphs = [text_tables.markdown_text(text) for text in (self.title, self.outcome) if text]
        return "\n\n".join([*paragraphs, text_tables.markdown_table(self.header, self.lines)]) + "\n"

    def latex(self) -> str:
        return text_tables.latex_table(f"{self.title} {self.outcome}", self.header, self.lines)


def _section(table: Table) -> _Section:
    header = [heading.title for heading in cells.headings(table)]
    return _Section(table.title, cells.outcome(table), header, [list(map(str, row)) for row in cells.rows(table)])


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
            intervals = [entry.shared.interval(), *(result.metrics.get(name, Interval()) for name in metrics)]
            numbers = [value for interval in intervals for value in (interval.mean, interval.low, interval.high)]
            lines.append(
                [
                    table.title,
                    entry.rank,
                    result.agent,
                    cells.kind_text(entry),
                    *numbers,
                    entry.to_leader.p,
                    entry.to_above.p,
                    entry.run.n_cases,
                    result.seed,
                    result.command,
                    entry.shared.run.n_cases,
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
    """Rank results and test their gaps. Return the path of the page.

    `results` are `Result`s, what `bench` returned, files of either, or folders of such files. The folder `out` gets
    index.html, and the same tables as leaderboard.md, .csv and .tex.
    """
    output = Output(Path(out), _LEADERBOARD, force)
    output.check()
    if isinstance(results, str) or not isinstance(results, Iterable):
        results = [results]
    tables = rank(read_records(results))
    if not tables:
        raise InputError("There are no results to compare. `backchannel evaluate AGENT --json > FILE` writes one.")
    papers = list(_quoted_tables(tables))
    sections = [*map(_section, tables), *(_Section(paper.note, "", paper.header, paper.lines) for paper in papers)]
    files = {
        "index.html": page.render(tables, papers),
        "leaderboard.md": "\n".join(section.markdown() for section in sections),
        "leaderboard.tex": "\n\n".join(section.latex() for section in sections) + "\n",
        "leaderboard.csv": _csv(tables),
    }
    with output.staged() as draft:
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", errors="replace", newline="")
    return Path(out) / "index.html"
