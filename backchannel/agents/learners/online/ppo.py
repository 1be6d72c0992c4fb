"""Proximal policy optimisation (Schulman et al. 2017), with any of the rewards."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.exploration import logging_chooser
from backchannel.agents.learners.base import as_tensor, build_mlp, to_module
from backchannel.agents.learners.online.experience import Episodes, following, human_episodes, play
from backchannel.agents.learners.online.rewards import DISCOUNT, Reward
from backchannel.agents.learners.terms import act_errors
from backchannel.agents.learners.trainer import ParameterGroup, Settings, Trainable, TrainingStep
from backchannel.envs.multiwoz_vector import MultiWOZVectorEnv
from backchannel.simulator.observation import N_FEATURES
from backchannel.simulator.state import Array

_GAE = 0.95
_CLIP = 0.2
_FIRST_GOAL_SEED = 2**62
"""Far from any seed that an evaluation uses."""
_HELPER_RATE = 3e-3
_REWARD_DIALOGS = 32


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


def advantages(rewards: Tensor, values: Tensor, spoken: Tensor) -> Tensor:
    """Generalised advantage estimates, by turn and dialog."""
    errors = (rewards + DISCOUNT * following(values * spoken) - values) * spoken
    for turn in range(len(errors) - 2, -1, -1):
        errors[turn] += DISCOUNT * _GAE * errors[turn + 1]
    return errors


def clipped_loss(log_ratios: Tensor, gains: Tensor) -> Tensor:
    ratios = log_ratios.clamp(max=10).exp()
    return -torch.minimum(ratios * gains, ratios.clamp(1 - _CLIP, 1 + _CLIP) * gains).mean()


@dataclass(frozen=True)
class _Round:
    number: int
    played: Episodes
    turns: list[Tensor]
    """Observations, actions, log-chances, advantages and returns."""


class Ppo(Trainable[OnlineSettings]):
    defaults = OnlineSettings()
    round: Tensor
    n_turns: Tensor
    scale: Tensor

    def __init__(self, start: Checkpoint, reward: Reward, data: str, settings: OnlineSettings, seed: int) -> None:
        super().__init__(settings)
        self.live = torch.nn.ModuleDict(
            {"policy": to_module(start.layers), "value": build_mlp([N_FEATURES, 100, 1]), "reward": reward}
        )
        self.held = copy.deepcopy(self.live).requires_grad_(
            False
        )  # as at the start of the round, which resuming replays
        self._explore, self._labelled, self._seed = logging_chooser(start, explore=True), start.labelled, seed
        self._envs = MultiWOZVectorEnv(settings.dialogs, data)
        for name, value in (("round", -1), ("n_turns", 0), ("scale", 0.0)):
            self.register_buffer(name, torch.tensor(value))
        self._round: _Round | None = None
        self._human: Episodes | None = None

    def parameter_groups(self) -> list[ParameterGroup]:
        helpers = [*self.live["value"].parameters(), *self.live["reward"].parameters()]
        return [
            ParameterGroup(list(self.live["policy"].parameters())),
            ParameterGroup(helpers, _HELPER_RATE / self.settings.learning_rate),
        ]

    def _exploring_chances(self, observations: Array) -> Array:
        choice = self._explore(observations, np.zeros(len(observations), np.uint64).copy)
        return choice.details.dense_probabilities(np.arange(len(observations)))

    @torch.no_grad()
    def _play(self, number: int, device: torch.device) -> _Round:
        is_new, generator = bool(number > self.round), np.random.default_rng([self._seed, number, 1])
        if is_new:
            self.held.load_state_dict(self.live.state_dict())
            self.round.fill_(number)
        policy, value, reward = self.held.values()

        def choose(observations: Array) -> Array:
            chances = policy(as_tensor(observations, device)).sigmoid().numpy(force=True)
            return generator.random(chances.shape, np.float32) < chances

        played = play(self._envs, choose, _FIRST_GOAL_SEED + int(generator.integers(2**61)), device)
        spoken = played.spoken
        observations, actions = played.observations[spoken], played.actions[spoken]
        log_chances, values = torch.zeros_like(played.rewards), torch.zeros_like(played.rewards)
        log_chances[spoken], values[spoken] = (
            -act_errors(policy(observations), actions).sum(dim=1),
            value(observations)[:, 0],
        )
        rewards = reward(played, self.settings.entropy_weight * log_chances) * spoken
        if is_new:
            self.n_turns += len(observations)
            if number < self.settings.warm_up_rounds:  # so that returns are near 1, whatever the reward
                self.scale.copy_(rewards.sum(dim=0).square().mean().sqrt().clamp(min=1e-3))
        gains = advantages(rewards / self.scale, values, spoken)[spoken]
        standardised = (gains - gains.mean()) / (gains.std(correction=0) + 1e-8)
        return _Round(
            number, played, [observations, actions, log_chances[spoken], standardised, gains + values[spoken]]
        )

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        number, within = divmod(step.number, self.settings.updates)
        if self._round is None or self._round.number != number:
            self._round = self._play(number, step.device)
        rows = step.generator.integers(len(self._round.turns[0]), size=self.settings.batch_size)
        observations, actions, log_chances, gains, returns = (tensor[rows] for tensor in self._round.turns)
        logits = self.live["policy"](observations)
        losses = {"value": (self.live["value"](observations)[:, 0] - returns).square().mean()}
        if is_warming := number < self.settings.warm_up_rounds:
            targets = as_tensor(self._exploring_chances(observations.to(torch.int8).numpy(force=True)), step.device)
            losses["exploring"] = act_errors(logits, targets).sum(dim=1).mean()
        else:
            losses["policy"] = clipped_loss(-act_errors(logits, actions).sum(dim=1) - log_chances, gains)
        if (is_warming or within == 0) and list(self.live["reward"].parameters()):
            self._human = self._human or human_episodes(self._labelled, step.device)
            samples = (
                episodes.sample(step.generator, _REWARD_DIALOGS) for episodes in (self._round.played, self._human)
            )
            losses["reward"] = self.live["reward"].loss(*samples)  # type: ignore[operator]
        return losses
