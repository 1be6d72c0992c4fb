"""The `acts` detector, which needs no text."""

from collections.abc import Sequence

import numpy as np

from backchannel.arrays import Bits, Bools, Ints
from backchannel.feedback.vocabulary import MULTIWOZ, DialogVocabulary
from backchannel.protocols import Exchange
from backchannel.simulator import tracker

_COMPLAINTS = tracker.REPEATED | tracker.ASKED_AGAIN | tracker.INTERRUPTED

# Parts of the names of acts and features.
_BOOKING_ACTS = ("-Book-", "-OfferBooked-")
_UNRESOLVED_FEATURES = ("open:", "matches:0", "trains:0", "system:NoOffer", "system:NoBook")
_REFERENCE_FEATURES = ("-Ref",)


class ActsDetector:
    """Reads repeats, corrections, interruptions and abandonment in the user's acts."""

    name = "acts"
    needs = ("acts",)
    thread_safe = True

    def __init__(self, vocabulary: DialogVocabulary = MULTIWOZ) -> None:
        features = vocabulary.features
        self._booking_acts = _columns(vocabulary.acts, _BOOKING_ACTS)
        self._unresolved = np.setdiff1d(
            _columns(features, _UNRESOLVED_FEATURES), _columns(features, _REFERENCE_FEATURES)
        )
        self._details_complete = features.index("details_complete")
        self._booked = features.index("booked")

    def detect(self, exchange: Exchange) -> Bools:
        assert exchange.acts is not None
        cues = exchange.acts.cues
        negative = (cues & _COMPLAINTS) != 0

        # Declining is a complaint only if the system has already made the booking.
        declined = np.flatnonzero(cues & tracker.DECLINED)
        negative[declined] |= exchange.acts.actions[declined[:, None], self._booking_acts].any(axis=1)

        # Leaving without thanks is one only if the user still wanted something.
        left = np.flatnonzero((cues & (tracker.LEFT | tracker.THANKED)) == tracker.LEFT)
        negative[left] |= self._is_unfinished(exchange.acts.next_observations[left])
        return ~negative

    def _is_unfinished(self, observations: Bits) -> Bools:
        awaits_booking = observations[:, self._details_complete] > observations[:, self._booked]
        return observations[:, self._unresolved].any(axis=1) | awaits_booking


def _columns(names: Sequence[str], parts: Sequence[str]) -> Ints:
    """The positions of the names that contain any of `parts`."""
    return np.flatnonzero([any(part in name for part in parts) for name in names])
