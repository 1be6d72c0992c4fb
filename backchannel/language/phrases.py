"""The parts that both sides' sentences are made of: acts with their wording, and the phrases that describe a thing."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.ontology import Domain, Slot
from backchannel.language.names import Property, article, possession, singular, with_article
from backchannel.language.wording import YES, SlotWording

Phrase = list[tuple[str, str | None]]
"""Pieces of text, each with the slot that it stands for, if any."""

_ORDER = ("called", "from", "to", "into", "for", "in", "on", "at", "OTHER", "with", "without", "that", "where", "-ING")
"""Phrases are ordered by their first words."""
_RANKS = {opener: rank for rank, opener in enumerate(_ORDER)}
_SHARED_OPENERS = ("with", "without", "where", "that", "for", "leaving", "arriving")
"""Two phrases in a row that start with one of these say it once: "with wifi and parking"."""
_LAST_LINKS = {"without": " or ", "leaving": " ", "arriving": " "}
_ADJECTIVES = {"moderate": "moderately priced"}
_WORD_AFTER_GAP = re.compile(r"(?<=\{\} )\w+")
_ENDINGS_THAT_SAY = {
    "department": ("department", "unit", "ward", "clinic", "centre", "area", "facility", "services"),
    "class": ("class", "cabin"),
}
"""A value with one of these endings needs no such word after it."""


class Dice:
    """Choices of wording that depend on a seed alone."""

    def __init__(self, seed: int) -> None:
        self._state = seed

    def pick(self, options: Sequence[str]) -> str:
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % (1 << 64)  # Knuth's generator
        return options[(self._state >> 33) % len(options)]


class Item(NamedTuple):
    """One act of a group with one intent and domain."""

    label: str
    slot: Slot | None
    """None for a pseudo-slot."""
    wording: SlotWording
    value: str
    """As a sentence writes it."""
    special: int | None
    """The special value that this is, such as NONE."""

    @property
    def noun(self) -> str:
        return self.wording.noun

    @property
    def number(self) -> int:
        return self.slot.number if self.slot else da.REF

    @property
    def tag(self) -> str:
        return self.label.lower()

    @property
    def own_sentences(self) -> Property | None:
        """A yes or no has sentences of its own, unless the schema calls it an amenity and a noun names it."""
        is_noun = self.slot is not None and self.slot.settings.amenity and "_" not in self.slot.name
        yes_or_no = self.wording.yes_or_no
        return None if is_noun and yes_or_no == possession(self.noun) else yes_or_no


class Group(NamedTuple):
    intent: str
    domain: Domain
    noun: str
    thing: str
    service: str | None
    """What a booking arranges, if it doesn't reserve the entity."""
    items: list[Item]


def plain(phrase: Phrase) -> str:
    return "".join([text for text, _ in phrase]).strip()


def sentence(words: str, mark: str = ".") -> str:
    ending = "" if words.endswith(mark) else mark
    return f"{words[0].upper()}{words[1:]}{ending}"


def fill(template: str, text: str, tag: str | None) -> Phrase:
    before, _, after = template.partition("{}")
    return [(before, None), (text, tag), (after, None)]


def agreeing(template: str, value: str) -> str:
    """The template with the words around its gap suited to the value: not "1 nights", nor "seafood food"."""
    template = template.replace("(s)", "" if value == "1" else "s")
    if " a {}" in template:
        template = template.replace(" a {}", f" {article(value)} {{}}")
    following = _WORD_AFTER_GAP.search(template)
    if following is None:
        return template
    word = following[0]
    if value == "1":
        return template.replace(f"{{}} {word}", f"{{}} {singular(word)}")
    if value.lower().endswith(_ENDINGS_THAT_SAY.get(word, word)):
        return template.replace(f"{{}} {word}", "{}")
    return template


class _Wish(NamedTuple):
    rank: int
    opener: str
    template: str
    text: str
    item: Item


def _wish(item: Item, dice: Dice) -> _Wish:
    wording = item.wording
    if wording.yes_or_no:
        template = "{}"
        text = wording.yes_or_no.wishes[item.value.lower() in YES]
    else:
        template = agreeing(dice.pick(wording.phrases), item.value)
        text = item.value
    opener = template.replace("{}", text).partition(" ")[0]
    rank = _RANKS.get(opener, _RANKS["-ING" if opener.endswith("ing") else "OTHER"])
    return _Wish(rank, opener, template, text, item)


def wishes(items: Sequence[Item], dice: Dice, is_booking: bool = False) -> Phrase:
    """What follows a noun or a verb: " in the north with 4 stars and wifi"."""
    ordered = sorted([_wish(item, dice) for item in items], key=lambda wish: (wish.rank, wish.item.number))
    phrase: Phrase = []
    previous = ""
    for opener, group in itertools.groupby(ordered, key=lambda wish: wish.opener):
        run = list(group)
        for position, wish in enumerate(run):
            template, text = wish.template, wish.text
            if position == 0:
                link = _link(previous, opener, is_booking)
            else:
                link = _LAST_LINKS.get(opener, " and ") if position == len(run) - 1 else ", "
                if opener in _SHARED_OPENERS:
                    text = text.removeprefix(f"{opener} ") if template == "{}" else text
                    template = template.removeprefix(f"{opener} ")
            phrase += fill(link + template, text, wish.item.tag)
        previous = opener
    return phrase


def _link(previous: str, opener: str, is_booking: bool) -> str:
    if (previous, opener) == ("with", "without"):
        return " but "
    if (previous, opener) == ("that", "where"):
        return " and "
    is_afterthought = opener == "where" or opener.endswith("ing")
    return ", " if is_afterthought and (previous or is_booking) else " "


def described(group: Group, items: Sequence[Item], head: str, dice: Dice) -> Phrase:
    """`head`, such as "a place to stay" or "one", with the wishes: "a cheap guesthouse in the north"."""
    kind = next((item for item in items if item.wording.is_kind), None)
    if any(item.slot is group.domain.naming_slot for item in items) and head.startswith("something"):
        head = with_article(group.noun)
    # The domain's own noun alone wouldn't tell that its other kinds are ruled out.
    emphasis = "proper " if kind and kind.value.lower() == group.noun else ""
    before: Phrase = []
    after = []
    for item in sorted(items, key=lambda item: item.number):
        if item is kind:
            continue
        wording = item.wording
        trailing = () if wording.modifiers and wording.is_clause else wording.phrases
        template = dice.pick((*wording.modifiers, *trailing)) if wording.modifiers and not emphasis else None
        if template is not None and template in wording.modifiers:
            modifier = fill(f"{template} ", _ADJECTIVES.get(item.value, item.value), item.tag)
            before = modifier + before if "price" in item.noun else before + modifier
        else:
            after.append(item)
    if kind:
        noun: Phrase = [*before, (emphasis, None), (kind.value, kind.tag)]
    elif before:
        has_article = head.startswith(("a ", "an "))
        noun = [*before, (head.partition(" ")[2] if has_article else head if head == "one" else group.noun, None)]
    else:
        return [(head, None), *wishes(after, dice)]
    return [(f"{article(plain(noun))} ", None), *noun, *wishes(after, dice)]
