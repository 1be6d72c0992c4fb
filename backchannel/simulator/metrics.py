"""A dialog's metrics and reward, from its verdict."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from backchannel.simulator.state import ABSENT, CAUSES, MAX_TURNS, OK, Verdicts

Numbers = NDArray[Any]
Turns = TypeVar("Turns", int, Numbers)

SUCCESS_REWARD = 40


def share(part: Numbers, whole: Numbers, otherwise: Numbers | float) -> Numbers:
    return np.where(whole > 0, part / np.maximum(whole, 1), otherwise)


def inform_fractions(verdicts: Verdicts) -> dict[str, tuple[Numbers, Numbers]]:
    """Each Inform score as a numerator and a denominator."""
    right, extra, missed = verdicts["true_positives"], verdicts["false_positives"], verdicts["false_negatives"]
    return {
        "inform_precision": (right, right + extra),
        "inform_recall": (right, right + missed),
        "inform_f1": (2 * right, 2 * right + extra + missed),
    }


def dialog_metrics(verdicts: Verdicts, scoring: str) -> dict[str, Numbers]:
    """One value a dialog for each metric; NaN where the scoring leaves it undefined."""
    fractions = inform_fractions(verdicts)
    has_requests = fractions["inform_recall"][1] > 0
    without_requests = verdicts["false_positives"] == 0 if scoring == "strict" else np.nan
    return {
        "success": np.where(verdicts["cause"] == ABSENT, np.nan, verdicts["cause"] == OK),
        "complete": verdicts["complete"].astype(float),
        "match": share(verdicts["match_sum"], verdicts["n_bookings"], np.nan),
        **{name: np.where(has_requests, share(*pair, 0), without_requests) for name, pair in fractions.items()},
        "turns": verdicts["turns"].astype(float),
    }


def plain_metrics(verdicts: Verdicts, scoring: str) -> list[dict[str, bool | int | float | None]]:
    """Each dialog's metrics and Inform counts, as values that JSON can hold."""
    counts = {f"inform_{short}": verdicts[name] for short, name in _COUNTS.items()}
    columns = {**dialog_metrics(verdicts, scoring), **counts}
    plain = [
        [None if value != value else _TYPES.get(name, float)(value) for value in column.tolist()]
        for name, column in columns.items()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


_COUNTS = {"tp": "true_positives", "fp": "false_positives", "fn": "false_negatives"}
_TYPES: dict[str, type] = {"success": bool, "complete": bool, "turns": int, **{f"inform_{n}": int for n in _COUNTS}}


def describe_cause(cause: int) -> str:
    return {OK: "success", ABSENT: "not judged"}.get(cause, CAUSES[cause].replace("_", " "))


def failure_bonus(turns: Turns) -> Turns:
    """A failure pays for the turns that it didn't use, so quitting never gains."""
    return turns - MAX_TURNS


def final_bonus(verdicts: Verdicts) -> Numbers:
    """Paid once, on top of -1 a turn."""
    return np.where(verdicts["cause"] == OK, SUCCESS_REWARD, failure_bonus(verdicts["turns"]))
