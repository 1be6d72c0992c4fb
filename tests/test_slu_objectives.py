"""Each formula and check of the SLU learners, against values worked out by hand."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from backchannel.agents.learners.slu import acceptance, advantage, holdout, noise, prechecks
from backchannel.agents.learners.slu.blame import Blame
from backchannel.agents.learners.slu.groups import group_answers
from backchannel.agents.learners.slu.propensities import with_informative_propensities
from backchannel.agents.learners.slu.registry import LEARNERS
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import encode_table, number_spellings
from backchannel.agents.slu.architecture import Architecture, build_network
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.agents.slu.light import random_pieces
from backchannel.agents.slu.tagger import hash_texts
from backchannel.feedback.logs.slu_rows import utterance_table

CPU = torch.device("cpu")
LABELS = Labels(
    {"music": DomainLabels(intents=("play", "stop"), slots=("x",)), "sky": DomainLabels(intents=("find",), slots=())}
)
DOMAINS = {"play": "music", "stop": "music", "find": "sky"}


def answer(text, intent, feedback=1, propensity=0.5, tags="O O"):
    """Of two words. A single propensity is the intent's, and so the whole answer's."""
    utterance = (tuple(text.split()), DOMAINS[intent], intent, tuple(tags.split()))
    return utterance, feedback, propensity if isinstance(propensity, list) else [1, propensity, 1, 1]


def label(text, intent):
    return answer(text, intent, propensity=1)


def fit(learner, name):
    optimiser = torch.optim.Adam(learner.parameters(), 0.01)
    for number in range(learner.n_steps):
        optimiser.zero_grad()
        sum(learner.losses(TrainingStep(0, number, learner.n_steps, CPU)).values()).backward()
        optimiser.step()


def prepare(labelled, logged):
    """An untrained network without dropout, and its training data."""
    utterances, feedback, propensities = zip(*labelled, *logged, strict=True)
    answers, sentences, labels = encode_table(utterance_table(utterances), LABELS)
    torch.manual_seed(0)
    network = build_network(
        Architecture(encoder="scratch", width=32, dropout=0, word_dropout=0), labels, random_pieces()
    )
    data = TrainingData(
        answers=answers,
        n_labelled=len(labelled),
        inputs=network.first_encoder.inputs(sentences),
        spellings=number_spellings(sentences),
        text_hashes=hash_texts(" ".join(utterance[0]) for utterance in utterances),
        feedback=np.array(feedback, np.float32),
        propensities=np.array(propensities, np.float32).ravel(),
        right_parts=None,
        seed=0,
        device=CPU,
        fit=fit,
    )
    return network, data


def build(name, network, data, **settings):
    config = LEARNERS[name]
    return config.learner_class(network, config.resolve_settings(settings), data)


def always_answering(network, intent):
    """A copy that gives that intent and no slot, with a probability near 1."""
    network = copy.deepcopy(network)
    network.domain_head.bias.data[LABELS.domains.index(DOMAINS[intent])] = 20
    network.intent_head.bias.data[LABELS.intents.index((DOMAINS[intent], intent))] = 20
    network.tag_head.bias.data[LABELS.first_tags[:-1]] = 20
    return network


@pytest.mark.parametrize(
    ("name", "two_slots", "one_slot"),
    [
        ("overall", [-1, -1, -1, -1], [-1, -1, -1, 0]),
        ("positive", [0, 0, 0, 0], [0, 0, 0, 0]),
        ("propensity", [-0.2, 0, 0, 0], [-0.2, 0, 0, 0]),
        ("prop-all", [-0.2, -0.4, -0.1, -0.3], [-0.2, -0.4, -0.1, 0]),
        ("oracle", [-1, 0, 0, 0], [1, -1, 1, -1]),
    ],
)
def test_the_feedback_on_each_part_and_the_loss_that_it_gives(name, two_slots, one_slot):
    propensities = [0.9, 0.8, 0.9, 0.7]
    logged = [
        answer("a b", "play", 1, propensities),
        answer("c d", "play", 0, propensities, "B-x B-x"),
        answer("e f", "play", 0, propensities, "B-x I-x"),
    ]
    network, data = prepare([], logged)
    right_parts = np.array([[1, 1, 1, 1], [0, 1, 1, 0], [1, 0, 1, 0]], bool).ravel()
    learner = build(name, network, replace(data, right_parts=right_parts), batch_size=4)
    expected = torch.tensor([[1, 1, 1, 1], two_slots, one_slot])
    np.testing.assert_allclose(learner.attribute_feedback(), expected.ravel(), atol=1e-6)

    ratios = learner.log_probabilities(data.answers, np.arange(3)).exp() / torch.tensor(propensities)
    loss = learner.losses(TrainingStep(0, 0, 1, CPU))["ips"]
    torch.testing.assert_close(loss, -(expected * ratios).sum() / 4)


@pytest.mark.parametrize(("name", "uniform"), [("adva-uni", True), ("adva-prop", False)])
def test_the_advantage_blames_the_part_that_the_feedback_depends_on(monkeypatch, name, uniform):
    logged = [answer("a b", "play", 1), answer("a b", "play", 1, tags="O B-x")]
    logged += [answer("a b", "stop", 0), answer("a b", "stop", 0, tags="O B-x")]
    weightings = []
    advantages = advantage.advantages
    monkeypatch.setattr(advantage, "advantages", lambda *given: weightings.append(given[3]) or advantages(*given))
    learner = build(name, *prepare([], logged), min_steps=1, max_steps=60, epochs=1e4, every_domain=True)
    _, intent, _, last_tag = learner.attribute_feedback().reshape(4, 4)[2]
    assert intent < -0.5
    assert abs(last_tag) < 0.2
    assert set(weightings) == {uniform}


def test_posteriors_and_likelihoods_follow_bayes():
    logged = [answer("a b", "play", 1), answer("a b", "play", 1), answer("a b", "stop", 0), answer("c d", "stop", 0)]
    groups = group_answers(prepare([label("c d", "stop")], logged)[1])
    assert groups.sizes.tolist() == [1, 2]
    fitted = noise.NoiseFit(false_alarms=0.1, misses=0.2, log_priors=np.log([0.01, 0.3, 0.5]))
    # For "a b": play is right, stop is right, or neither is.
    joint = np.array([0.3 * 0.9**2 * 0.8, 0.5 * 0.2**2 * 0.1, 0.2 * 0.2**2 * 0.8])
    np.testing.assert_allclose(noise.posteriors(groups, fitted), [1, *joint[:2] / joint.sum()])
    assert noise.log_likelihoods(groups, fitted)[1] == pytest.approx(np.log(joint.sum()))


def test_blame_imitates_liked_answers_and_moves_away_from_disliked_ones():
    logged = [answer("a b", "play", 1), answer("c d", "stop", 0)] * 5
    network, data = prepare([], logged)
    learner = build("blame", network, data, augmentation=0, batch_size=2)
    liked, disliked = learner.log_probabilities(data.answers, np.arange(2)).sum(dim=1)
    losses = learner.losses(TrainingStep(0, 0, 9, CPU))
    torch.testing.assert_close(
        losses, {"right": -liked / 2, "open": -(1 - disliked.exp()).log() / 2}, atol=1e-4, rtol=0
    )


def test_blame_pseudo_labels_only_what_it_is_sure_of_and_nobody_rejected():
    logged = [answer("a b", "play", 1), answer("c d", "stop", 0), answer("e f", "play", 0)] * 5
    network, data = prepare([], logged)
    settings = Blame.defaults.changed({"augmentation": 0})
    sure = always_answering(network, "play")
    sure.intent_head.bias.data[0] = 4
    learner = Blame(sure, settings, data)
    assert len(learner.build_stage(0).right) == 1
    assert learner.build_stage(1).right.words.tolist() == [0, 1, 2, 3]
    assert learner.build_stage(1).right.intents.tolist() == [0, 0]

    # The teacher is the untrained network, until a stage ends.
    learner = Blame(network, settings, data)
    network.load_state_dict(sure.state_dict())
    assert len(learner.build_stage(1).right) == 1
    learner.losses(TrainingStep(0, 3, 9, CPU))
    assert len(learner.build_stage(1).right) == 2


def test_blame_makes_up_two_utterances_for_each_right_one():
    learner = build("blame", *prepare([label("a b", "play"), label("c d", "stop")], []))
    assert len(learner.build_stage(0).right) == 6


def rated(n_liked, n_disliked, liked=("play", 0.9), disliked=("play", 0.2)):
    """Answers to distinct utterances. Each kind has one intent and one propensity."""
    logged = [answer(f"good {number}", liked[0], 1, liked[1]) for number in range(n_liked)]
    return logged + [answer(f"bad {number}", disliked[0], 0, disliked[1]) for number in range(n_disliked)]


def with_unrelated_propensities(logged):
    return [(*row[:2], [1, 0.9 if number % 2 else 0.2, 1, 1]) for number, row in enumerate(logged)]


@pytest.mark.parametrize(
    ("logged", "objection"),
    [
        (rated(90, 10), None),
        (rated(10, 90), None),
        (rated(89, 10), "the log has 99"),
        (rated(91, 9), "9 disliked"),
        (rated(9, 91), "has 9 liked"),
        (with_unrelated_propensities(rated(50, 50)), "chance"),
        (with_unrelated_propensities(rated(50, 50, disliked=("stop", 0.2))), None),
        (rated(50, 50, ("play", 0.2), ("stop", 0.9)), "reversed"),
    ],
)
def test_each_objection_to_a_log_at_its_threshold(logged, objection):
    found = prechecks.find_objection(group_answers(prepare([label("a b", "play")], logged)[1]))
    assert found is None if objection is None else objection in found


@pytest.mark.parametrize(("play", "stop", "is_replaced"), [(1, 1, True), (0.2, 0.9, True), (0.9, 0.2, False)])
def test_the_starts_probabilities_replace_logged_ones_that_say_less(play, stop, is_replaced):
    network, data = prepare([label("a b", "stop")], rated(1, 1, ("play", play), ("stop", stop)))
    found = with_informative_propensities(data, always_answering(network, "play")).propensities
    np.testing.assert_allclose(found[1::4], [1, 1, 0] if is_replaced else [1, play, stop], atol=1e-6)


@pytest.mark.parametrize(
    ("gain", "likelihood_z", "is_better"),
    [(0.06, 0.1, True), (0.06, -0.1, False), (0.04, 2.3, False), (0.01, 2.4, True), (-0.01, 9, False)],
)
def test_a_new_model_must_lead_on_both_measures_and_clearly_on_one(gain, likelihood_z, is_better):
    matches = holdout.Matches(0, 0)
    assert holdout.Comparison(100, matches, matches, gain, 0.05, likelihood_z).is_better == is_better


def compare_on(n_liked, n_disliked, start_gives, new_gives, monkeypatch, misses=1e-9):
    """Without false alarms. Each model gives the logged answers in a slice, and is sure of those alone."""
    groups = group_answers(prepare([], rated(n_liked, n_disliked))[1])
    monkeypatch.setattr(holdout, "estimate_noise", lambda own: noise.NoiseFit(1e-9, misses, own.log_propensities))

    def scores(given):
        is_best = np.zeros(len(groups), bool)
        is_best[np.argsort(groups.n_disliked, kind="stable")[given]] = True
        return holdout.AnswerScores(is_best, np.log(np.where(is_best, 0.9, 0.1)))

    return holdout.compare(groups, scores(start_gives), scores(new_gives))


def test_the_gain_counts_repairs_at_half_and_losses_in_full(monkeypatch):
    # Of 60 liked answers the new model loses 15, so a change to one of the 40 disliked earns ½ · ¾.
    found = compare_on(60, 40, slice(100), slice(45), monkeypatch)
    gains = np.repeat([0, -1, 0.375], [45, 15, 40])
    assert (found.start, found.new) == (holdout.Matches(60, 40), holdout.Matches(45, 0))
    assert found.gain == pytest.approx(gains.mean(), abs=1e-6)
    assert found.margin == pytest.approx((1 + 1.645 * np.sqrt(1 + 100 * gains.var())) / 100)
    assert found.likelihood_z > 2.33


def test_losses_weigh_more_in_a_log_of_mostly_dislikes(monkeypatch):
    found = compare_on(20, 80, slice(100), slice(5, 100), monkeypatch)
    assert found.gain == pytest.approx(-5 * 4 / 100)
    assert found.likelihood_z < 0


def test_a_high_estimate_of_misses_is_bounded_and_excuses_no_loss(monkeypatch):
    found = compare_on(60, 40, slice(100), slice(0), monkeypatch, misses=0.45)
    assert found.gain == pytest.approx(-0.6 + 0.4 * 0.3 / 0.7)


def test_the_new_model_never_trains_on_the_held_out_quarter(monkeypatch):
    network, data = prepare([label("a b", "play")], rated(60, 60) * 2)
    held_out = []
    trained = []
    compare = holdout.compare
    monkeypatch.setattr(holdout, "compare", lambda *given: held_out.append(given[0]) or compare(*given))
    decision = acceptance.train_on_evidence(network, data, lambda rest: trained.append(rest) or network, check=True)
    texts = [set(map(tuple, part[0].answers.words.reshape(-1, 2).tolist())) for part in (held_out, trained)]
    assert [len(part) for part in texts] == [30, 91]
    assert not texts[0] & texts[1]
    assert not decision.is_changed


@pytest.mark.parametrize(("n_forgotten", "is_changed"), [(1, True), (2, False)])
def test_a_better_model_may_forget_only_a_tenth_of_the_labels(monkeypatch, n_forgotten, is_changed):
    intents = ["play"] * n_forgotten + ["find"] * (10 - n_forgotten)
    network, data = prepare([label(f"a {number}", intent) for number, intent in enumerate(intents)], rated(60, 60))
    monkeypatch.setattr(holdout.Comparison, "is_better", True)
    start = always_answering(network, "play")
    decision = acceptance.train_on_evidence(start, data, lambda _: always_answering(network, "stop"), check=True)
    assert decision.is_changed == is_changed


@pytest.mark.parametrize(
    ("n_labelled", "feedback", "new_answer", "is_changed"),
    [(5, 1, "play", True), (6, 1, "play", False), (5, 0, "play", False), (5, 1, "find", False)],
)
def test_a_small_log_is_learned_from_only_for_a_liked_new_intent(n_labelled, feedback, new_answer, is_changed):
    labelled = [label(f"a {number}", "play") for number in range(n_labelled)]
    network, data = prepare(labelled, [answer("c d", "find", feedback)])
    start = always_answering(network, "play").restricted_to(Labels({"music": LABELS.by_domain["music"]}))
    decision = acceptance.train_on_evidence(start, data, lambda _: always_answering(network, new_answer), check=True)
    assert decision.is_changed == is_changed
