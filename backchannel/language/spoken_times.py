"""What each time in a person's turn is for. Rules read them: a model knows only the forms that it was trained on."""

import re
from typing import NamedTuple

from backchannel.data.quantities import clock_text
from backchannel.language.times import Time, find_times

_VERBS = re.compile(
    r"\b(?:(?P<Arrive>arriv\w*|reach\w*|(?:get|gets|getting|be|being)(?: me| us)? (?:there|in|into|to|at|back)|drop\w*)"
    r"|(?P<Leave>leav\w*|depart\w*|set(?:ting)? (?:off|out)|pick\w*|collect\w*))\b",
    re.IGNORECASE,
)
_BOUNDS = re.compile(
    r"\b(?:(?P<Leave>after|from|earlier than|not before)|(?P<Arrive>by|before|later than|not after))"
    r"(?: about| around)?\s+$",
    re.IGNORECASE,
)
_NOUNS = re.compile(r"\s*(?:(?P<Arrive>arrival|at the latest)|(?P<Leave>departure|pick.?up|at the earliest))\b", re.I)
_OPENING_HOUR = 10


class SpokenTime(NamedTuple):
    time: Time
    slot: str | None
    """Leave or Arrive, if the words say which."""

    def slot_and_value(self, domain: str, asked: str | None) -> tuple[str, str]:
        """`asked` is the one of Leave and Arrive that the system has just asked for."""
        minutes = self.time.minutes
        if domain != "Restaurant":
            return self.slot or asked or "Leave", clock_text(minutes)
        if self.time.may_be_pm and minutes < 60 * _OPENING_HOUR:  # a table at 7 is for the evening
            minutes += 12 * 60
        return "Time", clock_text(minutes)


def spoken_times(text: str) -> list[SpokenTime]:
    spoken = []
    start = 0
    for time in find_times(text):
        noun = _NOUNS.match(text, time.end)
        verbs = list(_VERBS.finditer(text, start, time.start))
        preposition = _BOUNDS.search(text, start, time.start)
        # The nearest verb outranks a preposition, as in "leave by 9:30".
        cue = verbs[-1] if verbs else noun or preposition
        spoken.append(SpokenTime(time, cue.lastgroup if cue else None))
        start = noun.end() if noun and not verbs else time.end
    return spoken


def rewrite_times(text: str, times: list[SpokenTime], blank: bool = False) -> str:
    """`text` with each time as in "17:00", or with a bar in its place."""
    for time, _ in reversed(times):
        text = text[: time.start] + ("|" if blank else clock_text(time.minutes)) + text[time.end :]
    return text


def is_time_verb(word: str) -> bool:
    return bool(_VERBS.fullmatch(word))
