"""Compiling what the goal sampler reads, with the defaults for all that a schema leaves unsaid."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from backchannel.data import quantities as q
from backchannel.data.dialog_acts import ABSENT
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.data.schema import Link as LinkSettings
from backchannel.data.schema import names_in
from backchannel.data.schema_checks import LOWEST_REQUEST_RATE
from backchannel.simulator import values as v
from backchannel.simulator.bits import bit, mask_of
from backchannel.simulator.cells import Cells, Values, rows_for_goals
from backchannel.simulator.lexicon import SlotWords
from backchannel.simulator.streams import unit_draws
from backchannel.simulator.tables import LOTS, DomainTable, Link, WorldTable

_SHARES_BY_LENGTH = (0.35, 0.49, 0.16)
"""Of goals with one, two and three domains, as in MultiWOZ."""
_USUAL_CONSTRAINTS = 2.5
_USUAL_REQUESTS = 1.5
_HIGHEST_DEFAULT_RATE = 0.5
_KEY_ALONE_RATE = 0.2
"""A user who knows the entity's name says nothing else of it."""


def slot_mask(slots: Collection[Slot]) -> int:
    return mask_of(slot.number for slot in slots)


def _lots(weights: Collection[float]) -> NDArray[np.intp]:
    """Each option's index, repeated in proportion to its weight."""
    bounds = np.cumsum(list(weights)) / sum(weights)
    return np.searchsorted(bounds, (np.arange(LOTS) + 0.5) / LOTS)


def _fixed_draws(counter: int) -> NDArray[np.float64]:
    """A uniform number for each lot, the same on every machine."""
    return unit_draws(np.arange(LOTS, dtype=np.uint64), counter)


def store_orderings(world: WorldTable, ontology: Ontology) -> None:
    given = ontology.schema.orderings
    if given:
        orderings = [[ontology.named(name).number for name in names_in(names)] for names in given]
        world.store("ordering_lots", _lots(given.values()))
    else:
        counts = Counter(_default_orderings(ontology))
        orderings = [list(ordering) for ordering in counts]
        world.store("ordering_lots", _lots(counts.values()))
    world.reserve("orderings", len(orderings))
    for stored, ordering in zip(world.orderings, orderings, strict=True):
        stored.store("domains", ordering)


def _default_orderings(ontology: Ontology) -> Iterator[tuple[int, ...]]:
    """Different domains by their weights, with any trip last."""
    domains = ontology.domains
    lengths = _lots(_SHARES_BY_LENGTH[: len(domains)]) + 1
    waits = [-np.log1p(-_fixed_draws(domain.number)) / domain.settings.goals.weight for domain in domains]
    for length, drawn in zip(lengths.tolist(), np.argsort(waits, axis=0).T[:, :3].tolist(), strict=True):
        yield tuple(sorted(drawn[:length], key=lambda number: bool(domains[number].ends)))


def store_goals(table: DomainTable, domain: Domain, cells: Cells) -> None:
    settings = domain.settings.goals
    goals = table.goals
    for slot, rate in _request_rates(domain).items():
        table.slots[slot.number].request_rate = rate
        goals.requested |= bit(slot.number)
    if settings.combinations:
        combinations = [slot_mask([*map(domain.slot, names_in(names))]) for names in settings.combinations]
        goals.store("combinations", np.array(combinations, np.uint64))
        goals.store("combination_lots", _lots(settings.combinations.values()))
    else:
        distinct, lots = np.unique(_default_combinations(domain, goals.requested), return_inverse=True)
        goals.store("combinations", distinct)
        goals.store("combination_lots", lots)
    goals.store("rows", rows_for_goals(domain, table.n_rows, cells))
    goals.redrawn = slot_mask([slot for slot in domain.constraints if slot.settings.after])
    goals.store("detail_order", [domain.slot(name).number for name in domain.settings.booking])
    goals.booking_rate = settings.booking_rate if domain.details else 0
    goals.failure_rate = settings.failure_rate if domain.has_table else 0
    goals.refusal_rate = settings.refusal_rate
    if settings.refusal_rate:
        _store_refusals(table, domain, cells)


def _request_rates(domain: Domain) -> dict[Slot, float]:
    """With no table, there is nothing but its requests to tell of the entity, so users want them all."""
    usual = min(_HIGHEST_DEFAULT_RATE, _USUAL_REQUESTS / max(len(domain.requests), 1)) if domain.has_table else 1
    given = {domain.slot(name): rate for name, rate in domain.settings.goals.requests.items()}
    rates = dict.fromkeys(domain.requests, usual) | given
    return {slot: rate for slot, rate in rates.items() if rate >= LOWEST_REQUEST_RATE}


def _default_combinations(domain: Domain, requested: int) -> NDArray[np.uint64]:
    """For each lot, the required constraints and some of the others."""
    given = {domain.slot(name): rate for name, rate in domain.settings.goals.constraints.items()}
    optional = [slot for slot in domain.constraints if not slot.settings.required]
    key = domain.key if domain.key in optional and len(optional) > 1 else None
    others = [slot for slot in optional if slot is not key]
    usual = min(_HIGHEST_DEFAULT_RATE, _USUAL_CONSTRAINTS / max(len(others), 1))
    chosen = np.zeros(LOTS, np.uint64)
    for slot in others:
        chosen[_fixed_draws(slot.number) < given.get(slot, usual)] |= np.uint64(bit(slot.number))
    if key:
        chosen[_fixed_draws(key.number) < given.get(key, _KEY_ALONE_RATE)] = bit(key.number)
    possible = np.array([bit(slot.number) for slot in others if given.get(slot, usual)], np.uint64)
    if not domain.required and len(possible):  # a user who can say what it wants says something
        chosen = np.where(chosen == 0, possible[np.arange(LOTS) % len(possible)], chosen)
    required = np.uint64(slot_mask(domain.required))
    if not domain.details:  # something must be left to ask for
        askable = np.uint64(requested) & ~required
        chosen[askable & ~chosen == 0] &= ~askable
    return chosen | required


def _store_refusals(table: DomainTable, domain: Domain, cells: Cells) -> None:
    given = domain.settings.goals.refusals
    if given:
        slots = [domain.slot(refusal.slot) for refusal in given]
        shifted = [_shift(domain, slot, refusal.shift, cells) for slot, refusal in zip(slots, given, strict=True)]
        chances = [0.5] * (len(given) - 1) + [1.0]
    else:  # any detail alike, at the next of its values
        slots = [slot for slot in domain.details if len(cells.listed[domain.number, slot.number]) > 1]
        shifted = [np.roll(cells.listed[domain.number, slot.number], -1) for slot in slots]
        chances = [1 / n_left for n_left in range(len(slots), 0, -1)]
    table.goals.reserve("refusals", len(slots))
    for stored, slot, values, chance in zip(table.goals.refusals, slots, shifted, chances, strict=True):
        stored.slot = slot.number
        stored.chance = chance
        stored.store("shifted", values)


def _shift(domain: Domain, slot: Slot, shift: int, cells: Cells) -> Values:
    values = cells.listed[domain.number, slot.number]
    for first, end in ((v.FIRST_TIME, v.FIRST_STRING), (v.FIRST_NUMBER, v.FIRST_REFERENCE)):
        ends = (int(values.min()), int(values.max()))
        if all(first <= value < end and first <= value + shift < end for value in ends):
            return values + shift
    return np.roll(values, -shift % len(values))


def wishes_for(domain: Domain, slot: Slot, cells: Cells) -> Values:
    """For each row, what a user who wants it asks for. People name round times, and none after midnight."""
    column = cells.columns[domain.number, slot.number]
    if cells.lexicon.slots.get((domain.number, slot.number), SlotWords()).notation is not q.CLOCK:
        return column
    step = slot.settings.round_to or 1
    minutes = column - v.FIRST_TIME
    rounded = minutes + -minutes % step if slot.settings.match == "at_most" else minutes - minutes % step
    is_askable = (column != v.UNKNOWN) & (rounded < 2 * v.MINUTES_A_DAY if step > 1 else True)
    if slot.settings.after:
        earlier = cells.columns[domain.number, domain.slot(slot.settings.after).number]
        is_askable &= (earlier <= column) & (rounded < v.MINUTES_A_DAY)
    return np.where(is_askable, v.FIRST_TIME + rounded, v.UNKNOWN).astype(np.int32)


def store_link(stored: Link, link: LinkSettings, ontology: Ontology, cells: Cells) -> None:
    (source, source_slot), (target, target_slot) = filter(None, map(ontology.find_slot, (link.source, link.target)))
    stored.source = source.number
    stored.source_slot = source_slot.number
    stored.target = target.number
    stored.target_slot = target_slot.number
    stored.chance = link.chance
    stored.adjacent = link.adjacent
    stored.replaces = link.replaces
    stored.plus_slot = ABSENT
    if link.plus:
        column = cells.columns[target.number, target.slot(link.plus.is_commonest).number]
        stored.plus_slot = source.slot(link.plus.slot).number
        stored.when_slot = target.slot(link.plus.when).number
        stored.when_value = Counter(column.tolist()).most_common(1)[0][0]
