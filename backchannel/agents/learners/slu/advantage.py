"""Attribution by advantage (equation 7 of Falke and Lehnen 2021), with the feedback estimator that it needs."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.learners.slu.attribution import Attribution
from backchannel.agents.learners.slu.base import Learner, Material, SluSettings
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Pool
from backchannel.agents.slu.network import NEVER, Conditionals, SluNetwork
from backchannel.simulator.state import Array

_HIDDEN = 128
_ESTIMATOR_STEPS = 0.5
"""As a share of the learner's own."""


class Estimator(Learner[SluSettings]):
    """Predicts feedback from -1 to 1. The labels join after the encoder, so other answers cost no further pass."""

    def __init__(self, network: SluNetwork, settings: SluSettings, material: Material) -> None:
        labels = network.labels
        super().__init__(SluNetwork(labels, [copy.deepcopy(network.first_encoder)]), settings, material)
        self.word = nn.Linear(network.first_encoder.size, _HIDDEN)
        sizes = (len(labels.domains), len(labels.intents), len(labels.tags))
        self.domains, self.intents, self.tags = (nn.Embedding(size, _HIDDEN) for size in sizes)
        self.fault = nn.Linear(_HIDDEN, 1)
        nn.init.constant_(self.fault.bias, -3)
        self._pool = Pool(material.answers.lengths, settings.batch_size)

    def judge(self, words: Tensor) -> Callable[[Tensor], Tensor]:
        """A function from answers to these words to their estimated feedback."""
        states = self.word(self.network.first_encoder(words)[1])

        def estimate(parts: Tensor) -> Tensor:
            heads = self.domains(parts[:, :1]) + self.intents(parts[:, 1:2])
            faults = self.fault((states + heads + self.tags(parts[:, 2:])).relu())
            return 2 * torch.exp(-nn.functional.softplus(faults).sum(dim=(1, 2))) - 1

        return estimate

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        rows = self._pool.draw(step.generator)
        words, parts = self.material.read(self.material.answers, rows)
        errors = self.judge(words)(parts) - self.material.tensor(2 * self.material.feedback[rows] - 1)
        return {"estimator": errors.square().sum() / self.settings.batch_size}


def advantages(estimate: Callable[[Tensor], Tensor], parts: Tensor, chances: Conditionals, uniform: bool) -> Tensor:
    """For each part, the answer's estimated feedback less its weighted mean over that part's alternatives.

    Those are all domains, the domain's intents, and a word's two likeliest tags.
    """
    own = estimate(parts)
    options = [chances.domains, chances.intents, *chances.tags.unbind(dim=1)]
    columns = []
    for part, log_chances in enumerate(options):
        n_possible = int((log_chances > NEVER / 2).sum(dim=1).max())
        likeliest, labels = log_chances.topk(n_possible if part < 2 else min(2, n_possible), dim=1)
        weights = (likeliest > NEVER / 2).float() if uniform else likeliest.exp()
        others = [parts.index_copy(1, parts.new_tensor([part]), label[:, None]) for label in labels.unbind(dim=1)]
        estimates = torch.stack([estimate(other) for other in others], dim=1)
        columns.append(own - (weights * estimates).sum(dim=1) / weights.sum(dim=1))
    return torch.stack(columns, dim=1)


def by_advantage(learner: Learner[Any], uniform: bool) -> Attribution:
    steps = max(round(_ESTIMATOR_STEPS * learner.n_steps), 1)
    changes = {"min_steps": steps, "max_steps": steps, "learning_rate": learner.settings.estimator_rate}
    changes["augmentation"] = 0
    estimator = Estimator(learner.network, learner.settings.changed(changes), learner.material)
    learner.material.fit(estimator, "estimator")
    estimator.eval()

    @torch.no_grad()
    def attribute(rows: Array) -> Array:
        words, parts = learner.material.read(learner.material.answers, rows)
        chances = learner.network.eval().conditionals(learner.network(words, parts[:, 0]), parts)
        return np.asarray(advantages(estimator.judge(words), parts, chances, uniform).numpy(force=True))

    return attribute
