"""CLINC150, MASSIVE and Snips JSON, as their makers publish them."""

import json

import pytest
from helpers import write_json_lines

import backchannel
from backchannel.data.clinc import clinc150_parts
from backchannel.envs.slu_data import load_slu_data


def test_clinc150_is_a_named_data_set_with_domains_and_its_out_of_scope_parts_apart(public_data):
    data = load_slu_data(public_data("clinc150"))
    assert (len(data.train), len(data.test)) == (18_000, 4_500)
    assert len({utterance.intent for utterance in data.train}) == 150
    assert len({utterance.domain for utterance in data.train}) == 10
    assert {utterance.domain for utterance in data.test if utterance.intent == "pin_change"} == {"banking"}
    assert [utterance.intent for utterance in clinc150_parts()["oos_test"]] == ["oos"] * 1000


def test_a_file_in_clincs_layout_marks_its_own_test_part(tmp_path):
    parts = {"oos_val": [["moo", "oos"]], "train": [["hi", "greet"]], "test": [["bye", "leave"]]}
    (tmp_path / "data_small.json").write_text(json.dumps(parts))
    data = load_slu_data(str(tmp_path / "data_small.json"))
    assert [[utterance.text for utterance in part] for part in (data.train, data.test)] == [["hi"], ["bye"]]


def test_massive_as_published(beside_data):
    path = beside_data("samples/massive-en-US.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    data = load_slu_data(str(path))
    assert [utterance.text for utterance in data.test] == [row["utt"] for row in rows if row["partition"] == "test"]
    assert len(data.train) + len(data.test) == len(rows)
    first = data.test[0]
    assert (first.domain, first.intent) == ("alarm", "alarm_set")
    assert first.slots() == [("time", "five am"), ("date", "this week")]


def massive_row(utt, annot_utt, partition="train"):
    return {"partition": partition, "scenario": "alarm", "intent": "alarm_set", "utt": utt, "annot_utt": annot_utt}


def test_a_folder_of_massives_languages_keeps_each_text_as_typed(tmp_path):
    chinese = massive_row("星期五早上九点叫醒我", "[date : 星期五] 早上 [time : 九点] 叫醒我")
    write_json_lines(tmp_path / "zh-CN.jsonl", [chinese, massive_row("叫醒我", "叫醒我", "test")])
    write_json_lines(tmp_path / "fi-FI.jsonl", [massive_row("herätä 7:30lta", "herätä [time : 7:30]lta", "dev")])
    data = load_slu_data(str(tmp_path))
    assert {utterance.text: utterance.slots() for utterance in data.train} == {
        "herätä 7:30lta": [("time", "7:30")],
        "星期五早上九点叫醒我": [("date", "星期五"), ("time", "九点")],
    }
    assert [utterance.text for utterance in data.test] == ["叫醒我"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (massive_row("at five", "at [time five"), "line 1, column annot_utt"),
        (massive_row("hi", "hi", "secret"), "expected train, dev or test"),
    ],
)
def test_a_bad_row_of_massive_is_named(row, message, tmp_path):
    with pytest.raises(backchannel.InputError, match=message):
        load_slu_data(str(write_json_lines(tmp_path / "en-US.jsonl", [row])))


def test_snips_json_as_published(beside_data):
    folder = beside_data("samples/snips-json")
    data = load_slu_data(str(folder))
    assert (len(data.train), len(data.test)) == (600, 200)
    first = load_slu_data(str(folder / "train_PlayMusic.json")).train[0]
    assert (first.domain, first.intent) == ("music", "PlayMusic")
    assert first.slots()[:2] == [("sort", "popular"), ("artist", "Trick-trick")]


def snips_file(path, intent, *titles):
    examples = [{"data": [{"text": "play "}, {"text": title, "entity": "title"}, {"text": "\n"}]} for title in titles]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(json.dumps({intent: examples}, ensure_ascii=False).encode("utf-8", "surrogatepass"))


def test_the_snips_benchmarks_folders_with_their_overlap_metrics_and_split_emoji(tmp_path):
    folder = tmp_path / "PlayTest"
    snips_file(folder / "train_PlayTest.json", "PlayTest", "jazz", "soul")
    snips_file(folder / "train_PlayTest_full.json", "PlayTest", "jazz", "punk \ud83c\udf55")
    snips_file(folder / "validate_PlayTest.json", "PlayTest", "rock")
    (folder / "Snips_metrics.json").write_text('{"intents": {"PlayTest": {"recall": {"10": [0.9]}}}}')
    for path in (tmp_path, folder):
        data = load_slu_data(str(path))
        assert [utterance.slots()[0][1] for utterance in data.train] == ["jazz", "soul", "punk \N{SLICE OF PIZZA}"]
        assert [utterance.text for utterance in data.test] == ["play rock"]


def test_a_snips_nlu_data_set_gives_slot_names_and_synonyms(tmp_path):
    chunks = [{"text": "fly to "}, {"text": "NYC", "entity": "city", "slot_name": "destination"}]
    entities = {"city": {"data": [{"value": "New York", "synonyms": ["NYC"]}]}, "snips/datetime": {}}
    content = {"entities": entities, "intents": {"fly": {"utterances": [{"data": chunks}]}}, "language": "en"}
    (tmp_path / "dataset.json").write_text(json.dumps(content))
    data = load_slu_data(str(tmp_path / "dataset.json"))
    assert data.train[0].slots() == [("destination", "NYC")]
    assert data.synonyms == {"nyc": "New York"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"Play": [{"data": [{"text": "a"}]}, {"data": [{"txt": "b"}]}]}', "intent Play, utterance 2, must read"),
        (b'{"Play": [{"data": [{"text": "caf\xe9"}]}]}', "Save it as UTF-8"),
        (b'{"Play": [{"data": [{"text": "a"}', "not valid JSON"),
        (b'{"train": [["a", "b"], ["c"]]}', "train, item 2, must be"),
    ],
)
def test_a_damaged_json_file_is_refused_with_its_cause(content, message, tmp_path):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(backchannel.InputError, match=message):
        load_slu_data(str(tmp_path / "a.json"))
