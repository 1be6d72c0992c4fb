"""A model of the feedback that a set of acts draws, and the search for the acts that a turn can do without.

For an observation s and a set of acts a, the critic estimates three numbers from 0 to 1:

    quality(s, a)   the probability of positive feedback, rescaled so that the feedback's noise is taken out
    value(s, a)     the discounted probability that the dialog goes on to end with positive feedback
    utility(s, a)   quality * (1 - future_weight * (1 - value))
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

TIE = 0.1
"""Turns whose utilities differ by less do equally well."""

_HEAD_WIDTH = 48
_NOISE_QUANTILES = (0.1, 0.9)
_MOMENTUM = 0.02
_HARMLESS_QUALITY = 0.8
_MIN_HARM = 0.25
_VALUE_LOGIT_WEIGHT = 2.0
"""Among equally good acts, this favours keeping the one that ends the dialog sooner."""
_PRIOR_HARMLESS_TURNS = 5.0


class Logits(NamedTuple):
    feedback: Tensor
    value: Tensor


class Estimate(NamedTuple):
    quality: Tensor
    value: Tensor

    def utility(self, future_weight: float) -> Tensor:
        return self.quality * (1 - future_weight * (1 - self.value))


class Critic(nn.Module):
    """Its first layer is a sum of embeddings, of the observation and of each act, so dropping an act is a subtraction.

    `states` are embedded observations, and `turns` are states with their acts added.
    """

    like_rates: Tensor
    """How often the worst turns and the best turns are liked."""
    total_harm: Tensor
    harmless_turns: Tensor

    def __init__(self, n_features: int, n_acts: int, width: int) -> None:
        super().__init__()
        self.embed_state = nn.Linear(n_features, width)
        self.act_embeddings = nn.Parameter(0.05 * torch.randn(n_acts, width))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, 2))
        self.register_buffer("like_rates", torch.tensor([0.3, 0.8]))
        self.register_buffer("total_harm", torch.zeros(n_acts))
        self.register_buffer("harmless_turns", torch.full((n_acts,), _PRIOR_HARMLESS_TURNS))

    def logits(self, states: Tensor, actions: Tensor) -> Logits:
        outputs = self.head(self._embed_turns(states, actions))
        return Logits(feedback=outputs[:, 0], value=outputs[:, 1])

    def estimate(self, states: Tensor, actions: Tensor) -> Estimate:
        return self._estimate_of(self._embed_turns(states, actions))

    def _embed_turns(self, states: Tensor, actions: Tensor) -> Tensor:
        return torch.addmm(states, actions, self.act_embeddings)

    def _estimate_of(self, turns: Tensor) -> Estimate:
        return self._denoise(self.head(turns))

    def _denoise(self, outputs: Tensor) -> Estimate:
        p_liked, value = outputs.sigmoid().unbind(dim=1)
        worst, best = self.like_rates
        quality = (p_liked - worst) / (best - worst).clamp(min=1e-3)
        return Estimate(quality.clamp(0, 1), value)

    def track_noise(self, feedback_logits: Tensor) -> None:
        """Even the worst turns draw some positive feedback, and the best some negative: that is the noise."""
        quantiles = torch.tensor(_NOISE_QUANTILES, device=feedback_logits.device)
        self.like_rates.lerp_(feedback_logits.detach().sigmoid().quantile(quantiles), _MOMENTUM)

    @property
    def mean_harm(self) -> Tensor:
        """For each act, the quality that it takes from logged turns, on average over those where it is harmless alone.

        An unwanted fact has some: users put up with one, but not with several.
        """
        return self.total_harm / self.harmless_turns

    def track_harm(self, states: Tensor, actions: Tensor, pruned: Tensor) -> None:
        """An act that spoils the pruned turn too isn't counted: it is wrong in that state, and pruning drops it."""
        rows, acts = actions.nonzero(as_tuple=True)
        embeddings = self.act_embeddings[acts]

        logged_turns = self._embed_turns(states, actions)
        quality_with = self._estimate_of(logged_turns).quality[rows]
        quality_without = self._estimate_of(logged_turns[rows] - embeddings).quality
        harm = quality_without - quality_with

        was_dropped = 1 - pruned[rows, acts, None]
        pruned_with_act = self._embed_turns(states, pruned)[rows] + embeddings * was_dropped
        is_harmless_alone = self._estimate_of(pruned_with_act).quality > _HARMLESS_QUALITY

        self.total_harm.index_add_(0, acts, torch.where(is_harmless_alone & (harm > _MIN_HARM), harm, 0))
        self.harmless_turns.index_add_(0, acts, is_harmless_alone.float())

    def prune(
        self, states: Tensor, actions: Tensor, keep_bonus: Tensor, act_cost: float, future_weight: float
    ) -> Tensor:
        """Drop acts one by one, the most harmful first, until each that is left adds `act_cost` to the utility.

        `keep_bonus` breaks ties between acts that do the same job. The last act stays: logs hold few empty turns,
        so the critic knows little about them. Nothing is ever added, as a critic is easily fooled by unseen acts.
        """
        actions = actions.clone()
        turns = self._embed_turns(states, actions)
        utility = self._estimate_of(turns).utility(future_weight)
        rows = torch.arange(len(actions), device=actions.device)
        while True:
            rows = rows[actions[rows].sum(dim=1) > 1]
            if len(rows) == 0:
                return actions

            # The utility of each turn without each of its acts.
            positions, acts = actions[rows].nonzero(as_tuple=True)
            outputs = self.head(turns[rows[positions]] - self.act_embeddings[acts])
            utility_without = actions.new_full((len(rows), actions.shape[1]), -torch.inf)
            utility_without[positions, acts] = self._denoise(outputs).utility(future_weight)

            # An act may go if it isn't worth its cost, and dropping no other would be clearly better.
            needed_utility = torch.maximum(utility[rows] - act_cost, utility_without.amax(dim=1) - TIE)
            is_droppable = utility_without > needed_utility[:, None]

            priority = utility_without.clone()
            value_logits = outputs[:, 1]
            priority[positions, acts] += _VALUE_LOGIT_WEIGHT * value_logits
            priority = torch.where(is_droppable, priority - keep_bonus[rows], -torch.inf)
            top_priority, dropped = priority.max(dim=1)

            drops_one = top_priority.isfinite()
            rows = rows[drops_one]
            dropped = dropped[drops_one]
            actions[rows, dropped] = 0
            turns[rows] -= self.act_embeddings[dropped]
            utility[rows] = self._estimate_of(turns[rows]).utility(future_weight)
