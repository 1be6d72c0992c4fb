"""What each online baseline is rewarded with. Three of them learn it from the labelled human dialogs."""

import torch
from torch import Tensor, nn

from backchannel.agents.learners.base import build_mlp
from backchannel.agents.learners.online.experience import Episodes, following
from backchannel.agents.learners.terms import act_errors
from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator.observation import N_FEATURES

DISCOUNT = 0.99


class Reward(nn.Module):
    """PPO's: the environment's own."""

    def forward(self, played: Episodes, log_chances: Tensor) -> Tensor:
        return played.rewards

    def loss(self, played: Episodes, human: Episodes) -> Tensor | None:
        return None


def _turns(episodes: Episodes) -> Tensor:
    return torch.cat([episodes.observations, episodes.actions], dim=2)


class Gdpl(Reward):
    """Takanobu et al. 2019: f - log pi, where f learns to score human turns above the policy's."""

    _CLIP = 0.02

    def __init__(self) -> None:
        super().__init__()
        self.g, self.h = build_mlp([N_FEATURES + N_ACTS, 50, 1]), build_mlp([N_FEATURES, 50, 1])

    def f(self, episodes: Episodes) -> Tensor:
        potentials = self.h(episodes.observations)[..., 0] * episodes.spoken
        return self.g(_turns(episodes))[..., 0] + DISCOUNT * following(potentials) - potentials

    def _clip(self) -> None:
        for parameter in self.parameters():
            parameter.data.clamp_(-self._CLIP, self._CLIP)

    def forward(self, played: Episodes, log_chances: Tensor) -> Tensor:
        self._clip()
        rewards = self.f(played) - log_chances
        return rewards - rewards[played.spoken].mean()  # or stalling would pay, as nearly all are positive

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        self._clip()
        return self.f(played)[played.spoken].mean() - self.f(human)[human.spoken].mean()


class Aldm(Reward):
    """Liu and Lane 2018: at the end, a BiLSTM's probability that the dialog is a human one."""

    def __init__(self) -> None:
        super().__init__()
        self.turn, self.verdict = nn.Linear(N_FEATURES + N_ACTS, 32), nn.Linear(64, 1)
        self.lstm = nn.LSTM(32, 32, bidirectional=True)

    def _logits(self, episodes: Episodes) -> Tensor:
        turns = nn.utils.rnn.pack_padded_sequence(
            self.turn(_turns(episodes)), episodes.lengths.cpu(), enforce_sorted=False
        )
        states = nn.utils.rnn.pad_packed_sequence(self.lstm(turns)[0], padding_value=-1)[0]
        return self.verdict(states.amax(dim=0))[:, 0]

    def forward(self, played: Episodes, log_chances: Tensor) -> Tensor:
        return played.last_turns * self._logits(played).sigmoid()

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        return nn.functional.softplus(self._logits(played)).mean() + nn.functional.softplus(-self._logits(human)).mean()


class ActVrnn(Reward):
    """After Huang et al. 2020: a bound on each turn's log-likelihood under a variational RNN of human dialogs."""

    _SIZE, _LATENT = 64, 16

    def __init__(self) -> None:
        super().__init__()
        size, latent = self._SIZE, self._LATENT
        self.situation, self.acts = nn.Linear(N_FEATURES, size), nn.Linear(N_ACTS, size, bias=False)
        self.prior, self.posterior = build_mlp([2 * size, size, 2 * latent]), build_mlp([3 * size, size, 2 * latent])
        self.decoder, self.cell = build_mlp([2 * size + latent, size, N_ACTS]), nn.GRUCell(2 * size + latent, size)
        nn.init.constant_(self.decoder[-1].bias, -4)  # type: ignore[arg-type]

    def _bounds(self, episodes: Episodes, noise: float) -> Tensor:
        situations, embedded = self.situation(episodes.observations).relu(), self.acts(episodes.actions)
        memory, contexts, posteriors, latents = torch.zeros_like(situations[0]), [], [], []
        for situation, acts in zip(situations, embedded, strict=True):
            contexts.append(torch.cat([memory, situation], dim=1))
            posteriors.append(self.posterior(torch.cat([contexts[-1], acts], dim=1)))
            mean, log_spread = posteriors[-1].chunk(2, dim=1)
            latents.append(mean + noise * log_spread.exp() * torch.randn_like(mean))
            memory = self.cell(torch.cat([situation, acts, latents[-1]], dim=1), memory)
        context, posterior, latent = map(torch.stack, (contexts, posteriors, latents))
        gaussians = (both.chunk(2, dim=2) for both in (posterior, self.prior(context)))
        divergence = torch.distributions.kl_divergence(*(torch.distributions.Normal(m, s.exp()) for m, s in gaussians))
        return -act_errors(self.decoder(torch.cat([context, latent], dim=2)), episodes.actions).sum(
            dim=2
        ) - divergence.sum(dim=2)

    def forward(self, played: Episodes, log_chances: Tensor) -> Tensor:
        return self._bounds(played, noise=0)

    def loss(self, played: Episodes, human: Episodes) -> Tensor:
        return -self._bounds(human, noise=1)[human.spoken].mean()


REWARDS = {"ppo": Reward, "gdpl": Gdpl, "aldm": Aldm, "act-vrnn": ActVrnn}
