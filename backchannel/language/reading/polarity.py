"""Whether a text says yes or no of a property: "no parking", "Parking: yes", "wifi isn't available"."""

from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.scanning import CLAUSE_ENDS, LINKS, Match, Scan
from backchannel.language.reading.terms import PUNCTUATION

_NEGATIONS = frozenset((
    "no", "not", "nt", "non", "without", "lacks", "neither", "nor", "never", "doesnt", "dont", "isnt", "arent", "cant",
    "cannot", "wont", "hasnt", "false", "unavailable", "none",
))  # fmt: skip
_AFFIRMATIONS = frozenset(("yes", "true", "available", "included", "free"))
_ANSWERS = frozenset(("yes", "no", "true", "false"))
_DOUBTS = frozenset((
    "if", "whether", "information", "info", "details", "unknown", "unsure", "sure", "know", "listed", "specified",
    "known", "prefer", "need",
))  # fmt: skip
_ELSEWHERE = frozenset(("look", "search", "check", "another", "other", "may", "might", "nearby", "street", "public"))
"""With one of these, the property is another place's, or is yet to be found out."""
_VERBS = frozenset(("is", "are", "isnt", "arent"))
_COPULAS = frozenset((":", "(", "is", "are", "also", "currently", "unfortunately", "service", "access"))
_PHRASE_ENDS = PUNCTUATION | {"but"}


def property_at(scan: Scan, match: Match, slot: int) -> Mention | None:
    """`match` is a label of the slot."""
    is_yes = _polarity(scan, match)
    if is_yes is None:
        return None
    values = {slot: scan.book.yes_and_no[slot][is_yes]}
    return Mention("yes" if is_yes else "no", match.key, values, 1 << slot, is_labelled=True)


def _polarity(scan: Scan, match: Match) -> bool | None:
    before = scan.words_before(match.start, CLAUSE_ENDS)
    place = _complement(scan, match.end)
    after = scan.terms[place]
    if after in _ANSWERS and scan.terms[place + 1] in LINKS and scan.terms[place + 2] in _ANSWERS:  # "yes or no"
        is_next_property = scan.book.labels.get(scan.terms[place + 3], 0) & scan.book.yes_or_no  # "yes, no parking"
        if not is_next_property:
            return None
    is_field = scan.terms[match.end] == ":"
    if is_field and after in _AFFIRMATIONS:
        return True
    following = (after,) if after in PUNCTUATION else scan.terms[place : place + 2]
    if not _DOUBTS.isdisjoint((*before, *following)):
        return None
    if not (is_field or _ELSEWHERE.isdisjoint((*scan.words_before(match.start, _PHRASE_ENDS), after))):
        return None
    if after in _NEGATIONS or (after == "0" and place > match.end):
        return False
    negations = _NEGATIONS.intersection(before)
    cancel_out = "only" in before or (len(negations) > 1 and "without" in negations)  # "you won't be without wifi"
    return cancel_out or not negations


def _complement(scan: Scan, place: int) -> int:
    """Where "not" would be in "parking and wifi at the Avalon are not available"."""
    terms = scan.terms
    book = scan.book
    while terms[place] in LINKS and book.labels.get(terms[place + 1], 0) & book.yes_or_no:
        place += 2
    if terms[place] in ("at", "in", "for", "of", "there", "here"):
        verb = place
        while terms[verb] not in CLAUSE_ENDS and terms[verb] not in _VERBS:
            verb += 1
        place = verb if terms[verb] in _VERBS else place
    while terms[place] in _COPULAS:
        place += 1
    return place
