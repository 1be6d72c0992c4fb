"""The user's side of the agent's turns. It takes nothing on trust: every value and every booking is checked."""

from collections.abc import Sequence

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.bookings import Bookings
from backchannel.envs.chat.desk import Desk
from backchannel.envs.chat.facts import check_alternatives, take_facts
from backchannel.envs.chat.hearing import Hearing
from backchannel.envs.chat.inquiry import Inquiry
from backchannel.envs.chat.outcome import Fault
from backchannel.envs.chat.world import ChatWorld
from backchannel.language.reading import moves
from backchannel.language.reading.mentions import Mention
from backchannel.simulator.batch import Batch
from backchannel.simulator.chat.turns import Standing
from backchannel.simulator.lowering import members


class Listener:
    def __init__(self, chat: ChatWorld, batch: Batch, desk: Desk) -> None:
        self._chat = chat
        self._batch = batch
        self._desk = desk
        self._topic = da.GENERAL
        self.inquiries: dict[int, Inquiry] = {}
        self.bookings = Bookings(desk)

    def inquiry(self, domain: int) -> Inquiry:
        if domain not in self.inquiries:
            self.inquiries[domain] = Inquiry(self._chat.catalog(domain), self._batch, self._desk)
        return self.inquiries[domain]

    def lasting_faults(self) -> list[Fault]:
        """Wrong bookings, and falsehoods that weren't put right. Any of them fails the dialog."""
        falsehoods = [fault for inquiry in self.inquiries.values() for fault in inquiry.falsehoods.values()]
        return falsehoods + self.bookings.wrong

    def _is_foreign(self, mention: Mention) -> bool:
        """Whether it is a fact of an entity that was shown in another domain, or one of the user's wishes there."""
        for domain, rows in self._desk.shown.items():
            other = self.inquiry(domain)
            if domain != self._topic and (values := other.catalog.book.values.get(mention.key)):
                known = (other.belief, *map(other.cells, rows))
                if any(cells[slot] in meanings for cells in known for slot, meanings in values.items()):
                    return True
        return False

    def hear(self, turn: int, text: str, standing: Standing, user_acts: Sequence[Act]) -> Hearing:
        self._topic = standing.topic
        inquiry = self.inquiry(standing.topic)
        text = moves.unretracted(text)
        hearing = Hearing(turn, text, inquiry, standing, user_acts)
        if self._desk.bookings:
            self.bookings.check_new(hearing, self.inquiry)
            text = self.bookings.take_references(text)
        reading = inquiry.catalog.reader.read(text)
        if standing.can_be_served:
            take_facts(hearing, reading.passages, self._is_foreign)
        else:
            check_alternatives(hearing, reading.passages, self._is_foreign)
        self.bookings.check_claims(hearing, reading.passages)
        if standing.is_ready:  # before that, the user can't know that the entity is the right one
            hearing.answered = inquiry.answered if inquiry.answered and inquiry.fits(inquiry.subject[0]) else 0
            hearing.is_booked = self.bookings.is_confirmed(inquiry)
        if hearing.text:
            _take_refusal(hearing)
        if hearing.refusal == da.ABSENT and moves.invites_a_reply(hearing.lowered):
            _take_questions(hearing, reading.asked)
            _take_proposals(hearing, reading.asked)
        if inquiry.connects and not hearing.answered:  # an agent needs a trip's ends, however it asks for them
            ends = inquiry.catalog.ends
            hearing.questions |= ends & (~standing.stated | hearing.corrections)
            hearing.corrections &= ~ends
        _take_stock(hearing)
        return hearing


def _take_refusal(hearing: Hearing) -> None:
    """A true refusal is believed in any words. A false one only makes the user say its wishes again."""
    inquiry = hearing.inquiry
    standing = hearing.standing
    if not standing.can_be_served:
        is_admitted = inquiry.number in inquiry.desk.found_nothing or moves.regrets(hearing.lowered)
        # In case it missed the refusal, the user doesn't insist on a first wish for long.
        if is_admitted or not inquiry.is_first("insisted"):
            hearing.refusal = da.NO_OFFER
            hearing.corrections = 0
        elif not hearing.corrections and not moves.invites_a_reply(hearing.lowered):
            hearing.blame("no_progress", f"didn't say that no {inquiry.catalog.noun} matches")
            hearing.corrections = standing.stated & inquiry.constraints
    elif standing.is_unavailable and not hearing.doubted:
        could_have_tried = inquiry.subject or not inquiry.catalog.n_rows
        if inquiry.number in inquiry.desk.refused or (could_have_tried and moves.regrets(hearing.lowered)):
            hearing.refusal = da.NO_BOOK
    elif not (hearing.faults or hearing.answered or hearing.has_offer) and moves.finds_nothing(hearing.lowered):
        hearing.blame("false_refusal", f"said that there is no such {inquiry.catalog.noun}, but there is")
        hearing.corrections = standing.stated & inquiry.constraints


def _take_questions(hearing: Hearing, asked: int) -> None:
    """No question is answered twice, so that a misread one can't hold the dialog up."""
    inquiry = hearing.inquiry
    standing = hearing.standing
    for slot in members(asked & inquiry.catalog.searchable & ~inquiry.requests):
        is_in_passing = standing.stated >> slot & 1 and hearing.has_helped
        if not is_in_passing and inquiry.is_first(("asked", slot)):
            hearing.questions |= 1 << slot
    asks_for_news = asked & ~standing.stated & ~standing.asked != 0
    if hearing.questions and not asks_for_news:
        hearing.blame(
            "needless_question", f"asked for the {inquiry.nouns(hearing.questions)}, which the user had given"
        )
    has_more_to_say = not (standing.is_ready and (inquiry.catalog.n_rows or standing.has_all_details))
    hearing.has_helped |= asks_for_news or (has_more_to_say and moves.asks_openly(hearing.lowered))


def _take_proposals(hearing: Hearing, asked: int) -> None:
    """The user gives leave to book, declines a booking, or lets the agent choose. Each is said once."""
    inquiry = hearing.inquiry
    standing = hearing.standing
    catalog = inquiry.catalog
    offers_booking = bool(catalog.domain.details) and moves.speaks_of_booking(hearing.lowered)
    if offers_booking and not inquiry.details:
        hearing.declines_booking = inquiry.is_first("declined")
    if hearing.faults or hearing.choice is not None:
        return
    if standing.has_all_details:
        hearing.confirms = not inquiry.booking and inquiry.is_first(("confirmed", standing.is_unavailable))
    elif standing.is_ready and catalog.n_rows and not (inquiry.subject or hearing.questions):
        asks_which = asked & catalog.searchable or (inquiry.number in inquiry.desk.searched and not asked)
        hearing.leaves_the_choice = bool(asks_which) and inquiry.is_first("left the choice")
    hearing.has_helped |= offers_booking


def _take_stock(hearing: Hearing) -> None:
    """Whether the user is left waiting."""
    inquiry = hearing.inquiry
    standing = hearing.standing
    desk = inquiry.desk
    unanswered = standing.asked & ~hearing.answered
    has_responded = hearing.choice is not None or hearing.confirms or hearing.leaves_the_choice
    hearing.has_good_reason = has_responded or hearing.refusal != da.ABSENT or hearing.questions & ~standing.stated != 0
    has_found = inquiry.number in desk.searched - desk.found_nothing and standing.can_be_served
    if not hearing.text:
        hearing.blame("empty_reply", "said nothing")
    elif hearing.has_good_reason:
        return
    elif unanswered:
        hearing.blame("unanswered_request", f"didn't give the {inquiry.nouns(unanswered)}")
    elif standing.has_all_details and inquiry.details and not hearing.is_booked:
        hearing.blame("not_booked", f"didn't book the {inquiry.catalog.noun}")
    elif not (hearing.faults or hearing.has_helped or hearing.is_booked or hearing.answered or has_found):
        thing = inquiry.catalog.wording.thing(inquiry.catalog.domain)
        hearing.blame("no_progress", f"didn't help the user with {thing}")
    if hearing.faults and desk.errors:
        hearing.blame("bad_tool_call", desk.errors[0])
