"""A schema's texts as values: the cells of its tables and the values that it lists, with what is wrong in them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backchannel.data import quantities as q
from backchannel.data.entities import Column, Table
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.data.problems import Problems
from backchannel.simulator import values as v
from backchannel.simulator.lexicon import Lexicon, Place, SlotWords

Values = NDArray[np.int32]

_ROWS_NAMED = 20
"""Of the rows that have one problem in one column."""


@dataclass(frozen=True)
class Cells:
    lexicon: Lexicon
    columns: dict[Place, Values]
    """By row."""
    listed: dict[Place, Values]
    """The different values of each slot that is no column."""
    mentions: list[int]
    """For each domain, a value such as "the hotel"."""


@dataclass
class _Source:
    """The texts of one slot."""

    domain: Domain
    slot: Slot
    table: Table | None
    codes: Values
    texts: list[str]
    """Without those that say that the value is missing."""
    text_codes: list[int]
    words: SlotWords
    quantities: NDArray[np.float64] | None = None


def encode_cells(ontology: Ontology, tables: Mapping[int, Table], problems: Problems) -> Cells:
    schema = ontology.schema
    # Listed values come first, so that a column that shares them has the schema's spelling under `one_spelling`.
    sources = sorted(_sources(ontology, tables), key=lambda source: source.table is not None)
    for source in sources:
        if source.slot.is_ordered and source.texts:
            _read_quantities(source, problems)
    scaled = [source.quantities for source in sources if source.quantities is not None and source.words.on_scale]
    lexicon = Lexicon(schema.same_values, schema.one_spelling, np.unique(np.concatenate([np.empty(0), *scaled])))
    mentions = [
        lexicon.add(f"the {domain.noun}", SlotWords()) if _is_place(ontology, domain) else v.DONTCARE
        for domain in ontology.domains
    ]
    cells = Cells(lexicon, {}, {}, mentions)
    for source in sources:
        place = source.domain.number, source.slot.number
        lexicon.slots[place] = source.words
        values = _encode(source, lexicon, keep_spelling=not schema.one_spelling)
        if source.table:
            cells.columns[place] = values
        else:
            cells.listed[place] = np.array(list(dict.fromkeys(values.tolist())), np.int32)
    for number, table in tables.items():
        _check_rows(ontology.domains[number], table, cells, problems)
    _check_links(ontology, lexicon, problems)
    return cells


def _is_place(ontology: Ontology, domain: Domain) -> bool:
    ends = (slot for other in ontology.domains for slot in other.ends)
    return any(ontology.find_domain(name) is domain for slot in ends for name in slot.settings.places)


def _sources(ontology: Ontology, tables: Mapping[int, Table]) -> Iterator[_Source]:
    missing = {"", *(text.strip().casefold() for text in ontology.schema.missing)}
    for domain in ontology.domains:
        for slot in domain.details if domain.has_table else (*domain.attributes, *domain.details):
            texts = q.listed_values(slot.settings)
            codes = np.arange(len(texts), dtype=np.int32)
            yield _Source(domain, slot, None, codes, texts, codes.tolist(), SlotWords())
        table = tables.get(domain.number)
        columns: dict[int, Column] = table.columns if table else {}
        for number, column in columns.items():
            stripped = [text.strip() for text in column.texts]
            given = [code for code, text in enumerate(stripped) if text.casefold() not in missing]
            texts = [stripped[code] for code in given]
            yield _Source(domain, domain.slots[number], table, column.codes, texts, given, SlotWords())


def _report(source: _Source, faulty: list[int], cause: str, remedy: str, problems: Problems) -> None:
    """`faulty` are positions in `source.texts`."""
    named = faulty[:_ROWS_NAMED]
    if source.table is None:
        places = [f"{problems.schema_file}, domains.{source.domain.name}.{source.slot.name}"] * len(named)
    else:
        rows = [int(np.argmax(source.codes == source.text_codes[position])) for position in named]
        places = [f"{where}, column {source.slot.name}" for where in source.table.locate(rows)]
    for where, position in zip(places, named, strict=True):
        more = f", nor are {len(faulty) - len(named):,} more" if position == named[-1] and faulty != named else ""
        problems.add(where, f"{source.texts[position]!r} {cause}{more}", remedy)


def _read_quantities(source: _Source, problems: Problems) -> None:
    reading = q.read_column(source.texts)
    if reading.faults:
        _report(source, list(reading.faults), reading.cause, reading.remedy, problems)
    source.quantities = np.nan_to_num(reading.quantities)
    source.words.notation = reading.notation
    source.words.on_scale = reading.notation is not q.CLOCK or bool((source.quantities % 1).any())


def _encode(source: _Source, lexicon: Lexicon, keep_spelling: bool) -> Values:
    if source.quantities is None:
        values = [lexicon.add(text, source.words) for text in source.texts]
    elif source.words.on_scale:
        values = lexicon.add_quantities(source.texts, source.quantities).tolist()
    else:
        values = (v.FIRST_TIME + source.quantities).astype(np.int32).tolist()
    if keep_spelling:
        first_spellings = dict(zip(reversed(values), reversed(source.texts), strict=True))
        source.words.spellings = {
            value: text for value, text in first_spellings.items() if text != lexicon.decode(value)
        }
    by_code = np.full(source.codes.max(initial=0) + 1, v.UNKNOWN, np.int32)
    by_code[source.text_codes] = values
    return by_code[source.codes]


def rows_for_goals(domain: Domain, n_rows: int, cells: Cells) -> NDArray[np.intp]:
    """Those that have every required constraint."""
    complete = np.ones(n_rows, bool)
    for slot in domain.required:
        complete &= cells.columns.get((domain.number, slot.number), v.FIRST_TIME) != v.UNKNOWN
    return np.flatnonzero(complete)


def _check_rows(domain: Domain, table: Table, cells: Cells, problems: Problems) -> None:
    if not len(rows_for_goals(domain, table.n_rows, cells)):
        required = ", ".join(slot.name for slot in domain.required)
        problems.add(
            table.name, f"no row has all of {required}, so no goal can be met", "Fill them in, or require fewer"
        )
    for slot in domain.constraints:
        timed = [slot, domain.find_slot(slot.settings.after or slot.name)]
        words = [cells.lexicon.slots.get((domain.number, other.number)) for other in timed if other]
        is_clock = all(one is None or (one.notation is q.CLOCK and not one.on_scale) for one in words)
        if (slot.settings.round_to or slot.settings.after) and not is_clock:
            key = f"domains.{domain.name}.constraints.{slot.name}"
            problems.at_key(key, "round_to and after are for ordered clock times", "Add match:, or leave them out")


def check_keys(domain: Domain, table: Table, cells: Cells, problems: Problems) -> None:
    """Each entity has a key of its own."""
    if domain.key is None or domain.key.number not in table.columns:
        return
    place = domain.number, domain.key.number
    keys = cells.columns[place]
    is_faulty = np.ones(len(keys), bool)
    is_faulty[np.unique(keys, return_index=True)[1]] = False
    faulty = np.flatnonzero(is_faulty | (keys == v.UNKNOWN)).tolist()
    named = faulty[:_ROWS_NAMED]
    for row, where in zip(named, table.locate(named) if named else [], strict=True):
        is_empty = keys[row] == v.UNKNOWN
        cause = "the key is empty" if is_empty else f"{cells.lexicon.decode(int(keys[row]), place)!r} is repeated"
        if row == named[-1] and faulty != named:
            cause += f", and {len(faulty) - len(named):,} more rows have no key of their own"
        problems.add(f"{where}, column {domain.key.name}", cause, "Give each row its own key, or leave key: out")


def _check_links(ontology: Ontology, lexicon: Lexicon, problems: Problems) -> None:
    for position, link in enumerate(ontology.schema.links):
        ends = filter(None, map(ontology.find_slot, (link.source, link.target)))
        words = [lexicon.slots.get((domain.number, slot.number), SlotWords()) for domain, slot in ends]
        if len({one.notation.kind if one.notation and one.on_scale else None for one in words}) > 1:
            cause = "only one of its slots has ordered dates or numbers"
            problems.at_key(f"links.{position}", cause, "Give both a match:, or neither")
