"""Values and names as people and other corpora write them."""

import json
from pathlib import Path

import numpy as np
import pytest

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.data.corpus import read_corpus
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.town import build_town
from backchannel.language.nlu import Context, Reader
from backchannel.language.spelling import spelling_key
from backchannel.simulator import state
from backchannel.simulator.transcripts import judge_transcripts
from backchannel.simulator.world import load_world

CASES = Path(__file__).parent / "cases"


def successes(data, transcripts):
    [verdicts] = judge_transcripts(load_world(data), (("here", one) for one in transcripts), "strict")
    return (verdicts["cause"] == state.OK).tolist()


def test_a_true_value_counts_in_any_usual_spelling_and_a_near_miss_does_not(multiwoz):
    text = (CASES / "value-spelling-in-score" / "dialogs.jsonl").read_text()
    assert successes(multiwoz, map(json.loads, text.splitlines())) == [True] * 6
    misses = {"guesthouse": "hotel", "guest house": "guest", "2DE": "2DF", "525725": "525726", "00:08": "12:08"}
    for right, wrong in (misses | {"swimming pool": "pool hall"}).items():
        text = text.replace(right, wrong)
    assert successes(multiwoz, map(json.loads, text.splitlines())) == [False] * 6


def test_the_goal_the_user_and_the_system_may_each_spell_in_their_own_way(multiwoz):
    def transcript(said):
        goal = {"hotel": {"info": {"name": "Alexander Bed & Breakfast"}, "reqt": {"phone": "01223 525725"}}}
        turn = {"user_acts": [["Request", "Hotel", "Phone", "?"]], "system_acts": [["Inform", "Hotel", "Phone", said]]}
        return {"final_goal": goal, "turns": [turn]}

    assert successes(multiwoz, [transcript("+44 1223 525725"), transcript("01223 000000")]) == [True, False]


@pytest.mark.parametrize(
    ("slot", "stored", "same", "others"),
    [
        ("price", "4.40 pounds", ["£4.40", "4.4 GBP"], ["440 pounds", "$4.40", "4.04 pounds"]),
        ("duration", "79 minutes", ["79 min", "1 hour and 19 minutes", "1h19"], ["79 hours", "19 minutes"]),
        ("leaveAt", "17:00", ["5pm", "5:00 P.M.", "17.00", "five in the afternoon"], ["5:00", "5am", "17:01"]),
        ("arriveBy", "24:08", ["0:08", "12:08 am"], ["12:08", "12:08 pm"]),
        ("stars", "4", ["four", "4 stars", "Four-star"], ["14", "4.5", "five"]),
        ("address", "1-2 saint john's road", ["1 - 2 St. Johns Rd."], ["12 saint john's road"]),
        ("trainID", "TR1234", ["tr 1234"], ["TR1243"]),
        ("parking", "yes", ["Free", "True"], ["no", "not available"]),
    ],
)
def test_spellings_of_one_value(slot, stored, same, others):
    slot = MULTIWOZ.schema.slots[slot]
    assert [text for text in same + others if spelling_key(slot, text) == spelling_key(slot, stored)] == same


class Misreader:
    """Takes every word with a digit for a time to leave at."""

    def tag(self, sentences):
        return [
            (words, "train", "train_inform", tuple("B-leave" if word[0].isdigit() else "O" for word in words))
            for words in sentences
        ]


@pytest.mark.parametrize(
    ("topic", "text", "times"),
    [
        ("Train", "I want to arrive by 9:30", {"Arrive": "09:30"}),
        ("Train", "I want to leave after 5pm", {"Leave": "17:00"}),
        ("Train", "I must leave by 12 a.m.", {"Leave": "00:00"}),
        ("Train", "leaving at 9.15 and getting there before noon", {"Leave": "09:15", "Arrive": "12:00"}),
        ("Train", "no later than half past six in the evening", {"Arrive": "18:30"}),
        ("Train", "after 10, for an 11:45AM arrival", {"Leave": "10:00", "Arrive": "11:45"}),
        ("Train", "for 5 people, at 4.40 pounds each", {"People": "5"}),
        ("Taxi", "a taxi to pick me up at quarter to 8 pm", {"Leave": "19:45"}),
        ("Restaurant", "the restaurant for 4 at 7", {"People": "4", "Time": "19:00"}),
        ("Restaurant", "we arrive at the restaurant at 11:30", {"Time": "11:30"}),
    ],
)
def test_times_are_read_as_typed(topic, text, times):
    acts = Reader(load_world("town"), Misreader()).read(text, Context(topic)).acts
    assert {slot: value for _, _, slot, value in acts if slot != "none"} == times


def test_a_bare_time_answers_the_question():
    reading = Reader(load_world("town"), Misreader()).read("9:30", Context("Train", ["Arrive"]))
    assert reading.acts == [("Inform", "Train", "Arrive", "09:30")]


def write_corpus(folder, user, system, copies=1):
    folder.mkdir()
    for name, rows in build_town().tables.items():
        rows = [{"taxi_types": ["ford"]}] if name == "taxi" else rows
        (folder / f"{name}_db.json").write_text(json.dumps(rows))
    dialog = {"log": [{"dialog_act": user}, {"dialog_act": system}]}
    (folder / "data.json").write_text(json.dumps({f"d{number}": dialog for number in range(copies)}))
    return str(folder)


def test_multiwoz_22s_names_give_the_examples_of_21s(tmp_path):
    def corpus(name, price, leave, day, fare, car, fee):
        user = {"Hotel-Inform": [[price, "cheap"], [day, "monday"]], "Train-Inform": [[leave, "09:00"]]}
        system = {"Train-Inform": [[fare, "4"]], "Taxi-Inform": [[car, "ford"]], "Attraction-Inform": [[fee, "free"]]}
        return write_corpus(tmp_path / name, user, system | {"Booking-Request": [[day, "?"]]})

    old = corpus("old", "Price", "Leave", "Day", "Ticket", "Car", "Fee")
    new = corpus("new", "pricerange", "leaveat", "bookday", "price", "type", "entrancefee")
    assert read_corpus(new).dialogs == read_corpus(old).dialogs
    assert np.count_nonzero(load_examples(new).actions) == 4


@pytest.mark.parametrize("side", ["user", "system"])
def test_a_corpus_that_loses_many_acts_is_refused_but_one_stray_act_is_not(tmp_path, side, caplog):
    sides = {name: {"Hotel-Inform": [["Area", "north"]]} for name in ("user", "system")}
    sides[side]["Hotel-Inform"].append(["district", "north"])
    assert len(load_examples(write_corpus(tmp_path / "tiny", **sides))) == 1
    assert "Hotel-Inform-district" in caplog.text
    with pytest.raises(backchannel.InputError, match=f"10 of the 20 {side} acts.*'Hotel-Inform-district' \\(10\\)"):
        load_examples(write_corpus(tmp_path / "large", **sides, copies=10))
