"""The default SLU learner changes a model only where its log gives grounds."""

import copy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from helpers import write_json_lines

import backchannel
from backchannel.agents.learners import trainer
from backchannel.agents.learners.slu import blame
from backchannel.agents.learners.slu.domains import with_known_domains
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.feedback.logs.format import write_log

CASE = Path(__file__).parent / "cases" / "log-without-domain"
SHORT = {"min_steps": 1, "max_steps": 220, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    settings = {"width": 32, "min_steps": 1, "max_steps": 200, "learning_rate": 0.03}
    return backchannel.train("town-slu", out=tmp_path_factory.mktemp("start") / "a", labelled=0.03, settings=settings)


@pytest.fixture(scope="module")
def log(start, tmp_path_factory):
    return backchannel.log_replay(start, out=tmp_path_factory.mktemp("log") / "log")


def edited(log, edit, folder):
    return write_log(folder / "edited", log.manifest, [edit(log.read())])


def with_column(table, name, values):
    return table.set_column(table.schema.get_field_index(name), table.field(name), pa.array(values, table[name].type))


def liked(table):
    return table["feedback"].to_numpy()


def assert_unchanged(agent, start):
    assert agent.card.labels == start.card.labels
    torch.testing.assert_close(agent.network.state_dict(), start.network.state_dict(), rtol=0, atol=0)
    assert "unchanged" in agent.card.findings[0]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda table: table.slice(0, 30), "100 distinct utterances"),
        (lambda table: table.filter(~liked(table)), "has 0 liked"),
        (lambda table: with_column(table, "feedback", [True] * len(table)), " 0 disliked"),
        (lambda table: with_column(table, "feedback", np.random.default_rng(0).permutation(liked(table))), "chance"),
        (lambda table: with_column(table, "feedback", ~liked(table)), "reversed"),
    ],
)
def test_a_log_without_grounds_gives_the_start_back_untrained(start, log, tmp_path, monkeypatch, edit, reason):
    monkeypatch.setattr(trainer, "fit", lambda *_: pytest.fail("It trained."))
    backchannel.train_from_log(edited(log, edit, tmp_path), start, out=tmp_path / "a")
    agent = backchannel.load_agent(tmp_path / "a")
    assert_unchanged(agent, start)
    assert reason in agent.card.findings[1]


def test_a_run_that_goes_wrong_is_thrown_away(start, log, tmp_path):
    settings = {"min_steps": 1, "max_steps": 3, "learning_rate": 0.3}
    agent = backchannel.train_from_log(log, start, out=tmp_path / "a", settings=settings)
    assert_unchanged(agent, start)
    assert "wasn't clearly better" in agent.card.findings[1]


def test_a_log_whose_propensities_are_all_1_is_learned_from(start, log, tmp_path, monkeypatch):
    seen = []
    gather = blame.group_answers
    monkeypatch.setattr(blame, "group_answers", lambda data: seen.append(data) or gather(data))
    certain = edited(log, lambda table: with_column(table, "scores", [None] * len(table)), tmp_path)
    agent = backchannel.train_from_log(certain, start, out=tmp_path / "a", settings=SHORT)
    before, after = (backchannel.evaluate(who).mean("semantic_accuracy") for who in (start, agent))
    assert after > before + 0.05
    assert "held out" in agent.card.findings[1]
    assert seen[0].start_log_probabilities.min() < -1
    texts = log.read()["text"].to_pylist()
    assert len(seen[0].logged_rows) == agent.has_met(texts).sum() < len(texts)


def test_a_log_without_domains_takes_each_intents_known_one(tmp_path):
    start = backchannel.train(str(CASE / "labels.csv"), out=tmp_path / "start", encoder="scratch")
    log = backchannel.import_log(CASE / "log.csv", out=tmp_path / "log")
    agent = backchannel.train_from_log(log, start, out=tmp_path / "a", learner="positive", settings={"max_steps": 30})
    assert list(agent.card.labels) == ["clock", "music"]
    assert [a.domain for a in backchannel.predict(agent, ["play some jazz", "wake me early"])] == ["music", "clock"]


@pytest.mark.parametrize(
    ("known", "logged", "expected"),
    [
        ({"a": "x", "b": "y"}, [("default", "y"), ("default", "new"), ("a", "y")], ["b", "default", "a"]),
        ({"a": "x"}, [("default", "new")], ["a"]),
        ({"default": "x"}, [("a", "x"), ("b", "new")], ["default", "b"]),
        ({"default": "x", "a": "x"}, [("default", "x")], ["default"]),
    ],
)
def test_domains_are_matched_where_either_side_names_none(known, logged, expected):
    labels = Labels({domain: DomainLabels(intents=(intent,), slots=()) for domain, intent in known.items()})
    table = pa.Table.from_pylist([{"domain": domain, "intent": intent} for domain, intent in logged])
    assert with_known_domains(table, labels)["domain"].to_pylist() == expected


def test_an_intent_of_two_domains_needs_the_column():
    labels = Labels({domain: DomainLabels(intents=("stop",), slots=()) for domain in ("clock", "music")})
    with pytest.raises(backchannel.InputError, match=r"'clock' and 'music'\. Add a column named domain"):
        with_known_domains(pa.table({"domain": ["default"], "intent": ["stop"]}), labels)


def test_one_new_intent_does_not_put_a_start_with_many_labels_at_risk(start, tmp_path):
    row = {"text": "wake me up", "intent": "alarm", "propensities": [1] * 5, "sampled": False, "feedback": 1}
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", [row]), out=tmp_path / "log")
    assert_unchanged(backchannel.train_from_log(log, start, out=tmp_path / "a"), start)


def test_a_restricted_network_answers_as_the_one_that_it_inherited_from(start):
    old = start.network
    labels = old.labels.with_more([("aaa", "new"), ("hotel", "aaa")], [("hotel", "B-aaa")])
    network = type(old)(labels, [copy.deepcopy(old.first_encoder)])
    network.inherit(old)
    network.intent_head.bias.data[labels.intents.index(("hotel", "aaa"))] = 100
    sentence = ("a", "cheap", "hotel", "please")
    words = old.first_encoder.inputs([sentence])[None]
    answers = [n.labels.decode([sentence], n.best(n(words)).numpy()) for n in (old, network.restricted_to(old.labels))]
    assert answers[0] == answers[1]
