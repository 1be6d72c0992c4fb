"""Metrics over many dialogs."""

import functools
import math
from typing import NamedTuple

import numpy as np

from backchannel.arrays import Ints
from backchannel.envs.rollout import map_in_threads
from backchannel.intervals import Interval, RatioSums, wilson
from backchannel.simulator.metrics import dialog_metrics, inform_fractions
from backchannel.simulator.state import Verdicts
from backchannel.simulator.world import World
from backchannel.tasks.results import Column, Result
from backchannel.tasks.verdicts import count_causes, count_domain_causes, name_failures, summarise_domains

_KEPT_OUTCOMES = ("success", "inform_f1", "turns")
_DIALOGS_AT_ONCE = 32_768
"""It is fixed, so that sums are rounded alike on any number of threads."""


class _Totals(NamedTuple):
    sums: dict[str, RatioSums]
    causes: Ints
    domain_causes: Ints

    def plus(self, other: "_Totals") -> "_Totals":
        sums = {name: own + other.sums[name] for name, own in self.sums.items()}
        return _Totals(sums, self.causes + other.causes, self.domain_causes + other.domain_causes)


def _interval(metric: str, sums: RatioSums) -> Interval:
    if metric in ("success", "complete"):
        return wilson(sums.parts, sums.n_cases)
    return sums.interval(math.inf if metric == "turns" else 1)


def dialog_result(agent: str, world: World, scoring: str, verdicts: Verdicts, threads: int = 1) -> Result:
    outcomes = {name: np.empty(len(verdicts), np.float32) for name in _KEPT_OUTCOMES}

    def summarise(first: int) -> _Totals:
        rows = slice(first, first + _DIALOGS_AT_ONCE)
        own = verdicts[rows]
        by_dialog = dialog_metrics(own, scoring)
        for name, column in outcomes.items():
            column[rows] = by_dialog[name]
        sums = {name: RatioSums.of_known(values) for name, values in by_dialog.items()}
        if scoring == "gdpl":  # it pools counts over dialogs
            pooled = {"match": (own["match_sum"], own["n_bookings"]), **inform_fractions(own)}
            sums |= {name: RatioSums.of(*pair) for name, pair in pooled.items()}
        return _Totals(sums, count_causes(own["cause"]), count_domain_causes(own))

    firsts = range(0, len(verdicts), _DIALOGS_AT_ONCE)
    totals = functools.reduce(_Totals.plus, map_in_threads(summarise, firsts, min(threads, len(firsts))))
    return Result(
        agent=agent,
        data=world.name,
        data_checksum=world.checksum,
        scoring=scoring,
        count=len(verdicts),
        metrics={name: _interval(name, sums) for name, sums in totals.sums.items()},
        domains=summarise_domains(world, totals.domain_causes),
        failures=name_failures(totals.causes),
        outcomes={name: Column(column) for name, column in outcomes.items()},
    )
