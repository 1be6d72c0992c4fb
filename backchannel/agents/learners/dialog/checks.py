"""Whether a log gives the default learner grounds to change a policy."""

import math

import numpy as np

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.learners.dialog.hazard import HazardModel
from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.protocols import Agent

_HELD_OUT_EVERY = 8
_MIN_HELD_OUT_DIALOGS = 30
_MAX_HELD_OUT_TURNS = 8000
_STANDARD_ERRORS = 3.0
_MIN_QUALITY_GAIN = 0.08
"""The model errs, and so does the policy that imitates it. A smaller gain in mean quality might not pay for that."""


def split(log: LoggedTurns, holds_out: bool) -> tuple[Ints, Ints]:
    """The rated rows to learn from, and those of the held-out dialogs."""
    rated = np.flatnonzero(~np.isnan(log.feedback))
    if not holds_out:
        return rated, rated[:0]
    _, dialogs = np.unique(log.episodes[rated], return_inverse=True)
    # A large log gives up a smaller share of its dialogs, but still from its first day to its last.
    every = max(_HELD_OUT_EVERY, len(rated) // _MAX_HELD_OUT_TURNS)
    is_held_out = dialogs % every == every - 1
    return rated[~is_held_out], rated[is_held_out]


def find_obstacle(start: Checkpoint, log: LoggedTurns, is_replay: bool, is_stall: Bools, held_out: Ints) -> str | None:
    """What shows before any training that the start should be kept."""
    if not ((log.feedback == 1).any() and (log.feedback == 0).any()):
        return "the feedback is all one way"
    if is_replay and start.card.learner != "supervised":
        return "matching people's answers again would undo what it has learned from feedback"
    if len(np.unique(log.episodes[held_out])) < _MIN_HELD_OUT_DIALOGS:
        return "the log is too small to check a result on"
    rated = np.flatnonzero(~np.isnan(log.feedback))
    if _goes_with_feedback(is_stall[rated].astype(np.float32), log, rated):
        return "turns that get nowhere are liked more than the others, so the feedback looks reversed"
    return None


def predicts_feedback(model: HazardModel, log: LoggedTurns, held_out: Ints) -> bool:
    return _goes_with_feedback(model.qualities(log.observations(held_out), log.actions(held_out)), log, held_out)


def gains_enough(model: HazardModel, observations: Bits, start: Agent, candidate: Agent) -> bool:
    before = model.qualities(observations, start.act(observations))
    after = model.qualities(observations, candidate.act(observations))
    return bool((after - before).mean() >= _MIN_QUALITY_GAIN)


def _goes_with_feedback(values: Floats, log: LoggedTurns, rows: Ints) -> bool:
    """Whether their covariance is positive beyond chance. The turns of one dialog aren't independent."""
    feedback = log.feedback[rows]
    _, dialogs = np.unique(log.episodes[rows], return_inverse=True)
    agreements = np.bincount(dialogs, (values - values.mean()) * (feedback - feedback.mean()))
    standard_error = agreements.std(ddof=1) / math.sqrt(len(agreements))
    return bool(agreements.mean() > _STANDARD_ERRORS * standard_error)
