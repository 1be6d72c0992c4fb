"""BanditMatch (Zhang et al. 2023). docs/learners.md says how we read the equations that can't run as printed."""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from backchannel.agents.learners.base import Learner, Step, TrainingData
from backchannel.agents.learners.dialog.fixmatch import FixMatchSettings, is_confident, pseudo_label_loss
from backchannel.agents.learners.terms import (
    SMALLEST,
    bernoulli_kl,
    frozen_copy,
    imitate,
    log_ratios,
    masked_mean,
    mix_up,
)
from backchannel.data.vocabulary import N_ACTS

_EPSILON = 1e-3
_MOMENTUM = 0.1


class BanditMatchSettings(FixMatchSettings):
    thresholds: Literal["scaled", "unscaled", "fixed"] = "scaled"
    bandit_weight: NonNegativeFloat = 1.0
    kl_weight: NonNegativeFloat = 1.0
    baseline: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The paper has none, so its negative turns give the bandit loss no gradient."""
    max_ratio: Annotated[float, Field(ge=1)] = 10.0


def correctness(scores: Tensor, actions: Tensor, propensities: Tensor, correct: Tensor, negative: Tensor) -> Tensor:
    """The model's correctness on correctly predicted positive turns, and on negative turns."""
    doubts = (1 - propensities).clamp(min=SMALLEST)
    on_positives = (actions * scores / propensities.clamp(min=SMALLEST)).sum(dim=1) / actions.sum(dim=1).clamp(min=1)
    blame = actions * doubts / (actions * doubts).sum(dim=1, keepdim=True).clamp(min=SMALLEST)
    on_negatives = (blame * (1 - scores) / doubts).sum(dim=1)
    spoke = actions.any(dim=1)
    means = masked_mean(on_positives, correct & spoke), masked_mean(on_negatives, negative & spoke)
    return torch.stack(means).clamp(0, 1 - _EPSILON)


def scale_thresholds(low: Tensor, high: Tensor, model_correctness: Tensor) -> tuple[Tensor, Tensor]:
    positive_error, negative_error = 1 - model_correctness
    scale = torch.where(positive_error > 2 * _EPSILON, negative_error / positive_error, 1)
    return (1 - (1 - low) * scale).clamp(0, 0.5), (high * scale).clamp(0.5, 1)


def pseudo_inverse_loss(act_log_ratios: Tensor, rewards: Tensor, included: Tensor, max_ratio: float) -> Tensor:
    ratios = act_log_ratios.clamp(max=math.log(max_ratio)).exp()
    return -(rewards * (1 + (included * (ratios - 1)).sum(dim=1))).sum() / included.sum().clamp(min=1)


class BanditMatch(Learner[BanditMatchSettings]):
    defaults = BanditMatchSettings(max_steps=1500)
    needs_propensities = True
    low: Tensor
    high: Tensor
    model_correctness: Tensor

    def __init__(self, policy: nn.Sequential, settings: BanditMatchSettings, material: TrainingData) -> None:
        super().__init__(policy, settings, material)
        self.start = frozen_copy(policy)
        self.register_buffer("low", torch.full((N_ACTS,), 1 - settings.threshold))
        self.register_buffer("high", torch.full((N_ACTS,), settings.threshold))
        self.register_buffer("model_correctness", torch.full((2,), 1 - _EPSILON))

    def thresholds(
        self, scores: Tensor, actions: Tensor, propensities: Tensor, positive: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Running averages, because a batch may hold no correct turn with a given act."""
        if self.settings.thresholds == "fixed":
            return self.low, self.high
        correct = positive & ((scores > 0.5) == actions).all(dim=1)
        for average, members in ((self.high, actions[correct]), (self.low, 1 - actions[correct])):
            counts = members.sum(dim=0)
            average.lerp_((scores[correct] * members).sum(dim=0) / counts.clamp(min=1), _MOMENTUM * (counts > 0))
        if self.settings.thresholds == "unscaled":
            return self.low, self.high
        observed = torch.stack([correct.any(), (~positive).any()])
        self.model_correctness.lerp_(
            correctness(scores, actions, propensities, correct, ~positive), _MOMENTUM * observed
        )
        return scale_thresholds(self.low, self.high, self.model_correctness)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings, batch = self.settings, step.logged()
        observations, actions, positive = batch.observations, batch.actions, batch.feedback == 1
        logits, weak_logits = self.policy(observations), self.policy(mix_up(observations, settings.weak_alpha, step))
        weak_scores = weak_logits.detach().sigmoid()
        low, high = self.thresholds(logits.detach().sigmoid(), actions, batch.propensities, positive)
        confident = is_confident(weak_scores, low, high) & ~positive[:, None]
        strong_logits = self.policy(mix_up(observations, settings.strong_alpha, step)[~positive])
        losses = {
            "positives": imitate(weak_logits, actions, batch.feedback),
            "pseudo_labels": settings.pseudo_weight
            * pseudo_label_loss(strong_logits, weak_scores[~positive], confident[~positive]),
        }
        if settings.bandit_weight:
            ratios, rewards = log_ratios(logits, actions, batch.propensities), batch.feedback - settings.baseline
            losses["bandit"] = settings.bandit_weight * pseudo_inverse_loss(
                ratios, rewards, ~confident, settings.max_ratio
            )
        if settings.kl_weight:
            losses["kl"] = settings.kl_weight * bernoulli_kl(logits, self.start(observations))
        return losses
