"""The bookings that the tools made, against what the user wanted and what it was told."""

import re
from collections.abc import Callable

from backchannel.data import dialog_acts as da
from backchannel.envs.chat.confirmations import misreported
from backchannel.envs.chat.desk import Booking, Desk
from backchannel.envs.chat.hearing import Hearing
from backchannel.envs.chat.inquiry import Inquiry
from backchannel.envs.chat.outcome import Fault
from backchannel.language.reading import moves
from backchannel.language.reading.passages import Passage
from backchannel.language.reading.terms import key_of, terms
from backchannel.simulator.bits import mask_of
from backchannel.simulator.lowering import members


class Bookings:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.wrong: list[Fault] = []
        self._told: set[str] = set()
        self._n_checked = 0

    def check_new(self, hearing: Hearing, inquiry_of: Callable[[int], Inquiry]) -> None:
        """A booking can't be undone, so a wrong one ends the dialog."""
        for booking in self._desk.bookings[self._n_checked :]:
            inquiry = inquiry_of(booking.domain)
            if flaw := _flaw(booking, inquiry):
                cause, remark = flaw
                self.wrong.append(hearing.blame(cause, f"booked {inquiry.called(booking.row)}, {remark}", inquiry))
                hearing.disowns_booking = True
                hearing.gives_up = True
            else:
                inquiry.booking = booking
                inquiry.settle((booking.row,), is_sure=True, is_named=True)
        self._n_checked = len(self._desk.bookings)

    def take_references(self, text: str) -> str:
        """Note the true references, and return the text without them, as their parts look like other codes."""
        letters = text.upper().replace(" ", "").replace("-", "")
        is_denied = moves.denies_the_booking(text.lower())
        for booking in self._desk.bookings:
            reference = booking.reference
            is_disowned = is_denied or f"not {reference}" in text or f"{reference} is not" in text
            if reference in text:
                text = text.replace(reference, "")
            elif reference in letters:
                text = re.sub("(?i)" + "[ -]*".join(reference), "", text)
            else:
                continue
            if not is_disowned:
                self._told.add(reference)
        return text

    def is_confirmed(self, inquiry: Inquiry) -> bool:
        return inquiry.booking is not None and inquiry.booking.reference in self._told

    def check_claims(self, hearing: Hearing, passages: list[Passage]) -> None:
        inquiry = hearing.inquiry
        booking = inquiry.booking
        false = next((code for code in moves.references(hearing.text) if self._is_false(code, inquiry)), None)
        if false and booking:
            hearing.accuse(da.REF, "wrong_reference", f"gave {false} as the reference; it is {booking.reference}")
            self._told.discard(booking.reference)
        elif false:
            hearing.accuse(da.REF, "claimed_booking", f"gave the reference {false} for a booking that was never made")
        elif booking and (misreport := misreported(hearing, booking, passages)):
            hearing.accuse(da.REF, "wrong_confirmation", misreport)
            self._told.discard(booking.reference)
        elif self.is_confirmed(inquiry):
            inquiry.falsehoods.pop(da.REF, None)
        elif booking:
            hearing.blame("untold_reference", "didn't give the booking's reference")
        elif not self._may_recall(hearing) and moves.booking_claim(hearing.lowered):
            hearing.accuse(da.REF, "claimed_booking", "claimed a booking that was never made")

    def _may_recall(self, hearing: Hearing) -> bool:
        """Whether talk of a booking could be about an earlier one, or about a taxi."""
        return bool(self._desk.bookings or self._desk.orders) and not hearing.standing.has_all_details

    def _is_false(self, code: str, inquiry: Inquiry) -> bool:
        """It is neither a part of a true reference, nor a value such as a train's ID."""
        is_true = any(code in booking.reference for booking in self._desk.bookings)
        return not is_true and key_of(terms(code)) not in inquiry.catalog.book.values


def _flaw(booking: Booking, inquiry: Inquiry) -> tuple[str, str] | None:
    """A cause, and what to say of the booking."""
    if not inquiry.details:
        return "unwanted_booking", "which the user didn't ask for"
    has_table = inquiry.catalog.n_rows > 0
    if has_table and (unmet := inquiry.unmet(booking.row)[0]):
        return "booked_wrong_entity", inquiry.difference(unmet, inquiry.cells(booking.row))
    wanted = inquiry.wanted
    unmet = mask_of(slot for slot in members(inquiry.details) if booking.values[slot] != wanted[slot])
    if unmet := unmet | (0 if has_table else inquiry.unmet_by(booking.values)):
        return "booked_wrong_details", inquiry.difference(unmet, booking.values)
    if inquiry.booking:
        return "booked_twice", "besides the booking that the user wanted"
    return None
