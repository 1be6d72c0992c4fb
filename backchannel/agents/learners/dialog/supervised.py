"""Imitation: of labelled turns, and of the logged turns that drew positive feedback."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from backchannel.agents.learners.base import Learner, Step
from backchannel.agents.learners.terms import imitate
from backchannel.agents.learners.trainer import Settings


class SupervisedSettings(Settings):
    hidden: tuple[PositiveInt, ...] = (100, 100)
    positive_weight: PositiveFloat = 1.0
    """Above 1, a missed act costs more than a needless one, so the policy says more."""


class Supervised(Learner[SupervisedSettings]):
    defaults = SupervisedSettings(
        epochs=50, min_steps=600, max_steps=20_000, batch_size=128, learning_rate=3e-3, weight_decay=0.1
    )

    def losses(self, step: Step) -> dict[str, Tensor]:
        observations, actions = step.labelled()
        weight = torch.full((), self.settings.positive_weight, device=step.device)
        return {"labelled": binary_cross_entropy_with_logits(self.policy(observations), actions, pos_weight=weight)}


class Positive(Learner[Settings]):
    def losses(self, step: Step) -> dict[str, Tensor]:
        batch = step.logged()
        return {"positives": imitate(self.policy(batch.observations), batch.actions, batch.feedback)}
