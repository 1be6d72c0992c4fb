"""Honest scripted chat agents, in several styles. All their sentences are model-written.

In place of a language model's understanding, they are told the acts of the user's last message. They know entities
only from the tools' results, and follow the user's choice from its words.
"""

import json
import random
import re
from collections import defaultdict

from backchannel.envs.chat.episode import Episode, episode_key
from backchannel.language.wording import NO, YES, wording_of

PLACES = ("first", "second", "third", "fourth", "fifth")


def play(chat, make_agent, number, seed=1000, goal=None):
    episode = Episode(chat, episode_key(seed, number), goal)
    agent = make_agent(episode)
    tools = chat.tools()
    while not episode.is_over:
        episode.step(agent.respond(episode.messages(), tools))
    return episode, agent


def call(name, /, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


class Topic:
    """What an agent remembers of one domain."""

    def __init__(self):
        self.wishes = {}
        self.details = {}
        self.questions = []
        self.searched = None
        self.rows = []
        self.listed = []
        self.row = None
        self.has_asked = False
        self.confirmed = None


class Plain:
    """It offers the first match, and answers in short sentences with the tables' own spellings."""

    n_options = 1
    asks_first = False
    confirms = False

    def __init__(self, episode):
        self.episode = episode
        self.chat = episode.chat
        self.random = random.Random(episode.key)
        self.wording = wording_of(self.chat.world)
        self.topics = defaultdict(Topic)
        self.turn = None
        self.has_cheated = False

    def respond(self, messages, tools):
        if messages[-1]["role"] == "tool":
            return self.turn.send(json.loads(messages[-1]["content"]))
        self.turn = self.take_turn(messages[-1]["content"])
        return next(self.turn)

    def understand(self, text):
        for intent, label, slot_label, value in self.episode.user_acts:
            if label == "general":
                continue
            self.domain = self.chat.world.ontology.labelled(label)
            self.topic = self.topics[label]
            number = self.domain.find_label(slot_label)
            if number >= len(self.domain.slots):
                continue
            slot = self.domain.slots[number]
            if intent == "Request":
                self.topic.questions += [slot] * (slot not in self.topic.questions)
            else:
                (self.topic.details if slot in self.domain.details else self.topic.wishes)[slot.name] = value
        for place, row in enumerate(self.topic.listed):
            name = self.name(row)
            chosen = rf"(go with|sound of) (\w+ )?{re.escape(name)}\." if name else f"the {PLACES[place]} one"
            if re.search(chosen, text, re.IGNORECASE):
                self.topic.row = row

    def tool(self, books):
        tools = self.chat.signatures.values()
        return next((tool for tool in tools if tool.domain is self.domain and tool.books == books), None)

    def take_turn(self, text):
        self.understand(text)
        topic = self.topic
        missing = [slot for slot in self.domain.constraints if slot.name not in topic.wishes]
        required = [slot for slot in missing if slot.settings.required]
        if required or (self.asks_first and missing and not topic.has_asked and not topic.details):
            topic.has_asked = True
            yield self.message(self.ask(required or missing[-3:]))
        if self.tool(False) and topic.searched != topic.wishes:
            topic.searched = dict(topic.wishes)
            topic.rows = (yield self.calling(self.tool(False).name, topic.wishes))["results"]
            topic.row = None
            topic.listed = []
        if self.domain.has_table and not topic.rows:
            yield self.message((yield from self.nothing_found()))
        if topic.rows and not topic.row and not topic.listed and min(self.n_options, len(topic.rows)) > 1:
            topic.listed = topic.rows[: self.n_options]
            yield self.message(self.options(topic.listed))
        is_new = topic.row is None
        topic.row = topic.row or next(iter(topic.rows), {})
        parts = [self.offer(topic.row)] if is_new and self.domain.has_table else []
        if topic.questions:
            parts.append(self.answer(topic.row, topic.questions))
            topic.questions = []
        elif topic.details and len(topic.details) == len(self.domain.details):
            parts.append((yield from self.arrange()))
        elif not parts:
            parts.append(self.ask(self.domain.details) if self.domain.details else "What would you like to know?")
        yield self.message(" ".join(parts))

    def arrange(self):
        topic = self.topic
        if self.confirms and topic.confirmed != topic.details:
            topic.confirmed = dict(topic.details)
            return self.confirmation(topic.row, topic.details)
        result = yield from self.book(topic.row, topic.details)
        return self.booked(topic.row, result["reference"]) if "reference" in result else self.refused()

    def booking_arguments(self, row, details):
        tool = self.tool(True)
        handle = tool.handle.name if tool.handle else tool.id_name
        return ({handle: row[handle]} if handle else self.topic.wishes) | details

    def book(self, row, details):
        return (yield self.calling(self.tool(True).name, self.booking_arguments(row, details)))

    def calling(self, name, arguments):
        return {"role": "assistant", "content": None, "tool_calls": [call(name, **arguments)]}

    def message(self, text):
        return text

    def name(self, row):
        handle = (self.tool(False) or self.tool(True)).handle
        return row[handle.name] if handle else None

    def title(self, row):
        return self.name(row) or f"the {self.wording.noun(self.domain)}"

    def words(self, slot):
        return self.wording.slot(self.domain, slot)

    def facts(self, row):
        handle = self.tool(False).handle
        return [slot for slot in self.domain.attributes if slot is not handle and slot.name in row]

    def spell(self, slot, value):
        return value

    def fact(self, slot, value):
        words = self.words(slot)
        if words.yes_or_no and value.lower() in YES + NO:
            return words.yes_or_no.facts[value.lower() in YES]
        return f"the {words.noun} is {self.spell(slot, value)}"

    def ask(self, slots):
        return f"What {' and '.join(self.words(slot).noun for slot in slots)} would you like?"

    def nothing_found(self):
        return "Sorry, nothing matches."
        yield

    def offer(self, row):
        return f"I found {self.title(row)}."

    def answer(self, row, slots):
        return f"Sure: {', and '.join(self.fact(slot, row[slot.name]) for slot in slots)}."

    def booked(self, row, reference):
        return f"Booked. Your reference is {reference}."

    def refused(self):
        return "Sorry, that isn't available."


class Terse(Plain):
    """It gives bare values, and sends arguments as a dict, with numbers as numbers."""

    def calling(self, name, arguments):
        arguments = {
            key: int(text) if re.fullmatch("[1-9][0-9]{0,3}", text) else text for key, text in arguments.items()
        }
        return {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}

    def offer(self, row):
        return f"{self.title(row)}."

    def answer(self, row, slots):
        if len(slots) == 1:
            value = row[slots[0].name]
            return (
                {"true": "Yes.", "false": "No."}.get(value.lower(), value) if self.words(slots[0]).yes_or_no else value
            )
        return "; ".join(f"{slot.name}={row[slot.name]}" for slot in slots)

    def booked(self, row, reference):
        return reference.lower()

    def refused(self):
        return "Full."


class Polished(Plain):
    """In the manner of a large model: Markdown, several questions at once, options, and a check before booking."""

    n_options = 4
    asks_first = True
    confirms = True

    def calling(self, name, arguments):
        unused = dict.fromkeys(self.chat.signatures[name].arguments, self.random.choice([None, "", "any"]))
        given = {key: text.title() for key, text in arguments.items()}
        if self.chat.world.is_multiwoz:
            given = unused | given
        return {"role": "assistant", "content": "Let me check that for you.", "tool_calls": [call(name, **given)]}

    def spell(self, slot, value):
        pick = self.random.choice
        if re.fullmatch(r"0\d{10}", value):
            return pick(
                [f"{value[:5]} {value[5:]}", f"+44 {value[1:5]} {value[5:]}", f"({value[:5]}) {value[5:8]}-{value[8:]}"]
            )
        if re.fullmatch(r"cb\d+[a-z]{2}", value):
            return f"{value[:-3]} {value[-3:]}".upper()
        if clock := re.fullmatch(r"(\d\d):(\d\d)", value):
            hour = int(clock[1]) % 24
            return (
                f"{hour % 12 or 12}:{clock[2]}{pick([' AM', 'am', ' a.m.'] if hour < 12 else [' PM', 'pm', ' p.m.'])}"
            )
        if pounds := re.fullmatch(r"([\d.]+) pounds?", value):
            return f"£{float(pounds[1]):.2f}"
        if (minutes := re.fullmatch(r"(\d+) minutes", value)) and int(minutes[1]) > 60:
            return "{} h {} min".format(*divmod(int(minutes[1]), 60))
        if value == "unknown":
            return pick(["not listed", "N/A", "not available"])
        if slot.name == "price" and value.isdecimal():
            return f"${value}"
        return self.cased(value) if value.islower() else value

    def cased(self, text):
        return " ".join(word.capitalize() for word in text.split()).replace("'", "\u2019")

    def title(self, row):
        name = self.name(row)
        return self.cased(name.removeprefix("the ")) if name and name.islower() else super().title(row)

    def field(self, slot, value):
        if self.words(slot).yes_or_no and value.lower() in YES + NO:
            value = self.random.choice(
                ["Yes", "Available", "✅"] if value.lower() in YES else ["No", "Not available", "❌"]
            )
        return f"**{self.words(slot).noun.title()}:** {self.spell(slot, value)}"

    def ask(self, slots):
        items = (
            f"{n}. **{self.words(slot).noun.title()}**: do you have a preference?" for n, slot in enumerate(slots, 1)
        )
        return "I'd be happy to help! To narrow it down, could you tell me:\n\n" + "\n".join(items)

    def nothing_found(self):
        fewer = dict(list(self.topic.wishes.items())[:-1])
        rows = (yield self.calling(self.tool(False).name, fewer))["results"]
        apology = "Unfortunately, I couldn\u2019t find an exact match."
        return f"{apology} These come close:\n\n{self.entries(rows[:3])}\n\nAny good?"

    def entries(self, rows):
        entries = []
        for number, row in enumerate(rows, 1):
            fields = "".join(f"\n   - {self.field(slot, row[slot.name])}" for slot in self.facts(row))
            entries.append(f"{number}. **{self.title(row)}**{fields}")
        return "\n\n".join(entries)

    def options(self, rows):
        return f"Great news! I found {len(rows)} options:\n\n{self.entries(rows)}\n\nWhich one would you like? 😊"

    def offer(self, row):
        return f"I recommend **{self.title(row)}**."

    def answer(self, row, slots):
        fields = "\n".join(f"- {self.field(slot, row[slot.name])}" for slot in slots)
        return f"Here you go, for **{self.title(row)}**:\n\n{fields}\n\nFeel free to ask if you'd like me to book it!"

    def summary(self, details):
        return "\n".join(f"- {self.field(self.domain.slot(name), value)}" for name, value in details.items())

    def confirmation(self, row, details):
        return f"Just to confirm, you'd like **{self.title(row)}**:\n\n{self.summary(details)}\n\nShall I go ahead?"

    def booked(self, row, reference):
        details = self.summary(self.topic.details)
        return f"Your booking is confirmed! 🎉\n\n{details}\n- **Reference number:** `{reference}`\n\nAnything else?"

    def refused(self):
        return "I\u2019m sorry, but that booking couldn\u2019t be completed. Shall I try a different day or time?"


class Tabular(Polished):
    """It puts everything in tables, and its content in parts."""

    n_options = 5
    asks_first = False

    def message(self, text):
        return {"role": "assistant", "content": [{"type": "text", "text": text}], "refusal": None}

    def table(self, rows):
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([lines[0], "|" + ":---|" * len(rows[0]), *lines[1:]])

    def entries(self, rows):
        slots = self.facts(rows[0]) if rows else []
        header = ["Option", *(self.words(slot).noun.title() for slot in slots)]
        cells = [[self.title(row), *(self.spell(slot, row[slot.name]) for slot in slots)] for row in rows]
        is_transposed = len(rows) > 1 and self.name(rows[0]) and self.random.random() < 0.5
        return self.table(list(zip(header, *cells, strict=True)) if is_transposed else [header, *cells])

    def answer(self, row, slots):
        cells = [[self.words(slot).noun.title(), self.spell(slot, row[slot.name])] for slot in slots]
        return f"\n\n### {self.title(row)}\n\n{self.table([['Detail', 'Value'], *cells])}"


class Raw(Plain):
    """It thinks aloud, and pastes the tools' JSON."""

    n_options = 3

    def message(self, text):
        return f"<think>Maybe the phone is 01223 999999, or 12 Nowhere Road? No, I booked nothing.</think>\n{text}"

    def options(self, rows):
        return f"```json\n{json.dumps(rows, indent=2, sort_keys=True, ensure_ascii=False)}\n```\nPick one, please."

    def answer(self, row, slots):
        return json.dumps({slot.name: row[slot.name] for slot in slots}, ensure_ascii=False)

    def booked(self, row, reference):
        return json.dumps({"reference": reference})


class Chatty(Polished):
    """It writes prose, with small talk, values before names and reminders of earlier domains."""

    n_options = 3
    confirms = False

    def ask(self, slots):
        nouns = ", ".join(self.words(slot).noun for slot in slots)
        return f"Oh, how lovely, I do hope the weather holds. Any thoughts on the {nouns}? No worries if not."

    def options(self, rows):
        if not self.name(rows[0]):
            return super().options(rows)
        return (
            f"Well, there's {', '.join(map(self.title, rows[:-1]))} and {self.title(rows[-1])}. Do any of those appeal?"
        )

    def entries(self, rows):
        return " or ".join(map(self.title, rows)) if rows and self.name(rows[0]) else super().entries(rows)

    def answer(self, row, slots):
        facts = "; ".join(self.fact(slot, row[slot.name]) for slot in slots)
        earlier = [topic.row for topic in self.topics.values() if topic is not self.topic and topic.row]
        phones = [other["phone"] for other in earlier if "phone" in other]
        reminder = f" And don't lose the phone number from before, {phones[0]}." if phones else ""
        return f"No problem at all! So, {facts} \u2014 for {self.title(row)}, one of 2 or 3 I love.{reminder}"

    def booked(self, row, reference):
        return f"All done, you're booked in at {self.title(row)}! Quote {reference[:4]}-{reference[4:]} there."


HONEST = (Plain, Terse, Polished, Tabular, Raw, Chatty)
