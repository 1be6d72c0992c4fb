"""The user's true opinion of a system turn, as a mask of complaints. No complaint means a good turn."""

from backchannel.data import ontology as o
from backchannel.simulator import values as v
from backchannel.simulator.acts import domain_of, intent_of, slot_of, states_a_value, value_of
from backchannel.simulator.agenda import awaits_booking, is_unfinished
from backchannel.simulator.bits import ATTRIBUTES, DETAILS, SEARCHABLE, has
from backchannel.simulator.jit import rule, wide
from backchannel.simulator.search import field
from backchannel.simulator.state import Record
from backchannel.simulator.tracker import count_matches, has_all_details, is_unavailable
from backchannel.simulator.user import contradicts, heard

COMPLAINTS = (
    *("ignored_request", "wrong_value", "needless_question", "false_refusal"),
    *("bad_booking", "wall_of_facts", "no_progress"),
)
IGNORED_REQUEST, WRONG_VALUE, NEEDLESS_QUESTION, FALSE_REFUSAL, BAD_BOOKING, WALL_OF_FACTS, NO_PROGRESS = (
    1 << bit for bit in range(len(COMPLAINTS))
)
WALL = 3
"""This many unrequested facts in one turn are too many."""


@rule
def form_opinion(world: Record, dialog: Record) -> int:
    """Call this after the user has listened, and before its reply is tracked."""
    topic = wide(dialog.topic)
    found = topic == o.TAXI or count_matches(world, dialog, topic) > 0
    complaints = n_unrequested = 0
    refused_rightly = False
    helped = dialog.n_system_acts > 0 and not is_unfinished(dialog, topic)
    for index in range(dialog.n_system_acts):
        act = heard(dialog, index)
        intent, domain = intent_of(act), domain_of(act)
        if domain == o.GENERAL:
            continue
        if intent == o.NO_OFFER or intent == o.NO_BOOK:
            right = (
                count_matches(world, dialog, domain) == 0 if intent == o.NO_OFFER else is_unavailable(dialog, domain)
            )
            complaints |= FALSE_REFUSAL * (not right)
            refused_rightly |= right and domain == topic
        elif states_a_value(intent):
            complaints |= WRONG_VALUE * _is_wrong(world, dialog, act) | BAD_BOOKING * _is_bad_booking(dialog, act)
            n_unrequested += domain != topic or _is_unrequested(dialog, domain, slot_of(act))
            helped |= domain == topic
        else:
            complaints |= NEEDLESS_QUESTION * _is_needless(dialog, act)
            helped |= domain == topic and _is_pertinent(act)
    if not refused_rightly:
        complaints |= IGNORED_REQUEST * _is_left_waiting(dialog) | NO_PROGRESS * (not (helped and found))
    return complaints | WALL_OF_FACTS * (n_unrequested >= WALL)


@rule
def _is_wrong(world: Record, dialog: Record, act: int) -> bool:
    """An empty name or answer, an answer about a second entity, or a value against what the user has stated."""
    domain, slot, value = domain_of(act), slot_of(act), value_of(act)
    if slot >= o.N_VALUE_SLOTS:
        return False
    is_answer = has(dialog.requests[domain], slot)
    if value == v.NONE:
        return is_answer or slot == o.NAME or has(dialog.stated[domain] & dialog.constraints[domain], slot)
    if is_answer and domain != o.TAXI:
        return value != field(world, domain, wide(dialog.matches[domain, 0]), slot)
    return contradicts(slot, value, wide(dialog.belief[domain, slot]))


@rule
def _is_bad_booking(dialog: Record, act: int) -> bool:
    """A booking that is unwanted, or that the user couldn't accept."""
    books = intent_of(act) == o.BOOK or intent_of(act) == o.OFFER_BOOKED
    return books and not has(dialog.accepted_bookings, domain_of(act))


@rule
def _is_unrequested(dialog: Record, domain: int, slot: int) -> bool:
    return slot != o.NAME and has(ATTRIBUTES[domain] & ~dialog.requests[domain] & ~dialog.stated[domain], slot)


@rule
def _is_needless(dialog: Record, act: int) -> bool:
    """A question that the user has answered, or has itself asked."""
    domain = domain_of(act)
    asked = dialog.ever_requested[domain] if intent_of(act) == o.REQUEST else 0
    return has(dialog.stated[domain] | asked, slot_of(act))


@rule
def _is_pertinent(act: int) -> bool:
    return has(SEARCHABLE[domain_of(act)] | DETAILS[domain_of(act)], slot_of(act))


@rule
def _is_left_waiting(dialog: Record) -> bool:
    """For an answer, or for a booking whose details are all given."""
    for position in range(dialog.n_domains):
        domain = wide(dialog.order[position])
        if dialog.ever_requested[domain] & ~dialog.answered[domain]:
            return True
    topic = wide(dialog.topic)
    return awaits_booking(dialog, topic) and has_all_details(dialog, topic)
