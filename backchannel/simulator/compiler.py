"""Compiling a checked schema and its cells into the tables that the kernels read, and the layout of its dialogs."""

import numpy as np

from backchannel.data import dialog_acts as da
from backchannel.data.features import Features
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.simulator import values as v
from backchannel.simulator.acts import make_act
from backchannel.simulator.cells import Cells, Values
from backchannel.simulator.goal_tables import slot_mask, store_goals, store_link, store_orderings, wishes_for
from backchannel.simulator.index import IndexBuilder
from backchannel.simulator.state import NO_ROW, NOT_SEARCHED, Dialog, DomainState
from backchannel.simulator.structs import WORD, Memory
from backchannel.simulator.tables import AT_LEAST, AT_MOST, EQUAL, DomainTable, WorldTable

_DIRECTIONS = {"equal": EQUAL, "at_least": AT_LEAST, "at_most": AT_MOST}
_USUAL_ITEMS = 4
"""How many items a user says in a turn, unless so many constraints are required that it would take over two turns."""
_ACTS_A_RECORDED_TURN = 96
_KEYS = np.iinfo(np.int32)


def compile_world(ontology: Ontology, features: Features, cells: Cells, n_rows: list[int]) -> tuple[WorldTable, Memory]:
    """The tables, and a blank dialog."""
    world = WorldTable.new()
    world.reserve("domains", len(ontology.domains))
    _store_acts(world, ontology)
    _store_features(world, features)
    for table, domain in zip(world.domains, ontology.domains, strict=True):
        table.n_rows = n_rows[domain.number]
        _store_domain(table, domain, ontology, cells)
        _store_domain_features(table, features)
        store_goals(table, domain, cells)
        if domain.has_table:
            _store_table(table, domain, cells)
    store_orderings(world, ontology)
    world.reserve("links", len(ontology.schema.links))
    for stored, link in zip(world.links, ontology.schema.links, strict=True):
        store_link(stored, link, ontology, cells)
    return world, _lay_out_dialog(world, ontology)


def _store_acts(world: WorldTable, ontology: Ontology) -> None:
    world.reserve("acts", len(ontology.acts))
    for stored, act in zip(world.acts, ontology.acts, strict=True):
        stored.kind = make_act(act.intent, act.domain, act.slot, v.EMPTY)
        stored.rank = act.rank - 1


def _store_features(world: WorldTable, features: Features) -> None:
    world.any_choice_feature = features.any_choice
    world.not_booking_feature = features.not_booking
    world.closing_feature = features.closing
    world.offered_feature = features.offered
    world.details_complete_feature = features.details_complete
    world.unavailable_feature = features.unavailable
    world.booked_feature = features.booked
    world.store("move_features", [features.moves.get(intent, da.ABSENT) for intent in range(len(da.INTENTS))])


def _store_domain_features(table: DomainTable, features: Features) -> None:
    domain = table.number
    table.opener_feature = features.informs[domain, da.NO_SLOT]
    table.asks_reference_feature = features.asks.get((domain, da.REF), da.ABSENT)
    table.open_reference_feature = features.open.get((domain, da.REF), da.ABSENT)
    table.topic_feature = features.topics[domain]
    table.store("count_features", features.counts[domain])
    for slot, stored in enumerate(table.slots):
        stored.informs_feature = features.informs.get((domain, slot), da.ABSENT)
        stored.asks_feature = features.asks.get((domain, slot), da.ABSENT)
        stored.stated_feature = features.stated.get((domain, slot), da.ABSENT)
        stored.open_feature = features.open.get((domain, slot), da.ABSENT)


def _store_domain(table: DomainTable, domain: Domain, ontology: Ontology, cells: Cells) -> None:
    table.number = domain.number
    table.searchable = slot_mask(domain.constraints)
    table.details = slot_mask(domain.details)
    table.requestable = slot_mask(domain.requests)
    table.attributes = slot_mask(domain.attributes)
    table.ends = slot_mask(domain.ends)
    table.name_slot = domain.naming_slot.number if domain.naming_slot else da.ABSENT
    table.identifier_slot = domain.identifier.number if domain.identifier else da.ABSENT
    table.books_by_inform = domain.settings.books_by_inform
    table.empty_cells_match = ontology.schema.empty_cells_match
    table.items_a_turn = max(_USUAL_ITEMS, (len(domain.required) + _USUAL_ITEMS) // 2)
    table.mention = cells.mentions[domain.number]
    table.reserve("slots", len(domain.slots))
    for stored, slot in zip(table.slots, domain.slots, strict=True):
        alias = domain.find_label(slot.label)
        stored.booking_alias = slot.number if alias is None else alias
        stored.direction = _DIRECTIONS[slot.settings.match]
        stored.store("values", cells.listed.get((domain.number, slot.number), []))
        if slot in domain.ends:
            stored.store("places", [ontology.named(name).number for name in slot.settings.places])


def _store_table(table: DomainTable, domain: Domain, cells: Cells) -> None:
    keys = {slot: _search_keys(domain, slot, cells) for slot in domain.attributes}
    by_importance = sorted(
        domain.constraints, key=lambda slot: (not slot.settings.required, slot.is_ordered, len(np.unique(keys[slot])))
    )
    index = IndexBuilder(table.n_rows, [keys[slot] for slot in by_importance], table.empty_cells_match)
    for slot in domain.attributes:
        stored = table.slots[slot.number]
        column = cells.columns[domain.number, slot.number]
        is_empty = column == v.UNKNOWN
        stored.store("cells", column)
        if slot.is_ordered:
            stored.store("keys", np.where(is_empty, _KEYS.max if table.empty_cells_match else _KEYS.min, keys[slot]))
        if slot in domain.constraints:
            stored.store("wishes", wishes_for(domain, slot, cells))
            index.add_slot(stored.index, stored.direction, keys[slot], is_empty)
    index.finish(table)


def _search_keys(domain: Domain, slot: Slot, cells: Cells) -> Values:
    column = cells.columns[domain.number, slot.number]
    if slot.settings.after and slot in domain.constraints:
        earlier = cells.columns[domain.number, domain.slot(slot.settings.after).number]
        column = np.where(column < earlier, column + v.MINUTES_A_DAY, column)
    return -column if slot.settings.match == "at_most" else column


def _lay_out_dialog(world: WorldTable, ontology: Ontology) -> Memory:
    dialog = Dialog.new()
    dialog.topic = da.GENERAL
    dialog.last_named = da.GENERAL
    dialog.reserve("order", len(ontology.domains))
    world.header.end = dialog.words_so_far()
    dialog.reserve("domains", len(ontology.domains))
    most_ranks = max(act.rank for act in ontology.acts)
    for state, table in zip(dialog.domains, world.domains, strict=True):
        table.state.start = world.header.end + table.number * DomainState.SIZE // WORD
        table.state.end = table.state.start + DomainState.SIZE // WORD
        table.values.start = dialog.words_so_far()
        state.n_matches = NOT_SEARCHED
        state.n_choices = NOT_SEARCHED
        state.booked_row = NO_ROW
        state.first_booked_row = NO_ROW
        state.reserve("matches", most_ranks)
        for values in ("wanted", "active", "belief", "answers", "refused"):
            state.reserve(values, len(table.slots))
        table.values.end = dialog.words_so_far()
    # Only their counts say how much of the lists is in use, so a new episode leaves their room alone.
    n_informs = sum(len(domain.slots) + len(da.PSEUDO_SLOTS) for domain in ontology.domains)
    dialog.said.reserve("room", _ACTS_A_RECORDED_TURN)
    dialog.agenda.reserve("room", n_informs + max(len(domain.requests) for domain in ontology.domains))
    dialog.system_acts.reserve("room", max(len(ontology.acts), _ACTS_A_RECORDED_TURN))
    return dialog.memory()
