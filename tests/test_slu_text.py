"""Text is split one way everywhere, and values come back as typed."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backchannel
from backchannel.agents.slu.affixes import learn_affixes
from backchannel.data.utterances import SlotSpan, from_pieces
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.language.tokenizer import FIRST_TOKENIZER, TOKENIZER, split_words

CASES = Path(__file__).parent / "cases"
STORED = Path(__file__).parent / "stored" / "v1"


def train(data, out):
    return backchannel.train(str(data), out=out, encoder="scratch", settings={"max_steps": 120}, threads=1)


def write_rasa(path, examples):
    path.write_text("nlu:\n- intent: go\n  examples: |\n" + "".join(f"    - {e}\n" for e in examples), "utf-8")
    return path


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weather") / "model"
    train(CASES / "rasa-synonyms" / "nlu.yml", folder)
    return folder


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pay $1,200.50, now", "pay $ 1,200.50 , now"),
        ("it's 7am, A380 at 7:30 p.m.", "it's 7 am , A380 at 7:30 p.m ."),
        ("London-Paris", "London - Paris"),
        ("去北京T3的", "去 北 京 T3 的"),
        ("서울에서", "서 울 에 서"),
        ("ไปที่", "ไ ป ที่"),
        ("\u200bhi\xa0👍🏽", "hi 👍🏽"),
    ],
)
def test_words(text, words):
    assert split_words(text) == tuple(words.split())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("aé\u03017.,:'- 北ก\u0e31$\t", max_size=12))
def test_words_lie_where_they_say_and_survive_a_second_split(text):
    words = split_words(text)
    assert [unicodedata.normalize("NFC", text[start:end]) for start, end in words.extents] == list(words)
    assert split_words(" ".join(words)) == words


@pytest.mark.parametrize(
    "case",
    ["slot-value-spacing/nlu.yml", "table-and-predict-split-differently/labels.csv", "language-without-spaces/nlu.yml"],
)
def test_values_come_back_as_typed(tmp_path, case):
    expected = json.loads((CASES / case).with_name("expected.json").read_text("utf-8"))
    answers = backchannel.predict(train(CASES / case, tmp_path / "model"), list(expected))
    assert {answer.text: list(map(list, answer.slots())) for answer in answers} == expected


def test_entities_inside_a_word_are_found_and_scored_by_their_characters(tmp_path):
    def examples(city, number):
        return [f"see [{city}](city)'s zoo", f"gare d'[{city}](city)", f"take [{number}](n)[kg](unit)"]

    cities = ["Oslo", "Ulm", "Orly", "Essen", "Aden", "Agra"]
    write_rasa(tmp_path / "train.yml", [e for number, city in enumerate(cities) for e in examples(city, number)])
    write_rasa(tmp_path / "test.yml", [*examples("Izmir", 12), "see [Riga's](city) zoo"])
    train(tmp_path, tmp_path / ".model")
    assert backchannel.predict(tmp_path / ".model", "see Izmir's zoo").slots() == [("city", "Izmir")]
    assert backchannel.evaluate(tmp_path / ".model", str(tmp_path)).metrics["semantic_accuracy"].mean == 0.75


def test_a_word_that_keeps_a_usual_suffix_keeps_it():
    pieces = [[("pizza", "food"), ("s", None)], [("taco", "food"), ("s", None)], [("fries", "food")]]
    affixes = learn_affixes([from_pieces(own, "d", "i") for own in pieces])
    assert [affixes.trim(text, SlotSpan("food", 0, 5)).end for text in ("cakes", "Fries", "bread")] == [4, 5, 5]


def test_an_agent_is_shown_the_same_words_by_evaluate_replay_and_predict(tmp_path):
    class Listener:
        def tag(self, sentences):
            heard.append(list(sentences))
            return [(list(words), "default", "go", ["O"] * len(words)) for words in sentences]

    heard = []
    rasa = write_rasa(tmp_path / "a.yml", ["[Berlin](city)er $20"])
    (table := tmp_path / "a.csv").write_text("text,intent,tags\nBerliner $20,go,B-city O\n")
    assert backchannel.predict(Listener(), "Berliner $20").confidence is None
    for data in (rasa, table):
        backchannel.evaluate(Listener(), str(data))
        backchannel.log_replay(Listener(), str(data), out=data.with_name(f"{data.name}.parquet"))
    assert heard == [[("Berliner", "$", "20")]] * 5


def test_predict_prints_a_line_for_each_line(weather, tmp_path, cli):
    (lines := tmp_path / "lines.txt").write_text("what is the weather in NYC\n\n  \nzzqx blorp moon cheese\n")
    known, blank, spaces, nonsense = map(json.loads, cli("predict", weather, "--file", lines)[1].splitlines())
    assert (known["slots"], known["spans"]) == ([["city", "NYC", "New York"]], [[23, 26]])
    assert [(row["intent"], row["confidence"], row["slots"]) for row in (blank, spaces)] == [(None, None, [])] * 2
    assert nonsense["confidence"] < known["confidence"] <= 1
    lines.write_text("\n" + "a " * 300)
    assert "line 2, has 300 words" in cli("predict", weather, "--file", lines)[2]


def test_an_imported_row_is_split_as_the_model_that_learns_from_it(tmp_path):
    (tmp_path / "a.csv").write_text(
        "text,intent,tags,propensities,feedback\nat 7am $20,go,O B-t B-n,1 0.9 1 0.5 0.25,1\n"
    )
    log = backchannel.import_log(tmp_path / "a.csv", out=tmp_path / "log")
    rated = read_rated(log)
    assert not rated.sampled.any()
    assert rated.answers()[0].slots() == [("t", "7am"), ("n", "$20")]
    for tokenizer, words, propensities in (
        (TOKENIZER, ("at", "7", "am", "$", "20"), [1, 0.9, 1, 0.5, 1, 0.25, 1]),
        (FIRST_TOKENIZER, ("at", "7am", "$", "20"), [1, 0.9, 1, 0.5, 0.25, 1]),
    ):
        own = rated.split_by(tokenizer)
        assert own.answers()[0].words == words
        np.testing.assert_allclose(own.propensities, propensities)


def test_a_stored_model_splits_text_as_it_always_did():
    assert backchannel.predict(STORED / "tagger", "a 4-star at 7am").words == ("a", "4-star", "at", "7am")


def test_a_stored_log_is_exported_and_imported_whole(tmp_path):
    stored = backchannel.Log(STORED / "slu-log.parquet")
    exported = backchannel.export_log(stored, to="jsonl", out=tmp_path / "a.jsonl")
    assert backchannel.import_log(exported, out=tmp_path / "log").read().equals(stored.read())


@pytest.mark.parametrize(("name", "checksum"), [("snips", "31f65b3d280fce25"), ("top", "e8aaad7d2a0a2f64")])
def test_the_public_sets_keep_their_checksums(public_data, name, checksum):
    assert backchannel.load_slu_data(public_data(name)).checksum == checksum
