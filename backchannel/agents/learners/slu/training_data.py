"""What an SLU learner is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from backchannel.agents.slu.answers import Answers
from backchannel.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from backchannel.agents.learners.slu.base import Learner


@dataclass(frozen=True)
class TrainingData:
    """The labelled utterances, then the logged answers that got feedback.

    A labelled utterance counts as a liked answer whose propensities are 1.
    """

    answers: Answers
    n_labelled: int
    inputs: Tensor
    """The encoder's input for each word that `answers` numbers."""
    spellings: Ints
    """For each such word, a number that it shares with those that are spelled alike."""
    text_hashes: Ints
    """For each answer, of its utterance."""
    feedback: Floats
    """For each answer, 1 if it was liked and otherwise 0."""
    propensities: Floats
    """For each part: the probability that it was drawn with or, in an answer that wasn't sampled, the model's score."""
    right_parts: Bools | None
    """Whether each part equals its label. Only the oracle is given this."""
    seed: int
    device: torch.device
    fit: Callable[["Learner[Any]", str], None]
    """Trains an auxiliary model, such as a feedback estimator, under a name."""
    n_names: int = 0
    """The last of the labelled utterances may be the names of their intents."""

    @property
    def logged_rows(self) -> Ints:
        return np.arange(self.n_labelled, len(self.answers))

    def select(self, rows: Ints) -> "TrainingData":
        """`rows` is in rising order."""
        parts = self.answers.flat_part_indices(rows)
        return replace(
            self,
            answers=self.answers.select(rows),
            n_labelled=int((rows < self.n_labelled).sum()),
            text_hashes=self.text_hashes[rows],
            feedback=self.feedback[rows],
            propensities=self.propensities[parts],
            right_parts=None if self.right_parts is None else self.right_parts[parts],
        )

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def batch(self, answers: Answers, rows: Ints) -> tuple[Tensor, Tensor]:
        """The encoder's input and the parts of rows of one length."""
        words = nn.functional.embedding(torch.from_numpy(answers.words_of(rows)), self.inputs.flatten(1))
        return words.unflatten(2, self.inputs.shape[1:]).to(self.device), self.tensor(answers.parts_of(rows))
