"""Sorting results into tables of comparable ones, and testing the gaps between them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from backchannel.agents.scripted import SCRIPTED
from backchannel.envs.sim.state import Array
from backchannel.envs.users import PRESETS
from backchannel.eval.records import RANKED_BY, Conditions, Result
from backchannel.intervals import Interval


def _influences(result: Result, count: int) -> tuple[float, Array]:
    """The score of the first outcomes, and each one's share in its error (the delta method)."""
    columns = [result.outcomes[name].values[:count].astype(float) for name in RANKED_BY[result.task]]
    known = [np.maximum(np.isfinite(column).mean(), 1 / count) for column in columns]
    means = [np.nansum(column) / count / share for column, share in zip(columns, known, strict=True)]
    parts = (
        np.nan_to_num(column - means[place]) / known[place] * math.prod(means[:place] + means[place + 1 :])
        for place, column in enumerate(columns)
    )
    return math.prod(means), sum(parts)


def _seed_scores(result: Result) -> Array:
    return np.prod([np.array(result.seed_means.get(name, [0]), float) for name in RANKED_BY[result.task]], axis=0)


def _variance_of_mean(values: Array) -> float:
    return float(np.var(values, ddof=1) / len(values)) if len(values) > 1 else 0.0


def _with_seeds(variance: float, *results: Result) -> tuple[float, float]:
    """The standard error once training seeds vary too, and its degrees of freedom (Welch)."""
    parts = [(_variance_of_mean(scores), len(scores) - 1) for scores in map(_seed_scores, results)]
    total, spread = variance + sum(part for part, _ in parts), sum(part**2 / free for part, free in parts if free)
    return math.sqrt(total), total**2 / spread if spread else 1e9


def score_interval(result: Result) -> Interval:
    if math.isnan(result.score):
        return Interval()
    bounds = [result.metrics[name] for name in RANKED_BY[result.task]]
    low, high = math.prod(b.low or 0 for b in bounds), math.prod(1 if b.high is None else b.high for b in bounds)
    if result.outcomes and len(bounds) > 1:
        error, free = _with_seeds(_variance_of_mean(_influences(result, result.count)[1]), result)
        if half := error * special.stdtrit(free, 0.975):
            low, high = max(result.score - half, 0), min(result.score + half, 1)
    return Interval(mean=result.score, low=low, high=high)


def paired_p(first: Result, second: Result) -> float | None:
    """The two-sided p-value of the gap in score on the goals that both met; None if they share too few."""
    count = min(first.count, second.count)
    if not (first.outcomes and second.outcomes) or first.seed != second.seed or count < 2:
        return None
    (score, own), (other_score, other) = _influences(first, count), _influences(second, count)
    error, free = _with_seeds(_variance_of_mean(own - other), first, second)
    if error < 1e-12:  # the same gap on every goal: a sign test
        return 1.0 if abs(score - other_score) < 1e-12 else 0.5 ** (count - 1)
    return float(2 * special.stdtr(free, -abs(score - other_score) / error))


@dataclass(frozen=True)
class Entry:
    result: Result
    rank: int | None
    """None for a scripted control."""
    score: Interval
    p_leader: float | None
    p_above: float | None

    @property
    def kind(self) -> str:
        turns = [origin.simulator_turns for origin in self.result.training if origin.simulator_turns]
        return "control" if self.rank is None else f"online, {np.mean(turns):,.0f} turns" if turns else ""


@dataclass(frozen=True)
class Table:
    title: str
    entries: list[Entry]

    @property
    def task(self) -> str:
        return self.entries[0].result.task


def _title(result: Result) -> str:
    preset = next((name for name, users in PRESETS.items() if users == result.users), result.users)
    source = result.environment or f"transcripts in {result.agent}"
    details = [source, f"{result.scoring} scoring v{result.scoring_version}", *[f"{preset} users"] * bool(preset)]
    return f"{result.data} ({result.data_checksum[:8]}): {', '.join(details)}"


def _is_control(result: Result) -> bool:
    return result.agent in SCRIPTED and not result.training


def rank(results: list[Result]) -> list[Table]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        conditions = result.model_dump_json(include=set(Conditions.model_fields) - {"data"})
        group = groups.setdefault((conditions, "" if result.environment else result.agent), [])
        if not any(other.agent == result.agent and other == result for other in group):
            group.append(result)
    tables = []
    for group in groups.values():
        entries: list[Entry] = []
        ranked: list[Result] = []
        for result in sorted(group, key=lambda result: (-np.nan_to_num(result.score, nan=-1), result.agent)):
            tests = [paired_p(ranked[place], result) if ranked else None for place in (0, -1)]
            ranked += [result] * (not _is_control(result))
            entries.append(Entry(result, None if _is_control(result) else len(ranked), score_interval(result), *tests))
        tables.append(Table(_title(group[0]), entries))
    return tables
