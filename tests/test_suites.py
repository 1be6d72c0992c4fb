import os
import signal
import threading
import time

import pytest
from helpers import OWN_METHODS
from leaderboard_page import check_every_table

import backchannel
from backchannel.agents.learners import trainer as loop
from backchannel.eval.bench import cluster
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.methods import detector_code, own_learner_code
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.running import pending_waves, run_locally
from backchannel.eval.bench.trials import Learned, Logging, Start


def test_suites_share_their_runs_and_never_repeat_one(tmp_path, monkeypatch, page):
    monkeypatch.setattr(loop, "count_steps", lambda *_: 10)
    small = {"out": tmp_path, "seeds": 2, "dialogs": 50, "log_dialogs": 50, "learners": ["blame"], "processes": 1}
    logs, rounds = (backchannel.bench(suite, "town", **small) for suite in ("policy-logs", "policy-rounds"))
    assert [row.agent for row in logs.rows] == ["logging policy", "blame", "blame, feedback shuffled"]
    assert [row.result.outcomes for row in rounds.rows[:2]] == [row.result.outcomes for row in logs.rows[:2]]
    assert len(list(tmp_path.glob("*/results/*.json"))) == 2 * (3 + 4)
    assert len(backchannel.bench("policy-noise", "town", **small | {"seeds": 1}).rows) == 8
    backchannel.bench("policy-corpus", "town", **small | {"seeds": 1})
    assert "| all labels |" in (tmp_path / "policy-corpus.md").read_text()
    assert (tmp_path / "policy-corpus.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setattr(loop, "count_steps", None)
    assert backchannel.bench("policy-logs", "town", force=True, **small) == logs
    page.goto(backchannel.leaderboard(tmp_path, out=tmp_path / "board").as_uri())
    assert "town: policy-rounds, round 5" in page.locator("h2").all_text_contents()
    assert check_every_table(page) == 1 + 6 + 4 + 6  # the conditions of the four suites


@pytest.fixture
def two_nodes(monkeypatch, tmp_path):
    """A cluster on loopback, whose workers see no data folder."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # makes Ray take 127.0.0.1 as each node's address
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    with monkeypatch.context() as workers:
        workers.setenv("BACKCHANNEL_DATA", str(tmp_path / "nothing"))
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


def test_ray_gives_the_local_results_also_when_a_worker_is_killed(two_nodes, multiwoz, tmp_path, monkeypatch):
    import psutil

    starts = [Start(multiwoz, 100, seed, {"max_steps": 50}) for seed in range(2)]
    trials = [Learned(Logging(start, 200), "positive", {"max_steps": 50}) for start in starts]
    # The workers don't have these modules, and the second imports the first.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "far_method.py").write_text(OWN_METHODS)
    (tmp_path / "far_methods.py").write_text("from far_method import Grudging, Short")
    own_log = Logging(starts[0], 200, detector=detector_code("far_methods:Grudging"))
    trials.append(Learned(own_log, own_learner_code("far_methods:Short", "dialog"), {"max_steps": 50}))
    here, there = (Runner(tmp_path / name, data_checksums([multiwoz]), 200, 0) for name in ("here", "there"))
    raylets = [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in two_nodes.list_all_nodes()]
    killed, finished = [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not finished.is_set():
            time.sleep(0.05)
            for worker in (child for raylet in raylets for child in raylet.children()):
                if not killed and worker.cmdline()[:1] == ["ray::_work"]:
                    os.kill(worker.pid, signal.SIGKILL)
                    killed.append(worker.pid)

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    try:
        cluster.run_on_ray(there, pending_waves(there, trials), two_nodes.address, progress=False)
    finally:
        finished.set()
    run_locally(here, trials, 1, progress=False)
    assert killed
    assert [there.results(trial) for trial in starts + trials] == [here.results(trial) for trial in starts + trials]
    assert pending_waves(there, trials) == []
