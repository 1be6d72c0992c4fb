"""A new task needs one module and one line in the registry; and the public API is typed and lazy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import backchannel
from backchannel.errors import InputError
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.trials import Learned, Logging, Start
from backchannel.tasks import registry
from backchannel.tasks.slu.metrics import compare, summarise


@pytest.fixture
def _parity(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "TASKS", {"parity": "toy_task:ParityTask", **registry.TASKS})
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_parity")
def test_a_third_task_runs_the_whole_loop(cli):
    for command in (
        "train --data ten --labelled 4 --out first",
        "log first --replay --out log.parquet",
        "export log.parquet --to jsonl --out log.jsonl",
        "import log.jsonl --out again.parquet",
        "train --log again.parquet --init first --out second",
    ):
        status, _, errors = cli(*command.split())
        assert status == 0, errors
    assert backchannel.Log("again.parquet").read() == backchannel.Log("log.parquet").read()
    assert backchannel.load_agent("second").card.log == "again.parquet"
    printed = cli("evaluate", "first")[1]
    assert "first on ten: 10 numbers" in printed
    assert "70.0%" in printed
    for agent in ("first", "second"):
        Path(f"{agent}.json").write_text(cli("evaluate", agent, "--json")[1])
    backchannel.leaderboard(["first.json", "second.json"], out="board")
    table = Path("board/leaderboard.md").read_text()
    assert "| 1 | second | 100.0%" in table
    assert "-30.0%" in table


@pytest.mark.usefixtures("_parity")
def test_a_third_task_is_found_by_its_files(cli):
    Path("mine.numbers").write_text("[1, 2, 3, 4, 5]")
    assert "Accuracy changed by +20.0 points" in cli("demo", "--data", "mine.numbers")[1]
    Path("guesses.csv").write_text("number,guess,feedback\n7,false,0\n")
    assert backchannel.import_log("guesses.csv", out="log.parquet").manifest.task == "parity"


@pytest.mark.usefixtures("_parity")
def test_a_third_tasks_trials_run_like_any_other():
    start = Start("ten", 4, 0)
    learned = Learned(Logging(start, "replay"), "any")
    runner = Runner(Path("runs"), data_checksums(["ten"]), 10, 0)
    runner.carry_out([start, learned])
    assert [runner.results(trial)[0].score for trial in (start, learned)] == [0.7, 1]


@pytest.mark.usefixtures("_parity")
def test_tasks_do_not_mix():
    guesser = backchannel.train("ten", out="guesser")
    dialogs = backchannel.log_dialogs("random", out="dialogs.parquet", dialogs=2)
    with pytest.raises(InputError, match="a log of the dialog task, but this needs the parity task"):
        backchannel.train_from_log(dialogs, guesser, out="better")
    with pytest.raises(InputError, match="guesser is a parity guesser, but this needs a dialog policy"):
        backchannel.estimate(guesser, dialogs)
    with pytest.raises(InputError, match="Log it with --replay"):
        backchannel.log_dialogs(guesser, out="log.parquet", dialogs=2)
    with pytest.raises(InputError, match="policy-logs needs dialog data"):
        backchannel.bench("policy-logs", "ten")


def test_a_suite_refuses_data_without_a_test_set_before_it_trains(tmp_path):
    data = tmp_path / "all.csv"
    data.write_text("text,intent\n" + "".join(f"hello {number},greet\n" for number in range(40)))
    with pytest.raises(InputError, match="slu-argmax needs a test set"):
        backchannel.bench("slu-argmax", str(data), out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_an_slu_answer_is_right_only_if_its_domain_intent_and_slots_all_are():
    label = backchannel.Utterance(("to", "ely"), "train", "inform", ("O", "B-place"))
    answers = [label, label._replace(domain="taxi"), label._replace(intent="book"), label._replace(tags=("O", "O"))]
    metrics = summarise(compare([label] * 4, answers, "strict"))
    means = [metrics[name].mean for name in ("domain_accuracy", "intent_accuracy", "semantic_accuracy")]
    assert means == [0.75, 0.75, 0.25]


def test_type_checkers_see_each_public_name_where_python_finds_it():
    module = ast.parse(Path(backchannel.__file__).read_text())
    imports = [node for node in ast.walk(module) if isinstance(node, ast.ImportFrom) and node.module != "typing"]
    typed = {name.asname: node.module for node in imports for name in node.names}
    assert sorted(typed) == backchannel.__all__
    for name, source in typed.items():
        assert getattr(backchannel, name) is getattr(sys.modules[source], name)


def test_evaluating_a_dialog_policy_loads_neither_torch_nor_pyarrow():
    program = f"""
import sys, backchannel
assert not {{"numba", "pydantic"}} & set(sys.modules)
backchannel.evaluate({str(Path(__file__).parent / "stored" / "v1" / "agent")!r}, dialogs=2)
assert not {{"torch", "pyarrow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
