"""Which domains, intents and slots take the blame for an SLU log's negative feedback."""

import heapq
from collections import Counter, defaultdict
from typing import Literal

import numpy as np
from pydantic import BaseModel

from backchannel.agents.loading import AgentLike, load_slu_agent
from backchannel.arrays import Floats
from backchannel.data.utterances import Utterance
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.files import PathLike
from backchannel.protocols import tag_checked
from backchannel.simulator.follow_ups import describe_answer

NO_SLOT = "(words left without a slot)"
_EXAMPLES = 3

Part = tuple[str, str]


class BlamedAnswer(BaseModel):
    text: str
    answer: str
    suggestion: str | None


class Suspect(BaseModel):
    kind: str
    """domain, intent or slot"""
    name: str
    answers: int
    """How many answers with feedback had it."""
    blame: float
    """How many negative answers it is expected to have caused."""
    examples: list[BlamedAnswer]


class Report(BaseModel):
    format_version: Literal[1] = 1
    log: str
    answers: int
    negatives: int
    suspects: list[Suspect]
    """The most to blame first."""


def first_error_probabilities(propensities: Floats) -> Floats:
    """Given that an answer is wrong, the probability that each part is its first wrong one."""
    right = np.minimum(propensities.astype(float), 1 - 1e-6)
    all_earlier_right = np.cumprod(np.concatenate([[1], right[:-1]]))
    first_wrong = (1 - right) * all_earlier_right
    return first_wrong / first_wrong.sum()


def _parts(answer: Utterance) -> list[Part]:
    return [
        ("domain", answer.domain),
        ("intent", answer.intent),
        *(("slot", tag[2:] or NO_SLOT) for tag in answer.tags),
    ]


def _example(answer: Utterance, better: Utterance) -> BlamedAnswer:
    suggestion = None if better == answer else describe_answer(better)
    return BlamedAnswer(text=answer.text, answer=describe_answer(answer), suggestion=suggestion)


def report(log: Log | PathLike, agent: AgentLike | None = None) -> Report:
    """Blame follows the logged propensities or, where a better `agent` answers otherwise, its first correction."""
    log = open_log(log, "slu")
    rated = read_rated(log)
    answers = rated.answers()
    ends = np.cumsum([len(answer.label) for answer in answers])
    negatives = np.flatnonzero(rated.feedback == 0).tolist()
    wrong = [answers[row] for row in negatives]
    better = wrong if agent is None else tag_checked(load_slu_agent(agent), [answer.words for answer in wrong])
    shares: defaultdict[Part, Counter[tuple[Utterance, Utterance]]] = defaultdict(Counter)
    for row, answer, other in zip(negatives, wrong, better, strict=True):
        differs = np.not_equal(answer.label, other.label)
        propensities = 1 - differs if differs.any() else rated.propensities[ends[row] - len(differs) : ends[row]]
        for part, share in zip(_parts(answer), first_error_probabilities(propensities).tolist(), strict=True):
            if share >= 1e-4:
                shares[part][answer, other] += share
    counts = Counter(part for answer in answers for part in set(_parts(answer)))
    suspects = [
        Suspect(
            kind=kind,
            name=name,
            answers=counts[kind, name],
            blame=own.total(),
            examples=[_example(*pair) for pair in heapq.nlargest(_EXAMPLES, own, key=own.__getitem__)],
        )
        for (kind, name), own in shares.items()
    ]
    suspects.sort(key=lambda suspect: -suspect.blame)
    return Report(log=str(log.path), answers=len(answers), negatives=len(negatives), suspects=suspects)
