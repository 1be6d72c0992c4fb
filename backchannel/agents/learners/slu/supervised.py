"""What an SLU learner is given, and what it must provide."""

import numpy as np
from pydantic import NonNegativeFloat
from torch import Tensor

from backchannel.agents.learners.slu.base import Learner, Material, SluSettings
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, Pool
from backchannel.agents.slu.network import SluNetwork


class SupervisedSettings(SluSettings):
    unseen_slot_logit: NonNegativeFloat = 4.0
    """How unlikely a slot starts out under an intent that it was never labelled with."""


class Supervised(Learner[SupervisedSettings]):
    defaults = SupervisedSettings(
        epochs=100, min_steps=200, max_steps=2500, batch_size=32, learning_rate=8e-3, weight_decay=0.5
    )

    def __init__(self, network: SluNetwork, settings: SupervisedSettings, material: Material) -> None:
        super().__init__(network, settings, material)
        labelled = material.answers
        unseen = np.ones(network.intent_tags.shape, bool)
        intents, tags = np.repeat(labelled.parts[labelled.part_starts + 1], labelled.lengths), labelled.tags
        unseen[intents, tags] = unseen[:, network.labels.first_tags[:-1]] = False
        unseen[:, network.labels.is_inside] = unseen[:, np.roll(network.labels.is_inside, -1)]
        network.intent_tags.data -= settings.unseen_slot_logit * material.tensor(unseen)
        self._answers = Answers.join([labelled, self.make_up(labelled)])
        self._pool = Pool(self._answers.lengths, settings.batch_size)

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        scores, parts = self.read_scores(self._answers, self._pool.draw(step.generator))
        return {"labelled": -self.network.log_probabilities(scores, parts).sum() / self.settings.batch_size}
