"""IPS (Swaminathan and Joachims 2015) and BanditNet (Joachims et al. 2018), which is IPS with a baseline.

loss = -mean((feedback - baseline) * min(pi(a | s) / pi_0(a | s), max_ratio)) + kl_weight * KL(pi || start)
"""

import math
from typing import Annotated

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from backchannel.agents.learners.base import Learner, Share, Step, TrainingData
from backchannel.agents.learners.terms import bernoulli_kl, frozen_copy, log_ratios
from backchannel.agents.learners.trainer import Settings


class CounterfactualSettings(Settings):
    baseline: Share = 0.0
    """Subtracted from the feedback, so that negative turns push too."""
    max_ratio: Annotated[float, Field(ge=1)] = 10.0
    """Importance weights are clipped here."""
    kl_weight: NonNegativeFloat = 0.0


def ips_loss(act_log_ratios: Tensor, feedback: Tensor, baseline: float, max_ratio: float) -> Tensor:
    n_acts = act_log_ratios.shape[1]
    importance_weights = act_log_ratios.sum(dim=1).clamp(max=math.log(max_ratio)).exp()
    return -((feedback - baseline) * importance_weights).mean() / n_acts


class Counterfactual(Learner[CounterfactualSettings]):
    defaults = CounterfactualSettings()
    needs_propensities = True

    def __init__(self, policy: nn.Sequential, settings: CounterfactualSettings, data: TrainingData) -> None:
        super().__init__(policy, settings, data)
        self.start = frozen_copy(policy)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings = self.settings
        batch = step.logged()
        logits = self.policy(batch.observations)
        act_log_ratios = log_ratios(logits, batch.actions, batch.propensities)
        losses = {"ips": ips_loss(act_log_ratios, batch.feedback, settings.baseline, settings.max_ratio)}
        if settings.kl_weight:
            losses["kl"] = settings.kl_weight * bernoulli_kl(logits, self.start(batch.observations))
        return losses
