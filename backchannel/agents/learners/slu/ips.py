"""The one IPS trainer (equation 4 of Falke and Lehnen 2021) that serves every attribution method."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat
from torch import Tensor

from backchannel.agents.learners.slu import attribution
from backchannel.agents.learners.slu.advantage import by_advantage
from backchannel.agents.learners.slu.base import Learner, Material, SluSettings
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, Pool, batches, ranges
from backchannel.agents.slu.network import SluNetwork
from backchannel.simulator.state import Array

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
    max_ratio: Annotated[float, Field(ge=1)] = 10.0
    estimator_rate: PositiveFloat = 3e-3


def ips_loss(log_probabilities: Tensor, propensities: Tensor, feedback: Tensor, max_ratio: float) -> Tensor:
    """Summed over answers and parts."""
    return -(feedback * (log_probabilities - propensities.log()).clamp(max=math.log(max_ratio)).exp()).sum()


class Ips(Learner[IpsSettings]):
    defaults = IpsSettings(**Learner.defaults.model_dump())

    def __init__(self, network: SluNetwork, settings: IpsSettings, material: Material) -> None:
        super().__init__(network, settings, material)
        answers, feedback = material.answers, self._attribute()
        useful = np.flatnonzero(np.add.reduceat(np.abs(feedback), answers.part_starts))
        places = ranges(answers.part_starts[useful], answers.lengths[useful] + 2)
        made_up = self.make_up(answers.select(np.flatnonzero(material.feedback)))
        self._answers, ones = Answers.join([answers.select(useful), made_up]), np.ones(len(made_up.parts), np.float32)
        self._feedback = np.concatenate([feedback[places], ones])
        self._propensities = np.concatenate([material.propensities[places], ones])
        self._pool = Pool(self._answers.lengths, settings.batch_size)

    def _attribute(self) -> Array:
        """Positive feedback needs no attribution: every part gets 1."""
        answers, negatives = self.material.answers, np.flatnonzero(self.material.feedback == 0)
        attribute, feedback = _ATTRIBUTIONS[self.settings.attribution](self), np.ones(len(answers.parts), np.float32)
        for batch in batches(answers.lengths[negatives]):
            shares = attribute(negatives[batch])
            if not self.settings.every_domain:
                shares[:, 1:] *= shares[:, :1] > 0
            places = answers.part_places(negatives[batch])
            # A tag's probability is given the one before it. Blaming the rest of a slot too would only shorten it.
            shares[:, 3:] *= ~(self.network.labels.is_inside[answers.parts[places[:, 3:]]] & (shares[:, 2:-1] < 0))
            feedback[places] = shares
        return feedback

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        settings, tensor = self.settings, self.material.tensor
        rows = self._pool.draw(step.generator)
        chances, places = (
            self.network.log_probabilities(*self.read_scores(self._answers, rows)),
            self._answers.part_places(rows),
        )
        loss = ips_loss(chances, tensor(self._propensities[places]), tensor(self._feedback[places]), settings.max_ratio)
        return {"ips": loss / settings.batch_size}


class OracleIps(Ips):
    needs_labels = True
