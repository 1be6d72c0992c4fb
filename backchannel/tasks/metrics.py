"""How a task's metrics are named, rounded and ranked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from backchannel.tasks.results import Result

PERCENT = ".1%"


@dataclass(frozen=True)
class Metric:
    title: str
    format: str = ".3f"
    highest: float = 1
    meaning: str = ""
    """A sentence for the leaderboard's glossary."""
    lower_is_better: bool = False

    def text(self, value: float | None) -> str:
        return "undefined" if value is None else format(value, self.format)


class QuotedTable(NamedTuple):
    """A paper's own figures, which are never ranked with ours."""

    note: str
    header: list[str]
    lines: list[list[str]]
    beside: Callable[["Result", str], str]
    """The paper's figure for a suite's row, given its condition. Empty if it has none."""


@dataclass(frozen=True)
class Metrics:
    cases: str
    """What a result counts, such as "dialogs"."""
    shown: Mapping[str, Metric]
    """Those that `evaluate` prints, in order."""
    ranked_by: Sequence[str]
    """An agent's score is the product of these means. The first is the share of cases that went right."""
    score: Metric
    leaderboard_columns: Sequence[str] = ()
    quoted: QuotedTable | None = None
    causes: Mapping[str, str] = field(default_factory=dict)
    """What each cause of failure means."""
    prints_wrong_turns: bool = False
    """Whether `evaluate` quotes a failure with each cause."""

    def named(self, name: str) -> Metric:
        """One that isn't shown is taken for a rate."""
        return self.shown.get(name, Metric(name))

    @property
    def success(self) -> Metric:
        return self.named(self.ranked_by[0])
