"""Turning a model's scores into a confidence: the probability that its domain and its intent are right.

    confidence = softmax(log π(domain, intent | x) / temperature) · sigmoid((similarity - min_similarity) / 0.03)

The second factor says "none of these". It needs a frozen encoder, whose last layer tells how alike two utterances are.
The similarity is the cosine to the nearest prototype, which is the mean of an intent's known utterances.

A model that learned from a log was also trained on its own guesses, which makes it sure of its errors. The prototypes
hold none of those. So a share of its first factor is softmax(similarities to the prototypes / 0.02).
"""

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from torch import Tensor, nn

from backchannel.agents.slu.frozen import levels_of
from backchannel.arrays import Ints

PROTOTYPE_SHARE = 1 / 3
_PROTOTYPE_TEMPERATURE = 0.02
_SOFTNESS = 0.03
_REJECTED_SHARE = 0.01
_MAX_MIN_SIMILARITY = 0.33
"""Examples that were written from one template are far more alike than users' utterances."""


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    temperature: PositiveFloat = 1.0
    min_similarity: float | None = None
    """Only a frozen encoder has one, and its prototypes lie beside the weights."""
    prototype_share: float = Field(default=0, ge=0, le=1)


def meanings(words: Tensor) -> Tensor:
    """From a frozen encoder's inputs for [utterance, word], a unit vector for each utterance."""
    return nn.functional.normalize(levels_of(words)[:, :, -1].float().mean(dim=1))


def fit_prototypes(vectors: Tensor, intents: Ints, n_intents: int) -> tuple[Tensor, float]:
    """The prototypes of those `meanings`, and the similarity that 99% of them have to the others of their intent.

    An intent with no utterance has zeros.
    """
    numbers = intents.astype(np.int64)
    counts = np.bincount(numbers, minlength=n_intents)
    sums = vectors.new_zeros(len(counts), vectors.shape[1]).index_add(0, torch.from_numpy(numbers), vectors)
    similarities = nn.functional.cosine_similarity(sums[numbers] - vectors, vectors).numpy()[counts[numbers] > 1]
    lowest = np.quantile(similarities, _REJECTED_SHARE) if len(similarities) else _MAX_MIN_SIMILARITY
    return nn.functional.normalize(sums), min(float(lowest), _MAX_MIN_SIMILARITY)


def prototype_probabilities(words: Tensor, prototypes: Tensor) -> Tensor:
    """[utterance, intent]"""
    return (meanings(words) @ prototypes.to(words.device).T / _PROTOTYPE_TEMPERATURE).softmax(dim=1)


def in_scope_probabilities(words: Tensor, prototypes: Tensor, min_similarity: float) -> Tensor:
    similarities = (meanings(words) @ prototypes.to(words.device).T).amax(dim=1)
    return ((similarities - min_similarity) / _SOFTNESS).sigmoid()
