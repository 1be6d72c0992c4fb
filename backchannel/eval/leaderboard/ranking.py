"""Sorting results into tables, one for each data set, suite and condition, and ranking each."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from backchannel.agents.scripted import SCRIPTED
from backchannel.eval.bench.summary import ALL_LABELS, LOGGING_POLICY, MAIN, Summary
from backchannel.eval.leaderboard.gaps import Gap, Score
from backchannel.eval.leaderboard.pooling import Run, grouped, pool
from backchannel.eval.leaderboard.reading import Record
from backchannel.intervals import ratio
from backchannel.simulator.user_presets import PRESETS
from backchannel.tasks.metrics import Metrics
from backchannel.tasks.results import Conditions, Result

CEILING, CONTROL, START, ONLINE = "ceiling", "control", "start", "online"
_UNRANKED = (CEILING, CONTROL)


@dataclass(frozen=True)
class Entry:
    whole: Score
    shared: Score
    """On the cases that all the table's agents met. The rank and the gaps rest on it."""
    kind: str
    rank: int | None
    to_leader: Gap
    to_above: Gap

    @property
    def run(self) -> Run:
        return self.whole.run

    @property
    def result(self) -> Result:
        return self.run.result


@dataclass(frozen=True)
class Table:
    summary: Summary | None
    condition: str
    entries: list[Entry]

    @property
    def first(self) -> Result:
        return self.entries[0].result

    @property
    def metrics(self) -> Metrics:
        return self.first.task_metrics

    @property
    def experiment(self) -> str:
        if self.summary is None:
            return "evaluations"
        return f"{self.summary.suite}, {self.summary.encoder}" if self.summary.encoder else self.summary.suite

    @property
    def experiment_key(self) -> Hashable:
        """The same for the tables of all its conditions."""
        return _experiment_of(self.first, self.summary)

    @property
    def sizes(self) -> list[str]:
        return _sizes(self.summary)

    @property
    def heading(self) -> str:
        condition = "" if self.condition == MAIN else f", {self.condition}"
        return f"{self.first.data}: {self.experiment}{condition}"

    @property
    def setting(self) -> str:
        result = self.first
        users = next((name for name, users in PRESETS.items() if users == result.users), result.users)
        details = [result.environment or f"transcripts in {result.agent}"]
        details.append(f"{result.scoring} scoring v{result.scoring_version}")
        if users:
            details.append(f"{users} users")
        details.append(f"data version {result.data_checksum[:8]}")
        return ", ".join(details)

    @property
    def title(self) -> str:
        return f"{self.heading} ({self.setting})"


def comparable(result: Result) -> Hashable:
    """The same for results that can be compared. Transcripts of two files are of other goals."""
    conditions = result.model_dump_json(include=set(Conditions.model_fields) - {"data"})
    return conditions, "" if result.environment else result.agent


def _sizes(summary: Summary | None) -> list[str]:
    """The options of a suite that make another experiment of it, where another learner only adds rows."""
    return re.findall(r"--(?:seed|dialogs|log-dialogs) \d+", summary.command) if summary else []


def _experiment_of(result: Result, summary: Summary | None) -> Hashable:
    return comparable(result), summary and (summary.suite, summary.encoder), *_sizes(summary)


def rank(records: list[Record]) -> list[Table]:
    tables = []
    for group in grouped(records, lambda record: (_experiment_of(record.result, record.summary), record.condition)):
        first = group[0]
        runs = pool(record.result for record in group)
        tables.append(Table(first.summary, first.condition, _entries(runs, is_suite=first.summary is not None)))
    return tables


def _kind(result: Result, is_suite: bool) -> str:
    if result.agent in SCRIPTED and not result.training:
        return CEILING if result.agent == "expert" else CONTROL
    learners = {origin.learner for origin in result.training}
    if "oracle" in learners or (is_suite and result.agent == ALL_LABELS):
        return CEILING
    if is_suite and "feedback shuffled" in result.agent:
        return CONTROL
    if is_suite and result.agent == LOGGING_POLICY:
        return START
    return ONLINE if any(origin.simulator_turns for origin in result.training) else ""


def _on_first_cases(run: Run, count: int) -> Run:
    """With the outcomes and the metrics that agents rank by, and no others."""
    result = run.result
    outcomes = {name: result.outcomes[name].first(count) for name in result.task_metrics.ranked_by}
    known = {name: column.values[np.isfinite(column.values)] for name, column in outcomes.items()}
    metrics = {name: ratio(values.astype(float), np.ones(len(values))) for name, values in known.items()}
    shortened = result.model_copy(update={"count": min(count, result.count), "outcomes": outcomes, "metrics": metrics})
    return replace(run, result=shortened)


def _on_shared_cases(scores: list[Score], kinds: list[str]) -> list[Score]:
    """Each score, on the cases that all with its seed met. A ceiling or a control shortens nobody's."""
    counts: dict[Hashable, set[int]] = {}
    for score, kind in zip(scores, kinds, strict=True):
        if score.run.result.outcomes and kind not in _UNRANKED:
            counts.setdefault(score.run.goal_seeds, set()).add(score.run.result.count)
    shared = []
    for score in scores:
        result = score.run.result
        own = counts.get(score.run.goal_seeds, {result.count})
        is_uneven = bool(result.outcomes) and own != {result.count}
        shared.append(Score(_on_first_cases(score.run, min(own))) if is_uneven else score)
    return shared


def _entries(runs: list[Run], is_suite: bool) -> list[Entry]:
    wholes = [Score(run) for run in runs]
    kinds = [_kind(run.result, is_suite) for run in runs]
    shared = _on_shared_cases(wholes, kinds)
    order = sorted(range(len(runs)), key=lambda row: (-np.nan_to_num(shared[row].mean, nan=-1), runs[row].result.agent))
    leader = next((shared[row] for row in order if kinds[row] not in _UNRANKED), None)
    entries = []
    above: Entry | None = None
    n_ranked = 0
    for row in order:
        score = shared[row]
        place = None
        if kinds[row] not in _UNRANKED:
            n_ranked += 1
            place = above.rank if above and above.shared.mean == score.mean else n_ranked
        to_leader = Gap() if leader is None or leader is score else score.gap_to(leader)
        to_above = Gap() if above is None else score.gap_to(above.shared)
        entries.append(Entry(wholes[row], score, kinds[row], place, to_leader, to_above))
        if place:
            above = entries[-1]
    return entries
