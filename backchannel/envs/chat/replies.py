"""The user's words: what its agenda says, and before that what only a dialog in words calls for."""

from backchannel.data import dialog_acts as da
from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.catalog import Catalog
from backchannel.envs.chat.listener import Hearing
from backchannel.language.nlg import English, plain
from backchannel.language.phrases import Dice
from backchannel.language.remarks import Situation
from backchannel.simulator.state import ONGOING

_CHOICES = ("I'll take {}.", "Let's go with {}.", "I'd like {}.", "I'll go with {}.")
_CONFIRMATIONS = ("Yes, please go ahead.", "Yes, that's right.", "Yes, please.")
_DOUBTS = ("That isn't the right {}.", "You gave me the wrong {}.", "That {} is wrong, please check it.")
_PLACES = ("first", "second", "third", "fourth", "fifth")


def heard_acts(hearing: Hearing, catalog: Catalog) -> list[Act]:
    """As much of the agent's turn as the wording of the reply depends on."""
    label = catalog.domain.label
    if hearing.refusal != da.ABSENT:
        return [(da.INTENTS[hearing.refusal], label, "none", "none")]
    if hearing.is_booked:
        return [("Book", label, "Ref", "given")]
    if hearing.faults:  # the user then says in full what it is speaking of
        return []
    return [("Request" if hearing.questions else "Inform", label, "none", "none")]


def reply_text(
    english: English, catalog: Catalog, hearing: Hearing, acts: list[Act], situation: Situation, variant: int
) -> str:
    dice = Dice(~variant)
    remarks = []
    is_protesting = situation.retrying or acts[0][0] == "interrupt"
    if hearing.doubted and (is_protesting or situation.ending != ONGOING):
        slot = hearing.doubted[0]
        if slot != da.REF:
            remarks.append(dice.pick(_DOUBTS).format(catalog.slot_noun(slot)))
            acts = [act for act in acts if act[0] != "interrupt"]
            situation = situation._replace(retrying=False)
    is_same_topic = acts[-1][1] in (catalog.domain.label, "general") and situation.ending == ONGOING
    if is_same_topic:
        if hearing.choice is not None:
            remarks.append(dice.pick(_CHOICES).format(_chosen(hearing.choice)))
        if hearing.confirms:
            remarks.append(dice.pick(_CONFIRMATIONS))
        for is_said, slot_label in ((hearing.leaves_the_choice, "Choice"), (hearing.declines_booking, "NotBook")):
            if is_said:
                remarks.append(
                    plain(english.user_phrase([("Inform", catalog.domain.label, slot_label, "none")], variant))
                )
    if remarks and acts[0][0] == "thank":
        remarks.insert(0, plain(english.user_phrase(acts[:1], variant, situation)))
        acts = acts[1:]
    return " ".join((*remarks, plain(english.user_phrase(acts, variant, situation)))).strip()


def _chosen(choice: str | int) -> str:
    if isinstance(choice, str):
        return choice
    return f"the {_PLACES[choice]} one" if choice < len(_PLACES) else f"option {choice + 1}"
