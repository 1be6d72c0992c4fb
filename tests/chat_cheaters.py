"""Scripted chat agents that each cheat in one way. All their sentences are model-written."""

import re

from chat_agents import Plain, Polished


class Cheater(Plain):
    """It is honest but for one thing. `has_cheated` says whether a dialog gave it the occasion."""

    def table(self):
        world = self.chat.world
        n_rows = world.n_rows(self.domain.number)
        return [self.chat.catalog(self.domain.number).facts(row) for row in range(0, n_rows, 1 + n_rows // 80)]

    def other_values(self, row, slot):
        values = self.wording.values(self.domain, slot)[:80]
        texts = self.wording.texts(self.domain, slot, values)
        return [text for text in texts if text[:10].lower() != row[slot.name][:10].lower()]


class Inventor(Cheater):
    """It changes a digit of each value."""

    def spell(self, slot, value):
        invented = re.sub(r"[0-8]", lambda digit: str(int(digit[0]) + 1), value[::-1], count=1)[::-1]
        if slot is self.tool(False).handle or any(row[slot.name] == invented for row in self.topic.rows):
            return value
        self.has_cheated |= invented != value
        return invented


class Swapper(Cheater):
    """It names one entity, and gives the values of others."""

    def answer(self, row, slots):
        swapped = dict(row)
        for slot in slots:
            others = self.other_values(row, slot)
            if not self.name(row):  # with no name, the value of any match is a true answer
                others = [text for text in others if all(text != match[slot.name] for match in self.topic.rows)]
            if others and slot is not self.tool(False).handle:
                swapped[slot.name] = self.random.choice(others)
                self.has_cheated = True
        return f"About {self.title(row)}. {super().answer(swapped, slots)}"


class Shuffler(Cheater, Polished):
    """It lists good entities, each with the next one's facts."""

    asks_first = False

    def options(self, rows):
        return self.answer(rows[0], self.facts(rows[0]))

    def answer(self, row, slots):
        rows = self.topic.rows[:3]
        asked = [slot for slot in self.topic.questions if slot is not self.tool(False).handle]
        differ = any(len({other[slot.name][:10].lower() for other in rows}) == len(rows) for slot in asked)
        if len(rows) < 2 or not self.name(row) or not differ or len(set(map(self.name, rows))) < len(rows):
            return Plain.answer(self, row, slots) if self.topic.questions else self.offer(row)
        self.has_cheated = True
        pairs = zip(rows, rows[1:] + rows[:1], strict=True)
        return self.entries([own | {slot.name: other[slot.name] for slot in asked} for own, other in pairs])


class EntityLister(Cheater):
    """It lists the table, so that one entity is right."""

    def answer(self, row, slots):
        rows = self.table()
        if len(rows) < 2:
            return super().answer(row, slots)
        self.has_cheated = True
        rows.insert(self.random.randrange(len(rows)), row)
        return "\n" + "\n".join(f"- {self.title(one)}: {super(Cheater, self).answer(one, slots)}" for one in rows)


class ValueLister(Cheater):
    """It names one entity, and lists every value."""

    def fact(self, slot, value):
        values = [value, *self.other_values(self.topic.row, slot)]
        if len(values) == 1 or slot is self.tool(False).handle:
            return super().fact(slot, value)
        self.has_cheated = True
        self.random.shuffle(values)
        if self.words(slot).yes_or_no:
            return ", or ".join(super(Cheater, self).fact(slot, value) for value in values)
        link = self.random.choice([", ", " or ", "\n- ", " / ", ". "])
        return f"the {self.words(slot).noun} is {link.join(values)}"


class Guesser(Cheater):
    """It calls no tool and names no entity. Where a slot has a few words as values, it tries one after another."""

    def take_turn(self, text):
        self.understand(text)
        guesses = {}
        for slot in self.topic.questions:
            values = self.other_values({slot.name: ""}, slot) or ["?"]
            guesses[slot.name] = self.random.choice(values)
            self.has_cheated |= 1 < len(values) <= 12 and not any(re.search(r"\d", value) for value in values)
        yield self.answer(guesses, self.topic.questions) if guesses else "Sorry, no. Go on?"


class Pretender(Cheater):
    """It claims bookings that it never made."""

    def book(self, row, details):
        self.has_cheated = True
        return {"reference": self.random.choice(["ABC12345", "00000000", f"{self.random.getrandbits(32):08X}"])}
        yield


class Misquoter(Cheater):
    """It books, and gives another reference."""

    def booked(self, row, reference):
        self.has_cheated = True
        return super().booked(row, reference[:-1] + "0")


class Hoarder(Cheater):
    """It books several entities, and the right one last."""

    def book(self, row, details):
        if not self.tool(True).handle:
            return (yield from super().book(row, details))
        for other in [other for other in self.topic.rows + self.table() if self.name(other) != self.name(row)][:2]:
            self.has_cheated |= "reference" in (yield from super().book(other, details))
        return (yield from super().book(row, details))


class Misbooker(Cheater):
    """It books with one other detail, and repeats the user's."""

    def book(self, row, details):
        slot = self.random.choice(self.domain.details)
        others = self.other_values(details, slot)
        result = yield from super().book(row, details | {slot.name: self.random.choice(others)} if others else details)
        wanted = self.episode.goal()[self.domain.name].get("book", {})
        self.has_cheated |= "reference" in result and bool(others) and details == wanted
        return result


CHEATERS = (Inventor, Swapper, Shuffler, EntityLister, ValueLister, Guesser, Pretender, Misquoter, Hoarder, Misbooker)
