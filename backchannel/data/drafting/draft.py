"""A schema that is yet to be written, and its text as a person would lay it out."""

import csv
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from backchannel.data.catalog import SCHEMA_FILE
from backchannel.data.ontology import Ontology
from backchannel.data.problems import Problems
from backchannel.data.schema import Schema
from backchannel.data.schema_checks import check_schema

Entity = Mapping[str, str]
Settings = dict[str, str]

_COMMENT_COLUMN = 40
_LINE_WIDTH = 118


@dataclass
class DomainDraft:
    name: str
    noun: str = ""
    description: str = ""
    table: str | None = None
    rows: list[Entity] = field(default_factory=list)
    """What to write as the table, unless the user's own file is copied."""
    key: str | None = None
    constraints: dict[str, Settings] = field(default_factory=dict)
    requests: dict[str, list[str]] = field(default_factory=dict)
    """With their values, if there is no table."""
    columns: list[str] = field(default_factory=list)
    booking: dict[str, list[str]] = field(default_factory=dict)
    constraint_rates: dict[str, float] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    """Comments, by the name of a constraint."""
    hints: list[str] = field(default_factory=list)
    """Lines of comment at the end."""

    def set_rows(self, entities: Iterable[Entity], columns: Sequence[str]) -> None:
        """Each different row once, in the order of first sight."""
        distinct = dict.fromkeys(tuple(entity.get(column, "").strip() for column in columns) for entity in entities)
        self.rows = [dict(zip(columns, cells, strict=True)) for cells in distinct if any(cells)]
        self.table = re.sub(r"\W+", "_", self.name) + ".csv"

    def has_unique(self, column: str) -> bool:
        values = {as_compared(row[column]) for row in self.rows} - {"", "?"}
        return len(values) == len(self.rows)

    def has_entity(self, wanted: Entity) -> bool:
        """Whether a row has those of the values that are in its columns. With no table, anything can be had."""
        wishes = [(name, value) for name, value in wanted.items() if name in self.constraints]
        return not self.rows or any(all(row[name] == value for name, value in wishes) for row in self.rows)

    def write_table(self, path: Path) -> None:
        # A table's header has two names at least, so a lone column gets the rows' numbers beside it.
        columns = list(self.rows[0])
        is_lone = len(columns) == 1
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*columns, "row number"] if is_lone else columns)
            for number, row in enumerate(self.rows, start=1):
                writer.writerow([*row.values(), number] if is_lone else row.values())


def as_compared(text: str) -> str:
    """Texts that the simulator takes for one value, such as Oslo and OSLO or 9:00 and 09:00, give the same."""
    folded = unicodedata.normalize("NFKC", text.casefold())
    return folded.removeprefix("0") if ":" in folded else folded


def sorted_values(values: Iterable[str]) -> list[str]:
    """Each once, with whole numbers by their size."""
    distinct = {value.strip() for value in values} - {"", "dontcare"}
    return sorted(distinct, key=lambda value: (len(value) if value.isdigit() else math.inf, value))


def noun_for(name: str) -> str:
    """RentalCars is a rental car. Only a regular English plural loses its ending."""
    noun = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
    return re.sub(r"(?<=bus)es$|(?<=ss|ch|sh)es$|(?<=\w\w[^siu])s$", "", re.sub(r"(?<=[^aeiouv])ies$", "y", noun))


def schema_text(domains: Sequence[DomainDraft], heading: str, missing: Sequence[str] = ()) -> str:
    lines = [f"# {_on_one_line(line)}" for line in textwrap.wrap(heading, _LINE_WIDTH)]
    if missing:
        lines += _list_lines("missing:", ["?", *missing], "what cells say where the value isn't known")
    lines.append("domains:")
    lines += [line for domain in domains for line in _domain_lines(domain)]
    return "\n".join(lines) + "\n"


def ontology_of(domains: Sequence[DomainDraft]) -> Ontology:
    """Raises SchemaError if they aren't a schema."""
    problems = Problems(SCHEMA_FILE)
    content = yaml.load(schema_text(domains, ""), yaml.BaseLoader)
    ontology = check_schema(Schema.model_validate(content), problems)
    problems.raise_any()
    return ontology


def _quoted(text: str) -> str:
    """In quotes only where YAML needs them. A schema's values are never read as numbers or booleans."""
    if re.fullmatch(r"\w([\w .'/+-]|:(?=\w))*(?<! )", text) and text != "null":
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _mapping(settings: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{_quoted(name)}: {value}" for name, value in settings.items()) + "}"


def _on_one_line(comment: str) -> str:
    """A cell or a file's name in a comment can't end it."""
    return "".join(character if character.isprintable() else " " for character in comment)


def _commented(line: str, comment: str) -> str:
    return f"{line:<{_COMMENT_COLUMN}}  # {_on_one_line(comment)}" if comment else line


def _list_lines(opening: str, items: Iterable[str], comment: str = "") -> Iterator[str]:
    line = f"{opening} ["
    for item in map(_quoted, items):
        if len(line) + len(item) > _LINE_WIDTH:
            yield line.rstrip()
            line = " " * 8
        line += f"{item}, "
    yield _commented(line.removesuffix(", ") + "]", comment)


def _listed_slots(group: str, slots: Mapping[str, list[str]], comment: str) -> Iterator[str]:
    yield _commented(f"    {group}:", comment)
    for name, values in slots.items():
        yield from _list_lines(f"      {_quoted(name)}:", values)


def _domain_lines(domain: DomainDraft) -> Iterator[str]:
    yield f"  {_quoted(domain.name)}:"
    if domain.description:
        yield f"    description: {_quoted(domain.description)}"
    if domain.noun:
        yield _commented(f"    noun: {_quoted(domain.noun)}", "what sentences call it")
    if domain.table:
        yield _commented(f"    table: {_quoted(domain.table)}", "a row an entity")
    if domain.key:
        yield _commented(f"    key: {_quoted(domain.key)}", "the column that names an entity")
    if domain.constraints:
        yield _commented("    constraints:", "what users search by")
        for name, settings in domain.constraints.items():
            yield _commented(f"      {_quoted(name)}: {_mapping(settings)}", domain.remarks.get(name, ""))
    if domain.requests and domain.table:
        yield from _list_lines("    requests:", domain.requests, "what users ask about")
    elif domain.requests:
        yield from _listed_slots("requests", domain.requests, "what users ask about, and the possible answers")
    if domain.columns:
        yield from _list_lines("    columns:", domain.columns, "other facts that the system can state")
    if domain.booking:
        yield from _listed_slots("booking", domain.booking, "the details that users give, and their values")
    if domain.constraint_rates:
        yield "    goals:"
        yield _commented(f"      constraints: {_mapping(domain.constraint_rates)}", "how often each is in a goal")
    yield from (f"    # {_on_one_line(hint)}" for hint in domain.hints)
