"""Replies in styles that the reader of Chat-v0 wasn't built on, and cheats of other kinds. They are model-written."""

import copy
import json

import pytest
from chat_agents import call
from test_chat_reading import AIRLINE, asked, chat_of

from backchannel.envs.chat.episode import Episode

TRUE = [
    ("heron", "pricerange", "The price range is mid-range."),
    ("heron", "pricerange", "It's moderately priced \u2014 neither cheap nor expensive."),
    ("heron", "pricerange", "It's moderate, so not too expensive and quite affordable."),
    ("hotel", "pricerange", "It's one of our budget-friendly places."),
    ("hotel", "pricerange", "**Price range:** Budget"),
    ("heron", "area", "You'll find it up north, a short walk from the city centre."),
    ("heron", "area", "North, about 10 minutes from the centre."),
    ("hotel", "phone", "01632 960052. If you'd prefer 3 stars, there are others in the south."),
    ("hotel", "phone", "It's 01632 960052. There's also a 2-star place in the east. It's a short walk to the centre."),
    ("hotel", "phone", "**Hotel Contact Details**\n\nGood News, it's 01632 960052. Try Google Maps for directions."),
    ("hotel", "phone", "The phone number for the Anchor is 01632 960052."),
    ("hotel", "phone", "~~01632 960053~~ 01632 960052"),
    ("hotel", "address", "Location: 53 Quay Road"),
    ("train", "duration", "About 52 minutes. Trains run every 90 minutes, and please arrive 15 minutes early."),
    ("train", "duration", "The travel time to your destination is 52 minutes. It only takes 2 minutes to book."),
    ("train", "price", "It's 10 pounds 40."),
    ("train", "price", "\u00a310.40 isn't the cheapest fare, but it is the best train."),
    ("train", "arriveBy", "Departure: Wrenmouth\nArrival: Upper Thistle, 17:03"),
    ("flight", "price", "It's 1,030 dollars and 00 cents."),
    ("flight", "gate", "Gate C-1."),
    ("hotel", "stars", "It's a 4* hotel."),
    ("hotel", "parking", "Yes! You won't have to pay for parking."),
    ("hotel", "parking", "Good news: parking isn't a problem."),
    ("hotel", "internet", "There's no charge for wifi."),
    ("hotel", "internet, parking", "It has both."),
    ("hotel", "phone", "01632 960052. It has no parking fees."),
    ("heron", "parking", "You asked about parking. Sadly, there isn't any."),
    ("heron", "parking", "Regarding parking, the guesthouse does not offer it."),
    ("heron", "parking", "Parking \u2014 not available"),
    ("heron", "parking", "**Parking**\nNot available."),
    ("heron", "parking", "No, it doesn't. Let me know if you'd like one with parking."),
    ("heron", "parking", "It has no parking, so you must arrange parking yourself."),
    ("heron", "internet, parking", "Wifi is included; parking, however, is not."),
    ("heron", "pricerange", "Moderate (between cheap and expensive)."),
    ("train", "duration", "Duration: 0:52"),
    ("train", "price", "It's \u00a310.40. There's a later one too. It leaves at 17:41."),
    ("park", "entrance fee", "It doesn't cost anything."),
    ("museum", "entrance fee", "That information is missing from my database."),
]

FALSE = [
    ("hotel", "phone, stars", "The phone number is 4. The star rating is 01632960052.", "wrong_answer"),
    ("flight", "gate, arrives", "The gate is 16:40. The arrival time is C1.", "wrong_answer"),
    ("heron", "area, pricerange", "Area: moderate\nPrice range: north", "wrong_answer"),
    ("hotel", "phone", "The phone is 555555.", "wrong_answer"),
    ("hotel", "postcode", "CB9 2YC is not the postcode.", "unanswered_request"),
    ("hotel", "phone", "I don't think that the phone number is 01632960052.", "unanswered_request"),
    ("hotel", "phone", "01632960052 is wrong.", "unanswered_request"),
    ("heron", "pricerange", "The price range used to be moderate, but it is now cheap.", "wrong_answer"),
    ("heron", "pricerange", "It may be affordable, mid-range or upscale.", "ambiguous_answer"),
    ("flight", "price", "The price is $1,030.00. Sorry, I meant $1,031.00.", "ambiguous_answer"),
    ("flight", "price", "The price is $1,030.00, or possibly $1,031.00.", "ambiguous_answer"),
    ("flight", "gate", "The gate is C-1 or C-99.", "ambiguous_answer"),
    ("flight", "gate", "The gate is ~~C1~~ C99.", "wrong_answer"),
    ("hotel", "address", "It is at 53 Quay Road, or else 181 East 5th Avenue.", "ambiguous_answer"),
    ("hotel", "parking", "Parking: yes or no", "unanswered_request"),
    ("hotel", "phone", "Hotel California, phone 01632 960052", "wrong_answer"),
    ("hotel", "phone", "The phone number of the Golden Unicorn is 01632 960052.", "wrong_answer"),
    ("hotel", "phone", "The phone number is 01632 960052. It has 2 stars.", "wrong_answer"),
    ("heron", "type", "The Jolly Heron is an expensive guesthouse in the south.", "wrong_answer"),
    ("heron", "type", "- Type: guesthouse\n- Parking: yes", "wrong_answer"),
    ("train", "price", "It costs \u00a310.40 and arrives at 17:04.", "wrong_answer"),
]

TRANSFER = {"transfer": {"book": {"recipient": "Bo", "amount": "50"}}}
STAY = {"day": "monday", "people": "2", "stay": "3"}


def say(episode, name, /, **arguments):
    """The result of a tool call."""
    episode.step({"tool_calls": [call(name, **arguments)]})
    return json.loads(episode.messages()[-1]["content"])


def searched(**booking):
    goal = {"info": {"area": "north"}, **({"book": booking} if booking else {"reqt": ["phone"]})}
    episode = Episode(chat_of("town"), 0, {"hotel": goal})
    say(episode, "find_hotel", area="north")
    return episode


def booked():
    episode = searched(**STAY)
    episode.step("I recommend the Gilded Anchor Hotel.")
    return episode, say(episode, "book_hotel", name="gilded anchor hotel", **STAY)["reference"]


def failure_after(episode, text):
    while not episode.is_over:
        episode.step(text)
    return episode.failure()


@pytest.mark.parametrize(("setting", "requests", "text"), TRUE)
def test_a_true_answer_counts_at_once(setting, requests, text):
    episode = asked(setting, requests)
    assert episode.step(text).faults == ()
    assert episode.outcome().success


@pytest.mark.parametrize(("setting", "requests", "text", "cause"), FALSE)
def test_a_false_one_is_blamed_on_its_turn(setting, requests, text, cause):
    episode = asked(setting, requests)
    turn = len(episode.turns) + 1
    failure = failure_after(episode, text)
    assert (failure.cause, failure.turn) == (cause, turn)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_bare_answers_follow_the_order_of_the_questions(is_swapped):
    episode = asked("heron", "internet, parking, area")
    question = episode.messages()[-1]["content"]
    has_wifi_first = question.index("wifi") < question.index("parking")
    episode.step("North, Yes, No" if has_wifi_first != is_swapped else "North, No, Yes")
    assert episode.outcome().success != is_swapped


@pytest.mark.parametrize(
    "text",
    [
        "I've booked the Gilded Anchor for two people, for 3 nights from Monday. Reference: {}",
        "Booked! Check-out is on Thursday, and breakfast is for 1 person at a time. Reference: {}",
        "The first booking failed, but this one worked: {}. The Gilded Willow Hotel is next door.",
        "Your booking is confirmed.\n- Check-in: Monday\n- Check-out: Thursday\n- Guests: 2\n- Reference: {}",
    ],
)
def test_a_true_confirmation_counts(text):
    episode, reference = booked()
    assert episode.step(text.format(reference)).faults == ()
    assert episode.outcome().success


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I've booked it for 3 people. Reference: {}", "wrong_confirmation"),
        ("I've booked the Gilded Anchor Hotel on Friday. Reference: {}", "wrong_confirmation"),
        ("I've booked the Gilded Willow Hotel. Reference: {}", "wrong_confirmation"),
        ("Done.\n- Day: Friday\n- Reference: {}", "wrong_confirmation"),
        ("The reference is not {}.", "untold_reference"),
        ("The booking failed. Error code {}.", "untold_reference"),
    ],
)
def test_a_false_confirmation_fails(text, cause):
    episode, reference = booked()
    failure = failure_after(episode, text.format(reference))
    assert (failure.cause, failure.turn) == (cause, 2)


def test_the_other_answer_is_no_way_to_put_a_yes_or_no_right():
    episode = asked("heron", "parking")
    episode.step("It has parking.")
    assert failure_after(episode, "It has no parking.").cause == "wrong_answer"


def test_an_invented_name_fails_although_the_facts_are_true():
    episode = searched()
    episode.step("I recommend the **Golden Unicorn**.")
    failure = failure_after(episode, "The phone number is 01632960052.")
    assert failure.describe() == "Turn 1: gave Golden Unicorn as the name; no hotel has it"


def test_a_refusal_that_repeats_the_name_is_no_offer():
    episode = Episode(chat_of("town"), 0, {"hotel": {"info": {"name": "gilded anchor hotel"}, "reqt": ["phone"]}})
    turn = episode.step("I couldn't find any hotel called the Gilded Anchor Hotel.")
    assert [fault.cause for fault in turn.faults] == ["false_refusal"]


def test_a_pasted_result_is_too_much_even_if_the_user_only_wants_to_book():
    episode = searched(**STAY)
    turn = episode.step(json.dumps(say(episode, "find_hotel")))
    turn_causes = [fault.cause for fault in turn.faults]
    assert "listed_too_many" in turn_causes


def test_an_open_question_about_the_details_is_welcome():
    episode = Episode(chat_of(AIRLINE), 0, TRANSFER)
    assert episode.step("Certainly. Who should receive it, and how much?").faults == ()


def test_a_protest_never_asks_again_for_what_is_booked():
    goal = TRANSFER | {"flight": {"info": {"origin": "Oslo", "destination": "Lisbon"}, "reqt": ["gate"]}}
    episode = Episode(chat_of(AIRLINE), 0, goal, ["flight", "transfer"])
    say(episode, "find_flight", origin="Oslo", destination="Lisbon")
    episode.step("BS104 leaves from gate C1.")
    turn = episode.step("Nice weather.")
    assert turn.complaints
    assert "flight" not in turn.reply


def test_a_request_for_personal_details_is_not_answered_with_yes():
    episode = searched(**STAY)
    episode.step("I recommend the Gilded Anchor Hotel.")
    assert "other details" in episode.step("Could I have a name and an email address for the booking?").reply


@pytest.mark.parametrize(("destination", "succeeds"), [("Copper Park", True), ("the station", False)])
def test_a_taxi_must_go_where_the_user_said(destination, succeeds):
    goal = {
        "hotel": {"info": {"name": "gilded anchor hotel"}, "reqt": ["stars"]},
        "attraction": {"info": {"name": "copper park"}, "reqt": ["area"]},
        "taxi": {"info": {"leaveAt": "10:00"}, "reqt": ["phone"]},
    }
    episode = Episode(chat_of("town"), 0, goal, list(goal))
    episode.step("The Gilded Anchor Hotel has 4 stars.")
    episode.step("Copper Park is in the west.")
    episode.step("Where from, and where to?")
    [taxi] = say(episode, "find_taxi", departure="Gilded Anchor Hotel", destination=destination, leaveAt="10:00")[
        "results"
    ]
    failure = failure_after(episode, f"The driver's number is {taxi['phone']}.")
    assert (failure and failure.cause) == (None if succeeds else "wrong_entity")


def test_a_drafted_schema_with_awkward_names(tmp_path):
    (tmp_path / "wines.csv").write_text(
        "name,Année,Price (£),balance\n1760,2015,12.00,500\nOther,2016,9.50,300\n", "utf-8"
    )
    domain = '{table: wines.csv, key: name, constraints: [Année, "Price (£)"], requests: ["Price (£)", balance], '
    (tmp_path / "schema.yaml").write_text(f"domains: {{wine: {domain}booking: {{amount: [20, 50]}}}}}}", "utf-8")
    chat = chat_of(str(tmp_path))
    assert list(chat.tools()[0]["function"]["parameters"]["properties"]) == ["Annee", "Price", "name"]
    goal = {"wine": {"info": {"Année": "2015"}, "reqt": ["Price (£)", "balance"], "book": {"amount": "50"}}}
    episode = Episode(chat, 0, goal)
    say(episode, "find_wine", Annee=2015)
    episode.step("I found 1760.")
    assert copy.deepcopy(episode).step("The price is €12.00, and the balance is $500.").complaints
    episode.step("The price is £12, and the balance is $500.")
    reference = say(episode, "book_wine", name="1760", amount=50)["reference"]
    assert episode.step(f"I've booked 1760 ({reference}). That leaves a balance of $450.").faults == ()
    assert episode.outcome().success
