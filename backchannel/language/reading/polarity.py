"""Whether a text says yes or no of a property: "no parking", "Parking: yes", "wifi isn't available"."""

import itertools
from collections.abc import Iterator

from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.scanning import CLAUSE_ENDS, LINKS, Match, Scan
from backchannel.language.reading.terms import PUNCTUATION

_NEGATIONS = frozenset((
    "no", "not", "nt", "non", "without", "lacks", "neither", "nor", "never", "doesnt", "dont", "isnt", "arent", "cant",
    "cannot", "wont", "hasnt", "false", "unavailable", "none",
))  # fmt: skip
_AFFIRMATIONS = frozenset(("yes", "true", "available", "included", "free"))
_OFFERED = _AFFIRMATIONS | {"offered", "provided", "served", "allowed", "complimentary"}
_HAVING = frozenset((
    "has", "have", "offers", "offer", "provides", "includes", "serves", "serve", "allows", "features", "with", "free",
    "yes", "is", "theres",
))  # fmt: skip
_DRAWBACKS = frozenset(("charge", "charges", "fee", "fees", "cost", "pay", "problem", "issue", "worry", "password"))
_TOPIC_WORDS = frozenset(("about", "regarding", "checked", "asked"))
_ANSWERS = frozenset(("yes", "no", "true", "false"))
_DOUBTS = frozenset((
    "if", "whether", "information", "info", "details", "unknown", "unsure", "sure", "know", "listed", "specified",
    "known", "prefer", "need",
))  # fmt: skip
_ELSEWHERE = frozenset(("look", "search", "check", "another", "other", "may", "might", "nearby", "street", "public"))
"""With one of these, the property is another place's, or is yet to be found out."""
_VERBS = frozenset(("is", "are", "isnt", "arent"))
_COPULAS = frozenset(
    (":", "(", "is", "are", "also", "currently", "unfortunately", "sadly", "however", "service", "access")
)
_PHRASE_ENDS = PUNCTUATION | {"but"}


def property_at(scan: Scan, match: Match, slot: int) -> Mention | None:
    """`match` is a label of the slot."""
    is_yes = _polarity(scan, match)
    if is_yes is None:
        return None
    values = {slot: scan.book.yes_and_no[slot][is_yes]}
    is_loose = is_yes and not _is_affirmed(scan, match)
    return Mention("yes" if is_yes else "no", match.key, values, 1 << slot, is_labelled=True, is_paraphrase=is_loose)


def _is_affirmed(scan: Scan, match: Match) -> bool:
    """A property that is only named may be one of a list of amenities, or just what the sentence is about."""
    phrase = scan.words_before(match.start, _PHRASE_ENDS)
    is_had = not _HAVING.isdisjoint(phrase) and "to" not in phrase  # "you have to arrange parking"
    return is_had or scan.terms[_complement(scan, match.end)] in _OFFERED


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
    is_negated = after in _NEGATIONS or not _NEGATIONS.isdisjoint(before)
    if is_negated and not _DRAWBACKS.isdisjoint((*before, *_up_to_a_break(scan, place))):
        return True  # "no charge for wifi"
    phrase = scan.words_before(match.start, _PHRASE_ENDS)
    if not _DOUBTS.isdisjoint((*before, *following)) or "if" in phrase:
        return None
    if scan.word_before(match.start) in _TOPIC_WORDS and after not in _NEGATIONS | _OFFERED and not is_field:
        return None
    if not (is_field or _ELSEWHERE.isdisjoint((*phrase, after))):
        return None
    if after in _NEGATIONS or (after == "0" and place > match.end):
        return False
    negations = _NEGATIONS.intersection(before)
    cancel_out = "only" in before or (len(negations) > 1 and "without" in negations)  # "you won't be without wifi"
    return cancel_out or not negations


def _up_to_a_break(scan: Scan, place: int) -> Iterator[str]:
    return itertools.takewhile(lambda term: term not in CLAUSE_ENDS, scan.terms[place : place + 3])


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
    verdict = place
    while terms[verdict] in _COPULAS or terms[verdict] == ",":  # "parking, however, is not"
        verdict += 1
    is_verdict = terms[verdict] in _NEGATIONS and terms[verdict + 1] in CLAUSE_ENDS | _OFFERED
    return verdict if is_verdict and terms[verdict + 1] != "free" else place
