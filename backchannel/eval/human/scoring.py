"""What judges' answers say about two agents."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import special

from backchannel.errors import InputError
from backchannel.eval.human.answers import Answer, read_answers
from backchannel.eval.human.judges import answer_sheets
from backchannel.eval.human.key import Key
from backchannel.eval.human.sources import find_sources
from backchannel.files import PathLike
from backchannel.intervals import Interval, ratio, wilson

OUTCOMES = ("win", "lose", "tie")


class FileUse(BaseModel):
    """What became of a file's answers."""

    path: str
    counted: int
    repeated: int
    """Copies of answers that are counted, or answers that the judge later changed."""
    rejected: int
    """On the crowd platform."""


class Judgement(BaseModel):
    """Wins are those of the first agent."""

    format_version: Literal[1] = 1
    agents: tuple[str, str]
    goals: int
    judges: int
    answers: int
    counts: dict[str, int]
    """How many answers are wins, losses and ties."""
    shares: dict[str, Interval]
    p_value: float
    """Of a two-sided sign test over goals, each of which goes to the side that more judges chose."""
    agreement: float | None
    """The share of pairs of answers to one goal that are the same; null if no goal has two."""
    alpha: float | None
    """Krippendorff's alpha: 1 is full agreement, and 0 that of chance."""
    key_file: str
    files: list[FileUse]
    unread_files: list[str]
    """Those in a given folder that weren't taken for answers."""


def agreement(counts: NDArray[np.float64]) -> tuple[float | None, float | None]:
    """The share of agreeing pairs, and Krippendorff's alpha, from how many judges chose each option of each goal."""
    counts = counts[counts.sum(axis=1) > 1]
    if not len(counts):
        return None, None
    n_judges = counts.sum(axis=1)
    n_answers = n_judges.sum()
    totals = counts.sum(axis=0)
    agreeing_pairs = (counts * (counts - 1)).sum(axis=1)
    all_pairs = n_judges * (n_judges - 1)
    share = float(agreeing_pairs.sum() / all_pairs.sum())
    observed_disagreement = 1 - (agreeing_pairs / (n_judges - 1)).sum() / n_answers
    expected_disagreement = 1 - (totals * (totals - 1)).sum() / (n_answers * (n_answers - 1))
    if not expected_disagreement:
        return share, None
    return share, float(1 - observed_disagreement / expected_disagreement)


def _outcome(answer: Answer, key: Key) -> str:
    if answer.choice == "tie":
        return "tie"
    return "win" if answer.choice == key.first_agent_sides[answer.item] else "lose"


def _count_outcomes(answers: list[Answer], key: Key) -> NDArray[np.float64]:
    """A row for each goal that has answers, and a column for each of the `OUTCOMES`."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        counts[answer.item][_outcome(answer, key)] += 1
    return np.array([[counts[item][outcome] for outcome in OUTCOMES] for item in sorted(counts)], np.float64)


def _shares(counts: NDArray[np.float64]) -> dict[str, Interval]:
    """The intervals are over goals, since several judges' answers to one goal aren't independent."""
    n_judges = counts.sum(axis=1)
    by_outcome = zip(OUTCOMES, counts.T, strict=True)
    if n_judges.max() == 1:
        return {outcome: wilson(column.sum(), len(counts)) for outcome, column in by_outcome}
    return {outcome: ratio(column, n_judges) for outcome, column in by_outcome}


def _sign_test(counts: NDArray[np.float64]) -> float:
    votes_for, votes_against, _ = counts.T
    wins = (votes_for > votes_against).sum()
    losses = (votes_for < votes_against).sum()
    if not wins + losses:
        return 1.0
    one_sided = special.bdtr(min(wins, losses), wins + losses, 0.5)
    return min(2 * float(one_sided), 1.0)


def human_score(files: Iterable[PathLike], key: PathLike | None = None) -> Judgement:
    """Count what judges chose in a study that `human_export` wrote.

    `files` are the answers that the page saved, and filled-in crowd tables. The study's `key` may be among them, or lie
    beside them. Returns an object with the first agent's wins, losses and ties in `counts` and `shares`, a `p_value`,
    and the judges' `agreement`.
    """
    sources = find_sources(files, key)
    read = [read_answers(path, sources.key) for path in sources.answer_files]
    sheets = answer_sheets([answer for file in read for answer in file.answers])
    answers = [answer for sheet in sheets for answer in sheet.values()]
    if not answers:
        if any(file.n_rejected for file in read):
            raise InputError("Every assignment in the files was rejected, so there is nothing to score.")
        raise InputError("The files hold no answers. Fill in the column `choice` with left, right or tie.")
    counted = Counter(answer.file for answer in answers)
    uses = [
        FileUse(
            path=str(file.path),
            counted=counted[file.path],
            repeated=len(file.answers) - counted[file.path],
            rejected=file.n_rejected,
        )
        for file in read
    ]
    counts = _count_outcomes(answers, sources.key)
    agreeing, alpha = agreement(counts)
    return Judgement(
        agents=sources.key.agents,
        goals=len(counts),
        judges=len(sheets),
        answers=len(answers),
        counts=dict(zip(OUTCOMES, counts.sum(axis=0).astype(int).tolist(), strict=True)),
        shares=_shares(counts),
        p_value=_sign_test(counts),
        agreement=agreeing,
        alpha=alpha,
        key_file=str(sources.key_file),
        files=uses,
        unread_files=[str(path) for path in sources.unread_files],
    )
