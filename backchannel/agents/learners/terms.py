"""Terms that several losses share. Tensors are (turns, acts). Each loss is a mean over acts, so that scales agree."""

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


def cross_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """The binary cross-entropy of each element."""
    return binary_cross_entropy_with_logits(logits, targets, reduction="none")


def log_probabilities(logits: Tensor, actions: Tensor) -> Tensor:
    """log pi(a | s) of each whole turn, in which each act is taken or left out independently."""
    return -cross_entropies(logits, actions).sum(dim=-1)


def imitate(logits: Tensor, actions: Tensor, turn_weights: Tensor) -> Tensor:
    """Behaviour cloning, with a weight for each turn."""
    return masked_mean(cross_entropies(logits, actions).mean(dim=1), turn_weights)


def log_ratios(logits: Tensor, actions: Tensor, propensities: Tensor) -> Tensor:
    """log(pi / pi_0) of each logged decision, to take an act or to leave it out."""
    log_pi = -cross_entropies(logits, actions)
    pi_0 = torch.lerp(1 - propensities, propensities, actions)
    return log_pi - pi_0.clamp(min=SMALLEST).log()


def bernoulli_kl(logits: Tensor, reference_logits: Tensor) -> Tensor:
    """KL(policy || reference), with a term for taking each act and one for leaving it."""
    log_ratio_if_left_out = logsigmoid(-logits) - logsigmoid(-reference_logits)
    # p log(p / q) + (1 - p) log((1 - p) / (1 - q)), with the terms in p gathered.
    return (logits.sigmoid() * (logits - reference_logits) + log_ratio_if_left_out).mean()


def mix_up(observations: Tensor, alpha: float, step: Step) -> Tensor:
    """Blend each observation with another of the batch. It keeps the larger share, and so its label."""
    shares = as_tensor(step.generator.beta(alpha, alpha, (len(observations), 1)), step.device)
    partners = observations.roll(1, dims=0)
    return torch.lerp(partners, observations, torch.maximum(shares, 1 - shares))
