"""Dialogs in ConvLab-3's unified format. MultiWOZ's are put back into its own acts and goals."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec

from backchannel.data.dialog_acts import INTENT_IDS, INTENTS, PSEUDO_DOMAINS, Act
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.slot_names import act_slot_name

_DOMAIN_LABELS = {
    **{domain.name: domain.label for domain in MULTIWOZ.domains},
    **{label.lower(): label for label in PSEUDO_DOMAINS.values()},
}


class _Act(msgspec.Struct):
    intent: str
    domain: str
    slot: str = ""
    value: str | int | None = None


class UnifiedTurn(msgspec.Struct):
    speaker: str
    utterance: str | None = None
    dialogue_acts: dict[str, list[_Act]] = {}


class _Goal(msgspec.Struct):
    inform: dict[str, dict[str, str]] = {}


class UnifiedDialog(msgspec.Struct):
    dialogue_id: str
    turns: Sequence[UnifiedTurn]
    goal: _Goal | None = None

    def refusals(self) -> dict[str, Any]:
        """A booking detail such as "3|2" was refused at its first value."""
        return {
            domain: {"fail_book": {s[5:]: v.split("|")[0] for s, v in wishes.items() if s[:5] == "book " and "|" in v}}
            for domain, wishes in (self.goal.inform if self.goal else {}).items()
        }

    def user_texts(self) -> list[str]:
        """One for each of `exchanges`."""
        sides = itertools.groupby(self.turns, key=lambda turn: turn.speaker == "user")
        texts = [" ".join(turn.utterance or "" for turn in turns) for by_user, turns in sides if by_user]
        return texts if not self.turns or self.turns[0].speaker == "user" else ["", *texts]

    def exchanges(self, is_multiwoz: bool) -> list[tuple[list[Act], list[Act]]]:
        pairs: list[tuple[list[Act], list[Act]]] = []
        by_user = False
        for turn in self.turns:
            was_user, by_user = by_user, turn.speaker == "user"
            if not pairs or (by_user and not was_user):
                pairs.append(([], []))
            acts = [act for group in turn.dialogue_acts.values() for act in group]
            side = pairs[-1][not by_user]
            if is_multiwoz:
                side.extend(_convert(act, by_user, acts) for act in acts if not _is_implied(act, acts))
            else:
                side.extend((act.intent, act.domain, act.slot or "none", _value_of(act)) for act in acts)
        return pairs


def _value_of(act: _Act) -> str:
    if act.intent.lower() == "request":
        return "?"
    return "none" if act.value is None else str(act.value)


def _is_implied(act: _Act, turn: list[_Act]) -> bool:
    """In MultiWOZ's own acts, a reference or a taxi's details are the booking."""
    return act.intent == "book" and (act.domain == "taxi" or any(other.slot == "ref" for other in turn))


def _convert(act: _Act, by_user: bool, turn: list[_Act]) -> Act:
    """The unified format folded the pseudo-domain Booking into the others; this takes it out again."""
    intent = INTENTS[INTENT_IDS[act.intent]] if act.intent in INTENT_IDS else act.intent
    domain = _DOMAIN_LABELS.get(act.domain, act.domain)
    slot = act_slot_name(act.domain, act.slot)
    is_detail = act.slot.startswith("book ") or act.slot == "ref"
    books = act.slot == "ref" or any(other.intent == "book" for other in turn)
    if not by_user and domain in ("Hotel", "Restaurant") and (is_detail or intent in ("Book", "NoBook", "OfferBook")):
        domain, intent = "Booking", {"OfferBook": "Inform", "Inform": "Book" if books else "Inform"}.get(intent, intent)
    elif not by_user and domain == "Train" and books and intent in ("Inform", "Book"):
        intent = "OfferBooked"
    return intent, domain, slot, _value_of(act)
