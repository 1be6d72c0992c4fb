"""Each loss on a small case, worked out by hand from the formulas."""

from math import log

import pytest
import torch
from torch import tensor

from backchannel.agents.learners import terms
from backchannel.agents.learners.base import Step, build_mlp
from backchannel.agents.learners.dialog import banditmatch, counterfactual, fixmatch

SCORES = tensor([[0.8, 0.4], [0.3, 0.9]])
LOGITS = SCORES.logit()
ACTIONS = tensor([[1.0, 0.0], [1.0, 1.0]])
PROPENSITIES = tensor([[0.5, 0.2], [0.6, 0.75]])
FEEDBACK = tensor([1.0, 0.0])
RATIOS = [[0.8 / 0.5, 0.6 / 0.8], [0.3 / 0.6, 0.9 / 0.75]]  # 1.6, 0.75; 0.5, 1.2


def close(value, expected):
    return value.flatten().tolist() == pytest.approx(tensor(expected).flatten().tolist(), rel=1e-4, abs=1e-6)


def test_ratios_are_of_the_logged_decisions():
    assert close(terms.log_ratios(LOGITS, ACTIONS, PROPENSITIES).exp(), RATIOS)


def test_only_positive_turns_are_imitated_and_none_is_no_loss():
    assert close(terms.imitate(LOGITS, ACTIONS, FEEDBACK), -(log(0.8) + log(0.6)) / 2)
    assert terms.imitate(LOGITS, ACTIONS, 0 * FEEDBACK) == 0


def test_kl_has_both_terms():
    assert close(terms.bernoulli_kl(tensor([0.8]).logit(), tensor([0.5]).logit()), 0.8 * log(1.6) + 0.2 * log(0.4))


@pytest.mark.parametrize(
    ("baseline", "cap", "expected"), [(0, 10, -1.2 / 4), (0.5, 10, -(0.6 - 0.3) / 4), (0, 1.1, -1.1 / 4)]
)
def test_ips_and_banditnet(baseline, cap, expected):
    assert close(counterfactual.ips_loss(tensor(RATIOS).log(), FEEDBACK, baseline, cap), expected)


def test_pseudo_labels_count_only_where_confident():
    weak = tensor([[0.97, 0.5], [0.01, 0.9]])
    loss = fixmatch.pseudo_label_loss(LOGITS, weak, fixmatch.is_confident(weak, 0.05, 0.95))
    assert close(loss, -(log(0.8) + log(0.7)) / 2)


def test_mix_up_keeps_the_larger_share():
    mixed = terms.mix_up(torch.eye(50), 1.0, Step(None, 50, 0, 0, 1, torch.device("cpu")))
    assert close(mixed.sum(dim=1), [1.0] * 50)
    assert 0.5 <= mixed.diag().min() < mixed.diag().max() <= 1


def test_the_pseudo_inverse_loss():
    included = tensor([[True, True], [True, False]])
    assert close(banditmatch.pseudo_inverse_loss(tensor(RATIOS).log(), FEEDBACK, included, 10), -(1 + 0.6 - 0.25) / 3)
    with_baseline = -(0.5 * (1 + 0.5 - 0.25) - 0.5 * (1 - 0.5)) / 3
    assert close(banditmatch.pseudo_inverse_loss(tensor(RATIOS).log(), FEEDBACK - 0.5, included, 1.5), with_baseline)


def test_model_correctness_is_a_half_at_the_start_and_follows_the_scores():
    scores, positive = tensor([[0.4, 0.1], [0.9, 0.8]]), FEEDBACK == 1
    on_negatives = 0.4 / 0.65 * 0.1 / (0.1 + 0.4) + 0.25 / 0.65 * 0.2 / (0.2 + 0.25)
    expected = [0.4 / (0.4 + 0.5), on_negatives]
    assert close(banditmatch.correctness(scores, ACTIONS, PROPENSITIES, positive, ~positive), expected)
    assert close(banditmatch.correctness(scores, ACTIONS, scores, positive, ~positive), [0.5, 0.5])


@pytest.mark.parametrize(
    ("correctness", "expected"),
    [([0.8, 0.6], [0.05, 0.9]), ([0.5, 0.5], [0.1, 0.8]), ([0.6, 0.8], [0.2, 0.6]), ([0.1, 0.9], [0.5, 0.5])],
)
def test_threshold_scaling(correctness, expected):
    assert close(torch.cat(banditmatch.scale_thresholds(tensor([0.1]), tensor([0.8]), tensor(correctness))), expected)


def test_thresholds_move_toward_the_scores_of_correctly_predicted_positives():
    learner = banditmatch.BanditMatch(build_mlp([1, 2]), banditmatch.BanditMatchSettings(thresholds="unscaled"), None)
    low, high = learner.update_thresholds(SCORES, ACTIONS, SCORES, tensor([True, True]))
    assert close(high, [0.9 * 0.95 + 0.1 * 0.8, 0.95])
    assert close(low, [0.05, 0.9 * 0.05 + 0.1 * 0.4])
