"""How `blame` retrains on a log that explored: fit a critic, prune each logged turn with it, and imitate the result.

The loss is the sum of four terms. critic.py defines quality, value and utility, and a* is the pruned turn.

    feedback    cross-entropy of the critic's P(liked | s, a) against the logged feedback
    value       cross-entropy of value(s, a) against its one-step temporal-difference target
    policy      -weight(s, a*) * log pi(a* | s), as in advantage-weighted regression
    pessimism   -log(1 - P(liked | s, a*)), so that only what the log bears out looks good to the critic

    log weight = inverse_temperature * (quality(s, a*) - 1 + future_weight * (value(s, a*) - value(s, pi(s))))
                 - harm_penalty * the mean harm of the acts in a*
"""

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from backchannel.agents.learners.base import Learner, LoggedBatch, Share, Step, TrainingData, as_tensor
from backchannel.agents.learners.dialog.critic import TIE, Critic
from backchannel.agents.learners.terms import cross_entropies, frozen_copy, masked_mean
from backchannel.agents.learners.trainer import Settings

HELD_OUT_EVERY = 16
"""One dialog in this many is kept from the critic, to see whether it has learned anything."""

# The shares of the held-out feedback's entropy that the critic must explain.
_EXPLAINED_FOR_ANY_TRUST = 0.005
_EXPLAINED_FOR_FULL_TRUST = 0.02

_MOMENTUM = 0.005
_VALUE_LOSS_WEIGHT = 0.3
_MAX_ADVANTAGE = 0.3
_MAX_HARM_COST = 2.0
_MAX_LOGIT = 8


class BlameSettings(Settings):
    check: bool = True
    """Whether the start is kept unless held-out feedback shows the retrained policy to be better."""
    critic_width: PositiveInt = 192
    warm_up: Share = 0.5
    """The share of the steps in which only the critic learns."""
    act_cost: NonNegativeFloat = 0.25
    """An act stays only if it adds this much to the utility of its turn."""
    inverse_temperature: NonNegativeFloat = 7.0
    """A bad turn is imitated exp(-inverse_temperature) times as much as a good one."""
    merge_probability: Share = 0.75
    """How often the policy's own acts are merged with the logged ones before pruning, which lets answers add up."""
    future_weight: Share = 0.8
    """How much a turn's effect on later turns counts."""
    discount: Share = 0.9
    harm_penalty: NonNegativeFloat = 30.0
    """Among acts that would do equally well, how firmly the one that does least harm in other turns is preferred."""
    policy_logit_weight: NonNegativeFloat = 0.2
    """Among such acts, how firmly the policy's own favourite is preferred by the end, so that it settles on one."""
    pessimism: NonNegativeFloat = 0.008
    """Each pruned turn counts as this much negative feedback."""


def _greedy_actions(logits: Tensor) -> Tensor:
    """At least the likeliest act. Where several would do, none may pass one half until one is singled out."""
    is_likeliest = logits == logits.amax(dim=1, keepdim=True)
    return ((logits > 0) | is_likeliest).float()


def _is_held_out(batch: LoggedBatch) -> Tensor:
    return batch.episodes % HELD_OUT_EVERY == 0


class Blame(Learner[BlameSettings]):
    defaults = BlameSettings(
        epochs=12, min_steps=600, max_steps=4000, batch_size=512, learning_rate=5e-3, weight_decay=0.1
    )
    needs_propensities = True  # to check the result
    explained_entropy: Tensor
    """A running average of the share of the held-out feedback's entropy that the critic explains."""

    def __init__(self, policy: nn.Sequential, settings: BlameSettings, data: TrainingData) -> None:
        super().__init__(policy, settings, data)
        assert data.log is not None
        self.critic = Critic(self.n_features, self.n_acts, settings.critic_width)
        self.start = frozen_copy(policy)
        self.base_rate = float(np.clip(np.nanmean(data.log.feedback), 0.001, 0.999))
        self.register_buffer("explained_entropy", torch.zeros(()))

    def losses(self, step: Step) -> dict[str, Tensor]:
        batch = step.logged()
        logits = self.critic.logits(self.critic.embed_state(batch.observations), batch.actions)
        losses = {"feedback": self._feedback_loss(logits.feedback, batch)}
        if step.progress < self.settings.warm_up:
            return losses
        # Pruning is the costly part, so the other terms use half of the batch.
        half = batch.head(max(len(batch) // 2, 1))
        losses["value"] = _VALUE_LOSS_WEIGHT * self._value_loss(logits.value[: len(half)], half)
        return losses | self._policy_losses(half, step)

    def _feedback_loss(self, logits: Tensor, batch: LoggedBatch) -> Tensor:
        errors = cross_entropies(logits, batch.feedback)
        is_held_out = _is_held_out(batch)
        self.critic.track_noise(logits)
        base_rate_errors = -torch.where(batch.feedback == 1, self.base_rate, 1 - self.base_rate).log()
        explained = masked_mean(base_rate_errors - errors.detach(), is_held_out) / base_rate_errors.mean()
        self.explained_entropy.lerp_(explained, _MOMENTUM)
        return masked_mean(errors, ~is_held_out)

    def _value_loss(self, logits: Tensor, batch: LoggedBatch) -> Tensor:
        """A last turn's target is its feedback. Any other's is the discounted value of the policy's next turn."""
        with torch.no_grad():
            next_actions = _greedy_actions(self.policy(batch.next_observations))
            next_turn = self.critic.estimate(self.critic.embed_state(batch.next_observations), next_actions)
            # A bad next turn halves the value, so going in circles drives it to zero.
            bootstrapped = self.settings.discount * next_turn.value * (1 + next_turn.quality) / 2
            targets = torch.lerp(batch.feedback, bootstrapped, batch.continues)
        # How a dialog that was cut short would have gone on is unknown.
        is_known = ~_is_held_out(batch) & ~batch.truncated
        return masked_mean(cross_entropies(logits, targets), is_known)

    def _policy_losses(self, batch: LoggedBatch, step: Step) -> dict[str, Tensor]:
        logits = self.policy(batch.observations)
        states = self.critic.embed_state(batch.observations)
        start_logits = self.start(batch.observations)
        with torch.no_grad():
            policy_actions = _greedy_actions(logits)
            harm_costs = self.settings.harm_penalty * self.critic.mean_harm
            candidates = self._merge(batch.actions, policy_actions, step)
            pruned = self._prune(states, candidates, logits, harm_costs, step.progress)
            self.critic.track_harm(states, batch.actions, pruned)
            targets = self._prefer_start(states, pruned, (start_logits > 0).float(), harm_costs)
            weights = self._imitation_weights(states, targets, policy_actions, harm_costs)

        # Feedback that can't be predicted is no reason to change, so without trust the policy imitates its start.
        trust = self._trust_in_critic()
        policy_loss = trust * (cross_entropies(logits, targets).sum(dim=1) * weights).mean()
        if trust < 1:
            policy_loss = policy_loss + (1 - trust) * cross_entropies(logits, start_logits.sigmoid()).sum(dim=1).mean()
        pessimism_loss = softplus(self.critic.logits(states, targets).feedback).mean()
        return {"policy": policy_loss, "pessimism": self.settings.pessimism * pessimism_loss}

    def _merge(self, logged_actions: Tensor, policy_actions: Tensor, step: Step) -> Tensor:
        is_merged = step.generator.random((len(logged_actions), 1)) < self.settings.merge_probability
        return torch.maximum(logged_actions, policy_actions * as_tensor(is_merged, step.device))

    def _prune(self, states: Tensor, actions: Tensor, logits: Tensor, harm_costs: Tensor, progress: float) -> Tensor:
        settings = self.settings
        progress_since_warm_up = (progress - settings.warm_up) / (1 - settings.warm_up)
        logit_weight = settings.policy_logit_weight * progress_since_warm_up**2
        keep_bonus = logit_weight * logits.clamp(-_MAX_LOGIT, _MAX_LOGIT) - harm_costs
        return self.critic.prune(states, actions, keep_bonus, settings.act_cost, settings.future_weight)

    def _prefer_start(self, states: Tensor, pruned: Tensor, start_actions: Tensor, harm_costs: Tensor) -> Tensor:
        """The start's turn stays where it does as well at no more cost, or a good agent would drift among equals."""
        settings = self.settings
        start_utility = self.critic.estimate(states, start_actions).utility(settings.future_weight)
        pruned_utility = self.critic.estimate(states, pruned).utility(settings.future_weight)
        extra_cost = (start_actions - pruned) @ (settings.act_cost + harm_costs)
        keeps_start = start_actions.any(dim=1) & (start_utility + TIE >= pruned_utility) & (extra_cost <= TIE)
        return torch.where(keeps_start[:, None], start_actions, pruned)

    def _imitation_weights(self, states: Tensor, targets: Tensor, policy_actions: Tensor, harm_costs: Tensor) -> Tensor:
        settings = self.settings
        target = self.critic.estimate(states, targets)
        current = self.critic.estimate(states, policy_actions)
        advantage = (target.value - current.value).clamp(max=_MAX_ADVANTAGE)
        score = target.quality - 1 + settings.future_weight * advantage
        harm_cost = (targets @ harm_costs).clamp(max=_MAX_HARM_COST)
        return torch.exp(settings.inverse_temperature * score - harm_cost)

    def _trust_in_critic(self) -> Tensor:
        """From 0 to 1."""
        span = _EXPLAINED_FOR_FULL_TRUST - _EXPLAINED_FOR_ANY_TRUST
        return ((self.explained_entropy - _EXPLAINED_FOR_ANY_TRUST) / span).clamp(0, 1)
