"""One run for each agent: copies of a result are dropped, and its seeds are pooled."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from backchannel.eval.bench.summary import pool_seeds
from backchannel.intervals import over_samples
from backchannel.tasks.results import Result

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    """Its outcomes are means over all that was pooled, and its failures are sums."""
    goal_seeds: tuple[int | None, ...]
    """The evaluation seeds. Two runs with the same ones met the same cases."""
    n_training_seeds: int = 1
    n_results: int = 1

    @classmethod
    def of(cls, result: Result) -> "Run":
        n_seeds = max(map(len, result.seed_means.values()), default=1)
        return cls(result, (result.seed,), n_seeds, n_seeds)

    @property
    def n_cases(self) -> int:
        return self.result.count * len(self.goal_seeds)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def fingerprint(result: Result) -> str:
    """The same for a run's record, its published copy, and its row in another suite."""
    return result.model_dump_json(include={"seed", "count", "metrics", "seed_means", "failures"})


def _training_seed(result: Result) -> int | None:
    return result.training[0].seed if result.training else None


def _without_seed(name: str, seed: int | None) -> str:
    """Such as runs/blame-* for runs/blame-3."""
    return name if seed is None else re.sub(rf"(.*)(?<!\d){seed}(?!\d)", r"\1*", name, count=1)


def _recipe(result: Result) -> Hashable:
    """What the results of one agent's seeds share. A checkpoint doesn't hold all that made it, so its name counts."""
    if result.seed_means:
        return id(result)  # a suite has pooled it already
    learned = [origin.model_dump_json(include={"data", "learner", "settings"}) for origin in result.training]
    name = _without_seed(result.agent, _training_seed(result))
    return name, *learned, result.count, result.trials, *result.metrics, *result.outcomes


def _over_goal_seeds(results: Sequence[Result]) -> Result:
    """One trained agent, on other goals each time."""
    first = results[0]
    if len(results) == 1:
        return first
    pooled = pool_seeds(results, first.agent, first.command)
    pooled.metrics = {name: over_samples([result.metrics[name] for result in results]) for name in first.metrics}
    pooled.seed_means = {}
    pooled.training = first.training
    return pooled


def _pool(results: list[Result]) -> list[Run]:
    seeds = {(_training_seed(result), result.seed) for result in results}
    if len(results) == 1 or len(seeds) < len(results):  # the same seeds gave other results, so these are other agents
        return [Run.of(result) for result in results]
    agents = [_over_goal_seeds(own) for own in grouped(results, _training_seed)]
    pooled = agents[0]
    if len(agents) > 1:
        is_one_name = len({agent.agent for agent in agents}) == 1
        name = pooled.agent if is_one_name else _without_seed(pooled.agent, _training_seed(pooled))
        pooled = pool_seeds(agents, name, pooled.command)
    goal_seeds = sorted({result.seed for result in results}, key=str)
    return [Run(pooled, tuple(goal_seeds), len(agents), len(results))]


def pool(results: Iterable[Result]) -> list[Run]:
    """Runs that would share a name are numbered."""
    copies = grouped(results, lambda result: (result.agent, _training_seed(result), fingerprint(result)))
    fullest = [max(own, key=lambda result: len(result.outcomes)) for own in copies]
    runs = [run for own in grouped(fullest, _recipe) for run in _pool(own)]
    seen: Counter[str] = Counter()
    for index, run in enumerate(runs):
        name = run.result.agent
        seen[name] += 1
        if seen[name] > 1:
            runs[index] = replace(run, result=run.result.model_copy(update={"agent": f"{name} ({seen[name]})"}))
    return runs
