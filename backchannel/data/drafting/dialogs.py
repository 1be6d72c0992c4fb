"""A public corpus's dialogs, put into the acts of a drafted schema.

Our users neither confirm nor browse. So a system turn that only confirms is left out, and the user turns around it
become one.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.drafting.draft import DomainDraft, ontology_of
from backchannel.data.ontology import Domain, Ontology


class SourceAct(NamedTuple):
    intent: str
    """The corpus's own, in lower case."""
    domain: str
    slot: str
    value: str


class SourceTurn(NamedTuple):
    by_user: bool
    text: str
    acts: list[SourceAct]
    calls: dict[str, dict[str, str]]
    """By domain, the parameters of a call that the system made before it spoke."""


class SourceDialog(NamedTuple):
    id: str
    turns: list[SourceTurn]


@dataclass
class ActShare:
    """How many of one side's acts the schema has a place for."""

    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """By intent."""

    @property
    def total(self) -> int:
        return self.kept + self.left_out.total()


@dataclass
class Conversion:
    lines: list[bytes] = field(default_factory=list)
    """For each dialog, its entry in a JSON object."""
    user: ActShare = field(default_factory=ActShare)
    system: ActShare = field(default_factory=ActShare)

    def as_json(self) -> bytes:
        """In the layout of MultiWOZ's data.json, a dialog a line."""
        return b"{\n" + b",\n".join(self.lines) + b"\n}\n"


_USER_GENERAL = {"thank_you": "thank", "thank": "thank", "goodbye": "bye", "bye": "bye"}
_USER_SLOTLESS = {"inform_intent": "none", "affirm_intent": "none", "negate_intent": "NotBook"}
_SYSTEM_GENERAL = {"req_more": "reqmore", "reqmore": "reqmore", "goodbye": "bye", "bye": "bye"}
_SYSTEM_SLOTLESS = {
    "inform_count": ("Inform", "Choice"),
    "notify_success": ("Book", "Ref"),
    "book": ("Book", "Ref"),
    "notify_failure": ("NoBook", "none"),
    "nobook": ("NoBook", "none"),
    "nooffer": ("NoOffer", "none"),
}
_SYSTEM_INTENTS = {"inform": "Inform", "offer": "Inform", "recommend": "Inform", "request": "Request"}
_SYSTEM_SLOTS = {"choice": ("Inform", "Choice"), "ref": ("Book", "Ref")}
BOOKING_INTENTS = ("notify_success", "book", "nobook", "offerbook")


@dataclass
class _Side:
    """One or more turns of a speaker."""

    texts: list[str] = field(default_factory=list)
    values: dict[tuple[str, str, str], str] = field(default_factory=dict)
    """By intent, domain and slot, so that a correction replaces what it corrects."""

    def add(self, act: Act) -> None:
        self.values[act[:3]] = act[3]

    def as_entry(self) -> dict[str, object]:
        groups: dict[str, list[tuple[str, str]]] = {}
        with_slots = {domain for _, domain, slot in self.values if slot != "none"}
        for (intent, domain, slot), value in self.values.items():
            if not (intent == "Inform" and slot == "none" and domain in with_slots):
                groups.setdefault(f"{domain}-{intent}", []).append((slot, value))
        return {"text": " ".join(self.texts), "dialog_act": groups}


def convert_dialogs(dialogs: Sequence[SourceDialog], domains: Sequence[DomainDraft]) -> Conversion:
    """Turns about other domains, and dialogs with no system act left, are passed over."""
    ontology = ontology_of(domains)
    drafts = {domain.name: domain for domain in domains}
    user_acts = (act for dialog in dialogs for turn in dialog.turns if turn.by_user for act in turn.acts)
    asked_by_name = {(act.domain, act.slot) for act in user_acts if act.intent == "request"}
    conversion = Conversion()
    for dialog in dialogs:
        converter = _DialogConverter(ontology, drafts, asked_by_name, conversion)
        for turn in dialog.turns:
            converter.add(turn)
        if converter.log:
            entry = {dialog.id: {"goal": converter.refusals, "log": converter.log}}
            conversion.lines.append(msgspec.json.encode(entry)[1:-1])
    return conversion


class _DialogConverter:
    def __init__(
        self,
        ontology: Ontology,
        drafts: Mapping[str, DomainDraft],
        asked_by_name: Collection[tuple[str, str]],
        conversion: Conversion,
    ) -> None:
        self._ontology = ontology
        self._drafts = drafts
        self._asked_by_name = asked_by_name
        self._conversion = conversion
        self._user = _Side()
        self._said: dict[tuple[str, str], str] = {}
        """The user's last value, by the labels of a domain and a slot."""
        self.log: list[dict[str, object]] = []
        self.refusals: dict[str, dict[str, dict[str, str]]] = {}

    def add(self, turn: SourceTurn) -> None:
        if turn.by_user:
            self._add_user_turn(turn)
        else:
            self._add_system_turn(turn)

    def _relevant(self, acts: Sequence[SourceAct]) -> Iterator[tuple[SourceAct, Domain | None]]:
        for act in acts:
            domain = self._ontology.find_domain(act.domain)
            if domain or act.domain in ("", "general"):
                yield act, domain

    def _add_user_turn(self, turn: SourceTurn) -> None:
        relevant = list(self._relevant(turn.acts))
        if relevant or not turn.acts:
            self._user.texts.append(turn.text)
        for source, domain in relevant:
            act = _user_act(source, domain)
            _count(self._conversion.user, source, act)
            if act:
                self._hear(act)

    def _hear(self, act: Act) -> None:
        intent, domain, slot, value = act
        if domain != "general":  # thanks in mid-dialog don't close it
            self._user.values.pop(("thank", "general", "none"), None)
        self._user.add(act)
        if intent == "Inform":
            self._said[domain, slot] = value

    def _add_system_turn(self, turn: SourceTurn) -> None:
        for name, parameters in turn.calls.items():
            if called := self._ontology.find_domain(name):
                self._hear_parameters(called, parameters)
        system = _Side([turn.text])
        for source, domain in self._relevant(turn.acts):
            act = self._system_act(source, domain, turn)
            _count(self._conversion.system, source, act)
            if act:
                system.add(act)
            if act and domain:
                self._hear_implied_request(source, domain)
                self._note_booking(act, domain)
        if system.values:
            self.log += [self._user.as_entry(), system.as_entry()]
            self._user = _Side()

    def _system_act(self, source: SourceAct, domain: Domain | None, turn: SourceTurn) -> Act | None:
        has_failed = any(act.intent == "notify_failure" and act.domain == source.domain for act in turn.acts)
        if domain and has_failed and source.intent == "offer":
            return None  # our acts speak only of what matches, never of an alternative
        if domain and source.intent == "notify_failure":
            # SGD has one act for a refused booking and for an entity that doesn't exist.
            wanted = turn.calls.get(source.domain, {})
            if not (wanted and domain.details and self._drafts[domain.name].has_entity(wanted)):
                source = source._replace(intent="nooffer")
        act = _named_system_act(source, domain)
        return act if act and self._ontology.spoken_entries([act]) != [None] else None

    def _hear_parameters(self, domain: Domain, parameters: dict[str, str]) -> None:
        """The user agreed to these details and changes, or gave these required constraints to another service."""
        stated = [slot for slot in domain.constraints if (domain.label, slot.label) in self._said]
        for slot in (*domain.required, *stated, *domain.details):
            value = parameters.get(slot.name)
            if value and self._said.get((domain.label, slot.label)) != value:
                self._hear(("Inform", domain.label, slot.label, value))

    def _hear_implied_request(self, source: SourceAct, domain: Domain) -> None:
        """Nobody in SGD requests a balance. The intent to check it is that request."""
        if source.intent == "offer" and (source.domain, source.slot) not in self._asked_by_name:
            request = _user_act(source._replace(intent="request"), domain)
            if request:
                self._hear(request)

    def _note_booking(self, act: Act, domain: Domain) -> None:
        """The first details that were refused are unavailable, unless they are booked after all."""
        given = [slot for slot in domain.details if (domain.label, slot.label) in self._said]
        refusal = {"fail_book": {slot.name: self._said[domain.label, slot.label] for slot in given}}
        if act[0] == "NoBook":
            self.refusals.setdefault(domain.name, refusal)
        elif act[0] == "Book" and self.refusals.get(domain.name) == refusal:
            del self.refusals[domain.name]


def _count(share: ActShare, source: SourceAct, act: Act | None) -> None:
    if act:
        share.kept += 1
    else:
        share.left_out[source.intent] += 1


def _user_act(source: SourceAct, domain: Domain | None) -> Act | None:
    if source.intent in _USER_GENERAL:
        return _USER_GENERAL[source.intent], da.PSEUDO_DOMAINS[da.GENERAL], "none", "none"
    if domain is None:
        return None
    if source.intent in _USER_SLOTLESS:
        return "Inform", domain.label, _USER_SLOTLESS[source.intent], "none"
    if source.intent == "inform" and not source.slot:
        return "Inform", domain.label, "none", "none"
    slot = domain.find_slot(source.slot)
    if slot and source.intent == "inform" and source.value and slot in (*domain.constraints, *domain.details):
        return "Inform", domain.label, slot.label, source.value
    if slot and source.intent == "request" and slot in domain.requests:
        return "Request", domain.label, slot.label, "?"
    return None


def _named_system_act(source: SourceAct, domain: Domain | None) -> Act | None:
    if source.intent in _SYSTEM_GENERAL:
        return _SYSTEM_GENERAL[source.intent], da.PSEUDO_DOMAINS[da.GENERAL], "none", "none"
    if domain is None:
        return None
    value = source.value or "none"
    if source.intent in _SYSTEM_SLOTLESS:
        intent, label = _SYSTEM_SLOTLESS[source.intent]
        return intent, domain.label, label, value
    if source.intent not in _SYSTEM_INTENTS:
        return None
    intent = _SYSTEM_INTENTS[source.intent]
    if slot := domain.find_slot(source.slot):
        return intent, domain.label, slot.label, "?" if intent == "Request" else value
    if intent == "Inform" and source.slot in _SYSTEM_SLOTS:
        intent, label = _SYSTEM_SLOTS[source.slot]
        return intent, domain.label, label, value
    return None
