"""What each online baseline is rewarded with. Three of them learn it from the labelled human dialogs."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import softplus
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from backchannel.agents.learners.base import build_mlp, linear_layers
from backchannel.agents.learners.online.experience import Episodes, next_turns
from backchannel.agents.learners.terms import log_probabilities

DISCOUNT = 0.99


class Reward(nn.Module):
    """A reward for each turn of some played dialogs, given log pi(a | s) of each. This one is the environment's own."""

    def __init__(self, n_features: int, n_acts: int) -> None:
        super().__init__()

    def forward(self, played: Episodes, log_pi: Tensor) -> Tensor:
        return played.rewards


class LearnedReward(Reward):
    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        raise NotImplementedError


def _turns(episodes: Episodes) -> Tensor:
    return torch.cat([episodes.observations, episodes.actions], dim=2)


class Gdpl(LearnedReward):
    """Takanobu et al. 2019: f - log pi, where f learns to score human turns above the policy's.

    f(s, a, s') = g(s, a) + DISCOUNT * h(s') - h(s)
    """

    _MAX_WEIGHT = 0.02

    def __init__(self, n_features: int, n_acts: int) -> None:
        super().__init__(n_features, n_acts)
        self.g = build_mlp([n_features + n_acts, 50, 1])
        self.h = build_mlp([n_features, 50, 1])

    def f(self, episodes: Episodes) -> Tensor:
        potentials = self.h(episodes.observations)[..., 0] * episodes.mask
        return self.g(_turns(episodes))[..., 0] + DISCOUNT * next_turns(potentials) - potentials

    def _clip_weights(self) -> None:
        for parameter in self.parameters():
            parameter.data.clamp_(-self._MAX_WEIGHT, self._MAX_WEIGHT)

    def forward(self, played: Episodes, log_pi: Tensor) -> Tensor:
        self._clip_weights()
        rewards = self.f(played) - log_pi
        return rewards - rewards[played.mask].mean()  # or stalling would pay, as nearly all are positive

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        self._clip_weights()
        return self.f(played)[played.mask].mean() - self.f(human)[human.mask].mean()


class Aldm(LearnedReward):
    """Liu and Lane 2018: at the end, a BiLSTM's probability that the dialog is a human one."""

    def __init__(self, n_features: int, n_acts: int) -> None:
        super().__init__(n_features, n_acts)
        self.embed_turn = nn.Linear(n_features + n_acts, 32)
        self.classifier = nn.Linear(64, 1)
        self.lstm = nn.LSTM(32, 32, bidirectional=True)

    def _logits(self, episodes: Episodes) -> Tensor:
        turns = self.embed_turn(_turns(episodes))
        packed_states, _ = self.lstm(pack_padded_sequence(turns, episodes.lengths.cpu(), enforce_sorted=False))
        # No state is below -1, so padding never wins the max-pooling.
        states, _ = pad_packed_sequence(packed_states, padding_value=-1)
        return self.classifier(states.amax(dim=0))[:, 0]

    def forward(self, played: Episodes, log_pi: Tensor) -> Tensor:
        return played.last_turns * self._logits(played).sigmoid()

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        return softplus(self._logits(played)).mean() + softplus(-self._logits(human)).mean()


def _gaussian(parameters: Tensor) -> Normal:
    mean, log_std = parameters.chunk(2, dim=-1)
    return Normal(mean, log_std.exp())


class ActVrnn(LearnedReward):
    """After Huang et al. 2020: a bound on each turn's log-likelihood under a variational RNN of human dialogs."""

    _WIDTH = 64
    _LATENT_SIZE = 16
    _RARE_ACT_LOGIT = -4

    def __init__(self, n_features: int, n_acts: int) -> None:
        super().__init__(n_features, n_acts)
        width = self._WIDTH
        latent_size = self._LATENT_SIZE
        self.embed_state = nn.Linear(n_features, width)
        self.embed_acts = nn.Linear(n_acts, width, bias=False)
        self.prior = build_mlp([2 * width, width, 2 * latent_size])
        self.posterior = build_mlp([3 * width, width, 2 * latent_size])
        self.decoder = build_mlp([2 * width + latent_size, width, n_acts])
        self.cell = nn.GRUCell(2 * width + latent_size, width)
        nn.init.constant_(linear_layers(self.decoder)[-1].bias, self._RARE_ACT_LOGIT)

    def _elbo(self, episodes: Episodes, noise: float) -> Tensor:
        """For each turn, log p(a | z, context) - KL(q(z | a, context) || p(z | context)).

        With no noise, z is the mean of q.
        """
        states = self.embed_state(episodes.observations).relu()
        embedded_acts = self.embed_acts(episodes.actions)
        memory = torch.zeros_like(states[0])
        contexts = []
        posteriors = []
        latents = []
        for state, acts in zip(states, embedded_acts, strict=True):
            context = torch.cat([memory, state], dim=1)
            posterior = self.posterior(torch.cat([context, acts], dim=1))
            mean, log_std = posterior.chunk(2, dim=1)
            latent = mean + noise * log_std.exp() * torch.randn_like(mean)
            memory = self.cell(torch.cat([state, acts, latent], dim=1), memory)
            contexts.append(context)
            posteriors.append(posterior)
            latents.append(latent)

        all_contexts = torch.stack(contexts)
        divergence = kl_divergence(_gaussian(torch.stack(posteriors)), _gaussian(self.prior(all_contexts)))
        logits = self.decoder(torch.cat([all_contexts, torch.stack(latents)], dim=2))
        return log_probabilities(logits, episodes.actions) - divergence.sum(dim=2)

    def forward(self, played: Episodes, log_pi: Tensor) -> Tensor:
        return self._elbo(played, noise=0)

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        return -self._elbo(human, noise=1)[human.mask].mean()


REWARDS: dict[str, type[Reward]] = {"ppo": Reward, "gdpl": Gdpl, "aldm": Aldm, "act-vrnn": ActVrnn}
