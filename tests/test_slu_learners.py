import itertools
import json
import shutil

import numpy as np
import pytest
import torch
from helpers import write_json_lines

import backchannel
from backchannel.agents.learners import trainer
from backchannel.agents.learners.slu import advantage, attribution, blame, ips
from backchannel.agents.learners.slu.augmentation import swap_values
from backchannel.agents.learners.slu.registry import LEARNERS
from backchannel.agents.slu import light
from backchannel.agents.slu.answers import encode_table, number_spellings
from backchannel.agents.slu.architecture import Architecture, build_network
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.agents.slu.network import NEVER, Conditionals, Scores
from backchannel.eval.report.blame import first_error_probabilities
from backchannel.feedback.logs.slu_rows import utterance_table

SMALL = {"width": 32, "min_steps": 1}
ROWS = [
    {"text": "play jazz", "domain": "music", "intent": "play", "tags": "O B-genre"},
    {"text": "stop it", "domain": "music", "intent": "stop", "tags": "O O"},
    {"text": "rome weather", "domain": "sky", "intent": "find", "tags": "B-city O"},
]


def knows(agent, data):
    """`evaluate` would refuse utterances that were trained on."""
    labels = backchannel.load_slu_data(str(data)).test
    return backchannel.predict(agent, [label.text for label in labels]) == labels


def test_equations_5_and_6():
    # Doubts of 0.1, 0.2 and a mean of 0.2 over the tags, which have 0.1 and 0.3.
    shares = attribution.blame_by_propensity(np.array([[0.9, 0.8, 0.9, 0.7], [1, 1, 1, 1], [0.5, 1, 1, 1]]))
    np.testing.assert_allclose(shares, [[-0.2, -0.4, -0.1, -0.3], [-1 / 3, -1 / 3, -1 / 6, -1 / 6], [-1, 0, 0, 0]])


@pytest.mark.parametrize(("uniform", "expected"), [(True, [-0.5, 0, -2]), (False, [-0.2, 0, -4 / 3])])
def test_equation_7(uniform, expected):
    chances = Conditionals(
        *(torch.tensor(p).log().clamp(min=NEVER) for p in ([[0.8, 0.2]], [[1.0, 0]], [[[0.6, 0.1, 0.3]]]))
    )
    found = advantage.advantages(
        lambda parts: parts.float() @ torch.tensor([1.0, 5, 2]), torch.zeros(1, 3).long(), chances, uniform
    )
    np.testing.assert_allclose(found[0], expected, atol=1e-6)


def test_the_ips_loss():
    now, then = torch.tensor([[0.5, 0.9]]), torch.tensor([[0.25, 0.01]])
    assert ips.ips_loss(now.log(), then, torch.tensor([[1.0, -0.5]]), max_ratio=10) == pytest.approx(-(2 - 0.5 * 10))


def test_the_chain_is_the_crf_for_probabilities_samples_and_the_best_path():
    torch.manual_seed(0)
    labels = Labels({name: DomainLabels(intents=("i",), slots=("x", "y")) for name in "ab"})
    network = build_network(Architecture(encoder="scratch"), labels, light.random_pieces()).requires_grad_(False)
    network.transitions.normal_()
    scores = Scores(torch.tensor([[-50.0, 0]]), torch.zeros(1, 2), torch.randn(1, 3, 10))
    paths = [p for p in itertools.product(range(5, 10), repeat=3) if labels.may_follow()[(-1, *p[:-1]), p].all()]
    expected = torch.stack(
        [scores.tags[0, range(3), p].sum() + network.transitions[(-1, *p[:-1]), p].sum() for p in paths]
    ).softmax(0)
    parts = torch.tensor([(1, 1, *path) for path in paths])
    np.testing.assert_allclose(
        network.log_probabilities(scores.select([0] * len(paths)), parts).sum(1).exp(), expected, atol=1e-5
    )
    assert network.best(scores).tolist() == [parts[expected.argmax()].tolist()]
    beam, log_probabilities = network.likeliest(scores, torch.tensor([1]), 4)
    assert beam[0].tolist() == parts[expected.topk(4).indices].tolist()
    np.testing.assert_allclose(log_probabilities[0].exp(), expected.topk(4).values, atol=1e-5)
    drawn = network.sample(scores.select([0] * 20_000), torch.rand(20_000, 5, dtype=torch.float64))
    np.testing.assert_allclose((drawn[:, None] == parts).all(2).float().mean(0), expected, atol=0.01)


def test_made_up_utterances_keep_their_frame_and_swap_their_values():
    known = [(("to", "new", "york"), "d", "go", ("O", "B-x", "I-x")), (("rome", "please"), "d", "see", ("I-x", "O"))]
    answers, sentences, labels = encode_table(utterance_table(known), Labels({}))
    words = list(itertools.chain(*sentences))
    made = swap_values(
        answers, number_spellings(sentences), labels, np.arange(60) % 2, 2, 1.0, np.random.default_rng(0)
    )
    rows = [np.array([row]) for row in range(len(made))]
    found = {labels.decode([tuple(words[w] for w in made.words_of(row)[0])], made.parts_of(row))[0] for row in rows}
    assert {(u.text, u.intent, u.slots()[0][1]) for u in found} == {
        *(("to new york", "go", "new york"), ("to rome", "go", "rome")),
        *(("rome please", "see", "rome"), ("new york please", "see", "new york")),
    }


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A model that has hardly learned, its data, and a log of its samples."""
    folder = tmp_path_factory.mktemp("tiny")
    data = str(write_json_lines(folder / "data.jsonl", ROWS * 20))
    start = backchannel.train(
        data, out=folder / "start", labelled=12, encoder="scratch", settings=SMALL | {"max_steps": 2}
    )
    return start, data, backchannel.log_replay(start, data, out=folder / "log", samples=20)


@pytest.fixture(scope="module")
def unseen(tiny, tmp_path_factory):
    """Utterances that share no word with the labelled ones, and a log of the tiny model's samples for them."""
    folder = tmp_path_factory.mktemp("unseen")
    rows = [ROWS[1] | {"text": "hush now"}, ROWS[2] | {"text": "oslo forecast"}, ROWS[0] | {"text": "spin blues"}]
    data = str(write_json_lines(folder / "data.jsonl", rows))
    return data, backchannel.log_replay(tiny[0], data, out=folder / "log", samples=300)


@pytest.mark.parametrize("learner", [name for name in LEARNERS if name not in ("overall", "prop-all")])
def test_each_learner_solves_a_task_that_only_the_log_shows(tiny, unseen, tmp_path, learner):
    start = tiny[0]
    data, log = unseen
    settings = {"min_steps": 120, "max_steps": 120, "learning_rate": 0.003}
    if learner == "blame":
        settings["check"] = False  # three utterances leave none to hold out
    agent = backchannel.train_from_log(log, start, out=tmp_path / "a", learner=learner, settings=settings)
    assert [knows(who, data) for who in (start, agent)] == [False, True]


@pytest.mark.parametrize(("learner", "blames_tags"), [("overall", True), ("prop-all", True), ("propensity", False)])
def test_who_trains_tags_on_negative_answers(tiny, tmp_path, monkeypatch, learner, blames_tags):
    seen, loss = [], ips.log_loss
    monkeypatch.setattr(ips, "log_loss", lambda *arguments: seen.append(arguments[1]) or loss(*arguments))
    backchannel.train_from_log(tiny[2], tiny[0], out=tmp_path / "a", learner=learner, settings={"max_steps": 3})
    assert any((feedback[:, 0] < 0).any() for feedback in seen)
    assert any((feedback[:, 2:] < 0).any() for feedback in seen) == blames_tags


@pytest.fixture(scope="module")
def town_start(tmp_path_factory):
    return backchannel.train(
        "town-slu",
        out=tmp_path_factory.mktemp("slu") / "a",
        labelled=0.03,
        settings=SMALL | {"max_steps": 200, "learning_rate": 0.03},
    )


def test_ours_gains_under_noisy_feedback_whose_rate_it_finds(town_start, tmp_path, monkeypatch):
    log = backchannel.log_replay(town_start, out=tmp_path / "log", noise=backchannel.Noise(0.2, 0.2, 0.1))
    found, estimate = [], blame.fit_reliability
    monkeypatch.setattr(blame, "fit_reliability", lambda groups: found.append(estimate(groups)) or found[0])
    agent = backchannel.train_from_log(
        log, town_start, out=tmp_path / "a", settings={"max_steps": 300, "learning_rate": 0.01}
    )
    before, after = (backchannel.evaluate(who).mean("semantic_accuracy") for who in (town_start, agent))
    assert after > before + 0.05
    false_alarms, misses = found[0][0].errors("reference")
    assert misses == pytest.approx(0.2, abs=0.07)
    assert false_alarms == pytest.approx(0.2, abs=0.15)  # few of this start's answers are right


def test_a_replay_leaves_out_the_labelled_utterances_and_its_propensities_are_true(tiny):
    rows = tiny[2].read().to_pylist()
    assert len(rows) == (60 - 12) * 20
    own = [row for row in rows if row["words"] == ["stop", "it"]]
    liked = [row for row in own if row["feedback"]]
    assert {(row["intent"], *row["tags"]) for row in liked} == {("stop", "O", "O")}
    assert len(liked) / len(own) == pytest.approx(np.prod(liked[0]["probabilities"]), abs=0.08)


def test_an_imported_log_may_bring_new_labels_but_serves_no_oracle(tiny, tmp_path):
    row = {
        "text": "wake me at six",
        "domain": "alarm",
        "intent": "set",
        "tags": "O O O B-time",
        "propensities": [0.9] * 6,
        "feedback": 1,
    }
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", [row] * 5), out=tmp_path / "log")
    settings = {"max_steps": 160, "learning_rate": 0.01, "check": False}
    backchannel.train_from_log(log, tiny[0], out=tmp_path / "a", settings=settings)
    new, old = backchannel.predict(tmp_path / "a", ["wake me at six", "play jazz"])
    assert (new.domain, new.slots(), old.slots()) == ("alarm", [("time", "six")], [("genre", "jazz")])
    with pytest.raises(backchannel.InputError, match="true label"):
        backchannel.train_from_log(log, tiny[0], out=tmp_path / "b", learner="oracle")


def test_an_interrupted_run_resumes_and_ends_the_same(town_start, tmp_path, monkeypatch):
    log = backchannel.log_replay(town_start, out=tmp_path / "log")

    def run(name):
        settings = {"max_steps": 90, "learning_rate": 0.01}
        return backchannel.train_from_log(log, town_start, out=tmp_path / name, settings=settings)

    whole, steps, losses = run("whole"), [], blame.Blame.losses

    def interrupted_once(self, step):
        steps.append(step.number)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return losses(self, step)

    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(blame.Blame, "losses", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        run("resumed")
    torch.testing.assert_close(run("resumed").network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    assert steps == [*range(7), *range(6, 90)]
    assert "learned from" in whole.card.findings[0]


@pytest.mark.parametrize(
    ("encoder", "settings"), [("light", {}), ("sentence-transformers/all-MiniLM-L6-v2", {"shared": False})]
)
def test_pretrained_encoders_train_and_reload(text_detector, tiny, tmp_path, encoder, settings):
    backchannel.train(
        tiny[1], out=tmp_path / "a", encoder=encoder, settings={"max_steps": 20, "batch_size": 2, **settings}
    )
    agent = backchannel.load_agent(tmp_path / "a")
    assert (agent.card.architecture.encoder, len(agent.network.encoders)) == (encoder, 3 if settings else 1)
    assert knows(agent, tiny[1])


def test_a_checkpoint_never_takes_other_pieces_or_weights(tiny, tmp_path):
    for change, message in (
        ({"pieces_checksum": "0"}, "other word pieces"),
        ({"architecture": {"encoder": "scratch"}}, "don't fit"),
    ):
        card = shutil.copytree(tiny[0].name, tmp_path / message) / "agent.json"
        card.write_text(json.dumps(json.loads(card.read_text()) | change))
        with pytest.raises(backchannel.InputError, match=message):
            backchannel.load_agent(card.parent)


def test_the_report_blames_the_doubtful_part(tmp_path, cli):
    np.testing.assert_allclose(first_error_probabilities(np.array([0.5, 0.5])), [2 / 3, 1 / 3])
    rows = [ROWS[0] | {"propensities": [1, 1, 1, 0.5], "feedback": feedback} for feedback in (0, 0, 1)]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log")
    first = backchannel.report(log).suspects[0]
    assert (first.name, first.answers, first.blame, first.examples[0].text) == (
        "genre",
        3,
        pytest.approx(2, abs=0.01),
        "play jazz",
    )
    assert "answered play: genre jazz" in cli("report", log.path)[1]


def test_the_commands_and_a_suite(town_start, tmp_path, cli, monkeypatch):
    assert "Semantic accuracy, unseen" in cli("evaluate", town_start.name)[1]
    assert json.loads(cli("predict", town_start.name, "Goodbye.", "--json")[1])["words"] == ["Goodbye", "."]
    assert "is an SLU agent" in cli("log", town_start.name, "--dialogs", 1, "--out", tmp_path / "log")[2]
    assert "holds dialogs" in cli("evaluate", town_start.name, "--data", "town")[2]
    monkeypatch.setattr(trainer, "count_steps", lambda *_: 2)
    (data := tmp_path / "data").mkdir()
    write_json_lines(data / "train.jsonl", ROWS * 20)
    write_json_lines(data / "test.jsonl", [ROWS[0] | {"text": "play rock"}])
    out = cli(
        "bench", "slu-paper", "--data", data, "--encoder", "scratch", "--seeds", 1, "--threads", 1, "--out", tmp_path
    )[1]
    assert out.count("| positive, augmented |") == 2


def test_missing_word_pieces_are_one_error_and_never_another_encoder(tiny, tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("No network.")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", offline)
    light.pretrained_pieces.cache_clear()
    with pytest.raises(backchannel.InputError, match=r"needs tokenizer\.json of .* --encoder scratch"):
        backchannel.train(tiny[1], out=tmp_path / "a", encoder="light")
