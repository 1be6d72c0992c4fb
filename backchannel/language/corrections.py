"""Values that a line rules out or takes back: "not expensive", "not 3, 4 people", "Monday, sorry, Tuesday"."""

import itertools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from backchannel.data.ontology import Slot
from backchannel.language import thesaurus
from backchannel.language.glossary import Entry
from backchannel.language.line import Extent, Line
from backchannel.language.mentions import Mention

_RULES_OUT = re.compile(
    r"\b(?:(?<!if )(?<!why )not|no|nothing|nowhere|except|without|avoid|(?:other|rather) than|instead of"
    r"|any(?:thing|where) but|(?:do ?n'?t|do not) (?:want|like)|(?:is|are|should|must)n'?t|change|switch"
    r"|(?P<optional>(?:do(?:es)? ?n[o']?t) (?:have|need) to be))"
    r" (?:(?:an?|the|in|on|at|for|with|from|to|too|very|that|so|be|anything|something|anywhere) ){0,3}$",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(
    r"(?: \w+)?\W*(?:(?:sorry|oops|no|wait|actually|or rather|i meant?|make (?:it|that))\W+)+(?:\w+ )?", re.IGNORECASE
)
_CORRECTS = re.compile(r"\b(meant?|sorry|oops|actually|instead|make (it|that)|change|i said)\b|^no\b", re.IGNORECASE)


class Exclusion(NamedTuple):
    mention: Mention
    extent: Extent
    """With the words that rule it out."""
    is_optional: bool = False
    """As in "it doesn't have to be cheap", which only stops asking for it."""


def is_correction(line: Line) -> bool:
    return _CORRECTS.search(line.text) is not None


def opposite(entry: Entry, value: str) -> str | None:
    """The slot's other value if it has but two, or "cheap" for "expensive"."""
    others = [text for text in entry.texts if text != value]
    if len(others) == 1:
        return others[0]
    return next((text for text in others if text.lower() in thesaurus.opposites(value)), None)


def _exclusion(line: Line, mention: Mention, known: Mapping[Slot, str]) -> Exclusion | None:
    match = _RULES_OUT.search(line.text, 0, mention.extent.start)
    if match is None:
        return None
    is_new = any(known.get(entry.slot, value) != value for entry, value in mention.options.items())
    words = match[0].lower().split()
    if words[0] == "no" and match.start() == 0 and (is_new or mention.is_quantity or words[1:]):
        return None  # "no tuesday" is "No, Tuesday"
    if words[0] in ("change", "switch") and words[-1] == "to":
        return None
    return Exclusion(mention, Extent(match.start(), mention.extent.end), bool(match["optional"]))


def _is_taken_back(line: Line, mention: Mention, following: Mention) -> bool:
    is_alike = not mention.options.keys().isdisjoint(following.options)
    return is_alike and _TAKES_BACK.fullmatch(line.text, mention.extent.end, following.extent.start) is not None


def sort_out(
    line: Line, mentions: list[Mention], known: Mapping[Slot, str], cued_entry: Callable[[Mention], Entry | None]
) -> tuple[list[Mention], list[Exclusion]]:
    """The values that are wished for, and those that are ruled out with nothing in their place."""
    exclusions = [found for mention in mentions if (found := _exclusion(line, mention, known))]
    for mention, following in itertools.pairwise(mentions):
        if _is_taken_back(line, mention, following):
            exclusions.append(Exclusion(mention, mention.extent))
    wanted = [mention for mention in mentions if all(mention is not old.mention for old in exclusions)]
    unreplaced = []
    for exclusion in exclusions:
        old = exclusion.mention
        cued = cued_entry(old)
        holding = [entry for entry, value in old.options.items() if known.get(entry.slot) == value]
        entries = [cued] if cued else holding or list(old.options)
        # In "change Oslo to Lisbon", "to" says nothing of the slot.
        ignores_cues = line.at(exclusion.extent).lower().startswith(("change", "switch"))
        fitting = [
            place
            for place, new in enumerate(wanted)
            if any(entry in new.options for entry in entries) and (ignores_cues or cued_entry(new) in (None, *entries))
        ]
        if not fitting:
            unreplaced.append(exclusion)
            continue
        place = min(fitting, key=lambda place: abs(wanted[place].extent.start - old.extent.end))
        options = {entry: value for entry, value in wanted[place].options.items() if entry in entries}
        wanted[place] = wanted[place]._replace(options=options, is_correction=True)
    return wanted, unreplaced
