import pytest
from helpers import write_json_lines

import backchannel

# Each text's label is music, play and B-x O. Each metric comes out at a value of its own.
ANSWERS = {
    "all right": ("music", "play", ["B-x", "O"]),
    "wrong domain": ("sky", "play", ["B-x", "O"]),
    "wrong intent": ("music", "stop", ["B-x", "O"]),
    "two faults": ("music", "stop", ["O", "O"]),
    "long slot": ("music", "play", ["B-x", "I-x"]),
    "extra slot": ("music", "play", ["B-x", "B-x"]),
    "renamed slot": ("music", "play", ["B-y", "O"]),
}


class Scripted:
    def tag(self, sentences):
        return [(words, *ANSWERS[" ".join(words)]) for words in sentences]


def test_each_metric_counts_its_own_kind_of_mistake(tmp_path):
    rows = [{"text": text, "domain": "music", "intent": "play", "tags": "B-x O"} for text in ANSWERS]
    write_json_lines(tmp_path / "train.jsonl", rows[1:3])
    write_json_lines(tmp_path / "test.jsonl", rows)
    result = backchannel.evaluate(Scripted(), str(tmp_path))
    expected = {
        "domain_accuracy": 6 / 7,
        "intent_accuracy": 5 / 7,
        "slot_f1": 2 * 4 / (7 + 7),
        "semantic_accuracy": 1 / 7,
        "unseen_domain_accuracy": 5 / 5,
        "unseen_intent_accuracy": 4 / 5,
        "unseen_slot_f1": 2 * 2 / (5 + 5),
        "unseen_semantic_accuracy": 1 / 5,
    }
    assert {name: result.mean(name) for name in result.metrics} == pytest.approx(expected)
    assert result.failures == {"wrong_domain": 1, "wrong_intent": 2, "wrong_slots": 3}
