"""The `acts` detector, which needs no text."""

from backchannel.arrays import Bools
from backchannel.protocols import Exchange
from backchannel.simulator import tracker

_COMPLAINTS = tracker.REPEATED | tracker.ASKED_AGAIN | tracker.INTERRUPTED | tracker.UNDID_BOOKING


class ActsDetector:
    """Reads repeats, corrections, interruptions and abandonment in the user's acts."""

    name = "acts"
    needs = ("acts",)
    thread_safe = True

    def detect(self, exchange: Exchange) -> Bools:
        assert exchange.acts is not None
        cues = exchange.acts.cues
        complained = (cues & _COMPLAINTS) != 0
        left_unfinished = (cues & tracker.LEFT_UNFINISHED) != 0
        thanked = (cues & tracker.THANKED) != 0
        return ~(complained | (left_unfinished & ~thanked))
