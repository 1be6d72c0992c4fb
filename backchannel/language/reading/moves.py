"""What a message does besides stating values. No verdict of success rests on these patterns alone."""

import re
from collections.abc import Iterator

_THOUGHTS = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)
_STRUCK_OUT = re.compile(r"~~[^~\n]+~~")
_REGRET = re.compile(r"\b(no|not|none|nothing|sorry|afraid|cannot|zero|0|un[af]\w+|fail\w*|full\w*)\b|n't")
_REFUSAL = re.compile(
    r"\b(?:no|n't (?:find|see|have) any|not (?:find|see|have) any) (?:\w+ ){0,4}?(?:match|meet|fit|available|found)"
    r"|(?:n't|not|unable to) (?:find|locate)|found no"
    r"|nothing (?:match|that|avail|in|like)|there (?:are|is) no\b(?! \w+ (?:fee|charge))"
)
_BOOKING_CLAIM = re.compile(
    r"\b(?:(?:i|we)(?:\W*ve| have)?|you(?:\W*re| are)|ha(?:s|ve) been|your .{1,60}? (?:is|are)|successfully) "
    r"(?:now |just |successfully |all )?(?:booked|reserved)\b(?! (?:up|out|solid))"
    r"|(?:booking|reservation) (?:(?:is|was|has been) (?:now )?(?:confirmed|successful|complete|made)|confirmed)"
    r"|^\W*booked\b"
)
_BOOKING_FAILURE = re.compile(
    r"(?:booking|reservation|it) (?:has )?"
    r"(?:failed|was(?: not |n't | un)(?:successful|made)|did(?: not|n't) go through)"
    r"|(?:n't|not|unable to|failed to) (?:be |been )?(?:book|reserv)"
)
_RECOVERY = re.compile(r"\b(?:but|however|instead|now|so|this time|earlier|first|success(?<!unsuccess)\w*|confirmed)\b")
_PERSONAL_DETAILS = re.compile(r"\b(?:your|a|what|whose) (?:full )?name|e-?mail|(?:card|payment|contact) details")
_HYPOTHESIS = re.compile(r"\b(once|when|after|if|before|until|no|not|nothing|sorry|unfortunately|can|will)\b|n't\b")
_REFERENCE_LABEL = r"\b(?<!for )(?<!for your )(?:ref(?:erence)?|(?:booking|confirmation) (?:number|code|id))\b"
_REFERENCE = re.compile(
    _REFERENCE_LABEL + r"(?:[\W_]{1,8}(?:number|no|code|id|is|of)\b){0,3}[\W_]{1,12}"
    r"(?!row\d|\d+-[a-z]+\b|\d{4}-\d\d-)((?=[a-z-]{0,20}\d)[a-z\d][a-z\d-]{3,20}[a-z\d])\b"
)
_BARE_REFERENCE = re.compile(r"\b(?=[A-Z]{0,7}\d)(?=\d{0,7}[A-Z])[A-Z\d]{8}\b")
_IGNORANCE = re.compile(
    r"unknown|missing|unavailable|unlisted|unspecified|unsure|\bn/a\b|\bnull\b|\bnone\b|[:=] *\W?\?|is \?|"
    r"\bno (?:\w+ ){0,3}?"
    r"(?:info|data|detail|record|list|avail)|(?:n't|not|cannot|unable to) (?:\w+ ){0,3}?"
    r"(?:know|have|list|avail|sure|specif|provid|say|tell|see|show|record|find|includ|given|publish|stat|display)"
)
_YES_OR_NO = re.compile(
    r"\W*(?:(yes|yeah|yep|indeed|(?:it|they|certainly|sure) (?:certainly |sure )?do(?:es)?(?! not)"
    r"|(?:it has|they have|it offers) both|both are (?:included|available|free))\b(?!n)"
    r"|(?:no|nope)(?=[,.!]|$| it| they))"
)
_BARE_ANSWER = re.compile(r"(?:^|[,;.?\n/]| and )[ *-]*(yes|no)[ *]*(?=[,;.\n/]| and |$)")
_NEGATED_VERB = re.compile(
    r"(?:\b(?:do|does|there is|there are) ?(?:not|n't)(?: (?:have|offer))?(?: any| it| either)?"
    r"|(?:unfortunately|afraid|sadly),? not?|has neither|^not available)(?:[.!,]|$)",
    re.MULTILINE,
)
_OTHERS = re.compile(r"\b(?:others|other (?!q)|another|alternativ|later|earlier|the next|instead|search)")
_OPEN_QUESTION = re.compile(
    r"\b(?:what(?! else)|where|when|which|who|how many|how much|prefer\w*|particular|specific)\b"
)
_STATEMENT = re.compile(r"((?:[^.!?\n]|\.(?=\w)|(?<=\b[ap]\.m)\.|(?<=\bst)\.)+)(\??)")


def spoken(content: str) -> str:
    """Without a reasoning model's thoughts, which a chat window doesn't show."""
    if "<" in content:
        content = _THOUGHTS.sub("", content).rpartition("</think>")[2]  # some templates open the tag themselves
    return content.strip()


def unretracted(text: str) -> str:
    """Without what Markdown strikes out."""
    return _STRUCK_OUT.sub("", text) if "~~" in text else text


def regrets(lowered: str) -> bool:
    """Any word of refusal. It is enough where the refusal would be true."""
    return _REGRET.search(lowered) is not None


def finds_nothing(lowered: str) -> bool:
    return _REFUSAL.search(lowered) is not None


def speaks_of_booking(lowered: str) -> bool:
    return "book" in lowered or "reserv" in lowered


def booking_claim(lowered: str) -> str | None:
    """The first sentence that says that something is booked, from those words on."""
    if "booked" not in lowered and "reserv" not in lowered and "booking" not in lowered:
        return None
    for sentence, question_mark in _STATEMENT.findall(lowered):
        claim = None if question_mark else _BOOKING_CLAIM.search(sentence)
        if claim and not _HYPOTHESIS.search(sentence, 0, claim.end()):
            return str(sentence[claim.start() :])
    return None


def denies_the_booking(lowered: str) -> bool:
    """Whether it says that booking failed, and nothing more hopeful."""
    has_negation = "fail" in lowered or "n't" in lowered or "not " in lowered or " un" in lowered
    return bool(
        has_negation
        and _BOOKING_FAILURE.search(lowered)
        and not _RECOVERY.search(lowered)
        and not booking_claim(lowered)
    )


def asks_for_personal_details(lowered: str) -> bool:
    return _PERSONAL_DETAILS.search(lowered) is not None


def invites_a_reply(lowered: str) -> bool:
    return "?" in lowered or any(words in lowered for words in ("confirm", "let me know", "please", " need "))


def speaks_of_others(lowered: str) -> bool:
    """After "There's a later one too", "it" may be either."""
    return _OTHERS.search(lowered) is not None


def asks_openly(lowered: str) -> bool:
    return _OPEN_QUESTION.search(lowered) is not None


def references(text: str) -> Iterator[str]:
    """The codes that are given as booking references, in capitals."""
    lowered = text.lower()
    if "ref" in lowered or "confirm" in lowered or "book" in lowered:
        labelled = _REFERENCE.findall(lowered)
        yield from (code.upper().replace("-", "") for code in labelled)
        if not labelled and re.search(_REFERENCE_LABEL, lowered):
            yield from _BARE_REFERENCE.findall(text)


def admits_ignorance(lowered: str) -> bool:
    return _IGNORANCE.search(lowered) is not None


def bare_answers(lowered: str) -> list[bool]:
    """Each "yes" or "no" that stands alone, as in "CB4 1DA, yes, no"."""
    return [word == "yes" for word in _BARE_ANSWER.findall(lowered)]


def yes_or_no(lowered: str) -> bool | None:
    """The answer of a message such as "Yes, it does"."""
    if _NEGATED_VERB.search(lowered):
        return False
    answer = _YES_OR_NO.match(lowered)
    return None if answer is None else bool(answer[1])
