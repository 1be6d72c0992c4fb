"""Importance weights of a log's turns for a target agent, and the model of feedback that goes with them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import SGDClassifier

from backchannel.arrays import Bits, Floats, Ints
from backchannel.data.utterances import Utterance, Words
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.feedback.logs.slu_rows import RatedAnswers
from backchannel.feedback.ope.estimators import WeightedTurns

FITTED_TURNS = 100_000
"""Both models of feedback together need no more."""
_TURNS_AT_ONCE = 4096
_MAX_PAIRS = 4_194_301
"""In a large schema, pairs of a feature and an act share this many weights. It is a prime, so few collide."""

FeedbackModel = Callable[[Bits, Bits], Floats]
"""From observations and actions to the probability of positive feedback."""


class Weigher:
    """For a dialog policy. `probabilities` maps observations to its probability of taking each act.

    The models of feedback are fitted on the `rows` of `turns`.
    """

    def __init__(self, turns: LoggedTurns, rows: Ints, probabilities: Callable[[Bits], Floats], seed: int) -> None:
        self._probabilities = probabilities
        self._generator = np.random.default_rng(seed)
        # Cross-fitting: each half of the dialogs gets its predictions from a model of the other half.
        halves = turns.episodes[rows] % 2
        self._models = [_fit_feedback_model(turns, rows[halves != half], self._generator) for half in range(2)]

    def weigh(self, turns: LoggedTurns, rows: Ints) -> Iterator[WeightedTurns]:
        halves = turns.episodes[rows] % 2
        for half, predict in enumerate(self._models):
            for block in _blocks(turns, rows[halves == half]):
                yield self._weigh_block(turns, block, predict)

    def _weigh_block(self, turns: LoggedTurns, rows: Ints, predict: FeedbackModel) -> WeightedTurns:
        assert turns.policy is not None
        observations = turns.observations(rows)
        logged_actions = turns.actions(rows)
        logging = turns.policy.dense_probabilities(rows)
        target = self._probabilities(observations)
        target_actions = (self._generator.random(target.shape, np.float32) < target).view(np.int8)
        ratios = _act_ratios(logged_actions, target, logging)
        return WeightedTurns(
            dialogs=turns.episodes[rows],
            feedback=turns.feedback[rows],
            weights=ratios.prod(axis=1, dtype=float),
            additive_weights=1 + (ratios - 1).sum(axis=1, dtype=float),
            target_weights=_act_ratios(target_actions, target, logging).prod(axis=1, dtype=float),
            predicted_logged=predict(observations, logged_actions),
            predicted_target=predict(observations, target_actions),
        )


def _blocks(turns: LoggedTurns, rows: Ints) -> Iterator[Ints]:
    for first in range(0, len(rows), _TURNS_AT_ONCE):
        yield from turns.vocabulary.split(rows[first : first + _TURNS_AT_ONCE])


def _act_ratios(actions: Bits, target: Floats, logging: Floats) -> Floats:
    """For each act, the target's probability of the decision in `actions`, over the logging policy's."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(actions, target, 1 - target) / np.where(actions, logging, 1 - logging)
    return np.where(np.isnan(ratios), 0, ratios)


def _fit_feedback_model(turns: LoggedTurns, rows: Ints, generator: np.random.Generator) -> FeedbackModel:
    """Logistic regression. A poor model makes the doubly robust estimate noisier, never biased."""
    rows = generator.permutation(rows)[: FITTED_TURNS // 2]
    feedback = turns.feedback[rows]
    if len(np.unique(feedback)) < 2:
        return lambda observations, _: np.full(len(observations), feedback.max(initial=0))
    model = SGDClassifier(
        "log_loss", alpha=1e-4, learning_rate="constant", eta0=0.02, max_iter=4, tol=None, random_state=0
    )
    blocks = [_pair_features(turns.observations(block), turns.actions(block)) for block in turns.vocabulary.split(rows)]
    model.fit(sparse.vstack(blocks, format="csr"), feedback)
    return lambda observations, actions: special.expit(model.decision_function(_pair_features(observations, actions)))


def _pair_features(observations: Bits, actions: Bits) -> sparse.csr_matrix:
    """A feature for each observation bit with each act, and for each alone: the outer product, row by row."""
    observations = _with_constant(observations)
    actions = _with_constant(actions)
    n_turns, n_acts = actions.shape
    n_features = observations.shape[1]
    # A copy of the observation for each act taken, shifted to that act's columns. One turn's copies make one row.
    rows, acts = np.nonzero(actions)
    copies = sparse.csr_matrix(observations, dtype=np.float32)[rows]
    shifts = np.repeat(acts * n_features, np.diff(copies.indptr))
    columns = ((copies.indices + shifts) % _MAX_PAIRS).astype(np.int32)
    row_starts = copies.indptr[np.searchsorted(rows, np.arange(n_turns + 1))]
    return sparse.csr_matrix((copies.data, columns, row_starts), shape=(n_turns, min(n_acts * n_features, _MAX_PAIRS)))


def _with_constant(bits: Bits) -> Bits:
    return np.pad(bits, [(0, 0), (0, 1)], constant_values=1)


def weigh_answers(rated: RatedAnswers, tag: Callable[[Sequence[Words]], Sequence[Utterance]]) -> WeightedTurns:
    """For an SLU agent that gives one answer. The answers to one sentence count as a dialog."""
    answers = rated.answers()
    sentences = list(dict.fromkeys(answer.words for answer in answers))
    number_of = {words: number for number, words in enumerate(sentences)}
    sentence_numbers = np.array([number_of[answer.words] for answer in answers])
    target_answers = tag(sentences)

    # An answer's parts are its domain, its intent and its tags. The target takes each with the probability 1 or 0.
    agrees: list[bool] = []
    for answer, number in zip(answers, sentence_numbers, strict=True):
        agrees += [logged == own for logged, own in zip(answer.label, target_answers[number].label, strict=True)]
    ratios = np.array(agrees) / rated.propensities.astype(float)
    first_parts = np.cumsum([0, *(2 + len(answer.words) for answer in answers[:-1])])
    weights = np.multiply.reduceat(ratios, first_parts)
    additive_weights = 1 + np.add.reduceat(ratios - 1, first_parts)

    # The model of the feedback is its weighted mean in the other half of the sentences.
    halves = sentence_numbers % 2
    means = np.bincount(halves, weights * rated.feedback, 2) / np.bincount(halves, weights, 2).clip(min=1)
    predicted = means[1 - halves]

    sampled = rated.sampled
    return WeightedTurns(
        dialogs=sentence_numbers[sampled],
        feedback=rated.feedback[sampled],
        weights=weights[sampled],
        additive_weights=additive_weights[sampled],
        target_weights=np.full(sampled.sum(), np.nan),
        predicted_logged=predicted[sampled],
        predicted_target=predicted[sampled],
    )
