"""The whole loop on schemas other than MultiWOZ's."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import backchannel
from backchannel import InputError
from backchannel.agents.demonstrations import Clerk
from backchannel.agents.learners.dialog.registry import LEARNERS
from backchannel.envs import worlds
from backchannel.eval.bench import cluster
from backchannel.eval.bench.digests import code_digest, data_checksums
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.trials import Control
from backchannel.feedback.logs.dialog_rows import read_turns
from backchannel.simulator.world import load_world

AIRLINE = str(Path(__file__).parent / "cases" / "airline")
FEW_STEPS = {"min_steps": 2, "max_steps": 2}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    out = tmp_path_factory.mktemp("airline") / "start"
    backchannel.train(AIRLINE, out=out, settings={"max_steps": 300, "min_steps": 300}, seed=1000)
    return out


@pytest.fixture(scope="module")
def airline_log(agent):
    return backchannel.log_dialogs(agent, out=agent.with_name("log.parquet"), dialogs=3000, seed=1000)


def changed_airline(folder, old, new, file="schema.yaml"):
    shutil.copytree(AIRLINE, folder)
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    return str(folder)


def write_schema(folder, text):
    (folder / "schema.yaml").write_text(text)
    return str(folder)


def test_feedback_mends_a_weak_start(agent, airline_log, tmp_path):
    better = backchannel.train_from_log(airline_log, agent, out=tmp_path / "better", settings={"max_steps": 600})
    before, after = (backchannel.evaluate(one, seed=1000) for one in (agent, better))
    assert before.mean("success") < 0.6
    assert after.mean("success") > 0.97
    assert after.environment == airline_log.manifest.environment == "backchannel/Dialog-v0"


def test_train_and_results_say_that_the_demonstrations_were_scripted(cli, tmp_path):
    out = cli("train", "--data", AIRLINE, "--out", tmp_path / "a", "--set", "max_steps=2")[1]
    assert "scripted demonstrations" in out
    assert "scripted demonstrations" in cli("evaluate", tmp_path / "a", "--dialogs", 5)[1]
    assert backchannel.evaluate(tmp_path / "a", dialogs=5).training[0].demonstrations == "scripted"


@pytest.mark.parametrize("learner", [name for name in LEARNERS if "-no-" not in name and name != "blame"])
def test_each_offline_learner_changes_the_policy(agent, airline_log, tmp_path, learner):
    start = backchannel.load_agent(agent)
    better = backchannel.train_from_log(airline_log, start, out=tmp_path / "a", learner=learner, settings=FEW_STEPS)
    assert better.vocabulary == start.vocabulary
    assert not np.array_equal(better.layers[0][0], start.layers[0][0])


@pytest.mark.parametrize("learner", ["ppo", "gdpl", "aldm", "act-vrnn"])
def test_each_online_learner_plays_the_schema(agent, tmp_path, learner):
    settings = {"rounds": 2, "warm_up_rounds": 1, "dialogs": 4, "updates": 1}
    better = backchannel.train_online(agent, out=tmp_path / "a", learner=learner, settings=settings)
    assert better.card.simulator_turns >= 8


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("recipient", "payee", "'transfer-Request-recipient-\\?'.*'transfer-Request-payee-\\?'"),
        ("[price, arrives, gate]", "[gate, arrives, price]", "another order"),
    ],
)
def test_a_schema_of_the_same_size_is_refused(agent, airline_log, tmp_path, old, new, difference):
    other = changed_airline(tmp_path / "other", old, new)
    other_log = backchannel.log_dialogs("expert", other, out=tmp_path / "log", dialogs=40)
    assert len(other_log.manifest.vocabulary) == len(airline_log.manifest.vocabulary)
    exported = backchannel.export_log(airline_log, to="jsonl", out=tmp_path / "log.jsonl")
    out = tmp_path / "out"
    for misuse in (
        lambda: backchannel.evaluate(agent, other),
        lambda: backchannel.log_dialogs(agent, other, out=out, dialogs=5),
        lambda: backchannel.log_replay(agent, other, out=out),
        lambda: backchannel.train_from_log(other_log, agent, out=out),
        lambda: backchannel.train_online(agent, other, out=out),
        lambda: backchannel.estimate(agent, other_log),
        lambda: backchannel.estimate("expert", airline_log, data=other),
        lambda: backchannel.import_log(exported, data=other, out=out),
        lambda: backchannel.human_export(agent, "expert", other, out=out),
    ):
        with pytest.raises(InputError, match=difference):
            misuse()
        assert not out.exists()


def test_a_table_with_more_rows_is_the_same_schema(agent, tmp_path):
    header, row = Path(AIRLINE, "flights.csv").read_text().splitlines()[:2]
    cells = row.split(",")
    cells[header.split(",").index("number")] = "NEW1"
    grown = changed_airline(tmp_path / "grown", header, f"{header}\n{','.join(cells)}", "flights.csv")
    before, after = (backchannel.evaluate(agent, data, dialogs=50) for data in (AIRLINE, grown))
    assert before.data_checksum != after.data_checksum
    assert after.mean("success") > 0.2


def test_a_schema_that_has_moved_must_be_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(AIRLINE, "airline")
    agent = backchannel.train("airline", out="agent", settings=FEW_STEPS)
    log = backchannel.log_dialogs("expert", "airline", out="log", dialogs=300)
    assert backchannel.evaluate(agent, dialogs=5).data == log.manifest.data == "airline"
    found = backchannel.estimate("expert", log)
    Path("airline").rename("moved")
    for call in (lambda: backchannel.evaluate(agent), lambda: backchannel.estimate("expert", log)):
        with pytest.raises(InputError, match="--data"):
            call()
    assert backchannel.estimate("expert", log, data="moved") == found
    assert found.estimates["ips"].mean > 0.8


def test_a_log_holds_thousands_of_acts_and_comes_back_from_an_export(tmp_path):
    details = ", ".join(f"d{number}: [a, b]" for number in range(62))
    data = write_schema(tmp_path, "domains:\n" + "".join(f"  x{n}: {{booking: {{{details}}}}}\n" for n in range(64)))
    log = backchannel.log_dialogs("expert", data, out=tmp_path / "log", dialogs=8, greedy=True)
    turns = read_turns(log)
    actions = turns.actions(slice(None))
    assert len(log.manifest.vocabulary) > 4096
    assert actions[:, 256:].any()
    expert = backchannel.load_agent("expert").for_world(load_world(data))
    np.testing.assert_array_equal(actions, expert.act(turns.observations(slice(None))))
    exported = backchannel.export_log(log, to="jsonl", out=tmp_path / "log.jsonl")
    assert backchannel.import_log(exported, out=tmp_path / "again").read().equals(log.read())


def test_turns_are_imported_against_their_schema(tmp_path):
    turn = {
        "episode": 1,
        "user_acts": [["Request", "flight", "gate", "?"]],
        "system_acts": [["Inform", "flight", "gate", "A1"]],
        "feedback": 1,
    }
    (tmp_path / "turns.jsonl").write_text(json.dumps(turn))
    turns = read_turns(backchannel.import_log(tmp_path / "turns.jsonl", data=AIRLINE, out=tmp_path / "log"))
    assert turns.vocabulary.decode_action(turns.actions(slice(None))[0]) == ["flight-Inform-gate-1"]
    assert turns.observations(slice(None))[0, turns.vocabulary.features.index("open:flight-gate")]


def test_exploration_tries_the_acts_of_the_turns_own_domain(airline_log):
    turns = read_turns(airline_log)
    rows = np.arange(len(turns))
    about_flights = turns.observations(rows)[:, turns.vocabulary.features.index("topic:flight")] == 1
    refusal = turns.vocabulary.find_act("flight-NoOffer-none-none")
    probabilities = turns.policy.dense_probabilities(rows)[:, refusal]
    assert probabilities[about_flights].min() > 0.02
    assert np.median(probabilities[~about_flights]) == pytest.approx(0.001)
    assert turns.actions(rows)[:, refusal].mean() == pytest.approx(probabilities.mean(), rel=0.1)


@pytest.mark.parametrize("domain", ["{requests: {hours: [early, late]}}", "{booking: {size: [one]}}"])
def test_the_demonstrator_has_faults_in_the_smallest_schemas(tmp_path, domain):
    data = write_schema(tmp_path, f"domains:\n  shop: {domain}\n")

    class Imitator:
        clerk = Clerk(load_world(data))

        def act(self, observations):
            return self.clerk.probabilities(observations) > 0.5

    assert backchannel.evaluate(Imitator(), data, dialogs=100).mean("success") < 0.6


def test_a_suite_runs_on_a_schema_and_loads_it_once(tmp_path, monkeypatch):
    loads = []
    monkeypatch.setattr(worlds, "load_world", lambda data: loads.append(data) or load_world(data))
    summary = backchannel.bench(
        "policy-schemas", AIRLINE, out=tmp_path, seeds=1, dialogs=50, log_dialogs=50, learners=["blame"], processes=1
    )
    assert loads == [AIRLINE]
    assert [row.agent for row in summary.rows] == ["logging policy", "blame"] * 4 + ["expert", "recite"]
    table = (tmp_path / "policy-schemas.md").read_text()
    assert "| expert | 100.0 ± 0.0 / 1.00 |" in table
    assert table.count("| logging policy |") == table.count("| blame, 50 greedy |") == 1
    assert "scripted demonstrations" in table
    board = backchannel.leaderboard([summary], out=tmp_path / "board").with_name("leaderboard.md").read_text()
    assert "expert (ceiling)" in board
    assert "paper" not in board


@pytest.mark.parametrize("folder", ["airline", "camrest"])  # also one that is named as a data set is
def test_a_clusters_worker_gets_the_schema_folder(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BACKCHANNEL_DATA", str(tmp_path / "none"))
    shutil.copytree(AIRLINE, folder)
    runner = Runner(tmp_path / "runs", data_checksums([folder]), dialogs=20, evaluation_seed=1000)
    trial = Control(folder, "recite")
    cluster._keep(runner, trial, *cluster._work(runner, trial, cluster._pack_data(folder), {}))
    [result] = runner.results(trial)
    assert result.metrics == backchannel.evaluate("recite", AIRLINE, dialogs=20, seed=1000).metrics


def test_the_codes_digest_covers_its_yaml(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "multiwoz.yaml").write_text(name)
    assert code_digest(tmp_path / "a") != code_digest(tmp_path / "b")
