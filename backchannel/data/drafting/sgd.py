"""The services of the Schema-Guided Dialogue corpus (Rastogi et al. 2020) as domains."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from backchannel.data.drafting.dialogs import SourceAct, SourceDialog, SourceTurn
from backchannel.data.drafting.draft import DomainDraft, Entity, noun_for, ontology_of, sorted_values
from backchannel.data.drafting.json_files import decode, read_bytes
from backchannel.errors import InputError, require_known

_LAYOUT = "Schema-Guided Dialogue"
_SPLITS = ("train", "dev", "test")
_CHOSEN_RATE = 0.1
"""Of goals that name what SGD's users mostly choose from the offers, such as a restaurant or a bus's time."""
_NAMING_SLOT = re.compile(r"(?<!station)(?<!airport)_name$|title$|^track$")

_logger = logging.getLogger(__name__)


class _Slot(msgspec.Struct):
    name: str
    is_categorical: bool = False
    possible_values: list[str] = []

    @property
    def is_count(self) -> bool:
        return self.is_categorical and all(value.isdigit() for value in self.possible_values)


class _Intent(msgspec.Struct):
    name: str
    is_transactional: bool
    required_slots: list[str] = []
    optional_slots: dict[str, str] = {}
    result_slots: list[str] = []


class _Service(msgspec.Struct):
    service_name: str
    slots: list[_Slot]
    intents: list[_Intent]
    description: str = ""


class _Action(msgspec.Struct):
    act: str
    slot: str = ""
    values: list[str] = []
    canonical_values: list[str] = []


class _Call(msgspec.Struct):
    method: str
    parameters: dict[str, str] = {}


class _Frame(msgspec.Struct):
    service: str
    actions: list[_Action] = []
    service_call: _Call | None = None
    service_results: list[dict[str, str]] = []


class _Turn(msgspec.Struct):
    speaker: str
    frames: list[_Frame]
    utterance: str = ""


class _Dialog(msgspec.Struct):
    dialogue_id: str
    turns: list[_Turn]


@dataclass
class _Usage:
    """What the dialogs show of one service."""

    service: _Service
    found: list[Entity] = field(default_factory=list)
    """The results of searches."""
    booked: list[Entity] = field(default_factory=list)
    """The parameters and results of transactions."""
    requested: set[str] = field(default_factory=set)

    def is_transaction(self, call: _Call) -> bool:
        return any(intent.is_transactional and intent.name == call.method for intent in self.service.intents)

    def note(self, frame: _Frame, by_user: bool) -> None:
        if by_user:
            self.requested.update(action.slot for action in frame.actions if action.act == "REQUEST")
        if frame.service_call and self.is_transaction(frame.service_call):
            self.booked += [frame.service_call.parameters, *frame.service_results]
        else:
            self.found += frame.service_results

    def values_of(self, slot: _Slot) -> list[str]:
        seen = sorted_values(entity.get(slot.name, "") for entity in self.booked)
        return sorted_values(slot.possible_values) if slot.is_categorical or not seen else seen


def sgd_splits(folder: Path) -> list[Path]:
    """The folders that have a schema.json: this one, or else its train, dev and test."""
    if _schema_files(folder):
        return [folder]
    return [folder / split for split in _SPLITS if _schema_files(folder / split)]


def _schema_files(folder: Path) -> list[Path]:
    return _json_files(folder, "schema")


def _json_files(folder: Path, stem: str) -> list[Path]:
    """A file that is there both plain and as gzip is taken once."""
    files = sorted([*folder.glob(f"{stem}.json"), *folder.glob(f"{stem}.json.gz")])
    return list({file.name.removesuffix(".gz"): file for file in files}.values())


def read_sgd(
    folder: Path, names: Sequence[str], files: Sequence[Path] = ()
) -> tuple[list[DomainDraft], list[SourceDialog]]:
    """The named services, or all that can be domains. The dialogs are those of `files`, or else all."""
    splits = sgd_splits(folder)
    services: dict[str, _Service] = {}
    for split in splits:
        file = _schema_files(split)[0]
        services |= {one.service_name: one for one in decode(read_bytes(file), list[_Service], file, _LAYOUT)}
    spellings = {name.lower(): name for name in services}
    names = [spellings.get(name.strip().lower(), name) for name in names]
    for name in names:
        require_known("service", name, services)
    usages = {name: _Usage(services[name]) for name in names or services}
    files = files or [file for split in splits for file in _json_files(split, "dialogues*")]
    dialogs = [dialog for file in files for dialog in _read_dialogs(file, usages)]

    domains = []
    refusals = {}
    for name, usage in usages.items():
        try:
            domains.append(_draft_domain(usage))
        except InputError as error:
            refusals[name] = f"The service {name} of {folder} can't be a domain: {error}"
    if refusals and (names or not domains):
        raise InputError("\n".join(refusals.values()))
    if refusals:
        _logger.warning("Left out services that the dialogs show too little of: %s.", ", ".join(refusals))
    _share_no_nouns(domains)
    return domains, dialogs


def _read_dialogs(file: Path, usages: dict[str, _Usage]) -> Iterator[SourceDialog]:
    for dialog in decode(read_bytes(file), list[_Dialog], file, _LAYOUT):
        if any(frame.service in usages for turn in dialog.turns for frame in turn.frames):
            turns = [_read_turn(turn, usages) for turn in dialog.turns]
            yield SourceDialog(f"{file.resolve().parent.name}/{dialog.dialogue_id}", turns)


def _read_turn(turn: _Turn, usages: dict[str, _Usage]) -> SourceTurn:
    read = SourceTurn(turn.speaker == "USER", turn.utterance, [], {})
    for frame in turn.frames:
        usage = usages.get(frame.service)
        if usage:
            usage.note(frame, read.by_user)
        if frame.service_call:
            read.calls[frame.service] = frame.service_call.parameters
        is_search = usage and frame.service_call and not usage.is_transaction(frame.service_call)
        for action in frame.actions:
            intent = "nooffer" if is_search and action.act == "NOTIFY_FAILURE" else action.act.lower()
            values = action.canonical_values or action.values or [""]
            read.acts.append(SourceAct(intent, frame.service, action.slot, values[0]))
    return read


def _parameters(intents: Sequence[_Intent]) -> list[str]:
    required = [name for intent in intents for name in intent.required_slots]
    optional = [name for intent in intents for name in intent.optional_slots]
    return list(dict.fromkeys([*required, *optional]))


def _draft_domain(usage: _Usage) -> DomainDraft:
    service = usage.service
    searches = [intent for intent in service.intents if not intent.is_transactional]
    transactions = [intent for intent in service.intents if intent.is_transactional]
    domain = DomainDraft(
        service.service_name, noun_for(service.service_name.rstrip("_0123456789")), service.description
    )
    if not (usage.found if searches else usage.booked):
        kind = "its search results" if searches else "a call of it"
        raise InputError(f"no dialog there has {kind}. Add the dialogues files that use it.")
    slots = {slot.name: slot for slot in service.slots}
    details = _choose_details(usage, searches, transactions) if searches else _parameters(transactions)
    booking = {name: usage.values_of(slots.get(name, _Slot(name))) for name in details}
    domain.booking = {name: values for name, values in booking.items() if values}
    if searches:
        _add_table(domain, usage, searches, transactions)
    else:
        results = {name for intent in transactions for name in intent.result_slots} - set(details)
        answers = {name: usage.values_of(slot) for name, slot in slots.items() if name in results}
        domain.requests = {name: values for name, values in answers.items() if values}
    ontology_of([domain])
    return domain


def _choose_details(usage: _Usage, searches: Sequence[_Intent], transactions: Sequence[_Intent]) -> list[str]:
    """The parameters of a transaction that don't say which entity it is for."""
    columns = {name for entity in usage.found for name in entity}
    searched = _parameters(searches)
    always_given = {name for intent in transactions for name in intent.required_slots}
    counts = {slot.name for slot in usage.service.slots if slot.is_count}  # results only echo a number of seats
    parameters = _parameters(transactions)
    details = [
        name
        for name in parameters
        if name not in columns or name in counts or (name not in searched and name not in always_given)
    ]
    if details:
        return details
    # A booking needs a detail. A time or a date, as of a car's pickup, says least about the entity.
    moments = [name for name in parameters if re.search("time|date", name)]
    return (moments or parameters)[-1:]


def _add_table(
    domain: DomainDraft, usage: _Usage, searches: Sequence[_Intent], transactions: Sequence[_Intent]
) -> None:
    present = {name for entity in usage.found for name in entity}
    columns = [slot.name for slot in usage.service.slots if slot.name in present and slot.name not in domain.booking]
    # Users also book entities that no search has shown.
    shapes = {frozenset(entity).intersection(columns) for entity in usage.found}
    whole = [entity for entity in usage.booked if frozenset(entity).intersection(columns) in shapes]
    domain.set_rows([*usage.found, *whole], columns)

    searched = [name for name in _parameters(searches) if name in columns]
    chosen = [name for name in _parameters(transactions) if name in columns and name not in searched]
    for name in (*searched, *chosen):
        is_required = all(name in intent.required_slots for intent in searches)
        domain.constraints[name] = {"required": "true"} if is_required else {}
    domain.constraint_rates = dict.fromkeys(chosen, _CHOSEN_RATE)
    optional = [name for name in columns if "required" not in domain.constraints.get(name, {})]
    domain.requests = {name: [] for name in optional if name in usage.requested or name not in domain.constraints}
    if not domain.requests and not domain.booking:
        domain.requests = {name: [] for name in optional}

    by_precedence = (*_parameters(transactions), *optional)  # tickets are for a movie rather than for its theater
    names = [name for name in by_precedence if name in optional and _NAMING_SLOT.search(name)]
    if names and domain.has_unique(names[0]):
        domain.key = names[0]
    elif names:  # a chain has one name in many cities
        domain.constraints.setdefault(names[0], {})["role"] = "name"
        domain.constraint_rates[names[0]] = _CHOSEN_RATE


def _share_no_nouns(domains: Sequence[DomainDraft]) -> None:
    """Sentences must tell Hotels_1 from Hotels_2."""
    nouns = [domain.noun for domain in domains]
    for domain in domains:
        if nouns.count(domain.noun) > 1:
            domain.noun = ""
