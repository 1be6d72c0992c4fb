"""The 209 system acts of MultiWOZ. An action is any subset of them."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from backchannel.errors import InputError

# Each slot is followed by its highest rank where that is above 1. Rank n names the nth match.
_GROUPS = {
    "Attraction-Inform": "Addr:3 Area:3 Choice:3 Fee:2 Name:4 Phone Post Type:5",
    "Attraction-NoOffer": "Area Type none",
    "Attraction-Recommend": "Addr:2 Area Fee Name Phone Post Type",
    "Attraction-Request": "Area Name Price Type",
    "Attraction-Select": "Type:2 none",
    "Booking-Book": "Day Name People Ref Stay Time none",
    "Booking-Inform": "Day Name People none",
    "Booking-NoBook": "Day Name Time none",
    "Booking-Request": "Day People Stay Time",
    "Hospital-Inform": "Addr Department Phone Post",
    "Hospital-Request": "Department",
    "Hotel-Inform": "Addr:2 Area:2 Choice:3 Internet Name:3 Parking Phone Post Price:2 Stars:2 Type:2",
    "Hotel-NoOffer": "Area Price Stars Type none",
    "Hotel-Recommend": "Addr Area Internet Name Parking Price Stars Type",
    "Hotel-Request": "Area Internet Name Parking Price Stars Type",
    "Hotel-Select": "Area Name Price:2 Type:2 none",
    "Police-Inform": "Addr Name Phone Post",
    "Restaurant-Inform": "Addr:2 Area:2 Choice:3 Food:4 Name:4 Phone Post:2 Price:2 Ref",
    "Restaurant-NoOffer": "Area Food Price none",
    "Restaurant-Recommend": "Addr Area Food Name Phone Post Price",
    "Restaurant-Request": "Area Food Name Price",
    "Restaurant-Select": "Area:2 Food:3 Name Price:2 none",
    "Taxi-Inform": "Arrive Car Depart Dest Leave Phone",
    "Taxi-Request": "Arrive Depart Dest Leave",
    "Train-Inform": "Arrive:2 Choice:2 Day Depart Dest Id Leave:3 Ref Ticket Time",
    "Train-OfferBook": "Arrive Id Leave none",
    "Train-OfferBooked": "Arrive Day Depart Dest Id Leave People Ref Ticket",
    "Train-Request": "Arrive Day Depart Dest Leave People",
    "Train-Select": "Leave none",
    "general-bye": "none",
    "general-greet": "none",
    "general-reqmore": "none",
    "general-welcome": "none",
}


def act_name(domain: str, intent: str, slot: str, rank: int = 1) -> str:
    ending = "?" if intent.lower() == "request" else "none" if slot.lower() == "none" else rank
    return f"{domain}-{intent}-{slot}-{ending}"


def _expand_groups() -> Iterator[str]:
    for group, entries in _GROUPS.items():
        domain, intent = group.split("-")
        for entry in entries.split():
            slot, _, highest = entry.partition(":")
            yield from (act_name(domain, intent, slot, rank) for rank in range(1, int(highest or 1) + 1))


SYSTEM_ACTS = tuple(_expand_groups())
N_ACTS = len(SYSTEM_ACTS)
_ACT_IDS = {name.lower(): index for index, name in enumerate(SYSTEM_ACTS)}


def find_act(name: str) -> int | None:
    return _ACT_IDS.get(name.strip().lower())


def find_spoken_acts(acts: Iterable[tuple[str, str, str, str]]) -> list[int | None]:
    """The entry for each [intent, domain, slot, value] act of a turn; a slot's nth mention has rank n."""
    mentions: Counter[tuple[str, str, str]] = Counter()
    found = []
    for intent, domain, slot, _ in acts:
        mentions[domain, intent, slot] += 1
        found.append(find_act(act_name(domain, intent, slot, mentions[domain, intent, slot])))
    return found


def encode_action(names: Iterable[str]) -> NDArray[np.int8]:
    """The action that says the named acts, such as "Hotel-Inform-Phone-1"."""
    action = np.zeros(N_ACTS, np.int8)
    for name in names:
        index = find_act(name)
        if index is None:
            raise InputError(f"Unknown system act {name!r}. The acts are listed in backchannel.SYSTEM_ACTS.")
        action[index] = 1
    return action


def decode_action(action: NDArray[np.integer]) -> list[str]:
    return [SYSTEM_ACTS[index] for index in np.flatnonzero(action)]
