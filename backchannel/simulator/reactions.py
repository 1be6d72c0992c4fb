"""How much of its opinion the user shows. This edits what the agenda is about to say, never the agenda itself."""

from backchannel.data import ontology as o
from backchannel.simulator import agenda
from backchannel.simulator.acts import intent_of, kind_of, make_act, slot_of, value_of
from backchannel.simulator.jit import rule
from backchannel.simulator.opinion import BAD_BOOKING, WALL_OF_FACTS
from backchannel.simulator.state import Record
from backchannel.simulator.streams import chance
from backchannel.simulator.tracker import is_repeat
from backchannel.simulator.values import NONE, is_specific

BYE, THANK, ACKNOWLEDGE, INTERRUPT = (
    make_act(intent, o.GENERAL, o.NO_SLOT, NONE) for intent in (o.BYE, o.THANK, o.ACKNOWLEDGE, o.INTERRUPT)
)
PATIENCE = 3
"""After this many bad turns in a row, an impatient user may leave."""
_THANKS_SHARE = 0.25


@rule
def loses_patience(style: Record, dialog: Record) -> bool:
    dialog.bad_turns_in_a_row = dialog.bad_turns_in_a_row + 1 if dialog.complaints else 0
    return dialog.bad_turns_in_a_row >= PATIENCE and chance(dialog, style.impatience)


@rule
def show_opinion(style: Record, dialog: Record) -> None:
    if not dialog.complaints:
        if chance(dialog, style.noise):
            _protest(dialog, chance(dialog, 0.5))
        elif chance(dialog, style.expressiveness * _THANKS_SHARE):
            _say_first(dialog, THANK)
    elif chance(dialog, style.expressiveness):
        _protest(dialog, dialog.complaints & (WALL_OF_FACTS | BAD_BOOKING) != 0)
    else:
        _hold_back(dialog)


@rule
def take_leave(style: Record, dialog: Record, satisfied: bool) -> None:
    dialog.n_said = 0
    if dialog.complaints & WALL_OF_FACTS and chance(dialog, style.expressiveness):
        agenda.say(dialog, INTERRUPT)
    elif satisfied and not dialog.complaints and chance(dialog, style.expressiveness):
        agenda.say(dialog, THANK)
    agenda.say(dialog, BYE)


@rule
def remember_last_inform(dialog: Record) -> None:
    for index in range(dialog.n_said):
        act = dialog.said[index]
        if intent_of(act) == o.INFORM and slot_of(act) < o.N_VALUE_SLOTS and is_specific(value_of(act)):
            dialog.last_inform = act


@rule
def _say_first(dialog: Record, act: int) -> None:
    """First, so that the turn still ends on the agenda's domain."""
    for index in range(dialog.n_said, 0, -1):
        dialog.said[index] = dialog.said[index - 1]
    dialog.said[0] = act
    dialog.n_said += 1


@rule
def _protest(dialog: Record, interrupts: bool) -> None:
    """Interrupt, or retry unless the turn already does."""
    retries = supersedes = False
    for index in range(dialog.n_said):
        retries |= is_repeat(dialog, dialog.said[index])
        supersedes |= kind_of(dialog.said[index]) == kind_of(dialog.last_inform)
    can_retry = dialog.last_inform != 0 and is_repeat(dialog, dialog.last_inform) and not supersedes
    if interrupts or not (retries or can_retry):
        _say_first(dialog, INTERRUPT)
    elif not retries:
        _say_first(dialog, dialog.last_inform)


@rule
def _hold_back(dialog: Record) -> None:
    """Leave out whatever would be a repeat, and wait. The agenda brings up again what is still missing."""
    kept = 0
    for index in range(dialog.n_said):
        dialog.said[kept] = dialog.said[index]
        kept += not is_repeat(dialog, dialog.said[index])
    dialog.n_said = kept
    if not kept:
        agenda.say(dialog, ACKNOWLEDGE)
