"""Which domains, intents and slots take the blame for an SLU log's negative feedback."""

import heapq
from collections import Counter, defaultdict
from typing import Literal

import numpy as np
from pydantic import BaseModel

from backchannel.agents.loading import AgentLike, load_slu_agent
from backchannel.data.utterances import Utterance
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.files import PathLike
from backchannel.protocols import tag_checked
from backchannel.simulator.follow_ups import describe_answer
from backchannel.simulator.state import Array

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


def first_fault_chances(propensities: Array) -> Array:
    """Given that an answer is wrong, the chance that each part is its first wrong one."""
    held = np.minimum(propensities.astype(float), 1 - 1e-6)
    chances = (1 - held) * np.cumprod(np.concatenate([[1], held[:-1]]))
    return chances / chances.sum()


def _parts(answer: Utterance) -> list[Part]:
    return [
        ("domain", answer.domain),
        ("intent", answer.intent),
        *(("slot", tag[2:] or NO_SLOT) for tag in answer.tags),
    ]


def report(log: Log | PathLike, agent: AgentLike | None = None) -> Report:
    """Blame follows the logged propensities or, where a better `agent` answers otherwise, its first correction."""
    log = open_log(log, "slu")
    rated = read_rated(log)
    answers = rated.answers()
    ends, negatives = np.cumsum([len(a.words) + 2 for a in answers]), np.flatnonzero(rated.feedback == 0).tolist()
    wrong = [answers[row] for row in negatives]
    better = wrong if agent is None else tag_checked(load_slu_agent(agent), [answer.words for answer in wrong])
    shares: defaultdict[Part, Counter[tuple[Utterance, Utterance]]] = defaultdict(Counter)
    for row, answer, other in zip(negatives, wrong, better, strict=True):
        differs = np.not_equal(answer.label, other.label)
        propensities = 1 - differs if differs.any() else rated.propensities[ends[row] - len(differs) : ends[row]]
        for part, share in zip(_parts(answer), first_fault_chances(propensities).tolist(), strict=True):
            if share >= 1e-4:
                shares[part][answer, other] += share
    counts = Counter(part for answer in answers for part in set(_parts(answer)))
    suspects = [
        Suspect(
            kind=kind,
            name=name,
            answers=counts[kind, name],
            blame=own.total(),
            examples=[
                BlamedAnswer(text=a.text, answer=describe_answer(a), suggestion=None if a == b else describe_answer(b))
                for a, b in heapq.nlargest(_EXAMPLES, own, key=own.__getitem__)
            ],
        )
        for (kind, name), own in shares.items()
    ]
    suspects.sort(key=lambda suspect: -suspect.blame)
    return Report(log=str(log.path), answers=len(answers), negatives=len(negatives), suspects=suspects)
