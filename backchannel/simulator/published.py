"""The scorings of ConvLab-2 and GDPL, by those projects' definitions, for comparison with published numbers.

They are defined on MultiWOZ alone. `formats` says which of its slots each of them counts.
"""

import numpy as np
from numpy.typing import NDArray

from backchannel.simulator import state as s
from backchannel.simulator.bits import has
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.lowering import count_bits, members, row_of
from backchannel.simulator.search import is_satisfiable
from backchannel.simulator.state import NO_ROW, DomainState, Rows, Verdict, dialog_at, verdict_at
from backchannel.simulator.strict import first_fault, meets_goal, right_answers, unreached_domains
from backchannel.simulator.structs import Memory
from backchannel.simulator.tables import DomainTable, world_at
from backchannel.simulator.user import contradicts


@rule
def _share_met(domain: DomainTable, state: DomainState, row: int, slots: int) -> float:
    """The share of these constraints that a row meets, with clock readings compared as they stand."""
    if row == NO_ROW:
        return 0.0
    n_met = 0
    for number in members(slots):
        slot = domain.slots[number]
        n_met += not contradicts(slot, slot.cells[row], state.wanted[number])
    return n_met / count_bits(slots) if slots else 1.0


@rule
def _judge_domain(domain: DomainTable, state: DomainState, verdict: Verdict, as_gdpl: bool) -> int:
    rules = domain.published
    if as_gdpl:
        counted = state.requests & rules.gdpl_counted
        penalised = rules.gdpl_counted
        mentions = state.informed
        row = state.booked_row
        matched = state.constraints
        verdict.false_positives += rules.gdpl_counts_reference and state.informed_reference
    else:
        counted = state.requests
        penalised = rules.convlab2_penalised
        mentions = state.well_formed
        row = state.first_booked_row
        matched = state.constraints & ~rules.convlab2_unmatched
    missed = counted & ~mentions
    verdict.true_positives += count_bits(counted & mentions)
    verdict.false_negatives += count_bits(missed)
    verdict.false_positives += count_bits(mentions & penalised & ~state.requests & ~state.constraints)
    share = 1.0
    if state.details:
        share = _share_met(domain, state, row, matched)
        verdict.n_bookings += 1
        verdict.match_sum += share
    if not (counted or state.details):
        return s.ABSENT
    if missed:
        return s.UNANSWERED
    if share == 1:
        return s.OK
    return s.NOT_BOOKED if row == NO_ROW else s.WRONG_ENTITY


@rule
def _is_plainly_consistent(domain: DomainTable, state: DomainState) -> bool:
    """Whether the answers fit an entity without fuzzy matching."""
    if domain.published.always_consistent:
        return True
    if state.details and not meets_goal(domain, state, state.first_booked_row):
        return False
    if domain.published.ignores_answers or not state.requests:
        return is_satisfiable(domain, state.wanted, state.constraints)
    return right_answers(domain, state, state.first_booked_row) == state.requests


@kernel
def judge_as_published(
    worlds: Memory,
    dialogs: Memory,
    rows: Rows,
    verdicts: Memory,
    statuses: NDArray[np.int8],
    as_gdpl: bool,
    excused: NDArray[np.int64],
) -> None:
    """`excused` has, for each dialog, the set of the domains that are consistent by fuzzy matching."""
    world = world_at(worlds, 0)
    for index in range(len(rows)):
        dialog = dialog_at(dialogs, rows[index])
        verdict = verdict_at(verdicts, index)
        by_domain = row_of(statuses, index)
        for domain in world.domains:
            state = dialog.domains[domain.number]
            status = _judge_domain(domain, state, verdict, as_gdpl)
            needs_consistency = status == s.OK and not as_gdpl and not has(excused[index], domain.number)
            if needs_consistency and not _is_plainly_consistent(domain, state):
                status = s.WRONG_ANSWER
            by_domain[domain.number] = status
        verdict.false_positives += 0 if as_gdpl else dialog.n_malformed
        verdict.turns = (dialog.turn + 1) * (1 if as_gdpl else 2)
        verdict.complete = dialog.ending == s.GOAL_MET
        verdict.unreached = unreached_domains(dialog)
        verdict.cause = first_fault(dialog, by_domain)
