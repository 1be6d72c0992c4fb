"""Acts in English. The user's words carry slot tags, so the same templates also make SLU data."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from backchannel.data import ontology as o
from backchannel.data.corpus import Act

Phrase = list[tuple[str, str | None]]
"""Pieces of text, each with the slot that it stands for, if any."""

_THINGS = {
    "Attraction": "something to visit", "Hospital": "the hospital", "Hotel": "a place to stay",
    "Police": "the police station", "Restaurant": "a restaurant", "Taxi": "a taxi", "Train": "a train",
}  # fmt: skip
_NOUNS = {
    "Name": "name", "Area": "area", "Price": "price range", "Type": "type", "Food": "cuisine", "Stars": "star rating",
    "Internet": "wifi", "Parking": "parking", "Department": "department", "Depart": "starting point",
    "Dest": "destination", "Leave": "departure time", "Arrive": "arrival time", "Day": "day",
    "People": "number of people", "Stay": "number of nights", "Time": "time", "Addr": "address",
    "Phone": "phone number", "Post": "postcode", "Fee": "entrance fee", "Id": "train ID", "Ticket": "fare",
    "Car": "make of car", "Ref": "reference number",
}  # fmt: skip
_DESCRIPTIONS = {
    "Name": ("called {}", "by the name of {}"),
    "Area": ("in the {}", "in the {} of town", "on the {} side"),
    "Price": ("in the {} price range", "with {} prices"),
    "Type": ("of the {} kind", "listed under {}"),
    "Food": ("serving {} food", "with {} cooking", "that does {} dishes"),
    "Stars": ("with {} stars", "rated {} stars"),
    "Department": ("for its {} department", "for the {} service"),
    "Depart": ("from {}", "leaving from {}", "starting at {}"),
    "Dest": ("to {}", "going to {}", "heading for {}"),
    "Leave": ("leaving after {}", "no earlier than {}"),
    "Arrive": ("arriving by {}", "getting there by {}"),
    "Day": ("on {}", "for {}"),
    "People": ("for a party of {}", "for a group of {}"),
    "Stay": ("for a {} night stay", "staying {} nights"),
    "Time": ("at {}", "for {}"),
}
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
_DETAILS = {"Day", "People", "Stay", "Time"}


def _pick(options: Sequence[str], variant: int) -> str:
    return options[variant % len(options)]


def _fill(template: str, text: str, tag: str | None) -> Phrase:
    before, after = template.split("{}")
    return [(before, None), (text, tag), (after, None)]


def _noun(domain: str, slot: str) -> str:
    return "travel time" if (domain, slot) == ("Train", "Time") else _NOUNS[slot]


def _listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]


def _user_informs(domain: str, acts: list[Act], variant: int) -> Phrase:
    remarks: Phrase = []
    wishes: Phrase = []
    stated = set()
    for position, (_, _, slot, value) in enumerate(acts):
        if slot in _USER_LINES:
            remarks.append((_pick(_USER_LINES[slot], variant) + " ", None))
        elif value == "dontcare":
            remarks += _fill(_pick(_INDIFFERENCE, variant) + " ", _noun(domain, slot), f"any_{slot.lower()}")
        elif slot in ("Internet", "Parking"):
            stated.add(slot)
            wishes += _fill(" {}", f"{'with' if value == 'yes' else 'without'} {_NOUNS[slot]}", slot.lower())
        else:
            stated.add(slot)
            if slot != "none":
                template = _pick(_DESCRIPTIONS[slot], variant + position)
                wishes += _fill(
                    " " + (template.replace("nights", "night") if value == "1" else template), value, slot.lower()
                )
    if not stated:
        return remarks
    if stated <= _DETAILS and (domain != "Train" or stated == {"People"}):
        lead = _pick(_BOOKINGS, variant).format(domain.lower())
    else:
        lead = _pick(_OPENINGS if "none" in stated else _ADDITIONS, variant).format(_THINGS[domain])
    return [*remarks, (lead, None), *wishes, (". ", None)]


def _user_requests(domain: str, acts: list[Act], variant: int) -> Phrase:
    phrase: Phrase = []
    for amenities, leads in ((False, _QUESTIONS), (True, _AMENITY_QUESTIONS)):
        slots = [slot for _, _, slot, _ in acts if (slot in ("Internet", "Parking")) == amenities]
        for position, slot in enumerate(slots):
            link = _pick(leads, variant) if position == 0 else " and" if position == len(slots) - 1 else ","
            phrase += [(link + " ", None), (_noun(domain, slot), f"ask_{slot.lower()}")]
        if slots:
            phrase.append((f" {'at' if amenities else 'of'} the {domain.lower()}? ", None))
    return phrase


def user_phrase(acts: Sequence[Act], variant: int, retrying: bool = False) -> Phrase:
    """A user turn. The next `variant` words the same acts differently, so a retry is a paraphrase."""
    interrupts = any(intent == "interrupt" for intent, *_ in acts)
    phrase: Phrase = [(_pick(_RETRIES, variant) + " ", None)] if retrying and not interrupts else []
    for (intent, domain), group in itertools.groupby(acts, key=lambda act: act[:2]):
        if domain == "general":
            phrase.append((_pick(_USER_LINES[intent], variant) + " ", None))
        else:
            phrase += (_user_requests if intent == "Request" else _user_informs)(domain, list(group), variant)
    return phrase


def plain(phrase: Phrase) -> str:
    return "".join(text for text, _ in phrase).strip()


def _fact(domain: str, slot: str, value: str) -> str:
    if slot in ("Internet", "Parking") and value in ("yes", "no"):
        return f"it has {'' if value == 'yes' else 'no '}{_NOUNS[slot]}"
    if value in ("none", "unknown"):
        return f"I have no {_noun(domain, slot)}" if value == "none" else f"the {_noun(domain, slot)} isn't listed"
    return f"the {_noun(domain, slot)} is {'flexible' if value == 'dontcare' else value}"


def _statements(intent: str, domain: str, pairs: list[tuple[str, str]]) -> list[str]:
    counts = {value for slot, value in pairs if slot == "Choice"}
    names = [value for slot, value in pairs if slot == "Name" and value != "none"]
    facts = [_fact(domain, *pair) for pair in pairs if pair[0] != "Choice" and pair[1] not in names]
    lines = [f"I found {count} {domain.lower()} option{'' if count == '1' else 's'}." for count in counts]
    if intent in ("Book", "OfferBooked"):
        lines.append(f"I've booked {_listed(names) if names else 'it'} for you.")
    elif names:
        lines.append(f"{'I recommend' if intent == 'Recommend' else 'There is'} {_listed(names)}.")
    if facts:
        sentence = _listed(facts)
        lines.append(f"{sentence[0].upper()}{sentence[1:]}.")
    if intent == "OfferBook" or (intent, domain) == ("Inform", "Booking"):
        lines.append("Shall I book it?")
    return lines


def _system_group(intent: str, domain: str, pairs: list[tuple[str, str]]) -> list[str]:
    known = [value for _, value in pairs if value not in ("none", "dontcare")]
    if domain == "general":
        return [_SYSTEM_LINES[intent]]
    if intent == "Request":
        subject = "booking" if domain == "Booking" else domain.lower()
        return [f"What {_listed([_noun(domain, slot) for slot, _ in pairs])} would you like for the {subject}?"]
    if intent == "Select":
        return [
            f"Would you prefer {_listed(list(dict.fromkeys(known)), 'or')}?" if known else "Which would you prefer?"
        ]
    if intent == "NoOffer":
        return [f"Sorry, I found no {domain.lower()} that matches{' ' + _listed(known) if known else ''}."]
    if intent == "NoBook":
        return [f"Sorry, I couldn't make that booking{' for ' + _listed(known) if known else ''}."]
    return _statements(intent, domain, pairs)


def system_text(acts: Sequence[Act]) -> str:
    lines = []
    for (intent, domain), group in itertools.groupby(acts, key=lambda act: act[:2]):
        lines += _system_group(intent, domain, [(slot, value) for _, _, slot, value in group if slot != "none"])
    return " ".join(lines) or "..."


def _wish(slot: str, value: str) -> str:
    if slot in ("Internet", "Parking"):
        return f"{'with' if value == 'yes' else 'without'} {_NOUNS[slot]}"
    return _DESCRIPTIONS[slot][0].format(value)


def _wishes(values: Mapping[str, str]) -> str:
    return ", ".join(_wish(o.ACT_SLOTS[o.FIELDS.index(field)], value) for field, value in values.items())


def _field_noun(domain: str, field: str) -> str:
    return _noun(domain.capitalize(), o.ACT_SLOTS[o.FIELDS.index(field)])


def goal_lines(goal: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A line for each domain."""
    lines = []
    for domain, parts in goal.items():
        first_try = parts.get("fail_info") or parts["info"]
        line = f"Find {_THINGS[domain.capitalize()]}{' ' + _wishes(first_try) if first_try else ''}."
        if parts.get("fail_info"):
            line += f" If there is none, take one {_wishes(parts['info']) if parts['info'] else 'of any kind'}."
        if parts.get("reqt"):
            line += f" Ask for the {_listed([_field_noun(domain, field) for field in parts['reqt']])}."
        if parts.get("book"):
            line += f" Book it {_wishes(parts['book'] | parts.get('fail_book', {}))}."
        if parts.get("fail_book"):
            line += f" If that fails, try {_wishes({field: parts['book'][field] for field in parts['fail_book']})}."
        lines.append(line)
    return lines
