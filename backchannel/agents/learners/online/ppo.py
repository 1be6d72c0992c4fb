"""Proximal policy optimisation (Schulman et al. 2017), with any of the rewards."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.exploration import logging_chooser
from backchannel.agents.learners.base import as_tensor, build_mlp, to_module
from backchannel.agents.learners.online.experience import Episodes, human_episodes, next_turns, play
from backchannel.agents.learners.online.rewards import DISCOUNT, LearnedReward, Reward
from backchannel.agents.learners.terms import cross_entropies, log_probabilities
from backchannel.agents.learners.trainer import ParameterGroup, Settings, Trainable, TrainingStep
from backchannel.arrays import Bits, Bools
from backchannel.envs.dialog_vector_env import DialogVectorEnv

_GAE_LAMBDA = 0.95
_CLIP = 0.2
_FIRST_GOAL_SEED = 2**62
"""Far from any seed that an evaluation uses."""
_VALUE_AND_REWARD_LEARNING_RATE = 3e-3
_REWARD_DIALOGS = 32
"""How many played dialogs, and how many human ones, each update of a learned reward compares."""


class OnlineSettings(Settings):
    rounds: PositiveInt = 150
    """Each plays `dialogs` new dialogs, and then makes `updates` updates."""
    dialogs: PositiveInt = 256
    updates: PositiveInt = 6
    warm_up_rounds: PositiveInt = 20
    """In these, the policy only takes on the logging policy's way of exploring, while its value and reward learn."""
    entropy_weight: NonNegativeFloat = 1.0
    """Of the term -log pi in GDPL's reward."""
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 1e-3


def estimate_advantages(rewards: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Generalised advantage estimates (Schulman et al. 2016), by turn and dialog."""
    td_errors = (rewards + DISCOUNT * next_turns(values * mask) - values) * mask
    advantages = td_errors.clone()
    for turn in reversed(range(len(advantages) - 1)):
        advantages[turn] += DISCOUNT * _GAE_LAMBDA * advantages[turn + 1]
    return advantages


def clipped_loss(log_ratios: Tensor, advantages: Tensor) -> Tensor:
    ratios = log_ratios.clamp(max=10).exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - _CLIP, 1 + _CLIP) * advantages).mean()


@dataclass(frozen=True)
class _Rollout:
    """One round's dialogs. The tensors have a row for each turn that was played."""

    round_number: int
    played: Episodes
    observations: Tensor
    actions: Tensor
    log_pi: Tensor
    advantages: Tensor
    returns: Tensor


class _Networks(nn.Module):
    def __init__(self, start: Checkpoint, reward_class: type[Reward]) -> None:
        super().__init__()
        self.reward = reward_class(start.n_features, start.n_acts)
        self.policy = to_module(start.layers)
        self.value = build_mlp([start.n_features, 100, 1])


class Ppo(Trainable[OnlineSettings]):
    defaults = OnlineSettings()
    last_round: Tensor
    n_turns: Tensor
    reward_scale: Tensor

    def __init__(
        self, start: Checkpoint, reward_class: type[Reward], data: str, settings: OnlineSettings, seed: int
    ) -> None:
        super().__init__(settings)
        self.networks = _Networks(start, reward_class)
        # As at the start of the round. A resumed run plays the round again with these.
        self.old_networks = copy.deepcopy(self.networks).requires_grad_(False)
        self.register_buffer("last_round", torch.tensor(-1))
        self.register_buffer("n_turns", torch.tensor(0))
        self.register_buffer("reward_scale", torch.tensor(0.0))
        self._labelled = start.labelled
        self._seed = seed
        self._envs = DialogVectorEnv(settings.dialogs, data)
        start.require_vocabulary(self._envs.world.vocabulary, data)
        self._logging_policy = logging_chooser(start, explore=True, world=self._envs.world)
        self._rollout: _Rollout | None = None
        self._human: Episodes | None = None

    def parameter_groups(self) -> list[ParameterGroup]:
        value_and_reward = [*self.networks.value.parameters(), *self.networks.reward.parameters()]
        return [
            ParameterGroup(list(self.networks.policy.parameters())),
            ParameterGroup(value_and_reward, _VALUE_AND_REWARD_LEARNING_RATE / self.settings.learning_rate),
        ]

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        round_number, update_in_round = divmod(step.number, self.settings.updates)
        is_warming_up = round_number < self.settings.warm_up_rounds
        if self._rollout is None or self._rollout.round_number != round_number:
            self._rollout = self._collect_rollout(round_number, step.device)
        rollout = self._rollout

        rows = step.generator.integers(len(rollout.observations), size=self.settings.batch_size)
        observations = rollout.observations[rows]
        logits = self.networks.policy(observations)
        values = self.networks.value(observations)[:, 0]
        losses = {"value": (values - rollout.returns[rows]).square().mean()}
        if is_warming_up:
            losses["exploring"] = cross_entropies(logits, self._logging_probabilities(observations)).sum(dim=1).mean()
        else:
            log_ratios = log_probabilities(logits, rollout.actions[rows]) - rollout.log_pi[rows]
            losses["policy"] = clipped_loss(log_ratios, rollout.advantages[rows])

        reward = self.networks.reward
        if isinstance(reward, LearnedReward) and (is_warming_up or update_in_round == 0):
            if self._human is None:
                self._human = human_episodes(self._labelled, step.device)
            played = rollout.played.sample(step.generator, _REWARD_DIALOGS)
            human = self._human.sample(step.generator, _REWARD_DIALOGS)
            losses["reward"] = reward.loss(played, human)
        return losses

    @torch.no_grad()
    def _collect_rollout(self, round_number: int, device: torch.device) -> _Rollout:
        is_new_round = bool(round_number > self.last_round)
        if is_new_round:
            self.old_networks.load_state_dict(self.networks.state_dict())
            self.last_round.fill_(round_number)
        old = self.old_networks
        played = self._play(old.policy, round_number, device)
        mask = played.mask
        observations = played.observations[mask]
        actions = played.actions[mask]

        log_pi = torch.zeros_like(played.rewards)
        log_pi[mask] = log_probabilities(old.policy(observations), actions)
        values = torch.zeros_like(played.rewards)
        values[mask] = old.value(observations)[:, 0]
        rewards = old.reward(played, self.settings.entropy_weight * log_pi) * mask

        if is_new_round:
            self.n_turns += len(observations)
            if round_number < self.settings.warm_up_rounds:  # so that returns are near 1, whatever the reward
                typical_return = rewards.sum(dim=0).square().mean().sqrt()
                self.reward_scale.copy_(typical_return.clamp(min=1e-3))
        advantages = estimate_advantages(rewards / self.reward_scale, values, mask)[mask]
        returns = advantages + values[mask]
        standardised = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        return _Rollout(round_number, played, observations, actions, log_pi[mask], standardised, returns)

    def _play(self, policy: nn.Module, round_number: int, device: torch.device) -> Episodes:
        generator = np.random.default_rng([self._seed, round_number, 1])

        def sample_actions(observations: Bits) -> Bools:
            probabilities = policy(as_tensor(observations, device)).sigmoid().numpy(force=True)
            return generator.random(probabilities.shape, np.float32) < probabilities

        goal_seed = _FIRST_GOAL_SEED + int(generator.integers(2**61))
        return play(self._envs, sample_actions, goal_seed, device)

    def _logging_probabilities(self, observations: Tensor) -> Tensor:
        """With which the start takes each act while it is being logged."""
        bits = observations.to(torch.int8).numpy(force=True)
        # Any random keys will do, as the acts that are drawn aren't used.
        choice = self._logging_policy(bits, lambda: np.zeros(len(bits), np.uint64))
        return as_tensor(choice.details.dense_probabilities(np.arange(len(bits))), observations.device)
