"""One test for each known defect of ConvLab-2's and GDPL's simulators."""

import numpy as np
import pytest
from helpers import (
    CENTRAL_SIGHT,
    HOTEL,
    HOTEL_BOOKING,
    HOTEL_PHONE,
    JOURNEY,
    RESTAURANT,
    SIGHT,
    STAY,
    TOWN,
    Talk,
    judge,
)

import backchannel
from backchannel.data.corpus import CorpusDialog
from backchannel.simulator.recorded import vectorise
from backchannel.simulator.world import load_world


def test_every_unrequested_attribute_is_a_false_positive():
    talk = Talk(CENTRAL_SIGHT).say(
        *(f"Attraction-Inform-{slot}-1" for slot in ("Phone", "Addr", "Post", "Fee", "Name"))
    )
    assert talk.env.metrics()["inform_precision"] == 0.25
    assert talk.env.metrics("convlab2")["inform_precision"] == 1


def test_an_answer_must_be_true_of_a_matching_entity():
    def with_phone(phone):
        goal = {"attraction": {"info": {"name": SIGHT["name"]}, "reqt": {"phone": phone}}}
        return goal, ([], [("Inform", "Attraction", "Phone", phone)])

    assert judge(*with_phone(SIGHT["phone"]))["success"]
    another = with_phone(TOWN["attraction"][4]["phone"])
    assert (judge(*another)["success"], judge(*another)["inform_f1"]) == (False, 0)
    assert judge(*another, scoring="convlab2")["success"]


def test_none_is_no_answer():
    talk = Talk({"hotel": {"info": {"name": HOTEL["name"]}, "reqt": ["address"]}}).say("Hotel-Inform-Addr-2")
    assert talk.system == {"Addr": "none"}
    assert talk.asks == {"Addr"}


def test_a_booking_needs_its_details_and_a_reference():
    talk = Talk(HOTEL_BOOKING).say("Booking-Book-Ref-1")
    assert not talk.terminated
    assert talk.env.metrics()["match"] == 0
    assert not talk.say("Booking-Book-none-none").terminated
    assert talk.say("Booking-Book-Ref-1").info == {"success": True, "complete": True}


def test_a_user_who_quits_is_no_success():
    talk = Talk(HOTEL_BOOKING).say("Hotel-Inform-Name-1").say("Booking-Book-Ref-1", "Booking-NoBook-none-none")
    assert talk.terminated
    assert not talk.info["success"]
    assert talk.env.metrics("convlab2")["success"]


def test_booking_details_come_from_the_belief_and_the_reward_is_paid_once():
    talk = Talk(HOTEL_BOOKING).say("Hotel-Inform-Name-1")
    talk.say(*(f"Booking-Book-{slot}-1" for slot in ("Ref", "Day", "People", "Stay")))
    assert talk.system == {"Day": "monday", "People": "2", "Stay": "3", "Ref": "00000003"}
    assert talk.rewards == [-1, 39]


def test_a_shared_value_is_said_outright():
    goal = {domain: {"info": {"area": "centre"}, "reqt": ["phone"]} for domain in ("hotel", "restaurant")}
    for seed in range(20):
        turns = Talk(goal, seed).finish().env.transcript()["turns"]
        assert {act[3] for turn in turns for act in turn["user_acts"] if act[2] == "Area"} == {"centre"}


def test_the_day_of_a_train_is_a_constraint():
    talks = [Talk({"train": {"info": JOURNEY, "reqt": ["trainID"]}}, seed) for seed in range(20)]
    day_comes_last = [talk for talk in talks if "Day" not in talk.informs]
    assert day_comes_last
    for talk in day_comes_last:
        assert talk.say("Train-Inform-Id-1").informs["Day"] == "friday"
        assert talk.finish().info["success"]


def test_a_question_that_the_user_cannot_answer_does_not_end_the_dialog():
    talk = Talk(CENTRAL_SIGHT).say("Attraction-Request-Price-?")
    assert talk.asks == {"Phone"}
    assert not talk.terminated


def test_a_choice_does_not_void_an_answer():
    talk = Talk(CENTRAL_SIGHT).say("Attraction-Inform-Choice-1", "Attraction-Inform-Phone-1")
    assert int(talk.system["Choice"]) > 1
    assert talk.info["success"]


def test_the_latest_booking_counts_and_keeps_its_domain():
    goal = {"hotel": {"info": {"name": HOTEL["name"]}, "book": STAY, "booked": "yes"}}
    details = [("Inform", "Hotel", slot.title(), value) for slot, value in STAY.items()]
    wrong, right = ([("Book", "Booking", "Ref", f"{row:08}")] for row in (0, 3))
    aside = [("Inform", "Attraction", "Name", SIGHT["name"])]
    assert judge(goal, (details, wrong), (details, aside + right))["success"]
    assert not judge(goal, (details, right), (details, wrong))["success"]
    assert not judge(goal, (details, wrong), (details, right), scoring="convlab2")["success"]


def test_a_corpus_dialog_gives_the_same_observations_as_the_simulator():
    goal = {"hotel": {**HOTEL_BOOKING["hotel"], "fail_book": {"stay": "4"}}, **CENTRAL_SIGHT}
    talk, expert, seen = Talk(goal), backchannel.load_agent("expert"), []
    while not talk.terminated:
        seen.append(talk.observation)
        talk.act(expert.act(talk.observation))
    turns = [(turn["user_acts"], turn["system_acts"]) for turn in talk.env.transcript()["turns"]]
    np.testing.assert_array_equal(vectorise(load_world("town"), [CorpusDialog("x", goal, turns)]).observations, seen)
    assert any(observation[backchannel.FEATURES.index("unavailable")] for observation in seen)


def test_not_mentioned_fills_no_slot_and_a_booking_shows():
    user = [("Inform", "Hotel", "Area", "not mentioned"), ("Inform", "Hotel", "Stars", "4")]
    turns = [(user, [("Book", "Booking", "Ref", "X1")]), ([], [("bye", "general", "none", "none")])]
    last = vectorise(load_world("town"), [CorpusDialog("x", {}, turns)]).observations[-1]
    bits = {backchannel.FEATURES[index] for index in np.flatnonzero(last)}
    assert {"booked", "stated:Hotel-Stars"} <= bits
    assert "stated:Hotel-Area" not in bits


@pytest.mark.parametrize(("after", "bucket"), [("05:00", "11-40"), ("13:00", "6-10"), ("18:00", "3-5")])
def test_trains_are_counted_in_coarser_buckets(after, bucket):
    talk = Talk({"train": {"info": JOURNEY | {"leaveAt": after}, "reqt": ["price"]}}).say()
    assert f"trains:{bucket}" in talk.bits


def test_a_train_that_arrives_after_midnight_is_not_early():
    overnight = [row for row, train in enumerate(TOWN["train"]) if train["arriveBy"] < train["leaveAt"]]
    assert overnight
    assert load_world("town").query("train", {"arriveBy": "05:00"}) == []
    assert set(overnight) <= set(load_world("town").query("train", {"arriveBy": "27:00"}))


def test_booking_rates_are_shares_within_the_domain():
    env = Talk(HOTEL_PHONE).env
    goals = [env.goal() for _ in range(3000) if env.reset()]
    assert np.mean(["book" in goal["restaurant"] for goal in goals if "restaurant" in goal]) == pytest.approx(
        0.555, abs=0.04
    )


def test_a_first_attempt_never_resolves_to_a_real_entity():
    fragment = RESTAURANT["name"].removeprefix("the ")
    goal = {
        "restaurant": {
            "info": {"name": TOWN["restaurant"][9]["name"]},
            "fail_info": {"name": fragment},
            "reqt": ["phone"],
        }
    }
    talk = Talk(goal)
    assert "matches:0" in talk.bits
    assert talk.finish().info["success"]
    goal["restaurant"]["fail_info"] = {"name": f" {RESTAURANT['name'].upper()}"}
    with pytest.raises(backchannel.InputError, match="fail_info"):
        Talk(goal)


def test_informing_everything_once_and_falling_silent_fails():
    talk = Talk({"train": {"info": JOURNEY, "reqt": ["trainID"]}}).say("Train-Inform-Id-1").finish("silent")
    assert talk.env.metrics("gdpl")["success"]
    assert not talk.info["success"]


def test_dont_care_is_a_wildcard():
    talk = Talk(CENTRAL_SIGHT).say("Attraction-Request-Type-?")
    assert talk.informs == {"Type": "dontcare"}
    assert "matches:5+" in talk.bits


def test_unknown_is_the_right_answer_where_the_database_has_none():
    sight = next(row for row in TOWN["attraction"] if row["entrance fee"] == "?")
    talk = Talk({"attraction": {"info": {"name": sight["name"]}, "reqt": ["entrance fee"]}}).say(
        "Attraction-Inform-Fee-1"
    )
    assert talk.system == {"Fee": "unknown"}
    assert talk.info["success"]
