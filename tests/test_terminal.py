"""What commands print: users' text stays text, under any encoding."""

import json
import os
import subprocess
import sys

import pytest
from helpers import write_json_lines
from tqdm import tqdm

import backchannel
from backchannel.cli.terminal import safe_output

CONTROLS = "\x1b[2J\x9b\x07\u202e"
SHOWN = r"\u001b[2J\u009b\u0007\u202e"


def complaint(folder, intent, **others):
    row = {"text": "hi", "intent": intent, "propensities": [1, 0.5, 1], "sampled": False, "feedback": 0}
    return write_json_lines(folder / "a.jsonl", [row | others])


def test_control_characters_are_shown_in_results_warnings_and_errors(tmp_path, cli):
    log = tmp_path / "log"
    warning = cli("import", complaint(tmp_path, CONTROLS, **{"\x1b[2": 1}), "--out", log)[2]
    report = cli("report", log)[1]
    error = cli("report", CONTROLS + "\r")[2]
    assert r"\u001b[2" in warning
    assert SHOWN in report
    assert SHOWN + r"\u000d" in error
    assert (warning + report + error).replace("\n", "").isprintable()


def test_printed_json_keeps_its_meaning(tmp_path, cli):
    log = backchannel.import_log(complaint(tmp_path, CONTROLS), out=tmp_path / "log")
    printed = cli("report", log.path, "--json")[1]
    assert printed.strip().isprintable()
    assert json.loads(printed)["suspects"][0]["name"] == CONTROLS


def test_progress_bars_still_move_the_cursor(capsys):
    with safe_output():
        for _ in tqdm(range(2), leave=False):
            list(tqdm(range(2), leave=False))
    drawn = capsys.readouterr().err
    assert "\r" in drawn
    assert "\x1b[A" in drawn
    assert "\\u00" not in drawn


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_redirected_output_is_utf_8_whatever_the_consoles_encoding(tmp_path, options):
    log = backchannel.import_log(complaint(tmp_path, "café北京"), out=tmp_path / "log")
    command = [sys.executable, "-m", "backchannel", "report", log.path, *options]
    finished = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "café北京" in finished.stdout.decode("utf-8")
