"""Summing up the simulator's verdicts, for the tasks that play against it."""

import math

import numpy as np

from backchannel.arrays import Ints
from backchannel.intervals import wilson
from backchannel.simulator import state
from backchannel.simulator.state import Verdicts
from backchannel.simulator.world import World
from backchannel.tasks.results import DomainSummary


def count_failures(causes: Ints) -> dict[str, int]:
    """The commonest cause first."""
    counts = np.bincount(causes, minlength=len(state.CAUSES))
    commonest_first = np.argsort(-counts, kind="stable")
    return {state.CAUSES[cause]: int(counts[cause]) for cause in commonest_first if cause > state.OK and counts[cause]}


def summarise_domains(world: World, verdicts: Verdicts, n_trials: int = 1) -> dict[str, DomainSummary]:
    """Each domain over the dialogs in which the user got to it. Trials of one goal don't narrow its interval."""
    summaries = {}
    gave_up = verdicts["cause"] == state.USER_GAVE_UP
    unreached = verdicts["unreached"].copy()
    for number, name in enumerate(world.ontology.schema.domains):
        statuses = verdicts["domains"][:, number].copy()
        statuses[gave_up & (statuses > state.OK)] = state.USER_GAVE_UP
        statuses[unreached & (1 << number) != 0] = state.ABSENT
        total = int(np.count_nonzero(statuses))
        failures = count_failures(statuses)
        if total:
            n_goals = math.ceil(total / n_trials)
            success = wilson((total - sum(failures.values())) * n_goals / total, n_goals)
            summaries[name] = DomainSummary(count=total, success=success, failures=failures)
    return summaries
