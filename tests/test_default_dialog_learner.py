"""The default learner changes a policy only where the log gives grounds."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import backchannel
from backchannel.agents.learners.base import Step, TrainingData, to_module
from backchannel.agents.learners.dialog import acceptance
from backchannel.agents.learners.dialog.blame import Blame
from backchannel.agents.learners.dialog.cautious import improve_cautiously
from backchannel.agents.learners.dialog.corrections import find_corrections, with_corrections
from backchannel.agents.learners.dialog.tallies import Tallies
from backchannel.agents.network import Network
from backchannel.data.vocabulary import MULTIWOZ_VOCABULARY
from backchannel.feedback.logs.dialog_rows import LoggedTurns, Policy, read_turns
from backchannel.feedback.logs.format import shuffle_feedback

N_FEATURES, N_ACTS = len(backchannel.FEATURES), len(backchannel.SYSTEM_ACTS)


def score(agent):
    return backchannel.evaluate(agent, "town", dialogs=3000).score


def same_weights(first, second):
    return all(
        np.array_equal(a, b)
        for pair in zip(first.layers, second.layers, strict=True)
        for a, b in zip(*pair, strict=True)
    )


def bits(*rows, size):
    array = np.zeros((len(rows), size), np.int8)
    for row, on in enumerate(rows):
        array[row, list(on)] = 1
    return array


def turns(observations, actions, feedback, probability=0.5):
    size = len(feedback)
    probabilities = np.zeros((size, N_ACTS), np.float32)
    probabilities[:, :3] = probability
    packed = np.packbits(observations, axis=1), np.packbits(actions, axis=1)
    yes = np.ones(size, bool)
    return LoggedTurns(
        np.arange(size),
        *packed,
        np.float32(feedback),
        yes,
        yes,
        ~yes,
        Policy.from_dense(probabilities),
        MULTIWOZ_VOCABULARY,
    )


def always(*acts):
    return Network([(np.zeros((N_FEATURES, N_ACTS), np.float32), np.float32(8 * bits(acts, size=N_ACTS)[0] - 4))])


@pytest.mark.parametrize("dialogs", [1, 3])
def test_a_tiny_log_changes_nothing_and_train_says_so(dialogs, start, tmp_path, cli):
    backchannel.log_dialogs(start, dialogs=dialogs, out=tmp_path / "log")
    status, out, _ = cli("train", "--log", tmp_path / "log", "--init", start, "--out", tmp_path / "out")
    assert status == 0
    assert "no grounds" in out
    assert same_weights(backchannel.load_agent(start), backchannel.load_agent(tmp_path / "out"))


@pytest.mark.parametrize("noise", [backchannel.Noise(false_alarms=1), backchannel.Noise(misses=1)])
def test_feedback_that_is_all_one_way_changes_nothing(noise, start, tmp_path):
    log = backchannel.log_dialogs(start, dialogs=3000, noise=noise, out=tmp_path / "log")
    assert same_weights(backchannel.load_agent(start), backchannel.train_from_log(log, start, out=tmp_path / "out"))


def test_without_the_check_it_retrains_on_any_log(start, log, tmp_path):
    agent = backchannel.train_from_log(log, start, out=tmp_path / "out", settings={"check": False, "max_steps": 10})
    assert not agent.card.findings
    assert not same_weights(backchannel.load_agent(start), agent)


def test_shuffled_feedback_changes_nothing(start, large_log, tmp_path):
    log = shuffle_feedback(large_log, tmp_path / "log", 0)
    agent = backchannel.train_from_log(log, start, out=tmp_path / "out", settings={"max_steps": 100})
    assert same_weights(backchannel.load_agent(start), agent)


def test_a_small_log_mends_a_weak_agent_and_a_greedy_one_then_does_no_harm(start, tmp_path):
    log = backchannel.log_dialogs(start, dialogs=1000, out=tmp_path / "log")
    good = backchannel.train_from_log(log, start, out=tmp_path / "good")
    assert score(tmp_path / "good") > score(start) + 0.2
    assert any("Booking-Book-Ref-1" in line for line in good.card.findings)
    log = backchannel.log_dialogs(good, dialogs=10_000, greedy=True, out=tmp_path / "greedy")
    assert score(backchannel.train_from_log(log, good, out=tmp_path / "later")) > score(good) - 0.005


def test_a_large_log_that_explored_retrains_the_policy(start, large_log, tmp_path):
    agent = backchannel.train_from_log(large_log, start, out=tmp_path / "out", settings={"max_steps": 1200})
    assert agent.card.findings[1].startswith("Retrained")
    assert score(agent) > 0.92


def test_a_correction_applies_only_where_its_remedy_has_worked():
    """Act 0 is needed at feature 0 and has been tried only beside feature 1. Feature 3 needs nothing."""
    situations = [((0, 1), (), 0), ((0, 1), (0,), 1), ((0, 2), (), 0), ((3,), (), 1), ((3,), (), 1)] * 200
    observations, actions, feedback = zip(*situations, strict=True)
    log = turns(bits(*observations, size=N_FEATURES), bits(*actions, size=N_ACTS), feedback)
    corrected = Network(with_corrections(always().layers, find_corrections(log, always())))
    tried = bits((0, 1), (0, 2), (3,), size=N_FEATURES)
    np.testing.assert_array_equal(corrected.act(tried), bits((0,), (), (), size=N_ACTS))
    np.testing.assert_array_equal(corrected.logits(tried[1:]), always().logits(tried[1:]))


def test_a_correction_that_held_out_turns_contradict_is_not_made():
    takes = np.arange(1000) % 5 == 0
    is_held_out = np.arange(1000) % 4 == 0
    log = turns(bits(*[(0,)] * 1000, size=N_FEATURES), np.outer(takes, bits((0,), size=N_ACTS)), takes)
    assert find_corrections(log, always())
    log.feedback[is_held_out] = 1
    assert not find_corrections(log, always())


def test_the_noise_of_feedback_is_found_from_repeated_turns(large_log):
    log = read_turns(large_log, with_policy=False)
    rates = Tallies.of(log, np.arange(len(log))).like_rates()
    users = backchannel.Users()
    assert rates == pytest.approx((1 - users.expressiveness, 1 - users.noise), abs=0.03)


@pytest.mark.parametrize(
    ("old", "new", "liked", "passes"),
    [
        ((0, 1), (0,), (0,), True),
        ((0, 1), (0,), (0, 1), False),  # it prunes, and is liked less
        ((0,), (0, 1), (0, 1), False),  # it is liked more, which corrections can do without retraining
    ],
)
def test_retraining_must_be_liked_more_and_prune(old, new, liked, passes):
    actions = np.zeros((4000, N_ACTS), np.int8)
    actions[:, :3] = np.random.default_rng(0).random((4000, 3)) < 0.5
    log = turns(np.zeros((4000, N_FEATURES), np.int8), actions, (actions == bits(liked, size=N_ACTS)).all(axis=1))
    assert acceptance.check_on_explored(log, np.arange(4000), always(*old), always(*new)).passed == passes


def test_a_replay_lifts_a_start_with_few_labels_but_never_refits_a_better_agent(multiwoz, tmp_path):
    start = backchannel.train(multiwoz, labelled=0.1, seed=1000, out=tmp_path / "start")
    log = backchannel.log_replay(start, out=tmp_path / "log")
    better = backchannel.train_from_log(log, start, seed=1000, out=tmp_path / "better")
    before, after = (backchannel.evaluate(agent, dialogs=3000).score for agent in (start, better))
    assert after > before + 0.1
    assert same_weights(better, backchannel.train_from_log(log, better, out=tmp_path / "again"))


def test_a_turn_that_was_cut_short_is_not_taken_for_a_goodbye(start):
    agent = backchannel.load_agent(start)
    log = turns(np.zeros((64, N_FEATURES), np.int8), np.zeros((64, N_ACTS), np.int8), np.ones(64))
    data = TrainingData(agent.labelled, log)
    learner = Blame(to_module(agent.layers), Blame.defaults, data)

    def value_loss():
        return learner.losses(Step(data, 64, 0, 9, 10, torch.device("cpu")))["value"]

    assert value_loss() > 0
    log.truncated[:] = True
    assert value_loss() == 0


def test_no_act_is_added_where_users_complain_and_move_on():
    dialogs = [[((0,), (), 0), ((3,), (), 1)]] * 4 + [[((0,), (0,), 1), ((3,), (), 1)]]
    observations, actions, feedback = zip(*(turn for dialog in dialogs * 100 for turn in dialog), strict=True)
    log = turns(bits(*observations, size=N_FEATURES), bits(*actions, size=N_ACTS), feedback)
    assert find_corrections(log, always())  # each turn is a dialog, so an omission ends it
    log.episodes[:] //= 2
    assert not find_corrections(log, always())


@pytest.mark.parametrize(("size", "lead", "passes"), [(4000, 0.3, True), (4000, 0.02, False), (100, 0.5, False)])
def test_retraining_must_lead_by_more_than_chance_on_enough_turns(size, lead, passes):
    kinds = np.arange(size) % 4  # the start's turn, the retrained policy's, and two that are neither's
    actions = bits((0, 1), (0,), (1,), (2,), size=N_ACTS)[kinds]
    feedback = np.arange(size) / size < 0.5 + lead * (kinds == 1)
    log = turns(np.zeros((size, N_FEATURES), np.int8), actions, feedback)
    assert acceptance.check_on_explored(log, np.arange(size), always(0, 1), always(0)).passed == passes


@pytest.mark.parametrize(("keeps", "passes"), [((0,), True), ((1,), False), ((0, 1), False)])
def test_retraining_on_a_replay_must_keep_liked_answers_and_not_disliked_ones(keeps, passes):
    """The start takes act 0 at features 0 and 1, and is liked only at feature 0."""
    log = turns(bits(*[(0,), (1,)] * 100, size=N_FEATURES), bits(*[(0,)] * 200, size=N_ACTS), [1, 0] * 100)
    weights, biases = always().layers[0]
    weights[list(keeps), 0] = 8
    assert acceptance.check_on_replay(log, np.arange(200), always(0), Network([(weights, biases)])).passed == passes


@pytest.mark.parametrize(("liked", "kept"), [((0,), True), ((0, 1), False)])
def test_a_retrained_policy_is_kept_only_if_it_passes(liked, kept):
    actions = bits((0,), (0, 1), (1,), size=N_ACTS)[np.arange(16_000) % 3]
    log = turns(np.zeros((16_000, N_FEATURES), np.int8), actions, (actions == bits(liked, size=N_ACTS)).all(axis=1))
    improved = improve_cautiously(always(0, 1), log, lambda log: always(0).layers, explored=True, is_replay=False)
    assert improved.is_retrained == kept
    np.testing.assert_equal(improved.layers, (always(0) if kept else always(0, 1)).layers)


@pytest.mark.parametrize(
    ("size", "feedback", "explored", "reason"),
    [(16_000, [1, 1], True, "one way"), (16_000, [0, 1], False, "didn't explore"), (15_000, [0, 1], True, "too small")],
)
def test_a_log_that_cannot_check_a_retrained_policy_trains_none(size, feedback, explored, reason):
    log = turns(np.zeros((size, N_FEATURES), np.int8), np.zeros((size, N_ACTS), np.int8), feedback * (size // 2))
    assert reason in improve_cautiously(always(), log, None, explored, is_replay=False).findings[1]


def test_retraining_on_a_replay_never_sees_the_held_out_feedback():
    log = turns(np.zeros((8000, N_FEATURES), np.int8), np.zeros((8000, N_ACTS), np.int8), [0, 1] * 4000)
    start = always()
    start.card = SimpleNamespace(learner="supervised")
    shown = []
    improve_cautiously(start, log, lambda log: shown.append(log) or start.layers, explored=False, is_replay=True)
    np.testing.assert_array_equal(np.isnan(shown[0].feedback), np.arange(8000) % 8 == 0)


def test_the_check_of_retraining_weighs_turns_by_their_propensity():
    """The retrained policy's turn is liked 4 times in 5, but disliked where the log seldom tried it."""
    actions = bits(*[(0, 1)] * 1000, *[(0,)] * 1000, size=N_ACTS)
    log = turns(np.zeros((2000, N_FEATURES), np.int8), actions, [0, 1] * 500 + [1] * 800 + [0] * 200)
    assert acceptance.check_on_explored(log, np.arange(2000), always(0, 1), always(0)).passed
    probabilities = log.policy.dense_probabilities(np.arange(2000))
    probabilities[1800:, 0] = 0.05
    log = replace(log, policy=Policy.from_dense(probabilities))
    assert not acceptance.check_on_explored(log, np.arange(2000), always(0, 1), always(0)).passed


def test_a_correction_needs_more_than_a_chance_lead_in_held_out_turns():
    takes = np.arange(1000) % 5 == 0
    log = turns(bits(*[(0,)] * 1000, size=N_FEATURES), np.outer(takes, bits((0,), size=N_ACTS)), takes)
    log.feedback[::4] = np.arange(250) < 40  # 16% of the held-out turns, with the act or without
    log.feedback[200] = 1
    assert not find_corrections(log, always())
