"""A schema's domains, slots and system acts, numbered. It needs none of the schema's tables."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.problems import Problems
from backchannel.data.schema import DomainSettings, Schema, SlotSettings
from backchannel.delimited import column_name
from backchannel.errors import require_known

_PSEUDO_SLOT_IDS = {label.lower(): number for number, label in da.PSEUDO_SLOTS.items()}
_PSEUDO_DOMAIN_IDS = {label.lower(): number for number, label in da.PSEUDO_DOMAINS.items()}


@dataclass(frozen=True, eq=False)
class Slot:
    number: int
    name: str
    """In goals and tables."""
    label: str
    """In acts and features."""
    settings: SlotSettings

    @property
    def noun(self) -> str:
        return self.settings.noun or self.name.replace("_", " ")

    @property
    def is_ordered(self) -> bool:
        return self.settings.match != "equal"


class Domain:
    """Each group of slots is in the order of their numbers. Names are found whatever their case."""

    def __init__(self, number: int, name: str, settings: DomainSettings, common: dict[str, SlotSettings]) -> None:
        self.number = number
        self.name = name
        self.label = settings.label or (f"{name}_domain" if name.lower() in _PSEUDO_DOMAIN_IDS else name)
        self.noun = settings.noun or name.replace("_", " ")
        self.settings = settings
        self.has_table = settings.table is not None
        self.slots = tuple(_number_slots(settings, common))
        self._by_name = {column_name(slot.name): slot for slot in self.slots}

        keys = [settings.key] if settings.key else []
        self.key = self.slot(settings.key) if settings.key else None
        self.constraints = self._group(settings.constraints)
        self.requests = self._group(settings.requests)
        self.details = self._group(settings.booking)
        self.attributes = self._group([*settings.constraints, *settings.requests, *settings.columns, *keys])
        self.required = tuple(slot for slot in self.constraints if slot.settings.required)
        self.ends = tuple(slot for slot in self.constraints if slot.settings.places)
        self.identifier = self._with_role("identifier")
        self.naming_slot = self._with_role("name") or (None if self.key is self.identifier else self.key)

        # Where two slots share a label, it means the one that the domain uses, or else the first.
        by_precedence = (*reversed(self.slots), *self.attributes, *self.details)
        self._by_label = {slot.label.lower(): slot.number for slot in by_precedence} | _PSEUDO_SLOT_IDS

    def _group(self, names: Iterable[str]) -> tuple[Slot, ...]:
        named = set(map(column_name, names))
        return tuple(slot for name, slot in self._by_name.items() if name in named)

    def _with_role(self, role: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.settings.role == role), None)

    def slot(self, name: str) -> Slot:
        return self._by_name[column_name(name)]

    def find_slot(self, name: str) -> Slot | None:
        return self._by_name.get(column_name(name))

    def find_label(self, label: str) -> int | None:
        """The number of the slot or pseudo-slot that acts call so."""
        return self._by_label.get(label.lower())

    def label_of(self, slot: int) -> str:
        return self.slots[slot].label if slot < da.REF else da.PSEUDO_SLOTS[slot]


def _number_slots(domain: DomainSettings, common: dict[str, SlotSettings]) -> Iterator[Slot]:
    """The schema's common slots come first, and a key that has no other use comes last."""
    merged: dict[str, tuple[str, SlotSettings]] = {}
    key = {domain.key: SlotSettings()} if domain.key else {}
    for group in (common, domain.constraints, domain.booking, domain.requests, domain.columns, key):
        for name, settings in group.items():
            first_name, earlier = merged.get(column_name(name), (name, settings))
            given = {setting: getattr(settings, setting) for setting in settings.model_fields_set}
            merged[column_name(name)] = first_name, earlier.model_copy(update=given)
    for number, (name, settings) in enumerate(merged.values()):
        label = settings.label or (f"{name}_value" if name.lower() in _PSEUDO_SLOT_IDS else name)
        yield Slot(number, name, label, settings)


class SystemAct(NamedTuple):
    intent: int
    domain: int
    slot: int
    rank: int = 1
    """Which of the matches it speaks of."""


class Ontology:
    def __init__(self, schema: Schema, problems: Problems) -> None:
        self.schema = schema
        self.domains = tuple(
            Domain(number, name, settings, schema.slots)
            for number, (name, settings) in enumerate(schema.domains.items())
        )
        pseudo_domains = [
            Domain(number, label, DomainSettings(label=label), schema.slots)
            for number, label in da.PSEUDO_DOMAINS.items()
        ]
        self._by_number = {domain.number: domain for domain in (*self.domains, *pseudo_domains)}
        self._by_label = {domain.label.lower(): domain for domain in (*pseudo_domains, *self.domains)}
        self._by_name = {domain.name.lower(): domain for domain in self.domains}
        self.acts = tuple(self._listed_acts(problems) if schema.acts else self._derived_acts())
        self._entries = {act: entry for entry, act in enumerate(self.acts)}

    def domain(self, number: int) -> Domain:
        """A pseudo-domain too."""
        return self._by_number[number]

    def find_domain(self, name: str) -> Domain | None:
        return self._by_name.get(name.strip().lower())

    def named(self, name: str) -> Domain:
        require_known("domain", name.strip().lower(), self._by_name)
        return self._by_name[name.strip().lower()]

    def labelled(self, label: str) -> Domain:
        """The domain or pseudo-domain that acts call so."""
        return self._by_label[label.lower()]

    def find_slot(self, path: str) -> tuple[Domain, Slot] | None:
        """From a path such as hotel.day."""
        for domain in self.domains:
            prefix = f"{domain.name.lower()}."
            if path.lower().startswith(prefix) and (slot := domain.find_slot(path[len(prefix) :])):
                return domain, slot
        return None

    def parse(self, intent: str, domain: str, slot: str) -> tuple[int, int, int] | None:
        """The numbers of these parts of an act, if the schema has them."""
        intent_number = da.INTENT_IDS.get(intent.lower())
        found = self._by_label.get(domain.lower())
        if intent_number is None or found is None or (slot_number := found.find_label(slot)) is None:
            return None
        return intent_number, found.number, slot_number

    def entry(self, intent: int, domain: int, slot: int, rank: int = 1) -> int:
        """The act's place in an action, or ABSENT."""
        return self._entries.get(SystemAct(intent, domain, slot, rank), da.ABSENT)

    def spoken_entries(self, acts: Iterable[Act]) -> list[int | None]:
        """The entry for each act of a turn; a slot's nth mention has rank n."""
        mentions: Counter[tuple[int, int, int]] = Counter()
        entries: list[int | None] = []
        for act in acts:
            kind = self.parse(*act[:3])
            if kind is None:
                entries.append(None)
                continue
            mentions[kind] += 1
            is_ranked = kind[0] != da.REQUEST and kind[2] != da.NO_SLOT
            entries.append(self._entries.get(SystemAct(*kind, mentions[kind] if is_ranked else 1)))
        return entries

    @cached_property
    def act_names(self) -> tuple[str, ...]:
        return tuple(map(self._name, self.acts))

    def _name(self, act: SystemAct) -> str:
        domain = self.domain(act.domain)
        ending = "?" if act.intent == da.REQUEST else "none" if act.slot == da.NO_SLOT else act.rank
        return f"{domain.label}-{da.INTENTS[act.intent]}-{domain.label_of(act.slot)}-{ending}"

    def _derived_acts(self) -> Iterator[SystemAct]:
        """As few as serve every goal. Acts of one domain and intent are together, as the user takes them."""
        for domain in self.domains:
            number = domain.number
            ranks = range(1, self.schema.ranks + 1 if domain.has_table else 2)
            for slot in domain.attributes if domain.has_table else domain.requests:
                yield from (SystemAct(da.INFORM, number, slot.number, rank) for rank in ranks)
            if domain.key is None:
                yield SystemAct(da.INFORM, number, da.NO_SLOT)
            if domain.has_table and domain.constraints:
                yield SystemAct(da.INFORM, number, da.CHOICE)
                yield SystemAct(da.NO_OFFER, number, da.NO_SLOT)
            yield from (SystemAct(da.REQUEST, number, slot.number) for slot in (*domain.constraints, *domain.details))
            if domain.details:
                yield SystemAct(da.BOOK, number, da.REF)
                yield SystemAct(da.NO_BOOK, number, da.NO_SLOT)
        yield SystemAct(da.BYE, da.GENERAL, da.NO_SLOT)
        yield SystemAct(da.REQMORE, da.GENERAL, da.NO_SLOT)

    def _listed_acts(self, problems: Problems) -> Iterator[SystemAct]:
        ranks = [str(rank) for rank in range(1, da.MAX_RANK + 1)]
        for group, entries in self.schema.acts.items():
            domain, _, intent = group.rpartition("-")
            for entry in dict.fromkeys(entries.split()):
                label, _, highest = entry.partition(":")
                kind = self.parse(intent, domain, label)
                if kind is None or (highest or "1") not in ranks:
                    remedy = f"Write Domain-Intent: Slot, or Slot:N for ranks up to N, which is at most {da.MAX_RANK}"
                    problems.at_key(f"acts.{group}", f"the schema has no act {group}-{entry}", remedy)
                else:
                    yield from (SystemAct(*kind, rank) for rank in range(1, int(highest or 1) + 1))
