"""What every SLU learner shares: settings, augmentation and learning rates."""

from typing import Annotated, ClassVar, TypeVar

import numpy as np
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from backchannel.agents.learners import trainer
from backchannel.agents.learners.slu.augmentation import swap_values
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import ParameterGroup, Settings, Trainable
from backchannel.agents.slu.answers import Answers
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Floats, Ints
from backchannel.data.utterances import MAX_WORDS

Share = Annotated[float, Field(ge=0, le=1)]

_SWAP_PROBABILITY = 0.7
_MAX_AUGMENTED = 100_000


class SluSettings(Settings):
    augmentation: Annotated[float, Field(ge=0, le=0.95)] = 0.0
    """The share of the right answers in a batch that are made up, by swapping slot values."""
    head_rate: PositiveFloat = 1.0
    """The learning rate of all that isn't a pretrained transformer, as a multiple of `learning_rate`."""
    domain_rate: PositiveFloat = 1.0
    """The same multiple for the domain classifier's transformer, where it has its own."""
    unfreezing: Share = 0.0
    """The share of the run over which a transformer's layers start to learn, from the top down."""


def rarities(intents: Ints) -> Floats:
    """How much more often each row is drawn, so that an intent is learned however few rows it has."""
    counts = np.bincount(intents)[intents]
    rarities: Floats = np.sqrt(np.median(counts) / counts).clip(min=1)
    return rarities


S = TypeVar("S", bound=SluSettings)


class Learner(Trainable[S]):
    """A loss over `self.network`. A subclass defines `losses`."""

    defaults: ClassVar[Settings] = SluSettings(
        epochs=30, min_steps=600, max_steps=3600, batch_size=96, learning_rate=6e-3, weight_decay=0.15
    )
    max_gradient_norm = 2.0
    warm_up = 0.05
    needs_labels: ClassVar[bool] = False
    uses_unrated: ClassVar[bool] = False

    def __init__(self, network: SluNetwork, settings: S, data: TrainingData) -> None:
        super().__init__(settings)
        self.network = network
        self.data = data

    @property
    def augmentation(self) -> float:
        return self.settings.augmentation if self.network.labels.has_slots else 0.0

    @property
    def n_steps(self) -> int:
        return trainer.count_steps(self.settings, len(self.data.answers))

    def log_probabilities(self, answers: Answers, rows: Ints) -> Tensor:
        """log π(y | x) for each part y of the answers in `rows`, which have one length."""
        words, parts = self.data.batch(answers, rows)
        return self.network.log_probabilities(self.network(words, parts[:, 0]), parts)

    def known_answers(self) -> Answers:
        """Those whose intents are taken to be right."""
        return self.data.answers.select(np.flatnonzero(self.data.feedback == 1))

    def augment(self, right: Answers, stage: int = 0) -> Answers:
        """Made-up utterances, as many as make the share `augmentation` of them and `right` together."""
        share = self.augmentation
        count = min(round(len(right) * share / (1 - share)), max(_MAX_AUGMENTED, len(right)))
        return self.make_up(right, count, np.ones(len(right)), len(right), stage)

    def make_up(self, right: Answers, count: int, weights: Floats, n_sources: int, stage: int) -> Answers:
        """Rows serve as templates in proportion to `weights`. Slot values come from the first `n_sources` rows."""
        generator = np.random.default_rng([self.data.seed, stage, 0])
        templates = generator.choice(len(right), count, p=weights / weights.sum())
        augmented = swap_values(
            right, self.data.spellings, self.network.labels, templates, n_sources, _SWAP_PROBABILITY, generator
        )
        max_length = min(2 * right.lengths.max(), MAX_WORDS)
        return augmented.select(np.flatnonzero(augmented.lengths <= max_length))

    def parameter_groups(self) -> list[ParameterGroup]:
        """A group for each pretrained layer, then one for all else."""
        groups: list[ParameterGroup] = []
        ungrouped = {parameter for parameter in self.parameters() if parameter.requires_grad}

        def add_group(module: nn.Module, rate_share: float, frozen_until: float) -> None:
            parameters = [parameter for parameter in module.parameters() if parameter in ungrouped]
            ungrouped.difference_update(parameters)
            if parameters:
                groups.append(ParameterGroup(parameters, rate_share, frozen_until))

        encoders = self.network.encoder_list
        for encoder in encoders:
            serves_only_domains = encoder is encoders[0] and len(encoders) > 1
            rate_share = self.settings.domain_rate if serves_only_domains else 1.0
            layers = encoder.pretrained_parts()
            for depth, layer in enumerate(layers):
                add_group(layer, rate_share, frozen_until=self.settings.unfreezing * depth / len(layers))
        add_group(self, self.settings.head_rate, frozen_until=0.0)
        return groups
