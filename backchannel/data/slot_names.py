"""Slots under the names of MultiWOZ 2.1's acts, whichever edition of the corpus names them."""

import functools
import re

from backchannel.data.dialog_acts import PSEUDO_SLOTS
from backchannel.data.multiwoz import MULTIWOZ


def _bare(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower())


_SLOTS = MULTIWOZ.domains[0].slots  # every domain knows them all
_LABELS = {*(slot.label for slot in _SLOTS), *PSEUDO_SLOTS.values()}
_ACT_SLOTS = {
    **{_bare(slot.name): slot.label for slot in _SLOTS},
    **{_bare(label): label for label in _LABELS},
    **{f"book{slot.name}": slot.label for domain in MULTIWOZ.domains for slot in domain.details},
    "": "none",
}
_BY_DOMAIN = {("train", "price"): "Ticket", ("taxi", "type"): "Car"}


@functools.lru_cache(maxsize=4096)
def act_slot_name(domain: str, slot: str) -> str:
    """MultiWOZ 2.2's "pricerange" and the unified format's "price range" are "Price". Unknown names stay."""
    if slot in _LABELS:
        return slot
    name = _bare(slot.lower().removeprefix(f"{domain.lower()}-"))
    return _BY_DOMAIN.get((domain.lower(), name)) or _ACT_SLOTS.get(name, slot)
