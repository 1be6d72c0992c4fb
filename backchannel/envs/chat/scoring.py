"""A chat episode's verdict, in the record that the act-level metrics read."""

import numpy as np

from backchannel.envs.chat.listener import Listener
from backchannel.envs.chat.outcome import CAUSES, Fault
from backchannel.simulator import state as s
from backchannel.simulator.batch import Batch
from backchannel.simulator.state import Verdicts


def verdicts_of(batch: Batch, listener: Listener, failure: Fault | None) -> Verdicts:
    """Inform's counts are the strict scoring's: a false value or an unrequested fact is a false positive."""
    ontology = batch.world.ontology
    dialog = batch.dialog(0)
    statuses = [s.ABSENT] * len(ontology.domains)
    n_right = n_missed = n_bookings = n_booked = 0
    n_extra = sum(len(inquiry.falsehoods) for inquiry in listener.inquiries.values())
    for number in dialog.order.array()[: dialog.n_domains].tolist():
        state = dialog.domains[number]
        missed = state.requests & ~state.answered
        n_right += state.answered.bit_count()
        n_missed += missed.bit_count()
        if inquiry := listener.inquiries.get(number):
            catalog = inquiry.catalog
            welcome = inquiry.requests | inquiry.constraints | catalog.ends | catalog.proper_names
            n_extra += (inquiry.mentioned & ~welcome).bit_count()
        is_booked = state.booking_accepted
        n_bookings += state.details != 0
        n_booked += is_booked and all(
            ontology.named(fault.domain).number != number for fault in listener.bookings.wrong
        )
        statuses[number] = s.UNANSWERED if missed else s.NOT_BOOKED if state.details and not is_booked else s.OK
    for fault in listener.lasting_faults():
        number = ontology.named(fault.domain).number
        if statuses[number] != s.ABSENT:
            statuses[number] = CAUSES[fault.cause].status
    cause = s.OK if failure is None else CAUSES[failure.cause].status
    is_complete = dialog.ending == s.GOAL_MET
    unreached = dialog.in_goal & ~dialog.named
    record = n_right, n_extra, n_missed, dialog.turn, n_booked, n_bookings, is_complete, cause, unreached, statuses
    return np.array([record], batch.world.verdict_dtype)
