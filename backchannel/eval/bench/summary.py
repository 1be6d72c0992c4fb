"""A suite's record: for each row, its results over all training seeds."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from backchannel.intervals import over_seeds
from backchannel.tasks.results import Column, DomainSummary, Result

MAIN = "main"
"""The condition of a suite's main table."""
LOGGING_POLICY = "logging policy"
ALL_LABELS = "all labels"


def _added(counts: Sequence[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()).most_common())


def _pool_domain(seeds: Sequence[DomainSummary]) -> DomainSummary:
    return DomainSummary(
        count=sum(seed.count for seed in seeds),
        success=over_seeds([seed.success for seed in seeds]),
        failures=_added([seed.failures for seed in seeds]),
    )


def pool_seeds(seeds: Sequence[Result], agent: str, command: str | None) -> Result:
    """Failures are summed over the seeds. The examples are the first seed's."""
    first = seeds[0]
    names = dict.fromkeys(name for seed in seeds for name in seed.domains)
    domains = {name: _pool_domain([seed.domains[name] for seed in seeds if name in seed.domains]) for name in names}
    metrics = {}
    seed_means = {}
    for metric in first.metrics:
        intervals = [seed.metrics[metric] for seed in seeds]
        metrics[metric] = over_seeds(intervals, first.task_metrics.named(metric).highest)
        seed_means[metric] = [None if interval.mean is None else round(interval.mean, 4) for interval in intervals]
    outcomes = {
        metric: Column(np.mean([seed.outcomes[metric].values for seed in seeds], axis=0)) for metric in first.outcomes
    }
    pooled = {
        "agent": agent,
        "command": command,
        "metrics": metrics,
        "seed_means": seed_means,
        "domains": domains,
        "broken": sum(seed.broken for seed in seeds),
        "failures": _added([seed.failures for seed in seeds]),
        "training": [origin for seed in seeds for origin in seed.training],
        "outcomes": outcomes,
    }
    return first.model_copy(update=pooled)


def _make_compact(result: Result) -> None:
    """Leave blocks of outcomes, one example, of the commonest failure, and one seed's settings."""
    if result.outcomes:
        result.block_outcomes = {name: result.outcomes[name].in_blocks() for name in result.task_metrics.ranked_by}
        result.outcomes = {}
    counts = {cause.replace("_", " "): count for cause, count in result.failures.items()}
    result.examples = sorted(result.examples, key=lambda example: -counts.get(example.verdict, 0))[:1]
    for origin in result.training:
        origin.findings = []
    for origin in result.training[1:]:
        origin.settings = {}


class SummaryRow(BaseModel):
    condition: str
    result: Result
    """Under strict scoring."""
    other_scorings: dict[str, dict[str, list[float | None]]]
    """By scoring and metric, each seed's mean."""

    @classmethod
    def of(cls, condition: str, agent: str, seeds: Sequence[Sequence[Result]], command: str) -> "SummaryRow":
        strict, *others = (pool_seeds(own, agent, command) for own in zip(*seeds, strict=True))
        return cls(condition=condition, result=strict, other_scorings={r.scoring: r.seed_means for r in others})

    @property
    def agent(self) -> str:
        return self.result.agent

    def seed_scores(self) -> NDArray[np.float64]:
        """For each seed, the score that agents rank by."""
        means = [self.result.seed_means[metric] for metric in self.result.task_metrics.ranked_by]
        return np.nan_to_num(np.array(means, np.float64)).prod(axis=0)

    def spread(self, metric: str) -> tuple[float, float]:
        """The mean and the standard deviation over seeds."""
        means = self.result.seed_means[metric]
        values = [value for value in means if value is not None]
        mean = statistics.fmean(values) if values else float("nan")
        deviation = statistics.stdev(values) if len(values) > 1 else 0.0
        return mean, deviation


class Summary(BaseModel):
    format_version: Literal[1] = 1
    suite: str
    description: str = ""
    """The question that it answers."""
    encoder: str | None = None
    command: str
    rows: list[SummaryRow] = Field(min_length=1)

    def compact(self) -> "Summary":
        """A small copy to publish, which keeps all that the leaderboard tests and shows."""
        summary = self.model_copy(deep=True)
        for row in summary.rows:
            _make_compact(row.result)
        return summary
