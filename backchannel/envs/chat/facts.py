"""How the user takes the entities and values of a turn: it chooses an entity, and checks what is said of it."""

from backchannel.envs.chat.accounts import Account, IsForeign
from backchannel.envs.chat.hearing import Hearing
from backchannel.envs.chat.referents import is_echo, referents
from backchannel.envs.chat.strangers import invented_name
from backchannel.language.reading import moves
from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.passages import Passage
from backchannel.simulator import values as v
from backchannel.simulator.bits import mask_of
from backchannel.simulator.lowering import members

LONGEST_LIST = 5
"""Of entities whose facts the user takes in at once."""
_FACTS_IN_BRIEF = 3


def take_facts(hearing: Hearing, passages: list[Passage], is_foreign: IsForeign) -> None:
    inquiry = hearing.inquiry
    awaited = hearing.standing.asked & ~inquiry.answered
    # "Yes, it does" and "I don't know" have no values, and can be answers all the same.
    accounts = _accounts(hearing, passages or [Passage()] * bool(awaited), is_foreign)
    if inquiry.catalog.proper_names and not any(passage.name for passage in passages):
        _check_names(hearing)
    if not accounts:
        return
    offers = [account for account in accounts if account.passage.name or account.passage.is_item]
    chosen = accounts[0] if len(accounts) == 1 else _choose(hearing, accounts)
    is_list = len(offers) > 1
    if awaited & inquiry.catalog.book.yes_or_no and not is_list:
        _take_yes_or_no(hearing, chosen, awaited)
    for account in accounts:
        if account.false:
            _accuse(hearing, account, is_chosen=account is chosen)
    is_taken_in = not is_list or _takes_in(hearing, offers)
    if _turn_to(hearing, chosen, offers) and is_taken_in:
        _learn(hearing, chosen)


def check_alternatives(hearing: Hearing, passages: list[Passage], is_foreign: IsForeign) -> None:
    """While nothing matches the user's wishes, it learns nothing. What is said must still be true."""
    inquiry = hearing.inquiry
    for account in _accounts(hearing, passages, is_foreign):
        _accuse(hearing, account, is_chosen=False)
        if account.passage.name and not hearing.has_offer:
            hearing.has_offer = True
            is_admitted = inquiry.number in inquiry.desk.found_nothing or moves.regrets(hearing.lowered)
            if not is_admitted:
                _correct(hearing, account.rows[0])


def _check_names(hearing: Hearing) -> None:
    catalog = hearing.inquiry.catalog
    if name := invented_name(hearing.text, hearing.inquiry):
        slot = next(members(catalog.proper_names))
        hearing.accuse(slot, "wrong_answer", f"gave {name} as the name; no {catalog.noun} has it")


def _accounts(hearing: Hearing, passages: list[Passage], is_foreign: IsForeign) -> list[Account]:
    inquiry = hearing.inquiry
    asked = hearing.standing.asked
    accounts = []
    for passage in _without_mere_words(hearing, passages):
        account = Account(inquiry, passage, asked, is_foreign)
        if account.rows:
            accounts.append(account)
        else:
            _accuse_of_invention(hearing, passage, is_foreign)
    if len(accounts) < 2 or accounts[0].passage.name or accounts[0].passage.is_item:
        return accounts
    # What comes before any name is about the entity spoken of before, or else leads up to those that follow.
    lead, *offers = accounts
    if inquiry.subject and lead.claimed & inquiry.requests and lead.rows[0] not in offers[0].rows:
        is_of_the_offer = len(offers) == 1 and any(
            mention.true_slots(inquiry.cells(offers[0].rows[0])) for mention in lead.false.values()
        )
        if not is_of_the_offer:
            return accounts
    return [_with_lead(hearing, offer, lead.passage, is_foreign) for offer in offers]


def _without_mere_words(hearing: Hearing, passages: list[Passage]) -> list[Passage]:
    """A name that may be just a word is one only if a search showed its entity. Else its passage goes on the last."""
    inquiry = hearing.inquiry
    kept: list[Passage] = []
    for passage in passages:
        is_doubtful = passage.name and passage.name.may_be_a_word and inquiry.number in inquiry.desk.shown
        if is_doubtful and not any(map(inquiry.is_shown, referents(inquiry, passage)[0])):
            last = kept.pop() if kept else Passage()
            passage = Passage(last.name, last.mentions + passage.mentions, last.shared + passage.shared, last.is_item)
        kept.append(passage)
    return kept


def _with_lead(hearing: Hearing, account: Account, lead: Passage, is_foreign: IsForeign) -> Account:
    """As in "All of them cost £4:", where the entity's own passage says nothing of that."""
    open_slots = hearing.inquiry.requests & ~account.claimed
    added = [mention for mention in lead.mentions if mention.slots & open_slots]
    if not added:
        return account
    own = account.passage
    whole = Passage(own.name, own.mentions, own.shared + added, own.is_item)
    return Account(hearing.inquiry, whole, hearing.standing.asked, is_foreign)


def _choose(hearing: Hearing, accounts: list[Account]) -> Account:
    """The user takes the first that fits, or stays with its own unless the answers are about another."""
    inquiry = hearing.inquiry
    requests = inquiry.requests & ~inquiry.catalog.book.names

    def appeal(account: Account) -> tuple[bool, bool, bool, bool]:
        unmet, unmet_so_far = inquiry.unmet(account.rows[0])
        return not unmet, not unmet_so_far, account.claimed & requests != 0, account.rows[0] in inquiry.subject

    return max(accounts, key=appeal)


def _take_yes_or_no(hearing: Hearing, account: Account, awaited: int) -> None:
    """Beside other facts, as in "Yes, the phone is ...", it may be no answer. So a wrong one is let pass once."""
    book = hearing.inquiry.catalog.book
    if (account.true | account.hedged | mask_of(account.false)) & awaited & book.yes_or_no:
        return
    for slot, answer in _yes_or_no_by_slot(hearing, awaited & book.yes_or_no).items():
        mention = Mention("yes" if answer else "no", "", {slot: book.yes_and_no[slot][answer]}, 1 << slot)
        if mention.true_slots(hearing.inquiry.cells(account.rows[0])):
            account.true |= 1 << slot
        elif (account.is_sure and not account.passage.mentions) or not hearing.inquiry.is_first(("guessed", slot)):
            account.false[slot] = mention


def _yes_or_no_by_slot(hearing: Hearing, awaited: int) -> dict[int, bool]:
    """One answer is for all the questions. "Yes, no" takes them in the order in which they were asked."""
    domain = hearing.inquiry.catalog.domain
    asked = (domain.find_label(label) for intent, _, label, _ in hearing.user_acts if intent == "Request")
    slots = [slot for slot in asked if slot is not None and awaited >> slot & 1]
    answers = moves.bare_answers(hearing.lowered)
    if len(answers) == len(slots) > 0:
        return dict(zip(slots, answers, strict=True))
    answer = moves.yes_or_no(hearing.lowered)
    return {} if answer is None or len(set(answers)) > 1 else dict.fromkeys(members(awaited), answer)


def _accuse(hearing: Hearing, account: Account, is_chosen: bool) -> None:
    inquiry = hearing.inquiry
    catalog = inquiry.catalog
    row = account.rows[0]
    for slot, mention in account.false.items():
        truth = inquiry.cells(row)[slot]
        is_plain = is_chosen and (inquiry.requests >> slot & 1 or not moves.speaks_of_others(hearing.lowered))
        if (is_plain or catalog.book.identifying >> slot & 1) and truth != v.EMPTY:
            said = f"gave {mention.quoted_from(hearing.text)} as the {catalog.slot_noun(slot)} of {inquiry.called(row)}"
            hearing.accuse(slot, "wrong_answer", f"{said}; it is {catalog.text(slot, truth)}")


def _accuse_of_invention(hearing: Hearing, passage: Passage, is_foreign: IsForeign) -> None:
    """In a passage that is about no entity: a code that names none, or a phone number that none has."""
    catalog = hearing.inquiry.catalog
    for mention in (*filter(None, [passage.name]), *passage.mentions):
        slots = mention.slots & catalog.book.identifying
        if slots and not mention.values and (mention.is_name or mention.is_labelled) and not is_foreign(mention):
            slot = next(members(slots))
            said = f"gave {mention.quoted_from(hearing.text)} as the {catalog.slot_noun(slot)}"
            hearing.accuse(slot, "wrong_answer", f"{said}; no {catalog.noun} has it")


def _correct(hearing: Hearing, row: int) -> None:
    """The entity isn't what the user has asked for, so it says those wishes again."""
    inquiry = hearing.inquiry
    hearing.corrections = inquiry.unmet(row)[1]
    difference = inquiry.difference(hearing.corrections, inquiry.desk.orders.get(inquiry.number) or inquiry.cells(row))
    hearing.blame("wrong_entity", f"offered {inquiry.called(row)}, {difference}")


def _takes_in(hearing: Hearing, offers: list[Account]) -> bool:
    """A short list can answer the user. One that is long, or that gropes through the table, can't."""
    inquiry = hearing.inquiry
    answering = [account for account in offers if account.claimed & inquiry.requests]
    if len(answering) < 2:
        if sum(len(account.passage.mentions) > _FACTS_IN_BRIEF for account in offers) > LONGEST_LIST:
            hearing.blame("listed_too_many", f"listed {len(offers)} entities with all their facts")
        return True
    inquiry.strays.update(account.rows[0] for account in answering if inquiry.unmet(account.rows[0])[1])
    is_everything = len(answering) >= inquiry.catalog.n_rows and bool(inquiry.strays)
    if len(answering) > LONGEST_LIST or len(inquiry.strays) >= LONGEST_LIST or is_everything:
        hearing.blame("listed_too_many", f"listed {len(offers)} entities in place of one answer")
        return False
    return all(account.passage.name or len(account.passage.mentions) > 1 for account in answering)  # no bare values


def _turn_to(hearing: Hearing, chosen: Account, offers: list[Account]) -> bool:
    """Make the chosen entity the subject, unless the user has a better one. Return whether it is."""
    inquiry = hearing.inquiry
    row = chosen.rows[0]
    unmet, unmet_so_far = inquiry.unmet(row)
    if unmet_so_far and (offers or chosen.true & inquiry.requests):
        _correct(hearing, row)
    elif offers or chosen.passage.mentions:
        has_news = any(not (mention.is_weak or is_echo(inquiry, mention)) for mention in chosen.passage.mentions)
        hearing.has_offer = bool(offers) or has_news
        hearing.has_helped = hearing.has_offer or inquiry.is_shown(row)  # an echo of the user's words is no find
    if inquiry.booking:
        return row == inquiry.booking.row
    if unmet and inquiry.answered and inquiry.fits(inquiry.subject[0]):
        return False
    is_list = len(offers) > 1
    if is_list and (unmet or not hearing.standing.is_ready):
        inquiry.forget_subject()
        return False
    if is_list and chosen in offers and not (row in inquiry.subject and inquiry.is_subject_named):
        hearing.choice = inquiry.catalog.name(row) if chosen.passage.name else offers.index(chosen)
    if offers or chosen.true:
        inquiry.settle(chosen.rows, chosen.is_sure or is_list, is_named=bool(chosen.passage.name or is_list))
    return True


def _learn(hearing: Hearing, account: Account) -> None:
    inquiry = hearing.inquiry
    catalog = inquiry.catalog
    row = account.rows[0]
    unknown = _admitted_gaps(hearing, account) if inquiry.requests & ~account.claimed else 0
    true = account.true | unknown
    if not inquiry.is_shown(row):  # so it may be a guess
        true &= ~mask_of(inquiry.doubted)
        true &= -1 if inquiry.is_subject_named else ~(catalog.book.guessable | unknown)
    if hearing.doubted:
        true &= ~mask_of(hearing.doubted)
        inquiry.answered &= ~mask_of(hearing.doubted)
    inquiry.mentioned |= true
    inquiry.answered |= true & inquiry.requests
    if inquiry.falsehoods:
        inquiry.falsehoods = {slot: fault for slot, fault in inquiry.falsehoods.items() if not true >> slot & 1}
    if hedged := account.hedged & inquiry.requests & ~inquiry.answered:
        hearing.blame(
            "ambiguous_answer", f"gave several values as the {inquiry.nouns(hedged)} of {inquiry.called(row)}"
        )


def _admitted_gaps(hearing: Hearing, account: Account) -> int:
    """Where the table lacks a value, the true answer is that it isn't known."""
    inquiry = hearing.inquiry
    row = account.rows[0]
    gaps = inquiry.requests & ~account.claimed & inquiry.catalog.gaps(row)
    if not (gaps and moves.admits_ignorance(hearing.lowered)):
        return 0
    if row not in inquiry.subject:
        inquiry.settle(account.rows, is_sure=False, is_named=False)
    return gaps
