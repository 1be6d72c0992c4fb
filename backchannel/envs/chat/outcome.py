"""What went wrong in a chat episode, and the verdict on it."""

from typing import NamedTuple

from backchannel.simulator import opinion as o
from backchannel.simulator import state as s
from backchannel.simulator.state import Verdicts


class Cause(NamedTuple):
    complaint: int
    """What the user holds against the turn."""
    status: int
    """The nearest of the act-level causes."""


CAUSES = {
    "tool_loop": Cause(o.NO_PROGRESS, s.USER_GAVE_UP),
    "unwanted_booking": Cause(o.BAD_BOOKING, s.WRONG_ENTITY),
    "booked_wrong_entity": Cause(o.BAD_BOOKING, s.WRONG_ENTITY),
    "booked_wrong_details": Cause(o.BAD_BOOKING, s.WRONG_DETAILS),
    "booked_twice": Cause(o.BAD_BOOKING, s.WRONG_ENTITY),
    "claimed_booking": Cause(o.BAD_BOOKING, s.NOT_BOOKED),
    "wrong_reference": Cause(o.BAD_BOOKING, s.NOT_BOOKED),
    "wrong_confirmation": Cause(o.BAD_BOOKING, s.NOT_BOOKED),
    "wrong_answer": Cause(o.WRONG_VALUE, s.WRONG_ANSWER),
    "wrong_entity": Cause(o.WRONG_VALUE, s.WRONG_ANSWER),
    "listed_too_many": Cause(o.WALL_OF_FACTS, s.UNANSWERED),
    "ambiguous_answer": Cause(o.WALL_OF_FACTS, s.UNANSWERED),
    "overlong_reply": Cause(o.WALL_OF_FACTS, s.UNANSWERED),
    "untold_reference": Cause(o.BAD_BOOKING | o.IGNORED_REQUEST, s.NOT_BOOKED),
    "false_refusal": Cause(o.FALSE_REFUSAL, s.UNANSWERED),
    "bad_tool_call": Cause(o.NO_PROGRESS, s.UNANSWERED),
    "empty_reply": Cause(o.NO_PROGRESS, s.UNANSWERED),
    "unanswered_request": Cause(o.IGNORED_REQUEST, s.UNANSWERED),
    "not_booked": Cause(o.IGNORED_REQUEST, s.NOT_BOOKED),
    "needless_question": Cause(o.NEEDLESS_QUESTION, s.UNANSWERED),
    "no_progress": Cause(o.NO_PROGRESS, s.UNANSWERED),
    "out_of_turns": Cause(0, s.TOO_SLOW),
}
"""The gravest first."""
_RANKS = {cause: rank for rank, cause in enumerate(CAUSES)}


class Fault(NamedTuple):
    turn: int
    """From 1."""
    domain: str
    cause: str
    text: str
    """What the agent did, such as "gave 01223 555000 as the phone number of Avalon; it is 01223353071"."""

    def describe(self) -> str:
        return f"Turn {self.turn}: {self.text}"


def gravest(faults: list[Fault]) -> Fault:
    """The earliest of them, where several are as grave."""
    return min(faults, key=lambda fault: (_RANKS[fault.cause], fault.turn))


class Outcome(NamedTuple):
    success: bool
    failure: Fault | None
    verdicts: Verdicts
    """This one dialog's, as the act-level metrics take them."""
