"""What `chat` makes of ordinary lines. The lines are model-written."""

import json
import runpy
from pathlib import Path

import pytest

import backchannel
from backchannel.data.corpus import read_dialogs
from backchannel.language import nlu_training
from backchannel.language.nlu import Context, Reader
from backchannel.simulator.world import load_world

AIRLINE = str(Path(__file__).parent / "cases" / "airline")
CARS = "plate,city,price_per_day\nAB12,Leeds,35\nCD34,York,2\n"
CAR_SCHEMA = "domains: {car: {table: cars.csv, key: plate, constraints: {city: {}, price_per_day: {match: at_most}}, "


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(nlu_training.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")


def brief(acts):
    """Such as "Area=north Phone? bye"."""
    forms = {"Inform": "{1}={2}", "Request": "{1}?"}
    parts = (forms.get(intent, "{0}").format(intent, slot, value) for intent, _, slot, value in acts)
    return " ".join(sorted(parts)).replace("=none", "")


def understood(data, *lines):
    chat = backchannel.Chat("expert", data)
    for line in lines:
        chat.say(line)
    return brief(chat.understood)


@pytest.mark.parametrize(
    ("lines", "acts"),
    [
        (["hi there"], "greet"),
        (["somewhere to eat, nothing too expensive"], "Price=cheap"),
        (["any chinese places that aren't too pricey?"], "Food=chinese Price=cheap"),
        (["a hotel in the east, doesn't have to be fancy"], "Area=east Price=dontcare"),
        (["a room with no parking"], "Parking=no"),
        (["a room, no parking needed"], "Parking=dontcare"),
        (["a hotel, not a guesthouse"], "Type=hotel"),
        (["a restaurant in the north", "not in the north"], "Area=dontcare"),
        (["a restaurant", "I don't care"], "Choice=any"),
        (["a restaurant in the north", "serving martian food", "I don't care"], "Food=dontcare"),
        (["a restaurant", "anywhere is fine"], "Area=dontcare"),
        (["an italain restuarant in the nroth"], "Area=north Food=italian"),
        (["a train on monday", "sorry, I meant Tuesday"], "Day=tuesday"),
        (["a train on monday", "no tuesday"], "Day=tuesday"),
        (["a train on monday, sorry, tuesday"], "Day=tuesday"),
        (["a table for 3", "not 3, 4 people"], "People=4"),
        (["a hotel for 2 people", "for 3 nights", "make that 4"], "Stay=4"),
        (["a hotel for 3 people", "for 2 nights", "not 3, 4"], "People=4"),
        (["a train from cragmoor to wrenmouth", "change cragmoor to fernhollow"], "Depart=fernhollow"),
        (["a train to cragmoor on sunday afternoon"], "Day=sunday Dest=cragmoor Leave=12:00"),
        (["a train to cragmoor", "what's the train number?"], "Id?"),
        (["a guesthouse in the west", "a museum in the same area"], "Area=west Type=museum"),
        (["a museum", "is it free?"], "Fee?"),
        (["a museum", "is it free to get in?"], "Fee?"),
        (["a museum", "whereabouts is it, and how do I ring them?"], "Addr? Phone?"),
        (["a museum", "also a b&b with somewhere to park"], "Parking=yes Type=guesthouse"),
        (["a guesthouse", "can I get wifi there?"], "Internet?"),
        (["a table for me and my wife"], "People=2"),
        (["a museum", "thanks, that's everything"], "bye thank"),
        (["a museum", "what's the weather like"], ""),
    ],
)
def test_lines_in_the_town(lines, acts):
    assert understood("town", *lines) == acts


@pytest.mark.parametrize(
    ("question", "line", "acts"),
    [
        (("Request", "Hotel", "Parking", "?"), "yeah", "Parking=yes"),
        (("Request", "Hotel", "Parking", "?"), "nope", "Parking=dontcare"),
        (("Request", "Hotel", "Area", "?"), "not really", "Area=dontcare"),
        (("Request", "Hotel", "Area", "?"), "I don't care, but it must be cheap", "Area=dontcare Price=cheap"),
        (("Select", "Hotel", "Type", "guesthouse"), "sure", "Type=guesthouse"),
        (("Inform", "Booking", "none", "none"), "no thanks", "NotBook"),
        (("reqmore", "general", "none", "none"), "no thanks", "bye thank"),
    ],
)
def test_yes_and_no_answer_the_question(question, line, acts):
    assert brief(Reader(load_world("town")).read(line, Context("Hotel").after_system([question])).acts) == acts


def test_yes_to_an_offer_leads_to_a_booking_and_only_news_reaches_the_agent(tmp_path):
    chat = backchannel.Chat("expert", "town")
    assert "train TR" in chat.say("a train from cragmoor to wrenmouth on friday")
    assert chat.say("yes please") == "How many people is it for?"
    assert chat.say("blorp") == "Sorry, I didn't understand that."
    assert "reference number" in chat.say("three")
    assert chat.save(tmp_path / "log").n_turns == 2


@pytest.mark.parametrize(
    ("lines", "acts"),
    [
        (["any flights Oslo to NYC?", "sorry, New York"], "destination=New York"),
        (["wire fifty bucks to Ana"], "amount=50 recipient=Ana"),
        (["send two hundred to Bo"], "amount=200 recipient=Bo"),
    ],
)
def test_lines_at_the_airline(lines, acts):
    assert understood(AIRLINE, *lines) == acts


def test_an_agent_with_no_act_says_so():
    assert backchannel.Chat("silent", AIRLINE).say("a flight to Oslo") == "Sorry, I have no answer to that."


def test_days_are_no_price_per_day(tmp_path):
    (tmp_path / "cars.csv").write_text(CARS)
    (tmp_path / "schema.yaml").write_text(CAR_SCHEMA + "requests: city}}")
    assert understood(str(tmp_path), "a car in York for 2 days") == "city=York"
    assert understood(str(tmp_path), "a car for 40 a day") == "price_per_day=40"


@pytest.fixture
def cars_with_dialogs(tmp_path):
    """People there ask for the city in words that no rule knows."""
    folder = tmp_path / "cars"
    folder.mkdir()
    (folder / "cars.csv").write_text(CARS)
    (folder / "schema.yaml").write_text(CAR_SCHEMA + "requests: city}}")
    reply = {"text": "", "dialog_act": {"general-reqmore": []}}
    log = [
        *({"text": "A car in Narnia", "dialog_act": {"car-Inform": [["city", "Narnia"]]}}, reply),
        *({"text": "Whereabouts is it kept?", "dialog_act": {"car-Request": [["city", "?"]]}}, reply),
    ]
    (folder / "dialogs.json").write_text(json.dumps({str(number): {"log": log} for number in range(100)}))
    return folder


def test_a_corpus_teaches_what_the_rules_miss_and_is_learned_once(cars_with_dialogs, tmp_path, monkeypatch):
    world = load_world(cars_with_dialogs)
    assert Reader(world).read("whereabouts is it kept", Context("car")).acts == []
    assert understood(str(cars_with_dialogs), "a car in York", "whereabouts is it kept") == "city?"
    assert understood(str(cars_with_dialogs), "narnia") == "city=Narnia"
    model = nlu_training.load_model(world)
    (cached,) = (tmp_path / "cache" / "readers").iterdir()
    cached.write_bytes(cached.read_bytes()[:50])
    assert nlu_training.load_model(world) == model
    monkeypatch.delattr(nlu_training, "train")
    assert nlu_training.load_model(world) == model


def test_a_test_set_is_never_learned_from(cars_with_dialogs):
    (cars_with_dialogs / "dialogs.json").rename(cars_with_dialogs / "test.json")
    assert nlu_training.load_model(load_world(cars_with_dialogs)) is None


def test_a_file_that_holds_no_dialogs_leaves_the_rules_to_read(cars_with_dialogs, caplog):
    (cars_with_dialogs / "dialogs.json").write_text("{broken")
    assert understood(str(cars_with_dialogs), "a car in York") == "city=York"
    assert "dialogs.json" in caplog.text


def test_peoples_turns_in_multiwoz_are_understood(multiwoz):
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "chat_understanding.py"))
    world = load_world("multiwoz21-2k")
    dialogs = list(read_dialogs(nlu_training.training_files(world)[0], is_multiwoz=True))
    reader = Reader(world, model=nlu_training.train(world, dialogs[:300]))
    *_, with_values, _ = script["scores"](world, script["with_the_corpus_replies"](world, reader, dialogs[-100:]))
    assert float(with_values) > 80
