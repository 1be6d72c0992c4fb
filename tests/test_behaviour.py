"""Digests of what `MultiWOZ-v0` does, recorded on release 0.1.0.

A change of one is a change of behaviour, and needs a new version of the environment. Only the wording may change
without one, so it has digests of its own. No digest covers a network's scores, whose last bits depend on the machine.
"""

import hashlib
import json
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.envs.rollout import Run
from backchannel.envs.worlds import open_world
from backchannel.simulator.user_presets import resolve_users
from backchannel.tasks.dialog import evaluation
from backchannel.tasks.verdicts import count_causes, name_failures

ID = "backchannel/MultiWOZ-v0"
NETWORK = Path(__file__).parent / "stored" / "v1" / "agent"
PRESETS = ("typical", "blunt", "reserved")
SCORINGS = ("strict", "convlab2", "gdpl")

RECORDED = {
    "multiwoz21-2k checksum": "3744108771fe306e",
    "multiwoz21-2k convlab2": "4dd70b715dbc",
    "multiwoz21-2k examples": "82b66ef7f602",
    "multiwoz21-2k fixed goals": "20c85449fcec",
    "multiwoz21-2k gdpl": "34cec1ddc640",
    "multiwoz21-2k goals": "26c12c675ce9",
    "multiwoz21-2k logs": "6b687fa9cc31",
    "multiwoz21-2k scores of transcripts": "acf3e1eecdc5",
    "multiwoz21-2k strict": "e583c1b44130",
    "multiwoz21-2k transcripts": "32e1e70bc301",
    "multiwoz21-2k vector acts": "58c909c25b3c",
    "multiwoz21-2k vector oracle": "45bbe664d7d9",
    "multiwoz21-2k wording": "c4e7b105d19b",
    "names": "b49da1cde30b",
    "town checksum": "9121a8987ae351a7",
    "town convlab2": "bd1f1bd246e5",
    "town examples": "dfbd84c0f338",
    "town fixed goals": "df7194c52d57",
    "town gdpl": "cb4bbebd8b86",
    "town goals": "731c3f3332a8",
    "town logs": "1bee8f347efa",
    "town scores of transcripts": "25c071a506aa",
    "town strict": "6789f5d18712",
    "town transcripts": "ef372e2a2840",
    "town vector acts": "169a470eb9bb",
    "town vector oracle": "66e58ff8d6c9",
    "town wording": "84806487a219",
}


@pytest.fixture(params=["town", "multiwoz21-2k"])
def data(request, public_data):
    return request.param if request.param == "town" else public_data(request.param)


def digest(values):
    hashed = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            hashed.update(np.ascontiguousarray(value, "<f4").tobytes())
        else:
            hashed.update(json.dumps(value).encode())
    return hashed.hexdigest()[:12]


class Erratic:
    """The expert, with stray acts about the user's topic and with bookings, so that it meets the user's rarer rules."""

    def __init__(self):
        self._expert = backchannel.load_agent("expert")
        self._draws = np.random.RandomState(0)  # its stream is frozen in every NumPy
        self._topics = [bit for bit, name in enumerate(backchannel.FEATURES) if name.startswith("topic:")]
        domains = [backchannel.FEATURES[bit].removeprefix("topic:") for bit in self._topics]
        self._rates = np.array([[self._rate(act, domain) for act in backchannel.SYSTEM_ACTS] for domain in domains])

    @staticmethod
    def _rate(act, topic):
        is_refusal = "-No" in act
        return 0.04 if act.startswith((topic, "Booking")) and not is_refusal else 0.002

    def act(self, observations):
        rates = self._rates[observations[..., self._topics].argmax(axis=-1)]
        return self._expert.act(observations) ^ (self._draws.random_sample(rates.shape) < rates)


def agents():
    return [*map(backchannel.load_agent, ("expert", "recite", NETWORK)), Erratic()]


def play(env, agent, **reset):
    """The observations, rewards and feedback of one episode."""
    observation, _ = env.reset(**reset)
    steps = [observation]
    ended = False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(agent.act(observation))
        steps += [observation, [reward, terminated, truncated, info["success"], info["complete"], info["feedback"]]]
        ended = terminated or truncated
    return steps


def make(data, users="typical"):
    return gymnasium.make(ID, data=data, users=users, detector=backchannel.load_detector("acts"), render_mode="ansi")


def acts_and_goals(transcript):
    acts = [[turn["user_acts"], turn["system_acts"]] for turn in transcript["turns"]]
    return [transcript["initial_goal"], acts, transcript["final_goal"]]


def test_the_names_of_acts_and_features():
    assert digest([backchannel.SYSTEM_ACTS, backchannel.FEATURES]) == RECORDED["names"]


def test_the_checksum(data):
    assert backchannel.evaluate("silent", data, dialogs=1).data_checksum == RECORDED[f"{data} checksum"]


def test_goals(data):
    env = make(data).unwrapped
    goals = []
    for episode in range(4000):
        env.reset(seed=None if episode else 11)
        goals.append(env.goal())
    assert digest(goals) == RECORDED[f"{data} goals"]


def test_transcripts_and_their_scores(data):
    played = []
    transcripts = []
    for seed, users in enumerate(PRESETS):
        env = make(data, users).unwrapped
        for agent in agents():
            for episode in range(60 if isinstance(agent, Erratic) else 10):
                played += play(env, agent, seed=None if episode else seed)
                transcripts.append(env.transcript())
                played += [acts_and_goals(transcripts[-1]), [env.metrics(scoring) for scoring in SCORINGS]]
    assert digest(played) == RECORDED[f"{data} transcripts"]
    scores = [backchannel.score_dialogs(transcripts, data, scoring=scoring) for scoring in SCORINGS]
    assert digest(scores) == RECORDED[f"{data} scores of transcripts"]


def test_fixed_goals(data):
    env = make(data).unwrapped
    agent = Erratic()
    played = []
    for seed in range(200):
        env.reset(seed=seed)
        played += play(env, agent, seed=seed, options={"goal": env.goal()})
        played.append(acts_and_goals(env.transcript()))
    assert digest(played) == RECORDED[f"{data} fixed goals"]


@pytest.mark.parametrize("detector", ["acts", "oracle"])
def test_the_vector_environment(data, detector):
    played = []
    for seed, users in enumerate(PRESETS):
        envs = gymnasium.make_vec(ID, 300, data=data, users=users, detector=backchannel.load_detector(detector))
        for agent in agents():
            observations, _ = envs.reset(seed=seed)
            for _ in range(25):
                observations, *outcomes, info = envs.step(agent.act(observations))
                played += [
                    np.packbits(observations),
                    *outcomes,
                    info["success"],
                    np.nan_to_num(info["feedback"], nan=2),
                ]
    assert digest(played) == RECORDED[f"{data} vector {detector}"]


def test_logs_of_exploring_agents(data, tmp_path):
    columns = ("episode", "turn", "acts", "feedback", "terminated", "truncated", "truth_feedback", "truth_success")
    logged = []
    for seed, users in enumerate(PRESETS):
        for agent in (NETWORK, "random", "recite", "expert"):
            out = tmp_path / "log.parquet"
            backchannel.log_dialogs(agent, data, out=out, dialogs=300, users=users, seed=seed, threads=1, force=True)
            table = pq.read_table(out)
            logged += [table[name].to_pylist() for name in columns]
            logged.append(b"".join(table["observation"].to_pylist()).hex())
    assert digest(logged) == RECORDED[f"{data} logs"]


def statuses_by_domain(agent, run, scoring):
    """As the scoring has them, for domains that a dialog never reached too."""
    [verdicts] = evaluation.play(agent, run, [scoring])
    columns = zip(run.world.ontology.schema.domains, verdicts["domains"].T, strict=True)
    return {name: [int(np.count_nonzero(own)), name_failures(count_causes(own))] for name, own in columns if own.any()}


@pytest.mark.parametrize("scoring", SCORINGS)
def test_evaluations(data, scoring):
    summaries = []
    for seed, users in enumerate(PRESETS):
        # An erratic agent has a stream of its own, so each play needs a new one.
        for agent, twin in zip((*agents(), "random"), (*agents(), "random"), strict=True):
            result = backchannel.evaluate(agent, data, dialogs=600, seed=seed, scoring=scoring, users=users, threads=1)
            means = {name: f"{result.mean(name):.6f}" for name in result.metrics}
            run = Run(open_world(data), 600, seed, users=resolve_users(users))
            summaries.append([means, result.failures, statuses_by_domain(twin, run, scoring)])
    assert digest(summaries) == RECORDED[f"{data} {scoring}"]


def test_labelled_turns(data):
    """The town's demonstrations, and the corpus's training examples."""
    examples = load_examples(data)
    assert digest([examples.observations, examples.actions, examples.dialogs]) == RECORDED[f"{data} examples"]


def test_wording(data):
    env = make(data).unwrapped
    agent = Erratic()
    pages = []
    for episode in range(250):
        play(env, agent, seed=None if episode else 3)
        pages.append(env.render())
    assert digest(pages) == RECORDED[f"{data} wording"]
