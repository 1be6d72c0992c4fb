import os
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import HOTEL, HOTEL_PHONE, STAY, Talk
from hypothesis import given, settings
from hypothesis import strategies as st

import backchannel
from backchannel.envs.rollout import Run
from backchannel.simulator.world import load_world
from backchannel.tasks.dialog import evaluation

ID = "backchannel/MultiWOZ-v0"


def play(agent, run):
    return evaluation.play(agent, run)[0]


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def play_out(env, agent, **reset):
    observation, ended = env.reset(**reset)[0], False
    while not ended:
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        ended = terminated or truncated
    return env.unwrapped


@pytest.mark.parametrize("detector", [None, "acts"])
def test_check_env_passes_without_a_warning(detector):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, detector=detector and backchannel.load_detector(detector)).unwrapped)


def test_reset_and_step_infos_have_the_same_keys():
    env = gymnasium.make(ID, detector=backchannel.load_detector("oracle"))
    first = env.reset(seed=0)[1]
    second = env.step(backchannel.encode_action([]))[4]
    assert first.keys() == second.keys()
    assert np.isnan(first["feedback"])
    assert second["feedback"] == 0


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (np.zeros(208), "shape"),
        (np.zeros((1, 209)), "shape"),
        (3, "shape"),
        (np.full(209, 2, np.int8), "Attraction-Inform-Addr-1 is 2"),
        (np.full(209, -1, np.int8), "is -1"),
        (np.full(209, 256), "is 256"),
        (np.full(209, 0.5), "is 0.5"),
        (np.full(209, np.nan), "is nan"),
        (["Hotel-Inform-Phone-1"], "encode_action"),
        ([[0], [0, 1]], "zeros and ones"),
        (None, "zeros and ones"),
    ],
)
def test_a_bad_action_is_refused_and_leaves_the_episode_as_it_was(action, message):
    talk = Talk(HOTEL_PHONE)
    with pytest.raises(backchannel.InputError, match=message):
        talk.env.step(action)
    assert talk.finish().env.transcript() == Talk(HOTEL_PHONE).finish().env.transcript()


@pytest.mark.parametrize(
    "convert", [list, lambda a: a.astype(bool), lambda a: a.astype(np.float32), lambda a: np.repeat(a, 2)[::2]]
)
def test_any_array_of_zeros_and_ones_is_an_action(convert):
    assert Talk(HOTEL_PHONE).act(convert(backchannel.encode_action(["Hotel-Inform-Phone-1"]))).info["success"]


def test_a_finished_episode_takes_no_more_steps():
    with pytest.raises(gymnasium.error.ResetNeeded):
        Talk(HOTEL_PHONE).finish().say()


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"hotel": {"info": {"area": "moon"}, "reqt": ["phone"]}}, "No hotel in town matches"),
        ({"hotel": {"info": {"colour": "red"}, "reqt": ["phone"]}}, "'colour'"),
        ({"hotel": {"info": {"area": "centre"}, "reqt": "phone"}}, "must list"),
        ({"hotel": {"info": {"area": "centre"}, "requests": ["phone"]}}, "parts are among"),
        ({"hotel": {"info": {"area": "centre"}}}, "neither requests nor books"),
        ({"hotel": {"book": {"day": "monday"}}}, "book needs"),
        ({"hotel": {"book": STAY, "fail_book": {"stay": "3"}}}, "other details"),
        ({"taxi": {"info": {"leaveAt": "noon"}, "reqt": ["phone"]}}, "can't be 'noon'"),
        ({"bus": {"reqt": ["phone"]}}, "unknown domain"),
        ("hotel", "maps each domain"),
    ],
)
def test_an_impossible_goal_is_refused_with_its_reason(goal, message):
    talk = Talk(HOTEL_PHONE)
    with pytest.raises(backchannel.InputError, match=message):
        talk.env.reset(options={"goal": goal})
    assert talk.finish().info["success"]


def test_render_shows_the_goal_the_words_and_the_result():
    env = gymnasium.make(ID, render_mode="ansi")
    lines = play_out(env, backchannel.load_agent("expert"), seed=0, options={"goal": HOTEL_PHONE}).render().splitlines()
    assert lines[0] == f"Goal    Find a place to stay called {HOTEL['name'].title()}. Ask for the phone number."
    assert f"System  The phone number is {HOTEL['phone']}." in lines
    assert lines[-1] == "Result  success"


@pytest.mark.parametrize("threads", [1, 3])
def test_the_vector_environment_equals_single_ones(threads):
    arguments = {"num_envs": 7, "detector": backchannel.load_detector("acts")}
    native = gymnasium.make_vec(ID, threads=threads, **arguments)
    singles = gymnasium.make_vec(ID, vectorization_mode="sync", **arguments)
    assert type(native).__name__ == "MultiWOZVectorEnv"
    np.testing.assert_array_equal(observations := native.reset(seed=list(range(7)))[0], singles.reset(seed=0)[0])
    random, expert, n_ended = backchannel.load_agent("random"), backchannel.load_agent("expert"), 0
    for step in range(120):
        actions = (expert if step % 40 < 15 else random).act(observations)
        ours, theirs = native.step(actions), singles.step(actions)
        np.testing.assert_equal(ours, theirs)
        observations, n_ended = ours[0], n_ended + ours[2].sum()
    assert n_ended > 30


def test_evaluate_and_both_environments_play_the_same_episodes():
    env, recite = gymnasium.make(ID), backchannel.load_agent("recite")
    singly = [play_out(env, recite, seed=None if episode else 5).metrics() for episode in range(40)]
    assert [m["inform_fp"] for m in singly] == play(recite, Run(load_world("town"), 40, 5))["false_positives"].tolist()
    openings = [env.reset(seed=None if episode else 5)[0] for episode in range(40)]
    np.testing.assert_array_equal(gymnasium.make_vec(ID, 40).reset(seed=5)[0], openings)


@pytest.mark.parametrize("agent", ["random", "network"])
def test_batch_size_and_threads_change_nothing(agent, start):
    agent, world = start if agent == "network" else agent, load_world("town")
    runs = [
        play(agent, Run(world, 600, 1, batch_size=size, threads=threads))
        for size, threads in [(1, 1), (37, 3), (600, 1)]
    ]
    assert (runs[0] == runs[1]).all()
    assert (runs[0] == runs[2]).all()
    assert not (runs[0] == play(agent, Run(world, 600, 2))).all()


def test_the_experts_own_kernel_plays_as_its_act_does():
    class StepByStep(type(backchannel.load_agent("expert"))):
        pass

    run = Run(load_world("town"), 2000, 0)
    assert StepByStep().finishing_kernel is None
    assert (play("expert", run) == play(StepByStep(), run)).all()


def test_every_agent_meets_the_same_goals():
    def goals(agent):
        env = gymnasium.make(ID)
        return [
            play_out(env, backchannel.load_agent(agent), seed=None if n else 3).transcript()["initial_goal"]
            for n in range(30)
        ]

    assert goals("expert") == goals("random") == goals("silent")


def test_episodes_depend_on_no_hash_seed_and_load_no_torch():
    code = """
import hashlib, sys, gymnasium, backchannel
env, agent, digest = gymnasium.make("backchannel/MultiWOZ-v0"), backchannel.load_agent("recite"), hashlib.sha256()
observation = env.reset(seed=7)[0]
for _ in range(1000):
    observation, _, terminated, truncated, _ = env.step(agent.act(observation))
    if terminated or truncated:
        turns = env.unwrapped.transcript()["turns"]
        digest.update(repr([(turn["user_acts"], turn["system_acts"]) for turn in turns]).encode())
        observation = env.reset()[0]
assert not {"torch", "transformers"} & set(sys.modules)
print(digest.hexdigest()[:12])
"""
    # A change of this digest is a change of behaviour, and needs a new version of the environment.
    assert {python(code, PYTHONHASHSEED=seed).strip() for seed in ("1", "2")} == {"d935c1b201bd"}


def test_a_million_random_turns_with_bounds_checks():
    code = """
import numpy as np, gymnasium, backchannel
from backchannel.simulator import search, world
try:
    search.find_all(world.load_world("town").memory, 9, np.zeros((1, 25), np.int32), np.zeros((1, 5), np.int32))
except IndexError:
    print("checked")
envs, generator = gymnasium.make_vec("backchannel/MultiWOZ-v0", 2000), np.random.default_rng(0)
envs.reset(seed=0)
rates = np.geomspace(0.003, 1, 2000, dtype=np.float32)[:, None] * np.ones(209, np.float32)
# Half never refuse, or few long turns would be followed by another.
rates[::2, ["-No" in name or "Choice" in name for name in backchannel.SYSTEM_ACTS]] = 0
turns = 0
while turns < 1_000_000:
    turns += np.count_nonzero(envs.step(generator.random(rates.shape, np.float32) < rates)[1])
print(turns)
"""
    checked, turns = python(code, NUMBA_BOUNDSCHECK="1").split()
    assert (checked, int(turns) >= 1_000_000) == ("checked", True)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 2**63 - 1), extras=st.lists(st.sets(st.integers(0, 208), max_size=4), min_size=1, max_size=5)
)
def test_whatever_is_said_the_return_the_info_and_the_transcript_agree(seed, extras):
    env, expert, rewards, ended = gymnasium.make(ID).unwrapped, backchannel.load_agent("expert"), [], False
    observation = env.reset(seed=seed)[0]
    while not ended:
        action = expert.act(observation)
        action[list(extras[len(rewards) % len(extras)])] ^= 1
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space
        rewards, ended = [*rewards, reward], terminated or truncated
    assert terminated != truncated
    assert info["success"] <= info["complete"] <= terminated
    assert sum(rewards) == (40 - len(rewards) if info["success"] else -20)
    assert not info["success"] or backchannel.score_dialogs([env.transcript()], "town")[0] == env.metrics()
