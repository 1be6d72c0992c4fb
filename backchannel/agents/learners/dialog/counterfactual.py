"""IPS (Swaminathan and Joachims 2015) and BanditNet (Joachims et al. 2018), which is IPS with a baseline."""

import math
from typing import Annotated

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from backchannel.agents.learners.base import Learner, Step, TrainingData
from backchannel.agents.learners.terms import bernoulli_kl, frozen_copy, log_ratios
from backchannel.agents.learners.trainer import Settings


class CounterfactualSettings(Settings):
    baseline: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Taken from the feedback, so that negative turns push too."""
    max_ratio: Annotated[float, Field(ge=1)] = 10.0
    kl_weight: NonNegativeFloat = 0.0


def ips_loss(act_log_ratios: Tensor, feedback: Tensor, baseline: float, max_ratio: float) -> Tensor:
    ratios = act_log_ratios.sum(dim=1).clamp(max=math.log(max_ratio)).exp()
    return -((feedback - baseline) * ratios).mean() / act_log_ratios.shape[1]


class Counterfactual(Learner[CounterfactualSettings]):
    defaults = CounterfactualSettings()
    needs_propensities = True

    def __init__(self, policy: nn.Sequential, settings: CounterfactualSettings, material: TrainingData) -> None:
        super().__init__(policy, settings, material)
        self.start = frozen_copy(policy)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings, batch = self.settings, step.logged()
        logits = self.policy(batch.observations)
        ratios = log_ratios(logits, batch.actions, batch.propensities)
        losses = {"ips": ips_loss(ratios, batch.feedback, settings.baseline, settings.max_ratio)}
        if settings.kl_weight:
            losses["kl"] = settings.kl_weight * bernoulli_kl(logits, self.start(batch.observations))
        return losses
