"""Our learner for logs that explored: model the feedback, strip each turn of the acts to blame, imitate the rest."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from backchannel.agents.learners.base import Learner, LoggedBatch, Step, TrainingData, as_tensor
from backchannel.agents.learners.dialog.critic import TIE, Critic
from backchannel.agents.learners.terms import act_errors, frozen_copy, masked_mean
from backchannel.agents.learners.trainer import Settings

Share = Annotated[float, Field(ge=0, le=1)]

HELD_OUT_EVERY = 16
"""One dialog in this many is kept from the critic, to see whether it has learned anything."""
_TRUSTED = (0.005, 0.02)
"""The shares of the held-out feedback's entropy that it must explain for any trust, and for full trust."""
_MOMENTUM = 0.005
_OUTLOOK_WEIGHT = 0.3
_MOST_FORESEEN_GAIN = 0.3
_MOST_SUSPICION = 2.0


class BlameSettings(Settings):
    width: PositiveInt = 192
    warm_up: Share = 0.5
    """The share of the steps in which only the critic learns."""
    act_cost: NonNegativeFloat = 0.25
    """An act stays only if it adds this much to the worth of its turn."""
    selectivity: NonNegativeFloat = 7.0
    """A bad turn is imitated exp(-selectivity) times as much as a good one."""
    own_acts: Share = 0.75
    """How often the policy's own acts join the logged ones before pruning, which lets answers add up."""
    foresight: Share = 0.8
    """How much a turn's effect on later turns counts."""
    discount: Share = 0.9
    suspicion: NonNegativeFloat = 30.0
    """Among acts that would do equally well, how firmly the one that earns least blame elsewhere is preferred."""
    habit: NonNegativeFloat = 0.2
    """How much the policy's own logit protects an act by the end, so that one of the equals prevails."""
    pessimism: NonNegativeFloat = 0.008
    """Each pruned turn counts as this much negative feedback, so only what the log bears out looks good."""


def _own_acts(logits: Tensor) -> Tensor:
    """At least the likeliest act. Where several would do, none may pass one half until one is singled out."""
    return ((logits > 0) | (logits == logits.amax(dim=1, keepdim=True))).float()


class Blame(Learner[BlameSettings]):
    defaults = BlameSettings(
        epochs=12, min_steps=600, max_steps=4000, batch_size=512, learning_rate=5e-3, weight_decay=0.1
    )
    needs_propensities = True  # to check the result
    explained: Tensor

    def __init__(self, policy: nn.Sequential, settings: BlameSettings, material: TrainingData) -> None:
        super().__init__(policy, settings, material)
        assert material.log is not None
        self.critic, self.start = Critic(settings.width), frozen_copy(policy)
        self.base_rate = float(np.clip(np.nanmean(material.log.feedback), 0.001, 0.999))
        self.register_buffer("explained", torch.zeros(()))

    def losses(self, step: Step) -> dict[str, Tensor]:
        batch = step.logged()
        logits = self.critic.top(self.critic.combine(self.critic.situation(batch.observations), batch.actions))
        losses = {"feedback": self._feedback_loss(logits[:, 0], batch)}
        if step.progress >= self.settings.warm_up:
            half = batch.head(max(len(logits) // 2, 1))
            outlook_errors = act_errors(logits[: len(half.feedback), 1], self._outlook_targets(half))
            # How a dialog that was cut short would have gone on is unknown.
            is_known = (half.episodes % HELD_OUT_EVERY != 0) & ~half.truncated
            losses["outlook"] = _OUTLOOK_WEIGHT * masked_mean(outlook_errors, is_known)
            losses |= self._policy_losses(half, step)
        return losses

    def _feedback_loss(self, logits: Tensor, batch: LoggedBatch) -> Tensor:
        errors = act_errors(logits, batch.feedback)
        held_out = batch.episodes % HELD_OUT_EVERY == 0
        self.critic.track_noise(logits)
        guessing = -torch.where(batch.feedback == 1, self.base_rate, 1 - self.base_rate).log()
        gain = masked_mean(guessing - errors.detach(), held_out) / guessing.mean()
        self.explained.lerp_(gain, _MOMENTUM)
        return masked_mean(errors, ~held_out)

    @torch.no_grad()
    def _outlook_targets(self, batch: LoggedBatch) -> Tensor:
        """The discounted chance of a contented goodbye under the new policy. Going in circles drives it to zero."""
        following = batch.next_observations
        own = _own_acts(self.policy(following))
        good, outlook = self.critic.judge(self.critic.combine(self.critic.situation(following), own))
        return torch.lerp(batch.feedback, self.settings.discount * outlook * (1 + good) / 2, batch.continues)

    def _policy_losses(self, batch: LoggedBatch, step: Step) -> dict[str, Tensor]:
        logits, situations = self.policy(batch.observations), self.critic.situation(batch.observations)
        first_logits = self.start(batch.observations)
        targets, weights = self._improved_turns(batch, situations, logits, first_logits, step)
        trust = ((self.explained - _TRUSTED[0]) / (_TRUSTED[1] - _TRUSTED[0])).clamp(0, 1)
        loss = trust * (act_errors(logits, targets).sum(dim=1) * weights).mean()
        if trust < 1:  # feedback that can't be predicted is no reason to change
            loss = loss + (1 - trust) * act_errors(logits, first_logits.sigmoid()).sum(dim=1).mean()
        optimism = softplus(self.critic.top(self.critic.combine(situations, targets))[:, 0]).mean()
        return {"policy": loss, "pessimism": self.settings.pessimism * optimism}

    @torch.no_grad()
    def _improved_turns(
        self, batch: LoggedBatch, situations: Tensor, logits: Tensor, first_logits: Tensor, step: Step
    ) -> tuple[Tensor, Tensor]:
        settings, critic, own = self.settings, self.critic, _own_acts(logits)
        joined = as_tensor(step.generator.random((len(own), 1)) < settings.own_acts, step.device)
        habit = settings.habit * ((step.progress - settings.warm_up) / (1 - settings.warm_up)) ** 2
        candidates = torch.maximum(batch.actions, own * joined)
        suspicion = settings.suspicion * critic.suspicion
        reluctance = habit * logits.clamp(-8, 8) - suspicion
        targets = critic.prune(situations, candidates, reluctance, settings.act_cost, settings.foresight)
        critic.tally_blame(situations, batch.actions, targets)
        targets = self._unless_no_better(situations, targets, (first_logits > 0).float(), suspicion)
        good, outlook = critic.judge(critic.combine(situations, targets))
        foreseen_gain = (outlook - critic.judge(critic.combine(situations, own))[1]).clamp(max=_MOST_FORESEEN_GAIN)
        merit = settings.selectivity * (good - 1 + settings.foresight * foreseen_gain)
        return targets, torch.exp(merit - (targets @ suspicion).clamp(max=_MOST_SUSPICION))

    def _unless_no_better(self, situations: Tensor, targets: Tensor, first: Tensor, suspicion: Tensor) -> Tensor:
        """The start's turn stays where it does as well at no more cost, or a good agent would drift among equals."""
        settings, critic = self.settings, self.critic
        old, new = (critic.worth(critic.combine(situations, acts), settings.foresight) for acts in (first, targets))
        extra_cost = (first - targets) @ (settings.act_cost + suspicion)
        return torch.where((first.any(dim=1) & (old + TIE >= new) & (extra_cost <= TIE))[:, None], first, targets)
