import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import HOTEL, write_json_lines
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import backchannel
from backchannel.feedback.logs.dialog_rows import read_turns

PHONE = "Hotel-Inform-Phone-1"
NAME = "Hotel-Inform-Name-1"
TURNS = [
    {
        "episode": "a",
        "user_acts": [["Inform", "Hotel", "Name", HOTEL["name"]]],
        "system_acts": [NAME],
        "propensities": {NAME: 0.75, PHONE: 0.25},
        "feedback": 1,
        "sampled": True,
    },
    {
        "episode": "a",
        "user_acts": [["Request", "Hotel", "Phone", "?"]],
        "system_acts": [],
        "propensities": {PHONE: 0.5},
        "feedback": 0,
        "sampled": True,
    },
    {
        "episode": "b",
        "user_acts": [],
        "system_acts": [PHONE],
        "propensities": {PHONE: 1},
        "feedback": None,
        "sampled": True,
    },
]
PREDICTIONS = [
    {
        "text": "play jazz",
        "domain": "music",
        "intent": "play",
        "tags": "O B-genre",
        "propensities": "1 0.5 1 0.25",
        "feedback": 1,
    },
    {"text": "=1+1", "domain": "sums", "intent": "add", "tags": "B-sum", "propensities": "0.5 1 1", "feedback": ""},
]


def write_csv(path, rows, header=str, before="", **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(before)
        writer = csv.writer(file, **dialect)
        writer.writerow(map(header, rows[0]))
        writer.writerows([json.dumps(v) if isinstance(v, list | dict) else v for v in row.values()] for row in rows)
    return path


def write_parquet(path, rows):
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def bring_in(path):
    return backchannel.import_log(path, out=path.with_name("log"), data="town", force=True)


def round_trip(log, folder):
    return bring_in(backchannel.export_log(log, to="jsonl", out=folder / "export.jsonl", force=True))


def test_dialog_turns_are_tracked_and_keep_their_numbers(tmp_path):
    turns = read_turns(bring_in(write_json_lines(tmp_path / "a.jsonl", TURNS)))
    rows = np.arange(3)
    assert [backchannel.decode_action(action) for action in turns.actions(rows)] == [[NAME], [], [PHONE]]
    assert turns.policy.dense_probabilities(rows)[:, backchannel.SYSTEM_ACTS.index(PHONE)].tolist() == [0.25, 0.5, 1]
    np.testing.assert_array_equal(turns.feedback, [1, 0, np.nan])
    assert (turns.episodes.tolist(), turns.terminated.tolist()) == ([0, 0, 1], [False, True, True])
    bits = {backchannel.FEATURES[index] for index in np.flatnonzero(turns.observations(rows)[1])}
    assert {"open:Hotel-Phone", "stated:Hotel-Name", "matches:1", "offered"} <= bits


@pytest.mark.parametrize("rows", [TURNS, PREDICTIONS], ids=["dialog", "slu"])
@pytest.mark.parametrize(
    "write",
    [
        lambda folder, rows: write_csv(folder / "a.csv", rows),
        lambda folder, rows: write_csv(folder / "a.CSV", rows, str.title, "\ufeff\r\n;;\r\n", delimiter=";"),
        lambda folder, rows: write_csv(
            folder / "a.tsv", rows, lambda name: f" {name.replace('_', ' ')} ", delimiter="\t"
        ),
        lambda folder, rows: write_csv(folder / "a.txt", rows, before="Our log, May\n", delimiter="\t"),
        lambda folder, rows: write_parquet(
            folder / "a.parquet", [row | {"feedback": str(row["feedback"])} for row in rows]
        ),
    ],
)
def test_every_format_gives_the_same_log(tmp_path, rows, write):
    expected = bring_in(write_json_lines(tmp_path / "a.jsonl", rows)).read()
    assert bring_in(write(tmp_path, rows)).read().equals(expected)


def test_turn_numbers_put_an_episode_in_order(tmp_path):
    expected = bring_in(write_json_lines(tmp_path / "a.jsonl", TURNS[:2])).read()
    shuffled = [TURNS[1] | {"turn": "10"}, TURNS[0] | {"turn": "9"}]
    assert bring_in(write_json_lines(tmp_path / "a.jsonl", shuffled)).read().equals(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"propensities": {}}, "propensities: .* has no propensity"),
        ({"propensities": {PHONE: None}}, "propensities: .* has no propensity"),
        ({"propensities": {PHONE: 0}}, "propensities: a probability is above 0"),
        ({"propensities": {PHONE: 1e-60}}, "propensities: a probability is above 0"),
        ({"propensities": [1.5]}, "propensities: .* not 1.5"),
        ({"propensities": [float("nan")]}, "propensities: .* not nan"),
        ({"propensities": "half"}, "propensities: expected a number such as 0.25"),
        ({"propensities": [0.5, 0.5]}, "propensities: expected a number for each"),
        ({"propensities": {PHONE: 1, NAME: 1}}, "propensities: .* wasn't taken"),
        ({"system_acts": ["Hotel-Inform-Fax-1"]}, "system_acts: 'Hotel-Inform-Fax-1' isn't"),
        ({"system_acts": [["Inform", "Police", "Area", "x"]]}, "system_acts: .* isn.t one of"),
        ({"user_acts": [["Inform", "Bus", "Day", "x"]]}, "user_acts: The act"),
        ({"feedback": 4}, "feedback: expected 1"),
        ({"feedback": -1}, "feedback: the file has both 0 and -1"),
        ({"episode": None}, "episode: the value is missing"),
    ],
)
def test_a_bad_turn_is_refused_by_row_and_column(tmp_path, change, message):
    with pytest.raises(backchannel.InputError, match=f"line 3, column {message}"):
        bring_in(write_json_lines(tmp_path / "a.jsonl", [*TURNS[:2], TURNS[2] | change]))
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tags": "O O"}, "tags: the answer has 1 words but 2 tags"),
        ({"tags": "sum"}, "tags: the answer has the tag 'sum', not"),
        ({"propensities": "1 1"}, "propensities: expected 3 numbers"),
        ({"propensities": "1 0 1"}, "propensities: a probability is above 0"),
    ],
)
def test_a_bad_prediction_is_refused_by_row_and_column(tmp_path, change, message):
    with pytest.raises(backchannel.InputError, match=f"row 3, column {message}"):
        bring_in(write_csv(tmp_path / "a.csv", [PREDICTIONS[0], PREDICTIONS[1] | change]))


def test_files_that_are_ambiguous_get_a_message(tmp_path):
    with pytest.raises(backchannel.InputError, match="also has rows further up"):
        bring_in(write_json_lines(tmp_path / "a.jsonl", [TURNS[0], TURNS[2], TURNS[1]]))
    (tmp_path / "a.csv").write_text("text,intent\n", encoding="utf-16")
    with pytest.raises(backchannel.InputError, match="not UTF-8"):
        bring_in(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("agent", "greedy"), [("network", False), ("network", True), ("silent", True), ("random", False)]
)
def test_a_log_survives_json_lines(start, tmp_path, agent, greedy):
    noise = backchannel.Noise(missing=0.2)
    log = backchannel.log_dialogs(
        start if agent == "network" else agent, out=tmp_path / "own", dialogs=100, greedy=greedy, noise=noise
    )
    again = round_trip(log, tmp_path)
    assert again.manifest == log.manifest
    assert again.read().equals(log.read())


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words=st.lists(st.text(min_size=1), min_size=1, max_size=4),
    propensity=st.floats(2**-100, 1, width=32),
    feedback=st.sampled_from([True, False, None]),
    sampled=st.booleans(),
)
def test_any_prediction_survives_json_lines(tmp_path, words, propensity, feedback, sampled):
    parts = {"words": words, "tags": ["O"] * len(words), "propensities": [propensity] * (2 + len(words))}
    rows = [{"domain": "d", "intent": "i", "feedback": feedback, "sampled": sampled, **parts}]
    log = bring_in(write_json_lines(tmp_path / "a.jsonl", rows))
    (row,) = log.read().to_pylist()
    assert (row["words"], row["feedback"], row["probabilities" if sampled else "scores"][0]) == (
        words,
        feedback,
        propensity,
    )
    assert round_trip(log, tmp_path).read().to_pylist() == [row]


def test_a_log_survives_compressed_json_lines(tmp_path):
    for rows in (TURNS, PREDICTIONS):
        log = bring_in(write_json_lines(tmp_path / "a.jsonl", rows))
        expected = log.read()
        exported = backchannel.export_log(log, to="jsonl", out=tmp_path / "a.jsonl.gz", force=True)
        assert gzip.decompress(exported.read_bytes()).startswith(b'{"manifest"')
        assert bring_in(exported).read().equals(expected)


def test_an_slu_log_keeps_its_text_through_json_lines(tmp_path):
    texts = ["Pay  $1,200.50, please!", "去北京", "two\nlines\u2028\x1b[2J"]
    rows = [{"text": text, "intent": "pay", "feedback": 1} for text in texts]
    log = bring_in(write_json_lines(tmp_path / "a.jsonl", rows))
    expected = log.read()
    assert expected["text"].to_pylist() == texts
    assert round_trip(log, tmp_path).read().equals(expected)


@pytest.mark.parametrize("name", ["log.parquet", "slu-log.parquet"])
def test_a_log_of_the_first_format_survives_json_lines(tmp_path, name):
    log = backchannel.Log(Path(__file__).parent / "stored" / "v1" / name)
    again = round_trip(log, tmp_path)
    assert again.manifest == log.manifest
    assert again.read().equals(log.read())


def test_a_turn_is_sampled_only_if_the_file_says_so(tmp_path):
    unsaid = {name: value for name, value in TURNS[0].items() if name != "sampled"}
    bare = {name: value for name, value in unsaid.items() if name != "propensities"}
    scored, unscored = bring_in(write_json_lines(tmp_path / "a.jsonl", [unsaid, bare])).read().to_pylist()
    assert (scored["sampled"], sorted(scored["probabilities"]), sorted(scored["scores"])) == (
        False,
        [0, 1],
        [0.25, 0.75],
    )
    assert (unscored["sampled"], unscored["probabilities"], unscored["scores"]) == (False, [1], None)
    assert "add a column `sampled`" in backchannel.estimate("silent", tmp_path / "log").withheld["ips"]


@pytest.mark.parametrize(
    ("marks", "terminated", "truncated"),
    [({}, True, False), ({"truncated": "yes"}, False, True), ({"terminated": 0}, False, True)],
)
def test_the_last_turn_says_how_its_episode_ended(tmp_path, marks, terminated, truncated):
    turns = read_turns(bring_in(write_json_lines(tmp_path / "a.jsonl", [TURNS[0], TURNS[1] | marks])))
    assert (turns.terminated.tolist(), turns.truncated.tolist()) == ([False, terminated], [False, truncated])


def test_an_ending_inside_an_episode_is_refused(tmp_path):
    with pytest.raises(backchannel.InputError, match="line 1, column truncated: the episode goes on"):
        bring_in(write_json_lines(tmp_path / "a.jsonl", [TURNS[0] | {"truncated": True}, TURNS[1]]))


@pytest.mark.parametrize("rows", [TURNS, PREDICTIONS], ids=["dialog", "slu"])
def test_import_names_a_column_that_it_doesnt_use(tmp_path, cli, rows):
    path = write_csv(tmp_path / "a.csv", [row | {"sampeld": True} for row in rows])
    code, _, errors = cli("import", path, "--data", "town", "--out", tmp_path / "log")
    assert (code, errors.count("Warning: "), errors.count("isn't used: sampeld.")) == (0, 1, 1)


def test_a_log_survives_minari(log, tmp_path):
    minari = pytest.importorskip("minari")
    dataset = minari.MinariDataset(backchannel.export_log(log, to="minari", out=tmp_path / "set") / "data")
    turns = read_turns(log)
    episodes = list(dataset.iterate_episodes())
    rows = np.arange(len(turns))
    assert [len(episode) for episode in episodes] == np.bincount(turns.episodes).tolist()
    for ours, read in [
        (turns.observations(rows), lambda episode: episode.observations[:-1]),
        (turns.actions(rows), lambda episode: episode.actions),
        (turns.policy.dense_probabilities(rows), lambda episode: episode.infos["probabilities"][1:]),
        (turns.feedback, lambda episode: episode.infos["feedback"][1:]),
        (np.select([turns.feedback == 1, turns.feedback == 0], [1, -1]), lambda episode: episode.rewards),
        (turns.truncated, lambda episode: episode.truncations),
    ]:
        np.testing.assert_array_equal(np.concatenate([read(episode) for episode in episodes]), ours)
