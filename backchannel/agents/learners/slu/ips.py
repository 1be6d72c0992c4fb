"""Inverse propensity scoring (equations 2 and 4 of Falke and Lehnen 2021), which serves every attribution method:

    L = -1/n Σ_i Σ_c δ_i^c min(π(y_i^c | x_i) / p_i^c, max_ratio)

Here y_i^c is a part of a logged answer, p_i^c its propensity and δ_i^c the feedback that is attributed to it.

A ratio's gradient vanishes where π is near 0 or 1, and at the clip. That suits the paper's small steps on a large
model. A small network soon saturates, and then no blame moves a confident error. So by default each part has the
logarithm in its place, whose gradient grows with the error:

    L = -1/n Σ_i Σ_c |δ_i^c| log(π(y_i^c | x_i) if δ_i^c > 0, and otherwise 1 - π(y_i^c | x_i))
"""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat
from torch import Tensor

from backchannel.agents.learners.slu import attribution
from backchannel.agents.learners.slu.advantage import by_advantage
from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, BatchSampler, batches, ranges
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Floats

_MAX_PROBABILITY = 0.999
"""A part with no alternative, such as the only domain, may be blamed too."""
_ATTRIBUTIONS: dict[str, Callable[[Learner[Any]], attribution.Attribution]] = {
    "overall": attribution.overall,
    "positive": attribution.positive,
    "propensity": attribution.propensity,
    "adva-uni": functools.partial(by_advantage, uniform=True),
    "adva-prop": functools.partial(by_advantage, uniform=False),
    "oracle": attribution.oracle,
}


class IpsSettings(SluSettings):
    attribution: Literal["overall", "positive", "propensity", "adva-uni", "adva-prop", "oracle"] = "positive"
    every_domain: bool = False
    """Whether an intent and its tags also learn from answers whose domain got no positive feedback."""
    objective: Literal["log", "ratio"] = "log"
    """`ratio` is the paper's."""
    max_ratio: Annotated[float, Field(ge=1)] = 10.0
    """Importance ratios are clipped here."""
    estimator_rate: PositiveFloat = 3e-3
    """The learning rate of the feedback estimator of `adva-uni` and `adva-prop`."""


def ips_loss(log_probabilities: Tensor, propensities: Tensor, feedback: Tensor, max_ratio: float) -> Tensor:
    """Summed over answers and parts."""
    log_ratios = log_probabilities - propensities.log()
    ratios = log_ratios.clamp(max=math.log(max_ratio)).exp()
    return -(feedback * ratios).sum()


def log_loss(log_probabilities: Tensor, feedback: Tensor) -> Tensor:
    """Summed over answers and parts."""
    log_complements = (-_MAX_PROBABILITY * log_probabilities.exp()).log1p()
    return -(feedback.relu() * log_probabilities + (-feedback).relu() * log_complements).sum()


class Ips(Learner[IpsSettings]):
    defaults = IpsSettings(**Learner.defaults.model_dump())

    def __init__(self, network: SluNetwork, settings: IpsSettings, data: TrainingData) -> None:
        super().__init__(network, settings, data)
        answers = data.answers
        feedback = self.attribute_feedback()
        # An answer whose parts all got 0 has no gradient.
        useful_rows = np.flatnonzero(answers.sum_over_parts(np.abs(feedback)))
        useful_parts = answers.flat_part_indices(useful_rows)
        # Made-up utterances count as labelled ones do: their feedback and their propensities are 1.
        augmented = self.augment(answers.select(np.flatnonzero((data.feedback == 1) & data.slots_known)))
        ones = np.ones(len(augmented.parts), np.float32)
        self._answers = Answers.join([answers.select(useful_rows), augmented])
        self._feedback = np.concatenate([feedback[useful_parts], ones])
        self._propensities = np.concatenate([data.propensities[useful_parts], ones])
        self._sampler = BatchSampler(self._answers.lengths, settings.batch_size)

    def attribute_feedback(self) -> Floats:
        """δ for each part of each answer. Positive feedback needs no attribution: every part gets 1."""
        answers = self.data.answers
        attribute = _ATTRIBUTIONS[self.settings.attribution](self)
        feedback = np.ones(len(answers.parts), np.float32)
        negatives = np.flatnonzero(self.data.feedback == 0)
        for batch in batches(answers.lengths[negatives]):
            rows = negatives[batch]
            attributed = attribute(rows)
            if not self.settings.every_domain:
                domain_is_right = attributed[:, :1] > 0
                attributed[:, 1:] *= domain_is_right
            # A tag's probability is given the one before it. Blaming the rest of a slot too would only shorten it.
            continues_slot = self.network.labels.is_inside[answers.parts_of(rows)[:, 3:]]
            previous_is_blamed = attributed[:, 2:-1] < 0
            attributed[:, 3:] *= ~(continues_slot & previous_is_blamed)
            feedback[answers.part_indices(rows)] = attributed
        silent = np.flatnonzero(~self.data.slots_known)
        feedback[ranges(answers.part_starts[silent] + 2, answers.lengths[silent])] = 0
        return feedback

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        rows = self._sampler.draw(step.generator)
        indices = self._answers.part_indices(rows)
        log_probabilities = self.log_probabilities(self._answers, rows)
        feedback = self.data.tensor(self._feedback[indices])
        if self.settings.objective == "log":
            loss = log_loss(log_probabilities, feedback)
        else:
            propensities = self.data.tensor(self._propensities[indices])
            loss = ips_loss(log_probabilities, propensities, feedback, self.settings.max_ratio)
        return {"ips": loss / self.settings.batch_size}


class OracleIps(Ips):
    needs_labels = True
