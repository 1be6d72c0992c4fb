"""What the agent says that it booked, against what it did book."""

from backchannel.envs.chat.desk import Booking
from backchannel.envs.chat.hearing import Hearing
from backchannel.language.reading import moves
from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.passages import Passage
from backchannel.simulator.lowering import members


def misreported(hearing: Hearing, booking: Booking, passages: list[Passage]) -> str | None:
    """Only "I've booked ..." and fields such as "Day: Monday" count. The rest may tell of a check-out day."""
    inquiry = hearing.inquiry
    catalog = inquiry.catalog
    cells = list(inquiry.cells(booking.row))
    for slot in members(inquiry.details):
        cells[slot] = booking.values[slot]
    mentions = _mentions(passages)
    true = 0
    for mention in mentions:
        true |= mention.true_slots(cells)
    unconfirmed = (inquiry.details | catalog.book.names) & ~true
    suspects = [mention for mention in mentions if _is_suspect(mention, unconfirmed, cells)]
    if not suspects:
        return None
    claimed = {
        mention.key for mention in _mentions(catalog.reader.read(moves.booking_claim(hearing.lowered) or "").passages)
    }
    for mention in suspects:
        slot = next(members(mention.slots))
        truth = catalog.text(slot, cells[slot])
        if (mention.key in claimed or mention.is_assertion()) and not mention.is_part_of(truth):
            return f"gave {mention.quoted_from(hearing.text)} as the booking's {catalog.slot_noun(slot)}; it is {truth}"
    return None


def _mentions(passages: list[Passage]) -> list[Mention]:
    return [one for passage in passages for one in (passage.name, *passage.mentions, *passage.shared) if one]


def _is_suspect(mention: Mention, unconfirmed: int, cells: list[int]) -> bool:
    is_doubtful = mention.is_weak or mention.is_tentative or mention.is_paraphrase or mention.may_be_a_word
    return not (is_doubtful or mention.slots & ~unconfirmed or mention.true_slots(cells))
