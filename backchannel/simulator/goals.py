"""Goals in MultiWOZ's layout, which serves every schema, to and from a dialog's state."""

from collections.abc import Mapping, Sequence
from typing import Any

from backchannel.data import dialog_acts as da
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.errors import InputError
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.bits import bit, mask_of
from backchannel.simulator.lexicon import Lexicon
from backchannel.simulator.lowering import members
from backchannel.simulator.state import GOAL_MET, ONGOING, Dialog, DomainState
from backchannel.simulator.structs import Memory, Span

Parts = Mapping[str, Any]
"""One domain of a goal."""

# What else MultiWOZ's own goals hold.
_NOT_DOMAINS = ("message", "topic")
_NOT_DETAILS = ("invalid", "pre_invalid")
_PARTS = ("info", "reqt", "book", "booked", "fail_info", "fail_book", "fail_info_fail", "fail_book_fail")


def _slot(domain: Domain, part: str, name: Any, allowed: Sequence[Slot]) -> Slot:
    slot = domain.find_slot(str(name))
    if slot is None or slot not in allowed:
        options = ", ".join(slot.name for slot in allowed) or "nothing"
        raise InputError(f"The goal's {domain.name} {part} has {name!r}, but can have: {options}.")
    return slot


def _read_part(lexicon: Lexicon, domain: Domain, parts: Parts, part: str, allowed: Sequence[Slot]) -> dict[int, int]:
    """Values by the numbers of their slots."""
    content = parts.get(part) or {}
    if not isinstance(content, Mapping):
        raise InputError(f"The goal's {domain.name} {part} must map each slot to its value.")
    values = {}
    for name, text in content.items():
        if name not in _NOT_DETAILS or domain.find_slot(name):
            slot = _slot(domain, part, name, allowed).number
            values[slot] = lexicon.encode(str(text), (domain.number, slot))
    return values


def _domains(ontology: Ontology, goal: Any) -> dict[Domain, Parts]:
    if not isinstance(goal, Mapping):
        example = f'{{"{ontology.domains[0].name}": {{"info": {{...}}, "reqt": [...]}}}}'
        raise InputError(f"A goal maps each domain to its parts, as in {example}.")
    domains = {}
    for name, parts in goal.items():
        domain = ontology.find_domain(str(name))
        if not parts or (domain is None and name in _NOT_DOMAINS):
            continue
        if domain is None:
            names = ", ".join(ontology.schema.domains)
            raise InputError(f"The goal has the unknown domain {name!r}. The domains are: {names}.")
        if not isinstance(parts, Mapping) or not set(parts) <= set(_PARTS):
            raise InputError(f"The goal's {name} must be an object whose parts are among: {', '.join(_PARTS)}.")
        domains[domain] = parts
    return domains


def _write_wishes(dialog: Dialog, lexicon: Lexicon, domains: dict[Domain, Parts]) -> None:
    dialog.n_domains = len(domains)
    dialog.in_goal = mask_of(domain.number for domain in domains)
    wants_something = False
    for position, (domain, parts) in enumerate(domains.items()):
        dialog.order[position] = domain.number
        state = dialog.domains[domain.number]
        constraints = _read_part(lexicon, domain, parts, "info", domain.constraints)
        details = _read_part(lexicon, domain, parts, "book", domain.details)
        requests = parts.get("reqt") or []
        if not isinstance(requests, Mapping | list | tuple):
            raise InputError(f"The goal's {domain.name} reqt must list the slots to find out.")
        state.constraints = mask_of(constraints)
        state.details = mask_of(details)
        state.requests = mask_of(_slot(domain, "reqt", name, domain.requests).number for name in requests)
        for slot, value in (constraints | details).items():
            state.wanted[slot] = value
        wants_something |= bool(requests or details)
    if not wants_something:
        raise InputError("The goal neither requests nor books anything. Give a domain a reqt or a book.")


def write_refusal(state: DomainState, lexicon: Lexicon, domain: Domain, parts: Parts) -> None:
    refused = _read_part(lexicon, domain, parts, "fail_book", domain.details)
    state.refused_slots = mask_of(refused)
    for slot, value in refused.items():
        state.refused[slot] = value
        state.active[slot] = value


def playable_goal(batch: Batch, goal: Any, order: Sequence[str] | None = None) -> Memory:
    """A dialog that is about to start on `goal`, or an error that says why no agent could meet it."""
    ontology = batch.world.ontology
    domains = _domains(ontology, goal)
    if order is None:
        ordered = sorted(domains, key=lambda domain: bool(domain.ends))  # a trip runs between places already chosen
    elif sorted(map(str, order)) == sorted(domain.name for domain in domains):
        ordered = [ontology.named(name) for name in order]
    else:
        raise InputError(f"domain_order must name each of the goal's domains once, but is {order!r}.")
    draft = batch.world.blank_dialog.copy()
    dialog = Dialog.at(draft)
    _write_wishes(dialog, batch.lexicon, {domain: domains[domain] for domain in ordered})
    for domain in ordered:
        state = dialog.domains[domain.number]
        _check_wishes(batch, state, domain)
        _write_first_attempts(batch, state, domain, domains[domain])
        _connect_places(ontology, state, domain, ordered)
    return draft


def _connect_places(ontology: Ontology, state: DomainState, domain: Domain, ordered: list[Domain]) -> None:
    possible = {ontology.named(name) for slot in domain.ends for name in slot.settings.places}
    places = [other.number for other in ordered if other in possible]
    if len(places) >= 2:
        state.connects = True
        state.origin = places[0]
        state.destination = places[1]


def _check_wishes(batch: Batch, state: DomainState, domain: Domain) -> None:
    for number in members(state.constraints | state.details):
        slot = domain.slots[number]
        value = state.wanted[number]
        if not (v.is_ordered(value) if slot.is_ordered else value > v.ANY):
            raise InputError(f"The goal's {domain.name} {slot.name} can't be {batch.lexicon.decode(value)!r}.")
    if state.details not in (0, mask_of(slot.number for slot in domain.details)):
        raise InputError(f"The goal's {domain.name} book needs: {', '.join(slot.name for slot in domain.details)}.")
    if domain.has_table and not len(batch.world.find(domain.number, state.wanted.array())):
        raise InputError(f"No {domain.name} in {batch.world.name} matches the goal's info, so no agent could succeed.")


def _can_find_nothing(ontology: Ontology, domain: Domain) -> bool:
    """Whether the system has an act that says so."""
    no_offer = ontology.entry(da.NO_OFFER, domain.number, da.NO_SLOT)
    return max(no_offer, ontology.entry(da.INFORM, domain.number, da.CHOICE)) != da.ABSENT


def _write_first_attempts(batch: Batch, state: DomainState, domain: Domain, parts: Parts) -> None:
    active = state.active.array()
    active[:] = state.wanted.array()
    failing = _read_part(batch.lexicon, domain, parts, "fail_info", domain.constraints)
    if any(active[slot] != value for slot, value in failing.items()):  # many corpus goals just repeat their info
        for slot in domain.constraints:
            active[slot.number] = failing.get(slot.number, v.EMPTY)
        if not _can_find_nothing(batch.world.ontology, domain) or len(batch.world.find(domain.number, active)):
            raise InputError(f"The goal's {domain.name} fail_info must match nothing. Change it, or leave it out.")
        state.has_failing_search = True
    write_refusal(state, batch.lexicon, domain, parts)
    differs = any(active[slot] != state.wanted[slot] for slot in members(state.refused_slots))
    if state.refused_slots and not (state.details and differs):
        raise InputError(f"The goal's {domain.name} fail_book needs a book with other details to fall back on.")


def write_final_goal(batch: Batch, dialog: Dialog, goal: Any, unquote: bool) -> None:
    """Take over a transcript's goal, with the answers and bookings that its user accepted.

    ConvLab-2 puts quotation marks around answers such as "?", to tell them from no answer.
    """
    domains = _domains(batch.world.ontology, goal)
    _write_wishes(dialog, batch.lexicon, domains)
    complete = True
    for domain, parts in domains.items():
        state = dialog.domains[domain.number]
        requests = parts.get("reqt") or {}
        if not isinstance(requests, Mapping):
            raise InputError(f'The final goal\'s {domain.name} reqt must map each slot to its answer or to "?".')
        for name, answer in requests.items():
            if answer in ("?", "", None):
                complete = False
                continue
            slot = _slot(domain, "reqt", name, domain.requests).number
            text = str(answer)
            if unquote and batch.world.is_multiwoz:
                text = text.strip('"')
            state.answers[slot] = encode_answer(batch, domain, slot, text)
            state.answered |= bit(slot)
        state.booking_accepted = parts.get("booked") not in ("?", "", None, False, "no")
        complete &= state.booking_accepted or not state.details
    dialog.ending = GOAL_MET if complete else ONGOING


def encode_answer(batch: Batch, domain: Domain, slot: int, text: str) -> int:
    digits = domain.slots[slot].settings.digits if slot < da.REF else None
    if digits and len(text.strip()) == digits and text.strip().isdecimal() and domain.slots[slot] in domain.requests:
        invented = batch.world.tables.domains[domain.number].slots[slot].values
        if len(invented):
            return invented[0]  # any such number is as good as another
    return batch.lexicon.encode(text, (domain.number, slot))


def describe_goal(batch: Batch, row: int) -> dict[str, dict[str, Any]]:
    """The goal as it stands: `reqt` holds the answers so far, and `fail_info` stays until the user drops it."""
    dialog = batch.dialog(row)
    domains = [batch.world.ontology.domains[dialog.order[position]] for position in range(dialog.n_domains)]
    return {domain.name: _describe_domain(batch.lexicon, domain, dialog.domains[domain.number]) for domain in domains}


def _describe_domain(lexicon: Lexicon, domain: Domain, state: DomainState) -> dict[str, Any]:
    def describe(values: Span[int], slots: int) -> dict[str, str]:
        return {
            domain.slots[slot].name: lexicon.decode(values[slot], (domain.number, slot)) if values[slot] else "?"
            for slot in members(slots)
        }

    parts: dict[str, Any] = {"info": describe(state.wanted, state.constraints)}
    if state.has_failing_search:
        stated = mask_of(slot.number for slot in domain.constraints if state.active[slot.number])
        parts["fail_info"] = describe(state.active, stated)
    if state.requests:
        parts["reqt"] = describe(state.answers, state.requests)
    if state.details:
        parts["book"] = describe(state.wanted, state.details)
    if state.refused_slots:
        parts["fail_book"] = describe(state.refused, state.refused_slots)
    if state.details:
        parts["booked"] = "yes" if state.booking_accepted else "?"
    return parts
