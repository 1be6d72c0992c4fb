"""The default learner changes a policy only where the log gives grounds."""

import numpy as np
import pytest

import backchannel
from backchannel.feedback.logs.format import shuffle_feedback

SHORT = {"max_steps": 800}


def score(agent):
    return backchannel.evaluate(agent, "town", dialogs=3000).score


def same_weights(first, second):
    return all(
        np.array_equal(a, b)
        for pair in zip(first.layers, second.layers, strict=True)
        for a, b in zip(*pair, strict=True)
    )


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


@pytest.mark.parametrize("noise", [backchannel.Noise(), backchannel.Noise(false_alarms=1), backchannel.Noise(misses=1)])
def test_without_the_check_it_retrains_on_any_log(noise, start, tmp_path):
    log = backchannel.log_dialogs(start, dialogs=1, noise=noise, out=tmp_path / "log")
    agent = backchannel.train_from_log(log, start, out=tmp_path / "out", settings={"check": False, "max_steps": 10})
    assert not agent.card.findings
    assert not same_weights(backchannel.load_agent(start), agent)


def test_shuffled_feedback_changes_nothing(start, large_log, tmp_path):
    log = shuffle_feedback(large_log, tmp_path / "log", 0)
    agent = backchannel.train_from_log(log, start, out=tmp_path / "out", settings=SHORT)
    assert "doesn't predict the feedback" in agent.card.findings[1]
    assert same_weights(backchannel.load_agent(start), agent)


def test_reversed_feedback_changes_nothing(start, tmp_path):
    log = backchannel.log_dialogs(start, dialogs=1000, noise=backchannel.Noise(1, 1), out=tmp_path / "log")
    agent = backchannel.train_from_log(log, start, out=tmp_path / "out")
    assert "reversed" in agent.card.findings[1]
    assert same_weights(backchannel.load_agent(start), agent)


def test_a_policy_that_fails_to_imitate_the_choices_is_discarded(start, large_log, tmp_path):
    agent = backchannel.train_from_log(large_log, start, out=tmp_path / "out", settings=SHORT | {"learning_rate": 1e-7})
    assert "did no better" in agent.card.findings[1]
    assert same_weights(backchannel.load_agent(start), agent)


@pytest.fixture(scope="module")
def good(start, large_log, tmp_path_factory):
    return backchannel.train_from_log(large_log, start, out=tmp_path_factory.mktemp("agents") / "good")


def test_a_large_log_that_explored_makes_a_good_agent(good):
    assert good.card.findings[1].startswith("Retrained")
    assert score(good) > 0.9


@pytest.mark.parametrize(("greedy", "gain"), [(False, 0.3), (True, 0.1)])
def test_a_small_log_mends_a_weak_agent(greedy, gain, start, tmp_path):
    log = backchannel.log_dialogs(start, dialogs=1000, greedy=greedy, out=tmp_path / "log")
    assert score(backchannel.train_from_log(log, start, out=tmp_path / "out", settings=SHORT)) > score(start) + gain


@pytest.mark.parametrize("greedy", [False, True])
def test_a_good_agent_is_left_as_it_is_by_its_own_log(greedy, good, tmp_path):
    log = backchannel.log_dialogs(good, dialogs=3000, greedy=greedy, out=tmp_path / "log")
    assert same_weights(good, backchannel.train_from_log(log, good, out=tmp_path / "out"))


def test_pessimism_lets_a_weak_agent_learn_from_a_good_agents_greedy_log(start, good, tmp_path):
    log = backchannel.log_dialogs(good, dialogs=10_000, greedy=True, out=tmp_path / "log")
    usual = backchannel.train_from_log(log, start, out=tmp_path / "usual")
    ablated = backchannel.train_from_log(log, start, out=tmp_path / "ablated", settings={"pessimism": 0})
    assert score(usual) > score(ablated) + 0.1
    assert score(ablated) >= score(start)


def test_a_replay_never_refits_an_agent_that_learned_from_feedback(good, tmp_path):
    log = backchannel.log_replay(good, out=tmp_path / "log")
    agent = backchannel.train_from_log(log, good, out=tmp_path / "out")
    assert "would undo" in agent.card.findings[1]
    assert same_weights(good, agent)
