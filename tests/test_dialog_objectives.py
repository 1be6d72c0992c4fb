"""Each dialog learner's whole objective, on two turns with two features and two acts, against the formulas."""

from math import log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import tensor

from backchannel.agents.learners.base import to_module
from backchannel.agents.learners.dialog.banditmatch import scale_thresholds
from backchannel.agents.learners.dialog.registry import LEARNERS, find_learner
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.learners.online.experience import Episodes
from backchannel.agents.learners.online.rewards import REWARDS

START = [[0.5, 0.5], [0.5, 0.5]]
SCORES = [[0.8, 0.4], [0.3, 0.98]]
# The first logged turn is liked, and the second isn't. Only the score of 0.98 is confident.
LIKED_TURN = -(log(0.8) + log(0.6)) / 2
LABELLED_TURNS = -(log(0.2) + log(0.4) + log(0.7) + log(0.98)) / 4
PSEUDO_LABEL = -log(0.98)
TURN_RATIOS = (0.8 / 0.5 * 0.6 / 0.8, 0.3 / 0.6 * 0.98 / 0.75)
KL = sum(p * log(2 * p) + (1 - p) * log(2 * (1 - p)) for row in SCORES for p in row) / 4
IPS = -TURN_RATIOS[0] / 4
BANDITNET = -(0.75 * TURN_RATIOS[0] - 0.25 * TURN_RATIOS[1]) / 4
BANDIT = -(1 + (0.8 / 0.5 - 1) + (0.6 / 0.8 - 1)) / 3
SEMI_SUPERVISED = {"positives": LIKED_TURN, "pseudo_labels": PSEUDO_LABEL}


class TwoTurns:
    """A step whose batches are fixed, and whose mix-up leaves them as they are."""

    device = torch.device("cpu")
    generator = SimpleNamespace(beta=lambda a, b, shape: np.ones(shape))

    def __init__(self, **changes):
        columns = {
            "observations": torch.eye(2),
            "actions": tensor([[1.0, 0], [1, 1]]),
            "propensities": tensor([[0.5, 0.2], [0.6, 0.75]]),
            "feedback": tensor([1.0, 0]),
        }
        self.batch = SimpleNamespace(**columns | changes)

    def logged(self):
        return self.batch

    def labelled(self):
        return torch.eye(2), tensor([[0.0, 1], [0, 1]])


def build(learner_class, settings, start=START):
    """A learner whose policy has moved from `start` to SCORES."""
    policy = to_module([(tensor(start).logit().numpy(), np.zeros(2, np.float32))])
    data = SimpleNamespace(log=SimpleNamespace(feedback=np.array([1.0, 0])))
    learner = learner_class(policy, learner_class.defaults.changed(settings), data)
    policy[0].weight.data = tensor(SCORES).logit().T
    return learner


def by_name(name):
    return build(LEARNERS[name].learner_class, LEARNERS[name].settings)


def losses(learner, **changes):
    return {name: loss.item() for name, loss in learner.losses(TwoTurns(**changes)).items()}


def near(expected):
    return pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("positive", {"positives": LIKED_TURN}),
        ("fixmatch", {"labelled": LABELLED_TURNS, "pseudo_labels": PSEUDO_LABEL}),
        ("ips", {"ips": IPS}),
        ("ips-kl", {"ips": IPS, "kl": KL}),
        ("banditnet", {"ips": BANDITNET}),
        ("banditnet-kl", {"ips": BANDITNET, "kl": KL}),
        ("banditmatch", SEMI_SUPERVISED | {"bandit": BANDIT, "kl": KL}),
        ("banditmatch-no-mc", SEMI_SUPERVISED | {"bandit": BANDIT, "kl": KL}),
        ("banditmatch-no-fet", SEMI_SUPERVISED | {"bandit": BANDIT, "kl": KL}),
        ("banditmatch-no-cbl", SEMI_SUPERVISED | {"kl": KL}),
        ("banditmatch-no-kl", SEMI_SUPERVISED | {"bandit": BANDIT}),
        ("banditmatch-no-all", SEMI_SUPERVISED),
    ],
)
def test_the_papers_methods(name, expected):
    assert losses(by_name(name)) == near(expected)


def test_the_ablations_differ_in_their_thresholds():
    def thresholds(name):
        batch = TwoTurns().batch
        scores = tensor([[0.6, 0.1], [0.9, 0.9]])
        return by_name(name).update_thresholds(scores, batch.actions, torch.full((2, 2), 0.8), batch.feedback == 1)

    fixed = [0.05, 0.05, 0.95, 0.95]
    adapted = [0.05, 0.9 * 0.05 + 0.1 * 0.1, 0.9 * 0.95 + 0.1 * 0.6, 0.95]
    correctness = 0.9 * 0.5 + 0.1 * tensor([0.6 / (0.6 + 0.8), 0.1 / (0.1 + 0.2)])
    scaled = torch.cat(scale_thresholds(tensor(adapted[:2]), tensor(adapted[2:]), correctness)).tolist()
    expected = {"": scaled, "-no-cbl": scaled, "-no-kl": scaled, "-no-mc": adapted, "-no-fet": fixed, "-no-all": fixed}
    for suffix, values in expected.items():
        assert torch.cat(thresholds(f"banditmatch{suffix}")).tolist() == near(values)


@pytest.mark.parametrize("explored", [True, False])
def test_an_ablation_differs_from_the_full_method_only_in_what_it_takes_away(explored):
    full = find_learner("banditmatch", explored).resolve_settings(None)
    for name in LEARNERS:
        if "-no-" in name:
            assert find_learner(name, explored).resolve_settings(None) == full.changed(LEARNERS[name].settings)


def test_banditmatch_takes_no_pseudo_label_from_a_liked_turn():
    found = losses(by_name("banditmatch-no-fet"), feedback=tensor([0.0, 1]))
    assert found["pseudo_labels"] == 0
    assert found["bandit"] == near(-(1 + (0.3 / 0.6 - 1) + (0.98 / 0.75 - 1)) / 4)


def test_supervised_training_weighs_missed_acts():
    expected = -(log(0.2) + 2 * log(0.4) + log(0.7) + 2 * log(0.98)) / 4
    assert losses(build(Supervised, {"positive_weight": 2})) == near({"labelled": expected})


def two_dialogs():
    """Of two turns and of one."""
    mask = tensor([[True, True], [True, False]])
    return Episodes(mask[..., None].float(), torch.zeros(2, 2, 1), tensor([[1.0, 2], [3, 0]]), mask)


def test_ppo_is_paid_by_the_environment_and_aldm_only_at_the_end():
    played = two_dialogs()
    assert REWARDS["ppo"](1, 1)(played, torch.ones(2, 2)).equal(played.rewards)
    assert (REWARDS["aldm"](1, 1)(played, torch.ones(2, 2)) > 0).tolist() == [[False, True], [True, False]]


def test_gdpl_pays_for_unlikely_turns_is_centred_and_clips_its_weights():
    played = two_dialogs()
    reward = REWARDS["gdpl"](1, 1)
    rewards = reward(played, tensor([[-1.0, -2], [-6, 0]]))
    assert rewards[played.mask].tolist() == pytest.approx([-2, -1, 3], abs=0.1)
    assert max(parameter.abs().max() for parameter in reward.parameters()) <= 0.02


def test_act_vrnn_pays_the_likelihood_less_the_divergence():
    reward = REWARDS["act-vrnn"](1, 1).requires_grad_(False)
    for parameter in reward.parameters():
        parameter.zero_()
    reward.posterior[-1].bias[0] = 2  # two standard deviations from the prior's mean
    assert reward(two_dialogs(), torch.zeros(2, 2))[0].tolist() == near([log(0.5) - 2] * 2)
