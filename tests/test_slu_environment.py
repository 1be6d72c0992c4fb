import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import write_json_lines
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2

import backchannel
from backchannel import Utterance
from backchannel.tasks.slu.metrics import compare, summarise

ID = "backchannel/SLUReplay-v0"


@pytest.fixture(scope="module")
def labels():
    """Text that has only one label."""
    found = {}
    for utterance in backchannel.load_slu_data("town-slu").train:
        found.setdefault(" ".join(utterance.words), set()).add(utterance)
    return {text: own.pop() for text, own in found.items() if len(own) == 1}


def test_check_env_passes_without_a_warning():
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(ID).unwrapped)


def test_only_the_whole_label_is_liked_and_a_bad_action_changes_nothing(labels):
    env, rewards = gymnasium.make(ID).unwrapped, set()
    for seed in range(20):
        if label := labels.get(env.reset(seed=seed)[0]):
            right = env.encode(label)
            with pytest.raises(backchannel.InputError, match="'intent'"):
                env.step(right | {"intent": 999})
            reward = env.step(right)[1]
            env.reset(seed=seed)
            rewards.add(
                (reward, env.step(right | {"tags": np.where(np.arange(len(right["tags"])), right["tags"], 1)})[1])
            )
    assert rewards == {(1, -1)}


def test_the_vector_environment_equals_the_single_one(labels):
    env, envs = gymnasium.make(ID), gymnasium.make_vec(ID, 8)
    texts = [env.reset(seed=None if episode else 3)[0] for episode in range(16)]
    first = envs.reset(seed=3)[0]
    answers = [labels.get(text, Utterance((), "general", "general_bye", ())) for text in first]
    second, rewards, terminated, _, infos = envs.step(envs.unwrapped.encode_all(answers))
    assert [*first, *second] == texts
    assert second in envs.observation_space
    assert terminated.all()
    assert (rewards[[text in labels for text in first]] == 1).all()
    assert infos["final_obs"].tolist() == list(first)


def test_the_text_detector_reads_follow_ups(text_detector, labels):
    envs = gymnasium.make_vec(ID, 150, detector=text_detector)
    wrong = Utterance((), "police", "general_bye", ())
    answers = [labels.get(text, wrong) if row % 2 else wrong for row, text in enumerate(envs.reset(seed=0)[0])]
    infos = envs.step(envs.unwrapped.encode_all(answers))[-1]
    assert np.nanmean(infos["feedback"][infos["success"]]) > 0.85
    assert 0.1 < np.nanmean(infos["feedback"][~infos["success"]]) < 0.55


TAGS = st.sampled_from(["O", "B-x", "I-x", "B-y", "I-y"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=6), min_size=1, max_size=4))
def test_slot_f1_equals_seqevals(sentences):
    sides = [[["B-x"], *([pair[side] for pair in pairs] for pairs in sentences)] for side in (0, 1)]
    utterances = [[Utterance(("w",) * len(tags), "d", "i", tuple(tags)) for tags in side] for side in sides]
    for scoring, options in (("conll", {}), ("strict", {"mode": "strict", "scheme": IOB2})):
        assert summarise(compare(*utterances, scoring))["slot_f1"].mean == pytest.approx(f1_score(*sides, **options))


def test_a_users_own_slu_agent_is_evaluated_also_on_what_it_never_saw(tmp_path):
    class Inside:
        def tag(self, sentences):
            return [(words, "default", "play", ["I-x"] * len(words)) for words in sentences]

    rows = [{"text": "a b", "intent": "play", "tags": "B-x I-x"}, {"text": "c", "intent": "stop", "tags": "B-x"}]
    write_json_lines(tmp_path / "train.jsonl", [rows[0] | {"text": "A B"}])
    write_json_lines(tmp_path / "test.jsonl", rows)
    strict, conll = (backchannel.evaluate(Inside(), str(tmp_path), scoring=scoring) for scoring in (None, "conll"))
    assert (strict.scoring, strict.mean("slot_f1"), conll.mean("slot_f1")) == ("strict", 0, 1)
    assert (conll.mean("semantic_accuracy"), conll.mean("unseen_semantic_accuracy"), conll.failures) == (
        0.5,
        0,
        {"wrong_intent": 1},
    )
