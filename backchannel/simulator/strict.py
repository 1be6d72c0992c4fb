"""Strict scoring: every answer is true of one entity that meets the goal, and every booking is for such an entity."""

import numpy as np
from numpy.typing import NDArray

from backchannel.data import dialog_acts as da
from backchannel.simulator import state as s
from backchannel.simulator import values as v
from backchannel.simulator.agenda import goal_order, touched_domains
from backchannel.simulator.bits import bit, has
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.lowering import count_bits, members, row_of
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.search import next_match, row_passes
from backchannel.simulator.state import NO_ROW, Dialog, DomainState, Rows, Verdict, dialog_at, verdict_at
from backchannel.simulator.structs import Memory, Span
from backchannel.simulator.tables import DomainTable, WorldTable, world_at


@rule
def _true_of_row(domain: DomainTable, state: DomainState, row: int) -> int:
    right = 0
    for slot in members(state.answered):
        answer = state.answers[slot]
        truth = domain.slots[slot].cells[row]
        if answer == truth or (truth == v.UNKNOWN and v.NONE <= answer <= v.ASKED):
            right |= bit(slot)
    return right


@rule
def _possible_answers(domain: DomainTable, state: DomainState) -> int:
    """With no table, any of a slot's values is as good as another."""
    right = 0
    for slot in members(state.answered):
        answer = state.answers[slot]
        n_equal = 0
        for value in domain.slots[slot].values:
            n_equal += value == answer
        if n_equal:
            right |= bit(slot)
    return right


@rule
def meets_goal(domain: DomainTable, state: DomainState, row: int) -> bool:
    return row != NO_ROW and (domain.n_rows == 0 or row_passes(domain, row, state.wanted, state.constraints))


@rule
def right_answers(domain: DomainTable, state: DomainState, booked_row: int) -> int:
    """The answers that are true of the booked entity or, failing that, of the entity that fits most of them."""
    if domain.n_rows == 0:
        return _possible_answers(domain, state)
    if state.details and meets_goal(domain, state, booked_row):
        return _true_of_row(domain, state, booked_row)
    best = 0
    start = 0
    while best != state.answered:
        position = next_match(domain, state.wanted, state.constraints, start)
        if position == NO_ROW:
            break
        right = _true_of_row(domain, state, domain.rows_in_order[position])
        if count_bits(right) > count_bits(best):
            best = right
        start = position + 1
    return best


@rule
def _judge_booking(domain: DomainTable, state: DomainState) -> int:
    if state.booked_row == NO_ROW:
        return s.NOT_BOOKED
    if not meets_goal(domain, state, state.booked_row):
        return s.WRONG_ENTITY
    if not state.booked_with_details:
        return s.WRONG_DETAILS
    return s.OK if state.booking_accepted else s.NOT_BOOKED


@rule
def _judge_domain(domain: DomainTable, state: DomainState, verdict: Verdict) -> int:
    right = right_answers(domain, state, state.booked_row)
    wrong = state.answered & ~right
    missed = state.requests & ~right
    verdict.true_positives += count_bits(right)
    verdict.false_positives += count_bits(wrong)
    verdict.false_negatives += count_bits(missed)
    booking = s.OK
    if state.details:
        booking = _judge_booking(domain, state)
        verdict.n_bookings += 1
        verdict.match_sum += booking == s.OK
    if wrong:
        return s.WRONG_ANSWER
    return s.UNANSWERED if missed else booking


@rule
def _unwelcome_facts(domain: DomainTable, state: DomainState) -> int:
    # A trip's ends are constraints even where the goal leaves them to its places.
    welcome = state.requests | state.constraints | domain.ends
    if domain.name_slot != da.ABSENT:
        welcome |= bit(domain.name_slot)
    return state.mentioned & domain.attributes & ~welcome


@rule
def first_fault(dialog: Dialog, statuses: Span[int]) -> int:
    """OK if no domain has a fault; ABSENT if none was judged."""
    cause = s.ABSENT
    for domain in goal_order(dialog):
        if statuses[domain] > s.OK:
            return s.USER_GAVE_UP if dialog.ending == s.GAVE_UP else statuses[domain]
        cause = max(cause, statuses[domain])
    return cause


@rule
def unreached_domains(dialog: Dialog) -> int:
    return dialog.in_goal & ~dialog.named if dialog.named else 0  # a transcript may have no user acts


@rule
def judge(world: WorldTable, dialog: Dialog, verdict: Verdict, statuses: Span[int]) -> None:
    """`verdict` and `statuses` must be zeros."""
    for number in members(touched_domains(dialog)):
        domain = world.domains[number]
        state = dialog.domains[number]
        verdict.false_positives += count_bits(_unwelcome_facts(domain, state))
        if has(dialog.in_goal, number):
            statuses[number] = _judge_domain(domain, state, verdict)
    verdict.turns = dialog.turn
    verdict.complete = dialog.ending == s.GOAL_MET
    verdict.unreached = unreached_domains(dialog)
    verdict.cause = first_fault(dialog, statuses)
    if verdict.cause == s.OK and not verdict.complete:
        verdict.cause = s.USER_GAVE_UP if dialog.ending == s.GAVE_UP else s.TOO_SLOW


@kernel
def judge_strictly(worlds: Memory, dialogs: Memory, rows: Rows, verdicts: Memory, statuses: NDArray[np.int8]) -> None:
    world = world_at(worlds, 0)
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        judge(world, dialog_at(dialogs, rows[index]), verdict_at(verdicts, index), row_of(statuses, index))
