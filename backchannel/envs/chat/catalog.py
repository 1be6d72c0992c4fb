"""One domain's entities, as the tools give them out and the user reads about them."""

import functools

import numpy as np

from backchannel.data.ontology import Domain, Slot
from backchannel.data.quantities import CLOCK, clock_text
from backchannel.language.reading.passages import Reader
from backchannel.language.reading.phrasebook import Phrasebook
from backchannel.language.times import read_time
from backchannel.language.wording import wording_of
from backchannel.simulator import values as v
from backchannel.simulator.bits import mask_of
from backchannel.simulator.lexicon import Lexicon
from backchannel.simulator.world import World

Cells = tuple[int, ...]
"""A value for each slot of a domain."""

_REMEMBERED = 1 << 12
_GAPS = ("unknown", "(unknown)", "n/a")
_WILDCARDS = ("", "any", "all", "dontcare", "dont care", "don't care", "no preference", "none", "null", "n/a", "*")


class Catalog:
    """Threads share it."""

    def __init__(self, world: World, domain: Domain) -> None:
        self.domain = domain
        self.n_rows = world.n_rows(domain.number)
        self.wording = wording_of(world)
        self.noun = self.wording.noun(domain)
        self.book = Phrasebook(self.wording, domain)
        self.reader = Reader(self.book)
        self._world = world
        attributes = domain.attributes if domain.has_table else ()
        self._columns = {slot.number: world.column(domain.number, slot.number).data for slot in attributes}
        self.facts_of_entities = mask_of(self._columns)
        self.searchable = mask_of(slot.number for slot in domain.constraints)
        self.ends = mask_of(slot.number for slot in domain.ends)
        places = {place for slot in domain.ends for place in slot.settings.places}
        self.unnamed_places = {f"the {world.ontology.named(place).noun}" for place in places}
        """Such as "the hotel", for which an agent may put any name."""
        self.proper_names = 1 << domain.naming_slot.number if domain.naming_slot else 0
        self._name_first = sorted(attributes, key=lambda slot: slot is not self.book.name_slot)
        remember = functools.lru_cache(_REMEMBERED)
        self.text = remember(self._text)
        self.cells = remember(self._cells)
        self.facts = remember(self._facts)
        self.gaps = remember(self._gaps)
        self.rows_with = remember(self._rows_with)
        self.find = remember(self._find)
        self.known_value = remember(self._known_value)

    def _cells(self, row: int) -> Cells:
        cells = [v.EMPTY] * len(self.domain.slots)
        for slot, column in self._columns.items():
            cells[slot] = column[row]
        return tuple(cells)

    def _facts(self, row: int) -> dict[str, str]:
        """A search result, with the entity's name first."""
        cells = self.cells(row)
        return {slot.name: self.text(slot.number, cells[slot.number]) for slot in self._name_first}

    def _gaps(self, row: int) -> int:
        """The slots whose values the table lacks, or says that it does."""
        cells = self.cells(row)
        return mask_of(slot for slot in self._columns if self.text(slot, cells[slot]).casefold() in _GAPS)

    def _rows_with(self, slot: int, value: int) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.asarray(self._columns[slot]) == value).tolist())

    def _find(self, wanted: Cells, most: int) -> tuple[int, tuple[int, ...]]:
        """How many rows match, and the first of them."""
        rows = self._world.find(self.domain.number, np.array(wanted, np.int32))
        return len(rows), tuple(rows[:most].tolist())

    def _text(self, slot: int, value: int) -> str:
        return self._world.lexicon.decode(value, (self.domain.number, slot))

    def slot_noun(self, slot: int) -> str:
        return self.wording.slot(self.domain, self.domain.slots[slot]).noun

    def name(self, row: int) -> str | None:
        """What a sentence calls the entity, if entities have names."""
        slot = self.book.name_slot
        if slot is None:
            return None
        words = self.wording.slot(self.domain, slot)
        name = words.write(self.text(slot.number, self.cells(row)[slot.number]))
        return f"{self.noun} {name}" if words.is_code or slot is self.domain.identifier else name

    def _known_value(self, slot: Slot, text: str) -> int | None:
        """The value of an argument, in any usual spelling. EMPTY leaves the slot open; None is none of ours."""
        lexicon = self._world.lexicon
        place = self.domain.number, slot.number
        if place in lexicon.slots and lexicon.normalise(text) in lexicon.slots[place].literals:
            return lexicon.encode(text, place)
        if text.casefold() in _WILDCARDS:
            return v.EMPTY
        if slot.is_ordered:
            return self._bound(slot, text, lexicon.fork())
        exact = lexicon.fork().encode(text, place)
        return self.book.read(slot, text, exact)

    def _bound(self, slot: Slot, text: str, lexicon: Lexicon) -> int | None:
        place = self.domain.number, slot.number
        notation = lexicon.slots[place].notation
        if notation is CLOCK and (minutes := read_time(text)) is not None:
            text = clock_text(minutes)
        value = lexicon.encode(text, place)
        if not v.is_ordered(value):
            value = self.book.read(slot, text, value) or v.EMPTY
        return value if v.is_ordered(value) else None
