"""Which domains, intents and slots take the blame for an SLU log's negative feedback."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

from backchannel.arrays import Floats
from backchannel.eval.report.suspect_turns import NO_SLOT, SuspectTurn
from backchannel.feedback.logs.slu_turns import LoggedTurn

WHOLE_ANSWER = "answer"
"""The kind of a suspect where nothing shows which part was wrong. It is named by its intent."""
_EXAMPLES = 3
_LEAST_SHARE = 1e-4
_MIN_OF_EACH_RATING = 10
_Z = 1.645  # of a one-sided test at 5%

Part = tuple[str, str]


class BlamedAnswer(BaseModel):
    text: str
    answer: str
    suggestion: str | None


class Suspect(BaseModel):
    kind: str
    """domain, intent, slot, or answer where the part is unknown"""
    name: str
    answers: int
    """How many answers with feedback had it."""
    blame: float
    """How many negative answers it is expected to have caused."""
    examples: list[BlamedAnswer]


def first_error_probabilities(propensities: Floats) -> Floats:
    """Given that an answer is wrong, the probability that each part is its first wrong one."""
    right = np.minimum(propensities.astype(float), 1 - 1e-6)
    all_earlier_right = np.cumprod(np.concatenate([[1], right[:-1]]))
    first_wrong = (1 - right) * all_earlier_right
    return first_wrong / first_wrong.sum()


def _parts(turn: LoggedTurn) -> list[Part]:
    return [("domain", turn.domain), ("intent", turn.intent), *(("slot", tag[2:] or NO_SLOT) for tag in turn.tags)]


class RatedCounts:
    """How often each label was rated, and whether the assistant's scores have anything to do with the ratings."""

    def __init__(self, rated: Iterable[LoggedTurn]) -> None:
        self.of_part: Counter[Part] = Counter()
        self.of_feedback: Counter[bool | None] = Counter()
        lowest_scores: dict[bool | None, array[float]] = {True: array("f"), False: array("f")}
        for turn in rated:
            self.of_part.update({*_parts(turn), (WHOLE_ANSWER, turn.intent)})
            self.of_feedback[turn.feedback] += 1
            if turn.scores:
                lowest_scores[turn.feedback].append(min(turn.scores))
        self.scores_are_idle = _are_alike(np.array(lowest_scores[True], float), np.array(lowest_scores[False], float))
        """As made-up ones are. They then say nothing about which part was wrong."""


def _are_alike(liked: Floats, disliked: Floats) -> bool:
    """Whether there are enough of both to tell, and the liked answers' scores aren't clearly higher."""
    if min(len(liked), len(disliked)) < _MIN_OF_EACH_RATING:
        return False
    error = math.sqrt(liked.var() / len(liked) + disliked.var() / len(disliked))
    return bool(liked.mean() - disliked.mean() <= _Z * error + _LEAST_SHARE)


class Blame:
    """Adds up the blame for disliked turns."""

    def __init__(self, counts: RatedCounts, by_scores: bool) -> None:
        self._counts = counts
        self._by_scores = by_scores and not counts.scores_are_idle
        self._totals: defaultdict[Part, float] = defaultdict(float)
        self._examples: defaultdict[Part, dict[tuple[str, str, str | None], float]] = defaultdict(dict)

    def add(self, turn: LoggedTurn, explained: SuspectTurn) -> None:
        example = (explained.text, explained.answer, explained.suggestion)
        for part, share in self._shares(turn, explained).items():
            if share >= _LEAST_SHARE:
                self._totals[part] += share
                examples = self._examples[part]
                examples[example] = examples.get(example, 0) + share
                if len(examples) > _EXAMPLES:
                    del examples[min(reversed(examples), key=examples.__getitem__)]

    def _shares(self, turn: LoggedTurn, explained: SuspectTurn) -> dict[Part, float]:
        cause = explained.confusion.cause
        if explained.confusion.suggested:
            return {({"slots": "slot", "domain": "domain"}.get(cause, "intent"), explained.confusion.logged): 1}
        if not (self._by_scores and turn.scores and min(turn.scores) < 1):
            return {(WHOLE_ANSWER, turn.intent): 1}
        shares: defaultdict[Part, float] = defaultdict(float)
        for part, share in zip(_parts(turn), first_error_probabilities(np.array(turn.scores)).tolist(), strict=True):
            shares[part] += share
        return shares

    def suspects(self) -> list[Suspect]:
        """The most to blame first."""
        suspects = []
        for (kind, name), total in sorted(self._totals.items(), key=lambda item: -item[1]):
            shares = self._examples[kind, name]
            examples = [
                BlamedAnswer(text=text, answer=answer, suggestion=suggestion)
                for text, answer, suggestion in sorted(shares, key=shares.__getitem__, reverse=True)
            ]
            answers = max(self._counts.of_part[kind, name], math.ceil(total - _LEAST_SHARE))
            suspects.append(Suspect(kind=kind, name=name, answers=answers, blame=total, examples=examples))
        return suspects
