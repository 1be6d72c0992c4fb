import numpy as np
import pytest
from helpers import write_json_lines

import backchannel
from backchannel.data.vocabulary import MULTIWOZ_VOCABULARY
from backchannel.feedback.logs.dialog_rows import LoggedTurns, Policy
from backchannel.feedback.ope.estimators import ESTIMATORS, Estimates, fill_estimates
from backchannel.feedback.ope.importance_weights import Weigher
from backchannel.feedback.ope.sampling_check import favours_likely_choices

# A task small enough to work out: two kinds of dialog, three acts, and feedback that is a sum over acts.
LOGGING = np.array([[0.5, 0.3, 0.6], [0.4, 0.7, 0.5]], np.float32)
TARGET = np.array([[1.0, 0.5, 0.0], [0.2, 1.0, 0.6]], np.float32)
EFFECTS = np.array([[0.3, 0.1, -0.1], [-0.1, 0.25, 0.0]])
BASE = 0.35


def widen(three):
    return np.pad(three, [(0, 0), (0, 206)])


def toy_estimates(seed, target=TARGET, n_dialogs=300, length=6, synergy=0.0):
    generator = np.random.default_rng(seed)
    kinds, moods = (np.repeat(generator.integers(2, size=n_dialogs), length) for _ in range(2))
    actions = generator.random((len(kinds), 3)) < LOGGING[kinds]
    # A dialog's turns share a mood, which an interval over single turns would miss.
    liking = BASE + (actions * EFFECTS[kinds]).sum(axis=1) + synergy * actions[:, 0] * actions[:, 2]
    feedback = generator.random(len(kinds)) < liking + 0.4 * (moods - 0.5)
    flags = np.ones(len(kinds), bool)
    packed = (
        np.packbits(np.eye(len(backchannel.FEATURES), dtype=bool)[kinds], axis=1),
        np.packbits(widen(actions), axis=1),
    )
    episodes = np.arange(len(kinds)) // length
    policy = Policy.from_dense(widen(LOGGING[kinds]))
    turns = LoggedTurns(
        episodes, *packed, feedback.astype(np.float32), flags, ~flags, ~flags, policy, MULTIWOZ_VOCABULARY
    )
    rows = np.arange(len(kinds))
    weighted = list(Weigher(turns, rows, lambda seen: widen(target[seen[:, 1]]), seed).weigh(turns, rows))
    return weighted, fill_estimates(Estimates(agent="", log=""), weighted, seed)


def test_intervals_cover_the_true_value_and_are_no_wider_than_they_need_be():
    truth = BASE + (TARGET * EFFECTS).sum(axis=1).mean()
    trials = [toy_estimates(seed)[1].estimates for seed in range(100)]
    for name in ESTIMATORS:
        intervals = [trial[name] for trial in trials if name in trial]
        assert sum(interval.low <= truth <= interval.high for interval in intervals) >= 90, name
        spread = 2 * 1.96 * np.std([interval.mean for interval in intervals])
        assert np.mean([interval.high - interval.low for interval in intervals]) <= 1.5 * spread, name


def test_the_pseudo_inverse_is_withheld_where_feedback_is_no_sum_over_acts():
    result = toy_estimates(0, n_dialogs=2000, synergy=0.6)[1]
    assert list(result.withheld) == ["pseudo_inverse"]


def test_on_policy_weights_are_one():
    weighted, result = toy_estimates(0, LOGGING)
    assert {weight for part in weighted for weight in (*part.weights, *part.additive_weights)} == {1}
    assert result.effective_sample_size == 1800
    assert result.estimates["ips"].mean == pytest.approx(np.mean([part.feedback for part in weighted]))


def test_an_agents_estimate_from_its_own_exploration(large_log, start):
    result = backchannel.estimate(start, large_log)
    assert result.estimates["doubly_robust"].low > result.logged_feedback
    assert result.estimates["ips"].mean == pytest.approx(result.estimates["doubly_robust"].mean, abs=0.02)


def test_a_deterministic_log_gets_no_number(start, tmp_path, cli):
    log = backchannel.log_dialogs(start, out=tmp_path / "log", dialogs=300, greedy=True)
    assert backchannel.estimate(start, log).estimates == {}
    assert "No estimate. The log is deterministic" in cli("estimate", start, "--log", log.path)[1]


def test_too_little_overlap_gets_no_number(large_log):
    result = backchannel.estimate("recite", large_log)
    assert result.estimates == {}
    assert "Too little overlap" in result.withheld["ips"]


def test_propensities_of_only_the_taken_acts_get_no_number(tmp_path):
    act = "general-bye-none-none"
    acts = [[act] * (n % 2) for n in range(2000)]
    rows = [
        {
            "episode": n,
            "observation": [],
            "system_acts": a,
            "propensities": [0.5] * len(a),
            "feedback": 1,
            "sampled": True,
        }
        for n, a in enumerate(acts)
    ]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log")
    assert "weights average 0.50" in backchannel.estimate("silent", log).withheld["ips"]


class Always:
    def __init__(self, intent):
        self.intent = intent

    def tag(self, sentences):
        return [(words, "default", self.intent, ["O"]) for words in sentences]


@pytest.mark.parametrize("disagreement", [0, 0.1])
def test_confidences_of_a_greedy_log_that_is_marked_as_sampled_get_no_number(tmp_path, disagreement):
    # The weights of 1 / 0.9 pass for true ones: one huge weight hides them, or the disagreements cancel them.
    generator = np.random.default_rng(0)
    confidences = [0.9] * 999 + [0.9 if disagreement else 0.02]
    rows = [
        {
            "text": f"w{n}",
            "intent": "b" if generator.random() < disagreement else "a",
            "propensities": [1, confidence, 1],
            "feedback": generator.random() < 0.9,
            "sampled": True,
        }
        for n, confidence in enumerate(confidences)
    ]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log")
    result = backchannel.estimate(Always("a"), log)
    assert result.estimates == {}
    assert "import it with `sampled` false" in result.withheld["ips"]


def test_a_greedy_dialog_log_that_is_marked_as_sampled_gets_no_number(tmp_path):
    act = "general-bye-none-none"
    turns = [{"system_acts": [], "propensities": {act: 0.1}}] * 9 + [{"system_acts": [act], "propensities": {act: 0.9}}]
    rows = [{"episode": n, "observation": [], "feedback": 1, "sampled": True, **t} for n, t in enumerate(turns * 50)]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log")
    assert "marked as sampled" in backchannel.estimate("silent", log).withheld["ips"]


@pytest.mark.parametrize("concentration", [0.05, 0.3, 2])
def test_true_propensities_are_not_doubted_even_when_rounded(concentration):
    generator = np.random.default_rng(0)
    for size in [100, 3000] * 50:
        policies = generator.dirichlet([concentration] * 3, size)
        drawn = policies[generator.multinomial(1, policies).astype(bool)]
        assert not favours_likely_choices(drawn, size)
        assert not favours_likely_choices(drawn.round(2).clip(min=0.01), size)


def test_an_slu_agents_estimate(tmp_path):
    generator = np.random.default_rng(0)
    choices = [("a", 0.25, 0.8) if draw < 0.25 else ("b", 0.75, 0.3) for draw in generator.random(3000)]
    rows = [
        {
            "text": f"w{n // 3}",
            "intent": intent,
            "propensities": [1, propensity, 1],
            "feedback": generator.random() < liking,
            "sampled": True,
        }
        for n, (intent, propensity, liking) in enumerate(choices)
    ]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log")
    found = backchannel.estimate(Always("a"), log).estimates
    assert [found[name].low < 0.8 < found[name].high < found[name].low + 0.15 for name in ESTIMATORS] == [True] * 4
    assert not backchannel.estimate(Always("c"), log).estimates
