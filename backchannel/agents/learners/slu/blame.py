"""Our SLU learner: maximum likelihood of the feedback, with self-training and augmentation.

An answer is liked only if all of it is right, so the model's probability of an answer is its probability of positive
feedback. Fitting that puts the blame for a negative answer on its most doubtful parts, with no feedback estimator:

    L = -Σ_(x, y) in R  log π(y | x)  -  Σ_x in O  log(Σ_y π(y | x) r(y) + 1 - Σ_y π(y | x))

R holds the answers that are taken as right: labels, logged answers with a high posterior, pseudo-labels, and made-up
utterances. O holds the open utterances, those with no label and no such logged answer. There, y runs over the logged
answers, and r(y) is the likelihood ratio of y's feedback (see `noise.py`).
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from backchannel.agents.learners.slu.base import Learner, Share, SluSettings
from backchannel.agents.learners.slu.groups import group_answers
from backchannel.agents.learners.slu.noise import estimate_noise, log_likelihood_ratios, posteriors
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, BatchSampler, batches
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Ints

AUGMENTATION = 2 / 3

# Few hard utterances were answered rightly, so each serves as a template in inverse proportion to its prior.
_MAX_TEMPLATE_WEIGHT = 10.0
_PSEUDO_LABEL_TEMPLATE_WEIGHT = 2.0
_LOG_RATIO_BOUNDS = (-8, 12)


class BlameSettings(SluSettings):
    stages: PositiveInt = 3
    """Between two stages, the model pseudo-labels the open utterances again."""
    answer_threshold: Share = 0.7
    """A logged answer is taken as right from this posterior probability on."""
    pseudo_label_threshold: Share = 0.7
    """The same for the model's own answer to an open utterance."""
    check: bool = True
    """Whether the start is kept unless held-out feedback shows the new model to be better."""


def feedback_loss(log_probabilities: Tensor, log_ratios: Tensor, group_of_answer: Tensor, n_groups: int) -> Tensor:
    """-log(Σ_y π(y | x) r(y) + 1 - Σ_y π(y | x)) for each utterance x: one logged answer is right, or else none."""
    probabilities = log_probabilities.exp()
    ratios = log_ratios.clamp(*_LOG_RATIO_BOUNDS).exp()
    zeros = log_probabilities.new_zeros(n_groups)
    none_is_right = (1 - zeros.index_add(0, group_of_answer, probabilities)).clamp(min=0)
    one_is_right = zeros.index_add(0, group_of_answer, probabilities * ratios)
    return -(none_is_right + one_is_right).log()


@dataclass(frozen=True)
class _StageData:
    stage: int
    right: Answers
    """R."""
    open_groups: Ints
    """O."""
    sampler: BatchSampler
    """Numbers the right answers first, then the open groups."""


class _OpenBatch(NamedTuple):
    """Open utterances of one length, and all their logged answers."""

    words: Tensor
    """A row for each utterance. The others have one for each answer."""
    parts: Tensor
    log_ratios: Tensor
    group_of_answer: Tensor


class Blame(Learner[BlameSettings]):
    defaults = BlameSettings(**Learner.defaults.model_dump()).changed({"augmentation": AUGMENTATION})
    stage: Tensor

    def __init__(self, network: SluNetwork, settings: BlameSettings, data: TrainingData) -> None:
        super().__init__(network, settings, data)
        self.groups = group_answers(data)
        self.noise = estimate_noise(self.groups)
        self._log_ratios = log_likelihood_ratios(self.groups, self.noise)
        # The teacher is the network as it was when the stage began. It is saved, so a run resumes exactly.
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        self.register_buffer("stage", torch.zeros((), dtype=torch.int64))
        self._stage_data: _StageData | None = None

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        stage_data = self._data_for(step)
        drawn = stage_data.sampler.draw(step.generator)
        is_right = drawn < len(stage_data.right)
        right_rows = drawn[is_right]
        open_groups = stage_data.open_groups[drawn[~is_right] - len(stage_data.right)]
        n_right = len(right_rows)

        # One pass of the encoder serves both kinds, and all the answers to an open utterance.
        words: list[Tensor] = []
        parts: list[Tensor] = []
        utterance_of_answer = torch.arange(n_right, device=step.device)
        if n_right:
            right_words, right_parts = self.data.batch(stage_data.right, right_rows)
            words.append(right_words)
            parts.append(right_parts)
        if len(open_groups):
            logged = self._open_batch(open_groups)
            words.append(logged.words)
            parts.append(logged.parts)
            utterance_of_answer = torch.cat([utterance_of_answer, n_right + logged.group_of_answer])
        scores = self.network(torch.cat(words))
        if len(utterance_of_answer) > len(drawn):
            scores = scores.select(utterance_of_answer)
        log_probabilities = self.network.log_probabilities(scores, torch.cat(parts)).sum(dim=1)

        totals = {"right": -log_probabilities[:n_right].sum()}
        if len(open_groups):
            totals["open"] = feedback_loss(
                log_probabilities[n_right:], logged.log_ratios, logged.group_of_answer, len(open_groups)
            ).sum()
        return {name: total / self.settings.batch_size for name, total in totals.items()}

    def _data_for(self, step: TrainingStep) -> _StageData:
        stage = int(step.progress * self.settings.stages)
        if stage > self.stage:
            self.teacher.load_state_dict(self.network.state_dict())
            self.stage.fill_(stage)
        if self._stage_data is None or self._stage_data.stage != stage:
            self._stage_data = self.build_stage(stage)
        return self._stage_data

    def build_stage(self, stage: int) -> _StageData:
        groups = self.groups
        is_accepted = (posteriors(groups, self.noise) >= self.settings.answer_threshold) | groups.is_label
        accepted = np.flatnonzero(is_accepted)
        open_groups = np.setdiff1d(np.arange(len(groups)), groups.group_of_answer[accepted])

        right = groups.answers.select(accepted)
        template_weights = np.exp(-self.noise.log_priors[accepted]).clip(max=_MAX_TEMPLATE_WEIGHT)
        if stage > 0 and len(open_groups):
            pseudo_labels = self._pseudo_label(open_groups)
            right = Answers.join([right, pseudo_labels])
            pseudo_label_weights = np.full(len(pseudo_labels), _PSEUDO_LABEL_TEMPLATE_WEIGHT)
            template_weights = np.concatenate([template_weights, pseudo_label_weights])
        augmented = self.augment(right, template_weights, n_sources=len(accepted), stage=stage)
        right = Answers.join([right, augmented])

        lengths = np.concatenate([right.lengths, groups.lengths[open_groups]])
        return _StageData(stage, right, open_groups, BatchSampler(lengths, self.settings.batch_size))

    @torch.no_grad()
    def _pseudo_label(self, open_groups: Ints) -> Answers:
        """The teacher's best answers y, where their posterior π(y | x) r(y) / Z is high enough."""
        teacher = self.teacher.eval()
        pseudo_labels = self.groups.answers.select(self.groups.first_answers[open_groups])
        confident_rows = []
        for rows in batches(pseudo_labels.lengths):
            logged = self._open_batch(open_groups[rows])
            scores = teacher(logged.words)
            best = teacher.best(scores)
            pseudo_labels.parts[pseudo_labels.part_indices(rows)] = best.numpy(force=True)

            # An answer that was never logged has no feedback, so its log-ratio is 0.
            is_best = (logged.parts == best[logged.group_of_answer]).all(dim=1)
            zeros = logged.log_ratios.new_zeros(len(best))
            log_ratio = zeros.index_add(0, logged.group_of_answer, logged.log_ratios * is_best)
            log_prior = teacher.log_probabilities(scores, best).sum(dim=1)
            logged_priors = teacher.log_probabilities(scores.select(logged.group_of_answer), logged.parts).sum(dim=1)
            log_z = -feedback_loss(logged_priors, logged.log_ratios, logged.group_of_answer, len(best))
            posterior = (log_prior + log_ratio.clamp(*_LOG_RATIO_BOUNDS) - log_z).exp().numpy(force=True)
            confident_rows.append(rows[posterior >= self.settings.pseudo_label_threshold])
        return pseudo_labels.select(np.concatenate(confident_rows))

    def _open_batch(self, chosen: Ints) -> _OpenBatch:
        groups = self.groups
        rows = groups.answers_in(chosen)
        words, _ = self.data.batch(groups.answers, groups.first_answers[chosen])
        return _OpenBatch(
            words=words,
            parts=self.data.tensor(groups.answers.parts_of(rows)),
            log_ratios=self.data.tensor(self._log_ratios[rows]).float(),
            group_of_answer=self.data.tensor(np.repeat(np.arange(len(chosen)), groups.sizes[chosen])),
        )
