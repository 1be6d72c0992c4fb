"""The chat task's metrics, and how trials of the same goal add up."""

import math

import numpy as np

from backchannel.arrays import Floats
from backchannel.intervals import Interval, ratio, wilson
from backchannel.tasks.chat.causes import CAUSES
from backchannel.tasks.metrics import PERCENT, Metric, Metrics

MAX_TRIALS = 32


def _cost(title: str, format: str, meaning: str) -> Metric:
    return Metric(title, format, highest=math.inf, meaning=meaning, lower_is_better=True)


_SUCCESS = Metric("Success", PERCENT, meaning="The share of dialogs in which the user got all that they came for.")

METRICS = Metrics(
    cases="dialogs",
    shown={
        "success": _SUCCESS,
        **{
            f"pass^{k}": Metric(f"pass^{k}", PERCENT, meaning=f"The chance that {k} of {k} trials of a goal succeed.")
            for k in range(1, MAX_TRIALS + 1)
        },
        "turns": _cost("Turns", ".2f", "How often the agent spoke to the user, in a dialog."),
        "tool_calls": _cost("Tool calls", ".2f", "How many tools it called, in a dialog."),
        "tokens": _cost("Tokens", ",.0f", "How many it read and wrote over all requests of a dialog."),
        "seconds": _cost("Seconds", ".2f", "How long its replies took in a dialog, with any retries."),
    },
    ranked_by=("success",),
    score=_SUCCESS,
    leaderboard_columns=("pass^2", "pass^3", "pass^4", "pass^8", "turns", "tool_calls", "tokens", "seconds"),
    causes=CAUSES,
    prints_wrong_turns=True,
)


def pass_rates(successes: Floats, k: int) -> Floats:
    """For each goal, the share of its sets of k trials that all succeeded (Yao et al. 2024, tau-bench).

    `successes` has a row a goal and a column a trial, with NaN for a broken one. A goal with under k left gives NaN.
    """
    n_played = np.isfinite(successes).sum(axis=1).tolist()
    n_passed = (successes == 1).sum(axis=1).tolist()
    return np.array(
        [
            math.comb(passed, k) / math.comb(played, k) if played >= k else math.nan
            for passed, played in zip(n_passed, n_played, strict=True)
        ]
    )


def rate_over_goals(rates: Floats) -> Interval:
    """Trials of one goal go together, so the goals are the interval's cases."""
    known = rates[np.isfinite(rates)]
    if np.isin(known, (0, 1)).all():
        return wilson(float(known.sum()), len(known))
    return ratio(known, np.ones(len(known)))


def mean_over_dialogs(values: Floats) -> Interval:
    """`values` are laid out like `successes` above."""
    return ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1).astype(float), math.inf)
