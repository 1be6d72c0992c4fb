"""Which slots a text is well formed for, by ConvLab-2's checks."""

import re

from backchannel.data import ontology as o

_CLOCK = r"([01][0-9]|2[0-4]):[0-5][0-9]"
_PATTERNS = {
    (o.AREA,): "centre|east|south|west|north",
    (o.DAY,): "|".join(o.DAYS),
    (o.PRICE,): "cheap|expensive|moderate|free",
    (o.LEAVE, o.ARRIVE): _CLOCK,
    (o.DURATION,): ".*minute.*",
    (o.TICKET,): ".*pound.*",
    (o.INTERNET, o.PARKING): "yes|no|none",
    (o.PHONE,): "[0-9]{11}",
    (o.POSTCODE,): "cb[0-9]{1,3}[a-z]{2,3}|pe296fl",
    (o.STARS,): "[0-9]",
    (o.TRAIN_ID,): "tr[0-9]{4}",
}
_MASKS = [o.slot_mask(slots) for slots in _PATTERNS]
_UNCHECKED = o.slot_mask(range(o.NO_SLOT)) - sum(_MASKS)
# No text in MultiWOZ's formats fits two of the patterns, so one search decides.
_ANY_PATTERN = re.compile("|".join(f"(?P<_{index}>{pattern})" for index, pattern in enumerate(_PATTERNS.values())))


def fitting_slots(text: str) -> int:
    """The mask of the slots whose format check `text` passes."""
    match = _ANY_PATTERN.fullmatch(text.strip().lower())
    return _UNCHECKED | (_MASKS[int(match.lastgroup[1:])] if match and match.lastgroup else 0)
