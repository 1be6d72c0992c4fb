"""A message as passages, each about one entity, so that every value is attributed."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from backchannel.language.reading.layout import BULLET, ENTRY, PROSE, Line, plain_lines
from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.phrasebook import Phrasebook
from backchannel.language.reading.sentences import Sentence, read_line

_MESSAGES_REMEMBERED = 1024
_LINES_REMEMBERED = 4096


@dataclass(slots=True)
class Passage:
    name: Mention | None = None
    mentions: list[Mention] = field(default_factory=list)
    """What is said of this entity, besides its name."""
    shared: list[Mention] = field(default_factory=list)
    """What may be about it, or about another."""
    is_item: bool = False
    """Whether it is an item of a list, in a domain whose entities need no name."""


class Reading(NamedTuple):
    passages: list[Passage]
    asked: int
    """The slots that the message asks about."""


class Reader:
    """It reads one domain's values. Threads may share it."""

    def __init__(self, book: Phrasebook) -> None:
        self.book = book
        self._lists_need_names = book.name_slot is not None and book.name_slot is not book.domain.identifier
        # Lines such as "- Area: north" come up again and again, and so do a scripted agent's whole messages.
        self._read_line = functools.lru_cache(_LINES_REMEMBERED)(functools.partial(read_line, book))
        self.read = functools.lru_cache(_MESSAGES_REMEMBERED)(self._read)

    def _mentions(self, text: str) -> list[Mention]:
        return [mention for sentence in self._read_line(text) for mention in sentence.mentions]

    def _count_names(self, text: str) -> int:
        return sum(mention.is_name for mention in self._mentions(text))

    def _has_values(self, text: str) -> bool:
        return any(not mention.slots & self.book.yes_or_no for mention in self._mentions(text))

    def _read(self, text: str) -> Reading:
        lines = [(line, self._read_line(line.text)) for line in plain_lines(text, self._count_names, self._has_values)]
        builder = _Builder(lists_need_names=self._lists_need_names or not self.book.domain.has_table)
        asked = 0
        has_asked = False
        for line, sentences in lines:
            builder.add_line(line, sentences)
            for sentence in sentences:
                asked |= sentence.asked
                if has_asked and line.form != PROSE and not sentence.mentions:  # "Could you tell me: 1. The area"
                    asked |= sentence.labelled
            has_asked |= line.form == PROSE and ("?" in line.text or "please" in line.text.lower())
        return Reading(builder.finish(), asked)


class _Builder:
    def __init__(self, lists_need_names: bool) -> None:
        self._lists_need_names = lists_need_names
        self._lead = Passage()
        self._passages: list[Passage] = []
        self._by_name: dict[object, Passage] = {}
        self._subjects = [self._lead]
        self._is_in_entry = False
        self._follows_heading = False

    def add_line(self, line: Line, sentences: list[Sentence]) -> None:
        mentions = [mention for sentence in sentences for mention in sentence.mentions]
        names = [mention for mention in mentions if mention.is_name]
        is_entry = line.form == ENTRY or (line.form == BULLET and len(mentions) > 1 and not self._is_in_entry)
        if is_entry and not line.is_indented:
            self._is_in_entry = line.form == ENTRY
            self._open_entry(names, line)
        elif line.form == PROSE and not line.is_indented:
            self._is_in_entry = False
            goes_on = self._follows_heading or ":" in line.text
            if not (names or goes_on) and len(self._passages) > 1:  # what follows a list is about any of its entities
                self._subjects = list(self._passages)
        for sentence in sentences:
            self._add_sentence(sentence.mentions)
        self._follows_heading = len(names) == len(mentions) == 1 and line.form != BULLET

    def _open_entry(self, names: list[Mention], line: Line) -> None:
        if names:
            self._subjects = [self._named(names[0])]
        elif line.form == ENTRY or not (self._lists_need_names or self._subjects[0].name):
            self._subjects = [Passage(is_item=True)]
            self._passages += self._subjects

    def _named(self, name: Mention) -> Passage:
        identity = tuple(name.values.values()) or name.key
        if identity not in self._by_name:
            current = self._subjects[0]
            if current.is_item and self._is_in_entry:  # an entry whose name isn't in its first line
                current.is_item = False
            else:
                current = Passage()
                self._passages.append(current)
            current.name = name
            self._by_name[identity] = current
        return self._by_name[identity]

    def _add_sentence(self, mentions: list[Mention]) -> None:
        """A value belongs to the names before it or, as in "X for A and Y for B", to those after it."""
        runs: list[tuple[list[Mention], list[Mention]]] = []
        if not any(mention.is_name for mention in mentions):
            _attribute(self._subjects, mentions)
            return
        names_come_last = not mentions[0].is_name and mentions[-1].is_name
        for mention in reversed(mentions) if names_come_last else mentions:
            if not runs or (mention.is_name and runs[-1][0] and runs[-1][1]):
                runs.append(([], []))
            runs[-1][0 if mention.is_name else 1].append(mention)
        if names_come_last:
            runs = [(names[::-1], values[::-1]) for names, values in reversed(runs)]
        everyone: dict[int, Passage] = {}
        for names, values in runs:
            subjects = {id(passage): passage for passage in map(self._named, names)}
            _attribute(list(subjects.values()), values)
            everyone |= subjects
        self._subjects = list(everyone.values())

    def finish(self) -> list[Passage]:
        passages = [passage for passage in self._passages if passage.name or passage.mentions]
        items = [passage for passage in passages if passage.is_item]
        if items and (self._lists_need_names or not _differ(items)):
            passages = self._without_items(passages)
        return [self._lead, *passages] if self._lead.mentions else passages

    def _without_items(self, passages: list[Passage]) -> list[Passage]:
        """They only list facts, of whatever was named last."""
        subject = self._lead
        for passage in passages:
            if passage.is_item:
                subject.mentions += passage.mentions
            else:
                subject = passage
        return [passage for passage in passages if not passage.is_item]


def _differ(items: list[Passage]) -> bool:
    """Whether two of them have values of one slot, as different entities do."""
    seen = 0
    for item in items:
        slots = 0
        for mention in item.mentions:
            slots |= mention.slots
        if slots & seen:
            return True
        seen |= slots
    return False


def _attribute(subjects: list[Passage], mentions: list[Mention]) -> None:
    """Of "A and B", the phone numbers "X and Y" are in that order."""
    if len(subjects) == 1:
        subjects[0].mentions += mentions
        return
    by_kind = defaultdict(list)
    for mention in mentions:
        by_kind[mention.slots].append(mention)
    for alike in by_kind.values():
        is_paired = len(alike) == len(subjects) and alike[0].is_in_series
        for place, subject in enumerate(subjects):
            if is_paired:
                subject.mentions.append(alike[place])
            else:
                subject.shared += alike
