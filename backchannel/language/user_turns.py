"""The user's acts in English. The words carry slot tags, so the same templates also make SLU data."""

from collections.abc import Sequence

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.language import remarks
from backchannel.language.names import possession
from backchannel.language.phrases import Dice, Group, Item, Phrase, described, fill, plain, wishes
from backchannel.language.remarks import Situation
from backchannel.simulator import opinion
from backchannel.simulator import values as v

_GREETINGS = ("", "", "Hi, ", "Hello, ", "Hi there. ", "Hello. ")
_OPENINGS = (
    *("I'm looking for {}.", "I need {}.", "can you help me find {}?", "I'd like to find {}."),
    *("I'm trying to find {}.", "could you find me {}?"),
)
_FURTHER_OPENINGS = (
    *("I'm also looking for {}.", "I also need {}.", "can you also help me find {}?", "next, I need {}."),
    "could you find me {} as well?",
)
_SERVICE_OPENINGS = ("I'd like to arrange {}.", "I need {}.", "can you help me with {}?")
_ADDITIONS = ("I'd like {}.", "I need {}.", "I want {}.", "I'm after {}.", "it has to be {}.")
_SECOND_CHOICES = (
    "how about {} instead?",
    "in that case, I'd like {}.",
    "then I'll take {}.",
    "could you try {} instead?",
)
_BOOKINGS = (
    "please book {}.",
    "I'd like to book {}.",
    "can you book {}?",
    "could you reserve {}?",
    "please reserve {}.",
)
_ORDERS = ("please arrange {}.", "I'd like to make {}.", "can you set up {}?", "go ahead with {}.")
_SECOND_BOOKINGS = ("could you try to book {} instead?", "in that case, please book {}.", "then try booking {}.")
_SECOND_ORDERS = ("could you try {} instead?", "in that case, please arrange {}.")
_QUESTIONS = ("Can I get the", "Could you tell me the", "May I have the", "Could you give me the", "Do you know the")
_INDIFFERENCE = ("Any {} is fine.", "The {} doesn't matter.", "I don't mind about the {}.", "Any {} will do.")
_REMARKS = {
    "Choice": ("Any of them will do.", "Just pick one for me.", "I have no favourite, so you choose."),
    "NotBook": ("I don't need a booking.", "No need to reserve anything.", "I'm not looking to book."),
}


class UserTurn:
    def __init__(self, acts: Sequence[Act], situation: Situation, seed: int) -> None:
        self._acts = acts
        self._situation = situation
        self._dice = Dice(seed)
        self._phrase: Phrase = []
        # A thing is "it" or "one" only while both sides speak of nothing else.
        labels = {act[1] for act in (*situation.heard, *acts)} - set(da.PSEUDO_DOMAINS.values())
        self._is_topic_clear = len(labels) == 1 and any(act[1] != "general" for act in situation.heard)

    def word(self, groups: Sequence[Group]) -> Phrase:
        situation = self._situation
        interrupts = any(act[0] == "interrupt" for act in self._acts)
        if situation.retrying and not interrupts:
            self._say(self._dice.pick(remarks.before_a_retry(situation, self._acts)))
        for group in groups:
            if group.domain.number == da.GENERAL:
                self._say(self._dice.pick(remarks.remark(group.intent, situation, self._acts)))
            elif group.intent == "Request":
                self._ask(group)
            else:
                self._inform(group)
        return self._phrase

    def _say(self, words: str) -> None:
        if words:
            self._phrase.append((f"{words} ", None))

    def _say_around(self, template: str, phrase: Phrase, greeting: str = "") -> None:
        before, _, after = template.partition("{}")
        if not greeting.endswith(", "):
            before = before[0].upper() + before[1:]
        if plain(phrase[-2:]).endswith("."):
            after = after.removeprefix(".")
        self._phrase += [(greeting + before, None), *phrase, (f"{after} ", None)]

    def _inform(self, group: Group) -> None:
        opens = False
        constraints = []
        details = []
        afterwards: Phrase = []
        for item in group.items:
            if item.slot is None and item.label in _REMARKS:
                self._say(self._dice.pick(_REMARKS[item.label]))
            elif item.slot is None:
                opens = True
            elif item.special == v.DONTCARE:
                afterwards += self._indifference(group, item)
            elif item.slot in group.domain.details:
                details.append(item)
            else:
                constraints.append(item)
        if opens:
            self._open(group, constraints)
        elif constraints:
            self._add(group, constraints)
        self._phrase += afterwards
        if details:
            self._book(group, details)

    def _open(self, group: Group, constraints: list[Item]) -> None:
        is_first = not (self._situation.heard or self._situation.complaints or self._phrase)
        openings: Sequence[str] = _OPENINGS if is_first or self._situation.complaints else _FURTHER_OPENINGS
        if group.service and not group.domain.has_table:
            openings = _SERVICE_OPENINGS
        greeting = self._dice.pick(_GREETINGS) if is_first else ""
        self._say_around(self._dice.pick(openings), described(group, constraints, group.thing, self._dice), greeting)

    def _add(self, group: Group, constraints: list[Item]) -> None:
        situation = self._situation
        head = "one" if self._is_topic_clear and not group.thing.startswith("the ") else group.thing
        if head == "one" and any(item.slot is group.domain.naming_slot for item in constraints):
            head = "the one"
        falls_back = situation.found_nothing and not (
            situation.complaints & opinion.FALSE_REFUSAL or situation.retrying
        )
        template = self._dice.pick(_SECOND_CHOICES if falls_back else _ADDITIONS)
        self._say_around(template, described(group, constraints, head, self._dice))

    def _book(self, group: Group, details: list[Item]) -> None:
        situation = self._situation
        falls_back = situation.has("NoBook") and not situation.complaints & opinion.FALSE_REFUSAL
        if group.service:
            templates: Sequence[str] = _SECOND_ORDERS if falls_back else _ORDERS
            booked = f"the {group.service}"
        else:
            templates = _SECOND_BOOKINGS if falls_back else _BOOKINGS
            booked = "it" if self._is_topic_clear else f"the {group.noun}"
        self._say_around(self._dice.pick(templates), [(booked, None), *wishes(details, self._dice, is_booking=True)])

    def _indifference(self, group: Group, item: Item) -> Phrase:
        tag = f"any_{item.tag}"
        if item.wording.yes_or_no:
            subject = "it" if self._is_topic_clear else f"the {group.noun}"
            fact = item.wording.yes_or_no.facts[True]
            claim = subject + fact.removeprefix("it") if fact.startswith("it ") else fact
            return fill("I don't mind whether {}. ", claim, tag)
        if item.slot is group.domain.naming_slot:
            return fill("I have no particular {} in mind. ", item.noun, tag)
        template = self._dice.pick(_INDIFFERENCE)
        if not self._is_topic_clear:
            template = f"For the {group.noun}, {template if template.startswith('I ') else template.lower()}"
        return fill(f"{template} ", item.noun, tag)

    def _ask(self, group: Group) -> None:
        subject = "it" if self._is_topic_clear else f"the {group.noun}"
        facts = [item for item in group.items if not item.wording.yes_or_no]
        amenities = [item for item in group.items if item.wording.yes_or_no == possession(item.noun)]
        amenities = [item for item in amenities if not item.own_sentences]
        if facts:
            lead = self._dice.pick((*_QUESTIONS, "What is the" if len(facts) == 1 else "What are the"))
            self._list(lead, facts, "?" if self._is_topic_clear else f" for {subject}?")
        if amenities:
            self._list(f"Does {subject} {self._dice.pick(('have', 'offer'))}", amenities, "?")
        for item in group.items:
            if yes_or_no := item.own_sentences:
                self._phrase += fill("{} ", yes_or_no.question.replace("{}", subject), f"ask_{item.tag}")

    def _list(self, lead: str, items: list[Item], ending: str) -> None:
        for position, item in enumerate(items):
            link = lead if position == 0 else " and" if position == len(items) - 1 else ","
            self._phrase += [(f"{link} ", None), (item.noun, f"ask_{item.tag}")]
        self._say(ending)
