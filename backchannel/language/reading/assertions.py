"""Statements too plain to be misread, such as "Area: north" and "It is a cheap guesthouse".

Only these can be called false where the user hasn't asked, since small talk is full of values that are about nothing.
"""

from backchannel.language.reading.scanning import CLAUSE_ENDS, Match, Scan, Span

_SUBJECTS = frozenset(("it", "its", "they", "theyre", "their"))
_DETERMINERS = frozenset(("the", "its", "their"))
_LINKING_WORDS = _SUBJECTS | frozenset((
    "is", "are", "has", "have", "offers", "offer", "serves", "serve", "located", "situated", "which", "does", "do",
    "doesnt", "dont", "no", "free", "a", "an", "the", "in", "at", "on", "of", "with", "and", ":", ",", ";", "(", ")",
))  # fmt: skip
_SEQUELS = CLAUSE_ENDS | {"in", "at", "per", "each", "side", "part", "place"}


def is_assertion(scan: Scan, span: Span, match: Match, name: Match | None) -> bool:
    """Whether only labels, values and linking words lead to the value from its subject.

    `name` is the sentence's latest. Without one, the subject must be "it" or a label.
    """
    terms = scan.terms
    ends = {other.start: other.end for other in span.matches}
    after = terms[match.end]
    is_closed = after in _SEQUELS or after == scan.book.noun or match.end in ends
    if not (is_closed or terms[match.end : match.end + 2] == ["of", "town"]):
        return False
    place = name.end if name else span.start
    if name is None and terms[place] not in _SUBJECTS:
        first = span.matches[0]
        if first.start != place + (terms[place] == "the") or first.key not in scan.book.labels:
            return False
    while place < match.start:
        if place not in ends and terms[place] not in _LINKING_WORDS:
            return False
        place = ends.get(place, place + 1)
    return True


def predicated_slots(scan: Scan, label: Match, value: Match) -> int:
    """The slots that a whole clause such as "the gate is 12:05" gives a value, going by the slot's own name."""
    terms = scan.terms
    opening = label.start - 1 - (terms[label.start - 1] in _DETERMINERS)
    is_whole_clause = terms[opening] in CLAUSE_ENDS and terms[value.end] in CLAUSE_ENDS
    if is_whole_clause and value.start == label.end + 1 and terms[label.end] in ("is", ":"):
        return scan.book.own_labels.get(label.key, 0)
    return 0
