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


def pool_seeds(seeds: Sequence[Result], name: str, command: str) -> Result:
    """Failures are summed over the seeds. The examples are the first seed's."""
    first = seeds[0]
    domains = {
        domain: DomainSummary(
            count=sum(seed.domains[domain].count for seed in seeds),
            success=over_seeds([seed.domains[domain].success for seed in seeds]),
            failures=_added([seed.domains[domain].failures for seed in seeds]),
        )
        for domain in first.domains
    }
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
        "agent": name,
        "command": command,
        "metrics": metrics,
        "seed_means": seed_means,
        "domains": domains,
        "failures": _added([seed.failures for seed in seeds]),
        "training": [origin for seed in seeds for origin in seed.training],
        "outcomes": outcomes,
    }
    return first.model_copy(update=pooled)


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

    def conditions(self) -> list[str]:
        return list(dict.fromkeys(row.condition for row in self.rows if row.condition != MAIN))
