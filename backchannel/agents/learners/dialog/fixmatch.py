"""FixMatch (Sohn et al. 2020) for sets of acts, with mix-up as its augmentation. It ignores the feedback.

loss = cross-entropy on labelled turns + pseudo_weight * cross-entropy on the log's confident pseudo-labels
"""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from backchannel.agents.learners.base import Learner, Step
from backchannel.agents.learners.terms import cross_entropies, masked_mean, mix_up
from backchannel.agents.learners.trainer import Settings


class FixMatchSettings(Settings):
    weak_alpha: PositiveFloat = 0.05
    strong_alpha: PositiveFloat = 0.5
    """Mix-up draws its shares from Beta(alpha, alpha), so a larger alpha mixes more."""
    threshold: Annotated[float, Field(ge=0.5, le=1)] = 0.95
    """A probability above this, or below 1 minus this, becomes a pseudo-label."""
    pseudo_weight: NonNegativeFloat = 1.0


def pseudo_label_loss(strong_logits: Tensor, weak_scores: Tensor, confident: Tensor) -> Tensor:
    pseudo_labels = (weak_scores > 0.5).float()
    return masked_mean(cross_entropies(strong_logits, pseudo_labels), confident)


def is_confident(scores: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    return (scores < low) | (scores > high)


class FixMatch(Learner[FixMatchSettings]):
    defaults = FixMatchSettings()

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings = self.settings
        labelled, actions = step.labelled()
        unlabelled = step.logged().observations

        with torch.no_grad():
            weak_scores = self.policy(mix_up(unlabelled, settings.weak_alpha, step)).sigmoid()
        confident = is_confident(weak_scores, 1 - settings.threshold, settings.threshold)
        strong_logits = self.policy(mix_up(unlabelled, settings.strong_alpha, step))
        labelled_logits = self.policy(mix_up(labelled, settings.weak_alpha, step))
        return {
            "labelled": cross_entropies(labelled_logits, actions).mean(),
            "pseudo_labels": settings.pseudo_weight * pseudo_label_loss(strong_logits, weak_scores, confident),
        }
