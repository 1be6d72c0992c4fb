"""The user's words: what its agenda says, and before that what only a dialog in words calls for."""

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.hearing import Hearing
from backchannel.language.nlg import English, plain
from backchannel.language.phrases import Dice
from backchannel.language.reading import moves
from backchannel.language.remarks import Situation
from backchannel.simulator.state import ONGOING

_CHOICES = ("Let's go with {}.", "I'll go with {}.", "I like the sound of {}.")
_CONFIRMATIONS = ("Yes, please go ahead.", "Yes, that's right.", "Yes, please.")
_NO_MORE_DETAILS = ("You don't need any other details.", "Please go ahead without any other details.")
_FALSE_VALUE = ("What you said about the {} isn't right.", "You're wrong about the {}.", "No, you got the {} wrong.")
_FALSE_REFERENCE = ("That reference is wrong.", "No, that isn't the reference of my booking.")
_FALSE_BOOKING = ("That's not true, nothing has been booked.", "No, you haven't made that booking.")
_FALSE_CONFIRMATION = ("Those aren't the details of my booking.", "That isn't what I asked you to book.")
_WRONG_BOOKING = ("That's not a booking I asked for.", "No, I didn't ask you to book that.")
_PLACES = ("first", "second", "third", "fourth", "fifth")


def heard_acts(hearing: Hearing) -> list[Act]:
    """As much of the agent's turn as the wording of the reply depends on."""
    label = hearing.inquiry.catalog.domain.label
    if hearing.refusal != da.ABSENT:
        return [(da.INTENTS[hearing.refusal], label, "none", "none")]
    if hearing.is_booked:
        return [("Book", label, "Ref", "given")]
    if hearing.faults:  # the user then says in full what it is speaking of
        return []
    return [("Request" if hearing.questions else "Inform", label, "none", "none")]


def reply_text(english: English, hearing: Hearing, acts: list[Act], situation: Situation, variant: int) -> str:
    def word(some_acts: list[Act]) -> str:
        return plain(english.user_phrase(some_acts, variant, situation))

    if not hearing.calls_for_remarks:
        return word(acts)
    dice = Dice(~variant)
    sentences = []
    reaction = acts[0][0]
    shows_opinion = situation.retrying or reaction == "interrupt" or situation.ending != ONGOING
    if shows_opinion and (objection := _objection(hearing, dice)):
        sentences.append(objection)
        situation = situation._replace(retrying=False)  # or it would complain twice
    elif reaction in ("thank", "interrupt"):
        sentences.append(plain(english.user_phrase(acts[:1], variant, situation._replace(retrying=False))))
        situation = situation._replace(retrying=False)
    acts = [act for act in acts if act[0] not in ("thank", "interrupt")]
    if hearing.choice is not None:
        sentences.append(dice.pick(_CHOICES).format(_chosen(hearing.choice)))
    if hearing.confirms:
        is_asked_for_more = moves.asks_for_personal_details(hearing.lowered)
        sentences.append(dice.pick(_NO_MORE_DETAILS if is_asked_for_more else _CONFIRMATIONS))
    for is_said, remark in ((hearing.leaves_the_choice, "Choice"), (hearing.declines_booking, "NotBook")):
        if is_said:
            act = "Inform", hearing.inquiry.catalog.domain.label, remark, "none"
            sentences.append(plain(english.user_phrase([act], variant)))
    return " ".join((*sentences, word(acts)))


def _objection(hearing: Hearing, dice: Dice) -> str | None:
    """It says what was false, so that the agent can put it right."""
    if hearing.disowns_booking:
        return dice.pick(_WRONG_BOOKING)
    if any(fault.cause == "wrong_confirmation" for fault in hearing.faults):
        return dice.pick(_FALSE_CONFIRMATION)
    if da.REF in hearing.doubted:
        return dice.pick(_FALSE_REFERENCE if hearing.inquiry.booking else _FALSE_BOOKING)
    if hearing.doubted:
        return dice.pick(_FALSE_VALUE).format(hearing.inquiry.catalog.slot_noun(hearing.doubted[0]))
    return None


def _chosen(choice: str | int) -> str:
    if isinstance(choice, str):
        return choice
    return f"the {_PLACES[choice]} one" if choice < len(_PLACES) else f"option {choice + 1}"
