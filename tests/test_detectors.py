import numpy as np
import pytest
from helpers import HOTEL_PHONE, PLAIN_USERS, Talk, write_json_lines
from sklearn.metrics import f1_score, roc_auc_score

import backchannel
from backchannel.feedback.detectors.conversations import read_conversations
from backchannel.feedback.logs.dialog_rows import read_turns
from backchannel.protocols import Wording


def feedback_and_truth(log):
    table = log.read(["feedback", "truth_feedback"])
    return read_turns(log).feedback, table["truth_feedback"].to_numpy()


def test_acts_finds_the_bad_turns_of_the_843_dialog_policy(multiwoz, tmp_path):
    agent = backchannel.train(multiwoz, out=tmp_path / "agent", labelled=843, threads=1)
    feedback, good = feedback_and_truth(backchannel.log_dialogs(agent, multiwoz, out=tmp_path / "log", dialogs=10_000))
    assert backchannel.evaluate(agent, dialogs=1).data == multiwoz
    assert f1_score(~good, feedback == 0) >= 0.8
    assert feedback[~good].mean() >= 0.15
    assert 1 - feedback[good].mean() >= 0.05


class Changed:
    """The expert, with some acts taken out or put in."""

    def __init__(self, without=(), instead=()):
        self.mask = np.array([not any(part in name for part in without) for name in backchannel.SYSTEM_ACTS])
        self.instead = backchannel.encode_action(instead)

    def act(self, observations):
        actions = backchannel.load_agent("expert").act(observations) * self.mask
        return np.where(actions.any(axis=1, keepdims=True), actions, self.instead)


@pytest.mark.parametrize(
    "agent",
    [
        "silent",
        "recite",
        Changed(["-"], ["general-reqmore-none-none"]),
        Changed(["-Book-"], ["Booking-Inform-none-none"]),
    ],
    ids=["silent", "recite", "stalls", "never books"],
)
def test_bad_agents_draw_clearly_worse_feedback_than_the_expert(agent, tmp_path):
    ours, experts = (
        read_turns(backchannel.log_dialogs(who, out=tmp_path / "log", dialogs=1000, greedy=True, force=True)).feedback
        for who in (agent, "expert")
    )
    assert ours.mean() < experts.mean() - 0.2


def test_the_expert_never_earns_a_complaint(tmp_path):
    log = backchannel.log_dialogs("expert", out=tmp_path / "log", dialogs=5000, greedy=True, feedback="oracle")
    assert read_turns(log).feedback.all()


@pytest.mark.parametrize(
    ("acts", "feedback"),
    [(["Hotel-Inform-Phone-1"], 1), (["Hotel-Inform-Name-1"], 1), ([], 0), (["Hotel-NoOffer-none-none"], 0)],
)
def test_acts_tells_a_goodbye_from_giving_up(acts, feedback):
    assert Talk(HOTEL_PHONE, detector=backchannel.load_detector("acts")).say(*acts).info["feedback"] == feedback


def test_each_kind_of_noise_has_its_own_rate_and_missing_is_not_negative(start, tmp_path):
    noise = backchannel.Noise(false_alarms=0.1, misses=0.3, missing=0.2)
    log = backchannel.log_dialogs(start, out=tmp_path / "log", dialogs=5000, feedback="oracle", noise=noise)
    feedback, good = feedback_and_truth(log)
    rates = 1 - np.nanmean(feedback[good]), np.nanmean(feedback[~good]), np.isnan(feedback).mean()
    assert rates == pytest.approx((0.1, 0.3, 0.2), abs=0.015)
    assert log.read(["feedback"])["feedback"].null_count == np.isnan(feedback).sum()


def test_a_users_detector_sees_only_what_it_asks_for(tmp_path):
    class Polite:
        needs = ("text",)

        def detect(self, exchange):
            assert (exchange.acts, exchange.opinion, exchange.label) == (None, None, None)
            return ["thank" in turn.reply.lower() or "helps" in turn.reply for turn in exchange.text]

    logs = (
        backchannel.log_dialogs(
            agent, out=tmp_path / agent, dialogs=50, feedback=Polite(), greedy=True, users=PLAIN_USERS
        )
        for agent in ("expert", "silent")
    )
    expert, silent = (read_turns(log).feedback.mean() for log in logs)
    assert expert > 0.2
    assert silent == 0


def test_a_detector_that_does_not_fit_is_refused(tmp_path):
    class Graded:
        needs = ()

        def detect(self, exchange):
            return np.full(len(exchange.keys), 0.5)

    for detector, message in ((Graded(), "1, 0 or NaN"), ("reference", "needs 'label'")):
        with pytest.raises(backchannel.InputError, match=message):
            backchannel.log_dialogs("expert", out=tmp_path / "log", dialogs=5, feedback=detector)
    assert list(tmp_path.iterdir()) == []


def test_text_reads_turndowns_and_rephrasing(text_detector, tmp_path):
    replies = {
        "No, that\u2019s not what I wanted.": 0,
        "Can you play some jazz music?": 0,
        "No, thank you. That is all I need.": 1,
        "And set an alarm for seven.": 1,
    }
    rows = [
        {"dialog": number, "speaker": speaker, "text": text}
        for number, reply in enumerate(replies)
        for speaker, text in (("user", "Play some jazz music."), ("system", "Playing rock."), ("User", reply))
    ]
    found = backchannel.detect_feedback(write_json_lines(tmp_path / "a.jsonl", rows), text_detector)
    assert {row["reply"]: row["feedback"] for row in found} == replies


def test_text_works_on_simulated_users(text_detector, start, tmp_path):
    feedback, good = feedback_and_truth(
        backchannel.log_dialogs(start, out=tmp_path / "log", dialogs=60, feedback=text_detector)
    )
    assert f1_score(~good, feedback == 0) > 0.7


def test_text_can_be_fitted_to_peoples_ratings(text_detector, uss, tmp_path):
    """A slice, to keep the tests short; scripts/detectors.py measures it on all of the data."""
    turns = list(read_conversations(uss))
    assert (len(turns), sum(turn.rating <= 2.5 for turn in turns)) == (11_553, 746)
    training, held_out = (
        [turn for turn in turns if int(turn.dialog) in numbers] for numbers in (range(90), range(90, 130))
    )
    rows = [
        {"dialog": turn.dialog, "speaker": speaker, "text": text, "rating": rating}
        for turn in training
        for speaker, text, rating in (
            ("system", turn.wording.response, None),
            ("user", turn.wording.reply, turn.rating),
        )
        if text
    ]
    fitted = backchannel.fit_text_detector(
        write_json_lines(tmp_path / "rated.jsonl", rows), out=tmp_path / "fitted.json"
    )
    scores = fitted.features([turn.wording for turn in held_out]) @ fitted.fitted.weights
    assert roc_auc_score([turn.rating <= 2.5 for turn in held_out], scores) > 0.7
    exchange = backchannel.Exchange(
        np.zeros(1), text=[Wording("I need a hotel.", "The Avalon is nice.", "Thank you, bye!")]
    )
    assert backchannel.load_detector(str(tmp_path / "fitted.json")).detect(exchange).tolist() == [True]
