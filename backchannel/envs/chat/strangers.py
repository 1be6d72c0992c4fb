"""Names that the agent made up. Any capitals could be one, so only a phrase that plainly names an entity is checked."""

import re

from backchannel.envs.chat.inquiry import Inquiry
from backchannel.language.line import COMMON_WORDS
from backchannel.language.reading.terms import key_of, terms

_WORD = r"[A-Z][^\W\d_]+(?:['\u2019]s)?"
_NAME = rf"(?:the )?({_WORD}(?: {_WORD}){{0,5}})"
_CAPITAL_WITHIN = re.compile(r" (?<![.!?] )\**[A-Z][^\W\dA-Z]")
"""Most messages have none, which is quick to see."""
_OFFER = re.compile(rf"(?:\b(?:recommend|suggest|found|[Tt]ry|[Hh]ow about|[Tt]here is|called)):? {_NAME}")
_OWNER = re.compile(rf"\b(?:number|address|postcode|price|fee) (?:of|for) {_NAME} is\b")
_SUBJECT = re.compile(rf"(?:^|(?<=[.!?] )){_NAME}(?=,| is | has )", re.MULTILINE)
_KINDS_OF_PLACE = frozenset(("hotel", "inn", "lodge", "house", "guesthouse", "restaurant", "cafe", "museum"))
_PARTS_OF_A_PLACE = frozenset(("staff", "guests", "reception", "desk", "details", "information", "booking", "options"))


def invented_name(text: str, inquiry: Inquiry) -> str | None:
    """In a message that names no entity of the table."""
    if not _CAPITAL_WITHIN.search(text):
        return None
    text = text.replace("*", "")
    kinds = _KINDS_OF_PLACE | {inquiry.catalog.book.noun}
    names = _OWNER.findall(text)
    names += [name for name in _SUBJECT.findall(text) if not kinds.isdisjoint(name.lower().split())]
    if not inquiry.is_subject_named:  # after that, it may well recommend a dish or a website
        names += _OFFER.findall(text)
    return next((name for name in names if _is_unknown(terms(name), kinds, inquiry)), None)


def _is_unknown(words: list[str], kinds: frozenset[str], inquiry: Inquiry) -> bool:
    """One word of a true name or fact is enough to pass, as names are shortened in many ways."""
    book = inquiry.catalog.book
    own = set(words) - kinds - COMMON_WORDS - _PARTS_OF_A_PLACE
    keys = {*own, key_of(words)}
    if not own or any(key in book.values or key in book.labels for key in keys):
        return False
    facts = [fact for row in inquiry.desk.shown.get(inquiry.number, ()) for fact in inquiry.catalog.facts(row).values()]
    return bool(facts) and own.isdisjoint(terms(" ; ".join(facts)))
