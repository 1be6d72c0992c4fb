"""What a system turn does, by its English phrases. That decides what the user's "no" to it means."""

import enum
import re

from backchannel.feedback.detectors.patterns import STOP, anywhere, clause, opening
from backchannel.feedback.detectors.words import Said, read

_NOT_UNDERSTOOD = anywhere(
    "i (?:did|do|could|can) not (?:quite |really |fully )?(?:understand|catch|get what|hear|follow)",
    f"i (?:did|do) not (?:quite |really )?get (?:that|it|you){STOP}",
    "sorry (?:, )?did not (?:understand|catch|get)|trouble understanding|unable to understand",
    r"not (?:sure|know) (?:i underst\w+|i follow|what you (?:mean|are asking|want))",
    r"(?:please|you|try) (?:rephras\w+|reword|repeat that|say (?:that|it) again)",
    "(?:fallback|no ?match|not understood)(?: intent)?(?= $)",  # the names of such intents
)
_CONFIRMATION = anywhere(
    # Not "I was unable to confirm", nor "confirm your email".
    "(?<!able to )(?<!not )(?<!once you )confirm(?:ing)?"
    "(?! (?:your|the|which|what) (?!following|details|booking|reservation|order))",
    r"(?:is|are|was) (?:that|this|it|these|those|everything|all)(?: \w+){0,2} (?:correct|right|ok|good|accurate|fine)",
    r"(?<!the )(?:correct|right|ok|yes) \?|, (?:correct|right)(?= $| \. $)|(?:sounds?|looks?) (?:right|correct)",
    "did you (?:say|mean)|(?:did|do|have) i (?:get|got|have|understand)",
    "(?:to|me) (?:double check|(?:be|make) (?:sure|clear))|verify(?:ing)? (?:that|the following|,)",
    "(?:please|let us|to) (?:review|recap)|check (?:the|these) (?:following|details)",
)
_READ_BACK = clause(
    "(?:so |ok |and |then ){0,2}you (?:want|wanted|would like|need|wish|said|are (?:looking|wanting)|will be)",
    r"(?:so |ok )?that (?:is|will be) \d+",
)
_OPEN_QUESTION = clause(
    "(?:(?:and|so|ok|for|from|to|at|on|in) )?(?:what|which|when|where|who|how|why)(?! about| else| more)"
)
_REQUEST_FOR_DETAILS = clause(
    "(?:(?:could|can|would) you )?(?:please )?"
    r"(?:provide|tell me|give me|enter|specify|choose|select|let me know wh\w+)"
)
_OFFER = anywhere(
    "(?:would|do|did|will|are|have|can|could) you|(?:shall|should|can|may|could) (?:i|we)",
    "(?:is|will|does) (?:there|that)|want me to|how about|what about|or|any|another|maybe|interested",
)
_YES_OR_NO = opening("is|are|was|were|does|did|has|have")
_OFFER_OF_MORE = anywhere(
    "(?:any ?thing|something|what|how) (?:else|more|further)",
    "(?:any|anymore|more|further|other|additional) (?:help|assistance)",
    r"(?:can|may) i (?:\w+ )?(?:help|assist)|(?:be|is) that (?:all|it|everything)|that be all",
)
_HANDOVER = anywhere("transfer you|connect you|human|live agent|representative")
_REFUSAL = re.compile(
    " (?:there (?:is|are) no|found no|(?:could|can|did) not find|unable to find|do not have) ([^.?]*)"
)


class Move(enum.Enum):
    STATEMENT = enum.auto()
    CONFIRMATION = enum.auto()
    """As in "A table for two, is that right?"."""
    CHECK = enum.auto()
    """A question with no verb to say what it is, as in "Two tickets for Friday?"."""
    OFFER = enum.auto()
    """Any other question that "no" answers, as in "Shall I book it?"."""
    OFFER_OF_MORE = enum.auto()
    """As in "Anything else?"."""
    OPEN_QUESTION = enum.auto()


def move_of(response: Said) -> Move:
    text = response.text
    question = _last_question(text)
    if _OPEN_QUESTION.search(question) and not _OFFER_OF_MORE.search(question):
        return Move.OPEN_QUESTION
    if _CONFIRMATION.search(text):
        return Move.CONFIRMATION
    if _OFFER_OF_MORE.search(question or text):
        return Move.OFFER_OF_MORE
    if _READ_BACK.search(text):
        return Move.CONFIRMATION
    if _OFFER.search(question) or _YES_OR_NO.search(question):
        return Move.OFFER
    if _REQUEST_FOR_DETAILS.search(text):
        return Move.OPEN_QUESTION
    return Move.CHECK if question else Move.STATEMENT


def _last_question(text: str) -> str:
    before, mark, _ = text.rpartition("?")
    if not mark:
        return ""
    return re.split("(?<= )[.?](?= )", before)[-1] + "? "


def admits_not_understanding(response: Said) -> bool:
    return _NOT_UNDERSTOOD.search(response.text) is not None


def offers_human(response: Said) -> bool:
    return _HANDOVER.search(response.text) is not None


def refused(response: Said) -> Said | None:
    """What the response says that there is none of."""
    refusal = _REFUSAL.search(response.text)
    return read(refusal[1]) if refusal else None
