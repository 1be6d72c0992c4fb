"""Attribution by advantage (equation 7 of Falke and Lehnen 2021), with the feedback estimator f that it needs."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from backchannel.agents.learners.slu.attribution import Attribution
from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import BatchSampler
from backchannel.agents.slu.network import NEVER, Conditionals, SluNetwork
from backchannel.arrays import Floats, Ints

_HIDDEN = 128
_ESTIMATOR_STEPS = 0.5
"""As a share of the learner's own."""
_TAG_ALTERNATIVES = 2

Estimate = Callable[[Tensor], Tensor]
"""f(x, ·) for fixed utterances x: from the parts of their answers to the estimated feedback."""


class FeedbackEstimator(Learner[SluSettings]):
    """Regresses on the feedback δ, from -1 to 1.

    Each word has a probability of being at fault, and an answer is liked if none is. The labels join after the encoder,
    so other answers to the same words cost no further pass.
    """

    def __init__(self, network: SluNetwork, settings: SluSettings, data: TrainingData) -> None:
        labels = network.labels
        super().__init__(SluNetwork(labels, [copy.deepcopy(network.first_encoder)]), settings, data)
        self.word = nn.Linear(network.first_encoder.size, _HIDDEN)
        self.domains = nn.Embedding(len(labels.domains), _HIDDEN)
        self.intents = nn.Embedding(len(labels.intents), _HIDDEN)
        self.tags = nn.Embedding(len(labels.tags), _HIDDEN)
        self.fault = nn.Linear(_HIDDEN, 1)
        nn.init.constant_(self.fault.bias, -3)
        self._sampler = BatchSampler(data.answers.lengths, settings.batch_size)

    def given(self, words: Tensor) -> Estimate:
        _, word_vectors = self.network.first_encoder(words)
        states = self.word(word_vectors)

        def estimate(parts: Tensor) -> Tensor:
            domain_and_intent = self.domains(parts[:, :1]) + self.intents(parts[:, 1:2])
            fault_logits = self.fault((states + domain_and_intent + self.tags(parts[:, 2:])).relu())
            p_no_fault = torch.exp(-nn.functional.softplus(fault_logits).sum(dim=(1, 2)))
            return 2 * p_no_fault - 1

        return estimate

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        rows = self._sampler.draw(step.generator)
        words, parts = self.data.batch(self.data.answers, rows)
        feedback = self.data.tensor(2 * self.data.feedback[rows] - 1)
        errors = self.given(words)(parts) - feedback
        return {"estimator": errors.square().sum() / self.settings.batch_size}


def advantages(estimate: Estimate, parts: Tensor, conditionals: Conditionals, uniform: bool) -> Tensor:
    """Equation 7 for each part c of the answers y: δ^c = f(x, y) - Σ_y' w_y' f(x, y with y' as its part c).

    The alternatives y' are all domains, the domain's intents, or a word's two likeliest tags. Their weights w sum to 1,
    and are equal or else follow the model's probabilities.
    """
    logged_estimate = estimate(parts)
    distributions = [conditionals.domains, conditionals.intents, *conditionals.tags.unbind(1)]
    columns = []
    for part, log_probabilities in enumerate(distributions):
        n_alternatives = int((log_probabilities > NEVER / 2).sum(dim=1).max())
        if part >= 2:
            n_alternatives = min(n_alternatives, _TAG_ALTERNATIVES)
        top_log_probabilities, alternatives = log_probabilities.topk(n_alternatives, dim=1)
        is_possible = top_log_probabilities > NEVER / 2
        weights = is_possible.float() if uniform else top_log_probabilities.exp()
        estimates = torch.stack([estimate(_replace(parts, part, label)) for label in alternatives.unbind(1)], dim=1)
        baseline = (weights * estimates).sum(dim=1) / weights.sum(dim=1)
        columns.append(logged_estimate - baseline)
    return torch.stack(columns, dim=1)


def _replace(parts: Tensor, part: int, labels: Tensor) -> Tensor:
    return parts.index_copy(1, parts.new_tensor([part]), labels[:, None])


def by_advantage(learner: Learner[Any], uniform: bool) -> Attribution:
    """Trains the estimator first."""
    data = learner.data
    steps = max(round(_ESTIMATOR_STEPS * learner.n_steps), 1)
    settings = learner.settings.changed(
        {"min_steps": steps, "max_steps": steps, "learning_rate": learner.settings.estimator_rate, "augmentation": 0}
    )
    estimator = FeedbackEstimator(learner.network, settings, data)
    data.fit(estimator, "estimator")
    estimator.eval()

    @torch.no_grad()
    def attribute(rows: Ints) -> Floats:
        network = learner.network.eval()
        words, parts = data.batch(data.answers, rows)
        conditionals = network.conditionals(network(words, parts[:, 0]), parts)
        return advantages(estimator.given(words), parts, conditionals, uniform).numpy(force=True)

    return attribute
