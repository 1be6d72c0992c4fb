"""What ConvLab-2's and GDPL's scorings make of MultiWOZ's slots. No other schema has these scorings."""

import re

from backchannel.data.multiwoz import MULTIWOZ
from backchannel.simulator import values as v
from backchannel.simulator.bits import mask_of
from backchannel.simulator.lexicon import Lexicon
from backchannel.simulator.tables import WorldTable

_SLOTS = list(MULTIWOZ.schema.slots)  # every domain numbers them alike


def _mask(*names: str) -> int:
    return mask_of(map(_SLOTS.index, names))


_PATTERNS = {
    _mask("area"): "centre|east|south|west|north",
    _mask("day"): "|".join(MULTIWOZ.schema.slots["day"].values),
    _mask("pricerange"): "cheap|expensive|moderate|free",
    _mask("leaveAt", "arriveBy"): "([01][0-9]|2[0-4]):[0-5][0-9]",
    _mask("duration"): ".*minute.*",
    _mask("price"): ".*pound.*",
    _mask("internet", "parking"): "yes|no|none",
    _mask("phone"): "[0-9]{11}",
    _mask("postcode"): "cb[0-9]{1,3}[a-z]{2,3}|pe296fl",
    _mask("stars"): "[0-9]",
    _mask("trainID"): "tr[0-9]{4}",
}
_MASKS = list(_PATTERNS)
_UNCHECKED = _mask(*_SLOTS) - sum(_MASKS)
# No text in MultiWOZ's formats fits two of the patterns, so one search decides.
_ANY_PATTERN = re.compile("|".join(f"(?P<_{index}>{pattern})" for index, pattern in enumerate(_PATTERNS.values())))

_NOT_FORMAT_CHECKED = {
    "attraction": _mask("pricerange"),
    "taxi": _mask("departure", "destination", "leaveAt", "arriveBy"),
}
_NOT_COUNTED_BY_GDPL = {
    "hospital": _mask(*_SLOTS),
    "police": _mask(*_SLOTS),
    "taxi": _mask("phone"),
    "hotel": _mask("stars"),
}


def fitting_slots(text: str) -> int:
    """The set of the slots whose format check `text` passes."""
    match = _ANY_PATTERN.fullmatch(text.strip().lower())
    return _UNCHECKED | (_MASKS[int(match.lastgroup[1:])] if match and match.lastgroup else 0)


def add_published_scorings(world: WorldTable, lexicon: Lexicon) -> None:
    world.has_published_scorings = True
    world.digit_format = fitting_slots("0")
    world.other_format = fitting_slots("")
    texts = ("" if v.ANY < value < v.FIRST_TIME else lexicon.decode(value) for value in range(lexicon.n_known))
    world.store("formats", [fitting_slots(text) for text in texts])
    for table, name in zip(world.domains, MULTIWOZ.schema.domains, strict=True):
        rules = table.published
        rules.format_checked = table.attributes & ~_NOT_FORMAT_CHECKED.get(name, 0)
        rules.any_format = _mask("phone") if name == "restaurant" else 0
        rules.convlab2_penalised = _mask("area", "food", "phone", "internet", "parking", "stars", "type")
        rules.convlab2_unmatched = _mask("departure", "destination")
        rules.gdpl_counted = table.requestable & ~_NOT_COUNTED_BY_GDPL.get(name, 0)
        rules.gdpl_counts_reference = table.details != 0
        rules.always_consistent = name in ("taxi", "police")
        rules.ignores_answers = name == "hospital"
