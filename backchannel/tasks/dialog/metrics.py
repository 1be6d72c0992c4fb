"""Metrics over many dialogs."""

import math

import numpy as np

from backchannel.arrays import Floats
from backchannel.intervals import Interval, ratio, wilson
from backchannel.simulator.metrics import dialog_metrics, inform_fractions
from backchannel.simulator.state import Verdicts
from backchannel.simulator.world import World
from backchannel.tasks.results import Column, Result
from backchannel.tasks.verdicts import count_failures, summarise_domains


def _summarise(verdicts: Verdicts, by_dialog: dict[str, Floats], scoring: str) -> dict[str, Interval]:
    summary = {}
    for name, values in by_dialog.items():
        values = values[~np.isnan(values)]
        if name in ("success", "complete"):
            summary[name] = wilson(float(values.sum()), len(values))
        else:
            summary[name] = ratio(values, np.ones(len(values)), math.inf if name == "turns" else 1)
    if scoring == "gdpl":  # it pools counts over dialogs
        pooled = {"match": (verdicts["match_sum"], verdicts["n_bookings"]), **inform_fractions(verdicts)}
        summary |= {name: ratio(*pair) for name, pair in pooled.items()}
    return summary


def dialog_result(agent: str, world: World, scoring: str, verdicts: Verdicts) -> Result:
    by_dialog = dialog_metrics(verdicts, scoring)
    return Result(
        agent=agent,
        data=world.name,
        data_checksum=world.checksum,
        scoring=scoring,
        count=len(verdicts),
        metrics=_summarise(verdicts, by_dialog, scoring),
        domains=summarise_domains(world, verdicts),
        failures=count_failures(verdicts["cause"]),
        outcomes={name: Column(by_dialog[name]) for name in ("success", "inform_f1", "turns")},
    )
