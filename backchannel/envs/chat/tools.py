"""The tools of a schema: their names, arguments and JSON schemas."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from backchannel.data.ontology import Domain, Slot
from backchannel.delimited import column_name
from backchannel.envs.chat.messages import Tool
from backchannel.language.names import listed, plural, with_article
from backchannel.language.reading.phrasebook import naming_slot
from backchannel.language.wording import Wording

MOST_RESULTS = 10
_MOST_CHOICES = 30
"""A slot with more values gives an example in place of a list."""
_LONGEST_NAME = 64
_ORDERS = {
    ("at_least", False): "earliest", ("at_most", False): "latest",
    ("at_least", True): "lowest", ("at_most", True): "highest",
}  # fmt: skip


def _legal(name: str, taken: Collection[str]) -> str:
    """Servers take only these characters in the names of tools and arguments."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    parts = filter(None, re.split(r"_*(?:[^a-zA-Z0-9_-]_*)+", unaccented))
    legal = "_".join(parts)[:_LONGEST_NAME] or "column"
    candidates = (legal, *(f"{legal[: _LONGEST_NAME - 4]}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


@dataclass(frozen=True)
class Signature:
    name: str
    domain: Domain
    books: bool

    @cached_property
    def handle(self) -> Slot | None:
        """The column that says which entity to book."""
        return naming_slot(self.domain)

    @cached_property
    def id_name(self) -> str | None:
        """Where no column does, results have an id for that."""
        domain = self.domain
        if self.handle or not (domain.has_table and domain.details):
            return None
        return _legal("id", [column_name(slot.name) for slot in domain.slots])

    @cached_property
    def required(self) -> tuple[Slot, ...]:
        if not self.books:
            return ()
        if not self.domain.has_table:
            return (*self.domain.required, *self.domain.details)
        return (self.handle, *self.domain.details) if self.handle else self.domain.details

    @cached_property
    def arguments(self) -> dict[str, Slot]:
        """Those that the JSON schema lists."""
        domain = self.domain
        if self.books:
            slots = [*self.required, *(() if domain.has_table else domain.constraints)]
        else:
            slots = [*domain.constraints, *filter(None, [self.handle])]
        arguments: dict[str, Slot] = {}
        for slot in dict.fromkeys(slots):
            arguments[_legal(slot.name, arguments)] = slot
        return arguments

    @cached_property
    def accepted(self) -> dict[str, Slot]:
        """Any column may narrow a search, or tell apart entities of one name."""
        slots = (*self.domain.attributes, *self.domain.details) if self.domain.has_table else self.arguments.values()
        return {slot.name: slot for slot in slots} | self.arguments


def signatures(domains: Collection[Domain]) -> dict[str, Signature]:
    found: dict[str, Signature] = {}
    for domain in domains:
        for verb, exists in (("find", domain.has_table or domain.requests), ("book", domain.details)):
            if exists:
                name = _legal(f"{verb}_{domain.name}", found)
                found[name] = Signature(name, domain, books=verb == "book")
    return found


def entities(wording: Wording, domain: Domain) -> str:
    """Such as "hotels", or "the police station"."""
    thing = wording.thing(domain)
    return thing if thing.startswith("the ") else plural(wording.noun(domain))


def tool_schema(signature: Signature, wording: Wording) -> Tool:
    properties = {name: _property(signature, slot, wording) for name, slot in signature.arguments.items()}
    required = [name for name, slot in signature.arguments.items() if slot in signature.required]
    if signature.books and signature.id_name:
        properties = {signature.id_name: {"type": "string", "description": "From the search results"}, **properties}
        required.insert(0, signature.id_name)
    parameters = {"type": "object", "properties": properties, "required": required}
    function = {"name": signature.name, "description": _purpose(signature, wording), "parameters": parameters}
    return {"type": "function", "function": function}


def _purpose(signature: Signature, wording: Wording) -> str:
    domain = signature.domain
    noun = wording.noun(domain)
    service = wording.service(domain)
    facts = listed([wording.slot(domain, slot).noun for slot in domain.requests] or ["details"])
    if signature.books:
        action = f"Arrange {with_article(service)}" if service else f"Book {with_article(noun)}"
        return f"{action}. It can't be undone. Returns a reference, or an error."
    if not domain.has_table:
        return f"Get {with_article(noun)} for the user's wishes. Returns its {facts}."
    purpose = f"Search for {entities(wording, domain)}. Returns the count, and up to {MOST_RESULTS} with their {facts}."
    return f"{domain.settings.description.removesuffix('.')}. {purpose}" if domain.settings.description else purpose


def _property(signature: Signature, slot: Slot, wording: Wording) -> dict[str, object]:
    domain = signature.domain
    words = wording.slot(domain, slot)
    values = wording.values(domain, slot)
    is_number = words.notation is not None and words.notation.kind == "number"
    description = f"{_ORDERS.get((slot.settings.match, is_number), '')} {words.noun}".strip()
    description = description[0].upper() + description[1:]
    if slot is signature.handle or not len(values):
        return {"type": "string", "description": description}
    if slot.is_ordered or len(values) > _MOST_CHOICES:
        [example] = wording.texts(domain, slot, values[len(values) // 2 :][:1])
        return {"type": "string", "description": f"{description}, such as {example}"}
    return {"type": "string", "description": description, "enum": wording.texts(domain, slot, values)}
