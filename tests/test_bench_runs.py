"""When a suite's runs are reused, what the awkward suites hold, and what a killed suite leaves running."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import backchannel
from backchannel.agents import demonstrations
from backchannel.agents.learners import trainer as loop
from backchannel.errors import InputError
from backchannel.eval.bench.digests import code_digest, data_checksums
from backchannel.eval.bench.log_edits import draw_answers, edit_log
from backchannel.eval.bench.rendering import suite_markdown
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.suites import SUITES, Plan
from backchannel.eval.bench.trials import Start
from backchannel.simulator import world
from backchannel.tasks.base import DataVersion


@pytest.mark.parametrize(
    ("changed", "is_reused"),
    [
        ("agents/learners/trainer.py", False),
        ("eval/bench/log_edits.py", False),
        ("cli/main.py", True),
        ("tasks/slu/paper.py", True),
    ],
)
def test_a_run_is_reused_only_while_the_code_that_decides_it_is_the_same(tmp_path, changed, is_reused):
    copy = shutil.copytree(Path(backchannel.__file__).parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc"))
    with (copy / changed).open("a") as file:
        file.write("LIMIT = 1\n")
    before = Runner(tmp_path, data_checksums(["town"]), 10, 0)
    after = replace(before, code=code_digest(copy))
    trial = Start("town", 10, 0)
    assert (before.agent_path(trial) == after.agent_path(trial)) == is_reused
    assert (before.result_path(trial) == after.result_path(trial)) == is_reused
    if not is_reused:
        with pytest.raises(InputError, match="other Backchannel code"):
            after.carry_out([trial])


def test_a_start_is_described_by_the_settings_for_its_count_of_labels():
    start = Start("snips", None, 0)
    assert start.describe(DataVersion("", 4000)) != start.describe(DataVersion("", 4001))


def test_more_labelled_dialogs_on_the_same_database_are_other_data(monkeypatch):
    town = world.load_world("town")
    examples = demonstrations.load_examples("town")
    monkeypatch.setattr("backchannel.envs.worlds.load_world", lambda _: town)
    versions: list[DataVersion] = []
    for n_dialogs in (10, 10, 11):
        monkeypatch.setattr(
            demonstrations, "load_examples", lambda _, n=n_dialogs: examples.select(examples.dialogs < n)
        )
        versions += data_checksums(["multiwoz21"]).values()
    assert versions[0] == versions[1] != versions[2]


def test_the_awkward_suites_share_their_rounds_with_the_others():
    def trials(suite, data):
        cells = SUITES[suite].cells(Plan(data, 2000, 0, None, 100_000, None))
        return {(condition, row): trial for condition, row, trial in cells}

    awkward, rounds = trials("policy-awkward", "town"), trials("policy-rounds", "town")
    assert awkward["good agent, greedy", "logging policy"] == rounds["round 1", "blame"]
    assert awkward["round 3", "blame"] == rounds["round 3", "blame"]
    good = trials("slu-awkward", "snips")["good agent (round 2)", "logging policy"]
    assert good == trials("slu-paper", "snips")["argmax", "blame"]


def test_the_awkward_table_shows_the_worst_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "count_steps", lambda *_: 2)
    summary = backchannel.bench(
        "policy-awkward", "town", out=tmp_path, seeds=1, dialogs=20, log_dialogs=20, processes=1
    )
    assert len(summary.rows) == 2 * 11
    summary.rows[0].result.seed_means = {"success": [0.5, 0.8], "inform_f1": [0.5, 0.5]}
    summary.rows[1].result.seed_means = {"success": [0.9, 0.7], "inform_f1": [0.5, 0.5]}
    assert "| 1 dialog | blame | 0.3250 | 0.4000 | -0.0500 |" in suite_markdown(summary)


def test_each_edit_makes_an_slu_log_awkward_in_its_own_way(tmp_path):
    start = backchannel.train("town-slu", out=tmp_path / "start", labelled=200, settings={"max_steps": 40})
    log = draw_answers(backchannel.log_replay(start, out=tmp_path / "log.parquet"), 300, seed=0)
    rows = log.read().to_pydict()
    assert len(set(rows["episode"])) == 300

    def edited(edit):
        return edit_log(backchannel.Log(shutil.copy(log.path, tmp_path / "copy.parquet")), edit, 0).read().to_pydict()

    assert edited("negative only")["feedback"] == [False] * rows["feedback"].count(False) != []
    assert edited("positive only")["feedback"] == [True] * rows["feedback"].count(True) != []
    assert edited("no domain") == rows | {"domain": ["default"] * 300}
    assert edited("propensities of 1")["scores"] == [None] * 300


def test_a_one_sided_dialog_log_keeps_its_turns(tmp_path):
    log = backchannel.log_dialogs("random", "town", out=tmp_path / "log.parquet", dialogs=20)
    feedback = log.read()["feedback"].to_pylist()
    one_sided = edit_log(log, "positive only", 0).read()["feedback"].to_pylist()
    assert one_sided == [rating or None for rating in feedback] != feedback


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_suite_leaves_no_worker_running(tmp_path):
    arguments = ["bench", "policy-logs", "--data", "town", "--threads", "2", "--out", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "backchannel", *arguments]) as command:
        while not any(tmp_path.glob("*/agents")):
            assert command.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(command.pid).children(recursive=True)
        command.kill()
    deadline = time.monotonic() + 20
    while any(map(_is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    left = list(filter(_is_running, workers))
    for worker in left:
        worker.kill()
    assert len(workers) >= 2
    assert left == []
