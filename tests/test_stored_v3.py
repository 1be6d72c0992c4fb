"""SLU logs and checkpoints of format 3, and the first chat logs. Never rewrite these files: users have their like."""

from pathlib import Path

import pytest

import backchannel
from backchannel.feedback.logs.slu_rows import read_rated

STORED = Path(__file__).parent / "stored" / "v3"


@pytest.mark.parametrize("name", ["slu-log", "chat-log"])
def test_a_log_and_its_export_hold_the_same(tmp_path, name):
    log = backchannel.Log(STORED / f"{name}.parquet")
    imported = backchannel.import_log(STORED / f"{name}.jsonl", out=tmp_path / "log")
    assert imported.read().equals(log.read())


def test_an_slu_log_keeps_its_dialogs_and_who_rated_them():
    log = backchannel.Log(STORED / "slu-log.parquet")
    rows = log.read(["dialog", "text", "confidence", "response", "feedback", "source", "button"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("a", "flight to Rome please", 0.5, "Stopped.", False, "text", None),
        ("a", "no, fly to  Rome", 0.75, "Shall I book it?", True, "thumb", None),
        ("a", "/affirm", None, None, None, None, True),
        ("b", "cancel now 😀", 1, None, None, None, None),
    ]
    assert [answer.slots() for answer in read_rated(log).answers()] == [[], [("city", "Rome")]]


def test_a_chat_log_keeps_who_rated_it():
    rows = backchannel.Log(STORED / "chat-log.parquet").read(["feedback", "source"]).to_pylist()
    assert rows == [{"feedback": False, "source": "text"}, {"feedback": True, "source": "thumb"}]


def test_a_checkpoint_gives_its_answers_with_the_encoder_that_it_holds():
    """The encoder is a BERT with random weights, which exists nowhere else."""
    tagger = backchannel.load_agent(STORED / "tagger")
    flight, stop = backchannel.predict(tagger, ["fly to NYC now", "cancel now"])
    assert (flight.intent, flight.entities()) == ("fly", [("city", "NYC", 7, 10, "New York")])
    assert (stop.intent, stop.confidence) == ("stop", pytest.approx(0.994, abs=0.003))
    assert tagger.has_met(["stop that", "flight to Rome please", "thanks"]).tolist() == [True, True, False]
