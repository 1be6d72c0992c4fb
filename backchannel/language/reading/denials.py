"""Words around a value that keep it from being stated: "not cheap", "near the centre", "15 minutes early"."""

from backchannel.language.reading.scanning import CLAUSE_ENDS, Match, Scan
from backchannel.language.reading.terms import COMPASS, DURATION

_DENIALS = frozenset(("not", "isnt", "than", "neither", "nor", "never", "longer", "formerly", "every"))
_DEGREES = frozenset(("too", "very", "that", "so", "overly", "exactly", "particularly", "quite"))
_NEGATIONS = frozenset(("not", "dont", "couldnt", "cant", "cannot", "didnt", "unable", "no", "isnt", "wasnt"))
_BELIEFS = frozenset(("think", "believe", "true"))
_SEARCHES = frozenset(("find", "locate", "called", "named"))
_BOUNDS = frozenset(("under", "over"))
_UNLISTED = frozenset(("listed", "specified", "information", "info", "details", "data", "given"))
_BESIDE = frozenset(("near", "opposite", "beside", "behind", "unlike", "besides", "except", "outside"))
_BESIDE_PAIRS = frozenset((
    ("next", "to"), ("close", "to"), ("closer", "to"), ("access", "to"), ("across", "from"), ("instead", "of"),
    ("far", "from"), ("away", "from"), ("walk", "from"), ("mile", "from"), ("miles", "from"), ("distance", "of"),
    ("distance", "from"), ("walk", "to"), ("reach", "of"), ("outside", "of"),
))  # fmt: skip
_OFFSETS = frozenset(("early", "earlier", "before", "beforehand", "ahead", "late", "prior", "walk", "away"))
_LONGEST_UNIT = 4

CUES = _NEGATIONS | {"doubt", "wrong", "incorrect", "outdated", "used", "arent"}
"""Without one of these, a line has nothing for `is_disowned` to find."""


def is_unstated(scan: Scan, match: Match, slots: int) -> bool:
    """`slots` are those that it could be a value of."""
    terms = scan.terms
    book = scan.book
    before = scan.word_before(match.start)
    after = terms[match.end]
    if before == ":" and after in CLAUSE_ENDS and slots != book.addresses:  # a field, which most values are
        return False
    if before in _DENIALS or (before in _BOUNDS and not match.key.isalpha()):
        return True
    if before in _DEGREES and terms[match.start - 2] in _DENIALS:
        return True
    if before == "of" and terms[match.start - 2] == "out":  # "4 out of 5"
        return True
    if terms[match.start] == "no" and after in _UNLISTED:  # "no fee listed"
        return True
    if match.key[0] == DURATION:
        return after in _OFFSETS or terms[match.end : match.end + 2] in (["to", "book"], ["in", "advance"])
    if slots == book.addresses:  # a suite's number would be a part of the match, if it were the right one
        is_bare_unit = after.isdecimal() and len(after) <= _LONGEST_UNIT and terms[match.end + 1] in CLAUSE_ENDS
        return is_bare_unit or after in ("suite", "ste", "unit")
    if match.key == book.noun:  # "the hotel" is no type
        return terms[match.start - 1] in ("the", "this", "that", "your", "which", "another")
    if match.key == "free":
        return before == "feel" or after in ("wifi", "wi", "parking", "to" if before == "youre" else "cancellation")
    if not match.key.isalpha() or slots & book.names:
        return False
    return is_landmark(scan, match) or "between" in (before, terms[max(match.start - 3, -1)])


def is_disowned(scan: Scan, match: Match, slots: int) -> bool:
    """As in "I don't think it is X", "it used to be X", "I can't find X" and "X is not the postcode"."""
    clause = scan.words_before(match.start, CLAUSE_ENDS)
    is_negated = not _NEGATIONS.isdisjoint(clause)
    if slots & scan.book.names:
        return is_negated and scan.word_before(match.start) in _SEARCHES
    if "doubt" in clause and not is_negated:
        return True
    if (is_negated and not _BELIEFS.isdisjoint(clause)) or clause[-3:] == ["used", "to", "be"]:
        return True
    following = [term for term in scan.terms[match.end : match.end + 4] if term not in ("is", "the", "its", "their")]
    verdict, subject, *_ = *following, "", ""
    if verdict in ("not", "isnt"):
        return subject in ("right", "correct", "it") or scan.book.labels.get(subject, 0) & slots != 0
    return verdict in ("wrong", "incorrect", "outdated")


def is_landmark(scan: Scan, match: Match) -> bool:
    """Whether something else is placed by it, as in "next to the Acorn" and "just north of the centre"."""
    terms = scan.terms
    place = match.start - 1
    while terms[place] in ("the", "city", "town", "busy", "historic"):
        place -= 1
    preposition = terms[place]
    earlier = terms[place - 1]
    if preposition == "of" and earlier in COMPASS:
        return True
    if preposition == "from" and earlier[0] == DURATION:
        return match.key == "centre"  # but a train takes "49 minutes from Ely"
    return preposition in _BESIDE or (earlier, preposition) in _BESIDE_PAIRS
