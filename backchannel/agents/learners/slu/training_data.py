"""What an SLU learner is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from backchannel.agents.learners.slu.signals import Signal
from backchannel.agents.slu.answers import Answers
from backchannel.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from backchannel.agents.learners.slu.base import Learner


@dataclass(frozen=True)
class TrainingData:
    """The labelled utterances, then the logged answers. Only a learner that asks for them gets the unrated ones.

    A labelled utterance counts as a liked answer whose propensities are 1.
    """

    answers: Answers
    n_labelled: int
    n_names: int
    """The last of the labelled utterances may be the names of their intents."""
    inputs: Tensor
    """The encoder's input for each word that `answers` numbers."""
    spellings: Ints
    """For each such word, a number that it shares with those that are spelled alike."""
    text_hashes: Ints
    """For each answer, of its utterance."""
    feedback: Floats
    """For each answer: 1 if it was liked, 0 if it was disliked, and NaN if it is unrated and only a placeholder."""
    signals: list[Signal]
    signal_of_answer: Ints
    """A position in `signals`. Labels and unrated answers have `UNRATED`."""
    slots_known: Bools
    """For each answer, whether it says anything of the slots."""
    next_utterances: Ints
    """For each answer, what the user said next, as in `Answers.utterances`; or -1."""
    propensities: Floats
    """For each part: the probability that it was drawn with or, in an answer that wasn't sampled, the model's score."""
    right_parts: Bools | None
    """Whether each part equals its label. Only the oracle is given this."""
    seed: int
    device: torch.device
    fit: Callable[["Learner[Any]", str], None]
    """Trains an auxiliary model, such as a feedback estimator, under a name."""
    start_temperature: float = 1.0
    start_log_probabilities: Floats | None = None
    """For each answer, under the starting model. Only the default learner is given these."""

    @property
    def logged_rows(self) -> Ints:
        return np.arange(self.n_labelled, len(self.answers))

    @property
    def unlabelled_rows(self) -> Ints:
        """The logged answers to utterances that have no label."""
        return np.flatnonzero(~np.isin(self.text_hashes, self.text_hashes[: self.n_labelled]))

    def select(self, rows: Ints) -> "TrainingData":
        """`rows` is in rising order, and has all the labelled ones."""
        parts = self.answers.flat_part_indices(rows)
        start_scores = self.start_log_probabilities
        return replace(
            self,
            answers=self.answers.select(rows),
            text_hashes=self.text_hashes[rows],
            feedback=self.feedback[rows],
            signal_of_answer=self.signal_of_answer[rows],
            slots_known=self.slots_known[rows],
            next_utterances=self.next_utterances[rows],
            propensities=self.propensities[parts],
            right_parts=None if self.right_parts is None else self.right_parts[parts],
            start_log_probabilities=None if start_scores is None else start_scores[rows],
        )

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def batch(self, answers: Answers, rows: Ints) -> tuple[Tensor, Tensor]:
        """The encoder's input and the parts of rows of one length."""
        words = nn.functional.embedding(torch.from_numpy(answers.words_of(rows)), self.inputs.flatten(1))
        return words.unflatten(2, self.inputs.shape[1:]).to(self.device), self.tensor(answers.parts_of(rows))
