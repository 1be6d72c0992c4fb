"""How `blame` retrains on a replay, whose feedback says whether an answer equals its label.

A turn is liked only if every decision in it is right, so the policy's own probability of the logged turn is its
probability of positive feedback. Fitting that puts the blame for a negative turn on its most doubtful decisions.
"""

from typing import Annotated

from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from backchannel.agents.learners.base import Learner, Step, as_tensor
from backchannel.agents.learners.terms import cross_entropies, log_probabilities
from backchannel.agents.learners.trainer import Settings


class LikelihoodSettings(Settings):
    check: bool = True
    """Whether the start is kept unless held-out feedback shows the retrained policy to be better."""
    feedback_weight: NonNegativeFloat = 1.0
    flip_rate: Annotated[float, Field(gt=0, lt=0.5)] = 0.02
    """How often feedback is taken to be wrong."""
    act_cost: NonNegativeFloat = 0.3
    """A labelled turn is fitted with every logit this much higher, so an act that people disagree on is left out."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    """The share of a labelled turn's bits that are hidden, so that no act depends on a single one."""


def feedback_loss(logits: Tensor, actions: Tensor, feedback: Tensor, flip_rate: float) -> Tensor:
    n_acts = logits.shape[1]
    p_correct = log_probabilities(logits, actions).exp()
    p_liked = flip_rate + (1 - 2 * flip_rate) * p_correct
    return binary_cross_entropy(p_liked, feedback) / n_acts


class Likelihood(Learner[LikelihoodSettings]):
    defaults = LikelihoodSettings(epochs=30, min_steps=300, learning_rate=1e-3, weight_decay=0.1)

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings = self.settings
        batch = step.logged()
        observations, actions = step.labelled()
        is_kept = step.generator.random(observations.shape, "float32") >= settings.dropout

        logged_logits = self.policy(batch.observations)
        logged_loss = feedback_loss(logged_logits, batch.actions, batch.feedback, settings.flip_rate)
        labelled_logits = self.policy(observations * as_tensor(is_kept, step.device))
        return {
            "labelled": cross_entropies(labelled_logits + settings.act_cost, actions).mean(),
            "feedback": settings.feedback_weight * logged_loss,
        }
