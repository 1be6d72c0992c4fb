"""Running a detector over dialogs in words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from backchannel.arrays import Floats
from backchannel.feedback.detectors.conversations import read_conversations
from backchannel.feedback.detectors.loading import load_detector
from backchannel.files import PathLike
from backchannel.plugins import detector_name
from backchannel.protocols import Detector, Exchange, Wording, detect_with_probabilities, require_supplied
from backchannel.simulator import streams

_TURNS_AT_ONCE = 1024


class DetectedFeedback(TypedDict):
    dialog: str
    turn: int
    response: str
    reply: str
    feedback: int | None
    probability: float | None
    """That the system's turn was good, if the detector gives one."""


class WordsDetector:
    """A detector that goes through one transcript."""

    def __init__(self, detector: Detector | str) -> None:
        self._detector = load_detector(detector)
        require_supplied(self._detector, ("text",), "a transcript")
        self.name = detector_name(self._detector)
        self._root_key = streams.root_key(0, streams.LOGGING)
        self._n_done = 0

    def detect(self, wordings: Sequence[Wording]) -> tuple[Floats, Floats]:
        """The feedback of the next turns, and the probability that each was good. Either may be NaN."""
        feedback = np.empty(len(wordings), np.float32)
        probabilities = np.empty(len(wordings), np.float32)
        for first in range(0, len(wordings), _TURNS_AT_ONCE):
            block = slice(first, first + _TURNS_AT_ONCE)
            texts = list(wordings[block])
            keys = streams.episode_keys(self._root_key, self._n_done + np.arange(len(texts)))
            feedback[block], probabilities[block] = detect_with_probabilities(
                self._detector, Exchange(keys, text=texts)
            )
            self._n_done += len(texts)
        return feedback, probabilities


def detect_feedback(conversations: PathLike, detector: Detector | str = "text") -> Iterator[DetectedFeedback]:
    """Rate each system turn of a transcript that a user replied to. `conversations` is a file that `import_log` reads.

    Yields a dict for each, with `dialog`, `turn` (the number of the reply), `response`, `reply`, `feedback` (1, 0 or
    None) and the `probability` that the turn was good.
    """
    replies = (turn for turn in read_conversations(conversations) if turn.is_reply)
    loaded = WordsDetector(detector)
    while block := list(itertools.islice(replies, _TURNS_AT_ONCE)):
        feedback, probabilities = loaded.detect([turn.wording for turn in block])
        for turn, value, probability in zip(block, feedback.tolist(), probabilities.tolist(), strict=True):
            yield DetectedFeedback(
                dialog=turn.dialog,
                turn=turn.number,
                response=turn.wording.response,
                reply=turn.wording.reply,
                feedback=None if np.isnan(value) else int(value),
                probability=None if np.isnan(probability) else round(probability, 4),
            )
