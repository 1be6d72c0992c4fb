"""Acts in English. The user's words carry slot tags, so the same templates also make SLU data."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.simulator import values as v
from backchannel.simulator.world import World

Phrase = list[tuple[str, str | None]]
"""Pieces of text, each with the slot that it stands for, if any."""

# How users ask for a value, unless the slot has its own phrases.
_EQUAL_PHRASES = ("with NOUN {}", "with {} as the NOUN")
_ORDERED_PHRASES = {
    ("at_least", "number"): ("with NOUN at least {}", "with NOUN {} or more"),
    ("at_most", "number"): ("with NOUN at most {}", "with NOUN {} or less"),
    ("at_least", "time"): ("with NOUN {} or later", "with NOUN no earlier than {}"),
    ("at_most", "time"): ("with NOUN {} or earlier", "with NOUN no later than {}"),
}
_YES = ("yes", "true", "1")
_NO = ("no", "false", "0")
_OPENINGS = ("I'm looking for {}", "I need {}", "Please help me find {}", "I'd like {}")
_ADDITIONS = ("I want {}", "I'm after {}", "It has to be {}", "Make it {}")
_BOOKINGS = ("Please book the {}", "I'd like to reserve the {}", "Go ahead and book the {}")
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
    value: str
    special: int | None
    """The special value that this is, such as NONE."""

    @property
    def noun(self) -> str:
        return self.slot.noun if self.slot else "reference number"

    @property
    def is_amenity(self) -> bool:
        return self.slot is not None and self.slot.settings.amenity


def _pick(options: Sequence[str], variant: int) -> str:
    return options[variant % len(options)]


def _fill(template: str, text: str, tag: str | None) -> Phrase:
    before, _, after = template.partition("{}")
    return [(before, None), (text, tag), (after, None)]


def _listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]


def _thing(domain: Domain) -> str:
    return domain.settings.thing or f"{'an' if domain.noun[0].lower() in 'aeiou' else 'a'} {domain.noun}"


def _with_or_without(slot: Slot, value: str) -> str:
    return f"{'with' if value.lower() in _YES else 'without'} {slot.noun}"


def plain(phrase: Phrase) -> str:
    return "".join(text for text, _ in phrase).strip()


class English:
    """The wording of one world: its schema's own, or else made from the names of its domains and slots."""

    def __init__(self, world: World) -> None:
        self._ontology = world.ontology
        self._lexicon = world.lexicon

    def _groups(self, acts: Sequence[Act]) -> list[tuple[str, Domain, list[_Item]]]:
        groups = []
        for (intent, label), group in itertools.groupby(acts, key=lambda act: act[:2]):
            domain = self._ontology.labelled(label)
            groups.append((intent, domain, [self._item(domain, slot, value) for _, _, slot, value in group]))
        return groups

    def _item(self, domain: Domain, label: str, value: str) -> _Item:
        number = domain.find_label(label)
        assert number is not None
        slot = domain.slots[number] if number < da.REF else None
        return _Item(label, slot, value, self._lexicon.special(value, (domain.number, number)))

    def _template(self, domain: Domain, slot: Slot, value: str, variant: int) -> str:
        if slot.settings.phrases:
            return _pick(slot.settings.phrases, variant).replace("(s)", "" if value == "1" else "s")
        words = self._lexicon.slots.get((domain.number, slot.number))
        kind = "number" if words and words.notation and words.notation.kind == "number" else "time"
        phrases = _ORDERED_PHRASES.get((slot.settings.match, kind), _EQUAL_PHRASES)
        return _pick(phrases, variant).replace("NOUN", slot.noun)

    def user_phrase(self, acts: Sequence[Act], variant: int, retrying: bool = False) -> Phrase:
        """A user turn. The next `variant` words the same acts differently, so a retry is a paraphrase."""
        interrupts = any(intent == "interrupt" for intent, *_ in acts)
        phrase: Phrase = [(_pick(_RETRIES, variant) + " ", None)] if retrying and not interrupts else []
        for intent, domain, items in self._groups(acts):
            if domain.number == da.GENERAL:
                phrase.append((_pick(_USER_LINES[intent], variant) + " ", None))
            elif intent == "Request":
                phrase += _user_requests(domain, items, variant)
            else:
                phrase += self._user_informs(domain, items, variant)
        return phrase

    def _user_informs(self, domain: Domain, items: list[_Item], variant: int) -> Phrase:
        remarks: Phrase = []
        wishes: Phrase = []
        stated: list[Slot | None] = []
        for position, item in enumerate(items):
            tag = item.label.lower()
            if item.slot is None and item.label in _USER_LINES:
                remarks.append((_pick(_USER_LINES[item.label], variant) + " ", None))
            elif item.slot is None:
                stated.append(None)  # the opener
            elif item.special == v.DONTCARE:
                remarks += _fill(_pick(_INDIFFERENCE, variant) + " ", item.noun, f"any_{tag}")
            elif item.is_amenity:
                stated.append(item.slot)
                wishes += _fill(" {}", _with_or_without(item.slot, item.value), tag)
            else:
                stated.append(item.slot)
                link = " and " if wishes and not item.slot.settings.phrases else " "
                template = self._template(domain, item.slot, item.value, variant + position)
                wishes += _fill(link + template, item.value, tag)
        if not stated:
            return remarks
        if all(slot in domain.details for slot in stated):
            lead = _pick(_BOOKINGS, variant).format(domain.noun)
        else:
            lead = _pick(_OPENINGS if None in stated else _ADDITIONS, variant).format(_thing(domain))
        return [*remarks, (lead, None), *wishes, (". ", None)]

    def system_text(self, acts: Sequence[Act]) -> str:
        lines = []
        for intent, domain, items in self._groups(acts):
            lines += _system_group(intent, domain, [item for item in items if item.label != "none"])
        return " ".join(lines) or "..."

    def _wishes(self, domain: Domain, values: Mapping[str, str]) -> str:
        wishes = []
        for name, value in values.items():
            slot = domain.slot(name)
            if slot.settings.amenity:
                wishes.append(_with_or_without(slot, value))
            else:
                wishes.append(self._template(domain, slot, value, 0).replace("{}", value))
        return ", ".join(wishes)

    def goal_lines(self, goal: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """A line for each domain."""
        return [self._goal_line(self._ontology.named(name), parts) for name, parts in goal.items()]

    def _goal_line(self, domain: Domain, parts: Mapping[str, Any]) -> str:
        first_try = parts.get("fail_info") or parts["info"]
        line = f"Find {_thing(domain)}{' ' + self._wishes(domain, first_try) if first_try else ''}."
        if parts.get("fail_info"):
            line += f" If there is none, take one {self._wishes(domain, parts['info']) or 'of any kind'}."
        if parts.get("reqt"):
            line += f" Ask for the {_listed([domain.slot(name).noun for name in parts['reqt']])}."
        if parts.get("book"):
            line += f" Book it {self._wishes(domain, parts['book'] | parts.get('fail_book', {}))}."
        if parts.get("fail_book"):
            second_try = {name: parts["book"][name] for name in parts["fail_book"]}
            line += f" If that fails, try {self._wishes(domain, second_try)}."
        return line


def _user_requests(domain: Domain, items: list[_Item], variant: int) -> Phrase:
    phrase: Phrase = []
    for amenities, leads in ((False, _QUESTIONS), (True, _AMENITY_QUESTIONS)):
        asked = [item for item in items if item.is_amenity == amenities]
        for position, item in enumerate(asked):
            link = _pick(leads, variant) if position == 0 else " and" if position == len(asked) - 1 else ","
            phrase += [(link + " ", None), (item.noun, f"ask_{item.label.lower()}")]
        if asked:
            phrase.append((f" {'at' if amenities else 'of'} the {domain.noun}? ", None))
    return phrase


def _fact(item: _Item) -> str:
    if item.is_amenity and item.value.lower() in (*_YES, *_NO):
        return f"it has {'' if item.value.lower() in _YES else 'no '}{item.noun}"
    if item.special == v.NONE:
        return f"I have no {item.noun}"
    if item.special == v.UNKNOWN:
        return f"the {item.noun} isn't listed"
    return f"the {item.noun} is {'flexible' if item.special == v.DONTCARE else item.value}"


def _statements(intent: str, domain: Domain, items: list[_Item]) -> list[str]:
    counts = dict.fromkeys(item.value for item in items if item.label == "Choice")
    named = [item for item in items if item.slot and item.slot is domain.naming_slot and item.special != v.NONE]
    names = [item.value for item in named]
    facts = [_fact(item) for item in items if item.label != "Choice" and item not in named]
    lines = [f"I found {count} {domain.noun} option{'' if count == '1' else 's'}." for count in counts]
    if intent in ("Book", "OfferBooked"):
        lines.append(f"I've booked {_listed(names) if names else 'it'} for you.")
    elif names:
        lines.append(f"{'I recommend' if intent == 'Recommend' else 'There is'} {_listed(names)}.")
    if facts:
        sentence = _listed(facts)
        lines.append(f"{sentence[0].upper()}{sentence[1:]}.")
    if intent == "OfferBook" or (intent == "Inform" and domain.number == da.BOOKING):
        lines.append("Shall I book it?")
    return lines or [f"I can help with {_thing(domain)}."]


def _system_group(intent: str, domain: Domain, items: list[_Item]) -> list[str]:
    known = [item.value for item in items if item.special not in (v.NONE, v.DONTCARE)]
    if domain.number == da.GENERAL:
        return [_SYSTEM_LINES[intent]]
    if intent == "Request":
        subject = "booking" if domain.number == da.BOOKING else domain.noun
        return [f"What {_listed([item.noun for item in items])} would you like for the {subject}?"]
    if intent == "Select":
        return [
            f"Would you prefer {_listed(list(dict.fromkeys(known)), 'or')}?" if known else "Which would you prefer?"
        ]
    if intent == "NoOffer":
        return [f"Sorry, I found no {domain.noun} that matches{' ' + _listed(known) if known else ''}."]
    if intent == "NoBook":
        return [f"Sorry, I couldn't make that booking{' for ' + _listed(known) if known else ''}."]
    return _statements(intent, domain, items)
