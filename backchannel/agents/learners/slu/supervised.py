"""Learning from labels, by cross-entropy (equation 3 of Falke and Lehnen 2021): L = -1/n Σ log π(y* | x)."""

import numpy as np
from pydantic import NonNegativeFloat
from torch import Tensor

from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, BatchSampler
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Bools


class SupervisedSettings(SluSettings):
    unseen_slot_logit: NonNegativeFloat = 4.0
    """How unlikely a slot starts out under an intent that it was never labelled with."""


class Supervised(Learner[SupervisedSettings]):
    defaults = SupervisedSettings(
        epochs=100, min_steps=200, max_steps=2500, batch_size=32, learning_rate=8e-3, weight_decay=0.5
    )

    def __init__(self, network: SluNetwork, settings: SupervisedSettings, data: TrainingData) -> None:
        super().__init__(network, settings, data)
        unseen = _unseen_slots(data.answers, network.labels)
        network.intent_tags.data -= settings.unseen_slot_logit * data.tensor(unseen)
        self._answers = Answers.join([data.answers, self.augment(data.answers)])
        self._sampler = BatchSampler(self._answers.lengths, settings.batch_size)

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        rows = self._sampler.draw(step.generator)
        return {"labelled": -self.log_probabilities(self._answers, rows).sum() / self.settings.batch_size}


def _unseen_slots(labelled: Answers, labels: Labels) -> Bools:
    """[intent, tag]: whether the tag is of a slot that the intent was never labelled with."""
    unseen = np.ones((len(labels.intents), len(labels.tags)), bool)
    unseen[np.repeat(labelled.intents, labelled.lengths), labelled.tags] = False
    unseen[:, labels.first_tags[:-1]] = False  # each domain's O
    is_beginning = np.roll(labels.is_inside, -1)
    unseen[:, labels.is_inside] = unseen[:, is_beginning]
    return unseen
