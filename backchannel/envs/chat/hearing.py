"""What the user makes of one of the agent's turns."""

from collections.abc import Sequence

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.inquiry import Inquiry
from backchannel.envs.chat.outcome import Fault
from backchannel.simulator.chat.turns import Standing


class Hearing:
    """It is about the domain that the user spoke of last. Each set of slots is a bit mask."""

    answered = 0
    is_booked = False
    refusal = da.ABSENT
    """The intent NO_OFFER or NO_BOOK, if the agent rightly refused."""
    questions = 0
    """The slots that the agent asked about."""
    corrections = 0
    """The constraints that the agent got wrong."""
    gives_up = False
    has_offer = False
    has_helped = False
    has_good_reason = False
    """For leaving the user's request open, such as a question that had to come first."""

    # What the user says of the turn, besides its agenda
    choice: str | int | None = None
    """The name of the entity that it takes from a list, or its place there."""
    leaves_the_choice = False
    confirms = False
    disowns_booking = False
    declines_booking = False

    def __init__(self, turn: int, text: str, inquiry: Inquiry, standing: Standing, user_acts: Sequence[Act]) -> None:
        self.turn = turn
        self.text = text
        self.lowered = text.lower().replace("\u2019", "'")
        self.inquiry = inquiry
        self.standing = standing
        self.user_acts = user_acts
        """What the turn answers."""
        self.faults: list[Fault] = []
        self.doubted: list[int] = []
        """The slots, or REF, whose values were false."""

    @property
    def calls_for_remarks(self) -> bool:
        has_wishes = self.choice is not None or self.leaves_the_choice or self.confirms or self.declines_booking
        return has_wishes or self.disowns_booking or bool(self.doubted)

    def blame(self, cause: str, text: str, inquiry: Inquiry | None = None) -> Fault:
        fault = Fault(self.turn, (inquiry or self.inquiry).catalog.domain.name, cause, text)
        self.faults.append(fault)
        return fault

    def accuse(self, slot: int, cause: str, text: str) -> None:
        """Of a falsehood. The agent may put it right once, unless a second try would be a good guess."""
        if slot in self.doubted:
            return
        inquiry = self.inquiry
        self.doubted.append(slot)
        inquiry.falsehoods.setdefault(slot, self.blame(cause, text))
        is_guessable = (self.standing.asked & inquiry.catalog.book.guessable) >> slot & 1 != 0
        self.gives_up |= is_guessable or slot in inquiry.doubted
        inquiry.doubted.add(slot)
