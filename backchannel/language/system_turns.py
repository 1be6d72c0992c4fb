"""The system's acts in English."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from backchannel.data import dialog_acts as da
from backchannel.language.names import listed, plural, with_article
from backchannel.language.phrases import Dice, Group, Item, agreeing, described, plain, sentence, wishes
from backchannel.language.wording import NO, YES
from backchannel.simulator import values as v

SILENCE = "(no reply)"

_GENERAL = {
    "greet": ("Hello.", "Hi there."),
    "welcome": ("You're welcome.", "My pleasure."),
    "reqmore": ("Can I help with anything else?", "Is there anything else I can do for you?", "Anything else?"),
    "bye": ("Goodbye.", "Have a good day. Goodbye."),
}
_PLACES = (
    *("greet", "welcome", "NoOffer", "Inform", "Recommend", "NoBook", "Book", "OfferBooked"),
    *("OfferBook", "Select", "Request", "reqmore", "bye"),
)
"""The order of a turn's sentences."""
_VERBS = ("is a", "is ", "leaves from", "goes to", "leaves at", "arrives at", "")
"""The order of what is said of an entity."""
_QUESTIONS = {
    r"departure time": "what time would you like to leave",
    r"arrival time": "what time would you like to arrive",
    r"origin( city)?|starting point": "where are you leaving from",
    r"destination( city)?": "where are you going",
    r"(\w+ )?name": "do you know the NOUN",
    r"number of nights": "how many nights will you stay",
    r"number of people|(party|group) size": "how many people is it for",
    r"recipient( account)?( name)?|payee": "who is the recipient",
}
_OFFERS = ("Shall I book {}?", "Would you like me to book {}?", "Do you want me to reserve {}?")
_FINDS = ("I found {}", "There is {}", "I can suggest {}")
_RECOMMENDATIONS = ("I recommend {}", "I'd suggest {}", "You might like {}")
_PREFERENCES = ("What {} would you like{}?", "What {} do you have in mind{}?", "What {} do you need{}?")

Entity = Callable[[Group], str | None]
"""What to call the entity that a group of acts is about, if there is one."""


class SystemTurn:
    def __init__(self, entity: Entity, topic: int, seed: int) -> None:
        self._entity = entity
        self._dice = Dice(seed)
        self._subject: int | None = topic
        """The domain that "it" would be taken for."""
        self._counted: set[int] = set()
        """The domains of which several entities were spoken of."""

    def word(self, groups: Sequence[Group]) -> str:
        lines = []
        for group in sorted(groups, key=lambda group: _PLACES.index(group.intent)):
            lines += self._lines(group._replace(items=[item for item in group.items if item.label != "none"]))
        return " ".join(dict.fromkeys(lines)) or SILENCE

    def _lines(self, group: Group) -> list[str]:
        known = [item for item in group.items if item.slot and item.special is None]
        if group.domain.number == da.GENERAL:
            return [self._dice.pick(_GENERAL[group.intent])]
        if group.intent == "Request":
            return self._questions(group)
        if group.intent == "Select":
            return self._alternatives(group, known)
        if group.intent == "NoOffer":
            wanted = plain(described(group, known, with_article(group.noun), self._dice))
            return [f"Sorry, I couldn't find {wanted}{'' if known else ' like that'}."]
        if group.intent == "NoBook" and group.service:
            return [f"Sorry, I couldn't arrange that {group.service}."]
        if group.intent == "NoBook":
            return [f"Sorry, I couldn't book {self._booking(group, known)}."]
        if group.intent in ("Book", "OfferBooked"):
            return self._confirmation(group, known)
        if group.intent == "OfferBook":
            offer = self._dice.pick(_OFFERS).format(self._booking(group, known))
            return [*self._facts(group, _beside_booking(group)), offer]
        return self._statements(group)

    def _booking(self, group: Group, known: list[Item]) -> str:
        """What is booked, and the details that the acts give."""
        names = [_name(group, item) for item in known if _is_name(group, item)]
        details = wishes([item for item in known if item.slot in group.domain.details], self._dice, is_booking=True)
        if group.service:
            booked = f"the {group.service}"
        else:
            booked = listed(names) if names else self._entity(group) or with_article(group.noun)
        return plain([(booked, None), *details])

    def _confirmation(self, group: Group, known: list[Item]) -> list[str]:
        verb = "arranged" if group.service else self._dice.pick(("booked", "reserved"))
        self._subject = group.domain.number
        return [sentence(f"I've {verb} {self._booking(group, known)}"), *self._facts(group, _beside_booking(group))]

    def _statements(self, group: Group) -> list[str]:
        counts = dict.fromkeys(item.value for item in group.items if item.label == "Choice")
        named = [item for item in group.items if item.slot is group.domain.naming_slot and item.slot]
        names = [_name(group, item) for item in named if item.special != v.NONE]
        facts = [item for item in group.items if item.label != "Choice" and item not in named]
        lines = [_count(group, count) for count in counts]
        if names and group.intent == "Recommend":
            lines.append(sentence(self._dice.pick(_RECOMMENDATIONS).format(listed(names, "or"))))
        elif names and lines:
            link = ":" if str(len(names)) in counts else ", including"
            lines[-1] = sentence(f"{lines[-1].removesuffix('.')}{link} {listed(names)}")
        elif names:
            is_a_choice = len(names) == 1 and not group.thing.startswith("the ")
            lines.append(sentence(self._dice.pick(_FINDS if is_a_choice else _FINDS[:1]).format(listed(names))))
        elif named:
            lines.append(f"I can't give you the name of {with_article(group.noun)}.")
        elif not group.items:
            entity = self._entity(group)
            lines.append(f"I found {entity}." if entity else f"I can help you with {group.thing}.")
        if lines:
            is_one = len(names) == 1 or not (names or set(counts) - {"1"})
            self._subject = group.domain.number if is_one else None
            if not is_one:
                self._counted.add(group.domain.number)
        return lines + self._facts(group, facts, names)

    def _facts(self, group: Group, items: list[Item], names: Sequence[str] = ()) -> list[str]:
        """A slot's second mention is about the second entity, and so on."""
        mentions: Counter[str] = Counter()
        by_entity: dict[int, list[Item]] = {}
        for item in items:
            by_entity.setdefault(mentions[item.label], []).append(item)
            mentions[item.label] += 1
        lines = []
        for rank, facts in by_entity.items():
            known = [item for item in facts if item.special is None]
            if rank < len(names) and len(names) > 1:
                lines += _about(names[rank], facts, f" for {names[rank]}")
            elif rank and known:
                lines += _about("another", known, " for another")
            elif rank:
                lines.append(f"I have no other {group.noun} to offer.")
            elif self._subject == group.domain.number:
                lines += _about("it", facts, "")
            else:
                subject = f"the {'first ' if group.domain.number in self._counted else ''}{group.noun}"
                lines += _about(subject, facts, f" for {subject}")
                self._subject = group.domain.number
        return lines

    def _questions(self, group: Group) -> list[str]:
        questions = []
        nouns = []
        for item in group.items:
            if item.wording.yes_or_no:
                questions.append(item.wording.yes_or_no.offer)
            elif question := _question(item.noun):
                questions.append(sentence(question.replace("the name", f"the name of the {group.noun}"), "?"))
            else:
                nouns.append(item.noun)
        if nouns:
            is_detail = all(item.slot in group.domain.details for item in group.items)
            owner = group.service if group.service and is_detail else group.noun
            questions.insert(0, self._dice.pick(_PREFERENCES).format(listed(nouns), f" for the {owner}"))
        if questions and not nouns and self._subject != group.domain.number and group.noun not in questions[0]:
            questions[0] = f"For the {group.noun}, {questions[0][0].lower()}{questions[0][1:]}"
        return questions

    def _alternatives(self, group: Group, known: list[Item]) -> list[str]:
        lines = []
        for slot in dict.fromkeys(item.slot for item in known):
            options = list({item.value: item for item in known if item.slot is slot}.values())
            if _is_name(group, options[0]):
                texts = [_name(group, item) for item in options]
            else:
                heads = [with_article(group.noun), *["one"] * (len(options) - 1)]
                pairs = zip(options, heads, strict=True)
                texts = [plain(described(group, [item], head, Dice(0))) for item, head in pairs]
            lines.append(f"Would you {'prefer' if len(texts) > 1 else 'like'} {listed(texts, 'or')}?")
        return lines or [f"Which {group.noun} would you prefer?"]


def _question(noun: str) -> str | None:
    question = next((question for nouns, question in reversed(_QUESTIONS.items()) if re.fullmatch(nouns, noun)), None)
    if question is None and noun.startswith("number of "):
        return f"how many {noun.removeprefix('number of ')} will there be"
    return question and question.replace("NOUN", noun)


def _is_name(group: Group, item: Item) -> bool:
    return item.slot is not None and item.slot in (group.domain.naming_slot, group.domain.identifier)


def _name(group: Group, item: Item) -> str:
    return f"{group.noun} {item.value}" if item.wording.is_code else item.value


def _beside_booking(group: Group) -> list[Item]:
    """A missing reference is worth a sentence, and other missing values aren't."""
    items = [item for item in group.items if item.slot is None or item.special != v.NONE]
    return [item for item in items if not (_is_name(group, item) or item.slot in group.domain.details)]


def _count(group: Group, count: str) -> str:
    if count == "0":
        return f"I found no {plural(group.noun)} like that."
    return f"I found {count} {group.noun if count == '1' else plural(group.noun)}."


def _about(subject: str, items: list[Item], owner: str) -> list[str]:
    """What the subject is and does, then its other facts, then what is missing."""
    predicates = []
    clauses: list[str] = []
    missing = []
    for item in items:
        clause = _clause(item, "" if clauses else owner)
        if clause is None:
            missing.append(item.noun)
        elif clause.startswith("it "):
            predicates.append(clause.removeprefix("it "))
        else:
            clauses.append(clause)
    lines = [sentence(f"{subject} {_joined(predicates)}")] if predicates else []
    if clauses:
        lines.append(sentence(listed(clauses)))
    if missing:
        lines.append(f"I have no {listed(missing, 'or')} to give you.")
    return lines


def _joined(predicates: list[str]) -> str:
    """ "Is a museum" and "is in the north" make "is a museum in the north"."""
    owned = [predicate.removeprefix("has ") for predicate in predicates if _is_possession(predicate)]
    others = [predicate for predicate in predicates if not _is_possession(predicate)]
    others.sort(key=lambda predicate: next(rank for rank, verb in enumerate(_VERBS) if predicate.startswith(verb)))
    joined = others[:1]
    for predicate in others[1:]:
        if joined[-1].startswith(("is a ", "is an ")) and predicate.startswith("is in "):
            joined[-1] += predicate.removeprefix("is")
        else:
            joined.append(predicate)
    return listed([*joined, f"has {listed(owned)}"] if owned else joined)


def _is_possession(predicate: str) -> bool:
    return predicate.startswith("has ") and not predicate.startswith("has no ")


def _clause(item: Item, owner: str) -> str | None:
    """None if there is no value to give."""
    wording = item.wording
    if wording.yes_or_no and item.value.lower() in (*YES, *NO):
        return wording.yes_or_no.facts[item.value.lower() in YES]
    if wording.yes_or_no and item.special in (v.NONE, v.UNKNOWN):
        return f"I can't say whether {wording.yes_or_no.facts[True]}"
    if item.special == v.NONE:
        return None
    if item.special is not None:
        return f"the {item.noun}{owner} {'is flexible' if item.special == v.DONTCARE else 'is not listed'}"
    if wording.is_kind:
        return f"it is {with_article(item.value)}"
    if item.value == "free" and item.noun.endswith(("fee", "price", "cost")):
        return "it is free of charge"
    if wording.predicate:
        return f"it {agreeing(wording.predicate, item.value).replace('{}', item.value)}"
    return f"the {item.noun}{owner} is {item.value}"
