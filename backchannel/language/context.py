"""What the reader of a person's line knows of the dialog so far."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from backchannel.data.dialog_acts import PSEUDO_DOMAINS, Act


def domains_of(acts: Sequence[Act]) -> list[str]:
    return [domain for _, domain, _, _ in acts if domain not in PSEUDO_DOMAINS.values()]


class Context(NamedTuple):
    topic: str = "general"
    """The label of the domain so far."""
    asked: Collection[str] = ()
    """The labels of the slots that the system has just asked for."""
    stated: Mapping[tuple[str, str], str] = MappingProxyType({})
    """The user's values by the labels of their domains and slots, the latest last."""
    heard: Sequence[Act] = ()
    """The system's last turn."""

    def after_user(self, acts: Sequence[Act]) -> "Context":
        new = {(domain, slot): value for intent, domain, slot, value in acts if intent == "Inform"}
        kept = {place: value for place, value in self.stated.items() if place not in new}
        return self._replace(topic=[self.topic, *domains_of(acts)][-1], stated=kept | new)

    def after_system(self, acts: Sequence[Act]) -> "Context":
        return self._replace(asked=[slot for intent, _, slot, _ in acts if intent == "Request"], heard=acts)

    def earlier_value(self, domain: str, slot: str, words: Collection[str]) -> str | None:
        """For "the same day": of the domain that `words` name, or else the last that was given in another."""
        values = {label: value for (label, own), value in self.stated.items() if own == slot}
        sources = [label for label in values if label.lower() in words] or [one for one in values if one != domain]
        return values[(sources or [*values])[-1]] if values else None

    @property
    def was_offered_booking(self) -> bool:
        return any(act[0] == "OfferBook" or act[:2] == ("Inform", "Booking") for act in self.heard)

    @property
    def was_asked_for_more(self) -> bool:
        """Whether "Anything else?" was the only question."""
        return any(act[0] == "reqmore" for act in self.heard) and not (self.asked or self.was_offered_booking)

    @property
    def only_option(self) -> Act | None:
        """The value in a question such as "Would you like a guesthouse?"."""
        options = [act for act in self.heard if act[0] == "Select" and act[3] != "none"]
        return options[0] if len(options) == 1 else None
