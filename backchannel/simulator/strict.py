"""Strict scoring: every answer is true of one entity that meets the goal, and every booking is for such an entity."""

from backchannel.data import ontology as o
from backchannel.simulator import state as s
from backchannel.simulator import values as v
from backchannel.simulator.bits import ATTRIBUTES, count_bits, has, lowest_bit
from backchannel.simulator.jit import kernel, rule, wide
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.search import field, next_match, row_passes
from backchannel.simulator.state import NO_ROW, Array, Record

_FACTS = ATTRIBUTES & ~(1 << o.NAME)
_FACTS[o.TAXI] &= ~(1 << o.DEPART | 1 << o.DEST)  # constraints even where the goal leaves them to its places


@rule
def _true_of_row(world: Record, dialog: Record, domain: int, row: int) -> int:
    right = 0
    slots = wide(dialog.answered[domain])
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        answer, truth = dialog.answers[domain, slot], field(world, domain, row, slot)
        right |= (answer == truth or (truth == v.UNKNOWN and v.NONE <= answer <= v.ASKED)) << slot
    return right


@rule
def _true_of_a_taxi(world: Record, dialog: Record) -> int:
    phone = dialog.answers[o.TAXI, o.PHONE]
    right = (phone < s.MAX_VALUES and has(world.formats[phone], o.PHONE)) << o.PHONE
    for index in range(world.n_makes):
        right |= (dialog.answers[o.TAXI, o.CAR] == world.makes[index]) << o.CAR
    return right & dialog.answered[o.TAXI]


@rule
def meets_goal(world: Record, dialog: Record, domain: int, row: int) -> bool:
    return row != NO_ROW and row_passes(world, domain, row, dialog.wanted[domain], wide(dialog.constraints[domain]))


@rule
def right_answers(world: Record, dialog: Record, domain: int, booked_row: int) -> int:
    """The answers that are true of the booked entity or, failing that, of the entity that fits most of them."""
    if domain == o.TAXI:
        return _true_of_a_taxi(world, dialog)
    if dialog.details[domain] and meets_goal(world, dialog, domain, booked_row):
        return _true_of_row(world, dialog, domain, booked_row)
    best, row = 0, NO_ROW
    while best != dialog.answered[domain]:
        row = next_match(world, domain, dialog.wanted[domain], wide(dialog.constraints[domain]), row + 1)
        if row == NO_ROW:
            break
        right = _true_of_row(world, dialog, domain, row)
        best = right if count_bits(right) > count_bits(best) else best
    return best


@rule
def _judge_booking(world: Record, dialog: Record, domain: int) -> int:
    row = wide(dialog.booked_row[domain])
    if row == NO_ROW:
        return s.NOT_BOOKED
    if not meets_goal(world, dialog, domain, row):
        return s.WRONG_ENTITY
    if not has(dialog.booked_with_details, domain):
        return s.WRONG_DETAILS
    return s.OK if has(dialog.accepted_bookings, domain) else s.NOT_BOOKED


@rule
def _judge_domain(world: Record, dialog: Record, domain: int, verdict: Record) -> int:
    right = right_answers(world, dialog, domain, wide(dialog.booked_row[domain]))
    wrong, missed = dialog.answered[domain] & ~right, dialog.requests[domain] & ~right
    verdict.true_positives += count_bits(right)
    verdict.false_positives += count_bits(wrong)
    verdict.false_negatives += count_bits(missed)
    booking = s.OK
    if dialog.details[domain]:
        booking = _judge_booking(world, dialog, domain)
        verdict.n_bookings += 1
        verdict.match_sum += booking == s.OK
    return s.WRONG_ANSWER if wrong else s.UNANSWERED if missed else booking


@rule
def first_fault(dialog: Record, verdict: Record) -> int:
    """OK if no domain has a fault; ABSENT if none was judged."""
    cause = s.ABSENT
    for position in range(dialog.n_domains):
        status = wide(verdict.domains[dialog.order[position]])
        if status > s.OK:
            return s.USER_GAVE_UP if dialog.ending == s.GAVE_UP else status
        cause = max(cause, status)
    return cause


@kernel
def judge_strictly(worlds: Array, dialogs: Array, rows: Array, verdicts: Array) -> None:
    world = worlds[0]
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        dialog, verdict = dialogs[rows[index]], verdicts[index]
        for domain in range(o.N_DOMAINS):
            welcome = dialog.requests[domain] | dialog.constraints[domain]
            verdict.false_positives += count_bits(dialog.mentioned[domain] & _FACTS[domain] & ~welcome)
            if has(dialog.in_goal, domain):
                verdict.domains[domain] = _judge_domain(world, dialog, domain, verdict)
        verdict.turns = dialog.turn
        verdict.complete = dialog.ending == s.GOAL_MET
        verdict.cause = first_fault(dialog, verdict)
        if verdict.cause == s.OK and not verdict.complete:
            verdict.cause = s.USER_GAVE_UP if dialog.ending == s.GAVE_UP else s.TOO_SLOW
