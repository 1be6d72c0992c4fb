"""What a model makes of logged answers."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import Answers, batches
from backchannel.agents.slu.network import SluNetwork
from backchannel.arrays import Bools, Floats

_UNKNOWN_LABEL_PROBABILITY = 0.5
"""A model has no opinion of an answer with a label that it lacks."""
_MAX_LOG_PROBABILITY = -1e-6


@dataclass(frozen=True)
class AnswerScores:
    """An answer that says nothing of the slots is judged by its domain and intent."""

    is_best: Bools
    """Whether each is the model's own best answer."""
    is_known: Bools
    """Whether the model has all its labels."""
    intent_logits: Tensor
    """[answer, intent]."""
    intents: Tensor
    tag_log_probabilities: Floats

    def log_probabilities(self, temperature: float) -> Floats:
        intents = (self.intent_logits / temperature).log_softmax(dim=1).gather(1, self.intents[:, None])[:, 0]
        known = np.minimum(intents.numpy() + self.tag_log_probabilities, _MAX_LOG_PROBABILITY)
        return np.where(self.is_known, known, np.log(_UNKNOWN_LABEL_PROBABILITY))


@torch.no_grad()
def score_answers(answers: Answers, slots_known: Bools, network: SluNetwork, data: TrainingData) -> AnswerScores:
    is_best = np.empty(len(answers), bool)
    is_known = np.empty(len(answers), bool)
    intent_logits = torch.empty(len(answers), len(network.labels.intents))
    tag_log_probabilities = np.empty(len(answers))
    network.eval()
    for rows in batches(answers.lengths):
        # The answers to one utterance share a pass of the encoder.
        _, firsts, inverse = np.unique(answers.utterances[rows], return_index=True, return_inverse=True)
        scores = network(data.batch(answers, rows[firsts])[0])
        parts = data.tensor(answers.parts_of(rows))
        is_ignored = data.tensor(~slots_known[rows])
        agrees = network.best(scores)[inverse] == parts
        is_best[rows] = (agrees[:, 1] & (agrees.all(dim=1) | is_ignored)).numpy(force=True)
        has_tags = network.known_tags[parts[:, 2:]].all(dim=1) | is_ignored
        is_known[rows] = (network.known_intents[parts[:, 1]] & has_tags).numpy(force=True)
        intent_logits[rows] = network.intent_log_probabilities(scores)[inverse].cpu()
        tags = network.log_probabilities(scores.select(data.tensor(inverse)), parts)[:, 2:].sum(dim=1)
        tag_log_probabilities[rows] = (tags * ~is_ignored).numpy(force=True)
    return AnswerScores(is_best, is_known, intent_logits, torch.from_numpy(answers.intents), tag_log_probabilities)
