"""Running a detector over dialogs in words."""

import itertools
from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from backchannel.feedback.detectors.conversations import read_conversations
from backchannel.feedback.detectors.loading import load_detector
from backchannel.files import PathLike
from backchannel.protocols import Detector, Exchange, detect, require_supplied
from backchannel.simulator import streams

_TURNS_AT_ONCE = 1024


class DetectedFeedback(TypedDict):
    dialog: str
    turn: int
    response: str
    reply: str
    feedback: int | None


def detect_feedback(conversations: PathLike, detector: Detector | str = "text") -> Iterator[DetectedFeedback]:
    """Feedback for each system turn that a user replied to. `turn` is the number of that reply in its dialog."""
    replies = (turn for turn in read_conversations(conversations) if turn.is_reply)
    loaded = load_detector(detector)
    require_supplied(loaded, ("text",), "a transcript")
    root_key = streams.root_key(0, streams.LOGGING)
    n_done = 0
    while block := list(itertools.islice(replies, _TURNS_AT_ONCE)):
        keys = streams.episode_keys(root_key, n_done + np.arange(len(block)))
        feedback = detect(loaded, Exchange(keys, text=[turn.wording for turn in block]))
        for turn, value in zip(block, feedback.tolist(), strict=True):
            yield DetectedFeedback(
                dialog=turn.dialog,
                turn=turn.number,
                response=turn.wording.response,
                reply=turn.wording.reply,
                feedback=None if np.isnan(value) else int(value),
            )
        n_done += len(block)
