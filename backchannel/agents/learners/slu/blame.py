"""Our SLU learner: classification EM on the likelihood of the feedback, with the right answer y latent.

    p(y | x, feedback) ∝ π(y | x) r(y)        L = -Σ_x w(x) log π(ŷ(x) | x)

r(y) is how much likelier the feedback is if y is right (see `noise.py`). ŷ is the likeliest answer under p, where its
posterior reaches a threshold. So the blame for a disliked answer falls on its most doubtful part, which takes its next
best label. A liked answer's weight w is the inverse of its prior, because those that get liked are mostly easy.
"""

import copy
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from backchannel.agents.learners.slu.base import Learner, SluSettings, rarities
from backchannel.agents.learners.slu.groups import group_answers
from backchannel.agents.learners.slu.noise import fit_reliability, posteriors
from backchannel.agents.learners.slu.relabelling import Relabeller
from backchannel.agents.learners.slu.rephrasing import find_sequels, with_leads
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, BatchSampler
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Bools, Floats

AUGMENTATION = 2 / 3
_MIN_LOG_RATIO = 0.5
"""Feedback that says less, such as a user who just goes on, settles nothing."""
_LABEL_WEIGHT = 3.0
"""The start has the labels by heart, so their priors say nothing."""


class BlameSettings(SluSettings):
    stages: PositiveInt = 8
    """The first learns the logged answers that are taken as right. Each later one begins by relabelling the rest."""
    threshold: Annotated[float, Field(gt=0.5, le=1)] = 0.75
    """The posterior probability from which an answer, or just its intent, is learned."""
    max_weight: Annotated[float, Field(ge=1)] = 10.0
    """The most that a liked answer weighs, if it was unexpected."""
    rephrasings: bool = True
    """Whether a user's next message is a lead to an utterance's intent."""
    check: bool = True
    """Whether some feedback is held out, to decide if the new model replaces the start."""


@dataclass(frozen=True)
class Targets:
    """Answers to learn."""

    answers: Answers
    has_tags: Bools
    """Where false, only the domain and the intent are learned."""
    weights: Floats

    def __add__(self, other: "Targets") -> "Targets":
        return Targets(
            Answers.join([self.answers, other.answers]),
            np.concatenate([self.has_tags, other.has_tags]),
            np.concatenate([self.weights, other.weights]),
        )

    def where(self, is_kept: Bools) -> "Targets":
        return Targets(self.answers.select(np.flatnonzero(is_kept)), self.has_tags[is_kept], self.weights[is_kept])


@dataclass(frozen=True)
class _Stage:
    number: int
    answers: Answers
    has_tags: Bools
    sampler: BatchSampler


class Blame(Learner[BlameSettings]):
    defaults = BlameSettings(**Learner.defaults.model_dump()).changed({"augmentation": AUGMENTATION})
    uses_unrated = True
    stage: Tensor

    def __init__(self, network: SluNetwork, settings: BlameSettings, data: TrainingData) -> None:
        super().__init__(network, settings, data)
        self.groups = group_answers(data)
        self.reliability, priors = fit_reliability(self.groups)
        labels = data.answers.select(np.arange(data.n_labelled))
        self._labels = Targets(
            labels, np.ones(len(labels), bool), np.full(len(labels), min(_LABEL_WEIGHT, settings.max_weight))
        )
        # These stay: the model is trained on them, so its later opinion of them would be no evidence.
        is_settled = posteriors(self.groups, self.reliability, priors) >= settings.threshold
        is_settled &= self.reliability.log_ratios(self.groups) >= _MIN_LOG_RATIO
        has_tags = self.groups.slots_known | (not network.labels.has_slots)
        weights = 1 / priors.clip(min=1 / settings.max_weight)
        self._settled = Targets(self.groups.answers, has_tags, weights).where(is_settled)

        rows = data.unlabelled_rows
        self._utterances = data.answers.select(rows[np.unique(data.answers.utterances[rows], return_index=True)[1]])
        self._sequels = find_sequels(data, self._utterances.utterances)
        # The teacher is the network as it was when the stage began. It is saved, so a run resumes exactly.
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        self.register_buffer("stage", torch.zeros((), dtype=torch.int64))
        self._stage: _Stage | None = None

    def known_answers(self) -> Answers:
        return (self._labels + self._settled).answers

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        number = int(step.progress * self.settings.stages)
        if number > self.stage:
            self.teacher.load_state_dict(self.network.state_dict())
            self.stage.fill_(number)
        if self._stage is None or self._stage.number != number:
            self._stage = self.draw_stage(number)
        rows = self._stage.sampler.draw(step.generator)
        log_probabilities = self.log_probabilities(self._stage.answers, rows)
        has_tags = self.data.tensor(self._stage.has_tags[rows])
        return {
            "intents": -log_probabilities[:, :2].sum() / self.settings.batch_size,
            "tags": -log_probabilities[has_tags, 2:].sum() / self.settings.batch_size,
        }

    def draw_stage(self, number: int) -> _Stage:
        """As many answers as the stage has room for: some drawn by weight, and the rest made up from them."""
        trusted = self._labels + self._settled.where(self._settled.has_tags)
        targets = trusted + (self.relabel() if number else self._settled.where(~self._settled.has_tags))
        weights = rarities(targets.answers.intents) * targets.weights
        size = max(self.n_steps // self.settings.stages, 1) * self.settings.batch_size
        generator = np.random.default_rng([self.data.seed, number, 1])
        drawn = generator.choice(len(weights), round(size * (1 - self.augmentation)) or 1, p=weights / weights.sum())
        templates = targets.where(targets.has_tags).answers
        made_up = self.make_up(templates, size - len(drawn), weights[targets.has_tags], len(trusted.answers), number)
        answers = Answers.join([targets.answers.select(drawn), made_up])
        has_tags = np.concatenate([targets.has_tags[drawn], np.ones(len(made_up), bool)])
        return _Stage(number, answers, has_tags, BatchSampler(answers.lengths, self.settings.batch_size))

    def relabel(self) -> Targets:
        """The teacher's likeliest answers, given the feedback, to the utterances that it doesn't wholly settle."""
        utterances = self._utterances
        relabeller = Relabeller(self.teacher.eval(), self.data, self.groups, self.reliability.log_ratios(self.groups))
        settled = np.searchsorted(utterances.utterances, self._settled.answers.utterances)
        unsettled = np.setdiff1d(np.arange(len(utterances)), settled)
        intent_posteriors = np.zeros((len(utterances), len(self.network.labels.intents)), np.float32)
        intent_posteriors[settled, self._settled.answers.intents] = 1
        intent_posteriors[unsettled] = relabeller.intents(utterances.select(unsettled))
        weights = np.ones(len(utterances))
        weights[settled] = self._settled.weights
        if self.settings.rephrasings:
            intent_posteriors = with_leads(intent_posteriors, self._sequels)

        is_wanted = intent_posteriors.max(axis=1) >= self.settings.threshold
        is_wanted[settled[self._settled.has_tags]] = False
        rows = np.flatnonzero(is_wanted)
        intents = intent_posteriors[rows].argmax(axis=1)
        answers, tag_posteriors = relabeller.tags(utterances.select(rows), intents)
        has_tags = intent_posteriors[rows, intents] * tag_posteriors >= self.settings.threshold
        return Targets(answers, has_tags, weights[rows])
