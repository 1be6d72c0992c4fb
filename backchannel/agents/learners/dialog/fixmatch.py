"""FixMatch (Sohn et al. 2020) for sets of acts, with mix-up as its augmentation. It ignores the feedback."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from backchannel.agents.learners.base import Learner, Step
from backchannel.agents.learners.terms import act_errors, masked_mean, mix_up
from backchannel.agents.learners.trainer import Settings


class FixMatchSettings(Settings):
    weak_alpha: PositiveFloat = 0.05
    strong_alpha: PositiveFloat = 0.5
    threshold: Annotated[float, Field(ge=0.5, le=1)] = 0.95
    pseudo_weight: NonNegativeFloat = 1.0


def pseudo_label_loss(strong_logits: Tensor, weak_scores: Tensor, confident: Tensor) -> Tensor:
    return masked_mean(act_errors(strong_logits, (weak_scores > 0.5).float()), confident)


def is_confident(scores: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    return (scores < low) | (scores > high)


class FixMatch(Learner[FixMatchSettings]):
    defaults = FixMatchSettings(max_steps=1500)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings, (labelled, actions), unlabelled = self.settings, step.labelled(), step.logged().observations
        with torch.no_grad():
            scores = self.policy(mix_up(unlabelled, settings.weak_alpha, step)).sigmoid()
        confident = is_confident(scores, 1 - settings.threshold, settings.threshold)
        strong_logits = self.policy(mix_up(unlabelled, settings.strong_alpha, step))
        return {
            "labelled": act_errors(self.policy(mix_up(labelled, settings.weak_alpha, step)), actions).mean(),
            "pseudo_labels": settings.pseudo_weight * pseudo_label_loss(strong_logits, scores, confident),
        }
