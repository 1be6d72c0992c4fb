"""What an SLU learner is given, and what it must provide."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import Tensor

from backchannel.agents.learners import trainer as loop
from backchannel.agents.learners.slu.augmentation import swap_values
from backchannel.agents.learners.trainer import ParameterGroup, Settings, Trainable
from backchannel.agents.slu.answers import Answers, ranges
from backchannel.agents.slu.network import Scores, SluNetwork
from backchannel.data.utterances import MAX_WORDS
from backchannel.simulator.state import Array

Share = Annotated[float, Field(ge=0, le=1)]

_SWAPPED_SLOTS = 0.7
_MOST_MADE_UP = 100_000


class SluSettings(Settings):
    augmentation: Annotated[float, Field(ge=0, le=0.95)] = 0.0
    """The share of the right answers in a batch that are made up, by swapping slot values. The run grows by as much."""
    head_rate: PositiveFloat = 1.0
    """The learning rate of all that isn't a pretrained transformer, as a multiple of `learning_rate`."""
    domain_rate: PositiveFloat = 1.0
    """That of the domain classifier's encoder, where it has its own."""
    unfreezing: Share = 0.0
    """The share of the run over which a transformer's layers start to learn, from the top down."""


@dataclass(frozen=True)
class Material:
    """All that an offline learner gets, besides its starting agent. Labelled utterances come first in `answers`."""

    answers: Answers
    n_labelled: int
    pieces: Array
    """A row for each distinct word."""
    feedback: Array
    """1 or 0 for each answer. Those without any are left out."""
    propensities: Array
    """For each part: the chance that it was drawn with or, in an answer that wasn't sampled, the model's score."""
    right_parts: Array | None
    """Whether each part equals its label. Only the oracle is given this."""
    seed: int
    device: torch.device
    fit: Callable[["Learner[Any]", str], None]
    """Trains a helper, such as a feedback estimator, under a name."""

    @property
    def logged_rows(self) -> Array:
        return np.arange(self.n_labelled, len(self.answers))

    def select(self, rows: NDArray[np.int64]) -> "Material":
        """`rows` is in rising order."""
        places = ranges(self.answers.part_starts[rows], self.answers.lengths[rows] + 2)
        return replace(
            self,
            answers=self.answers.select(rows),
            n_labelled=int((rows < self.n_labelled).sum()),
            feedback=self.feedback[rows],
            propensities=self.propensities[places],
            right_parts=None if self.right_parts is None else self.right_parts[places],
        )

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def read(self, answers: Answers, rows: Array) -> tuple[Tensor, Tensor]:
        """The words and the parts of rows of one length."""
        return self.tensor(self.pieces[answers.words_of(rows)]), self.tensor(answers.parts[answers.part_places(rows)])


S = TypeVar("S", bound=SluSettings)


class Learner(Trainable[S]):
    """A loss over `self.network`."""

    defaults: ClassVar[Settings] = SluSettings(
        epochs=10, min_steps=200, max_steps=1200, batch_size=96, learning_rate=6e-3, weight_decay=0.15
    )
    max_gradient_norm = 2.0
    warm_up = 0.05
    needs_labels: ClassVar[bool] = False

    def __init__(self, network: SluNetwork, settings: S, material: Material) -> None:
        super().__init__(settings)
        self.network, self.material = network, material

    @property
    def n_steps(self) -> int:
        return round(loop.count_steps(self.settings, len(self.material.answers)) / (1 - self.settings.augmentation))

    def read_scores(self, answers: Answers, rows: Array) -> tuple[Scores, Tensor]:
        words, parts = self.material.read(answers, rows)
        return self.network(words, parts[:, 0]), parts

    def make_up(
        self, known: Answers, weights: Array | None = None, n_sources: int | None = None, stage: int = 0
    ) -> Answers:
        """As many utterances as make the share `augmentation` of them and `known` together."""
        share, generator = self.settings.augmentation, np.random.default_rng([self.material.seed, stage, 0])
        count = min(round(len(known) * share / (1 - share)), max(_MOST_MADE_UP, len(known)))
        templates = generator.choice(len(known), count, p=None if weights is None else weights / weights.sum())
        made_up = swap_values(known, self.network.labels, templates, n_sources or len(known), _SWAPPED_SLOTS, generator)
        return made_up.select(np.flatnonzero(made_up.lengths <= min(2 * known.lengths.max(), MAX_WORDS)))

    def parameter_groups(self) -> list[ParameterGroup]:
        settings, encoders = self.settings, list[Any](self.network.encoders)
        groups: list[tuple[Any, float, float]] = []
        for encoder in encoders:
            share = settings.domain_rate if encoder is encoders[0] and len(encoders) > 1 else 1.0
            modules = encoder.pretrained_parts()
            groups += [(part, share, settings.unfreezing * depth / len(modules)) for depth, part in enumerate(modules)]
        groups.append((self, settings.head_rate, 0.0))
        left = {parameter for parameter in self.parameters() if parameter.requires_grad}
        chosen = []
        for module, share, frozen_until in groups:
            own = [parameter for parameter in module.parameters() if parameter in left]
            left -= set(own)
            chosen += [ParameterGroup(own, share, frozen_until)] * bool(own)
        return chosen
