"""Every shell block of the manual, run in this process in an empty folder, at small sizes."""

import gzip
import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import write_json_lines

import backchannel
from backchannel.data.catalog import DATA_SETS, is_dialog_data

ROOT = Path(__file__).parents[1]
GUIDES = (
    "benchmark.md",
    "your-method.md",
    "your-domain.md",
    "your-llm-agent.md",
    "your-logs.md",
)
"""Pages whose blocks each go on from the one before."""
HERE_DOCUMENT = re.compile(r"<<'END'\n(.*?\n)END$", re.DOTALL | re.MULTILINE)


def blocks_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return ["".join(blocks)] if page.name in GUIDES else blocks


BLOCKS = {
    f"{page.name}-{number}": block
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    for number, block in enumerate(blocks_of(page))
}
NOT_RUN = {
    "make demo": "It installs packages. Other tests run `backchannel demo`.",
    "make test": "It installs packages, and runs these tests.",
    "git clone https://github.com/thu-coai/ConvLab-2": "It needs the network.",
    ".venv/bin/pip install": "It installs packages.",
    "export OPENAI_": "A mock server stands in.",
    "python examples/finetune.py": "It takes many minutes. test_language_models.py runs it at a toy size.",
    "export BACKCHANNEL_CONVLAB2=": "It names that clone.",
    "backchannel evaluate expert --user convlab2": "It needs that clone. test_convlab2.py runs it where there is one.",
}
"""By the start of the line."""

MAX_DIALOGS = 200
SHORT_TRAINING = {"dialog": "epochs=1", "slu": "max_steps=10"}
TRANSCRIPTS = ROOT / "tests" / "cases" / "value-spelling-in-score" / "dialogs.jsonl"


def lines_of(block):
    """The words of each command, without comments. A here-document is its command's last word, in JSON."""
    block = HERE_DOCUMENT.sub(lambda found: shlex.quote(json.dumps(found[1])), block)
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def is_run(words):
    return not " ".join(words).startswith(tuple(NOT_RUN))


@dataclass
class Command:
    words: list[str]
    """Those after `backchannel`."""
    printed: str = ""

    @property
    def name(self):
        return " ".join(self.words[:2]) if self.words[0] in ("human", "data", "schema") else self.words[0]

    def option(self, name):
        return self.words[self.words.index(name) + 1] if name in self.words else None

    def shrink(self):
        if int(self.option("--dialogs") or 0) > MAX_DIALOGS:
            self.words[self.words.index("--dialogs") + 1] = str(MAX_DIALOGS)
        if self.name == "train" and self.option("--data") == "snips":
            self.words += ["--encoder", "scratch"]  # the default one takes half a minute to read it all
        if self.name == "bench":
            self.words += ["--seeds", "1", "--threads", "1"]
        elif self.name == "train" and self.option("--data"):
            self.words += ["--set", SHORT_TRAINING["dialog" if is_dialog_data(self.option("--data")) else "slu"]]
        elif self.name == "train" and backchannel.Log(self.option("--log")).manifest.task == "slu":
            self.words += ["--set", SHORT_TRAINING["slu"]]


# The files that the manual takes its reader to have.


def provide_agents(command, start):
    for name in {"AGENT", "A", "B"}.intersection(command.words):
        if not Path(name).exists():
            shutil.copytree(start, name)


def provide_transcripts(command):
    Path(command.words[1]).write_bytes(gzip.compress(TRANSCRIPTS.read_bytes()))


def provide_answers(_):
    """Ana prefers the first agent for three goals, and Bo the second for another."""
    sides = list(json.loads(Path("study/key.json").read_text())["first_agent_sides"].items())
    Path("answers").mkdir()
    write_json_lines(Path("answers/ana.jsonl"), [{"item": i, "judge": "Ana", "choice": side} for i, side in sides[:3]])
    item, side = sides[3]
    Path("batch.csv").write_text(f"item,judge,choice\n{item},Bo,{'left' if side == 'right' else 'right'}\n")


PROVIDERS = {"score": provide_transcripts, "human score": provide_answers}


# What the manual says that each command writes or prints.


def check_any(command):
    out = command.option("--out")
    assert Path(out).exists() if out else command.printed.strip()


def check_train(command):
    folder = Path(command.option("--out"))
    assert {"agent.json", "weights.safetensors"} <= {path.name for path in folder.iterdir()}
    assert isinstance(backchannel.load_agent(folder), backchannel.Agent | backchannel.SluAgent)


def check_log(command):
    log = backchannel.Log(command.option("--out"))
    table = log.read(["episode", "feedback", "sampled"]).to_pydict()
    assert log.manifest.agent == command.words[1]
    assert False in table["feedback"]
    if "--replay" in command.words:
        assert log.manifest.detector == "reference"
    else:
        assert len(set(table["episode"])) == int(command.option("--dialogs"))
        assert set(table["sampled"]) == {log.manifest.task != "chat" and "--greedy" not in command.words}


def check_evaluate(command):
    if "--json" in command.words:
        result = backchannel.Result.model_validate_json(command.printed)
        assert (result.agent, result.count) == (command.words[1], int(command.option("--dialogs") or 1000))
    else:
        assert re.search(r"(success|semantic accuracy)\D+\d", command.printed, re.IGNORECASE)


def check_score(command):
    if "--per-dialog" in command.words:
        scores = [json.loads(line) for line in command.printed.splitlines()]
        assert len(scores) == len(TRANSCRIPTS.read_text().splitlines())
        assert all("success" in score for score in scores)


def check_leaderboard(command):
    pages = {path.name: path.read_text(encoding="utf-8") for path in Path(command.option("--out")).iterdir()}
    assert set(pages) == {"index.html", "leaderboard.md", "leaderboard.csv", "leaderboard.tex"}
    record = next(Path(command.words[1]).glob("*.json")).read_text(encoding="utf-8")
    agent = re.search(r'"agent":"([\w/ -]+)', record)[1]
    assert all(agent in text for text in pages.values())


def check_human_export(command):
    study = Path(command.option("--out"))
    assert {path.name for path in (study / "judges").iterdir()} == {"judge.html", "crowd.csv"}
    assert len(json.loads((study / "key.json").read_text())["first_agent_sides"]) == 100


def check_human_score(command):
    assert all(text in command.printed for text in ("ana.jsonl", "batch.csv", "75.0", "25.0"))


def check_schema_check(command):
    assert all(text in command.printed for text in ("has no problems", "100.0%", "Goal:", "User:"))


CHECKS = {
    "schema check": check_schema_check,
    "train": check_train,
    "log": check_log,
    "evaluate": check_evaluate,
    "score": check_score,
    "leaderboard": check_leaderboard,
    "human export": check_human_export,
    "human score": check_human_score,
}


def expand(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def run(words, cli, start):
    """As much of a shell as the manual needs: `mkdir -p`, `cat` to a file, patterns, and `>` at the end."""
    if words[:2] == ["mkdir", "-p"]:
        Path(words[2]).mkdir(parents=True, exist_ok=True)
        return
    if words[0] == "cat":
        with Path(words[2]).open({">": "w", ">>": "a"}[words[1]], encoding="utf-8") as file:
            file.write(json.loads(words[3]))
        return
    assert words[0] == "backchannel", f"Teach this test `{words[0]}`, or list the line in NOT_RUN with the reason."
    redirected = None
    if words[-2] == ">":
        redirected = Path(words[-1])
        redirected.touch()  # as a shell does, before the command runs
        words = words[:-2]
    command = Command(words[1:])
    command.shrink()
    provide_agents(command, start)
    if command.name in PROVIDERS:
        PROVIDERS[command.name](command)
    status, command.printed, errors = cli(*(part for word in command.words for part in expand(word)))
    assert status == 0, f"{shlex.join(words)}: {errors}"
    if redirected:
        redirected.write_text(command.printed, encoding="utf-8")
    check_any(command)
    if command.name in CHECKS:
        CHECKS[command.name](command)


@pytest.mark.parametrize("name", [name for name, block in BLOCKS.items() if any(map(is_run, lines_of(block)))])
def test_each_shell_example_does_what_the_manual_says(name, cli, start, public_data, tmp_path, monkeypatch, request):
    lines = list(filter(is_run, lines_of(BLOCKS[name])))
    for data in DATA_SETS.keys() & {word for words in lines for word in words}:
        public_data(data)  # with its files there, `data fetch` checks them and downloads nothing
    monkeypatch.chdir(tmp_path)
    if "openai/" in BLOCKS[name]:
        request.getfixturevalue("model_server")
    for words in lines:
        run(words, cli, start)


@pytest.mark.parametrize("start_of_line", NOT_RUN)
def test_each_line_that_is_not_run_is_still_in_the_manual(start_of_line):
    assert any(" ".join(words).startswith(start_of_line) for block in BLOCKS.values() for words in lines_of(block))
