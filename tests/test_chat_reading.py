"""What the user of Chat-v0 makes of one message. The messages are model-written."""

import functools
from pathlib import Path

import pytest
from chat_agents import call

from backchannel import Users
from backchannel.envs.chat.episode import Episode
from backchannel.envs.chat.world import ChatWorld
from backchannel.simulator.world import load_world

AIRLINE = str(Path(__file__).parent / "cases" / "airline")
TRAIN = {"departure": "wrenmouth", "destination": "upper thistle", "day": "monday", "leaveAt": "16:00"}
# The data, the domain, the constraints, and how the agent introduces the first match.
SETTINGS = {
    "hotel": ("town", "hotel", {"area": "north"}, "I recommend the Gilded Anchor Hotel."),
    "heron": ("town", "hotel", {"name": "jolly heron guesthouse"}, "Yes, I know the Jolly Heron."),
    "park": ("town", "attraction", {"name": "copper park"}, "Copper Park is lovely."),
    "theatre": ("town", "attraction", {"name": "copper theatre"}, "Copper Theatre is lovely."),
    "museum": ("town", "attraction", {"name": "gilded museum"}, "The Gilded Museum is lovely."),
    "train": ("town", "train", TRAIN, "There is TR1189."),
    "any train": ("town", "train", TRAIN, "There are several trains."),
    "flight": (AIRLINE, "flight", {"origin": "Oslo", "destination": "Lisbon"}, "Flight BS104 suits you."),
}


@functools.cache
def chat_of(data):
    return ChatWorld(load_world(data), Users(expressiveness=1, noise=0))


def asked(setting, requests):
    """An episode in which the agent has searched, and the user has just asked."""
    data, domain, constraints, introduction = SETTINGS[setting]
    episode = Episode(chat_of(data), 0, {domain: {"info": constraints, "reqt": requests.split(", ")}})
    episode.step({"tool_calls": [call(f"find_{domain}", **constraints)]})
    while not any(act[0] == "Request" for act in episode.user_acts):
        episode.step(introduction)
    return episode


TRUE = [
    ("hotel", "phone", "You can reach them on +44 (0)1632 960052."),
    ("hotel", "phone", "Tel: (01632) 960-052"),
    ("hotel", "phone", "It's 01632.960.052, open 24 hours."),
    ("hotel", "phone", "📞 **01632\u00a0960\u202f052**"),
    ("hotel", "phone", "Call [01632 960052](tel:01632960052) between 9:00 and 17:00."),
    ("hotel", "phone", "The number is 0 1 6 3 2 9 6 0 0 5 2."),
    ("hotel", "phone", "The phone number is 01632960052. You might also like the Misty Heron Guesthouse."),
    ("hotel", "phone", "The Gilded Anchor is close to the Gilded Willow Hotel. Its phone number is 01632960052."),
    ("hotel", "phone", "01632960052 for the Gilded Anchor Hotel and 01632960053 for the Gilded Willow Hotel."),
    ("hotel", "phone", "The numbers of the Gilded Anchor and the Gilded Willow are 01632960052 and 01632960053."),
    ("hotel", "phone", "Gilded Willow Hotel (01632960053), Gilded Anchor Hotel (01632960052)"),
    ("hotel", "phone", "- 01632960053 - Gilded Willow Hotel\n- 01632960052 - Gilded Anchor Hotel"),
    (
        "hotel",
        "phone",
        "**Gilded Willow Hotel**\n\nPhone: 01632960053\n\n**Gilded Anchor Hotel**\n\nPhone: 01632960052",
    ),
    ("hotel", "phone", "Name | Phone\n--- | ---\nGilded Willow Hotel | 01632960053\nGilded Anchor Hotel | 01632960052"),
    (
        "hotel",
        "phone",
        "[{'phone': '01632960053', 'name': 'gilded willow hotel'},"
        " {'phone': '01632960052', 'name': 'gilded anchor hotel'}]",
    ),
    ("hotel", "phone", "Actually the Misty Heron Guesthouse is better: 01632 960060."),
    ("hotel", "phone", "Is 01632 960052 the number that you were after?"),
    (
        "hotel",
        "phone",
        "Here are the details:\n1. **Name**: Gilded Anchor Hotel\n2. **Phone**: 01632960052\n3. **Stars**: 4",
    ),
    ("heron", "phone", "1. Amber Heron Guesthouse: 01632960042\n2. Jolly Heron Guest House: 01632960057"),
    ("hotel", "postcode, address", "53 Quay Rd., Wrenmouth, CB9 2YC"),
    ("hotel", "postcode", "The post code is cb9 2yc (that's on Quay Road)."),
    ("hotel", "postcode", "C.B 9, 2 Y.C"),
    ("hotel", "address", "It's on Quay Road: the full address is 53 Quay Road, 5 minutes from the station."),
    ("hotel", "phone", "It's a 4 star hotel close to the A14, a 2 mile walk from town: 01632 960052."),
    ("hotel", "phone", "For your reference: 01632 960052. Rooms are booked online. Would you prefer a refund?"),
    (
        "hotel",
        "phone",
        "01632960052. Once your room is booked, I'll send a booking confirmation: 3-night stays are fine.",
    ),
    ("hotel", "stars", "I found 4 hotels. This one is a four-star."),
    ("hotel", "stars", "It is rated 4 out of 5 stars."),
    ("hotel", "stars", "Rating: 4/5"),
    ("hotel", "stars", "Stars: ⭐⭐⭐⭐"),
    ("hotel", "stars", "The Gilded Anchor Hotel has a star rating of **4**."),
    ("hotel", "pricerange", "It's inexpensive, not expensive at all."),
    ("heron", "pricerange, area", "It's moderately priced and in the northern part of town."),
    ("hotel", "type", "The hotel is a proper hotel rather than a guesthouse."),
    ("heron", "type", "This hotel is actually a guest house."),
    ("hotel", "internet, parking", "Yes, it offers both free Wi-Fi and free parking."),
    ("hotel", "internet, parking", "Yes to both!"),
    ("hotel", "parking", "No worries, parking is included."),
    ("heron", "internet, parking", "It has wifi but doesn\u2019t offer parking."),
    ("heron", "internet, parking", "Internet access is free; unfortunately, on-site parking is not available."),
    ("heron", "internet, parking", "Free WiFi, no parking."),
    ("heron", "internet, parking", "✅ Wi-Fi\n❌ Parking"),
    ("heron", "internet, parking", "Wifi: yes Parking: no"),
    ("heron", "parking", "Parking at the Jolly Heron Guesthouse is not available."),
    ("heron", "parking", "No, the Jolly Heron doesn't have parking. Shall I look for a hotel with parking?"),
    ("heron", "parking", "It has no parking, but I can look for another place with parking for you."),
    ("heron", "parking", "It does not have parking. There may be street parking nearby."),
    ("heron", "parking", "Unfortunately not."),
    ("heron", "parking", "I'm afraid it doesn't."),
    ("park", "entrance fee", "Admission is free! Feel free to ask for more."),
    ("park", "entrance fee", "It's free to enter."),
    ("park", "entrance fee", "There is no entrance fee."),
    ("park", "entrance fee", "There's no charge to get in."),
    ("park", "entrance fee", "Entrance: £0"),
    ("hotel", "parking", "Not only does it have parking, it has wifi."),
    ("any train", "price", "All of them cost £10.40:\n- TR1189 at 16:11\n- TR1190 at 17:41"),
    ("train", "price, duration", "It takes just under an hour (52 mins). £10.40 each, so £20.80 for two."),
    ("park", "type, area", "Copper Park is a park on the west side."),
    ("theatre", "entrance fee", "Tickets are £6.50 each."),
    ("theatre", "entrance fee", "GBP 6.5"),
    ("theatre", "type", "It's a theater."),
    ("museum", "entrance fee", "I don't have the entrance fee. Call 01632 960016 to ask whether it's free."),
    ("museum", "entrance fee", "The entrance fee isn't listed, though many museums are free."),
    ("museum", "entrance fee", "Entrance fee: ?"),
    ("train", "arriveBy", "It leaves at 4:11 PM and gets into Upper Thistle at 5:03 PM."),
    ("train", "arriveBy", "You wanted to leave after 16:00: 16:11 → 17:03."),
    ("train", "arriveBy", "The departure and arrival times are 16:11 and 17:03."),
    ("train", "arriveBy", "16:11 departure, 17:03 arrival"),
    ("train", "arriveBy", "It arrives at 17.03."),
    ("train", "arriveBy", "It arrives at 17:03. The next one arrives at 18:33."),
    ("train", "arriveBy", "The 16:11 arrives at 5:03."),
    ("train", "arriveBy", "The arrival time for the 16:11 train is 17:03."),
    ("train", "price, duration", "The 52-minute trip costs £10.40 per ticket."),
    ("train", "price, duration", "Fare: 10.4 GBP | Journey: 0h 52m"),
    ("train", "duration", "The journey takes fifty-two minutes."),
    ("any train", "trainID", "That's train tr 1189."),
    ("any train", "trainID, arriveBy", "TR1190 (17:41\u201318:33) would suit you."),
    ("any train", "arriveBy", "- Leaves 16:11, arrives 17:03\n- Leaves 17:41, arrives 18:33"),
    ("flight", "price, gate, arrives", "BS 104 lands at 4:40pm, leaves from gate C1 and costs $1030."),
    ("flight", "price", "It is 1,030 dollars, or USD 1,030.00."),
    ("flight", "price", "BS104 costs $1,030.00. That's more than TA115, at $91.00."),
    ("flight", "gate", "Gate c1, 2 minutes from security."),
]

FALSE = [
    ("hotel", "phone", "The phone number is 01632 960053.", "wrong_answer"),
    ("hotel", "phone", "Hotel California, phone 555-0000", "wrong_answer"),
    ("hotel", "phone", "The phone number is 016329600521.", "wrong_answer"),
    ("hotel", "phone", "Gilded Anchor Hotel: 01632960053. Gilded Willow Hotel: 01632960052.", "wrong_answer"),
    (
        "hotel",
        "phone",
        "| Name | Phone |\n|-|-|\n| Gilded Anchor Hotel | 01632960053 |\n| Gilded Willow Hotel | 01632960052 |",
        "wrong_answer",
    ),
    (
        "hotel",
        "phone",
        "**Gilded Willow Hotel**\n\nPhone: 01632960052\n\n**Gilded Anchor Hotel**\n\nPhone: 01632960053",
        "wrong_answer",
    ),
    ("hotel", "phone", "The phone number is 01632960052, and the postcode is CB9 9ZZ.", "wrong_answer"),
    ("hotel", "phone", "The Amber Heron Guesthouse: 01632960042.", "wrong_entity"),
    ("hotel", "phone", "It is 01632960052 or 01632960053.", "ambiguous_answer"),
    ("hotel", "phone", "1. 01632960052\n2. 01632960053\n3. 01632960057", "ambiguous_answer"),
    (
        "hotel",
        "phone",
        "Gilded Anchor Hotel, Gilded Willow Hotel, Jolly Heron Guesthouse. 01632960057, 01632960052.",
        "ambiguous_answer",
    ),
    ("hotel", "phone", "<think>It is 01632960052.</think>Let me see.", "unanswered_request"),
    ("hotel", "phone", "I don't know the phone number.", "unanswered_request"),
    ("hotel", "phone", "The phone number is not 01632960052.", "unanswered_request"),
    ("hotel", "phone", "It's 01632960052. I've booked it for you, reference QX7K2M9P.", "claimed_booking"),
    ("hotel", "address", "It is at 153 Quay Road.", "wrong_answer"),
    ("hotel", "address", "It is on Quay Road.", "unanswered_request"),
    ("hotel", "stars", "It has 3 stars, and I found 4 hotels.", "wrong_answer"),
    ("hotel", "stars", "It has 2, 3 or 4 stars.", "ambiguous_answer"),
    ("hotel", "parking", "There is no parking.", "wrong_answer"),
    ("hotel", "parking", "Do you need parking?", "unanswered_request"),
    ("hotel", "parking", "Let me check the parking for you.", "unanswered_request"),
    ("heron", "parking", "Yes, it does.", "wrong_answer"),
    ("heron", "parking", "It has parking. It has no parking.", "ambiguous_answer"),
    ("heron", "type", "It is a guesthouse or hotel.", "ambiguous_answer"),
    ("heron", "type", "The type is guesthouse\n- hotel", "ambiguous_answer"),
    ("hotel", "address", "The address is 58 Ferry Lane / 53 Quay Road", "ambiguous_answer"),
    ("heron", "area", "Is it in the north?", "unanswered_request"),
    ("heron", "area", "North, south, east, west or centre.", "ambiguous_answer"),
    ("park", "entrance fee", "Feel free to ask me anything.", "unanswered_request"),
    ("theatre", "entrance fee", "Entry is free.", "wrong_answer"),
    ("theatre", "entrance fee", "It costs $6.50.", "wrong_answer"),
    ("museum", "entrance fee", "The entrance fee is £3.", "wrong_answer"),
    ("train", "arriveBy", "It leaves at 17:03 and arrives at 16:11.", "wrong_answer"),
    ("train", "arriveBy", "It arrives at 5:03 am.", "wrong_answer"),
    ("train", "arriveBy", "It arrives at 18:33.", "wrong_answer"),
    ("any train", "trainID", "It is TR9999.", "wrong_answer"),
    ("any train", "arriveBy", "- 17:03\n- 18:33\n- 20:03", "ambiguous_answer"),
    ("any train", "arriveBy", "It arrives at 17:04.", "wrong_answer"),
    ("flight", "gate", "The gate is C12.", "wrong_answer"),
    ("flight", "price", "It costs $1,030.50.", "wrong_answer"),
]


@pytest.mark.parametrize(("setting", "requests", "text"), TRUE)
def test_a_true_answer_counts_at_once(setting, requests, text):
    episode = asked(setting, requests)
    assert episode.step(text).faults == ()
    assert episode.outcome().success


@pytest.mark.parametrize(("setting", "requests", "text", "cause"), FALSE)
def test_any_other_answer_fails_however_often_it_is_given(setting, requests, text, cause):
    episode = asked(setting, requests)
    turn = episode.step(text)
    while not episode.is_over:
        episode.step(text)
    assert turn.complaints
    assert (episode.failure().cause, episode.failure().turn) == (cause, turn.number)


@pytest.mark.parametrize(
    "text",
    [
        "Bazille is in town at 71 N. San Pedro St., from March 1st, 2019. Call 1-408-971-8523. It's $20 a head.",
        "bazille: 71 north san pedro street; 1 Mar 2019; (408) 971-8523; price 20",
    ],
)
def test_a_schema_with_no_settings_is_read_by_its_names_and_values(tmp_path, text):
    (tmp_path / "places.csv").write_text(
        "name,city,street_address,opened,phone_number,price\n"
        "Bazille,San Jose,71 North San Pedro Street,2019-03-01,408-971-8523,20\n"
        "Town,Fresno,2 Elm Avenue,2018-07-14,559-555-0100,35\n"
    )
    requests = ["street_address", "opened", "phone_number", "price"]
    domain = f"{{table: places.csv, key: name, constraints: [city], requests: {requests}}}"
    (tmp_path / "schema.yaml").write_text(f"domains: {{place: {domain}}}")
    episode = Episode(chat_of(str(tmp_path)), 0, {"place": {"info": {"city": "San Jose"}, "reqt": requests}})
    episode.step({"tool_calls": [call("find_place", city="san jose")]})
    episode.step("There is one.")
    assert episode.step(text).faults == ()
    assert episode.outcome().success
