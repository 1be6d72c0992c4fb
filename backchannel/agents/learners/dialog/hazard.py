"""A model of how bad a turn is, fitted to feedback. The *hazard* of the acts a in the state s is

    h(s, a) = sum over features f that are on: need[f] * exp(-sum over acts i taken: relief[f, i])
              + softplus(sum over acts i taken: harm(s, i) - tolerance)

So a turn is bad if it leaves a need unmet, or if its acts together do more harm than users put up with.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, softplus

from backchannel.agents.learners.dialog.pairs import Entries, Pairs
from backchannel.agents.learners.terms import SMALLEST, masked_mean
from backchannel.agents.learners.trainer import Settings, Trainable, TrainingStep
from backchannel.arrays import Bits, Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns

_MAX_NEED = 5.0
_SHORTENED_EVERY = 4


class SharedWeights(nn.Module):
    """Each weight is a mean plus a term from each of its groups. Every term has a normal prior, of the given scale."""

    groups: Tensor
    scales: Tensor

    def __init__(self, mean: float, groupings: Sequence[Ints], scales: Sequence[float]) -> None:
        super().__init__()
        self.mean = mean
        offsets = np.cumsum([0, *(grouping.max() + 1 for grouping in groupings)])
        self.terms = nn.Parameter(torch.zeros(offsets[-1]))
        self.register_buffer("groups", torch.from_numpy(np.stack(groupings) + offsets[:-1, None]), persistent=False)
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32), persistent=False)

    def forward(self) -> Tensor:
        return self.mean + self.scales @ self.terms.index_select(0, self.groups.view(-1)).view(self.groups.shape)


def _pick(values: Tensor, positions: Ints) -> Tensor:
    return values.index_select(0, torch.from_numpy(positions))


def _sum_by(values: Tensor, positions: Ints, size: int) -> Tensor:
    return torch.zeros(size).index_add(0, torch.from_numpy(positions), values)


class Hazards(NamedTuple):
    """The two parts of each turn's hazard."""

    unmet_needs: Tensor
    excess_harm: Tensor

    @property
    def total(self) -> Tensor:
        return self.unmet_needs + self.excess_harm


class HazardModel(nn.Module):
    """Before any feedback, it takes features to need little, and acts to do little good or harm."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__()
        self.pairs = pairs
        self.need_logits = SharedWeights(-3, pairs.feature_groupings, (1, 2, 1))
        self.relief_logits = SharedWeights(-3, pairs.groupings, (1, 2, 0.7, 0.5))
        self.harm_weights = SharedWeights(0, pairs.groupings, (0.3, 0.7, 0.7, 0.15))
        self.harm_biases = SharedWeights(-1, pairs.act_groupings, (1, 1.5, 1.5, 1))
        self.tolerance = SharedWeights(4, [np.zeros(1, np.int64)], (2,))

    def needs(self) -> Tensor:
        return _MAX_NEED * torch.sigmoid(self.need_logits())

    def reliefs(self) -> Tensor:
        return softplus(self.relief_logits())

    def forward(self, observations: Bits, actions: Bits) -> Hazards:
        """Few bits are on, so it works on lists of those."""
        n_turns = len(observations)
        features = Entries.of(observations)
        acts = Entries.of(actions)
        met = self.pairs.meetings(features, acts, n_turns)

        relief = _sum_by(_pick(self.reliefs(), met.pairs), met.feature_entries, len(features.bits))
        unmet = _pick(self.needs(), features.bits) * torch.exp(-relief)

        harm_from_state = _sum_by(_pick(self.harm_weights(), met.pairs), met.act_entries, len(acts.bits))
        harms = softplus(_pick(self.harm_biases(), acts.bits) + harm_from_state)
        excess_harm = softplus(_sum_by(harms, acts.turns, n_turns) - self.tolerance())
        return Hazards(_sum_by(unmet, features.turns, n_turns), excess_harm)

    def qualities(self, observations: Bits, actions: Bits) -> Floats:
        return quality(self(observations, actions).total).numpy(force=True)


def quality(hazards: Tensor) -> Tensor:
    """The probability that a turn is good. Unlike exp(-h), it keeps a gradient where the model is badly wrong."""
    return (1 + hazards / 2) ** -2


def hide_bits(rows: Bits, share: float, generator: np.random.Generator) -> Bits:
    """A copy in which each bit that is on is turned off with this probability."""
    entries = Entries.of(rows)
    hidden = np.zeros_like(rows)
    hidden[entries.turns, entries.bits] = generator.random(len(entries.bits)) >= share
    return hidden


class HazardLearner(Trainable[Settings]):
    """Fits a model to whether some rows of a log went well, by maximum a posteriori."""

    def __init__(
        self, model: HazardModel, settings: Settings, log: LoggedTurns, went_well: Floats, rows: Ints, pessimism: float
    ) -> None:
        super().__init__(settings)
        self.model = model
        self.noise = nn.Parameter(torch.zeros(2))
        self._log = log
        self._went_well = went_well
        self._rows = rows
        self._pessimism = pessimism

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        rows = step.generator.choice(self._rows, self.settings.batch_size)
        observations = self._log.observations(rows)
        actions = self._log.actions(rows)
        went_well = self._went_well[rows]

        good = np.flatnonzero(went_well)[: len(rows) // _SHORTENED_EVERY]
        shortened = hide_bits(actions[good], 0.5, step.generator)
        is_shorter = torch.from_numpy((shortened != actions[good]).any(axis=1))
        hazards = self.model(np.concatenate([observations, observations[good]]), np.concatenate([actions, shortened]))
        qualities = quality(hazards.total[: len(rows)])
        shortened_qualities = quality(hazards.unmet_needs[len(rows) :])

        # Feedback is noisy: these are the rates at which bad and good turns seem to go well.
        if_bad, if_good = torch.sigmoid(self.noise + torch.tensor([-2.0, 2.0]))
        predicted = torch.lerp(if_bad, if_good, qualities)
        surprise_if_bad = -(1 - shortened_qualities).clamp(min=SMALLEST).log()
        squares = torch.stack([parameter.square().sum() for parameter in self.parameters()]).sum()
        return {
            "feedback": binary_cross_entropy(predicted, torch.from_numpy(went_well)),
            "pessimism": self._pessimism * masked_mean(surprise_if_bad, is_shorter),
            "prior": squares / (2 * len(self._rows)),
        }
