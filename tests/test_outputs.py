"""`--force` replaces only what Backchannel wrote and never an input, and a rerun clears what a killed run left."""

import importlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import backchannel
from backchannel.agents.learners import trainer as loop
from backchannel.scratch import claimed, scratch_folder

STORED = Path(__file__).parent / "stored" / "v1"
TRAIN = ("train", "--data", "town", "--labelled", 5)
LOG = ("log", "expert", "--data", "town", "--dialogs", 3)
STUDY = ("human", "export", "expert", "silent", "--dialogs", 2)
BENCH = ("bench", "policy-logs", "--data", "town", "--learner", "positive", "--seeds", 1, "--threads", 1)
BENCH += ("--dialogs", 5, "--log-dialogs", 20)
FOLDER_COMMANDS = [TRAIN, ("demo",), STUDY, ("leaderboard", STORED / "result.json")]
FILE_COMMANDS = [LOG, ("export", STORED / "slu-log.parquet", "--to", "jsonl"), ("import", "answers.csv")]


@pytest.fixture(autouse=True)
def _quick_runs_in_a_new_folder(tmp_path, monkeypatch):
    demo = importlib.import_module("backchannel.eval.demo")
    log_dialogs = demo.log_dialogs
    monkeypatch.setattr(demo, "log_dialogs", lambda *agent, **options: log_dialogs(*agent, **options | {"dialogs": 20}))
    monkeypatch.setattr(demo, "EVALUATED_DIALOGS", 5)
    monkeypatch.setattr(loop, "count_steps", lambda *_: 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    Path("tmp").mkdir()
    write("answers.csv", "text,intent,tags,propensities,sampled,feedback\nhi,greet,O,1 1 1,false,1\n")


def write(path, text="Somebody else's."):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def succeeds(cli):
    def run(*arguments):
        status, _, errors = cli(*arguments)
        assert status == 0, errors

    return run


@pytest.fixture
def refuses(cli):
    """Runs a command with --force, which must change no file."""

    def run(message, *arguments):
        before = contents()
        status, _, errors = cli(*arguments, "--force")
        assert status == 2
        assert message in errors
        assert contents() == before

    return run


@pytest.mark.parametrize("command", FOLDER_COMMANDS, ids=lambda command: command[0])
def test_others_files_in_a_folder_stay(command, cli, succeeds, refuses):
    for name in ("agent.json", "demo.json", "key.json", "leaderboard.csv"):
        write(f"theirs/{name}")
    refuses("isn't a", *command, "--out", "theirs")

    succeeds(*command, "--out", "out")
    assert "--force" in cli(*command, "--out", "out")[2]
    names = [".git/HEAD"] if command == STUDY else [".git/HEAD", "labelled.json", "curves/a.png", "after/notes.txt"]
    for name in names:
        write(f"out/{name}")
    succeeds(*command, "--out", "out", "--force")
    assert {Path("out", name).read_text() for name in names} == {"Somebody else's."}
    assert not list(Path().rglob("*.partial"))


@pytest.mark.parametrize("command", FILE_COMMANDS, ids=lambda command: command[0])
def test_a_file_is_replaced_only_if_it_is_of_the_commands_own_kind(command, succeeds, refuses):
    write("theirs.jsonl")
    write("folder/notes.txt")
    Path("link.jsonl").symlink_to("theirs.jsonl")
    for out in ("theirs.jsonl", "link.jsonl", "folder"):
        refuses("isn't a", *command, "--out", out)
    succeeds(*command, "--out", "own.jsonl")
    succeeds(*command, "--out", "own.jsonl", "--force")


def test_no_input_is_replaced_under_any_name(refuses):
    shutil.copytree(STORED / "agent", "a")
    shutil.copy(STORED / "log.parquet", "log.parquet")
    write("chats.json", '{"format_version": 1, "encoder": "a", "threshold": 0}')
    Path("link").symlink_to("a")
    Path("same.parquet").hardlink_to("log.parquet")
    for out in ("a", "link", "tmp/../a"):
        refuses("is an input", "train", "--init", "a", "--log", "log.parquet", "--out", out)
    refuses("is an input", "train", "--init", "a", "--learner", "ppo", "--out", "a")
    refuses("isn't a checkpoint", "train", "--init", "a", "--log", "log.parquet", "--out", "log.parquet")
    refuses("is an input", "import", "answers.csv", "--out", "answers.csv")
    refuses("is an input", "export", "log.parquet", "--to", "jsonl", "--out", "same.parquet")
    refuses("is an input", "detect", "chats.json", "--fit", "chats.json")
    refuses("isn't a fitted detector", "detect", "answers.csv", "--fit", "a/agent.json")


@pytest.mark.parametrize("records", ["board/runs", "board"])
def test_a_leaderboard_is_rebuilt_in_place(records, succeeds, monkeypatch):
    succeeds("leaderboard", STORED / "result.json", "--out", "board")
    write(f"{records}/slu.json", (STORED / "slu-result.json").read_text())
    write("board/.git/HEAD")
    before = contents("board")
    succeeds("leaderboard", records, "--out", "board", "--force")
    with monkeypatch.context() as inside:
        inside.chdir("board")
        succeeds("leaderboard", Path(records).relative_to("board"), "--out", ".", "--force")
    after = contents("board")
    assert after.keys() == before.keys()
    changed = {path.name for path in before if before[path] != after[path]}
    assert changed == {"index.html", "leaderboard.md", "leaderboard.csv", "leaderboard.tex"}


def test_nothing_is_written_through_a_link_or_over_a_file_in_the_way(succeeds, refuses):
    succeeds(*TRAIN, "--out", "a")
    Path("a/curves").rename("kept")
    Path("a/curves").symlink_to("../kept")
    before = contents("kept") | contents("a")
    with pytest.raises(backchannel.InputError, match="curves isn't as Backchannel wrote it"):
        backchannel.train("town", out="a", labelled=6, force=True)
    assert contents("kept") | contents("a") == before

    succeeds("leaderboard", STORED / "result.json", "--out", "board")
    write("board/index.html")
    refuses("index.html isn't as", "leaderboard", STORED / "slu-result.json", "--out", "board")


def test_a_study_with_answers_keeps_its_key(succeeds, refuses):
    succeeds(*STUDY, "--out", "study")
    write("study/judges/answers-ann.jsonl")
    refuses("answers-ann.jsonl may be a judge's answers", *STUDY, "--seed", 1, "--out", "study")
    Path("study/judges/answers-ann.jsonl").unlink()
    table = Path("study/judges/crowd.csv")
    table.write_bytes(table.read_bytes().rstrip() + b"left\r\n")
    refuses("crowd.csv may be a judge's answers", *STUDY, "--seed", 1, "--out", "study")


def test_a_suite_replaces_only_its_own_tables(succeeds, refuses):
    write("runs/policy-logs.md", "My notes on\n\n    backchannel bench policy-logs\n")
    refuses("policy-logs.md exists and isn't", *BENCH)
    Path("runs/policy-logs.md").rename("runs/policy-logs.png")
    refuses("policy-logs.png exists and isn't", *BENCH, "--force")
    Path("runs/policy-logs.png").unlink()
    succeeds(*BENCH)
    succeeds(*BENCH, "--force")


def test_the_outputs_of_the_first_release_are_replaced(succeeds):
    shutil.copytree(STORED, "old")
    for agent in ("old/agent", "old/tagger"):
        succeeds(*TRAIN, "--out", agent, "--force")
        assert {path.name for path in Path(agent).iterdir()} == {"agent.json", "weights.safetensors", "curves"}
    succeeds(*LOG, "--out", "old/slu-log.parquet", "--force")
    assert backchannel.Log("old/slu-log.parquet").manifest.task == "dialog"


def test_an_slu_model_is_replaced_whole(succeeds):
    for _ in range(2):
        succeeds("train", "--data", "town-slu", "--labelled", 5, "--out", "a", "--force")
    assert len(list(Path("a/curves").iterdir())) == 1


def leave_as_killed(parent, name):
    script = (
        "import os, pathlib, sys; from backchannel.scratch import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1]), sys.argv[2]) as folder:\n"
        "    (folder / 'draft').write_text('half'); os._exit(9)"
    )
    root = Path(backchannel.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", script, Path(parent).resolve(), name], cwd=root).returncode == 9


@pytest.mark.parametrize(
    ("command", "parent", "name"),
    [
        ((*LOG, "--out", "out"), ".", ".out"),
        ((*TRAIN, "--out", "out"), ".", ".out"),
        ((*TRAIN, "--out", "out"), "out", ".out"),
        (("demo",), "tmp", "backchannel"),
        (BENCH, "tmp", "backchannel"),
    ],
    ids=["log", "train", "train into an empty folder", "demo", "bench"],
)
def test_a_rerun_clears_a_killed_runs_draft_and_spares_a_live_ones(command, parent, name, succeeds):
    Path(parent).mkdir(exist_ok=True)
    with scratch_folder(Path(parent), name) as live:
        write(live / "draft")
        leave_as_killed(parent, name)
        assert len(list(Path().rglob("*.partial"))) == 2
        succeeds(*command)
        assert [path.resolve() for path in Path().rglob("*.partial")] == [live.resolve()]
        assert (live / "draft").exists()


def test_training_clears_the_saved_state_of_a_killed_run_with_other_settings(succeeds):
    killed, live, theirs = Path("a.0123456789ab.partial"), Path("a.ba9876543210.partial"), Path("a.notes.partial")
    for folder in (killed, live, theirs):
        write(folder / "state.safetensors")
    with claimed(live):
        succeeds(*TRAIN, "--out", "a")
    assert set(Path().glob("*.partial")) == {live, theirs}
