"""BanditMatch (Zhang et al. 2023).

    loss = L_L + pseudo_weight * L_P + bandit_weight * L_B + kl_weight * L_K

L_L imitates the positive turns, and L_P the confident pseudo-labels of the negative ones. L_B is a bandit loss on the
other decisions, and L_K is KL(pi || start). docs/learners.md says how we read the equations that can't run as printed.
"""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from backchannel.agents.learners.base import Learner, Share, Step, TrainingData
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

_MOMENTUM = 0.1


class BanditMatchSettings(FixMatchSettings):
    thresholds: Literal["scaled", "unscaled", "fixed"] = "scaled"
    """For pseudo-labels: "fixed" is FixMatch's. "unscaled" adapts them to each act, "scaled" also to MC."""
    bandit_weight: NonNegativeFloat = 1.0
    kl_weight: NonNegativeFloat = 1.0
    baseline: Share = 0.0
    """The paper has none, so its negative turns give the bandit loss no gradient."""
    max_ratio: Annotated[float, Field(ge=1)] = 10.0


def _normalised_ratios(probabilities: Tensor, start_probabilities: Tensor) -> Tensor:
    """r / (1 + r), where r is the paper's pi / pi_0. It is a half at the start, and never leaves (0, 1)."""
    probabilities = probabilities.clamp(min=SMALLEST)
    return probabilities / (probabilities + start_probabilities.clamp(min=SMALLEST))


def correctness(scores: Tensor, actions: Tensor, start_scores: Tensor, correct: Tensor, negative: Tensor) -> Tensor:
    """The model's correctness: MC_pos on the correctly predicted positive turns, and MC_neg on the negative turns."""
    # A positive turn's acts share the credit equally.
    n_taken = actions.sum(dim=1).clamp(min=1)
    on_positives = (actions * _normalised_ratios(scores, start_scores)).sum(dim=1) / n_taken

    # A negative turn's acts share the blame by the logging policy's uncertainty.
    uncertainty = (1 - start_scores).clamp(min=SMALLEST)
    attribution = actions * uncertainty / (actions * uncertainty).sum(dim=1, keepdim=True).clamp(min=SMALLEST)
    on_negatives = (attribution * _normalised_ratios(1 - scores, uncertainty)).sum(dim=1)

    has_acts = actions.any(dim=1)
    mc_positive = masked_mean(on_positives, correct & has_acts)
    mc_negative = masked_mean(on_negatives, negative & has_acts)
    return torch.stack([mc_positive, mc_negative])


def scale_thresholds(low: Tensor, high: Tensor, model_correctness: Tensor) -> tuple[Tensor, Tensor]:
    """The thresholds for negative turns, tau^N and tau^Y, from those for positive turns.

    The paper multiplies a threshold by the scale, which takes it out of [0, 1]. This divides its margin instead.
    """
    positive_error, negative_error = (1 - model_correctness).clamp(min=SMALLEST)
    scale = negative_error / positive_error
    scaled_low = low / scale
    scaled_high = 1 - (1 - high) / scale
    return scaled_low.clamp(max=0.5), scaled_high.clamp(min=0.5)


def pseudo_inverse_loss(act_log_ratios: Tensor, rewards: Tensor, included: Tensor, max_ratio: float) -> Tensor:
    """L_B, by the pseudo-inverse estimator (Swaminathan et al. 2017)."""
    ratios = act_log_ratios.clamp(max=math.log(max_ratio)).exp()
    turn_weights = 1 + (included * (ratios - 1)).sum(dim=1)
    return -(rewards * turn_weights).sum() / included.sum().clamp(min=1)


def _track_mean(average: Tensor, scores: Tensor, included: Tensor) -> None:
    """Move each act's running average toward its mean included score, if the batch has any."""
    counts = included.sum(dim=0)
    means = (scores * included).sum(dim=0) / counts.clamp(min=1)
    average.lerp_(means, torch.where(counts > 0, _MOMENTUM, 0))


class BanditMatch(Learner[BanditMatchSettings]):
    defaults = BanditMatchSettings()
    needs_propensities = True
    low: Tensor
    high: Tensor
    model_correctness: Tensor

    def __init__(self, policy: nn.Sequential, settings: BanditMatchSettings, data: TrainingData) -> None:
        super().__init__(policy, settings, data)
        self.start = frozen_copy(policy)
        self.register_buffer("low", torch.full((self.n_acts,), 1 - settings.threshold))
        self.register_buffer("high", torch.full((self.n_acts,), settings.threshold))
        self.register_buffer("model_correctness", torch.full((2,), 0.5))

    def update_thresholds(
        self, scores: Tensor, actions: Tensor, start_scores: Tensor, positive: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Feedback-enhanced thresholding: for each act, the scores below and above which a prediction is confident."""
        if self.settings.thresholds == "fixed":
            return self.low, self.high

        correct = positive & ((scores > 0.5) == actions).all(dim=1)
        # Rows are masked rather than selected, as selecting makes a GPU report their number first.
        _track_mean(self.high, scores, actions * correct[:, None])
        _track_mean(self.low, scores, (1 - actions) * correct[:, None])
        if self.settings.thresholds == "unscaled":
            return self.low, self.high

        negative = ~positive
        batch_correctness = correctness(scores, actions, start_scores, correct, negative)
        is_measured = torch.stack([correct.any(), negative.any()])
        self.model_correctness.lerp_(batch_correctness, torch.where(is_measured, _MOMENTUM, 0))
        return scale_thresholds(self.low, self.high, self.model_correctness)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings = self.settings
        batch = step.logged()
        positive = batch.feedback == 1
        negative = ~positive

        logits = self.policy(batch.observations)
        weak_logits = self.policy(mix_up(batch.observations, settings.weak_alpha, step))
        strong_logits = self.policy(mix_up(batch.observations, settings.strong_alpha, step))
        start_logits = self.start(batch.observations)

        low, high = self.update_thresholds(logits.detach().sigmoid(), batch.actions, start_logits.sigmoid(), positive)
        weak_scores = weak_logits.detach().sigmoid()
        confident = is_confident(weak_scores, low, high) & negative[:, None]

        losses = {"positives": imitate(weak_logits, batch.actions, batch.feedback)}
        pseudo_loss = pseudo_label_loss(strong_logits, weak_scores, confident)
        losses["pseudo_labels"] = settings.pseudo_weight * pseudo_loss
        if settings.bandit_weight:
            act_log_ratios = log_ratios(logits, batch.actions, batch.propensities)
            rewards = batch.feedback - settings.baseline
            bandit_loss = pseudo_inverse_loss(act_log_ratios, rewards, ~confident, settings.max_ratio)
            losses["bandit"] = settings.bandit_weight * bandit_loss
        if settings.kl_weight:
            losses["kl"] = settings.kl_weight * bernoulli_kl(logits, start_logits)
        return losses
