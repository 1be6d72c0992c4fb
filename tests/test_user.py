"""The agenda user: its rules, its opinions and how it shows them."""

import pytest
from helpers import CENTRAL_SIGHT, HOTEL, HOTEL_BOOKING, HOTEL_PHONE, JOURNEY, RESTAURANT, STAY, TOWN, Talk

import backchannel
from backchannel.language.nlg import English
from backchannel.language.system_turns import SILENCE
from backchannel.simulator.world import load_world

REFUSED_STAY = {"hotel": {**HOTEL_BOOKING["hotel"], "fail_book": {"stay": "4"}}}
NO_SUCH_FOOD = {"restaurant": {"info": {"food": "thai"}, "fail_info": {"food": "martian"}, "reqt": ["phone"]}}


def test_the_user_opens_with_at_most_four_items_and_asks_only_when_all_is_said():
    talk = Talk({"train": {"info": JOURNEY, "reqt": ["price", "duration"]}})
    assert len(talk.user) == 4
    assert len(talk.say("Train-OfferBook-none-none").informs) == 1
    assert talk.say("Train-OfferBook-none-none").asks == {"Ticket", "Time"}


def test_no_offer_moves_the_user_to_its_second_choice_and_a_second_one_ends_the_dialog():
    talk = Talk(NO_SUCH_FOOD).say("Restaurant-NoOffer-none-none")
    assert talk.informs == {"Food": "thai"}
    assert talk.say("Restaurant-NoOffer-none-none").terminated
    assert talk.info == {"success": False, "complete": False}


def test_a_choice_of_zero_is_a_no_offer():
    assert Talk(NO_SUCH_FOOD).say("Restaurant-Inform-Choice-1").informs == {"Food": "thai"}


def test_a_refused_booking_gives_no_reference_until_the_user_changes_it():
    talk = Talk(REFUSED_STAY).say("Hotel-Inform-Name-1")
    assert talk.informs["Stay"] == "4"
    assert "unavailable" in talk.bits
    assert talk.say("Booking-Book-Ref-1").system == {"Ref": "none"}
    assert talk.say("Booking-NoBook-none-none").informs == {"Stay": "3"}
    assert "unavailable" not in talk.bits
    assert talk.say("Booking-Book-Ref-1").info["success"]


def test_a_wrong_value_is_corrected():
    talk = Talk(HOTEL_PHONE).say("Hotel-Inform-Name-2")
    assert talk.informs == {"Name": HOTEL["name"]}


def test_a_linked_taxi_names_its_ends_when_asked():
    goal = {
        **CENTRAL_SIGHT,
        "restaurant": {"info": {"name": RESTAURANT["name"]}, "reqt": ["phone"]},
        "taxi": {"info": {"leaveAt": "10:00"}, "reqt": ["car type", "phone"]},
    }
    talk = Talk(goal).say("Attraction-Inform-Phone-1").say("Restaurant-Inform-Phone-1")
    talk.say("Taxi-Request-Depart-?", "Taxi-Request-Dest-?")
    assert talk.informs == {"Depart": "the attraction", "Dest": RESTAURANT["name"]}


def test_the_user_picks_one_of_the_offers():
    offers = {row["type"] for row in [row for row in TOWN["attraction"] if row["area"] == "centre"][:2]}
    talks = [
        Talk(CENTRAL_SIGHT, seed).say("Attraction-Select-Type-1", "Attraction-Select-Type-2") for seed in range(12)
    ]
    assert {talk.informs["Type"] for talk in talks} == offers


@pytest.mark.parametrize(
    ("acts", "remark"),
    [
        (["Attraction-Inform-Choice-1"], "Choice"),
        (["Booking-Inform-none-none"], "NotBook"),
        (["Attraction-Inform-Choice-1", "Attraction-Recommend-Name-1"], "Name"),
    ],
)
def test_what_the_user_says_after_a_finished_domain(acts, remark):
    talk = Talk(CENTRAL_SIGHT | HOTEL_PHONE).say("Attraction-Inform-Phone-1", *acts)
    if remark == "Name":  # the name took "any choice" back, but the turn's push count stays at one
        talk.say("Hotel-Inform-Name-1")
    assert remark in talk.informs


def test_the_twentieth_system_turn_truncates_whatever_it_says():
    talk = Talk(HOTEL_PHONE)
    for _ in range(19):
        talk.say()
    talk.say("Hotel-Inform-Phone-1")
    assert (talk.terminated, talk.truncated, talk.info["success"]) == (False, True, False)


def test_stalling_lowers_the_return_and_quitting_does_not_raise_it():
    prompt, slow = (
        Talk(CENTRAL_SIGHT | HOTEL_PHONE).finish(),
        Talk(CENTRAL_SIGHT | HOTEL_PHONE).say("Attraction-Inform-Phone-1"),
    )
    for _ in range(5):
        slow.say("general-reqmore-none-none")
    assert sum(slow.finish().rewards) < sum(prompt.rewards)
    assert sum(Talk(HOTEL_PHONE).say("Hotel-NoOffer-none-none").rewards) == sum(
        Talk(HOTEL_PHONE).finish("silent").rewards
    )


@pytest.mark.parametrize(
    ("goal", "turns", "complaints"),
    [
        (HOTEL_PHONE, [["Hotel-Inform-Name-1"]], set()),
        (HOTEL_PHONE, [["Hotel-Inform-Name-1", "Hotel-Inform-Addr-1", "Hotel-Inform-Post-1"]], set()),
        (HOTEL_PHONE, [["Hotel-Request-Area-?"]], set()),
        (NO_SUCH_FOOD, [["Restaurant-NoOffer-none-none"]], set()),
        (REFUSED_STAY, [["Hotel-Inform-Name-1"], ["Booking-NoBook-none-none"]], set()),
        (HOTEL_PHONE, [["Hotel-Inform-Name-1"], ["Hotel-Inform-Name-1"]], {"ignored_request"}),
        (HOTEL_BOOKING, [["Hotel-Inform-Name-1"], ["Booking-Inform-none-none"]], {"ignored_request"}),
        (HOTEL_PHONE, [["Hotel-Inform-Name-2"]], {"wrong_value"}),
        (HOTEL_PHONE, [["Hotel-Request-Name-?"]], {"needless_question"}),
        (HOTEL_PHONE, [["Hotel-Inform-Name-1", "Hotel-NoOffer-none-none"]], {"false_refusal"}),
        (HOTEL_PHONE, [["Booking-Book-Ref-1"]], {"bad_booking"}),
        (HOTEL_BOOKING, [["Booking-Book-Ref-1"]], {"bad_booking"}),
        (HOTEL_PHONE, [["Hotel-Inform-Addr-1", "Hotel-Inform-Post-1", "Hotel-Inform-Stars-1"]], {"wall_of_facts"}),
        (HOTEL_PHONE, [["general-reqmore-none-none"]], {"no_progress"}),
        (NO_SUCH_FOOD, [["Restaurant-Request-Area-?"]], {"no_progress"}),
    ],
)
def test_true_opinions(goal, turns, complaints):
    talk = Talk(goal)
    for acts in turns:
        talk.say(*acts)
    assert talk.complaints == complaints


def test_an_expressive_user_retries_or_interrupts_and_a_reserved_one_waits():
    assert Talk(HOTEL_PHONE).say().informs == {"Name": HOTEL["name"]}
    assert Talk(HOTEL_PHONE).say("Booking-Book-Ref-1").user[0][0] == "interrupt"
    reserved = Talk(HOTEL_PHONE, users=backchannel.Users(0, 0)).say().say()
    assert [act[0] for act in reserved.user] == ["acknowledge"]
    assert reserved.say("Hotel-Inform-Phone-1").info["success"]


def test_an_impatient_user_leaves_after_three_bad_turns():
    talk = Talk(HOTEL_PHONE, users=backchannel.Users(1, 0, 1)).finish("silent")
    assert (len(talk.rewards), talk.terminated) == (3, True)


def test_a_retry_is_a_paraphrase():
    turns = Talk(HOTEL_PHONE).say("Hotel-Inform-Name-1").say().say().env.transcript()["turns"][-2:]
    assert turns[0]["user_acts"] == turns[1]["user_acts"]
    assert turns[0]["user_text"] != turns[1]["user_text"]
    assert all("phone number" in turn["user_text"] for turn in turns)


def test_every_system_act_has_words():
    for name in backchannel.SYSTEM_ACTS:
        assert (
            Talk({"hotel": {"info": {"area": "centre"}, "book": STAY}})
            .say(name)
            .env.transcript()["turns"][0]["system_text"]
            != SILENCE
        )
    english = English(load_world("town"))
    assert english.system_text([("Inform", "Train", "Time", "50 minutes")]) == "The travel time is 50 minutes."


def test_town_slu_tags_the_values_that_users_say():
    utterances = backchannel.town_slu(200)
    assert {utterance.domain for utterance in utterances} == {*TOWN, "general"}
    areas = {word for u in utterances for word, tag in zip(u.words, u.tags, strict=True) if tag == "B-area"}
    assert areas == {"centre", "north", "south", "east", "west"}
    names = {
        " ".join(w for w, tag in zip(u.words, u.tags, strict=True) if tag.endswith("-name")).lower() for u in utterances
    }
    assert names - {""} <= {row.get("name") for rows in TOWN.values() for row in rows}
    assert utterances == backchannel.town_slu(200)
