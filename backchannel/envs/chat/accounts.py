"""A passage checked against its entity: which of its values are true, which false, and which hedged."""

from collections.abc import Callable

from backchannel.envs.chat.inquiry import Inquiry, Rows
from backchannel.envs.chat.referents import candidates, is_echo, referents
from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.passages import Passage
from backchannel.language.reading.terms import amount_of, key_of, terms
from backchannel.simulator import values as v
from backchannel.simulator.lowering import members

IsForeign = Callable[[Mention], bool]
"""Whether a mention is a true value of another domain, as in a reminder of the hotel's phone number."""

_SHORTEST_CODE = 5
"""A shorter one, such as "A14", could be anything."""
_PENNY = 0.01
_PARTY_SIZES = range(2, 11)


class Account:
    """Each set of slots is a bit mask."""

    def __init__(self, inquiry: Inquiry, passage: Passage, asked: int, is_foreign: IsForeign) -> None:
        """`asked` are the slots that the user has asked for."""
        self.passage = passage
        self.rows: Rows
        """The entities that it fits equally well, the likeliest first. None, if it is about no entity."""
        self.rows, self.is_sure = referents(inquiry, passage)
        self.true = inquiry.catalog.book.names if passage.name else 0
        self.hedged = 0
        """The slots that it gives other values for, beside the true one."""
        self.false: dict[int, Mention] = {}
        self._inquiry = inquiry
        self._asked = asked
        self._is_foreign = is_foreign
        self._firm = 0  # true, and stated outright
        self._literal = 0  # true, and in no paraphrase
        self._labelled = 0  # true, and stated alone with a label
        untrue = self._take_true_values() if self.rows else []
        self.claimed = self.true
        """The slots that it gives any value for."""
        if untrue:
            book = inquiry.catalog.book
            checked = inquiry.requests | book.identifying
            for slot in members(checked & ~book.names):
                self._weigh(slot, [mention for mention in untrue if self._is_rival(mention, slot)])
            for mention in untrue if self.is_sure else ():
                self._check_unrequested(mention, inquiry.catalog.facts_of_entities & ~checked & ~book.names)

    def _take_true_values(self) -> list[Mention]:
        """Return the other mentions."""
        cells = self._inquiry.cells(self.rows[0])
        untrue = []
        for mention in self.passage.mentions + self.passage.shared:
            true = mention.true_slots(cells)
            if not true:
                untrue.append(mention)
                continue
            self._literal |= 0 if mention.is_paraphrase else true
            if mention.is_weak:
                self.true |= true & self._asked
            elif mention.is_tentative:  # or "Is it north?" would be a way to guess
                self.true |= true & ~self._inquiry.catalog.book.guessable
            else:
                self.true |= true
                self._firm |= true
                self._labelled |= true if mention.is_labelled and not mention.is_in_series else 0
        return untrue

    def _is_rival(self, mention: Mention, slot: int) -> bool:
        """Whether it is offered as the slot's value, and has no other reason to be there."""
        own = 1 << slot
        if not mention.slots & own:
            return False
        inquiry = self._inquiry
        truth = inquiry.cells(self.rows[0])[slot]
        if (mention.is_paraphrase and self._literal & own) or mention.is_part_of(inquiry.catalog.text(slot, truth)):
            return False
        is_common_word = mention.key in inquiry.catalog.book.common_words
        if is_common_word and truth == v.UNKNOWN and mention.key != "free":  # as in "Fee: none"
            return False
        is_alternative = slot in mention.values and mention.is_in_series and self.true & ~self._labelled & own
        if mention.is_weak and not is_alternative:
            return False
        is_only_hinted = self.true & ~self._firm & own
        if mention.is_tentative and mention.values and not (is_only_hinted or mention.is_in_series):
            return False
        is_reminder = not mention.is_in_series and self._is_foreign(mention)
        return not (is_reminder or is_echo(inquiry, mention) or self._is_reckoned(mention, slot, truth))

    def _check_unrequested(self, mention: Mention, slots: int) -> None:
        """A fact that the user didn't ask for is false only if it is plainly asserted."""
        slots &= mention.slots
        is_doubtful = mention.is_weak or mention.is_tentative or mention.is_paraphrase or mention.is_in_series
        if not slots or slots & self.true or is_doubtful or mention in self.passage.shared:
            return
        slot = next(members(slots))
        if mention.is_assertion() and self._is_rival(mention, slot):
            self.false.setdefault(slot, mention)

    def _is_reckoned(self, mention: Mention, slot: int, truth: int) -> bool:
        """The price of all the tickets, or the balance after a payment."""
        inquiry = self._inquiry
        total = amount_of(mention.key)
        each = total and amount_of(key_of(terms(inquiry.catalog.text(slot, truth))))
        if not (total and each):
            return False
        is_beside_the_price = self.true >> slot & 1 and not mention.is_in_series
        amounts = inquiry.amounts()
        results = [count * each for count in (*amounts, *(_PARTY_SIZES if is_beside_the_price else ()))]
        results += [each - amount for amount in amounts if amount > _PARTY_SIZES[-1]]
        return any(abs(result - total) < _PENNY for result in results)

    def _weigh(self, slot: int, rivals: list[Mention]) -> None:
        """Beside the true value, others hedge it. Without it, they are false."""
        if not rivals:
            return
        own = 1 << slot
        self.claimed |= own
        if not self.true & own:
            if false := next((rival for rival in rivals if self._is_false(rival, own)), None):
                self.false[slot] = false
            return
        is_identifying = self._inquiry.catalog.book.identifying & own
        is_in_passing = len(rivals) == 1 and not (rivals[0].is_labelled or rivals[0].is_in_series or is_identifying)
        if not (self._labelled & own and is_in_passing):
            self.hedged |= own
            self.true &= ~own

    def _is_false(self, rival: Mention, own: int) -> bool:
        """Only if there is no doubt about its slot, and none about its entity that could make it true."""
        inquiry = self._inquiry
        is_identifying = inquiry.catalog.book.identifying & own != 0
        is_unmistakable = is_identifying and len(rival.key) >= _SHORTEST_CODE and rival.key.isalnum()
        is_answer = own & self._asked & ~inquiry.answered and not rival.is_weak
        if not (rival.is_labelled or (rival.slots == own and (is_unmistakable or is_answer))):
            return False
        if is_identifying and not rival.values:
            return True
        if rival.is_tentative or rival.is_paraphrase or rival in self.passage.shared:
            return False
        if self.is_sure:
            return True
        return own & self._asked != 0 and not any(rival.true_slots(inquiry.cells(row)) for row in candidates(inquiry))
