"""The E-step of the default learner: each utterance's likeliest answer, given a model and the feedback."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from backchannel.agents.learners.slu.groups import AnswerGroups
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import Answers, batches
from backchannel.agents.slu.network import Scores, SluNetwork
from backchannel.arrays import Floats, Ints

_BEAM = 6
"""Enough to get past five rejected answers."""


class _Rated(NamedTuple):
    """The rated answers to a batch of utterances."""

    owners: Tensor
    """Each one's utterance, as a row of the batch."""
    parts: Tensor
    log_ratios: Tensor
    """log r(y), or 0 if the answer says nothing of the slots."""
    intent_log_ratios: Tensor
    """The other way round."""


@dataclass(frozen=True)
class Relabeller:
    network: SluNetwork
    data: TrainingData
    groups: AnswerGroups
    log_ratios: Floats
    """log r(y) for each answer of `groups`."""

    @torch.no_grad()
    def intents(self, utterances: Answers) -> Floats:
        """[utterance, intent]: the posterior probabilities."""
        posteriors = np.empty((len(utterances), len(self.network.labels.intents)), np.float32)
        for rows in batches(utterances.lengths):
            scores, rated = self._batch(utterances, rows)
            logits = self.network.intent_log_probabilities(scores) / self.data.start_temperature
            logits = logits + self._tag_normalisers(scores, rated).log()
            logits.index_put_((rated.owners, rated.parts[:, 1]), rated.intent_log_ratios, accumulate=True)
            posteriors[rows] = logits.softmax(dim=1).numpy(force=True)
        return posteriors

    @torch.no_grad()
    def tags(self, utterances: Answers, intents: Ints) -> tuple[Answers, Floats]:
        """The likeliest answers with those intents, and the posterior of their tags, given the intent."""
        labels = self.network.labels
        domains = labels.intent_domains[intents]
        no_slots = np.repeat(labels.first_tags[domains], utterances.lengths)
        answers = Answers.of(utterances.lengths, utterances.words, domains, intents, no_slots)
        posteriors = np.ones(len(answers))
        if not labels.has_slots:
            return answers, posteriors
        for rows in batches(answers.lengths):
            scores, rated = self._batch(answers, rows)
            own_intents = self.data.tensor(intents[rows])
            candidates, log_priors = self.network.likeliest(scores, own_intents, _BEAM)
            is_rated = (candidates[rated.owners] == rated.parts[:, None]).all(dim=2)
            log_joint = log_priors.index_add(0, rated.owners, is_rated * rated.log_ratios[:, None])
            best_log_joint, best = log_joint.max(dim=1)
            each = torch.arange(len(rows), device=best.device)
            answers.parts[answers.part_indices(rows)] = candidates[each, best].numpy(force=True)
            normalisers = self._tag_normalisers(scores, rated)[each, own_intents]
            posteriors[rows] = (best_log_joint.exp() / normalisers).clamp(max=1).numpy(force=True)
        return answers, posteriors

    def _batch(self, utterances: Answers, rows: Ints) -> tuple[Scores, _Rated]:
        words, parts = self.data.batch(utterances, rows)
        answers, owners = self.groups.answers_to(utterances.utterances[rows])
        log_ratios = self.data.tensor(self.log_ratios[answers]).float()
        slots_known = self.data.tensor(self.groups.slots_known[answers])
        rated_parts = self.data.tensor(self.groups.answers.parts_of(answers)) if len(answers) else parts[:0]
        rated = _Rated(self.data.tensor(owners), rated_parts, log_ratios * slots_known, log_ratios * ~slots_known)
        return self.network(words), rated

    def _tag_normalisers(self, scores: Scores, rated: _Rated) -> Tensor:
        """[utterance, intent]: Σ π(tags | x, intent) r(y) over all tags. An answer that nobody rated has r = 1."""
        tags = self.network.log_probabilities(scores.select(rated.owners), rated.parts)[:, 2:].sum(dim=1).exp()
        where = (rated.owners, rated.parts[:, 1])
        unrated = torch.ones_like(scores.intents).index_put(where, -tags, accumulate=True).clamp(min=0)
        return unrated.index_put(where, tags * rated.log_ratios.exp(), accumulate=True).clamp(min=1e-20)
