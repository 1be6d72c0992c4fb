"""What people say in any domain: hello, thanks, goodbye, yes and no."""

import re

from backchannel.language.line import Line


def pattern(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({alternatives})\b", re.IGNORECASE)


GOODBYE = pattern(r"(good[ -]?)?bye|see (you|ya)(?= later| soon|\W*$)|^(quit|exit)(?=\W*$)")
INDIFFERENCE = pattern(
    r"do(es)? ?n[o']?t (really )?(matter|care|mind|need(?! to| it| a booking))"
    r"|no (\w+ )?preference|do ?n[o']?t have an? (\w+ )?preference|not (picky|important|fussy|bothered)|irrelevant"
    r"|no (\w+ ){1,2}(needed|required|necessary)|no need for|(is ?n[o']?t|not) (necessary|needed|required|an issue)"
    r"|whatever|whichever|up to you|^(either|anywhere|anything|anytime)"
    r"|(either|anywhere|anything|any) (is|will|would|works)"
)
_CLOSING = pattern(
    r"(that|this|it)('?s| is| was| will be|'ll be| should be| would be) (all|everything)(?! right| wrong)"
    r"|leave it there|nothing (else|more)(?=\W*(thank|for|$))|i'?m (done|all set)|i am (done|all set)"
)
_THANKS = pattern(r"thanks?|thankyou|thx|ty|cheers|appreciated?")
_PROTEST = pattern(r"^(no|nope|stop|wait)|hold on|wrong|not what i|not it|not right")
_GREETING = pattern(
    r"hello|hi|hey|hiya|howdy|greetings|^good (morning|afternoon|evening|day)|^morning|how are you"
    r"|^help|what can you do|can you help( me)?(?=\W*$)"
)
_OPENING_FILLER = r"^\W*((oh|um+|uh+|hmm+|well|actually)\W+)?"
_YES = re.compile(
    rf"{_OPENING_FILLER}(y|yes|yeah|yea|yep|yup|sure|ok|okay|alright|of course|absolutely|definitely|certainly"
    r"|please( do)?(?=\W*$)|go (ahead|for it|on)|do it|why not|i do(?=\W*$)|let'?s do"
    r"|(that|it)('s| is|'d be| would be| will be| sounds) (fine|good|great|perfect|lovely|nice)|sounds (good|great)"
    r"|that works|perfect|great|fine)\b",
    re.IGNORECASE,
)
_NO = re.compile(
    rf"{_OPENING_FILLER}(n|no(?! problem| worries)|nope|nah|not (now|yet|really|right now|today|at the moment)"
    r"|maybe later|i'?d rather not|i don'?t( think so)?(?=\W*$)|i'?m (good|fine))\b",
    re.IGNORECASE,
)
_ACKNOWLEDGEMENT = pattern(r"^(good|cool|nice|mm-hm|i see|got it|right)")
_SHORT_LINE = 6


def yes_or_no(line: Line) -> bool | None:
    if _NO.match(line.text):
        return False
    return True if _YES.match(line.text) else None


def is_indifferent(line: Line) -> bool:
    """Whether the line says no more than "I don't mind"."""
    return len(line.words) <= _SHORT_LINE and bool(INDIFFERENCE.search(line.text)) and not line.text.endswith("?")


def is_closing(line: Line) -> bool:
    return bool(GOODBYE.search(line.text) or (_CLOSING.search(line.text) and not line.text.endswith("?")))


def intents(line: Line, was_asked_for_more: bool) -> list[str]:
    """Of a line that says nothing about any domain. A long one that only starts with "yes" has none."""
    text = line.text
    is_short = len(line.words) <= _SHORT_LINE and not text.endswith("?")
    wants_no_more = was_asked_for_more and yes_or_no(line) is False and is_short
    thanks = ["thank"] if _THANKS.search(text) else []
    if wants_no_more or is_closing(line):
        return [*thanks, "bye"]
    if thanks:
        return thanks
    if (protest := _PROTEST.search(text)) and (is_short or protest[0].lower() not in ("no", "nope")):
        return ["interrupt"]
    if _GREETING.search(text) and len(line.words) <= _SHORT_LINE:
        return ["greet"]
    return ["acknowledge"] if is_short and (yes_or_no(line) or _ACKNOWLEDGEMENT.search(text)) else []
