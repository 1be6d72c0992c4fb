"""The default SLU model: what it learns from a few labels, how sure it is, and where its checkpoint loads."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import backchannel
from backchannel.agents.learners.slu.examples import labelled_examples
from backchannel.agents.learners.slu.intent_names import name_examples
from backchannel.agents.learners.slu.temperature import fit_temperature
from backchannel.agents.slu import light, transformer
from backchannel.agents.slu.kept_vectors import keeping_vectors, kept_vectors
from backchannel.data.utterances import Utterance
from backchannel.language.tokenizer import join_words

CASES = Path(__file__).parent / "cases"


def train(data, out, **options):
    try:
        return backchannel.train(str(data), out=out, **options)
    except backchannel.InputError as error:
        if "huggingface.co" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    return train(CASES / "rare-intent" / "nlu.yml", tmp_path_factory.mktemp("frozen") / "a")


def test_an_intent_with_one_example_is_known_in_other_words(agent):
    expected = json.loads((CASES / "rare-intent" / "expected.json").read_text())
    expected |= {"i want a refund": "refund", "can i speak to an agent": "human", "i can't log in": "password"}
    assert [answer.intent for answer in backchannel.predict(agent, list(expected))] == list(expected.values())


def test_a_value_that_it_never_saw_is_found_with_its_offsets(agent):
    (entity,) = backchannel.predict(agent, "book a  flight to Nairobi").entities()
    assert entity[:4] == ("city", "Nairobi", 18, 25)


def test_none_of_these(agent, cli):
    texts = ["will it snow in Paris", "zzqx blorp moon cheese", "how do i bake sourdough bread"]
    answers = backchannel.predict(agent, texts, min_confidence=0.5)
    assert [answer.intent for answer in answers] == ["weather", "nlu_fallback", "nlu_fallback"]
    assert answers[1].slots() == []
    assert backchannel.predict(agent, texts[1]).intent != "nlu_fallback"
    assert "from 0 to 1" in cli("predict", agent.name, "hi", "--min-confidence", 50)[2]


@pytest.mark.parametrize("encoder", ["frozen", "light"])
def test_a_checkpoint_needs_no_download(agent, tmp_path, monkeypatch, encoder):
    if encoder == "light":
        agent = train(CASES / "rare-intent" / "nlu.yml", tmp_path / "a", encoder=encoder, settings={"max_steps": 5})
    light.pretrained_pieces.cache_clear()
    monkeypatch.setattr(light, "_hub_file", lambda name: pytest.fail(f"It fetched {name}."))
    monkeypatch.setattr(transformer, "load_pretrained", lambda name: pytest.fail(f"It fetched {name}."))
    texts = ["will it snow in Paris", "zzqx blorp"]
    before, after = (backchannel.predict(model, texts) for model in (agent, agent.name))
    assert after == before
    assert [answer.confidence for answer in after] == [answer.confidence for answer in before]


def test_more_word_pieces_than_the_encoder_reads(agent):
    assert len(backchannel.predict(agent, "zzqxjk " * 256).tags) == 256


def test_vectors_are_kept_only_where_that_is_asked_for(agent):
    checksum = agent.pretrained.checksum
    with keeping_vectors():
        backchannel.predict(agent, ["hello", "hello", "good day"])
        assert set(kept_vectors(checksum)) == {("hello",), ("good", "day")}
    backchannel.predict(agent, "hello")
    assert not kept_vectors(checksum)


def test_the_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(3000, 5)
    labels = torch.multinomial(logits.softmax(dim=1), 1)

    def log_likelihood(temperature):
        return float((3 * logits / temperature).log_softmax(dim=1).gather(1, labels).sum())

    assert fit_temperature(log_likelihood) == pytest.approx(3, rel=0.1)


def test_intents_names_become_examples_unless_they_say_nothing():
    names = ["AddToPlaylist", "alarm/set_alarm", "faq_1", "faq_2", "17"]
    examples = name_examples(Utterance(("a",), "d", name, ("O",)) for name in names)
    assert [example.text for example in examples] == ["add to playlist", "alarm set alarm"]


def test_a_script_without_spaces_is_encoded_as_it_is_written():
    joined = join_words(("去", "北", "京", "T3", "now"))
    assert (joined.text, joined.extents[2:4]) == ("去北京 T3 now", [(2, 3), (4, 6)])


@pytest.mark.parametrize(("text", "encoder"), [("去北京T3", "multilingual"), ("¿qué tal 北京?", "all-MiniLM-L6")])
def test_labels_in_another_script_get_the_multilingual_encoder(tmp_path, monkeypatch, text, encoder):
    def offline(name):
        raise backchannel.InputError(f"Can't load {name}.")

    monkeypatch.setattr(transformer, "load_pretrained", offline)
    (tmp_path / "a.csv").write_text(f"text,intent\n{text},go\n", encoding="utf-8")
    with pytest.raises(backchannel.InputError, match=f"{encoder}.* --encoder scratch"):
        backchannel.train(str(tmp_path / "a.csv"), out=tmp_path / "a")


def test_too_many_words_are_sampled_with_the_rare_intents_kept():
    intents = ["common"] * 1000 + ["rare"]
    utterances = [Utterance(("a", str(row)), "d", intent, ("O", "O")) for row, intent in enumerate(intents)]
    kept = labelled_examples(utterances).within(400, seed=0)
    assert (len(kept), len(kept.propensities)) == (200, 800)
    assert np.isin("rare", kept.table["intent"].to_pylist())
