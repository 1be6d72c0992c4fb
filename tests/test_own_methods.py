"""A researcher's own learners, detectors and suites."""

import json

import pytest
from helpers import OWN_METHODS

import backchannel
from backchannel.agents.learners import trainer
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.methods import Methods
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.suites import SUITES, Plan
from backchannel.eval.bench.trials import Learned, Logging, Start
from backchannel.plugins import find_reference

SMALL = {"seeds": 2, "dialogs": 200, "log_dialogs": 200, "processes": 1}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The name of a module in the working folder."""
    name = "mine"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trainer, "count_steps", lambda *_: 200)
    (tmp_path / f"{name}.py").write_text(OWN_METHODS)
    return name


def test_train_takes_a_learner_by_its_module_and_class(mine, cli, start):
    backchannel.log_dialogs(start, out="log.parquet", dialogs=50)
    command = ("train", "--log", "log.parquet", "--init", start, "--out", "better", "--learner")
    code, _, error = cli(*command, f"{mine}:Still")
    assert (code, "subclass of backchannel.agents.learners.base.Learner" in error) == (2, True)
    assert cli(*command, f"{mine}:Short")[0] == 0
    assert backchannel.load_agent("better").card.learner == "Short"


def test_own_methods_stand_beside_the_baselines_in_markdown_and_latex(mine, tmp_path):
    learners = ["positive", f"{mine}:Short"]
    summary = backchannel.bench("policy-logs", "town", learners=learners, feedback=f"{mine}:Grudging", **SMALL)
    rated = [f"{learner}, feedback from {mine}:Grudging" for learner in learners]
    assert [row.agent for row in summary.rows] == ["logging policy", *learners, *rated]
    assert summary.rows[2].result.score > summary.rows[4].result.score
    assert f"--learner positive --learner {mine}:Short --feedback {mine}:Grudging" in summary.command
    mean, spread = (100 * figure for figure in summary.rows[2].spread("success"))
    assert f"| {mine}:Short | {mean:.1f} ± {spread:.1f} |" in (tmp_path / "runs/policy-logs.md").read_text()
    assert f"{mine}:Short & {mean:.1f} $\\pm$ {spread:.1f} &" in (tmp_path / "runs/policy-logs.tex").read_text()


def test_only_an_edited_method_is_run_again(mine, tmp_path):
    def count_runs():
        backchannel.bench("policy-logs", "town", learners=["positive", f"{mine}:Short"], force=True, **SMALL)
        return len(list(tmp_path.glob("runs/*/results/*.json")))

    assert [count_runs(), count_runs()] == [6, 6]
    (tmp_path / f"{mine}.py").write_text(OWN_METHODS + "RATE = 2\n")
    assert count_runs() == 8


def test_an_slu_suite_runs_its_usual_learners_beside_a_class(mine, tmp_path):
    methods = Methods.of(SUITES["slu-noise"], [find_reference(f"{mine}:Still")], [])
    cells = methods.cells(Plan("town-slu", 1000, 0, None, 0, None))
    trials = {row: trial for condition, row, trial in cells if condition == "0% flipped"}
    assert list(trials) == ["logging policy", "positive", "blame", "Still"]
    start = Start("town-slu", 50, 0, {"max_steps": 5})
    trial = Learned(Logging(start, "replay", answers=50), trials["Still"].learner, {"max_steps": 5})
    runner = Runner(tmp_path, data_checksums(["town-slu"]), 1, 0)
    runner.carry_out([trial])
    assert runner.results(trial)[0].training[0].learner == "Still"


SUITE = """
description: Does noise matter?
data: town
labelled: 100
seeds: 1
logs:
  clean: {dialogs: 100}
  noisy: {dialogs: 100, flips: 0.3, feedback: oracle}
learners:
  - MINE:Short
  - {learner: positive, name: slow, settings: {learning_rate: 1e-5}}
"""


def test_a_suite_comes_from_a_file(mine, cli, tmp_path):
    (tmp_path / "noise.yaml").write_text(SUITE.replace("MINE", mine), encoding="utf-8-sig")
    code, printed, _ = cli("bench", "noise.yaml", "--dialogs", 100, "--threads", 1)
    assert (code, "| On town | clean | noisy |" in printed) == (0, True)
    rows = json.loads((tmp_path / "runs/noise.json").read_text())["rows"]
    assert [row["result"]["agent"] for row in rows] == 2 * ["logging policy", f"{mine}:Short", "slow"]
    assert rows[2]["result"]["training"][0]["settings"]["learning_rate"] == 1e-5
    assert rows[1]["result"]["outcomes"] != rows[4]["result"]["outcomes"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noisy:", "clean:", "clean is given twice"),
        ("flips", "flip", "logs.noisy.flip"),
        ("name: slow", "name: MINE:Short", "share a row"),
        ("learner: positive", "learner: positiv", "Unknown learner 'positiv'"),
        ("learning_rate", "rate", "rate"),
        ("feedback: oracle", "feedback: nobody:Here", "Can't load nobody:Here"),
    ],
)
def test_a_bad_suite_is_refused_before_any_run(mine, tmp_path, old, new, message):
    (tmp_path / "noise.yaml").write_text(SUITE.replace(old, new).replace("MINE", mine))
    with pytest.raises(backchannel.InputError, match=message):
        backchannel.bench("noise.yaml", processes=1)
    assert not (tmp_path / "runs").exists()
