import json

import pytest
from helpers import HOTEL, transcript, write_json_lines

import backchannel


def test_the_demo_learns_from_feedback(cli, tmp_path):
    status, out, _ = cli("demo", "--out", tmp_path / "demo", "--json")
    before, after = (json.loads(out)[name]["metrics"]["success"]["mean"] for name in ("before", "after"))
    assert (status, before >= 0.45, after - before >= 0.15) == (0, True, True)
    assert backchannel.evaluate(tmp_path / "demo" / "after", dialogs=10_000).mean("success") == after


def test_the_loop_by_hand(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        "train --data town --labelled 0.1 --out first --set max_steps=100 --set hidden=[20]",
        "log first --dialogs 100 --missing 0.1 --out log",
        "export log --to jsonl --out log.jsonl",
        "import log.jsonl --out again",
        "train --log again --init first --learner ips --data town --out second",
        "log second --replay --samples 2 --out replayed",
    ):
        assert cli(*command.split())[0] == 0, command
    card = backchannel.load_agent("second").card
    assert (card.learner, card.hidden, card.init, card.log) == ("ips", (20,), "first", "again")
    assert backchannel.Log("replayed").manifest.detector == "reference"


def test_evaluate_prints_a_table_or_a_record(cli):
    out = cli("evaluate", "silent", "--dialogs", 50)[1]
    assert all(text in out for text in ("silent on town: 50 dialogs", "Inform F1", "restaurant", "unanswered request"))
    record = json.loads(cli("evaluate", "expert", "--seed", 3, "--scoring", "gdpl", "--json")[1])
    assert [record[name] for name in ("agent", "data", "seed", "scoring")] == ["expert", "town", 3, "gdpl"]
    assert list(record["metrics"]) == [
        "success",
        "complete",
        "match",
        "inform_precision",
        "inform_recall",
        "inform_f1",
        "turns",
    ]
    assert {type(outcome) for outcome in record["outcomes"]["success"]} == {int, type(None)}  # gdpl skips some
    assert record["metrics"]["success"]["low"] < record["metrics"]["success"]["mean"] == 1


def test_score_prints_a_line_for_each_dialog(cli, tmp_path):
    goal = {"hotel": {"reqt": {"phone": HOTEL["phone"]}}}
    path = write_json_lines(
        tmp_path / "a.jsonl", [transcript(goal, ([], [("Inform", "Hotel", "Phone", HOTEL["phone"])])), transcript(goal)]
    )
    lines = cli("score", path, "--data", "town", "--per-dialog")[1].splitlines()
    assert [(row["success"], row["turns"], row["match"]) for row in map(json.loads, lines)] == [
        (True, 1, None),
        (False, 0, None),
    ]


def test_a_users_own_agent(cli, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from backchannel.agents.scripted import Expert\nclass Mine(Expert): pass\n")
    monkeypatch.chdir(tmp_path)
    assert json.loads(cli("evaluate", "mine:Mine", "--json")[1])["metrics"]["success"]["mean"] == 1


def test_data_list(cli):
    assert all(name in cli("data", "list")[1] for name in ("town", "multiwoz21-2k", "built in"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate nobody", "There is no agent 'nobody'"),
        ("evaluate no_such_module:Agent", "Can't load"),
        ("evaluate json:loads", "isn't an agent"),
        ("evaluate .", "isn't a checkpoint"),
        ("evaluate expert --data mars", "Unknown data"),
        ("evaluate expert --dialogs 0", "dialogs must be from 1"),
        ("evaluate expert --dialogs 1000000000", "dialogs must be from 1"),
        ("evaluate expert --seed -1", "seed must be"),
        ("evaluate expert --threads 0", "threads must be"),
        ("evaluate expert --scoring kind", "strict, convlab2, gdpl"),
        ("score absent.jsonl --data town", "Can't read absent.jsonl"),
        ("score mine --data town", "line 1, is not valid JSON"),
        ("log expert --out new", "either --dialogs"),
        ("log expert --dialogs 5 --out mine", "--force"),
        ("log expert --dialogs 5 --out . --force", "won't be replaced"),
        ("log expert --dialogs 5 --misses 2 --out new", "misses must be"),
        ("train --out new", "either --data"),
        ("train --data town --out . --force", "won't be replaced"),
        ("train --data town --out new --set speed=3", "Bad setting speed"),
        ("train --data town --out new --device abacus", "Can't use the device"),
        ("train --log mine --init expert --out new", "isn't a whole Backchannel log"),
        ("demo --out . --force", "won't be replaced"),
        ("data fetch mars", "Unknown data set"),
        ("bench everything", "Unknown suite"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_changes_nothing(cli, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text("precious")
    status, out, errors = cli(*command.split())
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine", "precious")]
