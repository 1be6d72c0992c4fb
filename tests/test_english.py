"""The English of simulated dialogs: each reaction fits its cause, and values are written as a person would."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import backchannel
from backchannel.envs.rollout import Run
from backchannel.language.capitals import as_name
from backchannel.language.nlg import English, Focus, plain
from backchannel.language.remarks import Situation
from backchannel.simulator import opinion, state, streams
from backchannel.simulator.world import load_world
from backchannel.tasks.dialog.examples import transcribe

AIRLINE = str(Path(__file__).parent / "cases" / "airline")
BOOKED = [("Book", "Booking", "Ref", "00000001")]


@pytest.fixture(scope="module")
def english():
    return English(load_world("town"))


def general(*intents):
    return [(intent, "general", "none", "none") for intent in intents]


def informs(domain, **values):
    return [("Inform", domain, slot, value) for slot, value in {"none": "none", **values}.items()]


def wordings(english, acts, **situation):
    return {plain(english.user_phrase(acts, seed, Situation(**situation))) for seed in range(60)}


def dialogs(data, agent, count=40):
    run = Run(load_world(data), count, 1000, streams.DEMONSTRATION)
    return transcribe(backchannel.load_agent(agent), run, np.arange(count))


def test_too_much_detail_is_not_worded_as_a_turndown(english):
    acts = general("interrupt", "bye")
    for text in wordings(english, acts, heard=BOOKED, complaints=opinion.WALL_OF_FACTS, ending=state.GOAL_MET):
        assert re.search("detail|information", text)
        assert not re.search(r"\b(no|wait|stop|hold on)\b", text, re.IGNORECASE)


def test_each_complaint_has_words_of_its_own(english):
    causes = [0, *(1 << bit for bit in range(len(opinion.COMPLAINTS)))]
    said = [wordings(english, general("interrupt"), complaints=cause) for cause in causes]
    assert len(set().union(*said)) == sum(map(len, said))


@pytest.mark.parametrize("refusal", [("NoOffer", "Restaurant", "none", "none"), ("NoBook", "Booking", "none", "none")])
def test_a_refusal_is_not_called_great(english, refusal):
    for text in wordings(english, general("thank"), heard=[refusal]):
        assert re.search("checking|trying|anyway", text)


def test_an_offer_to_book_names_the_first_match(english):
    world = load_world("town")
    for name, act, entity in [
        ("train", ("OfferBook", "Train", "none", "none"), "train TR1003"),
        ("hotel", ("Inform", "Booking", "none", "none"), world.entity("hotel", 3)["name"].title()),
    ]:
        assert english.system_text([act], 0, Focus(world.ontology.named(name).number, 3)).endswith(f" {entity}?")


def test_the_train_on_offer_is_the_one_that_is_then_booked():
    checked = 0
    for example in dialogs("town", "expert", 80):
        said = " ".join(text for speaker, text in example.turns if speaker == "system")
        if booked := re.search(r"I've \w+ train (\w+)", said):
            assert re.findall(r"(?:book|reserve) train (\w+)\?", said[: booked.start()])[-1] == booked[1]
            checked += 1
    assert checked > 5


@pytest.mark.parametrize(
    ("acts", "pattern"),
    [
        (informs("Hotel", Internet="yes", Type="hotel", Parking="no"), "a proper hotel with wifi but without parking"),
        (informs("Hotel", Stars="4", Parking="yes", Type="guesthouse"), "a (4-star )?guesthouse with (4 stars and )?p"),
        (informs("Hotel", Internet="no", Parking="no"), "without wifi or parking"),
        (informs("Attraction", Type="swimmingpool"), "a swimming pool"),
        (informs("Hotel", Name="a and b guest house"), "called A and B Guest House"),
        (informs("Restaurant", Food="modern european"), "modern European"),
        (informs("Restaurant", Food="seafood"), "seafood(?! food)"),
        (informs("Train", Arrive="24:15", Dest="ely"), "to Ely, .*(by|than) 00:15 the next day"),
        (informs("Taxi", Depart="the hotel", Dest="the fez club"), "from the hotel to The Fez Club"),
        (informs("Hotel", People="1", Stay="1"), r"1 person.* 1 night\b"),
    ],
)  # fmt: skip
def test_wishes_read_as_english_in_every_variant(english, acts, pattern):
    texts = wordings(english, acts)
    assert len(texts) > 5
    assert [text for text in texts if not re.search(pattern, text)] == []


@pytest.mark.parametrize(
    ("text", "name"),
    [("king's college", "King's College"), ("hk fusion", "HK Fusion"), ("251a mill rd", "251a Mill Rd"),
     ("eBay", "eBay"), ("notes.txt", "notes.txt"), ("alpha-milton of épernay", "Alpha-Milton of Épernay")],
)  # fmt: skip
def test_names_get_capitals(text, name):
    assert as_name(text) == name


@pytest.mark.parametrize("data", ["town", AIRLINE])
@pytest.mark.parametrize("agent", ["expert", "recite", "random"])
def test_every_turn_is_whole_sentences(data, agent):
    for example in dialogs(data, agent):
        for text in [*example.goal, *(text for _, text in example.turns if text != "(no reply)")]:
            assert re.fullmatch(r"[A-Z].*[.?!]", text)
            assert not re.search(r"  | [,.?]|\.\.|[{}_]|\b(none|dontcare)\b(?<!is none)|\b(\w+) \2\b|[.?!] [a-z]", text)


def test_the_words_depend_on_the_seed_alone(english):
    acts = informs("Restaurant", Food="thai", Price="cheap")
    fresh = pickle.loads(pickle.dumps(english))
    backwards = [fresh.user_phrase(acts, seed) for seed in reversed(range(20))]
    assert [english.user_phrase(acts, seed) for seed in range(20)] == backwards[::-1]
