"""What the user says of the system's last turn. Each reaction is worded for its cause."""

from collections.abc import Sequence
from typing import NamedTuple

from backchannel.data.dialog_acts import Act
from backchannel.simulator import opinion, state

Lines = tuple[str, ...]


class Situation(NamedTuple):
    """What a user turn answers."""

    heard: Sequence[Act] = ()
    """The system's last turn."""
    complaints: int = 0
    """The user's opinion of it, as a mask of `opinion.COMPLAINTS`."""
    retrying: bool = False
    """Whether the user repeats something."""
    ending: int = state.ONGOING

    @property
    def found_nothing(self) -> bool:
        return any(intent == "NoOffer" or (slot, value) == ("Choice", "0") for intent, _, slot, value in self.heard)

    def has(self, *intents: str) -> bool:
        return any(act[0] in intents for act in self.heard)

    @property
    def has_reference(self) -> bool:
        return any(slot == "Ref" and value != "none" for _, _, slot, value in self.heard)


_THANKS = ("Thanks!", "Great, thank you.", "Thanks, that helps.", "Lovely, thanks.", "Good, thank you.")
_THANKS_FOR_BOOKING = ("Great, thanks for booking that.", "Perfect, thank you.", "Wonderful, thanks for arranging it.")
_THANKS_FOR_TRYING = ("Oh well, thanks for checking.", "That's a pity, but thanks for trying.", "I see. Thanks anyway.")
_THANKS_FOR_ASKING = ("Thanks for asking.", "Of course, thanks.", "Sure, thanks.")
_ACKNOWLEDGEMENTS = ("Okay.", "Mm-hm.", "I see.", "Right.", "Hm, okay.")

_TOO_MUCH = (
    "That's more detail than I asked for.",
    "That's too much information at once.",
    "I didn't need all those details.",
    "Please keep it shorter, that's too much detail.",
)
_UNWANTED_BOOKING = ("Wait, I didn't ask you to book anything.", "No, I never asked for a booking.")
_UNCONFIRMED_BOOKING = (
    "You didn't give me a reference, so that isn't a confirmed booking.",
    "Hold on, you haven't given me a booking reference.",
)
_HASTY_BOOKING = ("Wait, that's not a booking I asked for.", "Hold on, I didn't ask for that booking.")
_WRONG_VALUE = ("That's not what I asked for.", "No, that's not right.", "Sorry, but that isn't what I need.")
_FALSE_REFUSAL = ("That can't be right, please try again.", "I think that's wrong. Please check again.")
_NEEDLESS_QUESTION = ("I already told you that.", "We've already been over that.", "I already said that.")
_QUESTION_RETURNED = ("That's what I asked you.", "I asked you that myself.")
_UNANSWERED = (
    "You didn't answer my question.",
    "You haven't told me what I asked.",
    "I'm still waiting for an answer.",
)
_UNATTENDED = ("You haven't done what I asked.", "You didn't deal with my request.", "I'm still waiting for that.")
_NO_PROGRESS = ("That doesn't help me.", "Let me try again.", "That's not what I need.", "We're not getting anywhere.")
_DOUBT = ("Hmm, I'm not sure that's right.", "Hold on, that doesn't sound right.", "Hmm, that's not what I expected.")
_REPETITION = ("Let me say that again.", "Let me repeat that.", "I'll say it again.")

_FAREWELLS = {
    state.GAVE_UP: ("Never mind, I'll try somewhere else. Goodbye.", "Forget it, I give up. Bye."),
    state.OUT_OF_TURNS: ("This is taking too long, so never mind. Goodbye.", "I've run out of time. Forget it, bye."),
}
_GOODBYES = ("That's all I need. Goodbye.", "That's everything, bye.", "That will be all. Goodbye.", "That's all, bye.")


def thanks(situation: Situation) -> Lines:
    if situation.found_nothing or situation.has("NoBook"):
        return _THANKS_FOR_TRYING
    if situation.has_reference:
        return _THANKS_FOR_BOOKING
    only_asked = situation.has("Request", "Select") and not situation.has("Inform", "Recommend")
    return _THANKS_FOR_ASKING if only_asked else _THANKS


def complaint(situation: Situation, said: Sequence[Act]) -> Lines:
    """The gravest. A user who protests without a cause only voices a doubt."""
    complaints = situation.complaints
    if complaints & opinion.WALL_OF_FACTS and situation.ending != state.ONGOING:
        return _TOO_MUCH
    if complaints & opinion.BAD_BOOKING:
        if any(slot == "NotBook" for _, _, slot, _ in said):
            return _UNWANTED_BOOKING
        awaits_booking = complaints & opinion.IGNORED_REQUEST and not any(act[0] == "Request" for act in said)
        return _UNCONFIRMED_BOOKING if awaits_booking and not situation.has_reference else _HASTY_BOOKING
    if complaints & opinion.WRONG_VALUE:
        return _WRONG_VALUE
    if complaints & opinion.FALSE_REFUSAL:
        return _FALSE_REFUSAL
    if complaints & opinion.WALL_OF_FACTS:
        return _TOO_MUCH
    if complaints & opinion.NEEDLESS_QUESTION:
        asked = {slot for intent, _, slot, _ in situation.heard if intent == "Request"}
        asks_it_too = any(intent == "Request" and slot in asked for intent, _, slot, _ in said)
        return _QUESTION_RETURNED if asks_it_too else _NEEDLESS_QUESTION
    if complaints & opinion.IGNORED_REQUEST:
        return _UNANSWERED if any(act[0] == "Request" for act in said) else _UNATTENDED
    return _NO_PROGRESS if complaints else _DOUBT


def before_a_retry(situation: Situation, said: Sequence[Act]) -> Lines:
    """Some retries come with no word of complaint, as people's do."""
    return (*(complaint(situation, said) if situation.complaints else _REPETITION), "")


def remark(intent: str, situation: Situation, said: Sequence[Act]) -> Lines:
    """The ways to say an act of no domain."""
    if intent == "thank":
        return thanks(situation)
    if intent == "interrupt":
        return complaint(situation, said)
    if intent == "bye":
        return _FAREWELLS.get(situation.ending, _GOODBYES)
    return _ACKNOWLEDGEMENTS
