"""Summing up the simulator's verdicts, for the tasks that play against it."""

import math

import numpy as np

from backchannel.arrays import Ints
from backchannel.intervals import wilson
from backchannel.simulator import state
from backchannel.simulator.state import Verdicts
from backchannel.simulator.world import World
from backchannel.tasks.results import DomainSummary


def count_causes(causes: Ints) -> Ints:
    return np.bincount(causes, minlength=len(state.CAUSES))


def name_failures(counts: Ints) -> dict[str, int]:
    """From the count of each cause. The commonest comes first."""
    commonest_first = np.argsort(-counts, kind="stable")
    return {state.CAUSES[cause]: int(counts[cause]) for cause in commonest_first if cause > state.OK and counts[cause]}


def count_domain_causes(verdicts: Verdicts) -> Ints:
    """A row for each domain, over the dialogs in which the user got to it."""
    counts = []
    gave_up = verdicts["cause"] == state.USER_GAVE_UP
    unreached = verdicts["unreached"].copy()
    for number, column in enumerate(verdicts["domains"].T):
        statuses = column.copy()
        statuses[gave_up & (statuses > state.OK)] = state.USER_GAVE_UP
        statuses[unreached & (1 << number) != 0] = state.ABSENT
        counts.append(count_causes(statuses))
    return np.array(counts)


def summarise_domains(world: World, domain_causes: Ints, n_trials: int = 1) -> dict[str, DomainSummary]:
    """Trials of one goal don't narrow a domain's interval."""
    summaries = {}
    for name, counts in zip(world.ontology.schema.domains, domain_causes, strict=True):
        total = int(counts[state.OK :].sum())
        if total:
            n_goals = math.ceil(total / n_trials)
            success = wilson(int(counts[state.OK]) * n_goals / total, n_goals)
            summaries[name] = DomainSummary(count=total, success=success, failures=name_failures(counts))
    return summaries
