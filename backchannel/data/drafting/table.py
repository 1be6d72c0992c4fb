"""A domain from one table, by looking at its columns."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from backchannel.data import quantities as q
from backchannel.data.dialog_acts import MAX_ROWS, MAX_SLOTS
from backchannel.data.drafting.draft import DomainDraft, as_compared, noun_for
from backchannel.data.entities import collect_columns, entity_rows
from backchannel.errors import InputError

_SAMPLE = 100
_ROWS_FOR_NAMES = 1000
"""A line of JSON may leave out a column."""
_MOST_CONSTRAINTS = 8
_MOST_WORDS = 7
_MOST_CHARACTERS = 60
"""On average in a cell, beyond which it is free text."""
_FEW_NUMBERS = 10
_SHARE_TO_REPEAT = 0.7
"""Users search by a column that has at most this many different values for each cell."""
_PLACEHOLDERS = ("n/a", "na", "nan", "null", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "tbd", "tba", "tbc", "unknown")

# Words in a column's name.
_NAMES = {"name", "title"}
_IDENTIFIERS = {"id", "number", "no", "nr", "code", "sku", "isbn", "ref", "key"}
_CONTACTS = {"phone", "telephone", "tel", "mobile", "fax", "email", "mail", "address", "url", "website", "postcode"}
_CONTACTS |= {"zip", "gate", "platform", "latitude", "longitude", "lat", "lon", "lng"}
_ENDS = {"origin", "destination", "from", "to"}
_LATEST = {"arrives", "arrival", "arrive", "ends", "end", "finish", "opens", "open", "opening", "deadline"}
_SMALL_IS_GOOD = {"price", "cost", "fare", "fee", "rent", "duration", "minutes", "distance", "calories", "mileage"}
_LARGE_IS_GOOD = {"rating", "stars", "score", "seats", "capacity", "beds", "bedrooms", "year"}

_BOOKING_HINT = (
    "To let users book or order, list the details that they give:",
    "booking:",
    "  quantity: [1, 2, 3]",
)


@dataclass(frozen=True)
class _Column:
    name: str
    counts: Counter[str]
    """How many rows have each text."""
    n_rows: int

    def is_named(self, words: set[str]) -> bool:
        return not words.isdisjoint(re.split(r"[\W_]+", self.name))

    @cached_property
    def n_values(self) -> int:
        return len(set(map(as_compared, self.texts)))

    @cached_property
    def is_free_text(self) -> bool:
        n_words = sum(text.count(" ") + 1 for text in self.texts)
        n_characters = sum(map(len, self.texts))
        is_long = n_words > _MOST_WORDS * len(self.texts) or n_characters > _MOST_CHARACTERS * len(self.texts)
        return is_long and not self.is_named(_NAMES | _CONTACTS)

    @cached_property
    def texts(self) -> list[str]:
        return list(self.counts)

    @property
    def n_filled(self) -> int:
        return self.counts.total()

    def without(self, missing: Collection[str]) -> "_Column":
        kept = Counter({text: count for text, count in self.counts.items() if text.lower() not in missing})
        return self if len(kept) == len(self.counts) else _Column(self.name, kept, self.n_rows)

    @cached_property
    def reading(self) -> q.Reading | None:
        """None unless most of a sample are times, dates or numbers."""
        texts = self.texts
        sample = texts[:_SAMPLE]
        if not texts or self.is_named(_CONTACTS):
            return None
        if 2 * np.isfinite(q.read_column(sample).quantities).sum() <= len(sample):
            return None
        return q.read_column(texts)

    @cached_property
    def match(self) -> str | None:
        """Which side of their wish users would accept, if the values have an order."""
        if self.reading is None:
            return None
        if self.reading.notation.kind != "number":
            return "at_most" if self.is_named(_LATEST) else "at_least"
        has_currency = any(unicodedata.category(character) == "Sc" for character in self.texts[0])
        if has_currency or self.is_named(_SMALL_IS_GOOD):
            return "at_most"
        return "at_least" if self.is_named(_LARGE_IS_GOOD) else None

    @property
    def can_be_key(self) -> bool:
        is_plain_number = self.reading is not None and all(map(str.isdigit, self.texts))
        is_measure = self.match is not None or (is_plain_number and not self.is_named(_IDENTIFIERS | _NAMES))
        return self.n_values == self.n_rows and not (is_measure or self.is_free_text or self.is_named(_CONTACTS))

    @property
    def is_category(self) -> bool:
        is_number = self.reading is not None and all(text[0].isdigit() for text in self.texts)
        most = min(_SHARE_TO_REPEAT * self.n_filled, _FEW_NUMBERS if is_number else self.n_filled)
        return 1 < self.n_values <= most and not self.is_named(_CONTACTS)


def draft_from_table(path: Path) -> tuple[DomainDraft, list[str], int]:
    """The domain, what its cells say for unknown besides "?", and the number of its rows."""
    columns = _read_columns(path)
    missing = _placeholders(columns)
    columns = [known for column in columns if (known := column.without({"", "?", *missing})).counts]
    if len(columns) < 2:
        raise InputError(f"{path} needs a row for each entity, and values in two columns or more.")
    name = noun_for(path.name.partition(".")[0]).replace(" ", "_")
    domain = DomainDraft(name or "item", table=path.name)
    key = _choose_key(columns)
    facts = [column for column in columns if column is not key and not column.is_free_text]
    if not facts:  # there would be nothing to ask about
        facts = [column for column in columns if column is not key]
    facts = facts[: MAX_SLOTS - 1]
    searched = _add_constraints(domain, facts)
    has_required = any("required" in settings for settings in domain.constraints.values())
    if key:
        domain.key = key.name
    if key and not has_required and (key.is_named(_NAMES) or not searched or not key.is_named(_IDENTIFIERS)):
        domain.constraints[key.name] = {}
        domain.remarks[key.name] = "some users know which one they want"
    asked = [column for column in facts if column not in searched or column.match]
    if not asked:
        domain.constraints = {name: {} for name in domain.constraints}  # nobody asks about what is required
    domain.requests = {column.name: [] for column in asked or facts}

    if key is None:
        domain.hints.append("No column names each row, so there is no key.")
    if left_out := [column.name for column in columns if column is not key and column not in facts]:
        domain.hints.append(f"Left out, as free text or past the limit of slots: {', '.join(left_out)}")
    domain.hints += _BOOKING_HINT
    return domain, missing, columns[0].n_rows


def _read_columns(path: Path) -> list[_Column]:
    opening = itertools.islice(entity_rows(path), _ROWS_FOR_NAMES)
    names = dict.fromkeys(name for row in opening for name in row.cells)
    named = [name for name in names if not re.fullmatch(r"#?|unnamed:_\d+|__index_level_\d+__", name)]
    collected, _, n_rows = collect_columns((row.cells for row in entity_rows(path)), named)
    if n_rows > MAX_ROWS:
        raise InputError(f"{path} is over the limit of {MAX_ROWS:,} rows. Leave some out, or split it.")
    columns = []
    for name, column in zip(named, collected, strict=True):
        counts: Counter[str] = Counter()
        for text, count in zip(column.texts, np.bincount(column.codes).tolist(), strict=True):
            counts[text.strip()] += count
        columns.append(_Column(name, counts, n_rows))
    return columns


def _placeholders(columns: list[_Column]) -> list[str]:
    """Words such as n/a that stand among times, dates or numbers. Among other words, they may be values."""
    found = []
    for column in columns:
        words = [text.lower() for text in column.counts if text.lower() in _PLACEHOLDERS]
        if words and column.without({"", "?", *words}).match:
            found += words
    return list(dict.fromkeys(found))


def _choose_key(columns: list[_Column]) -> _Column | None:
    """A name is better to speak of than a number. Any other column must be the first to count as one."""
    preferred = [
        *(column for column in columns if column.is_named(_NAMES)),
        *(column for column in columns[:1] if not column.is_named(_IDENTIFIERS)),
        *(column for column in columns[1:2] if columns[0].is_named({"id"}) and column.reading is None),
        *(column for column in columns if column.is_named(_IDENTIFIERS)),
    ]
    return next((column for column in preferred if column.can_be_key), None)


def _add_constraints(domain: DomainDraft, facts: list[_Column]) -> list[_Column]:
    searched: list[_Column] = []
    for column in facts:
        if len(searched) == _MOST_CONSTRAINTS or column.is_free_text:
            continue
        if column.match and column.reading and column.reading.faults:
            domain.hints.append(f"{column.name} could be ordered with match:, but {column.reading.describe_fault()}.")
            continue
        if column.match:
            domain.constraints[column.name] = {"match": column.match}
            domain.remarks[column.name] = _meaning_of_match(column)
        elif column.name in _ENDS and column.n_filled == column.n_rows:
            domain.constraints[column.name] = {"required": "true"}
            domain.remarks[column.name] = "in every goal"
        elif column.is_category:
            domain.constraints[column.name] = {}
            domain.remarks[column.name] = f"{column.n_values:,} values, such as {column.texts[0][:_MOST_CHARACTERS]}"
        else:
            continue
        searched.append(column)
    return searched


def _meaning_of_match(column: _Column) -> str:
    example = column.texts[0]
    is_number = column.reading is not None and column.reading.notation.kind == "number"
    above, below = ("more", "less") if is_number else ("later", "earlier")
    return f'as in "{example} or {above if column.match == "at_least" else below}"'
