import gzip

import gymnasium
import numpy as np
import pytest
from helpers import HOTEL, STAY, TOWN, judge, transcript, write_json_lines
from scipy import stats

import backchannel
from backchannel import intervals

PHONE = ("Inform", "Hotel", "Phone", HOTEL["phone"])
ANSWERED = {"hotel": {"info": {"name": HOTEL["name"]}, "reqt": {"phone": HOTEL["phone"]}}}
BOOKED = {"hotel": {"info": {"name": HOTEL["name"]}, "book": STAY, "booked": "yes"}}
DETAILS = [("Inform", "Hotel", slot.title(), value) for slot, value in STAY.items()]
REFERENCE = ("Book", "Booking", "Ref", "00000003")


@pytest.fixture(params=["town", "multiwoz"])
def data(request):
    return "town" if request.param == "town" else request.getfixturevalue("multiwoz")


def test_the_scripted_agents(data):
    expert, recite, silent = (
        backchannel.evaluate(name, data, dialogs=size)
        for name, size in [("expert", 100_000), ("recite", 5000), ("silent", 1000)]
    )
    assert expert.mean("success") >= 0.995
    assert expert.mean("inform_f1") >= 0.97
    assert len(expert.domains) == 7
    assert recite.mean("inform_f1") <= 0.6
    assert (silent.mean("success"), silent.mean("turns")) == (0, 20)
    assert sum(silent.failures.values()) == 1000


@pytest.mark.parametrize("scoring", ["strict", "convlab2", "gdpl"])
def test_a_transcript_scores_as_its_episode_did(scoring, start):
    env, transcripts, expected = gymnasium.make("backchannel/MultiWOZ-v0"), [], []
    agents = [backchannel.load_agent(name) for name in (start, "random", "recite")]
    generator = np.random.default_rng(0)
    for seed in range(400):
        observation, terminated, truncated = env.reset(seed=seed)[0], False, False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(agents[generator.integers(3)].act(observation))
        if terminated:
            transcripts.append(env.unwrapped.transcript())
            expected.append(env.unwrapped.metrics(scoring))
    assert backchannel.score_dialogs(transcripts, "town", scoring=scoring) == expected
    assert {True, False} <= {metrics["success"] for metrics in expected}


def test_an_answer_that_the_system_never_gave_is_wrong():
    assert judge(ANSWERED, ([], [PHONE]))["success"]
    assert not judge(ANSWERED, ([], [(*PHONE[:3], "01632960999")]))["success"]
    assert not judge(ANSWERED, ([], []))["success"]


def test_answers_must_be_about_one_entity():
    first, second = [row for row in TOWN["hotel"] if row["area"] == "centre"][:2]
    answers = {"phone": first["phone"], "address": second["address"]}
    acts = [("Inform", "Hotel", "Phone", first["phone"]), ("Inform", "Hotel", "Addr", second["address"])]
    verdict = judge({"hotel": {"info": {"area": "centre"}, "reqt": answers}}, ([], acts))
    assert (verdict["success"], verdict["complete"], verdict["inform_f1"]) == (False, True, 0.5)


def test_details_must_be_stated_before_the_reference():
    assert judge(BOOKED, (DETAILS, [REFERENCE]))["success"]
    assert not judge(BOOKED, (DETAILS[:2], [REFERENCE]), (DETAILS, []))["success"]
    assert not judge(BOOKED, (DETAILS, [("Book", "Booking", "none", "none")]))["success"]


def test_a_dialog_without_requests_scores_one_unless_it_has_a_false_positive():
    assert judge(BOOKED, (DETAILS, [REFERENCE]))["inform_f1"] == 1
    assert judge(BOOKED, (DETAILS, [REFERENCE, PHONE]))["inform_f1"] == 0
    assert judge(BOOKED, (DETAILS, [REFERENCE]), scoring="convlab2")["inform_f1"] is None


@pytest.mark.parametrize(
    ("car", "phone", "right"), [("Kia", "12345678901", True), ("tank", "12345678901", False), ("kia", "123", False)]
)
def test_a_taxi_is_any_listed_make_and_eleven_digits(car, phone, right):
    goal = {"taxi": {"info": {"leaveAt": "10:00"}, "reqt": {"car type": car, "phone": phone}}}
    assert judge(goal, ([], [("Inform", "Taxi", "Car", car), ("Inform", "Taxi", "Phone", phone)]))["success"] == right


def test_gdpl_pools_its_counts_and_leaves_out_the_police():
    extras = [("Inform", "Hotel", slot, "x") for slot in ("Addr", "Post", "Area", "Stars")]
    police = transcript({"police": {"reqt": {"phone": "?"}}})
    result = backchannel.score(
        [transcript(ANSWERED, ([], [PHONE])), transcript(ANSWERED, ([], [PHONE, *extras])), police],
        "town",
        scoring="gdpl",
    )
    assert (result.mean("inform_precision"), result.mean("success"), result.mean("turns")) == (2 / 5, 1, 5 / 3)


def test_score_reads_plain_and_gzip_files_as_windows_saves_them(tmp_path):
    plain = write_json_lines(
        tmp_path / "a.jsonl", [transcript(ANSWERED, ([], [PHONE])), transcript(ANSWERED, ([], []))]
    )
    (tmp_path / "b.jsonl.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n\r\n"))
    )
    for path in (plain, tmp_path / "b.jsonl.gz"):
        assert [row["success"] for row in backchannel.score_dialogs(path, "town")] == [True, False]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"turns": []}, "final_goal"),
        ({"final_goal": ANSWERED, "turns": [{"user_acts": []}]}, "system_acts"),
        (transcript(ANSWERED, ([], [("Hotel", "Inform", "Phone", "1")])), "in that order"),
        (transcript({"hotel": {"reqt": ["phone"]}}), "map each slot to its answer"),
        (transcript(ANSWERED, ([], [PHONE] * 210)), "over the limit"),
    ],
)
def test_a_bad_transcript_is_named_by_its_line(tmp_path, line, message):
    path = write_json_lines(tmp_path / "a.jsonl", [transcript(ANSWERED), line])
    with pytest.raises(backchannel.InputError, match=f"line 2: .*{message}"):
        backchannel.score(path, "town")


def test_intervals_agree_with_scipy():
    ours, theirs = intervals.wilson(17, 40), stats.binomtest(17, 40).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs))
    values = np.random.default_rng(0).random(500)
    ours = intervals.ratio(values, np.ones(500))
    assert (ours.low, ours.high) == pytest.approx(stats.norm.interval(0.95, values.mean(), stats.sem(values)))


def test_an_agent_that_returns_the_wrong_shape_is_refused():
    class Flat:
        def act(self, observations):
            return np.zeros(209)

    with pytest.raises(backchannel.InputError, match=r"shape \(10, 209\)"):
        backchannel.evaluate(Flat(), dialogs=10)


def test_booking_the_wrong_hotel_is_complete_but_no_success():
    goal = {"hotel": {"info": {"name": HOTEL["name"]}, "book": {"people": "2"}, "booked": "yes"}}
    verdicts = [
        judge(goal, ([("Inform", "Hotel", "People", "2")], [("Book", "Booking", "Ref", f"{row:08}")])) for row in (3, 4)
    ]
    assert [(verdict["complete"], verdict["success"]) for verdict in verdicts] == [(True, True), (True, False)]
