import json
import random
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.feedback.logs.dialog_rows import read_turns
from backchannel.feedback.logs.format import shuffle_feedback
from backchannel.feedback.logs.slu_rows import read_rated


def test_a_log_has_its_manifest_and_whole_episodes_in_order(log, start):
    assert log.manifest.model_dump(include={"data", "environment", "agent", "detector", "seed", "vocabulary"}) == {
        "data": "town",
        "environment": "backchannel/MultiWOZ-v0",
        "agent": str(start),
        "detector": "acts",
        "seed": 0,
        "vocabulary": backchannel.SYSTEM_ACTS,
    }
    rows = log.read(["episode", "turn", "terminated", "truncated"]).to_pylist()
    expected = (0, 0)
    for row in rows:
        assert (row["episode"], row["turn"]) == expected
        assert row["truncated"] <= (row["turn"] == 19 and not row["terminated"])
        expected = (
            (row["episode"] + 1, 0) if row["terminated"] or row["truncated"] else (row["episode"], row["turn"] + 1)
        )
    assert expected == (300, 0)


def test_acts_are_drawn_with_the_logged_probabilities(large_log, start):
    turns = read_turns(large_log)
    rows = np.arange(len(turns))
    actions = turns.actions(rows)
    probabilities = turns.policy.dense_probabilities(rows)
    for low, high in [(0, 0.0011), (0.0011, 0.1), (0.1, 0.5), (0.5, 1)]:
        chosen = (probabilities > low) & (probabilities <= high)
        expected = probabilities[chosen].astype(float)
        assert abs(actions[chosen].sum() - expected.sum()) < 4 * np.sqrt((expected * (1 - expected)).sum())
    scores = 1 / (1 + np.exp(-backchannel.load_agent(start).logits(turns.observations(rows[:2000])).astype(float)))
    np.testing.assert_allclose(turns.policy.dense_scores(rows[:2000]), scores, atol=0.0101)


def test_threads_do_not_change_a_log(start, tmp_path):
    one, three = (backchannel.log_dialogs(start, out=tmp_path / str(n), dialogs=2500, threads=n) for n in (1, 3))
    assert one.read().equals(three.read())


def test_logged_goals_are_not_the_evaluation_goals(tmp_path):
    import gymnasium

    log = backchannel.log_dialogs("expert", out=tmp_path / "log", dialogs=200, seed=0)
    openings = read_turns(log).observations(np.flatnonzero(log.read(["turn"])["turn"].to_numpy() == 0))
    evaluated = gymnasium.make_vec("backchannel/MultiWOZ-v0", 200).reset(seed=0)[0]
    assert (openings == evaluated).all(axis=1).mean() < 0.2


def test_a_replay_covers_just_the_unlabelled_turns_with_exact_match_feedback(start, tmp_path):
    agent = backchannel.load_agent(start)
    examples = load_examples("town")
    unseen = examples.select(~np.isin(examples.dialogs, agent.labelled.dialogs))
    turns = read_turns(backchannel.log_replay(start, out=tmp_path / "best"))
    np.testing.assert_array_equal(turns.feedback, (agent.act(unseen.observations) == unseen.actions).all(axis=1))
    assert not turns.sampled.any()
    assert backchannel.log_replay(start, out=tmp_path / "sampled", samples=3).n_turns == 3 * len(unseen)


def test_a_shuffled_log_differs_only_in_where_its_feedback_lies(log, tmp_path):
    before = log.read()
    after = shuffle_feedback(log, tmp_path / "log", 0).read()
    assert before.drop_columns("feedback").equals(after.drop_columns("feedback"))
    assert before["feedback"] != after["feedback"]
    assert before["feedback"].sort() == after["feedback"].sort()


def test_a_damaged_log_is_refused(log, tmp_path):
    whole = log.path.read_bytes()
    middle = len(whole) // 2
    for content in (whole[:-1], whole[:middle], b"", whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        (tmp_path / "log").write_bytes(content)
        with pytest.raises(backchannel.InputError, match=r"isn't a whole|damaged"):
            backchannel.Log(tmp_path / "log").read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "later release"),
        ({"vocabulary": backchannel.SYSTEM_ACTS[::-1]}, "vocabulary .* another order"),
    ],
)
def test_a_log_that_this_release_does_not_understand_is_refused(log, tmp_path, change, message):
    manifest = json.dumps(log.manifest.model_dump(mode="json") | change)
    pq.write_table(log.read().replace_schema_metadata({"backchannel": manifest}), tmp_path / "log")
    with pytest.raises(backchannel.InputError, match=message):
        backchannel.estimate("expert", tmp_path / "log")


_KILLED = """
import os, sys, time, backchannel
def log(dialogs): backchannel.log_dialogs("expert", out=sys.argv[1], dialogs=dialogs, force=True, threads=1)
log(100)
started = time.perf_counter()
log(8000)
seconds = time.perf_counter() - started
for share in sys.stdin:
    log(100)
    if not (child := os.fork()):
        log(8000)
        os._exit(0)
    time.sleep(float(share) * seconds)
    os.kill(child, 9)
    print(os.waitpid(child, 0)[1], flush=True)
"""


def test_a_killed_run_leaves_no_partial_log_and_spares_the_older_one(tmp_path):
    def n_dialogs(path):
        try:
            return len(set(backchannel.Log(path).read(["episode"])["episode"].to_pylist()))
        except backchannel.InputError:
            return None

    shares = random.Random(0)
    n_killed = 0
    command = [sys.executable, "-c", _KILLED, tmp_path / "log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:
        for _ in range(20):
            print(shares.uniform(0, 1.1), file=killer.stdin, flush=True)
            n_killed += int(killer.stdout.readline()) == signal.SIGKILL
            assert n_dialogs(tmp_path / "log") in (100, 8000)
            assert {n_dialogs(path) for path in tmp_path.glob(".*/*")} <= {None, 8000}
    assert n_killed


def test_a_full_disk_is_an_error_and_spares_the_older_log(log, tmp_path):
    out = tmp_path / "log"
    out.write_bytes(log.path.read_bytes())
    done = subprocess.run(
        [sys.executable, "-m", "backchannel", "log", "expert", "--dialogs", "50000", "--out", out, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert (list(tmp_path.iterdir()), out.read_bytes()) == ([out], log.path.read_bytes())


def test_what_version_1_stored_still_opens():
    """Never rewrite these files: they stand for what users have on their disks."""
    folder = Path(__file__).parent / "stored" / "v1"
    turns = read_turns(folder / "log.parquet")
    agent = backchannel.load_agent(folder / "agent")
    np.testing.assert_array_equal(
        agent.act(turns.observations(np.arange(len(turns)))), turns.actions(np.arange(len(turns)))
    )
    assert turns.packed_actions.any()
    tagger = backchannel.load_agent(folder / "tagger")
    logged = read_rated(folder / "slu-log.parquet").answers()
    assert tagger.tag([answer.words for answer in logged]) == logged
    for name, now in (
        ("result", backchannel.evaluate(agent, dialogs=20)),
        ("slu-result", backchannel.evaluate(tagger)),
    ):
        then = backchannel.Result.model_validate_json((folder / f"{name}.json").read_bytes())
        assert (then.outcomes, then.failures) == (now.outcomes, now.failures)
        # Some utterances of town-slu are worded otherwise now, which its checksum has to show.
        assert (then.data_checksum == now.data_checksum) == (name == "result")
