"""The English of any schema: what its users and system say, and what a person types at it."""

import csv
import io
import re
from pathlib import Path

import gymnasium
import pytest
from random_schemas import write_random_schema

import backchannel
from backchannel.feedback.logs.dialog_rows import read_turns
from backchannel.language import names
from backchannel.language.nlg import English, plain
from backchannel.language.nlu import Context, Reader
from backchannel.simulator.world import load_world

AIRLINE = str(Path(__file__).parent / "cases" / "airline")
FLATS = """\
ListingID,City,NumBedrooms,MonthlyRent,AvailableFrom,HasBalcony,pets_allowed,furnished,State
1001,Zürich,1,€900,2025-03-01,yes,True,Y,OR
1002,Leeds,3,"€1,500",2025-06-15,no,False,N,IN
"""
SCHEMA = """\
domains:
  Apartments_1:
    table: flats.csv
    key: ListingID
    constraints:
      {City: {}, NumBedrooms: {match: at_least}, MonthlyRent: {match: at_most}, AvailableFrom: {match: at_most},
       HasBalcony: {}, pets_allowed: {}, furnished: {}, State: {}}
    requests: [MonthlyRent, HasBalcony, pets_allowed, furnished]
    booking: {visit_time: {range: {first: "10:00", last: "17:00", step: 60}}}
  oil_change:
    booking: {day: [Monday, Friday]}
"""


@pytest.fixture(scope="module")
def flats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flats")
    (folder / "flats.csv").write_text(FLATS, encoding="utf-8")
    (folder / "schema.yaml").write_text(SCHEMA, encoding="utf-8")
    return load_world(folder)


def read(world, text, topic, asked=()):
    reading = Reader(world).read(text, Context(topic, asked))
    return {slot: value for _, _, slot, value in reading.acts}, list(reading.unusable)


@pytest.mark.parametrize(
    ("text", "values", "unusable"),
    [
        ("to LISBON from oslo", {"origin": "Oslo", "destination": "Lisbon"}, []),
        ("zurich to sao paulo", {"origin": "Zürich", "destination": "São Paulo"}, []),
        ("with tern air", {"airline": "Tern Air"}, []),
        ("from Paris", {"origin": "Paris"}, []),
        ("anything after 3pm?", {"departs": "15:00"}, []),
        ("how much is it, and when does it arrive?", {"price": "?", "arrives": "?"}, []),
        ("one that arrives in Oslo", {"destination": "Oslo"}, []),
        ("any airline is fine", {"airline": "dontcare"}, []),
        ("two tickets in Business", {"passengers": "2", "cabin": "business"}, []),
        ("send $75 to ana", {"amount": "75", "recipient": "Ana"}, []),
        ("something before 10am", {}, ["before 10am"]),
        ("I must arrive by 17:00", {}, ["by 17:00"]),
        ("to Oslo for under $100", {"destination": "Oslo"}, ["under $100"]),
        ("not with Petrel", {}, ["not with Petrel"]),
        ("with Ryanair", {}, ["Ryanair"]),
        ("economy or business", {"cabin": "economy"}, ["business"]),
        ("a cheaper one", {}, []),
        ("is that the one?", {}, []),
    ],
)  # fmt: skip
def test_lines_about_flights(text, values, unusable):
    assert read(load_world(AIRLINE), text, "flight") == (values, unusable)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a flat in leeds or so", {"City": "Leeds"}),
        ("somewhere in OR", {"State": "OR"}),
        ("at least 2 bedrooms, under €1500", {"NumBedrooms": "2", "MonthlyRent": "€1,500"}),
        ("I move in by June 1st", {"AvailableFrom": "2025-06-01"}),
        ("it must allow pets, but no balcony", {"pets_allowed": "True", "HasBalcony": "no"}),
        ("is it furnished? what's the rent?", {"furnished": "?", "MonthlyRent": "?"}),
        ("I'll visit at 3", {"visit_time": "15:00"}),
    ],
)
def test_lines_about_flats(flats, text, values):
    assert read(flats, text, "Apartments_1") == (values, [])


def test_a_bare_value_answers_the_question():
    world = load_world(AIRLINE)
    assert read(world, "oslo", "flight", ["destination"])[0] == {"destination": "Oslo"}
    assert read(world, "I don't mind", "flight", ["airline"])[0] == {"airline": "dontcare"}


def test_a_models_tags_fill_what_the_rules_missed():
    class Tagger:
        def tag(self, sentences):
            return [(words, "flight", "inform", ("O",) * (len(words) - 1) + ("B-airline",)) for words in sentences]

    acts = Reader(load_world(AIRLINE), Tagger()).read("from Oslo with swift", Context()).acts
    assert acts == [("Inform", "flight", "origin", "Oslo"), ("Inform", "flight", "airline", "swift")]


def test_a_chat_on_a_schema_is_logged_without_its_greeting_and_its_noise(tmp_path, cli, monkeypatch):
    lines = ["Hello!", "asdf", "a flight to lisbon", "OSLO", "which gate has pt112?", "book it", "2", "economy", "bye"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    status, out, _ = cli("chat", "expert", "--data", AIRLINE, "--out", tmp_path / "log")
    assert status == 0
    replies = re.findall("System: (.*)", out)
    assert replies[:3] == [
        "Hello. You can ask for a flight or a transfer.",
        "Sorry, I didn't understand that.",
        "Where are you leaving from?",
    ]
    for reply, words in zip(
        replies[3:], ["BS104", "gate is B21", "passengers", "PT112", "00000001", "Goodbye"], strict=True
    ):
        assert words in reply
    assert "A booking needs the cabin." in out
    assert read_turns(tmp_path / "log").terminated.tolist() == [False] * 5 + [True]


def test_a_value_of_a_column_too_large_to_index_is_understood(tmp_path):
    with (tmp_path / "parts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("name", "shelf"), *((f"Bolt X{row}", f"S{row}") for row in range(25_000))])
    (tmp_path / "schema.yaml").write_text(
        "domains: {part: {table: parts.csv, key: name, constraints: name, requests: shelf}}"
    )
    chat = backchannel.Chat("expert", str(tmp_path))
    assert chat.say("what shelf is bolt x24999 on?") == "The shelf is S24999."


@pytest.mark.parametrize("seed", range(3))
def test_no_line_breaks_the_chat_of_a_random_schema(tmp_path, seed):
    chat = backchannel.Chat("expert", write_random_schema(tmp_path / "schema", seed))
    for line in ("domain-0", "none", "value 1 at 9:05 on 31 February", "E0, same day, -3", "?", "any", "$1,2,3 01223"):
        assert chat.say(line)
    assert not chat.has_ended


@pytest.mark.parametrize(
    ("name", "thing"),
    [("Airlines", "an airline"), ("RentalCars_1", "a rental car"), ("Buses_2", "a bus"), ("university", "a university"),
     ("Music_1", "music"), ("hourly_rate", "an hourly rate")],
)  # fmt: skip
def test_things_are_named_with_the_right_article(name, thing):
    assert names.with_article(names.entity_noun(name)) == thing


def test_the_default_wording_reads_as_english(flats):
    english = English(flats)
    wishes = {"pets_allowed": "False", "City": "Leeds", "NumBedrooms": "1", "HasBalcony": "yes"}
    goal = {"Apartments_1": {"info": wishes, "reqt": ["MonthlyRent", "furnished"]}}
    assert english.goal_lines(goal | {"oil_change": {"info": {}, "book": {"day": "Friday"}}}) == [
        "Find an apartment in Leeds with at least 1 bedroom and a balcony, where pets aren't allowed. "
        "Ask for the monthly rent. Ask whether it is furnished.",
        "Arrange an oil change on Friday.",
    ]
    facts = [("Inform", "Apartments_1", *pair) for pair in [("ListingID", "1002"), ("furnished", "N")]]
    assert english.system_text(facts).endswith(" apartment 1002. It isn't furnished.")
    question = english.user_phrase([("Request", "Apartments_1", "HasBalcony", "?")], 0)
    assert plain(question) == "Does the apartment have a balcony?"


def test_the_text_detector_hears_a_schemas_users():
    def share_of_good_turns(agent):
        env = gymnasium.make(
            "backchannel/Dialog-v0", data=AIRLINE, detector=backchannel.load_detector("text")
        ).unwrapped
        policy = backchannel.load_agent(agent).for_world(load_world(AIRLINE))
        feedback = []
        for seed in range(1000, 1015):
            observation = env.reset(seed=seed)[0]
            has_ended = False
            while not has_ended:
                observation, _, terminated, truncated, info = env.step(policy.act(observation))
                feedback.append(info["feedback"])
                has_ended = terminated or truncated
        return feedback.count(1) / len(feedback)

    assert share_of_good_turns("expert") > 0.7 > 0.45 > share_of_good_turns("silent")
