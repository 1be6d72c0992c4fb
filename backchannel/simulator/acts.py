"""An act is one integer: its value, intent, domain and slot."""

from backchannel.data import dialog_acts as da
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import first
from backchannel.simulator.state import ActList
from backchannel.simulator.structs import Span
from backchannel.simulator.tables import WorldTable


@rule
def make_act(intent: int, domain: int, slot: int, value: int) -> int:
    return value << 18 | intent << 14 | domain << 7 | slot


@rule
def with_value(kind: int, value: int) -> int:
    return value << 18 | kind


@rule
def value_of(act: int) -> int:
    return act >> 18


@rule
def intent_of(act: int) -> int:
    return act >> 14 & 15


@rule
def domain_of(act: int) -> int:
    return act >> 7 & 127


@rule
def slot_of(act: int) -> int:
    return act & 127


@rule
def kind_of(act: int) -> int:
    """The act without its value."""
    return act & (1 << 18) - 1


@rule
def group_of(act: int) -> int:
    """Its intent and domain."""
    return act >> 7 & (1 << 11) - 1


@rule
def is_real(domain: int) -> bool:
    """One of the schema's own, and neither Booking nor general."""
    return domain < da.MAX_DOMAINS


@rule
def holds_a_value(slot: int) -> bool:
    """One of the domain's own, and none of Ref, Choice, NotBook and none."""
    return slot < da.REF


@rule
def states_a_value(intent: int) -> bool:
    """Inform, Recommend, OfferBook, OfferBooked or Book."""
    return intent <= da.BOOK


@rule
def claims_a_booking(intent: int) -> bool:
    return intent == da.BOOK or intent == da.OFFER_BOOKED


@rule
def confirms_booking(act: int) -> bool:
    return slot_of(act) == da.REF and claims_a_booking(intent_of(act))


@rule
def resolve(world: WorldTable, act: int, topic: int) -> int:
    """Move an act of the pseudo-domain Booking to `topic`, the domain that the user named last."""
    if domain_of(act) != da.BOOKING:
        return act
    slot = slot_of(act)
    if is_real(topic) and holds_a_value(slot):
        slot = world.domains[topic].slots[slot].booking_alias
    return make_act(intent_of(act), topic, slot, value_of(act))


@rule
def each(acts: ActList) -> Span[int]:
    return first(acts.room, acts.count)


@rule
def append(acts: ActList, act: int) -> None:
    acts.room[acts.count] = act
    acts.count += 1
