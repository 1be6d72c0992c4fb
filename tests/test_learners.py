import json
import shutil

import numpy as np
import pytest
import torch
from helpers import write_json_lines
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import backchannel
from backchannel.agents.checkpoint import Card, Checkpoint
from backchannel.agents.learners import trainer
from backchannel.agents.learners.base import Step, TrainingData, build_mlp, to_layers, to_module
from backchannel.agents.learners.dialog.banditmatch import BanditMatch
from backchannel.agents.learners.dialog.blame import Blame
from backchannel.agents.learners.dialog.registry import LEARNERS
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.network import Network
from backchannel.feedback.logs.dialog_rows import read_turns
from backchannel.simulator.recorded import Examples

N_BITS = len(backchannel.FEATURES)
SITUATIONS = np.eye(N_BITS, dtype=np.int8)[:3]
RIGHT = np.eye(209, dtype=np.int8)[:3]


@pytest.fixture(scope="module")
def unsure():
    """In situation i, act i is right. This agent gives each of the three acts 40% everywhere."""
    generator = np.random.default_rng(0)
    biases = np.full(209, -9, np.float32)
    biases[:3] = np.log(0.4 / 0.6)
    hidden = generator.normal(0, 0.5, (N_BITS, 16)).astype(np.float32), np.full(16, 0.3, np.float32)
    card = Card(
        data="tiny",
        learner="none",
        settings={},
        seed=0,
        hidden=(16,),
        vocabulary=backchannel.SYSTEM_ACTS,
        features=backchannel.FEATURES,
    )
    layers = [hidden, (np.zeros((16, 209), np.float32), biases)]
    return Checkpoint(card, layers, Examples(SITUATIONS, RIGHT, np.arange(3)), np.full(N_BITS, 99), np.full(209, 99))


def tiny_log(folder, sampled=True, probability=0.4):
    generator = np.random.default_rng(0)
    names = backchannel.SYSTEM_ACTS[:3]
    rows = []
    for episode in range(1500):
        acts = [name for name in names if generator.random() < probability]
        turn = {"observation": [backchannel.FEATURES[episode % 3]], "system_acts": acts, "sampled": sampled}
        rows.append(
            {
                "episode": episode,
                **turn,
                "propensities": dict.fromkeys(names, probability),
                "feedback": acts == [names[episode % 3]],
            }
        )
    return backchannel.import_log(write_json_lines(folder / "log.jsonl", rows), out=folder / "log")


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_solves_a_tiny_task(learner, unsure, tmp_path):
    steps = 2000 if learner == "blame" else 150
    settings = {"min_steps": steps, "max_steps": steps, "batch_size": 128, "learning_rate": 0.01}
    if learner in ("ips-kl", "banditnet-kl"):
        settings["kl_weight"] = 0.1  # the start is wrong everywhere here
    agent = backchannel.train_from_log(
        tiny_log(tmp_path), unsure, out=tmp_path / "out", learner=learner, settings=settings, threads=1
    )
    np.testing.assert_array_equal(agent.act(SITUATIONS), RIGHT)


@pytest.mark.parametrize("sampled", [True, False])
def test_the_default_solves_it_from_any_kind_of_log(sampled, unsure, tmp_path):
    log = tiny_log(tmp_path, sampled, probability=0.25)
    agent = backchannel.train_from_log(log, unsure, out=tmp_path / "out", settings={"max_steps": 600})
    np.testing.assert_array_equal(agent.act(SITUATIONS), RIGHT)


def test_a_learner_sees_no_truth_and_skips_missing_feedback(log, start):
    turns = read_turns(log)
    assert not any("truth" in name for name in vars(turns))
    batch = Step(
        TrainingData(backchannel.load_agent(start).labelled, turns), 4000, 0, 0, 1, torch.device("cpu")
    ).logged()
    assert np.isnan(turns.feedback).any()
    assert not batch.feedback.isnan().any()


@pytest.mark.parametrize(
    ("learner", "learner_class", "settings"),
    [
        ("blame", Blame, {"max_steps": 160, "check": False}),
        ("blame", Supervised, {"max_steps": 54, "check": False}),
        ("banditmatch", BanditMatch, {"max_steps": 40}),
    ],
)
def test_an_interrupted_run_resumes_and_ends_the_same(
    learner, learner_class, settings, start, log, tmp_path, monkeypatch
):
    """In each case, the class that is interrupted makes 40 updates."""
    arguments = {"learner": learner, "settings": settings, "threads": 1}
    whole = backchannel.train_from_log(log, start, out=tmp_path / "whole", **arguments)
    steps = []
    losses = learner_class.losses

    def interrupted_once(self, step):
        steps.append(step.progress)
        if len(steps) == 31:
            raise KeyboardInterrupt
        return losses(self, step)

    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(learner_class, "losses", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        backchannel.train_from_log(log, start, out=tmp_path / "resumed", **arguments)
    assert not (tmp_path / "resumed").exists()
    resumed = backchannel.train_from_log(log, start, out=tmp_path / "resumed", **arguments)
    assert len(steps) == 41
    np.testing.assert_equal(resumed.layers, whole.layers)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


def test_curves_go_to_tensorboard(start):
    losses = [point.value for point in EventAccumulator(str(start / "curves")).Reload().Scalars("loss/labelled")]
    assert losses[-1] < losses[0] / 2


def test_the_compiled_network_equals_torchs(start):
    agent = backchannel.load_agent(start)
    observations = agent.labelled.observations[:500]
    expected = to_module(agent.layers)(torch.tensor(observations).float()).detach().numpy()
    np.testing.assert_allclose(agent.logits(observations), expected, atol=1e-4)
    np.testing.assert_array_equal(agent.logits(observations[7]), agent.logits(observations)[7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden": [100, 99]}, "layer1.weights"),
        ({"format_version": 2}, "later release"),
        ({"vocabulary": backchannel.SYSTEM_ACTS[:-1]}, "layer2.weights"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(start, tmp_path, change, message):
    card = shutil.copytree(start, tmp_path / "agent") / "agent.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(backchannel.InputError, match=message):
        backchannel.load_agent(tmp_path / "agent")


def test_labelled_is_a_share_or_a_count(tmp_path):
    for labelled in (0.05, 50):
        agent = backchannel.train(out=tmp_path / "a", labelled=labelled, settings={"max_steps": 1}, force=True)
        assert len(set(agent.labelled.dialogs)) == 50
    for labelled in (0, 1.5, 1001, float("nan")):
        with pytest.raises(backchannel.InputError, match="--labelled"):
            backchannel.train(out=tmp_path / "b", labelled=labelled)


@pytest.mark.parametrize("sizes", [(3, 2), (13, 150, 7, 300)])
def test_a_network_takes_its_sizes_from_its_layers_and_sums_alike_in_any_batch(sizes):
    torch.manual_seed(0)
    module = build_mlp(sizes)
    network = Network(to_layers(module))
    observations = np.random.default_rng(0).integers(2, size=(20, sizes[0]), dtype=np.int8)
    logits = network.logits(observations)
    np.testing.assert_allclose(logits, module(torch.tensor(observations).float()).detach(), atol=1e-5)
    np.testing.assert_array_equal([network.logits(row) for row in observations], logits)
    with pytest.raises(backchannel.InputError, match=f"has {sizes[0]} bits"):
        network.logits(observations[:, 1:])
