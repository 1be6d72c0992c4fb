"""Acts in English. The user's words carry slot tags, so the same templates also make SLU data."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.language.names import Property, listed, possession, with_article
from backchannel.language.wording import NO, YES, SlotWording, wording_of
from backchannel.simulator import values as v
from backchannel.simulator.world import World

Phrase = list[tuple[str, str | None]]
"""Pieces of text, each with the slot that it stands for, if any."""

_OPENINGS = ("I'm looking for {}", "I need {}", "Please help me find {}", "I'd like {}")
_ADDITIONS = ("I want {}", "I'm after {}", "It has to be {}", "Make it {}")
_BOOKINGS = ("Please book the {}", "I'd like to reserve the {}", "Go ahead and book the {}")
_SERVICE_OPENINGS = ("I'd like to arrange {}", "I need {}", "Please help me with {}", "I'd like {}")
_SERVICE_ORDERS = ("Please arrange the {}", "I'd like the {}", "Go ahead with the {}")
_QUESTIONS = ("What is the", "Can I get the", "Could you tell me the", "May I have the")
_AMENITY_QUESTIONS = ("Does it have", "Is there", "Do they offer")
_INDIFFERENCE = ("Any {} is fine.", "The {} doesn't matter.", "I don't mind about the {}.")
_RETRIES = ("As I said:", "", "No, that's not it.", "", "Let me try again.", "That isn't what I asked for.", "")
_USER_LINES = {
    "Choice": ("Any of them will do.", "Just pick one for me.", "I have no favourite, so you choose."),
    "NotBook": ("I don't need a booking.", "No need to reserve anything.", "I'm not booking yet."),
    "thank": ("Thanks!", "Great, thank you.", "Perfect, that helps."),
    "bye": ("Goodbye.", "That's all, bye.", "I'll leave it there."),
    "acknowledge": ("Okay.", "Mm-hm.", "I see."),
    "interrupt": ("No, wait.", "Hold on, stop.", "Sorry, that's not what I need."),
}
_SYSTEM_LINES = {
    "bye": "Goodbye.", "greet": "Hello.", "reqmore": "Can I help with anything else?", "welcome": "You're welcome.",
}  # fmt: skip


class _Item(NamedTuple):
    """One act of a group with one intent and domain."""

    label: str
    slot: Slot | None
    """None for a pseudo-slot."""
    wording: SlotWording
    value: str
    special: int | None
    """The special value that this is, such as NONE."""

    @property
    def noun(self) -> str:
        return self.wording.noun

    @property
    def is_amenity(self) -> bool:
        """Whether it is a thing that an entity has or not, so that several can be listed in one question."""
        return self.wording.yes_or_no == possession(self.noun)


class _Group(NamedTuple):
    intent: str
    domain: Domain
    noun: str
    thing: str
    service: str | None
    """What a booking arranges, if it doesn't reserve the entity."""
    items: list[_Item]


_REFERENCE = SlotWording("reference number", (), None)


def _pick(options: Sequence[str], variant: int) -> str:
    return options[variant % len(options)]


def _fill(template: str, text: str, tag: str | None) -> Phrase:
    before, _, after = template.partition("{}")
    return [(before, None), (text, tag), (after, None)]


def _wishes(items: list[tuple[int, _Item]], variant: int, comma: str = "") -> Phrase:
    """Each item comes with its place in the turn. `comma` stands between phrases that the schema itself gives."""
    phrase: Phrase = []
    last_opener = ""
    for position, item in sorted(items, key=lambda pair: pair[1].wording.is_clause):
        wording = item.wording
        if wording.yes_or_no:
            template = "{}"
            text = wording.yes_or_no.wishes[item.value.lower() in YES]
        else:
            template = _pick(wording.phrases, variant if wording.is_clause else variant + position)
            template = template.replace("(s)", "" if item.value == "1" else "s")
            text = item.value
        if wording.is_clause:
            opener = template.replace("{}", text).partition(" ")[0] + " "
            if last_opener:
                template = "and " + template.removeprefix(last_opener)
            last_opener = opener
        is_given = item.slot is not None and bool(item.slot.settings.phrases or item.slot.settings.amenity)
        link = comma if phrase and is_given and not wording.is_clause else ""
        phrase += _fill(f"{link} {template}", text, item.label.lower())
    return phrase


def plain(phrase: Phrase) -> str:
    return "".join(text for text, _ in phrase).strip()


class English:
    """What the users and the system of one world say."""

    def __init__(self, world: World) -> None:
        self._ontology = world.ontology
        self._lexicon = world.lexicon
        self._wording = wording_of(world)

    def _groups(self, acts: Sequence[Act]) -> list[_Group]:
        groups = []
        for (intent, label), group in itertools.groupby(acts, key=lambda act: act[:2]):
            domain = self._ontology.labelled(label)
            items = [self._item(domain, slot, value) for _, _, slot, value in group]
            noun = self._wording.noun(domain)
            thing = self._wording.thing(domain)
            groups.append(_Group(intent, domain, noun, thing, self._wording.service(domain), items))
        return groups

    def _item(self, domain: Domain, label: str, value: str) -> _Item:
        number = domain.find_label(label)
        assert number is not None
        slot = domain.slots[number] if number < da.REF else None
        wording = self._wording.slot(domain, slot) if slot else _REFERENCE
        return _Item(label, slot, wording, value, self._lexicon.special(value, (domain.number, number)))

    def user_phrase(self, acts: Sequence[Act], variant: int, retrying: bool = False) -> Phrase:
        """A user turn. The next `variant` words the same acts differently, so a retry is a paraphrase."""
        interrupts = any(intent == "interrupt" for intent, *_ in acts)
        phrase: Phrase = [(_pick(_RETRIES, variant) + " ", None)] if retrying and not interrupts else []
        for group in self._groups(acts):
            if group.domain.number == da.GENERAL:
                phrase.append((_pick(_USER_LINES[group.intent], variant) + " ", None))
            elif group.intent == "Request":
                phrase += _user_requests(group, variant)
            else:
                phrase += _user_informs(group, variant)
        return phrase

    def system_text(self, acts: Sequence[Act]) -> str:
        lines = []
        for group in self._groups(acts):
            lines += _system_group(group._replace(items=[item for item in group.items if item.label != "none"]))
        return " ".join(lines) or "..."

    def _wishes(self, domain: Domain, values: Mapping[str, str]) -> str:
        items = (self._item(domain, domain.slot(name).label, value) for name, value in values.items())
        return plain(_wishes([(0, item) for item in items], 0, comma=","))

    def goal_lines(self, goal: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """A line for each domain."""
        return [self._goal_line(self._ontology.named(name), parts) for name, parts in goal.items()]

    def _goal_line(self, domain: Domain, parts: Mapping[str, Any]) -> str:
        first_try = parts.get("fail_info") or parts["info"]
        first_booking = parts.get("book", {}) | parts.get("fail_book", {})
        service = self._wording.service(domain)
        if first_booking and not domain.has_table:
            lines = [f"Arrange {self._wording.thing(domain)} {self._wishes(domain, first_try | first_booking)}."]
        else:
            lines = [f"Find {self._wording.thing(domain)} {self._wishes(domain, first_try)}".rstrip() + "."]
        if parts.get("fail_info"):
            lines.append(f"If there is none, take one {self._wishes(domain, parts['info']) or 'of any kind'}.")
        lines += self._questions(domain, [domain.slot(name) for name in parts.get("reqt", ())])
        if first_booking and domain.has_table:
            order = f"Arrange {with_article(service)}" if service else "Book it"
            lines.append(f"{order} {self._wishes(domain, first_booking)}.")
        if parts.get("fail_book"):
            second_try = {name: parts["book"][name] for name in parts["fail_book"]}
            retry = "try one" if service else "try"
            lines.append(f"If that fails, {retry} {self._wishes(domain, second_try)}.")
        return " ".join(lines)

    def _questions(self, domain: Domain, slots: list[Slot]) -> list[str]:
        nouns = []
        claims = []
        for slot in slots:
            wording = self._wording.slot(domain, slot)
            if yes_or_no := _own_sentences(slot, wording):
                claims.append(yes_or_no.facts[True])
            else:
                nouns.append(wording.noun)
        leads = {"Ask for the": nouns, "Ask whether": claims}
        return [f"{lead} {listed(asked)}." for lead, asked in leads.items() if asked]


def _own_sentences(slot: Slot | None, wording: SlotWording) -> Property | None:
    """A yes or no is spoken of in a sentence of its own, unless the schema calls it an amenity and a noun names it."""
    is_noun = slot is not None and slot.settings.amenity and "_" not in slot.name
    return None if is_noun and wording.yes_or_no == possession(wording.noun) else wording.yes_or_no


def _user_informs(group: _Group, variant: int) -> Phrase:
    remarks: Phrase = []
    stated: list[Slot | None] = []
    wished: list[tuple[int, _Item]] = []
    for position, item in enumerate(group.items):
        if item.slot is None and item.label in _USER_LINES:
            remarks.append((_pick(_USER_LINES[item.label], variant) + " ", None))
        elif item.slot is None:
            stated.append(None)  # the opener
        elif item.special == v.DONTCARE:
            remarks += _indifference(item, variant)
        else:
            stated.append(item.slot)
            wished.append((position, item))
    if not stated:
        return remarks
    return [*remarks, (_lead(group, stated, variant), None), *_wishes(wished, variant), (". ", None)]


def _indifference(item: _Item, variant: int) -> Phrase:
    tag = f"any_{item.label.lower()}"
    if yes_or_no := _own_sentences(item.slot, item.wording):
        return _fill("I don't mind whether {}. ", yes_or_no.facts[True], tag)
    return _fill(_pick(_INDIFFERENCE, variant) + " ", item.noun, tag)


def _lead(group: _Group, stated: list[Slot | None], variant: int) -> str:
    if all(slot in group.domain.details for slot in stated):
        return _pick(_SERVICE_ORDERS if group.service else _BOOKINGS, variant).format(group.service or group.noun)
    openings = _SERVICE_OPENINGS if group.service and not group.domain.has_table else _OPENINGS
    return _pick(openings if None in stated else _ADDITIONS, variant).format(group.thing)


def _user_requests(group: _Group, variant: int) -> Phrase:
    phrase: Phrase = []
    by_noun = []
    for item in group.items:
        if yes_or_no := _own_sentences(item.slot, item.wording):
            phrase += _fill("{} ", yes_or_no.question.replace("{}", f"the {group.noun}"), f"ask_{item.label.lower()}")
        else:
            by_noun.append(item)
    for amenities, leads in ((False, _QUESTIONS), (True, _AMENITY_QUESTIONS)):
        asked = [item for item in by_noun if item.is_amenity == amenities]
        for position, item in enumerate(asked):
            link = _pick(leads, variant) if position == 0 else " and" if position == len(asked) - 1 else ","
            phrase += [(link + " ", None), (item.noun, f"ask_{item.label.lower()}")]
        if asked:
            phrase.append((f" {'at' if amenities else 'of'} the {group.noun}? ", None))
    return phrase


def _fact(item: _Item) -> str:
    if item.wording.yes_or_no and item.value.lower() in (*YES, *NO):
        return item.wording.yes_or_no.facts[item.value.lower() in YES]
    if item.special in (v.NONE, v.UNKNOWN) and (yes_or_no := _own_sentences(item.slot, item.wording)):
        return f"I can't say whether {yes_or_no.facts[True]}"
    if item.special == v.NONE:
        return f"I have no {item.noun}"
    if item.special == v.UNKNOWN:
        return f"the {item.noun} isn't listed"
    return f"the {item.noun} is {'flexible' if item.special == v.DONTCARE else item.value}"


def _statements(group: _Group) -> list[str]:
    intent, domain, noun, thing, service, items = group
    counts = dict.fromkeys(item.value for item in items if item.label == "Choice")
    named = [item for item in items if item.slot and item.slot is domain.naming_slot and item.special != v.NONE]
    names = [f"{noun} {item.value}" if item.wording.is_code else item.value for item in named]
    facts = [_fact(item) for item in items if item.label != "Choice" and item not in named]
    lines = [f"I found {count} {noun} option{'' if count == '1' else 's'}." for count in counts]
    if intent == "Book" and service:
        lines.append(f"I've arranged the {service}.")
    elif intent in ("Book", "OfferBooked"):
        lines.append(f"I've booked {listed(names) if names else 'it'} for you.")
    elif names:
        lines.append(f"{'I recommend' if intent == 'Recommend' else 'There is'} {listed(names)}.")
    if facts:
        sentence = listed(facts)
        lines.append(f"{sentence[0].upper()}{sentence[1:]}.")
    if intent == "OfferBook" or (intent == "Inform" and domain.number == da.BOOKING):
        lines.append("Shall I book it?")
    return lines or [f"I can help with {thing}."]


def _system_requests(group: _Group) -> list[str]:
    nouns = []
    offers = []
    for item in group.items:
        if yes_or_no := _own_sentences(item.slot, item.wording):
            offers.append(yes_or_no.offer)
        else:
            nouns.append(item.noun)
    return [f"What {listed(nouns)} would you like for the {group.noun}?", *offers] if nouns else offers


def _system_group(group: _Group) -> list[str]:
    known = [item.value for item in group.items if item.special not in (v.NONE, v.DONTCARE)]
    if group.domain.number == da.GENERAL:
        return [_SYSTEM_LINES[group.intent]]
    if group.intent == "Request":
        return _system_requests(group)
    if group.intent == "Select":
        return [f"Would you prefer {listed(list(dict.fromkeys(known)), 'or')}?" if known else "Which would you prefer?"]
    if group.intent == "NoOffer":
        return [f"Sorry, I found no {group.noun} that matches{' ' + listed(known) if known else ''}."]
    if group.intent == "NoBook" and group.service:
        return [f"Sorry, I couldn't arrange that {group.service}."]
    if group.intent == "NoBook":
        return [f"Sorry, I couldn't make that booking{' for ' + listed(known) if known else ''}."]
    return _statements(group)
