"""Weighing a log's turns for another agent."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import SGDClassifier

from backchannel.data.utterances import Utterance, Words
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.feedback.logs.slu_rows import RatedAnswers
from backchannel.feedback.ope.estimators import Weighed
from backchannel.simulator.state import Array

_FITTED_TURNS = 50_000
_TURNS_AT_ONCE = 4096


def _with_constant(bits: Array) -> Array:
    return np.pad(bits, [(0, 0), (0, 1)], constant_values=1)


def _pairs(observations: Array, actions: Array) -> sparse.csr_matrix:
    """A feature for each observation bit with each act, and for each alone."""
    observations, actions = _with_constant(observations), _with_constant(actions)
    rows, acts = np.nonzero(actions)
    bits = sparse.csr_matrix(observations, dtype=np.float32)[rows]
    columns = bits.indices + np.repeat(acts * observations.shape[1], np.diff(bits.indptr)).astype(np.int32)
    starts = bits.indptr[np.searchsorted(rows, np.arange(len(actions) + 1))]
    return sparse.csr_matrix(
        (bits.data, columns, starts), shape=(len(actions), actions.shape[1] * observations.shape[1])
    )


def _fit_model(turns: LoggedTurns, rows: Array, generator: np.random.Generator) -> Callable[[Array, Array], Array]:
    """Logistic regression. A poor model makes the doubly robust estimate noisier, never biased."""
    rows = generator.permutation(rows)[:_FITTED_TURNS]
    feedback = turns.feedback[rows]
    if len(np.unique(feedback)) < 2:
        return lambda observations, _: np.full(len(observations), feedback.max(initial=0))
    model = SGDClassifier(
        "log_loss", alpha=1e-4, learning_rate="constant", eta0=0.02, max_iter=4, tol=None, random_state=0
    )
    model.fit(_pairs(turns.observations(rows), turns.actions(rows)), feedback)
    return lambda observations, actions: special.expit(model.decision_function(_pairs(observations, actions)))


def _ratios(actions: Array, target: Array, logging: Array) -> Array:
    """For each act, the two probabilities of the decision in `actions`, one over the other."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(actions, target, 1 - target) / np.where(actions, logging, 1 - logging)
    return np.where(np.isnan(ratios), 0, ratios)


def weigh(turns: LoggedTurns, rows: Array, probabilities: Callable[[Array], Array], seed: int) -> Weighed:
    """`probabilities` maps observations to the new agent's chance of taking each act."""
    assert turns.policy is not None
    generator, parts = np.random.default_rng(seed), []
    in_first_half = np.unique(turns.episodes[rows], return_inverse=True)[1] % 2 == 0
    for half in (in_first_half, ~in_first_half):
        model, members = _fit_model(turns, rows[~half], generator), rows[half]
        for block in np.split(members, range(_TURNS_AT_ONCE, len(members), _TURNS_AT_ONCE)) if len(members) else ():
            observations, actions = turns.observations(block), turns.actions(block)
            target, logging = probabilities(observations), turns.policy.dense_probabilities(block)
            own = (generator.random(target.shape, np.float32) < target).view(np.int8)
            ratios = _ratios(actions, target, logging)
            weights = ratios.prod(axis=1, dtype=float), 1 + (ratios - 1).sum(axis=1, dtype=float)
            own_weights = _ratios(own, target, logging).prod(axis=1, dtype=float)
            modelled = model(observations, actions), model(observations, own)
            parts.append(Weighed(turns.episodes[block], turns.feedback[block], *weights, own_weights, *modelled))
    return Weighed.join(parts)


def weigh_answers(rated: RatedAnswers, tag: Callable[[Sequence[Words]], Sequence[Utterance]]) -> Weighed:
    """For an SLU agent that gives one answer. The answers to one sentence count as a dialog."""
    answers = rated.answers()
    numbers = {words: number for number, words in enumerate(dict.fromkeys(answer.words for answer in answers))}
    own, sentences = tag(list(numbers)), np.array([numbers[answer.words] for answer in answers])
    pairs = (
        zip(answer.label, own[number].label, strict=True) for answer, number in zip(answers, sentences, strict=True)
    )
    ratios = np.array([logged == given for parts in pairs for logged, given in parts]) / rated.propensities.astype(
        float
    )
    starts = np.cumsum([0, *(2 + len(answer.words) for answer in answers[:-1])])
    weights, additive = np.multiply.reduceat(ratios, starts), 1 + np.add.reduceat(ratios - 1, starts)
    # The model of the feedback is its weighted mean in the other half of the sentences.
    means = np.bincount(sentences % 2, weights * rated.feedback, 2) / np.bincount(sentences % 2, weights, 2).clip(min=1)
    modelled = means[1 - sentences % 2]
    columns = (sentences, rated.feedback, weights, additive, np.full(len(answers), np.nan), modelled, modelled)
    return Weighed(*(column[rated.sampled] for column in columns))
