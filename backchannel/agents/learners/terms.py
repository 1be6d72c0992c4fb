"""Terms that several losses share. Each is a mean over acts, so that their scales agree."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from backchannel.agents.learners.base import Step, as_tensor

SMALLEST = 1e-6


def frozen_copy(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).requires_grad_(False)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Zero where nothing is selected."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


def act_errors(logits: Tensor, targets: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, reduction="none")


def imitate(logits: Tensor, actions: Tensor, turn_weights: Tensor) -> Tensor:
    return masked_mean(act_errors(logits, actions).mean(dim=1), turn_weights)


def log_ratios(logits: Tensor, actions: Tensor, propensities: Tensor) -> Tensor:
    """For each act, the log of the logged decision's probability now over its probability then."""
    return -act_errors(logits, actions) - torch.lerp(1 - propensities, propensities, actions).clamp(min=SMALLEST).log()


def bernoulli_kl(logits: Tensor, reference_logits: Tensor) -> Tensor:
    """KL(policy || reference), with a term for taking each act and one for leaving it."""
    leaving = logsigmoid(-logits) - logsigmoid(-reference_logits)
    return (logits.sigmoid() * (logits - reference_logits) + leaving).mean()


def mix_up(observations: Tensor, alpha: float, step: Step) -> Tensor:
    """Blend each observation with another of the batch. It keeps the larger share, and so its label."""
    shares = as_tensor(step.generator.beta(alpha, alpha, (len(observations), 1)), step.device)
    return torch.lerp(observations.roll(1, dims=0), observations, torch.maximum(shares, 1 - shares))
