"""Sorting results into tables of comparable ones, and testing the gaps between them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from backchannel.agents.scripted import SCRIPTED
from backchannel.arrays import Floats
from backchannel.intervals import Interval, ratio
from backchannel.simulator.user_presets import PRESETS
from backchannel.tasks.metrics import Metrics
from backchannel.tasks.results import Column, Conditions, Result


def _influences(result: Result, count: int) -> tuple[float, Floats]:
    """The score of the first outcomes, and each one's share in its error (the delta method)."""
    columns = [result.outcomes[name].values[:count].astype(float) for name in result.task_metrics.ranked_by]
    known = [np.maximum(np.isfinite(column).mean(), 1 / count) for column in columns]
    means = [np.nansum(column) / count / share for column, share in zip(columns, known, strict=True)]
    influences = np.zeros(len(columns[0]))
    for index, column in enumerate(columns):
        other_means = math.prod(means[:index] + means[index + 1 :])
        influences += np.nan_to_num(column - means[index]) / known[index] * other_means
    return math.prod(means), influences


def _seed_scores(result: Result) -> Floats:
    return np.prod(
        [np.array(result.seed_means.get(name, [0]), float) for name in result.task_metrics.ranked_by], axis=0
    )


def _variance_of_mean(values: Floats) -> float:
    return float(np.var(values, ddof=1) / len(values)) if len(values) > 1 else 0.0


def _with_seeds(variance: float, *results: Result) -> tuple[float, float]:
    """The standard error once training seeds vary too, and its degrees of freedom (Welch)."""
    parts = [(_variance_of_mean(scores), len(scores) - 1) for scores in map(_seed_scores, results)]
    total = variance + sum(part for part, _ in parts)
    denominator = sum(part**2 / degrees for part, degrees in parts if degrees)
    degrees_of_freedom = total**2 / denominator if denominator else 1e9
    return math.sqrt(total), degrees_of_freedom


def score_interval(result: Result) -> Interval:
    if math.isnan(result.score):
        return Interval()
    bounds = [result.metrics[name] for name in result.task_metrics.ranked_by]
    low = math.prod(bound.low or 0 for bound in bounds)
    high = math.prod(1 if bound.high is None else bound.high for bound in bounds)
    if result.outcomes and len(bounds) > 1:
        _, influences = _influences(result, result.count)
        error, degrees = _with_seeds(_variance_of_mean(influences), result)
        half_width = error * special.stdtrit(degrees, 0.975)
        if half_width:
            low = max(result.score - half_width, 0)
            high = min(result.score + half_width, 1)
    return Interval(mean=result.score, low=low, high=high)


def paired_p(first: Result, second: Result, gap: float | None = None) -> float | None:
    """The two-sided p-value of the gap in score on the goals that both met; None if they share too few.

    `gap` is the one to test, where the scores aren't plain means of the outcomes.
    """
    count = min(first.count, second.count)
    if not (first.outcomes and second.outcomes) or first.seed != second.seed or count < 2:
        return None
    score, own = _influences(first, count)
    other_score, other = _influences(second, count)
    size = abs(score - other_score if gap is None else gap)
    error, degrees = _with_seeds(_variance_of_mean(own - other), first, second)
    if error < 1e-12:  # the same gap on every goal: a sign test
        return 1.0 if size < 1e-12 else 0.5 ** (count - 1)
    return float(2 * special.stdtr(degrees, -size / error))


def _on_first_cases(result: Result, count: int) -> Result:
    """With the outcomes and the metrics that agents rank by, and no others."""
    outcomes = {name: Column(result.outcomes[name].values[:count]) for name in result.task_metrics.ranked_by}
    known = {name: column.values[np.isfinite(column.values)] for name, column in outcomes.items()}
    metrics = {name: ratio(values.astype(float), np.ones(len(values))) for name, values in known.items()}
    return result.model_copy(update={"count": min(count, result.count), "outcomes": outcomes, "metrics": metrics})


def _on_shared_cases(results: list[Result]) -> list[Result]:
    """Each result, on the cases that all with its seed met. A scripted control shortens nobody's."""
    counts: dict[int | None, set[int]] = {}
    for result in results:
        if result.outcomes and not _is_control(result):
            counts.setdefault(result.seed, set()).add(result.count)
    shared = []
    for result in results:
        own = counts.get(result.seed, {result.count})
        is_uneven = bool(result.outcomes) and own != {result.count}
        shared.append(_on_first_cases(result, min(own)) if is_uneven else result)
    return shared


class Gap(NamedTuple):
    """A score less another's, and the paired test of that."""

    size: float | None = None
    p: float | None = None


def _gap(result: Result, other: Result) -> Gap:
    if result.seed == other.seed and result.outcomes and other.outcomes and result.count != other.count:
        count = min(result.count, other.count)  # a control may have met fewer cases
        result = _on_first_cases(result, count)
        other = _on_first_cases(other, count)
    size = result.score - other.score
    return Gap() if math.isnan(size) else Gap(size, paired_p(result, other, size))


@dataclass(frozen=True)
class Entry:
    result: Result
    rank: int | None
    """None for a scripted control."""
    score: Interval
    ranked_on: int
    """How many of its cases the score, the rank and the tests rest on."""
    to_leader: Gap
    to_above: Gap

    @property
    def kind(self) -> str:
        if self.rank is None:
            return "control"
        turns = [origin.simulator_turns for origin in self.result.training if origin.simulator_turns]
        return f"online, {np.mean(turns):,.0f} turns" if turns else ""


@dataclass(frozen=True)
class Table:
    title: str
    entries: list[Entry]

    @property
    def metrics(self) -> Metrics:
        return self.entries[0].result.task_metrics


def _title(result: Result) -> str:
    preset = next((name for name, users in PRESETS.items() if users == result.users), result.users)
    source = result.environment or f"transcripts in {result.agent}"
    details = [source, f"{result.scoring} scoring v{result.scoring_version}"]
    if preset:
        details.append(f"{preset} users")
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
    return [Table(_title(group[0]), _entries(group)) for group in groups.values()]


def _entries(results: list[Result]) -> list[Entry]:
    pairs = zip(results, _on_shared_cases(results), strict=True)
    entries = []
    ranked: list[Result] = []
    for whole, shared in sorted(pairs, key=lambda pair: (-np.nan_to_num(pair[1].score, nan=-1), pair[1].agent)):
        to_leader = _gap(shared, ranked[0]) if ranked else Gap()
        to_above = _gap(shared, ranked[-1]) if ranked else Gap()
        place = None
        if not _is_control(whole):
            ranked.append(shared)
            place = len(ranked)
        entries.append(Entry(whole, place, score_interval(shared), shared.count, to_leader, to_above))
    return entries
