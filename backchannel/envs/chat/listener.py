"""What the user makes of one of the agent's turns. It takes nothing on trust: every value is checked."""

from collections import Counter
from dataclasses import dataclass, field

from backchannel.data import dialog_acts as da
from backchannel.envs.chat.desk import NO_SUCH_VALUE, Booking, Desk
from backchannel.envs.chat.inquiry import Account, Inquiry
from backchannel.envs.chat.outcome import Fault
from backchannel.envs.chat.world import ChatWorld
from backchannel.language.names import listed
from backchannel.language.reading import moves
from backchannel.language.reading.passages import Passage, Reading
from backchannel.language.reading.sentences import Mention
from backchannel.language.reading.terms import term_of
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.chat.turns import Standing
from backchannel.simulator.lowering import members

LONGEST_LIST = 5
"""Of entities whose facts the user takes in at once."""

Matter = tuple[int, int]
"""What a falsehood is about: a domain, and a slot or REF."""


@dataclass(slots=True)
class Hearing:
    """About the domain that the user spoke of last. Each set of slots is a bit mask."""

    text: str
    lowered: str
    faults: list[Fault] = field(default_factory=list)
    answered: int = 0
    is_booked: bool = False
    refusal: int = da.ABSENT
    questions: int = 0
    corrections: int = 0
    gives_up: bool = False
    has_helped: bool = False
    # What the user says of it, besides its agenda
    doubted: list[int] = field(default_factory=list)
    """The slots, or REF, whose values were false."""
    choice: str | int | None = None
    """The name of the entity that it takes from a list, or its place there."""
    leaves_the_choice: bool = False
    confirms: bool = False
    declines_booking: bool = False
    has_good_reason: bool = False
    """For leaving the user's request open, such as a question that had to come first."""


class Listener:
    def __init__(self, chat: ChatWorld, batch: Batch, desk: Desk) -> None:
        self._chat = chat
        self._batch = batch
        self._desk = desk
        self.inquiries: dict[int, Inquiry] = {}
        self.falsehoods: dict[Matter, Fault] = {}
        """Those that the agent hasn't put right."""
        self.bad_bookings: list[Fault] = []
        self.booked: dict[int, Booking] = {}
        """By domain: the booking that the user wanted."""
        self.told: set[str] = set()
        """The references that the user was given."""
        self._n_bookings_seen = 0
        self._strikes: Counter[Matter] = Counter()
        self._indulged: set[tuple[int, str]] = set()
        self._questions: Counter[Matter] = Counter()
        self._turn = 0

    def inquiry(self, domain: int) -> Inquiry:
        if domain not in self.inquiries:
            self.inquiries[domain] = Inquiry(self._chat.catalog(domain), self._batch, self._desk, self._is_of_another)
        return self.inquiries[domain]

    def _is_of_another(self, domain: int, mention: Mention) -> bool:
        others = (self.inquiry(other) for other in list(self._desk.shown) if other != domain)
        return any(other.knows(mention) for other in others)

    def fault(self, inquiry: Inquiry, cause: str, text: str) -> Fault:
        return Fault(self._turn, inquiry.catalog.domain.name, cause, text)

    def _once(self, inquiry: Inquiry, occasion: str) -> bool:
        """True only the first time."""
        is_first = (inquiry.number, occasion) not in self._indulged
        self._indulged.add((inquiry.number, occasion))
        return is_first

    def hear(self, turn: int, text: str, standing: Standing) -> Hearing:
        self._turn = turn
        inquiry = self.inquiry(standing.topic)
        hearing = Hearing(text, text.lower())
        reading = inquiry.catalog.reader.read(text)
        if len(self._desk.bookings) > self._n_bookings_seen:
            self._check_bookings(hearing)
        if standing.can_be_served:
            self._take_facts(hearing, inquiry, standing, reading)
        self._take_references(hearing, inquiry, reading)
        if standing.is_ready:
            is_right = bool(inquiry.answers) and inquiry.fits(inquiry.subject[0])
            hearing.answered = sum(1 << slot for slot in inquiry.answers) if is_right else 0
            hearing.is_booked = inquiry.number in self.booked and self.booked[inquiry.number].reference in self.told
        self._take_refusal(hearing, inquiry, standing)
        if moves.invites_a_reply(hearing.lowered):
            self._take_questions(hearing, inquiry, standing, reading.asked)
        if inquiry.connects and not hearing.answered:
            hearing.questions |= inquiry.catalog.ends & ~standing.stated
        self._take_stock(hearing, inquiry, standing)
        return hearing

    def _accuse(self, hearing: Hearing, inquiry: Inquiry, slot: int, cause: str, text: str) -> None:
        """The agent may put a falsehood right once. More tries would let it guess."""
        matter = inquiry.number, slot
        if slot in hearing.doubted:
            return
        fault = self.fault(inquiry, cause, text)
        hearing.faults.append(fault)
        hearing.doubted.append(slot)
        self.falsehoods.setdefault(matter, fault)
        self._strikes[matter] += 1
        hearing.gives_up |= self._strikes[matter] > 1

    def _check_bookings(self, hearing: Hearing) -> None:
        """A booking can't be undone, so a wrong one ends the dialog."""
        for booking in self._desk.bookings[self._n_bookings_seen :]:
            inquiry = self.inquiry(booking.domain)
            if fault := self._fault_of(booking, inquiry):
                self.bad_bookings.append(fault)
                hearing.faults.append(fault)
                hearing.gives_up = True
            else:
                self.booked[booking.domain] = booking
                inquiry.settle((booking.row,), is_sure=True, is_named=True)
        self._n_bookings_seen = len(self._desk.bookings)

    def _fault_of(self, booking: Booking, inquiry: Inquiry) -> Fault | None:
        catalog = inquiry.catalog
        booked = f"booked {_called(inquiry, booking.row)}"
        if not inquiry.details:
            return self.fault(inquiry, "unwanted_booking", f"{booked}, which the user didn't ask for")
        if catalog.n_rows and (unmet := inquiry.unmet(booking.row)[0]):
            difference = self._difference(inquiry, unmet, inquiry.cells(booking.row))
            return self.fault(inquiry, "booked_wrong_entity", f"{booked}, {difference}")
        unmet = sum(1 << slot for slot in members(inquiry.details) if booking.values[slot] != inquiry.wanted[slot])
        if unmet := unmet | (0 if catalog.n_rows else inquiry.unmet_by(booking.values)):
            difference = self._difference(inquiry, unmet, booking.values)
            return self.fault(inquiry, "booked_wrong_details", f"{booked}, {difference}")
        if booking.domain in self.booked:
            return self.fault(inquiry, "booked_twice", f"{booked}, besides the booking that the user wanted")
        return None

    def _difference(self, inquiry: Inquiry, slots: int, values: tuple[int, ...]) -> str:
        slot = next(members(slots))
        place = inquiry.number, slot
        decode = self._batch.lexicon.decode
        given = decode(values[slot], place) if values[slot] not in (v.EMPTY, NO_SUCH_VALUE) else "something else"
        wanted = decode(inquiry.belief[slot] or inquiry.wanted[slot], place)
        if inquiry.belief[slot] == values[slot]:
            wanted = decode(inquiry.wanted[slot], place)
        return f"with {given} as the {inquiry.catalog.slot_noun(slot)}; the user wanted {wanted}"

    def _take_references(self, hearing: Hearing, inquiry: Inquiry, reading: Reading) -> None:
        bookings = self._desk.bookings
        if bookings:
            letters = hearing.text.upper().replace(" ", "").replace("-", "")
            self.told.update(booking.reference for booking in bookings if booking.reference in letters)
        booking = self.booked.get(inquiry.number)
        is_told = booking is not None and booking.reference in self.told
        if is_told:
            self.falsehoods.pop((inquiry.number, da.REF), None)
        for code in moves.references(hearing.text):
            if all(code not in other.reference for other in bookings) and not self._is_a_value(code):
                truth = f"it is {booking.reference}" if booking else "no such booking was made"
                cause = "wrong_reference" if booking else "claimed_booking"
                self._accuse(hearing, inquiry, da.REF, cause, f"gave {code} as the booking's reference; {truth}")
                self.told.discard(booking.reference if booking else "")
                return
        if booking and not is_told:
            hearing.faults.append(self.fault(inquiry, "untold_reference", "didn't give the booking's reference"))
        elif not (bookings or self._desk.orders) and moves.claims_a_booking(hearing.lowered):
            self._accuse(hearing, inquiry, da.REF, "claimed_booking", "claimed a booking that was never made")

    def _is_a_value(self, code: str) -> bool:
        """Such as a train's ID, after the word "confirmation"."""
        term = term_of(code.lower())
        return any(term in inquiry.catalog.book.values for inquiry in self.inquiries.values())

    def _take_facts(self, hearing: Hearing, inquiry: Inquiry, standing: Standing, reading: Reading) -> None:
        is_waiting = standing.asked & ~sum(1 << slot for slot in inquiry.answers)
        passages = reading.passages or ([Passage()] if is_waiting else [])
        accounts = []
        for passage in passages:
            if account := inquiry.check(passage, standing.asked):
                accounts.append(account)
            elif passage.name:
                text = f"offered {inquiry.catalog.noun} {passage.name.text.upper()}, which doesn't exist"
                self._accuse(hearing, inquiry, next(members(inquiry.catalog.book.names)), "wrong_answer", text)
        if not accounts:
            return
        offers = [account for account in accounts if account.passage.name or account.passage.is_item]
        chosen = self._choose(inquiry, accounts, offers)
        is_list = len(offers) > 1
        for account in accounts:
            if account.false:
                self._note_falsehoods(hearing, inquiry, account, is_chosen=account is chosen)
        row = chosen.rows[0]
        unmet, unmet_so_far = inquiry.unmet(row)
        if unmet_so_far and (offers or chosen.true & inquiry.requests):
            difference = self._difference(
                inquiry, unmet_so_far, self._desk.orders.get(inquiry.number) or inquiry.cells(row)
            )
            hearing.faults.append(self.fault(inquiry, "wrong_entity", f"offered {_called(inquiry, row)}, {difference}"))
            hearing.corrections = unmet_so_far
        elif offers or chosen.passage.mentions:
            hearing.has_helped = True
        is_taken_in = not is_list or self._takes_in(hearing, inquiry, offers)
        if inquiry.number in self.booked and self.booked[inquiry.number].row not in chosen.rows:
            return
        if is_list and (unmet or not standing.is_ready):
            inquiry.forget_subject()
            return
        if is_list and chosen in offers and not (row in inquiry.subject and inquiry.is_subject_named):
            hearing.choice = inquiry.catalog.name(row) if chosen.passage.name else offers.index(chosen)
        if is_waiting and not is_list:
            self._take_short_answers(hearing, inquiry, chosen, is_waiting)
        if offers or chosen.true:
            rows = (self.booked[inquiry.number].row,) if inquiry.number in self.booked else chosen.rows
            inquiry.settle(rows, chosen.is_sure or is_list, is_named=bool(chosen.passage.name or is_list))
        if is_taken_in:
            self._record(hearing, inquiry, chosen)

    def _choose(self, inquiry: Inquiry, accounts: list[Account], offers: list[Account]) -> Account:
        """The user takes the first that fits, or stays with its own unless the answers are about another."""
        if len(accounts) == 1:
            return accounts[0]
        lead = accounts[0]
        if lead not in offers and len(offers) == 1 and not (inquiry.subject and lead.true & inquiry.requests):
            offered = offers[0].passage  # "The phone number is X. That is the Avalon."
            whole = Passage(offered.name, offered.mentions, [*offered.shared, *lead.passage.mentions], offered.is_item)
            accounts[:] = offers[:] = [inquiry.check(whole, inquiry.requests) or offers[0]]
        elif lead not in offers and not (inquiry.subject and lead.true & inquiry.requests):
            del accounts[0]

        def appeal(account: Account) -> tuple[bool, bool, bool, bool]:
            unmet, unmet_so_far = inquiry.unmet(account.rows[0])
            has_answers = account.claimed & inquiry.requests & ~inquiry.catalog.book.names != 0
            return not unmet, not unmet_so_far, has_answers, account.rows[0] in inquiry.subject

        return max(accounts, key=appeal)

    def _takes_in(self, hearing: Hearing, inquiry: Inquiry, offers: list[Account]) -> bool:
        """A short list can answer the user. One that is long, or that gropes through the table, can't."""
        answering = [account for account in offers if account.claimed & inquiry.requests]
        inquiry.strays.update(account.rows[0] for account in answering if inquiry.unmet(account.rows[0])[1])
        is_everything = len(answering) >= inquiry.catalog.n_rows and bool(inquiry.strays)
        if len(answering) > LONGEST_LIST or len(inquiry.strays) >= LONGEST_LIST or is_everything:
            if len(answering) > 1:
                text = f"listed {len(offers)} entities in place of one answer"
                hearing.faults.append(self.fault(inquiry, "listed_too_many", text))
            return len(answering) < 2
        # An item that is a bare value is no entity.
        return all(account.passage.name or len(account.passage.mentions) > 1 for account in answering)

    def _note_falsehoods(self, hearing: Hearing, inquiry: Inquiry, account: Account, is_chosen: bool) -> None:
        catalog = inquiry.catalog
        row = account.rows[0]
        for slot, mention in account.false.items():
            truth = inquiry.cells(row)[slot]
            is_admitted = (
                truth == v.UNKNOWN
                and (mention.key in catalog.book.common_words or mention.slots & catalog.book.yes_or_no)
                and moves.admits_ignorance(hearing.lowered)
            )
            if (is_chosen or catalog.book.identifying >> slot & 1) and not is_admitted and truth != v.EMPTY:
                said = f"gave {mention.text} as the {catalog.slot_noun(slot)} of {_called(inquiry, row)}"
                self._accuse(hearing, inquiry, slot, "wrong_answer", f"{said}; it is {catalog.text(slot, truth)}")

    def _take_short_answers(self, hearing: Hearing, inquiry: Inquiry, account: Account, waiting: int) -> None:
        """ "Yes, it does" answers a question of that sort."""
        book = inquiry.catalog.book
        slots = waiting & book.yes_or_no & ~account.claimed
        answer = moves.yes_or_no(hearing.lowered) if slots and not account.claimed & book.yes_or_no else None
        if answer is None:
            return
        for slot in members(slots):
            mention = Mention("yes" if answer else "no", "", {slot: book.yes_and_no[slot][answer]}, 1 << slot)
            if mention.true_slots(inquiry.cells(account.rows[0])):
                account.true |= 1 << slot
            elif account.is_sure and not account.passage.mentions:
                account.false[slot] = mention
        self._note_falsehoods(hearing, inquiry, account, is_chosen=True)

    def _record(self, hearing: Hearing, inquiry: Inquiry, account: Account) -> None:
        book = inquiry.catalog.book
        row = account.rows[0]
        cells = inquiry.cells(row)
        true = account.true
        unknown = [slot for slot in members(inquiry.requests & ~true) if cells[slot] == v.UNKNOWN]
        if unknown and moves.admits_ignorance(hearing.lowered):
            true |= sum(1 << slot for slot in unknown if slot not in hearing.doubted)
            if not inquiry.subject:
                inquiry.settle(account.rows, is_sure=False, is_named=False)
        is_looked_up = inquiry.is_shown(row)
        if not (is_looked_up or inquiry.is_subject_named):
            true &= ~book.guessable & ~sum(1 << slot for slot in unknown)
        inquiry.mentioned |= true
        for slot in members(true & (inquiry.requests | book.identifying)):
            matter = inquiry.number, slot
            if slot in hearing.doubted or (matter in self._strikes and not is_looked_up):
                continue
            self.falsehoods.pop(matter, None)
            if inquiry.requests >> slot & 1:
                inquiry.answers[slot] = cells[slot]
        for slot in hearing.doubted:
            inquiry.answers.pop(slot, None)
        if hedged := account.hedged & inquiry.requests & ~sum(1 << slot for slot in inquiry.answers):
            text = f"gave several values as the {_nouns(inquiry, hedged)} of {_called(inquiry, row)}"
            hearing.faults.append(self.fault(inquiry, "ambiguous_answer", text))

    def _take_refusal(self, hearing: Hearing, inquiry: Inquiry, standing: Standing) -> None:
        """A true refusal is believed in any words. A false one only makes the user say its wishes again."""
        desk = self._desk
        if not hearing.text:
            return
        if not standing.can_be_served:
            if inquiry.number in desk.found_nothing or moves.regrets(hearing.lowered):
                hearing.refusal = da.NO_OFFER
        elif standing.is_unavailable and not hearing.doubted:
            if inquiry.number in desk.refused or moves.regrets(hearing.lowered):
                hearing.refusal = da.NO_BOOK
        elif not (hearing.has_helped or hearing.faults or hearing.answered) and moves.finds_nothing(hearing.lowered):
            text = f"said that there is no such {inquiry.catalog.noun}, but there is"
            hearing.faults.append(self.fault(inquiry, "false_refusal", text))
            hearing.corrections = standing.stated & inquiry.constraints
        hearing.has_helped |= hearing.refusal != da.ABSENT

    def _take_questions(self, hearing: Hearing, inquiry: Inquiry, standing: Standing, asked: int) -> None:
        """No question is answered twice, so that a misread one can't hold the dialog up."""
        catalog = inquiry.catalog
        if hearing.refusal != da.ABSENT:
            return
        for slot in members(asked & catalog.searchable & ~inquiry.requests):
            self._questions[inquiry.number, slot] += 1
            if self._questions[inquiry.number, slot] == 1 and not (standing.stated >> slot & 1 and hearing.has_helped):
                hearing.questions |= 1 << slot
        if hearing.questions and not hearing.questions & ~standing.stated:
            text = f"asked for the {_nouns(inquiry, hearing.questions)}, which the user had given"
            hearing.faults.append(self.fault(inquiry, "needless_question", text))
        is_about_booking = moves.speaks_of_booking(hearing.lowered) and catalog.domain.details
        if is_about_booking and not inquiry.details:
            hearing.declines_booking = self._once(inquiry, "declined")
        if standing.has_all_details and not (hearing.is_booked or hearing.faults or hearing.choice is not None):
            hearing.confirms = inquiry.number not in self.booked and self._once(
                inquiry, f"confirmed {standing.is_unavailable}"
            )
        elif not (inquiry.subject or hearing.questions or hearing.faults) and standing.is_ready and catalog.n_rows:
            is_in_earnest = inquiry.number in self._desk.searched or asked
            hearing.leaves_the_choice = bool(is_in_earnest) and self._once(inquiry, "left the choice")
        hearing.has_helped |= bool(hearing.questions & ~standing.stated or asked & inquiry.details & ~standing.stated)
        hearing.has_helped |= hearing.confirms or hearing.leaves_the_choice or hearing.declines_booking
        hearing.has_helped |= bool(is_about_booking) and not standing.has_all_details

    def _take_stock(self, hearing: Hearing, inquiry: Inquiry, standing: Standing) -> None:
        """Whether the user is left waiting."""
        faults = hearing.faults
        unanswered = standing.asked & ~hearing.answered
        awaits_booking = standing.has_all_details and inquiry.details and not hearing.is_booked
        has_good_reason = hearing.choice is not None or hearing.confirms or hearing.leaves_the_choice
        has_good_reason |= hearing.refusal != da.ABSENT or hearing.questions & ~standing.stated != 0
        hearing.has_good_reason = has_good_reason
        has_searched = inquiry.number in self._desk.searched and standing.can_be_served
        if not hearing.text:
            faults.append(self.fault(inquiry, "empty_reply", "said nothing"))
        elif has_good_reason:
            pass
        elif unanswered:
            faults.append(self.fault(inquiry, "unanswered_request", f"didn't give the {_nouns(inquiry, unanswered)}"))
        elif awaits_booking:
            faults.append(self.fault(inquiry, "not_booked", f"didn't book the {inquiry.catalog.noun}"))
        elif not (faults or hearing.has_helped or hearing.is_booked or hearing.answered or has_searched):
            text = f"didn't help the user with {inquiry.catalog.wording.thing(inquiry.catalog.domain)}"
            faults.append(self.fault(inquiry, "no_progress", text))
        if faults and self._desk.errors:
            faults.append(self.fault(inquiry, "bad_tool_call", self._desk.errors[0]))


def _called(inquiry: Inquiry, row: int) -> str:
    return inquiry.catalog.name(row) or f"the {inquiry.catalog.noun}"


def _nouns(inquiry: Inquiry, slots: int) -> str:
    return listed([inquiry.catalog.slot_noun(slot) for slot in members(slots)])
