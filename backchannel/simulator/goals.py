"""Goals in MultiWOZ's layout, to and from the simulator's records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from backchannel.data import ontology as o
from backchannel.errors import InputError
from backchannel.simulator import state
from backchannel.simulator import values as v
from backchannel.simulator.batch import Batch
from backchannel.simulator.bits import DETAILS, REQUESTABLE, SEARCHABLE
from backchannel.simulator.formats import fitting_slots
from backchannel.simulator.state import Array, Record

_NOT_DOMAINS = ("message", "topic")
_NOT_DETAILS = ("invalid", "pre_invalid")
_PARTS = ("info", "reqt", "book", "booked", "fail_info", "fail_book", "fail_info_fail", "fail_book_fail")


def _slot(domain: int, part: str, name: Any, allowed: Array) -> int:
    slot = o.FIELD_IDS.get(str(name).strip().lower())
    if slot is None or not allowed[domain] >> slot & 1:
        options = ", ".join(o.FIELDS[slot] for slot in o.slots_in(allowed[domain])) or "nothing"
        raise InputError(f"The goal's {o.DOMAINS[domain]} {part} has {name!r}, but can have: {options}.")
    return slot


def _read_part(lexicon: v.Lexicon, domain: int, parts: Mapping[str, Any], part: str, allowed: Array) -> dict[int, int]:
    content = parts.get(part) or {}
    if not isinstance(content, Mapping):
        raise InputError(f"The goal's {o.DOMAINS[domain]} {part} must map each slot to its value.")
    pairs = ((name, text) for name, text in content.items() if name not in _NOT_DETAILS)
    return {_slot(domain, part, name, allowed): lexicon.encode(str(text)) for name, text in pairs}


def _domains(goal: Any) -> dict[int, Mapping[str, Any]]:
    if not isinstance(goal, Mapping):
        raise InputError('A goal maps each domain to its parts, as in {"hotel": {"info": {...}, "reqt": [...]}}.')
    domains = {}
    for name, parts in goal.items():
        if name in _NOT_DOMAINS or not parts:
            continue
        if str(name).lower() not in o.DOMAINS:
            raise InputError(f"The goal has the unknown domain {name!r}. The domains are: {', '.join(o.DOMAINS)}.")
        if not isinstance(parts, Mapping) or not set(parts) <= set(_PARTS):
            raise InputError(f"The goal's {name} must be an object whose parts are among: {', '.join(_PARTS)}.")
        domains[o.DOMAINS.index(name.lower())] = parts
    return domains


def _write_wishes(dialog: Record, lexicon: v.Lexicon, domains: dict[int, Mapping[str, Any]]) -> None:
    dialog["n_domains"], dialog["order"][: len(domains)] = len(domains), list(domains)
    dialog["in_goal"] = o.slot_mask(domains)
    for domain, parts in domains.items():
        for part, allowed, mask in (("info", SEARCHABLE, "constraints"), ("book", DETAILS, "details")):
            wishes = _read_part(lexicon, domain, parts, part, allowed)
            dialog[mask][domain] = o.slot_mask(wishes)
            for slot, value in wishes.items():
                dialog["wanted"][domain, slot] = value
        requests = parts.get("reqt") or []
        if not isinstance(requests, Mapping | list | tuple):
            raise InputError(f"The goal's {o.DOMAINS[domain]} reqt must list the slots to find out.")
        dialog["requests"][domain] = o.slot_mask(_slot(domain, "reqt", name, REQUESTABLE) for name in requests)
    if not (dialog["requests"].any() or dialog["details"].any()):
        raise InputError("The goal neither requests nor books anything. Give a domain a reqt or a book.")


def write_refusal(dialog: Record, lexicon: v.Lexicon, domain: int, parts: Mapping[str, Any]) -> None:
    refused = _read_part(lexicon, domain, parts, "fail_book", DETAILS)
    dialog["refused_slots"][domain] = o.slot_mask(refused)
    for slot, value in refused.items():
        dialog["refused"][domain, slot] = dialog["active"][domain, slot] = value


def playable_goal(batch: Batch, goal: Any, order: Sequence[str] | None = None) -> Array:
    """A record that starts a dialog on `goal`, or an error that says why no agent could meet it."""
    domains = _domains(goal)
    if order is not None:
        if sorted(map(str, order)) != sorted(o.DOMAINS[domain] for domain in domains):
            raise InputError(f"domain_order must name each of the goal's domains once, but is {order!r}.")
        domains = {domain: domains[domain] for domain in map(o.DOMAINS.index, order)}
    elif o.TAXI in domains:
        domains[o.TAXI] = domains.pop(o.TAXI)  # a taxi runs between places that the user has already chosen
    draft = state.blank_dialogs(1)
    dialog = draft[0]
    _write_wishes(dialog, batch.lexicon, domains)
    dialog["active"] = dialog["wanted"]
    for domain, parts in domains.items():
        _check_wishes(batch, dialog, domain)
        _write_first_attempts(batch, dialog, domain, parts)
    places = [domain for domain in domains if domain in o.PLACES]
    if len(places) >= 2:
        dialog["taxi_ends"] = places[:2]
    return draft


def _check_wishes(batch: Batch, dialog: Record, domain: int) -> None:
    name, wanted = o.DOMAINS[domain], dialog["wanted"][domain]
    for slot in o.slots_in(dialog["constraints"][domain] | dialog["details"][domain]):
        if not (v.is_time(wanted[slot]) if slot in (o.LEAVE, o.ARRIVE) else wanted[slot] > v.ANY):
            raise InputError(f"The goal's {name} {o.FIELDS[slot]} can't be {batch.lexicon.decode(wanted[slot])!r}.")
    if dialog["details"][domain] not in (0, DETAILS[domain]):
        raise InputError(f"The goal's {name} book needs: {', '.join(o.FIELDS[s] for s in o.DETAIL_SLOTS[domain])}.")
    if domain != o.TAXI and not len(batch.world.find(domain, wanted)):
        raise InputError(f"No {name} in {batch.world.name} matches the goal's info, so no agent could succeed.")


def _write_first_attempts(batch: Batch, dialog: Record, domain: int, parts: Mapping[str, Any]) -> None:
    name, active = o.DOMAINS[domain], dialog["active"][domain]
    failing = _read_part(batch.lexicon, domain, parts, "fail_info", SEARCHABLE)
    if any(active[slot] != value for slot, value in failing.items()):  # many corpus goals just repeat their info
        active[list(o.SEARCH_SLOTS[domain])] = [failing.get(slot, v.EMPTY) for slot in o.SEARCH_SLOTS[domain]]
        if domain in (o.TAXI, o.HOSPITAL) or len(batch.world.find(domain, active)):
            raise InputError(f"The goal's {name} fail_info must match nothing. Change it, or leave it out.")
        dialog["failing_search"] |= 1 << domain
    write_refusal(dialog, batch.lexicon, domain, parts)
    refused = o.slots_in(dialog["refused_slots"][domain])
    if refused and (not dialog["details"][domain] or (active[refused] == dialog["wanted"][domain, refused]).all()):
        raise InputError(f"The goal's {name} fail_book needs a book with other details to fall back on.")


def write_final_goal(batch: Batch, dialog: Record, goal: Any, unquote: bool) -> None:
    """Take over a transcript's goal, with the answers and bookings that its user accepted.

    ConvLab-2 puts quotation marks around answers such as "?", to tell them from no answer.
    """
    domains = _domains(goal)
    _write_wishes(dialog, batch.lexicon, domains)
    complete = True
    for domain, parts in domains.items():
        requests = parts.get("reqt") or {}
        if not isinstance(requests, Mapping):
            raise InputError(f'The final goal\'s {o.DOMAINS[domain]} reqt must map each slot to its answer or to "?".')
        for name, answer in requests.items():
            if answer in ("?", "", None):
                complete = False
                continue
            slot, text = _slot(domain, "reqt", name, REQUESTABLE), str(answer).strip('"' if unquote else "")
            dialog["answers"][domain, slot] = encode_answer(batch, domain, slot, text)
            dialog["answered"][domain] |= 1 << slot
        booked = parts.get("booked") not in ("?", "", None, False, "no")
        dialog["accepted_bookings"] |= booked << domain
        complete &= booked or not dialog["details"][domain]
    dialog["ending"] = state.GOAL_MET if complete else state.ONGOING


def encode_answer(batch: Batch, domain: int, slot: int, text: str) -> int:
    if (domain, slot) == (o.TAXI, o.PHONE) and fitting_slots(text) >> o.PHONE & 1:
        return int(batch.world.record["first_taxi_phone"][0])  # any eleven digits are as good as any others
    return batch.lexicon.encode(text)


def describe_goal(batch: Batch, row: int) -> dict[str, dict[str, Any]]:
    """The goal as it stands: `reqt` holds the answers so far, and `fail_info` stays until the user drops it."""
    dialog, decode = batch.dialogs[row], batch.lexicon.decode
    goal: dict[str, dict[str, Any]] = {}
    for domain in dialog["order"][: dialog["n_domains"]].tolist():
        failing = SEARCHABLE[domain] * (dialog["failing_search"] >> domain & 1)
        sources = {
            "info": ("wanted", dialog["constraints"][domain]),
            "fail_info": ("active", failing & o.slot_mask(np.flatnonzero(dialog["active"][domain]).tolist())),
            "reqt": ("answers", dialog["requests"][domain]),
            "book": ("wanted", dialog["details"][domain]),
            "fail_book": ("refused", dialog["refused_slots"][domain]),
        }
        parts: dict[str, Any] = {
            part: {o.FIELDS[slot]: decode(int(dialog[table][domain, slot]) or v.ASKED) for slot in o.slots_in(mask)}
            for part, (table, mask) in sources.items()
            if mask or part == "info"
        }
        if "book" in parts:
            parts["booked"] = "yes" if dialog["accepted_bookings"] >> domain & 1 else "?"
        goal[o.DOMAINS[domain]] = parts
    return goal
