"""What a person may call a domain, its slots and their values. All of it comes from the schema and its tables."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from backchannel.data.ontology import Domain, Slot
from backchannel.data.quantities import Notation
from backchannel.language import thesaurus
from backchannel.language.line import COMMON_WORDS, Line, Run, folded_words, key_of
from backchannel.language.names import words_of
from backchannel.language.wording import NO, YES, wording_of
from backchannel.simulator import values as v
from backchannel.simulator.cells import Values
from backchannel.simulator.world import World

_MOST_INDEXED = 20_000
"""A slot with more values is looked up in the lexicon, which forgives only their case."""
_MOST_CATEGORIES = 30
"""A fact with so few values is one that people may wish for, though they can't search by it."""
_VAGUE_WORDS = {*COMMON_WORDS, "number", "per", "place", "point", "range", "total"} - {"type"}
_GENERIC_ENDING = re.compile(r" (guest ?house|bed and breakfast|b and b|hotel|restaurant|lodge|house)$", re.IGNORECASE)
_SHORTEST_NICKNAME = 5
_BOUND_WORDS = {"after", "before", "by", "earlier", "later", "least", "most", "less", "than"}


@dataclass(eq=False)
class Entry:
    """One slot."""

    slot: Slot
    can_be_stated: bool
    notation: Notation | None
    values: Values
    before: set[str]
    """The keys of words that lead to its value."""
    after: set[str]
    yes_and_no: tuple[str, str] | None = None
    """Its own spellings of no and of yes."""
    quantities: dict[float, str] = field(default_factory=dict)
    """Its values, if it has a notation. Of a large column, only a sample."""
    texts: list[str] = field(default_factory=list)
    """Its values, if they are few words."""


def _keys(phrases: Iterable[str]) -> set[str]:
    return {key_of(folded_words(phrase)) for phrase in phrases} - {""}


def _nicknames(names: list[str]) -> list[tuple[str, str]]:
    """ "Acorn" for "Acorn Guest House"."""
    shortened = _unambiguous([(_GENERIC_ENDING.sub("", name), name) for name in names])
    return [pair for pair in shortened if len(pair[0].removeprefix("the ")) >= _SHORTEST_NICKNAME]


def _initials(names: list[str]) -> list[tuple[str, str]]:
    """ "SF" for "San Francisco"."""
    proper = [name for name in names if name.istitle() and " " in name]
    return _unambiguous([("".join(word[0] for word in name.split()), name) for name in proper])


def _unambiguous(spellings: list[tuple[str, str]]) -> list[tuple[str, str]]:
    counts = Counter(spelling for spelling, _ in spellings)
    return [pair for pair in spellings if counts[pair[0]] == 1]


class Glossary:
    def __init__(self, world: World, domain: Domain) -> None:
        self.domain = domain
        self._world = world
        self._wording = wording_of(world)
        noun = self._wording.noun(domain)
        self._own_words = folded_words(noun)
        thing = re.sub(r"^(an?|the) ", "", self._wording.thing(domain))
        other_names = thesaurus.other_names(self._own_words[-1:])
        self.names = _keys([noun, thing, domain.name, domain.label, *filter(str.isalpha, self._own_words[-1:])])
        self.hints = _keys([*other_names, *self._own_words]) - self.names
        """Words that suggest the domain without naming it."""
        self.entries = [self._entry(slot) for slot in (*domain.attributes, *domain.details)]
        self.slots_by_name = self._slots_by_name()
        self._by_key: dict[str, list[tuple[Entry, str]]] = defaultdict(list)
        self._large: list[Entry] = []
        self.words = {word for phrase in (noun, thing, *other_names) for word in folded_words(phrase)}
        """All that its names, its slots' names and its values are made of."""
        for entry in self.entries:
            self._index(entry)

    def _name_words(self, slot: Slot) -> list[str]:
        noun = self._wording.slot(self.domain, slot).noun
        return folded_words(" ".join([noun, *words_of(slot.name)]))

    def _entry(self, slot: Slot) -> Entry:
        wording = self._wording.slot(self.domain, slot)
        words = self._name_words(slot)
        # "2 days" is no price per day, but "50 a day" is.
        periods = [word for earlier, word in itertools.pairwise(words) if earlier == "per"]
        words = [word for word in words if word not in periods]
        own = [word for word in words if word not in _VAGUE_WORDS and word not in self._own_words]
        before = [*own, *thesaurus.cues_before(words)]
        after = [*own, *thesaurus.cues_after(words), *(f"{per} {period}" for period in periods for per in ("a", "per"))]
        if wording.is_kind:
            before += ["proper", "actual", "real"]
        for phrase in slot.settings.phrases or wording.phrases[:1]:
            lead, _, tail = phrase.replace("(s)", "").partition("{}")
            leads = folded_words(lead)
            is_preposition = len(leads) == 1 and leads[0] not in ("with", "for", "a")
            before += [word for word in leads if is_preposition or word not in {*_VAGUE_WORDS, *_BOUND_WORDS}]
            after += [word for word in folded_words(tail) if word not in {*_VAGUE_WORDS, *_BOUND_WORDS}]
        can_be_stated = slot in self.domain.constraints or slot in self.domain.details
        values = self._wording.values(self.domain, slot)
        entry = Entry(slot, can_be_stated, wording.notation, values, _keys(before), _keys(after))
        if wording.yes_or_no:
            texts = self._wording.texts(self.domain, slot, values)
            no = next((text for text in texts if text.lower() in NO), "no")
            entry.yes_and_no = no, next((text for text in texts if text.lower() in YES), "yes")
        return entry

    def _slots_by_name(self) -> dict[str, list[Entry]]:
        """A slot's whole name outranks another's synonym, and that outranks a word of another's name."""
        whole: dict[str, list[Entry]] = defaultdict(list)
        synonyms: dict[str, list[Entry]] = defaultdict(list)
        parts: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            slot = entry.slot
            words = [word for word in self._name_words(slot) if word not in self._own_words]
            names = [self._wording.slot(self.domain, slot).noun, " ".join(words_of(slot.name))]
            if self._wording.slot(self.domain, slot).is_code:
                names += [f"{self._wording.noun(self.domain)} {code}" for code in ("number", "ID")]
            head = folded_words(re.split(r" (?:per|in) ", names[0])[0])[-1:]  # "price" in "total price per night"
            is_time = entry.notation is not None and entry.notation.kind == "time"  # "When's the tasting?"
            heads = [
                word
                for word in (words if entry.yes_and_no else {*head, *(words[:1] if is_time else ())})
                if word not in _VAGUE_WORDS
            ]
            for table, phrases in ((whole, names), (synonyms, thesaurus.other_names(words)), (parts, heads)):
                for key in _keys(phrases) - COMMON_WORDS.difference(["type", "leave"]) - self.names:
                    table[key].append(entry)
        distinctive = {key: entries for key, entries in parts.items() if len(entries) == 1}
        return distinctive | synonyms | whole

    def _index(self, entry: Entry) -> None:
        slot = entry.slot
        names = self._name_words(slot)
        self.words.update(
            folded_words(" ".join([*names, *thesaurus.other_names(names), *thesaurus.cues_before(names)]))
        )
        self.words.update(folded_words(" ".join(thesaurus.cues_after(names))))
        if entry.yes_and_no:
            return
        if entry.notation:
            sample = entry.values[:: 1 + len(entry.values) // _MOST_INDEXED]
            for text in self._wording.texts(self.domain, slot, sample):
                if (quantity := entry.notation.read(text)) is not None:
                    entry.quantities[quantity] = text
        is_category = len(entry.values) <= _MOST_CATEGORIES
        if not (entry.can_be_stated or slot is self.domain.key or is_category) or slot.is_ordered:
            return
        if len(entry.values) > _MOST_INDEXED:
            self._large.append(entry)
        elif not entry.notation:
            self._index_texts(entry)

    def _index_texts(self, entry: Entry) -> None:
        slot = entry.slot
        texts = self._wording.texts(self.domain, slot, entry.values) + self._places(slot)
        entry.texts = texts if len(texts) <= _MOST_CATEGORIES else []
        for text in texts:
            for spelling in dict.fromkeys([text, re.split(r", | \(", text)[0]]):  # "Portland" for "Portland, OR"
                self.add(spelling, entry, text)
        others = [(spelling, text) for text in entry.texts for spelling in thesaurus.other_spellings(text)]
        others += slot.settings.synonyms.items()
        others += [(written, text) for text, written in slot.settings.written_as.items() if text in texts]
        if slot is self.domain.naming_slot or slot.settings.places:
            others += _nicknames(texts)
        else:
            others += _initials(texts)
        for spelling, text in others:
            if not any(known is entry for known, _ in self._by_key.get(key_of(folded_words(spelling)), [])):
                self.add(spelling, entry, text)

    def _places(self, slot: Slot) -> list[str]:
        """The names of the entities that a trip can start or end at, and "the hotel" for the one that was found."""
        texts = []
        for place in map(self._world.ontology.named, slot.settings.places):
            assert place.naming_slot is not None
            names = self._wording.values(place, place.naming_slot)[:_MOST_INDEXED]
            texts += [*self._wording.texts(place, place.naming_slot, names), f"the {place.noun}"]
        return texts

    def add(self, spelling: str, entry: Entry, text: str) -> None:
        """Take `spelling` for the value `text`."""
        words = folded_words(spelling)
        key = key_of(words)
        if key and (entry, text) not in self._by_key[key]:
            self._by_key[key].append((entry, text))
            self.words.update(words)

    def has_value(self, key: str) -> bool:
        return key in self._by_key

    def possible_values(self, line: Line) -> list[Run]:
        return line.runs(bool if self._large else self._by_key.__contains__)

    def values_called(self, key: str, typed: str) -> dict[Entry, str]:
        """The value that these words are, in each slot that has it. Of two alike, the one that is spelled so wins."""
        alike = self._by_key.get(key, [])
        found = dict(reversed(alike)) | {entry: text for entry, text in alike if text.casefold() == typed.casefold()}
        lexicon = self._world.lexicon
        if self._large and lexicon.knows(typed) and lexicon.special(typed.lower(), (-1, -1)) is None:
            value = lexicon.encode(typed)
            for entry in self._large:
                position = entry.values.searchsorted(value)
                if value > v.ANY and value in entry.values[position : position + 1]:
                    found[entry] = lexicon.decode(value, (self.domain.number, entry.slot.number))
        return {entry: found[entry] for entry in self.entries if entry in found}
