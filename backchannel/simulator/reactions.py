"""How much of its opinion the user shows. This edits what the agenda is about to say, never the agenda itself."""

from backchannel.data import dialog_acts as da
from backchannel.simulator.acts import append, each, holds_a_value, intent_of, kind_of, make_act, slot_of, value_of
from backchannel.simulator.jit import rule
from backchannel.simulator.opinion import BAD_BOOKING, WALL_OF_FACTS
from backchannel.simulator.state import Dialog, Style
from backchannel.simulator.streams import chance
from backchannel.simulator.tracker import is_repeat
from backchannel.simulator.values import NONE, is_specific

BYE, THANK, ACKNOWLEDGE, INTERRUPT = (
    make_act(intent, da.GENERAL, da.NO_SLOT, NONE) for intent in (da.BYE, da.THANK, da.ACKNOWLEDGE, da.INTERRUPT)
)
PATIENCE = 3
"""After this many bad turns in a row, an impatient user may leave."""
_THANKS_SHARE = 0.25


@rule
def loses_patience(style: Style, dialog: Dialog) -> bool:
    dialog.bad_turns_in_a_row = dialog.bad_turns_in_a_row + 1 if dialog.complaints else 0
    return dialog.bad_turns_in_a_row >= PATIENCE and chance(dialog, style.impatience)


@rule
def show_opinion(style: Style, dialog: Dialog) -> None:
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
def take_leave(style: Style, dialog: Dialog, satisfied: bool) -> None:
    if dialog.complaints & WALL_OF_FACTS and chance(dialog, style.expressiveness):
        append(dialog.said, INTERRUPT)
    elif satisfied and not dialog.complaints and chance(dialog, style.expressiveness):
        append(dialog.said, THANK)
    append(dialog.said, BYE)


@rule
def remember_last_inform(dialog: Dialog) -> None:
    for act in each(dialog.said):
        if intent_of(act) == da.INFORM and holds_a_value(slot_of(act)) and is_specific(value_of(act)):
            dialog.last_inform = act


@rule
def _say_first(dialog: Dialog, act: int) -> None:
    """First, so that the turn still ends on the agenda's domain."""
    said = dialog.said
    for position in range(said.count, 0, -1):
        said.room[position] = said.room[position - 1]
    said.room[0] = act
    said.count += 1


@rule
def _protest(dialog: Dialog, interrupts: bool) -> None:
    """Interrupt, or retry unless the turn already does."""
    retries = False
    supersedes = False
    for act in each(dialog.said):
        retries |= is_repeat(dialog, act)
        supersedes |= kind_of(act) == kind_of(dialog.last_inform)
    can_retry = dialog.last_inform != 0 and is_repeat(dialog, dialog.last_inform) and not supersedes
    if interrupts or not (retries or can_retry):
        _say_first(dialog, INTERRUPT)
    elif not retries:
        _say_first(dialog, dialog.last_inform)


@rule
def _hold_back(dialog: Dialog) -> None:
    """Leave out whatever would be a repeat, and wait. The agenda brings up again what is still missing."""
    intended = each(dialog.said)
    dialog.said.count = 0
    for act in intended:
        if not is_repeat(dialog, act):
            append(dialog.said, act)
    if dialog.said.count == 0:
        append(dialog.said, ACKNOWLEDGE)
