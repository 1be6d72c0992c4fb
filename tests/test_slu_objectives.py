"""Each formula and check of the SLU learners, against values worked out by hand."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from backchannel.agents.learners.slu import acceptance, advantage, blame, holdout, ips, noise, prechecks, scoring
from backchannel.agents.learners.slu.groups import group_answers
from backchannel.agents.learners.slu.registry import LEARNERS
from backchannel.agents.learners.slu.signals import UNRATED, Signal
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
SIGNALS = [Signal("thumb", False), Signal("thumb", True)]


def reliability(false_alarms, misses):
    return noise.Reliability(SIGNALS, np.log([[1 - misses, misses], [false_alarms, 1 - false_alarms]]))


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
        n_names=0,
        signals=SIGNALS,
        signal_of_answer=np.nan_to_num([UNRATED] * len(labelled) + [row[1] for row in logged], nan=UNRATED).astype(int),
        slots_known=np.ones(len(answers), bool),
        next_utterances=np.full(len(answers), -1),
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
    learner = build(name, network, replace(data, right_parts=right_parts), batch_size=4, objective="ratio")
    expected = torch.tensor([[1, 1, 1, 1], two_slots, one_slot])
    np.testing.assert_allclose(learner.attribute_feedback(), expected.ravel(), atol=1e-6)

    ratios = learner.log_probabilities(data.answers, np.arange(3)).exp() / torch.tensor(propensities)
    loss = learner.losses(TrainingStep(0, 0, 1, CPU))["ips"]
    torch.testing.assert_close(loss, -(expected * ratios).sum() / 4)


def test_the_log_objective_still_moves_a_confident_error_where_the_ratio_does_not():
    logit = torch.tensor([[6.0]], requires_grad=True)
    blamed = torch.tensor([[-1.0]])
    log_probability = torch.nn.functional.logsigmoid(logit)
    losses = [ips.ips_loss(log_probability, torch.ones(1, 1), blamed, 10), ips.log_loss(log_probability, blamed)]
    by_ratio, by_log = (torch.autograd.grad(loss, logit, retain_graph=True)[0].item() for loss in losses)
    assert by_ratio < 0.01
    assert by_log > 0.5
    both = ips.log_loss(torch.tensor([0.5, 0.2]).log(), torch.tensor([1, -0.5]))
    assert both.item() == pytest.approx(-np.log(0.5) - 0.5 * np.log(0.8), abs=1e-3)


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
    assert groups.counts.tolist() == [[0, 2], [1, 0]]  # a label needs no feedback
    priors = np.array([0.3, 0.5])
    # For "a b": play is right, stop is right, or neither is.
    joint = np.array([0.3 * 0.9**2 * 0.8, 0.5 * 0.2**2 * 0.1, 0.2 * 0.2**2 * 0.8])
    np.testing.assert_allclose(noise.posteriors(groups, reliability(0.1, 0.2), priors), joint[:2] / joint.sum())
    if_all_wrong = 0.2**2 * 0.8
    assert noise.log_likelihoods(groups, reliability(0.1, 0.2), priors) == pytest.approx(
        np.log(joint.sum() / if_all_wrong)
    )


def test_each_source_gets_its_own_rates():
    generator = np.random.default_rng(0)
    confidences = generator.beta(0.3, 0.3, 4000).clip(0.01, 0.95)
    is_right = generator.random(4000) < confidences
    is_thumb = np.arange(4000) % 4 == 0
    is_liked = np.where(is_thumb, is_right, generator.random(4000) < np.where(is_right, 0.9, 0.6))
    logged = [answer(f"a {row}", "play", int(is_liked[row]), confidences[row]) for row in range(4000)]
    signals = [*SIGNALS, Signal("text", False), Signal("text", True)]
    data = replace(prepare([], logged)[1], signals=signals, signal_of_answer=is_liked + 2 * ~is_thumb)
    found, _ = noise.fit_reliability(group_answers(data))
    assert (*found.errors("thumb"), *found.errors("text")) == pytest.approx((0, 0, 0.1, 0.6), abs=0.04)


def relabelled(learner):
    """The intent and, if they are learned, the tags of each utterance."""
    targets = learner.relabel()
    rows = [targets.answers.parts_of(np.array([row])) for row in range(len(targets.answers))]
    answers = [LABELS.decode([()], parts)[0] for parts in rows]
    return [
        (own.intent, " ".join(own.tags) if has_tags else "")
        for own, has_tags in zip(answers, targets.has_tags, strict=True)
    ]


def preferring(network, intents, tags):
    """A copy with those logits for play and stop, and for O and B-x on every word."""
    network = always_answering(network, "play")
    network.intent_head.weight.data.zero_()
    network.tag_head.weight.data.zero_()
    network.intent_head.bias.data[:2] = torch.tensor(intents)
    network.tag_head.bias.data[:3] = torch.tensor([*tags, -20])
    return network


@pytest.mark.parametrize(
    ("intents", "tags", "disliked", "expected"),
    [
        ([2.0, 0], [9, 0], ["O O"], [("stop", "O O")]),
        ([9.0, 0], [2, 0], ["O O"], [("play", "")]),  # either word may be the slot
        ([9.0, 0], [2, 0], ["O O", "B-x O"], [("play", "O B-x")]),
        ([0.0, 0], [9, 0], ["B-x O"], []),
    ],
)
def test_the_blame_for_a_disliked_answer_falls_on_its_most_doubtful_part(intents, tags, disliked, expected):
    network, data = prepare([label("a b", "play")], [answer("c d", "play", 0, tags=own) for own in disliked] * 3)
    learner = build("blame", preferring(network, intents, tags), data)
    learner.reliability = reliability(0.01, 0.01)
    assert relabelled(learner) == expected


def test_an_answer_that_says_nothing_of_slots_teaches_only_its_intent():
    network, data = prepare([label("a b", "play")], [answer("c d", "stop", 1)] * 5)
    data = replace(data, slots_known=np.arange(6) == 0)
    assert relabelled(build("blame", preferring(network, [9.0, 0], [0, 9]), data)) == [("stop", "B-x B-x")]
    assert build("positive", network, data).attribute_feedback().reshape(6, 4)[1].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(("rephrasings", "n_learned"), [(True, 40), (False, 0)])
def test_a_rephrasing_that_was_liked_labels_the_turn_before_it(rephrasings, n_learned):
    """The model can't tell stop from find, and neither is rated. But after a failure, users keep to their intent."""
    intents = ["stop", "find"] * 20
    dialogs = [[answer(f"a {n}", "play", 0), answer(f"b {n}", intent, 1)] for n, intent in enumerate(intents)]
    others = [answer(f"c {number}", "play", 1) for number in range(80)]
    network, data = prepare([label("a b", "play")], [*(turn for dialog in dialogs for turn in dialog), *others])
    next_utterances = np.where(data.feedback == 0, np.roll(data.answers.utterances, -1), -1)
    network = preferring(network, [0.0, 0], [9, 0])
    network.domain_head.weight.data.zero_()
    network.domain_head.bias.data[:] = torch.tensor([2.0, 1]).log()
    learner = build("blame", network, replace(data, next_utterances=next_utterances), rephrasings=rephrasings)
    assert [intent for intent, _ in relabelled(learner)] == intents[:n_learned]


def test_the_teacher_is_the_network_as_a_stage_began():
    network, data = prepare([label("a b", "play")], [answer("e f", "play", 1), answer("c d", "play", np.nan)])
    learner = build("blame", preferring(network, [0.0, 0], [9, 0]), data, stages=3, threshold=0.9)
    learner.network.intent_head.bias.data[1] = 5
    learner.losses(TrainingStep(0, 2, 9, CPU))
    assert ("stop", "O O") not in relabelled(learner)
    learner.losses(TrainingStep(0, 3, 9, CPU))
    assert ("stop", "O O") in relabelled(learner)


@pytest.mark.parametrize(("max_weight", "expected"), [(10, 10), (1, 1)])
def test_an_unexpected_liked_answer_is_drawn_more_often(monkeypatch, max_weight, expected):
    monkeypatch.setattr(blame, "fit_reliability", lambda _: (reliability(1e-4, 1e-4), np.array([0.999, 0.01])))
    network, data = prepare([label("a b", "play")], [answer("c d", "play", 1), answer("e f", "play", 1)])
    learner = build("blame", network, data, augmentation=0, max_weight=max_weight)
    _, easy, hard = np.unique(learner.draw_stage(0).answers.utterances, return_counts=True)[1]
    assert hard / easy == pytest.approx(expected, rel=0.15)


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


@pytest.mark.parametrize(
    ("gain", "likelihood_z", "is_better"),
    [(0.06, 0.1, True), (0.06, -0.1, False), (0.04, 2.3, False), (0.01, 2.4, True), (-0.01, 9, False)],
)
def test_a_new_model_must_lead_on_both_measures_and_clearly_on_one(gain, likelihood_z, is_better):
    matches = holdout.Matches(0, 0)
    assert holdout.Comparison(100, matches, matches, gain, 0.05, 0.03, likelihood_z).is_better == is_better


def compare_on(n_liked, n_disliked, start_gives, new_gives, monkeypatch):
    """Without false alarms. Each model gives the logged answers in a slice, and is sure of those alone."""
    groups = group_answers(prepare([], rated(n_liked, n_disliked))[1])
    monkeypatch.setattr(holdout, "fit_reliability", lambda own, known: (known, np.exp(own.log_probabilities)))

    def scores(given):
        is_best = np.zeros(len(groups), bool)
        is_best[np.argsort(groups.n_disliked, kind="stable")[given]] = True
        intents = torch.zeros(len(groups), dtype=int)
        tags = np.log(np.where(is_best, 0.9, 0.1))
        return scoring.AnswerScores(is_best, np.ones_like(is_best), torch.zeros(len(groups), 1), intents, tags)

    return holdout.compare(groups, reliability(1e-9, 1e-9), scores(start_gives), scores(new_gives))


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


def decide(start, data, new, has_only_labels=False):
    """What is decided if training gives the network `new`, and the data that it was given."""
    trained = []

    def train(given):
        trained.append(given)
        return SimpleNamespace(network=new, data=given)

    return acceptance.train_on_evidence(start, data, train, True, has_only_labels).learner is not None, trained


@pytest.mark.parametrize(
    ("n_labelled", "has_only_labels", "new_answer", "is_changed"),
    [(5, True, "play", True), (5, False, "play", False), (100, True, "play", False), (5, True, "stop", False)],
)
def test_an_unproven_model_is_kept_only_if_it_has_seen_more_and_shows_no_loss(
    n_labelled, has_only_labels, new_answer, is_changed
):
    network, data = prepare([label(f"a {number}", "find") for number in range(n_labelled)], rated(100, 20))
    start = always_answering(network, "play")
    assert decide(start, data, always_answering(network, new_answer), has_only_labels)[0] == is_changed


def test_the_new_model_never_trains_on_the_held_out_quarter(monkeypatch):
    network, data = prepare([label("a b", "play")], rated(60, 60) * 2)
    held_out = []
    compare = holdout.compare
    monkeypatch.setattr(holdout, "compare", lambda *given: held_out.append(given[0]) or compare(*given))
    is_changed, trained = decide(network, data, network)
    texts = [set(map(tuple, part[0].answers.words.reshape(-1, 2).tolist())) for part in (held_out, trained)]
    assert [len(part) for part in texts] == [30, 91]
    assert not texts[0] & texts[1]
    assert not is_changed


@pytest.mark.parametrize(("n_forgotten", "is_changed"), [(1, True), (2, False)])
def test_a_better_model_may_forget_only_a_tenth_of_the_labels(monkeypatch, n_forgotten, is_changed):
    intents = ["play"] * n_forgotten + ["find"] * (10 - n_forgotten)
    network, data = prepare([label(f"a {number}", intent) for number, intent in enumerate(intents)], rated(60, 60))
    monkeypatch.setattr(holdout.Comparison, "is_better", True)
    start = always_answering(network, "play")
    assert decide(start, data, always_answering(network, "stop"))[0] == is_changed


@pytest.mark.parametrize(
    ("n_labelled", "feedback", "new_answer", "is_changed"),
    [(5, 1, "play", True), (6, 1, "play", False), (5, 0, "play", False), (5, 1, "find", False)],
)
def test_a_small_log_is_learned_from_only_for_a_liked_new_intent(n_labelled, feedback, new_answer, is_changed):
    labelled = [label(f"a {number}", "play") for number in range(n_labelled)]
    network, data = prepare(labelled, [answer("c d", "find", feedback)])
    start = always_answering(network, "play").restricted_to(Labels({"music": LABELS.by_domain["music"]}))
    assert decide(start, data, always_answering(network, new_answer))[0] == is_changed
