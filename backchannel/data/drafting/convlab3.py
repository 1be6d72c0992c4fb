"""A data set in ConvLab-3's unified format (Zhu et al. 2023) as domains."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from backchannel.data.corpus import zipped_files
from backchannel.data.drafting.dialogs import BOOKING_INTENTS, SourceAct, SourceDialog, SourceTurn
from backchannel.data.drafting.draft import DomainDraft, Entity, Settings, ontology_of, sorted_values
from backchannel.data.drafting.json_files import decode, read_bytes
from backchannel.data.entities import cell_text
from backchannel.data.quantities import read_clock
from backchannel.data.unified import UnifiedDialog, UnifiedTurn
from backchannel.errors import InputError, require_known

_LAYOUT = "ConvLab-3's unified format"
_DIALOGS = "dialogues.json"
_ONTOLOGY = "ontology.json"
_MOST_VALUES = 500
"""Of a slot that is no column. People's own wording makes most of the rest."""

_logger = logging.getLogger(__name__)


class _Slot(msgspec.Struct):
    is_categorical: bool = False
    possible_values: list[str | int] = []


class _Domain(msgspec.Struct):
    description: str = ""
    slots: dict[str, _Slot] = {}


class _Ontology(msgspec.Struct):
    domains: dict[str, _Domain] = {}


class _Call(msgspec.Struct):
    parameters: dict[str, str] = {}


class _Turn(UnifiedTurn):
    utterance: str = ""
    db_results: dict[str, list[Any]] = msgspec.field(default_factory=dict)
    service_call: dict[str, _Call] = msgspec.field(default_factory=dict)


class _Dialog(UnifiedDialog):
    turns: Sequence[_Turn]


@dataclass
class _Usage:
    """What the dialogs show of one domain. Slots are in the order of first sight."""

    given: dict[str, list[str]] = field(default_factory=dict)
    """The values that users stated."""
    told: dict[str, list[str]] = field(default_factory=dict)
    """The values that the system stated."""
    requested: dict[str, None] = field(default_factory=dict)
    results: list[Any] = field(default_factory=list)
    has_bookings: bool = False

    def note(self, act: SourceAct, by_user: bool) -> None:
        self.has_bookings |= act.intent in BOOKING_INTENTS
        if act.slot and act.intent == "request" and by_user:
            self.requested[act.slot] = None
        elif act.slot and act.value and act.intent in ("inform", "offer", "recommend"):
            (self.given if by_user else self.told).setdefault(act.slot, []).append(act.value)


def is_unified(path: Path) -> bool:
    if path.is_dir():
        return any((path / name).is_file() for name in (_DIALOGS, f"data/{_DIALOGS}", "data.zip"))
    return path.name.lower().endswith((".zip", ".json", ".json.gz"))


def read_unified(path: Path, names: Sequence[str]) -> tuple[list[DomainDraft], list[SourceDialog]]:
    """The named domains, or all that users can have a goal in."""
    files = _read_files(path)
    if _DIALOGS not in files:
        raise InputError(f"{path} has no {_DIALOGS}. Give the data.zip of a data set in {_LAYOUT}.")
    ontology = decode(files.pop(_ONTOLOGY, b"{}"), _Ontology, f"{_ONTOLOGY} in {path}", _LAYOUT)
    usages = {name: _Usage() for name in ontology.domains}
    dialogs = [
        SourceDialog(dialog.dialogue_id, [_read_turn(turn, usages) for turn in dialog.turns])
        for dialog in decode(files.pop(_DIALOGS), list[_Dialog], path, f"{_LAYOUT} (a table in JSON is a .jsonl file)")
    ]
    usages = {name: usage for name, usage in usages.items() if usage.given or usage.requested}
    if not usages:
        raise InputError(f"No user in {path} states or asks for a slot, so its dialogs show no goals to simulate.")
    for name in names:
        require_known("domain", name, usages)

    domains = []
    refusals = []
    for name in dict.fromkeys(names or usages):
        databases = [file for file in files if _is_database(file, name, is_only_domain=len(usages) == 1)]
        rows = decode(files[databases[0]], object, f"{databases[0]} in {path}", _LAYOUT) if databases else None
        try:
            domains.append(_draft_domain(name, ontology.domains.get(name, _Domain()), usages[name], rows))
        except InputError as error:
            refusals.append(f"The domain {name} of {path} can't be simulated: {error}")
    if refusals and (names or not domains):
        raise InputError("\n".join(refusals))
    for refusal in refusals:
        _logger.warning("%s It is left out.", refusal)
    return domains, dialogs


def _read_files(path: Path) -> dict[str, bytes]:
    """The data set's JSON files, by their names."""
    if path.is_dir():
        folder = next((folder for folder in (path, path / "data") if (folder / _DIALOGS).is_file()), None)
        if folder is None:
            return _read_files(path / "data.zip")
        return {file.name: read_bytes(file) for file in sorted(folder.glob("*.json"))}
    if path.suffix.lower() == ".zip":
        return {Path(name).name: content for name, content in zipped_files(path, lambda name: name[0] != ".")}
    return _read_files(path.parent) if path.name == _DIALOGS else {_DIALOGS: read_bytes(path)}


def _read_turn(turn: _Turn, usages: dict[str, _Usage]) -> SourceTurn:
    by_user = turn.speaker == "user"
    acts = [
        SourceAct(act.intent.lower(), act.domain, act.slot, "" if act.value is None else str(act.value))
        for group in turn.dialogue_acts.values()
        for act in group
    ]
    for act in acts:
        usages.setdefault(act.domain, _Usage()).note(act, by_user)
    if not any(act.intent in (*BOOKING_INTENTS, "notify_failure") for act in acts):  # those results hold the details
        for domain, results in turn.db_results.items():
            usages.setdefault(domain, _Usage()).results += results
    calls = {domain: call.parameters for domain, call in turn.service_call.items()}
    return SourceTurn(by_user, turn.utterance, acts, calls)


def _bare(name: str) -> str:
    """A database's "pricerange" is the ontology's "price range"."""
    return re.sub(r"[\W_]", "", name.lower())


def _is_database(file: str, domain: str, is_only_domain: bool) -> bool:
    stem = _bare(Path(file).stem)
    return stem in (_bare(domain), f"{_bare(domain)}db") or (is_only_domain and stem.endswith(("db", "database")))


def _entities(rows: object, slots: Iterable[str]) -> list[Entity]:
    """Those fields of the rows that are slots, under the slots' names."""
    by_bare_name = {_bare(slot): slot for slot in slots}
    entities: list[Entity] = []
    for row in rows if isinstance(rows, list) else ():
        cells = row.items() if isinstance(row, dict) else ()
        entity = {by_bare_name[_bare(name)]: cell_text(cell) for name, cell in cells if _bare(name) in by_bare_name}
        if any(entity.values()):
            entities.append(entity)
    return entities


def _listed(slots: Mapping[str, list[str]], declared: _Domain) -> dict[str, list[str]]:
    """The slots that have values: all that the ontology lists for a categorical one, and else those that were said."""
    listed = {}
    for name, said in slots.items():
        slot = declared.slots.get(name, _Slot())
        possible = list(map(str, slot.possible_values))
        values = possible if possible and (slot.is_categorical or not said) else list(dict.fromkeys(said))
        if usable := sorted_values(values[:_MOST_VALUES]):
            listed[name] = usable
    return listed


def _match_of(column: str, entities: Sequence[Entity]) -> Settings:
    """Users who say when to "leave at" or "arrive by" name a bound, and not a train's own time."""
    match = {"at": "at_least", "after": "at_least", "by": "at_most", "before": "at_most"}.get(column.split(" ")[-1])
    if match is None:
        return {}
    times = {entity.get(column, "").strip() for entity in entities} - {"", "?"}
    return {"match": match} if all(read_clock(text) is not None for text in times) else {}


def _draft_domain(name: str, declared: _Domain, usage: _Usage, rows: object) -> DomainDraft:
    domain = DomainDraft(name, description=declared.description)
    slots = list(dict.fromkeys([*declared.slots, *usage.given, *usage.requested, *usage.told]))
    entities = _entities(rows, slots) or _entities(usage.results, slots)
    columns = [slot for slot in slots if any(entity.get(slot) for entity in entities)]
    details = _listed({slot: values for slot, values in usage.given.items() if slot not in columns}, declared)
    if entities:
        domain.set_rows(entities, columns)
        keys = [column for column in columns if re.search(r"(^|[ _])(name|id|title)$", column.lower())]
        domain.key = next(filter(domain.has_unique, keys), None)
        domain.constraints = {column: _match_of(column, entities) for column in columns if column in usage.given}
        domain.requests = {column: [] for column in columns if column in usage.requested and column != domain.key}
        if not domain.requests:
            domain.requests = {column: [] for column in columns if column not in (*domain.constraints, domain.key)}
        domain.columns = [slot for slot in columns if slot not in (*domain.constraints, *domain.requests, domain.key)]
        if usage.has_bookings or not domain.requests:
            domain.booking = details
    else:
        answers = {slot: usage.told.get(slot, []) for slot in usage.requested if slot not in details}
        domain.requests = _listed(answers, declared)
        domain.booking = details
    ontology_of([domain])
    return domain
