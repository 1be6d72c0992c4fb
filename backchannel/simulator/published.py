"""The scorings of ConvLab-2 and GDPL, by those projects' definitions, for comparison with published numbers."""

from backchannel.data import ontology as o
from backchannel.simulator import state as s
from backchannel.simulator.bits import DETAILS, REQUESTABLE, count_bits, has, lowest_bit
from backchannel.simulator.jit import kernel, rule, wide
from backchannel.simulator.search import field, is_satisfiable
from backchannel.simulator.state import NO_ROW, Array, Record
from backchannel.simulator.strict import first_fault, meets_goal, right_answers
from backchannel.simulator.user import contradicts

_ENDPOINTS = 1 << o.DEPART | 1 << o.DEST
_CONVLAB2_PENALISED = o.slot_mask((o.AREA, o.FOOD, o.PHONE, o.INTERNET, o.PARKING, o.STARS, o.TYPE))
_GDPL_COUNTED = REQUESTABLE | (DETAILS != 0) << o.REF
_GDPL_COUNTED[[o.HOSPITAL, o.POLICE]] = 0
_GDPL_COUNTED[o.TAXI] = 1 << o.CAR
_GDPL_COUNTED[o.HOTEL] &= ~(1 << o.STARS)


@rule
def _share_met(world: Record, dialog: Record, domain: int, row: int, slots: int) -> float:
    """The share of these constraints that a row meets, with clock readings compared as they stand."""
    if row == NO_ROW:
        return 0.0
    n_slots, n_missed = count_bits(slots), 0
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        n_missed += contradicts(slot, field(world, domain, row, slot), wide(dialog.wanted[domain, slot]))
    return (n_slots - n_missed) / n_slots if n_slots else 1.0


@rule
def _judge_domain(world: Record, dialog: Record, domain: int, verdict: Record, as_gdpl: bool) -> int:
    requests, constraints = wide(dialog.requests[domain]), wide(dialog.constraints[domain])
    if as_gdpl:
        counted = penalised = _GDPL_COUNTED[domain]
        mentions, row, matched = dialog.informed[domain], dialog.booked_row[domain], constraints
    else:
        counted, penalised = requests, _CONVLAB2_PENALISED
        mentions, row, matched = dialog.well_formed[domain], dialog.first_booked_row[domain], constraints & ~_ENDPOINTS
    missed = requests & counted & ~mentions
    verdict.true_positives += count_bits(requests & counted & mentions)
    verdict.false_negatives += count_bits(missed)
    verdict.false_positives += count_bits(mentions & penalised & ~requests & ~constraints)
    share = 1.0
    if dialog.details[domain]:
        share = _share_met(world, dialog, domain, wide(row), matched)
        verdict.n_bookings += 1
        verdict.match_sum += share
    if not (requests & counted or dialog.details[domain]):
        return s.ABSENT
    return s.UNANSWERED if missed else s.OK if share == 1 else s.NOT_BOOKED if row == NO_ROW else s.WRONG_ENTITY


@rule
def _is_plainly_consistent(world: Record, dialog: Record, domain: int) -> bool:
    """Whether the answers fit an entity without fuzzy matching."""
    if domain == o.TAXI or domain == o.POLICE:
        return True
    row = wide(dialog.first_booked_row[domain])
    if dialog.details[domain] and not meets_goal(world, dialog, domain, row):
        return False
    if domain == o.HOSPITAL or not dialog.requests[domain]:
        return is_satisfiable(world, domain, dialog.wanted[domain], wide(dialog.constraints[domain]))
    return right_answers(world, dialog, domain, row) == dialog.requests[domain]


@kernel
def judge_as_published(
    worlds: Array, dialogs: Array, rows: Array, verdicts: Array, as_gdpl: bool, excused: Array
) -> None:
    """`excused` has, for each dialog, the mask of the domains that are consistent by fuzzy matching."""
    world = worlds[0]
    for index in range(len(rows)):
        dialog, verdict = dialogs[rows[index]], verdicts[index]
        for domain in range(o.N_DOMAINS):
            status = _judge_domain(world, dialog, domain, verdict, as_gdpl)
            needs_consistency = status == s.OK and not as_gdpl and not has(excused[index], domain)
            if needs_consistency and not _is_plainly_consistent(world, dialog, domain):
                status = s.WRONG_ANSWER
            verdict.domains[domain] = status
        verdict.false_positives += 0 if as_gdpl else dialog.n_malformed
        verdict.turns = (dialog.turn + 1) * (1 if as_gdpl else 2)
        verdict.complete = dialog.ending == s.GOAL_MET
        verdict.cause = first_fault(dialog, verdict)
