"""Each rule of the detectors, the noise, the estimators and human scoring, on a case small enough to work out."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import write_json_lines
from scipy import stats

import backchannel
from backchannel import Exchange, Noise, load_detector
from backchannel.data.vocabulary import Vocabulary
from backchannel.eval.human.key import Key
from backchannel.feedback.detectors import fitted
from backchannel.feedback.detectors.acts import ActsDetector
from backchannel.feedback.logs.dialog_rows import Policy, read_turns, turn_columns
from backchannel.feedback.logs.format import Manifest, feedback_column, make_rows, write_log
from backchannel.feedback.ope.estimators import Estimates, WeightedTurns, fill_estimates
from backchannel.feedback.ope.importance_weights import Weigher
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.protocols import ActsSeen, Wording, detect
from backchannel.simulator import streams
from backchannel.simulator.tracker import (
    ASKED_AGAIN,
    DECLINED,
    INTERRUPTED,
    LEFT,
    LEFT_UNFINISHED,
    REPEATED,
    THANKED,
    UNDID_BOOKING,
)

FLIGHTS = Vocabulary(
    acts=("Flight-Inform-Gate-1", "Flight-Book-Ref-1", "Flight-OfferBooked-Ref-1"),
    features=("open:Flight-Gate", "open:Flight-Ref", "matches:0", "system:NoBook", "details_complete", "booked"),
)


def bits(names, chosen):
    return np.array([[name in chosen for name in names]], np.int8)


def keys(size):
    return streams.episode_keys(streams.root_key(0, streams.LOGGING), np.arange(size))


@pytest.mark.parametrize(
    ("cues", "feedback"),
    [
        (0, 1),
        (REPEATED, 0),
        (ASKED_AGAIN, 0),
        (INTERRUPTED, 0),
        (DECLINED, 1),
        (DECLINED | UNDID_BOOKING, 0),
        (LEFT, 1),
        (LEFT | LEFT_UNFINISHED, 0),
        (LEFT | LEFT_UNFINISHED | THANKED, 1),
    ],
)
def test_each_rule_of_the_acts_detector(cues, feedback):
    observation = bits(FLIGHTS.features, [])
    seen = ActsSeen(observation, bits(FLIGHTS.acts, []), observation, np.array([cues]))
    assert detect(ActsDetector(), Exchange(keys(1), seen)).tolist() == [feedback]


def test_the_oracle_reads_the_opinion_and_the_reference_the_label():
    exchange = Exchange(keys(2), opinion=np.array([True, False]), label=np.array([False, True]))
    assert detect(load_detector("oracle"), exchange).tolist() == [1, 0]
    assert detect(load_detector("reference"), exchange).tolist() == [0, 1]


def shares(detector, opinion):
    """Of negative, positive and missing feedback."""
    feedback = detect(detector, Exchange(keys(20_000), opinion=np.full(20_000, opinion)))
    return [(feedback == 0).mean(), (feedback == 1).mean(), np.isnan(feedback).mean()]


def test_flips_and_gaps_are_drawn_independently():
    detector = load_detector("oracle", Noise(false_alarms=0.2, misses=0.4, missing=0.5))
    assert shares(detector, True) == pytest.approx([0.1, 0.4, 0.5], abs=0.015)
    assert shares(detector, False) == pytest.approx([0.3, 0.2, 0.5], abs=0.015)


def test_noise_on_top_of_noise_has_its_own_draws_and_leaves_gaps_as_they_are():
    inner = load_detector("oracle", Noise(missing=0.5))
    outer = load_detector(inner, Noise(false_alarms=0.4, missing=0.5))
    assert shares(outer, True) == pytest.approx([0.1, 0.15, 0.75], abs=0.015)


@pytest.mark.parametrize("rate", ["false_alarms", "misses", "missing"])
def test_a_rate_of_noise_is_a_probability(rate):
    with pytest.raises(backchannel.InputError, match=f"{rate} must be from 0 to 1"):
        Noise(**{rate: 1.1})


class SameWords:
    """An encoder by which a text is like itself, and like no other."""

    def __init__(self, _name):
        self.numbers = {}

    def embed(self, texts):
        return np.eye(32, dtype=np.float32)[[self.numbers.setdefault(one, len(self.numbers)) for one in texts]]


@pytest.mark.parametrize(
    ("turn", "feedback"),
    [
        (Wording("jazz", "rock", "louder"), 1),
        (Wording("jazz", "rock", "That\N{RIGHT SINGLE QUOTATION MARK}s not it"), 0),
        (Wording("jazz", "rock", "jazz"), 0),
        (Wording("louder", "done", "jazz", earlier=("jazz", "rock")), 0),
        (Wording("jazz", "rock", "rock"), 1),
        (Wording("", "hello", ""), 1),
    ],
)
def test_each_rule_of_the_text_detector(turn, feedback):
    assert detect(load_detector("text"), Exchange(keys(1), text=[turn])).tolist() == [feedback]


def test_a_fitted_detector_flags_what_was_rated_low(tmp_path, monkeypatch):
    monkeypatch.setattr(fitted, "SentenceEncoder", SameWords)
    replies = [("awful", 1), ("poor", 2), *[("passable", 2.6)] * 2, *[("good", 4)] * 6] * 18
    rows = [
        {"dialog": number, **row}
        for number, (reply, rating) in enumerate(replies)
        for row in ({"speaker": "system", "text": "rock"}, {"speaker": "user", "text": reply, "rating": rating})
    ]
    rated = write_json_lines(tmp_path / "rated.jsonl", rows)
    backchannel.fit_text_detector(rated, out=tmp_path / "fitted.json")
    found = backchannel.detect_feedback(rated, str(tmp_path / "fitted.json"))
    assert {row["reply"] for row in found if not row["feedback"]} == {"awful", "poor"}


def test_a_log_has_the_sizes_of_its_own_vocabulary(tmp_path):
    observations = np.eye(2, FLIGHTS.n_features, dtype=np.int8)
    actions = np.array([[1, 0, 1], [0, 0, 0]], np.int8)
    probabilities = np.array([[0.5, 0.25, 0.75], [0.5, 0.5, 0.5]], np.float32)
    rows = make_rows(
        "dialog",
        episode=[0, 1],
        turn=[0, 0],
        feedback=feedback_column(np.array([1.0, 0.0])),
        sampled=[True, True],
        terminated=[True, True],
        truncated=[False, False],
        **turn_columns(observations, actions),
        **Policy.from_dense(probabilities).columns(),
    )
    manifest = Manifest(task="dialog", agent="", detector="", vocabulary=FLIGHTS.acts, features=FLIGHTS.features)
    log = write_log(tmp_path / "log", manifest, [rows])
    turns = read_turns(log)
    both = np.arange(2)
    np.testing.assert_array_equal(turns.observations(both), observations)
    np.testing.assert_array_equal(turns.actions(both), actions)
    np.testing.assert_array_equal(turns.policy.dense_probabilities(both), probabilities)

    # The first turn's ratios are 0.5 / 0.5, 0.5 / 0.75 and 0.5 / 0.75.
    weigher = Weigher(turns, both, lambda seen: np.full((len(seen), 3), 0.5, np.float32), seed=0)
    parts = list(weigher.weigh(turns, both))
    assert [part.weights.item() for part in parts] == pytest.approx([4 / 9, 1])
    assert [part.additive_weights.item() for part in parts] == pytest.approx([1 / 3, 1])
    assert [part.predicted_logged.item() for part in parts] == [0, 1]  # each from the other dialog alone


def weighted_turns(size=400, **changes):
    """A dialog for each turn, on policy, with feedback that alternates. Each change is repeated to that size."""
    ones = np.ones(size)
    turns = WeightedTurns(np.arange(size), np.resize([1.0, 0.0], size), ones, ones, ones, ones / 2, ones / 2)
    return replace(turns, **{name: np.resize(values, size) for name, values in changes.items()})


def estimate(turns):
    return fill_estimates(Estimates(agent="", log=""), [turns], seed=0)


def test_each_estimator_follows_its_formula():
    result = estimate(
        weighted_turns(weights=[1.5, 0.46], additive_weights=[1.56, 0], predicted_logged=[0.4], predicted_target=[0.42])
    )
    means = {name: interval.mean for name, interval in result.estimates.items()}
    expected = {
        "ips": 0.75,
        "self_normalised": 0.75 / 0.98,
        "pseudo_inverse": 0.78,
        "doubly_robust": 0.42 + (1.5 * 0.6 - 0.46 * 0.4) / 2,
    }
    assert means == pytest.approx(expected)


def test_intervals_are_over_whole_dialogs():
    # Forty dialogs, each of ten turns that are all alike.
    interval = estimate(weighted_turns(dialogs=np.arange(40))).estimates["ips"]
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(40), rel=0.1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"dialogs": np.arange(29)}, "too few dialogs"),
        ({"weights": [5.0, 0, 0, 0, 0]}, "effective sample size"),
        ({"target_weights": [np.inf, 1, 1, 1]}, "hardly ever tried"),
        ({"target_weights": [np.nan], "weights": [0.7]}, "in 30.0% of turns"),
        ({"weights": [0.9]}, "weights average 0.90"),
        # One large weight swells the error of the mean, which then passes.
        ({"weights": [*[1.04] * 399, 25]}, "weights average 1.10"),
    ],
)
def test_each_guard_withholds_every_estimate(changes, reason):
    result = estimate(weighted_turns(**changes))
    assert result.estimates == {}
    assert all(reason in withheld for withheld in result.withheld.values())


def test_a_few_turns_that_the_log_could_not_take_widen_the_intervals():
    plain = estimate(weighted_turns()).estimates
    widened = estimate(weighted_turns(target_weights=[np.inf, *[1] * 19])).estimates
    assert widened["ips"].low == plain["ips"].low  # it already counts those turns as negative
    assert widened["ips"].high > plain["ips"].high + 0.02
    assert widened["doubly_robust"].low < plain["doubly_robust"].low - 0.01


def test_the_pseudo_inverse_alone_is_withheld_where_it_strays():
    assert list(estimate(weighted_turns(additive_weights=[1.2])).withheld) == ["pseudo_inverse"]


def test_likely_choices_must_come_with_their_share_of_unlikely_ones():
    assert favours_likely_choices(np.full(1000, 0.9), 1000)
    assert not favours_likely_choices(np.resize([0.1, *[0.9] * 9], 1000), 1000)


def test_the_sign_test_gives_each_goal_to_its_majority(tmp_path):
    # The first agent is on the left for even goals. It wins seven goals, loses one, and draws two.
    votes = ["wwl"] * 7 + ["llw", "wlt", "ttt"]
    sides = {f"g{goal}": ("left", "right")[goal % 2] for goal in range(len(votes))}
    key = Key(agents=("a", "b"), data="town", environment="", seed=0, first_agent_sides=sides)
    (tmp_path / "key.json").write_text(key.model_dump_json())
    rows = []
    for (item, side), goal_votes in zip(sides.items(), votes, strict=True):
        choices = {"w": side, "l": "right" if side == "left" else "left", "t": "tie"}
        rows += [{"item": item, "judge": f"j{n}", "choice": choices[vote]} for n, vote in enumerate(goal_votes)]
    result = backchannel.human_score([write_json_lines(tmp_path / "answers.jsonl", rows)])
    assert result.p_value == pytest.approx(stats.binomtest(7, 8).pvalue)
    assert [share.mean for share in result.shares.values()] == pytest.approx([16 / 30, 10 / 30, 4 / 30])
    assert result.agreement == pytest.approx(11 / 30)


def score_on_the_left(folder, rows):
    """The first agent is on the left for every goal."""
    sides = {row["item"]: "left" for row in rows}
    key = Key(agents=("a", "b"), data="town", environment="", seed=0, first_agent_sides=sides)
    (folder / "key.json").write_text(key.model_dump_json())
    return backchannel.human_score([write_json_lines(folder / "answers.jsonl", rows)])


def test_more_judges_of_the_same_few_goals_leave_the_interval_wide(tmp_path):
    choices = {"g0": "left", "g1": "left", "g2": "right", "g3": "right"}
    rows = [{"item": item, "judge": f"j{n}", "choice": choice} for item, choice in choices.items() for n in range(50)]
    wins = score_on_the_left(tmp_path, rows).shares["win"]
    assert wins.high - wins.low > 0.5


def test_only_the_newest_answer_at_one_browser_counts_whatever_the_name(tmp_path):
    first = {"item": "g0", "judge": "ana", "choice": "right", "sessions": ["s"], "time": 1}
    result = score_on_the_left(tmp_path, [first, first | {"judge": "anna", "choice": "left", "time": 2}])
    assert (result.answers, result.shares["win"].mean) == (1, 1)
