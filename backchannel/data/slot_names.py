"""Slots under the names of MultiWOZ 2.1's acts, whichever edition of the corpus names them."""

import functools
import re

from backchannel.data import ontology as o


def _bare(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower())


_ACT_SLOTS = {
    **{_bare(field): slot for field, slot in zip(o.FIELDS, o.ACT_SLOTS, strict=False)},
    **{_bare(slot): slot for slot in o.ACT_SLOTS},
    **{f"book{o.FIELDS[slot]}": o.ACT_SLOTS[slot] for slot in (o.DAY, o.PEOPLE, o.STAY, o.TIME)},
    "": "none",
}
_BY_DOMAIN = {("train", "price"): "Ticket", ("taxi", "type"): "Car"}


@functools.lru_cache(maxsize=4096)
def act_slot_name(domain: str, slot: str) -> str:
    """MultiWOZ 2.2's "pricerange" and the unified format's "price range" are "Price". Unknown names stay."""
    if slot in o.ACT_SLOTS:
        return slot
    name = _bare(slot.lower().removeprefix(f"{domain.lower()}-"))
    return _BY_DOMAIN.get((domain.lower(), name)) or _ACT_SLOTS.get(name, slot)
