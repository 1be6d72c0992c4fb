"""The records that compiled code works on. A record is passed by pointer, so calls between rules cost nothing."""

from typing import Any

import numpy as np

from backchannel.data.ontology import GENERAL, N_DOMAINS, N_VALUE_SLOTS
from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator.values import FIRST_STRING, MAX_ROWS

Record = Any
Array = Any

MAX_TURNS = 20
MAX_USER_ACTS = 96  # agenda items are unique by kind, and a user has fewer kinds than this
MAX_RANK = 5
MAX_VALUES = FIRST_STRING + 4 * MAX_ROWS
MAX_SET_WORDS = 1 << 22
MAX_MAKES = 64
N_TAXI_PHONES = 256
NO_ROW = -1

ONGOING, GOAL_MET, GAVE_UP, OUT_OF_TURNS = range(4)

_BY_DOMAIN = (np.int32, (N_DOMAINS,))
_BY_SLOT = (np.int32, (N_DOMAINS, N_VALUE_SLOTS))

WORLD = np.dtype(
    [
        ("first_row", *_BY_DOMAIN),
        ("n_rows", *_BY_DOMAIN),
        ("hub", np.int32),  # the station of the town itself
        ("n_makes", np.int32),
        ("makes", np.int32, (MAX_MAKES,)),
        ("first_taxi_phone", np.int32),
        ("all_rows_set", *_BY_DOMAIN),
        ("lacking_set", *_BY_SLOT),  # rows with no value there pass any constraint
        ("rows", np.int32, (MAX_ROWS, N_VALUE_SLOTS)),
        ("formats", np.int32, (MAX_VALUES,)),  # for each value, the slots that it is well formed for
        ("index_of", np.int32, (MAX_VALUES,)),  # for each value, its row of `set_at`; 0 if nothing is searched by it
        ("set_at", np.int32, (MAX_ROWS, 32)),  # where in `sets` a value's rows start, by searched column
        ("column_of", *_BY_SLOT),
        ("sets", np.int64, (MAX_SET_WORDS,)),  # bitsets of rows
    ],
    align=True,
)

STYLE = np.dtype([("expressiveness", np.float64), ("noise", np.float64), ("impatience", np.float64)], align=True)

_GOAL = [
    ("n_domains", np.int32),
    ("order", *_BY_DOMAIN),
    ("wanted", *_BY_SLOT),  # constraints and booking details
    ("constraints", *_BY_DOMAIN),  # masks of slots, as are the next two
    ("requests", *_BY_DOMAIN),
    ("details", *_BY_DOMAIN),
    ("active", *_BY_SLOT),  # what the user asks for now: `wanted`, but for a first attempt that will fail
    ("failing_search", np.int32),  # a mask of domains
    ("refused", *_BY_SLOT),  # booking details that are unavailable in this episode
    ("refused_slots", *_BY_DOMAIN),
    ("taxi_ends", np.int32, (2,)),  # the goal's places that a linked taxi runs between
]
_USER = [
    ("in_goal", np.int32),  # a mask of domains, as is the next
    ("accepted_bookings", np.int32),
    ("answers", *_BY_SLOT),
    ("answered", *_BY_DOMAIN),
    ("stacked_informs", *_BY_DOMAIN),
    ("n_stacked", np.int32),
    ("n_pushed", np.int32),
    ("n_said", np.int32),
    ("last_inform", np.int64),
    ("complaints", np.int32),  # the true opinion of the last system turn
    ("bad_turns_in_a_row", np.int32),
]
_TRACKER = [
    ("topic", np.int32),
    ("belief", *_BY_SLOT),
    ("stated", *_BY_DOMAIN),
    ("open_requests", *_BY_DOMAIN),
    ("ever_requested", *_BY_DOMAIN),
    ("n_matches", *_BY_DOMAIN),  # -1 until the belief is looked up
    ("matches", np.int32, (N_DOMAINS, MAX_RANK)),
    ("offered", np.int32),  # a mask of domains, as is the next
    ("referenced", np.int32),
    ("system_moves", np.int32),
    ("cues", np.int32),
]
_LEDGER = [
    ("mentioned", *_BY_DOMAIN),
    ("booked_row", *_BY_DOMAIN),
    ("booked_with_details", np.int32),
    # The rest serves the convlab2 and gdpl scorings.
    ("last_named", np.int32),
    ("first_booked_row", *_BY_DOMAIN),
    ("informed", *_BY_DOMAIN),
    ("well_formed", *_BY_DOMAIN),
    ("n_malformed", np.int32),
]
_EPISODE = [
    ("key", np.uint64),
    ("draws", np.uint64),
    ("turn", np.int32),  # system turns so far
    ("ending", np.int32),
    ("n_system_acts", np.int32),
]
# Only the counts above say how much of these is in use, so a reset leaves them alone.
_BUFFERS = [
    ("stack", np.int64, (MAX_USER_ACTS,)),
    ("said", np.int64, (MAX_USER_ACTS,)),
    ("system_acts", np.int64, (N_ACTS,)),
]
# The small fields come first, together: every turn reads most of them, but only one domain's row of the tables.
_FIELDS: list[Any] = sorted([*_EPISODE, *_GOAL, *_USER, *_TRACKER, *_LEDGER], key=lambda field: field[1:] == _BY_SLOT)
DIALOG = np.dtype([*_FIELDS, *_BUFFERS], align=True)
SMALL_FIELD_BYTES = np.dtype([field for field in _FIELDS if field[1:] != _BY_SLOT], align=True).itemsize
CLEARED_WORDS = DIALOG.itemsize // 8 - 2 * MAX_USER_ACTS - N_ACTS


def blank_dialogs(size: int) -> Array:
    dialogs = np.zeros(size, DIALOG)
    dialogs["topic"] = dialogs["last_named"] = GENERAL
    dialogs["n_matches"] = -1
    dialogs["booked_row"] = dialogs["first_booked_row"] = NO_ROW
    return dialogs


# Why a domain failed, or OK. A dialog's cause is that of its first failed domain, unless the user gave up.
ABSENT, OK, UNANSWERED, WRONG_ANSWER, NOT_BOOKED, WRONG_ENTITY, WRONG_DETAILS, USER_GAVE_UP, TOO_SLOW = range(9)
CAUSES = (
    *("absent", "ok", "unanswered_request", "wrong_answer", "not_booked", "booked_wrong_entity"),
    *("booked_wrong_details", "user_gave_up", "out_of_turns"),
)

VERDICT = np.dtype(
    [
        ("true_positives", np.int32),
        ("false_positives", np.int32),
        ("false_negatives", np.int32),
        ("turns", np.int32),
        ("match_sum", np.float64),
        ("n_bookings", np.int8),
        ("complete", np.bool_),
        ("cause", np.int8),  # OK for a success; ABSENT if the scoring has nothing to judge
        ("domains", np.int8, (N_DOMAINS,)),
    ],
    align=True,
)
