"""Learning from labels, by cross-entropy (equation 3 of Falke and Lehnen 2021): L = -1/n Σ log π(y* | x)."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from backchannel.agents.learners.slu.base import Learner, SluSettings, rarities
from backchannel.agents.learners.slu.temperature import fit_temperature
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, BatchSampler, batches
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Bools, Ints

_CALIBRATED_AT = 0.6
"""A share of the run."""
_MAX_CALIBRATION_ROWS = 1000


class SupervisedSettings(SluSettings):
    unseen_slot_logit: NonNegativeFloat = 4.0
    """How unlikely a slot starts out under an intent that it was never labelled with."""
    calibration: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    """The share of each intent's labels that are held back for the first part of the run, to fit the temperature."""


class Supervised(Learner[SupervisedSettings]):
    defaults = SupervisedSettings(
        epochs=100, min_steps=200, max_steps=2500, batch_size=32, learning_rate=8e-3, weight_decay=0.5
    )
    temperature: Tensor

    def __init__(self, network: SluNetwork, settings: SupervisedSettings, data: TrainingData) -> None:
        super().__init__(network, settings, data)
        unseen = _unseen_slots(data.answers, network.labels)
        network.intent_tags.data -= settings.unseen_slot_logit * data.tensor(unseen)
        self.register_buffer("temperature", torch.ones(()))
        self._held_back = _choose_held_back(data, settings.calibration)
        first = data.answers.select(np.setdiff1d(np.arange(len(data.answers)), self._held_back))
        self._first_sampler = self._sampler(first, stage=0)
        self._last_sampler = self._sampler(data.answers, stage=1)

    def _sampler(self, labelled: Answers, stage: int) -> tuple[Answers, BatchSampler]:
        repeats = rarities(labelled.intents).round().astype(np.int64)
        repeated = labelled.select(np.repeat(np.arange(len(labelled)), repeats))
        answers = Answers.join([repeated, self.augment(repeated, stage=stage)])
        return answers, BatchSampler(answers.lengths, self.settings.batch_size)

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        calibration_step = int(_CALIBRATED_AT * self.n_steps)
        if step.number == calibration_step and len(self._held_back):
            self.temperature.fill_(self._fit_temperature())
        answers, sampler = self._first_sampler if step.number < calibration_step else self._last_sampler
        rows = sampler.draw(step.generator)
        return {"labelled": -self.log_probabilities(answers, rows).sum() / self.settings.batch_size}

    @torch.no_grad()
    def _fit_temperature(self) -> float:
        held_back = self.data.answers.select(self._held_back)
        network = self.network.eval()
        inputs = [self.data.batch(held_back, rows) for rows in batches(held_back.lengths)]
        logits = torch.cat([network.intent_log_probabilities(network(words)) for words, _ in inputs])
        intents = torch.cat([parts[:, 1] for _, parts in inputs])
        network.train()
        return fit_temperature(
            lambda temperature: -float(cross_entropy(logits / temperature, intents, reduction="sum"))
        )


def _choose_held_back(data: TrainingData, share: float) -> Ints:
    """That share of each intent's distinct utterances, rounded down, with their repeats."""
    n_rows = data.n_labelled - data.n_names
    utterances = data.answers.utterances
    _, distinct = np.unique(utterances[:n_rows], return_index=True)
    generator = np.random.default_rng([data.seed, 1])
    intents = data.answers.intents[distinct]
    chosen = []
    for intent in np.unique(intents):
        rows = generator.permutation(distinct[intents == intent])
        chosen.append(rows[: int(share * len(rows))])
    kept = generator.permutation(np.concatenate(chosen))[:_MAX_CALIBRATION_ROWS]
    return np.flatnonzero(np.isin(utterances, utterances[kept]))


def _unseen_slots(labelled: Answers, labels: Labels) -> Bools:
    """[intent, tag]: whether the tag is of a slot that the intent was never labelled with."""
    unseen = np.ones((len(labels.intents), len(labels.tags)), bool)
    unseen[np.repeat(labelled.intents, labelled.lengths), labelled.tags] = False
    unseen[:, labels.first_tags[:-1]] = False  # each domain's O
    is_beginning = np.roll(labels.is_inside, -1)
    unseen[:, labels.is_inside] = unseen[:, is_beginning]
    return unseen
