"""What the leaderboard's page shows besides its tables: plots, causes of failure, and a test of every pair."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backchannel.eval import text_tables
from backchannel.eval.leaderboard import cells, glossary
from backchannel.eval.leaderboard.gaps import SIGNIFICANT, Gap, Score
from backchannel.eval.leaderboard.pooling import Run, fingerprint, grouped
from backchannel.eval.leaderboard.ranking import Entry, Table, comparable
from backchannel.intervals import Interval
from backchannel.tasks.metrics import PERCENT, Metric, QuotedTable
from backchannel.tasks.results import Example

MAX_COMPARED = 400
"""Of more runs that can be compared, the best this many are offered, as their pairs grow with the square."""


class Mark(NamedTuple):
    """A mean and its interval, in percent of a plot's width."""

    text: str
    mean: float
    low: float
    high: float


class Plot(NamedTuple):
    title: str
    lowest: str
    highest: str
    marks: list[Mark | None]


def _plot(metric: Metric, intervals: list[Interval]) -> Plot:
    bounds = [bound for interval in intervals for bound in (interval.low, interval.high) if bound is not None]
    lowest = min(bounds, default=0)
    highest = max(bounds, default=1)

    def place(value: float | None) -> float:
        return round(100 * ((value or 0) - lowest) / (highest - lowest or 1), 1)

    marks = [
        None if own.mean is None else Mark(metric.text(own.mean), place(own.mean), place(own.low), place(own.high))
        for own in intervals
    ]
    return Plot(metric.title, metric.text(lowest), metric.text(highest), marks)


def _plots(table: Table) -> list[Plot]:
    metrics = table.metrics
    return [
        _plot(metrics.named(name), [own.result.metrics[name] for own in table.entries]) for name in metrics.ranked_by
    ]


def _words(name: str) -> str:
    return name.replace("_", " ")


class Failures:
    """A run's failures, as means over its training seeds."""

    def __init__(self, run: Run) -> None:
        self._result = run.result
        self._n_plays = run.n_results / len(run.goal_seeds)
        self._n_cases = run.n_cases

    def _count(self, total: int) -> str:
        return f"{total / self._n_plays:,.1f}".removesuffix(".0")

    def causes(self) -> list[tuple[str, str, str]]:
        """Each one's name, count and share of all cases. The last is their sum."""
        failures = {**self._result.failures, "all causes": sum(self._result.failures.values())}
        n_played = self._n_plays * self._n_cases * self._result.trials - self._result.broken
        return [(_words(cause), self._count(total), f"{total / n_played:.2%}") for cause, total in failures.items()]

    def domains(self) -> list[tuple[str, str, str, str]]:
        return [
            (name, self._count(domain.count), f"{domain.success.mean or 0:.1%}", self._listed(domain.failures))
            for name, domain in self._result.domains.items()
        ]

    def _listed(self, failures: Mapping[str, int]) -> str:
        return ", ".join(f"{_words(cause)}: {self._count(total)}" for cause, total in failures.items())

    def examples(self) -> list[Example]:
        """The failed ones first."""
        return sorted(self._result.examples, key=lambda example: example.verdict == "success")


@dataclass(frozen=True)
class Board:
    """A table, as the page lays it out."""

    table: Table
    anchor: str
    experiment: str
    """Its name in the menu, which no other experiment on its data has."""

    @property
    def description(self) -> str:
        return glossary.description(self.table.summary)

    @property
    def outcome(self) -> str:
        return cells.outcome(self.table)

    @property
    def headings(self) -> list[cells.Heading]:
        return cells.headings(self.table)

    @property
    def rows(self) -> list[tuple[Entry, list[cells.Cell]]]:
        return list(zip(self.table.entries, cells.rows(self.table), strict=True))

    @property
    def plots(self) -> list[Plot]:
        return _plots(self.table)

    @property
    def failures(self) -> list[tuple[Entry, Failures]]:
        return [(entry, Failures(entry.run)) for entry in self.table.entries]

    @property
    def terms(self) -> dict[str, str]:
        entries = self.table.entries
        terms = {heading.title: heading.meaning for heading in self.headings}
        terms |= {entry.kind: glossary.KINDS[entry.kind] for entry in entries if entry.kind}
        terms |= {entry.result.agent: glossary.agent(entry.result, self.table.summary is not None) for entry in entries}
        causes = self.table.metrics.causes
        for result in (entry.result for entry in entries):
            by_domain = [cause for domain in result.domains.values() for cause in domain.failures]
            terms |= {_words(cause): causes.get(cause, "") for cause in (*result.failures, *by_domain)}
        terms |= glossary.setting(self.table.first)
        return {term: meaning for term, meaning in terms.items() if meaning}


def _experiments(tables: Sequence[Table]) -> list[list[Board]]:
    """The tables of each suite on each data set."""
    groups = grouped(tables, lambda table: table.experiment_key)
    n_named = Counter((group[0].first.data, group[0].experiment) for group in groups)
    experiments = []
    for number, group in enumerate(groups, start=1):
        first = group[0]
        name = first.experiment
        if n_named[first.first.data, name] > 1:
            name = f"{name} ({' '.join([first.setting, *first.sizes])})"
        experiments.append(
            [Board(table, f"table-{number}-{place}", name) for place, table in enumerate(group, start=1)]
        )
    return experiments


def _packed(gap: Gap, notes: list[str]) -> list[float | None]:
    """Its size, its margin, its p-value, and the place in `notes` of what kind of test it had."""
    if gap.p is None:
        note = f"That has no test: {gap.untested_because}."
    else:
        note = "" if gap.is_paired else "They met other cases, so the test is unpaired."
    if note not in notes:
        notes.append(note)
    size, margin, p = (None if value is None else round(value, 4) for value in (gap.size, gap.margin, gap.p))
    return [size, margin, p, notes.index(note)]


def _comparisons(boards: Sequence[Board]) -> dict[str, object]:
    """For the page's script: each table's agents, and the gap between every two runs that can be compared."""
    notes: list[str] = []
    groups = []
    for own in grouped(boards, lambda board: comparable(board.table.first)):
        entries = [entry for board in own for entry in board.table.entries]
        marks = {id(entry): fingerprint(entry.result) for entry in entries}
        runs: dict[str, Score] = {marks[id(entry)]: entry.whole for entry in entries}
        best = sorted(runs, key=lambda mark: -runs[mark].mean)[:MAX_COMPARED]
        places = {mark: place for place, mark in enumerate(best)}
        tables = {
            board.anchor: {
                "heading": board.table.heading,
                "agents": [
                    {"name": entry.result.agent, "rank": entry.rank, "run": places[marks[id(entry)]]}
                    for entry in board.table.entries
                    if marks[id(entry)] in places
                ],
            }
            for board in own
        }
        gaps = [[_packed(runs[mark].gap_to(runs[other]), notes) for other in best[: places[mark] + 1]] for mark in best]
        score = own[0].table.metrics.score
        groups.append({"score": score.title, "inPoints": score.format == PERCENT, "tables": tables, "gaps": gaps})
    return {"groups": groups, "notes": notes, "significant": SIGNIFICANT}


def render(tables: Sequence[Table], papers: Sequence[QuotedTable]) -> str:
    experiments = _experiments(tables)
    return text_tables.render_page(
        "leaderboard.html",
        data_sets=grouped(experiments, lambda boards: boards[0].table.first.data),
        comparisons=_comparisons([board for boards in experiments for board in boards]),
        papers=papers,
    )
