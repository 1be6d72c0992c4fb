"""Each dialog learner's whole objective, on two turns with two features and two acts, against the formulas."""

from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import tensor

from backchannel.agents.learners.base import to_module
from backchannel.agents.learners.dialog.banditmatch import scale_thresholds
from backchannel.agents.learners.dialog.blame import Blame
from backchannel.agents.learners.dialog.likelihood import Likelihood
from backchannel.agents.learners.dialog.registry import LEARNERS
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


class Batch(SimpleNamespace):
    def __len__(self):
        return len(self.feedback)

    def head(self, size):
        return self


class TwoTurns:
    """A step whose batches are fixed, and whose mix-up leaves them as they are."""

    device = torch.device("cpu")
    progress = 0.9
    generator = SimpleNamespace(beta=lambda a, b, shape: np.ones(shape), random=lambda shape, *_: np.full(shape, 0.5))

    def __init__(self, **changes):
        columns = {
            "observations": torch.eye(2),
            "actions": tensor([[1.0, 0], [1, 1]]),
            "propensities": tensor([[0.5, 0.2], [0.6, 0.75]]),
            "feedback": tensor([1.0, 0]),
            "episodes": tensor([1, 2]),
            "truncated": tensor([False, False]),
            "continues": tensor([0.0, 0]),
            "next_observations": torch.eye(2),
        }
        self.batch = Batch(**columns | changes)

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
    correctness = 0.9 * 0.999 + 0.1 * tensor([0.6 / 0.8, 0.1 / 0.2])
    scaled = torch.cat(scale_thresholds(tensor(adapted[:2]), tensor(adapted[2:]), correctness)).tolist()
    expected = {"": scaled, "-no-cbl": scaled, "-no-kl": scaled, "-no-mc": adapted, "-no-fet": fixed, "-no-all": fixed}
    for suffix, values in expected.items():
        assert torch.cat(thresholds(f"banditmatch{suffix}")).tolist() == near(values)


def test_banditmatch_takes_no_pseudo_label_from_a_liked_turn():
    found = losses(by_name("banditmatch-no-fet"), feedback=tensor([0.0, 1]))
    assert found["pseudo_labels"] == 0
    assert found["bandit"] == near(-(1 + (0.3 / 0.6 - 1) + (0.98 / 0.75 - 1)) / 4)


def test_supervised_training_weighs_missed_acts():
    expected = -(log(0.2) + 2 * log(0.4) + log(0.7) + 2 * log(0.98)) / 4
    assert losses(build(Supervised, {"positive_weight": 2})) == near({"labelled": expected})


def test_the_replay_learner():
    settings = {"flip_rate": 0.1, "feedback_weight": 2, "act_cost": 0, "dropout": 0}
    feedback = -2 * (log(0.1 + 0.8 * 0.48) + log(0.9 - 0.8 * 0.294)) / 4
    assert losses(build(Likelihood, settings)) == near({"labelled": LABELLED_TURNS, "feedback": feedback})
    all_hidden = build(Likelihood, {"act_cost": log(3), "dropout": 0.9})
    assert losses(all_hidden)["labelled"] == near(-(log(0.25) + log(0.75)) / 2)


def blame(liked, values=(0.5, 0.5), start=START, explained=1.0, **settings):
    """Its critic gives a turn with act 0 the first of `liked` and of `values`, and any other turn the second."""
    learner = build(Blame, {"critic_width": 2, "merge_probability": 0, "policy_logit_weight": 0} | settings, start)
    critic = learner.critic.requires_grad_(False)
    critic.embed_state.weight.zero_()
    critic.embed_state.bias.zero_()
    critic.act_embeddings.copy_(torch.eye(2))
    with_act, without_act = tensor([liked, values]).logit().T
    critic.head = torch.nn.Linear(2, 2)
    critic.head.weight.data = torch.column_stack([with_act - without_act, torch.zeros(2)])
    critic.head.bias.data = without_act
    critic.like_rates.copy_(tensor([0.1, 0.9]))
    critic.track_noise = lambda logits: None
    learner.explained_entropy.fill_(explained)
    return learner


BOTH_ACTS = torch.ones(2, 2)
ONLY_ACT_0 = -(log(0.8) + log(0.6) + log(0.3) + log(0.02)) / 2
ONLY_ACT_1 = -(log(0.2) + log(0.4) + log(0.7) + log(0.98)) / 2


def test_the_critic_fits_the_feedback_except_in_held_out_dialogs():
    assert losses(blame((0.9, 0.1), warm_up=1)) == near({"feedback": -(log(0.9) + log(0.1)) / 2})
    learner = blame((0.9, 0.1), explained=0, warm_up=1)
    assert losses(learner, episodes=tensor([16, 1])) == near({"feedback": -log(0.1)})
    assert learner.explained_entropy.item() == near(0.005 * log(0.9 / 0.5) / log(2))


def test_the_value_is_the_last_feedback_or_the_discounted_next_value():
    learner = blame((0.9, 0.1), values=(0.8, 0.4))
    targets = (1, 0.9 * 0.4 / 2)  # the policy's next turn lacks act 0, so its quality is 0
    expected = 0.3 * sum(-target * log(0.8) - (1 - target) * log(0.2) for target in targets) / 2
    assert losses(learner, continues=tensor([0.0, 1]))["value"] == near(expected)


def test_the_policy_imitates_pruned_turns_which_count_against_the_critic():
    found = losses(blame((0.9, 0.1), pessimism=0.5), actions=BOTH_ACTS)
    assert found["policy"] == near(ONLY_ACT_0)
    assert found["pessimism"] == near(-0.5 * log(0.1))
    assert losses(blame((0.1, 0.9)), actions=BOTH_ACTS)["policy"] == near(ONLY_ACT_1)


def test_worse_and_more_harmful_turns_are_imitated_less():
    assert losses(blame((0.7, 0.1)), actions=BOTH_ACTS)["policy"] == near(exp(7 * -0.25) * ONLY_ACT_0)
    learner = blame((0.9, 0.1))
    learner.critic.total_harm[0] = 0.1
    assert losses(learner, actions=BOTH_ACTS)["policy"] == near(exp(-30 * 0.1 / 5) * ONLY_ACT_0)


def test_turns_with_more_value_than_the_policys_own_are_imitated_more():
    expected = -(log(0.8) + log(0.6) + exp(7 * 0.8 * 0.1) * (log(0.3) + log(0.02))) / 2
    assert losses(blame((0.9, 0.1), values=(0.6, 0.5)), actions=BOTH_ACTS)["policy"] == near(expected)


def test_the_policys_own_acts_are_merged_with_the_logged_ones():
    learner = blame((0.9, 0.1), merge_probability=1, inverse_temperature=0)
    expected = -(log(0.8) + log(0.6) + log(0.7) + log(0.98)) / 2
    assert losses(learner, actions=tensor([[0.0, 1], [0, 1]]))["policy"] == near(expected)


def test_among_equal_acts_the_less_harmful_or_the_policys_favourite_or_the_starts_stays():
    for harmful, expected in enumerate((ONLY_ACT_1, ONLY_ACT_0)):
        learner = blame((0.9, 0.9))
        learner.critic.total_harm[harmful] = 0.1
        assert losses(learner, actions=BOTH_ACTS)["policy"] == near(expected)
    favourites = -(log(0.8) + log(0.6) + log(0.7) + log(0.98)) / 2
    assert losses(blame((0.9, 0.9), policy_logit_weight=1), actions=BOTH_ACTS)["policy"] == near(favourites)
    assert losses(blame((0.9, 0.9), start=[[0.9, 0.1]] * 2), actions=BOTH_ACTS)["policy"] == near(ONLY_ACT_0)


def test_a_critic_that_explains_nothing_leaves_the_policy_to_imitate_its_start():
    expected = -sum(log(p) + log(1 - p) for row in SCORES for p in row) / 4
    assert losses(blame((0.9, 0.1), explained=-1))["policy"] == near(expected)


def test_the_critic_takes_its_extreme_predictions_for_the_noise():
    learner = blame((0.7, 0.2), warm_up=1)
    del learner.critic.track_noise
    for _ in range(300):
        losses(learner, actions=torch.eye(2))
    assert learner.critic.like_rates.tolist() == pytest.approx([0.25, 0.65], abs=0.01)  # the two turns' deciles


def test_training_counts_the_turns_in_which_each_act_is_harmless():
    learner = blame((0.9, 0.1))
    losses(learner)
    assert learner.critic.harmless_turns.tolist() == [5 + 2, 5 + 1]


def test_an_act_stays_for_the_value_that_it_adds():
    learner = blame((0.9, 0.9), values=(0.9, 0.1), inverse_temperature=0, harm_penalty=1000)
    learner.critic.total_harm[0] = 1  # among equals, act 0 would go
    assert losses(learner, actions=BOTH_ACTS)["policy"] == near(exp(-2) * ONLY_ACT_0)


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
