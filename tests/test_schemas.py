"""Any schema on the simulator's one path."""

import csv
import json
import pickle
import random
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from random_schemas import write_random_schema

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.agents.scripted import Expert
from backchannel.data import entities, quantities
from backchannel.data.problems import SchemaError
from backchannel.envs.rollout import Run
from backchannel.simulator import engine, state
from backchannel.simulator.metrics import dialog_metrics
from backchannel.simulator.transcripts import judge_transcripts
from backchannel.simulator.world import load_world
from backchannel.tasks.dialog.evaluation import play

ID = "backchannel/Dialog-v0"
AIRLINE = str(Path(__file__).parent / "cases" / "airline")
TRIP = {"flight": {"info": {"origin": "Oslo"}, "reqt": ["price"], "book": {"cabin": "economy", "passengers": "2"}}}


def write_schema(folder, text, **tables):
    (folder / "schema.yaml").write_text(text, encoding="utf-8")
    for name, content in tables.items():
        (folder / f"{name}.csv").write_text(content, encoding="utf-8")
    return str(folder)


def play_out(env, agent=None, **reset):
    agent = agent or Expert(env.world)
    observation, _ = env.reset(**reset)
    rewards = []
    ended = False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        rewards.append(reward)
        ended = terminated or truncated
    return rewards


def measure(agent, world, dialogs):
    metrics = dialog_metrics(play(agent, Run(world, dialogs, 1000))[0], "strict")
    return metrics["success"].mean(), metrics["inform_f1"].mean()


def successes(world, transcripts):
    [verdicts] = judge_transcripts(world, (("here", transcript) for transcript in transcripts), "strict")
    return verdicts["cause"] == state.OK


def with_wrong_values(transcript):
    """The system makes up each answer and reference, and the user believes it."""
    lying = json.loads(json.dumps(transcript))
    for act in (act for turn in lying["turns"] for act in turn["system_acts"]):
        act[3] = "none" if act[2] == "Ref" else "made up"
    for parts in lying["final_goal"].values():
        parts["reqt"] = dict.fromkeys(parts.get("reqt", ()), "made up")
    return lying


def check_agents(data, dialogs=2000):
    env = gymnasium.make(ID, data=data).unwrapped
    assert measure("expert", env.world, dialogs)[0] >= 0.995
    assert measure("silent", env.world, 200)[0] == 0
    measure("random", env.world, 200)
    transcripts = [env.transcript() for episode in range(12) if play_out(env, seed=None if episode else 1000)]
    assert successes(env.world, json.loads(json.dumps(transcripts))).all()
    assert not successes(env.world, map(with_wrong_values, transcripts)).any()


def test_the_airline_ranks_the_scripted_agents():
    check_agents(AIRLINE)
    expert, recite = (backchannel.evaluate(agent, AIRLINE, seed=1000) for agent in ("expert", "recite"))
    assert (expert.environment, list(expert.domains)) == (ID, ["flight", "transfer"])
    assert recite.mean("inform_f1") < expert.mean("inform_f1") - 0.3


@pytest.mark.parametrize("seed", range(25))
def test_random_schemas(tmp_path, seed):
    check_agents(write_random_schema(tmp_path / "schema", seed))


def test_the_largest_schema_is_played_by_the_same_kernels(tmp_path):
    check_agents(write_random_schema(tmp_path / "schema", 0, n_domains=64, n_slots=64), dialogs=1000)
    play("silent", Run(load_world("town"), 5, 0))
    assert len(engine.start.signatures) == len(engine.step.signatures) == 1


def test_an_agent_that_speaks_of_the_second_match_never_succeeds(tmp_path):
    rows = "".join(f"{name},{name} street\n" for name in "abcdef")
    schema = "ranks: 2\ndomains:\n  shop: {table: t.csv, key: name, constraints: [name], requests: [address]}"
    world = load_world(write_schema(tmp_path, schema, t="name,address\n" + rows))

    class Mistaken:
        def act(self, observations):
            return np.tile(world.vocabulary.encode_action(["shop-Inform-address-2"]), (len(observations), 1))

    assert (measure(Mistaken(), world, 200)[0], measure("expert", world, 200)[0]) == (0, 1)


def test_the_environment_plays_a_fixed_goal_in_the_schemas_words():
    env = gymnasium.make(ID, data=AIRLINE, render_mode="ansi").unwrapped
    assert (env.action_space.n, env.observation_space.n) == (len(env.acts), len(env.features))
    rewards = play_out(env, seed=0, options={"goal": TRIP})
    assert sum(rewards) == 40 - len(rewards)
    assert env.goal()["flight"]["reqt"] == {"price": "$1,030.00"}
    assert "System  The price is $1,030.00." in env.render()
    with pytest.raises(backchannel.InputError, match="only on MultiWOZ"):
        env.metrics("convlab2")
    with pytest.raises(backchannel.InputError, match="Dialog-v0"):
        gymnasium.make("backchannel/MultiWOZ-v0", data=AIRLINE)
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(ID, data=AIRLINE).unwrapped)


def test_the_vector_environment_equals_single_ones_and_its_detector_reads_the_user():
    arguments = {"num_envs": 5, "data": AIRLINE, "users": backchannel.Users(1, 0)}
    native = gymnasium.make_vec(ID, detector=backchannel.load_detector("acts"), **arguments)
    singles = gymnasium.make_vec(
        ID, vectorization_mode="sync", detector=backchannel.load_detector("oracle"), **arguments
    )
    observations = native.reset(seed=list(range(5)))[0]
    singles.reset(seed=0)
    expert = Expert(native.unwrapped.world)
    for step in range(80):
        actions = expert.act(observations) * (step % 4 > 0)
        ours = native.step(actions)
        np.testing.assert_equal(ours, singles.step(actions))
        observations = ours[0]


def test_a_pickled_environment_goes_on_as_the_original_does():
    env = gymnasium.make(ID, data=AIRLINE, detector=backchannel.load_detector("acts")).unwrapped
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    silence = env.encode_action([])
    np.testing.assert_equal([twin.step(silence) for _ in range(3)], [env.step(silence) for _ in range(3)])
    assert play_out(twin) == play_out(env)


def test_goals_come_from_the_rows_and_some_first_attempts_fail():
    env = gymnasium.make(ID, data=AIRLINE).unwrapped
    env.reset(seed=0)
    goals = [env.goal() for _ in range(1500) if env.reset()]
    flights = [goal["flight"] for goal in goals if "flight" in goal]
    assert all({"origin", "destination"} <= set(flight["info"]) for flight in flights)
    assert all(env.world.query("flight", flight["info"]) for flight in flights)
    failing = [flight["fail_info"] for flight in flights if "fail_info" in flight]
    assert len(failing) > 0.15 * len(flights)
    assert not any(env.world.query("flight", info) for info in failing)
    refused = np.mean(["fail_book" in goal["transfer"] for goal in goals if "transfer" in goal])
    assert refused == pytest.approx(0.16, abs=0.04)


def test_a_schema_without_dialogs_has_scripted_demonstrations():
    examples = load_examples(AIRLINE)
    world = load_world(AIRLINE)
    agreement = (examples.actions == Expert(world).act(examples.observations)).all(axis=1).mean()
    assert len(set(examples.dialogs)) == 1000
    assert 0.1 < agreement < 0.8


def test_values_stay_as_typed_and_apart_from_the_special_ones(tmp_path):
    schema = """
domains:
  pizza:
    table: t.csv
    key: Name
    constraints: [Topping]
    requests: [Ready at, Extra, ref]
    booking: {cut: [no], at: [12:30], code: [01223], dip: [none]}
"""
    table = "Name,Topping,Ready at,Extra,ref\nPlain,none,9:05,NO,00000001\nFunghi,Pilze,,unknown,7\nBianca,any,,,8\n"
    env = gymnasium.make(ID, data=write_schema(tmp_path, schema, t=table), render_mode="ansi").unwrapped
    book = {"cut": "no", "at": "12:30", "code": "01223", "dip": "none"}
    answers = {}
    for topping in ("none", "Pilze", "any"):
        play_out(
            env,
            options={
                "goal": {"pizza": {"info": {"topping": topping}, "reqt": ["Ready at", "Extra", "ref"], "book": book}}
            },
        )
        assert env.metrics()["success"]
        assert env.goal()["pizza"]["book"] == book
        assert f"the topping is {topping}" in env.render()
        answers[topping] = list(env.goal()["pizza"]["reqt"].values())
    assert answers == {
        "none": ["9:05", "NO", "00000001"],
        "Pilze": ["unknown", "unknown", "7"],
        "any": ["unknown", "(unknown)", "8"],
    }


@pytest.mark.parametrize(
    ("cells", "bound", "at_least"),
    [
        (["9:05", "14:15", "", "2:30 pm"], "14:20", [3]),
        (['"$1,030.00"', "$91.00", "$259", "-$5"], "100", [0, 2]),
        (['"1.030,50 €"', '"91,5 €"', "259 €"], "259", [0, 2]),
        (["2025-03-31", "2024-12-01", "2025-01-02 08:00"], "2025-01-02", [0, 2]),
        (["31/03/2025", "01/12/2024", "02/01/2025"], "2025-01-01", [0, 2]),
        (["03/31/2025", "12/01/2024", "1 Feb 2025"], "2025-01-01", [0, 2]),
    ],
)
def test_times_dates_and_numbers_are_ordered(tmp_path, cells, bound, at_least):
    schema = (
        "domains: {d: {table: t.csv, constraints: {low: {match: at_least}, high: {match: at_most}}, requests: [id]}}"
    )
    table = "id,low,high\n" + "".join(f"{row},{cell},{cell}\n" for row, cell in enumerate(cells))
    world = load_world(write_schema(tmp_path, schema, t=table))
    assert world.query("d", {"low": bound}) == at_least
    assert sorted({*world.query("d", {"high": bound}), *at_least}) == [row for row, cell in enumerate(cells) if cell]
    assert world.entity("d", 0)["low"] == cells[0].strip('"')


def test_a_large_table_with_many_values_is_searched_exactly(tmp_path):
    draw = random.Random(0)
    rows = [(row, draw.randrange(7), draw.randrange(900), draw.randrange(30_000)) for row in range(40_000)]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "few", "many", "cost"), *rows])
    schema = (
        "domains: {d: {table: t.csv, key: id, constraints: [id, few, many, cost: {match: at_most}], requests: [cost]}}"
    )
    world = load_world(write_schema(tmp_path, schema))
    columns = dict(zip(("id", "few", "many", "cost"), np.array(rows).T, strict=True))
    for _ in range(150):
        query = {name: draw.choice(columns[name]) for name in draw.sample(list(columns), draw.randint(1, 2))}
        passing = [
            columns[name] <= value if name == "cost" else columns[name] == value for name, value in query.items()
        ]
        found = world.query("d", {name: str(value) for name, value in query.items()})
        assert sorted(found) == np.flatnonzero(np.all(passing, axis=0)).tolist()
    assert measure("expert", world, 1000)[0] == 1


def problems_of(folder):
    with pytest.raises(SchemaError) as raised:
        load_world(folder)
    return [str(problem) for problem in raised.value.problems]


def test_every_problem_is_reported_at_once_with_its_place(tmp_path):
    schema = """
domains:
  flight:
    table: t.csv
    key: number
    constraints: {departs: {match: at_least}, origin: {required: true}, day: {match: at_most}}
    requests: [price]
  bus: {tabel: t.csv}
  tram: {table: none.csv, requests: [a], requests: [b]}
  chat: {}
  order: {booking: [size]}
"""
    table = "number,departs,origin,day\nA1,9:30,,01/02/2025\nA2,noonish,,02/01/2025\na1,10:00,,\n"
    problems = problems_of(write_schema(tmp_path, schema, t=table))
    expected = [
        "line 9: requests is given twice",
        "domains.bus.tabel: there is no such setting here. Write table",
        "domains.bus: its users would have nothing to ask for",
        "domains.chat: its users would have nothing to ask for",
        "domains.order.size: this booking detail has no values",
        "t.csv: it has no column price",
        "domains.tram.table: there is no file",
        "row 3, column departs: 'noonish' isn't a time",
        "row 2, column day: '01/02/2025' could have the day or the month first",
        "no row has all of origin",
        "row 4, column number: 'A1' is repeated",
    ]
    assert len(problems) == len(expected)
    assert all(part in problem for part, problem in zip(expected, problems, strict=True)), problems


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("", "domains: this is missing"),
        ("domains: [", "isn't valid YAML"),
        ("domains:\n" + "".join(f"  d{n}: {{booking: {{a: [1]}}}}\n" for n in range(65)), "over the limit of 64"),
        ("domains: {d: {table: none.csv, requests: " + str([f"s{n}" for n in range(65)]) + "}}", "65 slots, over"),
        ("domains: {d: {table: t.csv, requests: [a]}}", "over the limit of 2 rows"),
        ("domains: {d: {booking: {a: [1]}}}\nlinks: [{source: d.a, target: e.a}]", "e.a is no constraint"),
    ],
    ids=["empty", "broken", "domains", "slots", "rows", "link"],
)
def test_a_bad_or_oversized_schema_is_refused(tmp_path, monkeypatch, schema, message):
    monkeypatch.setattr(entities, "MAX_ROWS", 2)
    [problem] = problems_of(write_schema(tmp_path, schema, t="a,b\n1,1\n2,2\n3,3\n"))
    assert message in problem


def test_a_number_is_not_read_out_of_another_notation():
    assert [quantities.DECIMAL_POINT.read(text) for text in ("12,50", "1.2.3", "B21 and 4", "1 200.5")] == [
        None,
        None,
        None,
        1200.5,
    ]
