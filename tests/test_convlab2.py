"""Against a real checkout of ConvLab-2, which BACKCHANNEL_CONVLAB2 names."""

import random
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import backchannel
from backchannel.envs.convlab2.peer import import_convlab2
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.world import load_world

ID = "backchannel/ConvLab2-v0"


@pytest.fixture
def convlab2(multiwoz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        return import_convlab2("dialog_agent")
    except backchannel.InputError as error:
        pytest.skip(f"Optional: {error}")


def test_the_tracker_resolves_shared_values():
    talk = Conversation(load_world("town"))
    talk.hear([("Inform", "Train", "Day", "friday")])
    talk.hear([("Inform", "Hotel", "Day", "the same day")])
    assert talk.say(backchannel.encode_action(["Booking-Book-Day-1"])) == [("Book", "Booking", "Day", "friday")]


def test_check_env_passes_without_a_warning(convlab2):
    env = gymnasium.make(ID).unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env)


def test_its_goals_are_the_recorded_ones_and_nothing_global_changes(convlab2, recorded, tmp_path):
    env, before = gymnasium.make(ID).unwrapped, (random.getstate(), np.random.get_state()[1].tolist())
    for episode, record in enumerate(recorded("goals")[:10]):
        env.reset(seed=None if episode else 0)
        goal = env.transcript()["initial_goal"]
        assert {name: parts["info"] for name, parts in goal.items()} == {
            name: parts["info"] for name, parts in record["goal"].items()
        }
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert not list(tmp_path.iterdir())


def test_evaluate_uses_its_user_and_its_evaluator(convlab2):
    expert, silent = (backchannel.evaluate(name, user="convlab2", dialogs=40) for name in ("expert", "silent"))
    assert (expert.environment, expert.scoring, expert.mean("success") >= 0.9, silent.mean("success")) == (
        ID,
        "convlab2",
        True,
        0,
    )
    assert backchannel.evaluate("expert", user="convlab2", dialogs=40, scoring="strict").mean("success") >= 0.75


def test_our_agent_serves_as_its_policy(convlab2):
    policy = backchannel.convlab2_policy("expert")
    system = convlab2.PipelineAgent(None, import_convlab2("dst.rule.multiwoz").RuleDST(), policy, None, "sys")
    user = convlab2.PipelineAgent(
        None, None, import_convlab2("policy.rule.multiwoz").RulePolicy(character="usr"), None, "user"
    )
    evaluator = import_convlab2("evaluator.multiwoz_eval").MultiWozEvaluator()
    session, successes = convlab2.BiSession(system, user, None, evaluator), 0
    for seed in range(10):
        random.seed(seed)
        np.random.seed(seed)
        session.init_session()
        response, ended = [], False
        while not ended:
            response, _, ended, _ = session.next_turn(response)
        successes += evaluator.task_success()
    assert isinstance(policy, import_convlab2("policy").Policy)
    assert successes >= 9
