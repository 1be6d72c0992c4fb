"""The state of one dialog, and the verdict on it."""

import numpy as np
from numpy.typing import NDArray

from backchannel.simulator.lowering import reader
from backchannel.simulator.structs import Bits, Flag, Float, Int8, Int32, Int64, Span, Struct

Observations = NDArray[np.int8]
Actions = NDArray[np.int8]
Rows = NDArray[np.integer]
"""Which dialogs of a batch."""
Keys = NDArray[np.uint64]
Endings = NDArray[np.int8]
Verdicts = NDArray[np.void]
Statuses = NDArray[np.int8]
"""For each dialog and domain, why it failed, or OK."""

MAX_TURNS = 20
NO_ROW = -1
NOT_SEARCHED = -1

ONGOING, GOAL_MET, GAVE_UP, OUT_OF_TURNS = range(4)


class Style(Struct):
    expressiveness: Float
    noise: Float
    impatience: Float


class ActList(Struct):
    room: Span[Int64]
    count: Int32


class DomainState(Struct):
    """Each `Bits` is a set of slots, and each span but `matches` has a value for each slot."""

    # The goal
    constraints: Bits
    requests: Bits
    details: Bits
    refused_slots: Bits
    wanted: Span[Int32]  # constraints and booking details
    active: Span[Int32]  # what the user asks for now: `wanted`, but for a first attempt that will fail
    refused: Span[Int32]  # booking details that are unavailable in this episode
    has_failing_search: Flag
    connects: Flag  # whether this is a trip between two places of the goal
    origin: Int8
    destination: Int8
    # The user
    booking_accepted: Flag
    stacked_remarks: Int8  # informs on the pseudo-slots
    stacked_informs: Bits
    answered: Bits
    answers: Span[Int32]
    # The tracker
    belief: Span[Int32]
    stated: Bits
    open_requests: Bits
    ever_requested: Bits
    matches: Span[Int32]
    n_matches: Int32  # counted as far as the observation tells numbers apart
    n_choices: Int32  # counted to the end
    reference_requested: Flag
    offered: Flag
    referenced: Flag
    # The ledger
    booked_with_details: Flag
    booked_row: Int32
    mentioned: Bits
    # The rest serves the convlab2 and gdpl scorings.
    informed: Bits
    well_formed: Bits
    first_booked_row: Int32
    informed_reference: Flag


class Dialog(Struct):
    key: Bits
    draws: Int64
    turn: Int32  # system turns so far
    ending: Int32
    domains: Span[DomainState]
    # The goal
    order: Span[Int8]
    n_domains: Int32
    in_goal: Bits  # of domains
    # The user
    agenda: ActList
    said: ActList
    last_inform: Int64
    n_pushed: Int32
    complaints: Int32  # the true opinion of the last system turn
    bad_turns_in_a_row: Int32
    # The tracker
    topic: Int32
    named: Bits  # the domains that the user has named
    system_acts: ActList
    system_moves: Int32  # the intents of the last system turn
    cues: Int32
    # The ledger
    spoken_of: Bits  # the domains that the system has named
    last_named: Int32
    n_malformed: Int32


# Why a domain failed, or OK. A dialog's cause is that of its first failed domain, unless the user gave up.
ABSENT, OK, UNANSWERED, WRONG_ANSWER, NOT_BOOKED, WRONG_ENTITY, WRONG_DETAILS, USER_GAVE_UP, TOO_SLOW = range(9)
CAUSES = (
    *("absent", "ok", "unanswered_request", "wrong_answer", "not_booked", "booked_wrong_entity"),
    *("booked_wrong_details", "user_gave_up", "out_of_turns"),
)


class Verdict(Struct):
    true_positives: Int32
    false_positives: Int32
    false_negatives: Int32
    turns: Int32
    match_sum: Float
    n_bookings: Int8
    complete: Flag
    cause: Int8  # OK for a success; ABSENT if the scoring has nothing to judge
    unreached: Bits  # the domains of the goal that the user never got to


def verdict_dtype(n_domains: int) -> np.dtype[np.void]:
    """A `Verdict`, and under "domains" the status of each."""
    numbers = [(name, str(field.item)) for name, field in Verdict.FIELDS.items()]
    return np.dtype([*numbers, ("domains", np.int8, (n_domains,))], align=True)


style_at = reader(Style)
dialog_at = reader(Dialog)
verdict_at = reader(Verdict)
