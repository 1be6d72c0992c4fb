"""How sure a model is after it has learned from a log."""

import copy

import pytest
from test_slu_frozen import CASES, train

import backchannel

TEXT = "will it snow in Paris"


@pytest.fixture(scope="module")
def better(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confidence")
    start = train(CASES / "rare-intent" / "nlu.yml", folder / "start", settings={"max_steps": 60})
    (folder / "chats.csv").write_text(
        f"text,intent,feedback\n{TEXT},weather,up\nplay some jazz,music,up\nis it raining,alarm,down\n"
    )
    log = backchannel.import_log(folder / "chats.csv", out=folder / "log")
    backchannel.train_from_log(log, start, out=folder / "better", settings={"check": False, "max_steps": 60})
    return backchannel.load_agent(folder / "better")


def test_it_doubts_an_answer_that_its_trusted_examples_speak_against(better):
    assert backchannel.predict(better, TEXT).confidence > 0.9
    misled = copy.deepcopy(better)
    misled.network.intent_head.bias.data[misled.network.labels.intents.index(("default", "refund"))] += 100
    answer = backchannel.predict(misled, TEXT)
    assert answer.intent == "refund"
    assert answer.confidence < 0.7


def test_an_intent_that_was_only_disliked_is_not_learned(better):
    assert {"weather", "music", "alarm"} & better.learned_intents() == {"weather", "music"}
