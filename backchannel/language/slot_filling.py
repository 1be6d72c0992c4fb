"""What a line says about one domain: which slot each value is for, what it asks, and what it doesn't mind."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from backchannel.data.ontology import Slot
from backchannel.language import corrections, small_talk
from backchannel.language.capitals import NATIONALITY
from backchannel.language.glossary import Entry, Glossary
from backchannel.language.line import COMMON_WORDS, Extent, Line, key_of
from backchannel.language.mentions import Mention, find_mentions
from backchannel.language.small_talk import INDIFFERENCE

DONTCARE = "dontcare"
_LOWER_BOUND = r"(?:no|not) (?:earlier|less|fewer) than|not before|after|at least|over|above|more than|later than|min"
_UPPER_BOUND = (
    r"(?:no|not) (?:later|more) than|not after|before|under|below|at most|up to|(?:less|cheaper|fewer|earlier) than|max"
)
_BOUND_BEFORE = re.compile(
    rf"\b(?:(?P<at_least>{_LOWER_BOUND})|(?P<at_most>{_UPPER_BOUND})|(?P<by>by))(?:imum)?(?: of| about| the)?\s*$", re.I
)
_BOUND_AFTER = re.compile(
    r" ?(?:(?P<at_least>\+|or (?:later|more|after|newer))|(?P<at_most>or (?:earlier|less|older)))", re.I
)
_ASKS = re.compile(
    r"\b(what|whats|which|how|when|where is|tell me|give me|know|(get|need|have|like|want) (the|their|its))\b", re.I
)
_YES_OR_NO_QUESTION = re.compile(
    r"^\W*(and |also )?(is|are|do|does|will)\b(?! there an?\b| you have\b| any\b)|\b(if|whether)\b", re.IGNORECASE
)
_CAN_I_THERE = re.compile(r"^\W*can (i|we) (?!get there).* there\W*$", re.IGNORECASE)
_CHECKS = re.compile(r"(^|[.?!] |\band )(is (it|that|this)|are they) ((an?|in|on|the|very) )*$", re.IGNORECASE)
"""What leads to a value that is asked about, not wished for."""
_MOVEMENT = re.compile(r"(arrive|depart|leave|land|get in|get there|take off)s?", re.IGNORECASE)
_NEGATION = re.compile(r"(\b(no|not|non|without)|n't)\W+(\w+\W+){0,2}$", re.IGNORECASE)
_CAPITALISED = r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)*"
_NAMES_AFTER_A_CUE = [
    re.compile(rf"\b(?P<cue>[Ff]rom|[Tt]o|in|called|named) (?P<name>{_CAPITALISED})"),
    re.compile(r"\b(?P<cue>from) (?P<name>[^\W\d]+)(?= to \w|\W*$)"),
    re.compile(r"\bfrom [\w ]+ (?P<cue>to) (?P<name>[^\W\d]+)(?= on \w| please|\W*$)"),
    re.compile(r"\b(?P<cue>called|named|serving) (?P<name>[^\W\d]+)"),
    re.compile(r"\b(?:serves?|some|want|like|for|about|try) (?P<name>[^\W\d]+) (?P<cue>food|cuisine)\b"),
    re.compile(rf"\b(?P<name>{NATIONALITY.pattern}) (?:(?P<cue>food|cuisine)|restaurants?)\b", re.IGNORECASE),
]
_PROPER_NAME = re.compile(rf"(?<=[\w,] ){_CAPITALISED}")
_UNIT = re.compile(r"[ -](day|night|week|month|year|hour|minute|mile|star|people|person|room|bag|kid|stop)s?\b", re.I)
_SAME_PARTY = re.compile(r"\bsame (group|party|people|amount of people)\b", re.IGNORECASE)
_WORDS_BEFORE = 6
_WORDS_AFTER = 3
_LONGEST_CUE = 3
_SHORT_LINE = 3


@dataclass
class Filling:
    stated: dict[Slot, str] = field(default_factory=dict)
    requested: list[Slot] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)
    """Wishes that no slot can hold, as they were typed."""
    entity: str | None = None
    """A key that was named, though users don't search by it."""
    evidence: float = 0
    """How much of the line this domain explains."""
    extents: list[Extent] = field(default_factory=list)
    """Of the values."""
    mentions: list[Mention] = field(default_factory=list)
    """The values that the line may wish for, placed or not."""
    sources: dict[Slot, Mention] = field(default_factory=dict)
    """Of the stated slots that took a value from the line."""
    same: dict[Slot, list[str]] = field(default_factory=dict)
    """The slots that are to be "the same", with the rest of each clause, which may say as what."""
    named: dict[Slot, str] = field(default_factory=dict)
    """The amenities that the line names, with what it would say of each if it were a wish."""


def _distance(cues: set[str], words: list[str], backwards: bool) -> int | None:
    """How many words lie between a value and the nearest cue."""
    for distance in range(len(words)):
        for length in range(1, _LONGEST_CUE + 1):
            end = len(words) - distance
            run = words[max(0, end - length) : end] if backwards else words[distance : distance + length]
            if key_of(run) in cues:
                return distance
    return None


class SlotFiller:
    """Reads one line. `asked` are the slots that the system has just asked for, and `known` the values stated
    before, the latest last.
    """

    def __init__(self, line: Line, glossary: Glossary, asked: Collection[Slot], known: Mapping[Slot, str]) -> None:
        self._line = line
        self._glossary = glossary
        self._asked = asked
        self._known = known
        self._corrects = corrections.is_correction(line)
        self._filling = Filling()
        self._spoken_for: set[Slot] = set()
        self._mentions = find_mentions(line, glossary)

    def fill(self) -> Filling:
        self._mentions = sorted([*self._mentions, *self._unknown_names()], key=lambda mention: mention.extent)
        wanted, exclusions = corrections.sort_out(self._line, self._mentions, self._known, self._cued_entry)
        self._filling.mentions = wanted
        self._filling.extents += [mention.extent for mention in self._mentions if mention not in wanted]
        cued = [(mention, self._cue_scores(mention)) for mention in wanted]
        for mention, scores in sorted(cued, key=lambda pair: -max(pair[1].values(), default=0)):
            self._place(mention, scores)
        for exclusion in exclusions:
            self._exclude(exclusion)
        for extent, entries in self._slot_names():
            self._take_name(extent, entries)
        self._take_same_party()
        self._take_anywhere()
        if not (self._filling.requested or DONTCARE in self._filling.stated.values()):
            self._take_short_answer()
        for match in _PROPER_NAME.finditer(self._line.text):
            if not self._line.text.isupper() and self._is_unexplained(Extent(*match.span()), self._mentions):
                self._filling.unusable.append(match[0])
        self._put_in_order()
        return self._filling

    def _put_in_order(self) -> None:
        """As the line has them, so that a later correction is of the last one."""
        filling = self._filling
        for slot in sorted(filling.sources, key=lambda slot: filling.sources[slot].extent):
            filling.stated[slot] = filling.stated.pop(slot)

    def _unknown_names(self) -> list[Mention]:
        """ "From Paris" is a wish even if no row has Paris, and the right reply is that nothing matches."""
        found: list[Mention] = []
        named = [entry for entry in self._glossary.entries if entry.can_be_stated and not entry.notation]
        for pattern in _NAMES_AFTER_A_CUE:
            for match in pattern.finditer(self._line.text):
                extent = Extent(*match.span("name"))
                cue = (match["cue"] or "cuisine").lower()
                entries = [entry for entry in named if cue in entry.before and not entry.yes_and_no]
                if entries and self._is_unexplained(extent, [*self._mentions, *found]):
                    found.append(Mention(extent, dict.fromkeys(entries, match["name"]), is_known=False))
        return found

    def _is_unexplained(self, extent: Extent, mentions: list[Mention]) -> bool:
        glossary = self._glossary
        terms = [glossary.names, glossary.hints, glossary.slots_by_name, *(entry.before for entry in glossary.entries)]
        words = [word for word in self._line.words_in(*extent) if word not in COMMON_WORDS]
        has_new_word = any(all(key_of([word]) not in known for known in terms) for word in words)
        return has_new_word and not any(extent.overlaps(mention.extent) for mention in mentions)

    def _surroundings(self, mention: Mention) -> tuple[list[str], list[str]]:
        """The words before and after it, as far as the next value. A time also looks back past a place."""
        extent = mention.extent
        clause = self._line.clause(extent)
        others = [other for other in self._mentions if not other.needs_cue]
        walls = [other.extent.end for other in others if other.is_quantity or not mention.is_quantity]
        start = max([clause.start, *(end for end in walls if end <= extent.start)])
        end = min([clause.end, *(other.extent.start for other in self._mentions if other.extent.start >= extent.end)])
        before = self._line.words_in(start, extent.start)
        return before[-_WORDS_BEFORE:], self._line.words_in(extent.end, end)[:_WORDS_AFTER]

    def _cue_scores(self, mention: Mention) -> dict[Entry, float]:
        """The nearer a cue, the higher. One that all of several slots share doesn't tell them apart."""
        before, after = self._surroundings(mention)
        options = list(mention.options)
        shared = set.intersection(*(entry.before for entry in options)) if options[1:] else set()
        if mention.is_quantity and not mention.needs_cue:
            shared |= {"to", "into", "from"}  # they lead to places and verbs more often than to times
        if self._line.at(mention.extent).lower() == "one" and before[-1:] not in (["for"], ["of"]):
            before = []  # as in "a cheaper one"
        scores = {}
        for entry in options:
            ahead = _distance(entry.before - shared, before, backwards=True)
            behind = _distance(entry.after, after, backwards=False)
            if mention.needs_cue and ahead is not None and ahead > (1 if before[-1 - ahead] in COMMON_WORDS else 3):
                ahead = None
            scores[entry] = 0.0 if ahead is None else 1 / (1 + ahead)
            if behind is not None:
                scores[entry] += (2, 0.7, 0.2)[behind] if mention.needs_cue else 0.9 / (1 + behind) ** 2
        return scores

    def _cued_entry(self, mention: Mention) -> Entry | None:
        scores = self._cue_scores(mention)
        return max((entry for entry in scores if scores[entry]), key=scores.__getitem__, default=None)

    def _exclude(self, exclusion: corrections.Exclusion) -> None:
        """A search can't leave a value out, but it can ask for the opposite, or stop asking for that value."""
        mention = exclusion.mention
        filling = self._filling
        entry = self._cued_entry(mention) or next(iter(mention.options), None)
        if entry is None or entry.slot in filling.stated or (mention.needs_cue and not mention.names_domain):
            return
        self._spoken_for.add(entry.slot)
        filling.evidence += 1 if entry.can_be_stated else 0.4
        opposite = corrections.opposite(entry, mention.options[entry])
        if entry.can_be_stated and (opposite or exclusion.is_optional):
            filling.stated[entry.slot] = opposite if opposite and not exclusion.is_optional else DONTCARE
            return
        if entry.slot in self._glossary.domain.constraints and self._known.get(entry.slot) == mention.options[entry]:
            filling.stated[entry.slot] = DONTCARE
        filling.unusable.append(self._line.at(exclusion.extent))

    def _bound(self, mention: Mention) -> tuple[str | None, Extent]:
        """Such as at_least for "after 10", and the extent with those words."""
        start, end = mention.extent
        if before := _BOUND_BEFORE.search(self._line.text, 0, start):
            return before.lastgroup, Extent(before.start(), end)
        if after := _BOUND_AFTER.match(self._line.text, end):
            return after.lastgroup, Extent(start, after.end())
        return None, mention.extent

    def _place(self, mention: Mention, scores: dict[Entry, float]) -> None:
        filling = self._filling
        bound, extent = self._bound(mention) if mention.is_quantity else (None, mention.extent)
        direction = "at_most" if bound == "by" else bound

        def preference(entry: Entry) -> tuple[float, ...]:
            slot = entry.slot
            is_free = slot not in filling.stated
            fits = slot.settings.match == direction
            return scores[entry], is_free, entry.can_be_stated, fits, self._likelihood(slot)

        entry = max(mention.options, key=preference, default=None)
        is_cued = entry is not None and scores[entry] > 0
        if mention.names_domain and not mention.is_correction:
            is_next_to_cue = entry is not None and scores[entry] >= 1
            if entry is None or not (is_next_to_cue or entry.slot in self._asked):
                return
        elif mention.needs_cue and not (is_cued or bound or mention.is_correction):
            entry = self._answered_by(mention)
            if entry is None and not self._line.at(extent)[0].isdecimal():
                return
        filling.extents.append(mention.extent)
        if entry is None:
            filling.unusable.append(self._line.at(extent) + self._counted(mention))
            return
        slot = entry.slot
        if entry.can_be_stated or mention.is_quantity:
            self._spoken_for.add(slot)
        is_second = filling.stated.get(slot, mention.options[entry]) != mention.options[entry]
        is_reversed = bound in ("at_least", "at_most") and slot.is_ordered and slot.settings.match != bound
        is_open_ended = bound in ("at_least", "at_most") and not slot.is_ordered and mention.needs_cue
        if slot is self._glossary.domain.key and not entry.can_be_stated:
            filling.entity = mention.options[entry]
        elif slot in self._glossary.domain.requests and _CHECKS.search(self._line.text, 0, extent.start):
            filling.requested.append(slot)
            self._spoken_for.add(slot)
        elif not entry.can_be_stated or is_reversed or is_open_ended or is_second:
            filling.unusable.append(self._line.at(extent))
        else:
            filling.stated[slot] = mention.options[entry]
            filling.sources[slot] = mention
        is_clear = is_cued or len(mention.options) == 1 or slot in self._asked
        filling.evidence += 1 if is_clear and mention.is_known and entry.can_be_stated else 0.4

    def _likelihood(self, slot: Slot) -> int:
        """Of a slot that no word points to. A correction is of what was said last, and other values are new."""
        if slot in self._known and self._corrects:
            return 3 + list(self._known).index(slot)
        return 2 * (slot in self._asked) + (slot not in self._known)

    def _counted(self, mention: Mention) -> str:
        """Such as " days" after a number."""
        unit = _UNIT.match(self._line.text, mention.extent.end)
        return unit[0] if unit and mention.is_quantity else ""

    def _answered_by(self, mention: Mention) -> Entry | None:
        """The slot of a value with no cue: one that was asked for, or the only one that lists it."""
        free = [entry for entry in mention.options if entry.can_be_stated and entry.slot not in self._filling.stated]
        is_alone = len(self._line.words) <= 2
        is_word = self._line.at(mention.extent).lower() in COMMON_WORDS
        if (is_word and not is_alone) or self._counted(mention):
            return None
        corrected = [entry for entry in free if entry.slot in self._known and self._corrects]
        if corrected:
            return max(corrected, key=lambda entry: self._likelihood(entry.slot))
        listing = [entry for entry in free if mention.options[entry] in entry.quantities.values()]
        asked = [entry for entry in (*listing, *free) if entry.slot in self._asked]
        if asked:
            return asked[0]
        return listing[0] if len(listing) == 1 and not is_word else None

    def _slot_names(self) -> list[tuple[Extent, list[Entry]]]:
        """Where the line names a slot outside its values. Of two that overlap, the longer is kept."""
        by_name = self._glossary.slots_by_name
        runs = self._line.runs(by_name.__contains__)
        found = [(extent, by_name[key]) for extent, words, key in runs if words[0] != "the"]
        taken = list(self._filling.extents)
        kept = []
        for extent, entries in sorted(found, key=lambda pair: pair[0].start - pair[0].end):
            if not any(map(extent.overlaps, taken)):
                taken.append(extent)
                kept.append((extent, entries))
        return sorted(kept, key=lambda pair: pair[0])

    def _take_name(self, extent: Extent, entries: list[Entry]) -> None:
        domain = self._glossary.domain
        filling = self._filling
        if any(entry.slot in self._spoken_for for entry in entries):
            return
        entry = max(entries, key=lambda one: one.slot in domain.requests)
        slot = entry.slot
        clause = self._line.clause(extent)
        lead = self._line.text[clause.start : extent.start]
        is_indifferent = INDIFFERENCE.search(self._line.at(clause)) or re.search(r"\bany (\w+ of )?$", lead, re.I)
        sentence = self._line.sentence(extent)
        is_short = len(self._line.words) <= _SHORT_LINE
        is_question = _ASKS.search(self._line.at(sentence)) or self._line.at(sentence).endswith("?") or is_short
        is_wish = bool(filling.stated) and not _ASKS.search(self._line.text, sentence.start, extent.start)
        asks_whether = _YES_OR_NO_QUESTION.search(lead) or _CAN_I_THERE.search(self._line.at(sentence))
        if _MOVEMENT.fullmatch(self._line.at(extent)) and not re.search(r"when|what time|^$", lead, re.IGNORECASE):
            return
        if entry.yes_and_no and entry.can_be_stated:
            filling.named[slot] = entry.yes_and_no[not _NEGATION.search(lead)]
        if is_indifferent and not entry.can_be_stated:
            return
        if is_indifferent:
            filling.stated[slot] = DONTCARE
        elif entry.can_be_stated and lead.lower().endswith("same "):
            filling.same[slot] = self._line.words_in(extent.end, clause.end)
        elif entry.yes_and_no and entry.can_be_stated and not asks_whether:
            filling.stated[slot] = filling.named[slot]
        elif slot in domain.details or (entry.can_be_stated and not entry.yes_and_no and (is_wish or not is_question)):
            return
        elif slot in domain.requests or is_question:
            filling.requested.append(slot)
        self._spoken_for.add(slot)
        filling.evidence += 1

    def _take_anywhere(self) -> None:
        if "anywhere" in self._line.words and INDIFFERENCE.search(self._line.text):
            for entry in self._glossary.slots_by_name.get("area", []):
                if entry.can_be_stated:
                    self._filling.stated.setdefault(entry.slot, DONTCARE)

    def _take_same_party(self) -> None:
        counts = [entry.slot for entry in self._glossary.entries if "person" in entry.after]
        if counts and counts[0] not in self._filling.stated and (match := _SAME_PARTY.search(self._line.text)):
            self._filling.same[counts[0]] = self._line.words_in(match.end(), len(self._line.text))

    def _take_short_answer(self) -> None:
        """Such as "I don't mind" and "yes", which are about what the system asked."""
        says_more = bool(self._filling.stated or self._filling.unusable)
        answer = None if says_more or small_talk.is_closing(self._line) else small_talk.yes_or_no(self._line)
        for entry in self._glossary.entries:
            if entry.slot not in self._asked or entry.slot in self._filling.stated:
                continue
            is_optional = entry.slot in self._glossary.domain.constraints and not entry.slot.settings.required
            is_indifferent = INDIFFERENCE.search(self._line.text) or self._line.words[:1] == ["any"]
            if is_indifferent and (is_optional or not says_more):
                self._filling.stated[entry.slot] = DONTCARE
            elif entry.yes_and_no and answer:
                self._filling.stated[entry.slot] = entry.yes_and_no[True]
            elif answer is False and is_optional:
                # "No" to "Do you need parking?" doesn't rule out a hotel that has it.
                self._filling.stated[entry.slot] = DONTCARE
