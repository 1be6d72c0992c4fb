"""A model of the feedback that a set of acts draws, and the search for the acts that it can do without."""

import torch
from torch import Tensor, nn

from backchannel.data.vocabulary import N_ACTS
from backchannel.simulator.observation import N_FEATURES

_TOP_UNITS = 48
_EXTREMES = (0.1, 0.9)
_MOMENTUM = 0.02
TIE = 0.1
"""Turns whose worths differ by less do equally well."""
_GOOD = 0.8
_CLEAR_HARM = 0.25
_HASTE = 2.0
"""Among equals, the weight of the outlook's logit, which favours the act that ends the dialog sooner."""
_PRESUMED_INNOCENT = 5.0


def _worth(good: Tensor, outlook: Tensor, foresight: float) -> Tensor:
    return good * (1 - foresight * (1 - outlook))


class Critic(nn.Module):
    """Its first layer is a sum over the observation and the acts, so dropping one act is a subtraction."""

    extremes: Tensor
    harm_done: Tensor
    times_taken: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.situation = nn.Linear(N_FEATURES, width)
        self.acts = nn.Parameter(0.05 * torch.randn(N_ACTS, width))
        self.top = nn.Sequential(nn.ReLU(), nn.Linear(width, _TOP_UNITS), nn.ReLU(), nn.Linear(_TOP_UNITS, 2))
        self.register_buffer("extremes", torch.tensor([0.3, 0.8]))
        self.register_buffer("harm_done", torch.zeros(N_ACTS))
        self.register_buffer("times_taken", torch.full((N_ACTS,), _PRESUMED_INNOCENT))

    def combine(self, situations: Tensor, actions: Tensor) -> Tensor:
        return torch.addmm(situations, actions, self.acts)

    def track_noise(self, feedback_logits: Tensor) -> None:
        """Even the worst turns draw some positive feedback, and the best some negative: that is the noise."""
        quantiles = torch.tensor(_EXTREMES, device=feedback_logits.device)
        self.extremes.lerp_(feedback_logits.detach().sigmoid().quantile(quantiles), _MOMENTUM)

    def judge(self, units: Tensor) -> tuple[Tensor, Tensor]:
        """How good each turn is with the noise taken out, and how well its dialog will go on; both from 0 to 1."""
        return self._read(self.top(units))

    def _read(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        liked, outlook = logits.sigmoid().unbind(dim=1)
        worst, best = self.extremes
        return ((liked - worst) / (best - worst).clamp(min=1e-3)).clamp(0, 1), outlook

    def worth(self, units: Tensor, foresight: float) -> Tensor:
        return _worth(*self.judge(units), foresight)

    @property
    def suspicion(self) -> Tensor:
        """For each act, the harm that it has done in company, on average over the turns where alone it does none."""
        return self.harm_done / self.times_taken

    def tally_blame(self, situations: Tensor, actions: Tensor, pruned: Tensor) -> None:
        """Acts that spoil the pruned turn too don't count: they are wrong in that situation, and pruning sees to it."""
        rows, acts = actions.nonzero(as_tuple=True)
        units, core = self.combine(situations, actions), self.combine(situations, pruned)
        harm = self.judge(units[rows] - self.acts[acts])[0] - self.judge(units)[0][rows]
        harmless = self.judge(core[rows] + self.acts[acts] * (1 - pruned[rows, acts, None]))[0] > _GOOD
        self.harm_done.index_add_(0, acts, harm * (harmless & (harm > _CLEAR_HARM)))
        self.times_taken.index_add_(0, acts, harmless.float())

    def prune(
        self, situations: Tensor, actions: Tensor, reluctance: Tensor, act_cost: float, foresight: float
    ) -> Tensor:
        """Drop acts one by one, the most to blame first, until each that is left is worth its cost.

        `reluctance` breaks ties between acts that do the same job. The last act stays: logs hold few empty turns,
        so the critic knows little about them. Nothing is ever added, as a critic is easily fooled by unseen acts.
        """
        actions, units = actions.clone(), self.combine(situations, actions)
        worth, rows = self.worth(units, foresight), torch.arange(len(actions), device=actions.device)
        while len(rows := rows[actions[rows].sum(dim=1) > 1]):
            positions, acts = actions[rows].nonzero(as_tuple=True)
            owners = rows[positions]
            logits = self.top(units[owners] - self.acts[acts])
            outcomes = actions.new_full((len(rows), actions.shape[1]), -torch.inf)
            outcomes[positions, acts] = _worth(*self._read(logits), foresight)
            droppable = outcomes > torch.maximum(worth[rows] - act_cost, outcomes.amax(dim=1) - TIE)[:, None]
            outcomes[positions, acts] += _HASTE * logits[:, 1]
            best, dropped = torch.where(droppable, outcomes - reluctance[rows], -torch.inf).max(dim=1)
            rows, dropped = rows[best.isfinite()], dropped[best.isfinite()]
            actions[rows, dropped] = 0
            units[rows] -= self.acts[dropped]
            worth[rows] = self.worth(units[rows], foresight)
        return actions
