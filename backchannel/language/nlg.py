"""Goals and turns in English. The words depend only on the acts, what they answer, and a seed."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.data.ontology import Domain, Slot
from backchannel.language.names import listed, with_article
from backchannel.language.phrases import Dice, Group, Item, described, wishes
from backchannel.language.phrases import Phrase as Phrase
from backchannel.language.phrases import plain as plain
from backchannel.language.remarks import Situation
from backchannel.language.system_turns import SystemTurn
from backchannel.language.user_turns import UserTurn
from backchannel.language.wording import SlotWording, wording_of
from backchannel.simulator.batch import Batch
from backchannel.simulator.tracker import ASKED_AGAIN, REPEATED
from backchannel.simulator.world import World

_REFERENCE = SlotWording("reference number", (), None)
_NOTHING_HEARD = Situation()


class Focus(NamedTuple):
    """What a system turn is about, where its acts don't say."""

    domain: int = da.GENERAL
    row: int = da.ABSENT
    """The first that matches what the user has said."""


_NO_FOCUS = Focus()


class English:
    """What the users and the system of one world say."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._ontology = world.ontology
        self._wording = wording_of(world)
        self._item = functools.lru_cache(maxsize=1 << 14)(self._make_item)
        self._empty_group = functools.cache(self._make_group)

    def __reduce__(self) -> tuple[type["English"], tuple[World]]:
        return English, (self._world,)  # the caches can't be pickled

    def user_turn(self, batch: Batch, row: int) -> Phrase:
        """The user's last turn in one of a batch's dialogs."""
        dialog = batch.dialog(row)
        retrying = bool(dialog.cues & (REPEATED | ASKED_AGAIN))
        situation = Situation(batch.system_acts(row), dialog.complaints, retrying, dialog.ending)
        return self.user_phrase(batch.user_acts(row), dialog.key + dialog.turn, situation)

    def user_phrase(self, acts: Sequence[Act], variant: int, situation: Situation = _NOTHING_HEARD) -> Phrase:
        """Another `variant` words the same acts differently, so a retry is a paraphrase."""
        return UserTurn(acts, situation, variant).word(self._groups(acts))

    def focus(self, batch: Batch, row: int) -> Focus:
        """Take it before the system's turn: the user's reply may change it."""
        dialog = batch.dialog(row)
        if dialog.topic >= da.MAX_DOMAINS:
            return _NO_FOCUS
        state = dialog.domains[dialog.topic]
        return Focus(dialog.topic, state.matches[0] if state.n_matches > 0 else da.ABSENT)

    def system_turn(self, batch: Batch, row: int, focus: Focus) -> str:
        """The system's last turn in one of a batch's dialogs."""
        dialog = batch.dialog(row)
        return self.system_text(batch.system_acts(row), dialog.key - dialog.turn, focus)

    def system_text(self, acts: Sequence[Act], variant: int = 0, focus: Focus = _NO_FOCUS) -> str:
        entity = functools.partial(self._entity, focus)
        if focus is _NO_FOCUS and acts:
            focus = Focus(self._ontology.labelled(acts[0][1]).number)
        return SystemTurn(entity, focus.domain, variant).word(
            self._groups([self._resolved(act, focus) for act in acts])
        )

    def _resolved(self, act: Act, focus: Focus) -> Act:
        """Acts of Booking are about the topic, and its Inform offers to book."""
        intent, label, slot, value = act
        if label != da.PSEUDO_DOMAINS[da.BOOKING]:
            return act
        if focus.domain < da.MAX_DOMAINS and self._ontology.domain(focus.domain).find_label(slot) is not None:
            label = self._ontology.domain(focus.domain).label
        return "OfferBook" if intent == "Inform" else intent, label, slot, value

    def _entity(self, focus: Focus, group: Group) -> str | None:
        """Its name or, in a table without names, what every user asks of it."""
        domain = group.domain
        if focus.domain != domain.number or focus.row == da.ABSENT:
            return None
        row = self._world.entity(domain.name, focus.row)
        for slot in (domain.naming_slot, domain.identifier):
            if slot and slot.name in row:
                name = self._item(domain, slot.label, row[slot.name])
                return f"{group.noun} {name.value}" if name.wording.is_code else name.value
        return self._described(domain, {slot.name: row[slot.name] for slot in domain.required}, group.thing)

    def _groups(self, acts: Sequence[Act]) -> list[Group]:
        groups = []
        for (intent, label), members in itertools.groupby(acts, key=lambda act: act[:2]):
            _, domain, noun, thing, service, _ = self._empty_group(label)
            items = [self._item(domain, slot, value) for _, _, slot, value in members]
            groups.append(Group(intent, domain, noun, thing, service, items))
        return groups

    def _make_group(self, label: str) -> Group:
        domain = self._ontology.labelled(label)
        wording = self._wording
        return Group("", domain, wording.noun(domain), wording.thing(domain), wording.service(domain), [])

    def _make_item(self, domain: Domain, label: str, value: str) -> Item:
        number = domain.find_label(label)
        assert number is not None
        slot = domain.slots[number] if number < da.REF else None
        wording = self._wording.slot(domain, slot) if slot else _REFERENCE
        special = self._world.lexicon.special(value, (domain.number, number))
        return Item(label, slot, wording, wording.write(value) if special is None else value, special)

    def _items(self, domain: Domain, values: Mapping[str, str]) -> list[Item]:
        return [self._item(domain, domain.slot(name).label, value) for name, value in values.items()]

    def _described(self, domain: Domain, values: Mapping[str, str], head: str) -> str:
        return plain(described(self._empty_group(domain.label), self._items(domain, values), head, Dice(0)))

    def _details(self, domain: Domain, values: Mapping[str, str]) -> str:
        return plain(wishes(self._items(domain, values), Dice(0)))

    def goal_lines(self, goal: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """A line for each domain."""
        return [self._goal_line(self._ontology.named(name), parts) for name, parts in goal.items()]

    def _goal_line(self, domain: Domain, parts: Mapping[str, Any]) -> str:
        first_try = parts.get("fail_info") or parts["info"]
        first_booking = parts.get("book", {}) | parts.get("fail_book", {})
        thing = self._wording.thing(domain)
        service = self._wording.service(domain)
        if first_booking and not domain.has_table:
            lines = [f"Arrange {self._described(domain, first_try | first_booking, thing)}."]
        else:
            lines = [f"Find {self._described(domain, first_try, thing)}."]
        if parts.get("fail_info"):
            second_choice = self._described(domain, parts["info"], "one") if parts["info"] else "any"
            lines.append(f"If there is none, take {second_choice}.")
        lines += self._questions(domain, [domain.slot(name) for name in parts.get("reqt", ())])
        if first_booking and domain.has_table:
            order = f"Arrange {with_article(service)}" if service else "Book it"
            lines.append(f"{order} {self._details(domain, first_booking)}.")
        if parts.get("fail_book"):
            second_try = {name: parts["book"][name] for name in parts["fail_book"]}
            retry = "try one" if service else "try"
            lines.append(f"If that fails, {retry} {self._details(domain, second_try)}.")
        return " ".join(lines)

    def _questions(self, domain: Domain, slots: list[Slot]) -> list[str]:
        nouns = []
        claims = []
        for slot in slots:
            wording = self._wording.slot(domain, slot)
            if wording.yes_or_no:
                claims.append(wording.yes_or_no.facts[True])
            else:
                nouns.append(wording.noun)
        leads = {"Ask for the": nouns, "Ask whether": claims}
        return [f"{lead} {listed(asked)}." for lead, asked in leads.items() if asked]
