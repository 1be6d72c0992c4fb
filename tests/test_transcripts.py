"""Importing what a real assistant logs."""

import json
import random
from datetime import UTC, datetime

import pytest
from helpers import write_json_lines

import backchannel
from backchannel.feedback.logs.slu_rows import read_rated


class Complaints:
    """Negative if the reply begins with no, and abstains on hm."""

    name = "complaints"
    needs = ("text",)

    def probabilities(self, exchange):
        return [{"no": 0.25, "hm": 0.5}.get(turn.reply[:2], 0.75) for turn in exchange.text]

    def detect(self, exchange):
        return [float("nan") if good == 0.5 else good > 0.5 for good in self.probabilities(exchange)]


@pytest.fixture
def bring_in(tmp_path):
    def run(text, name="chats.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return backchannel.import_log(tmp_path / name, out=tmp_path / "log", force=True, **options)

    return run


def rows_of(log, *columns):
    return [tuple(row.values()) for row in log.read(columns).to_pylist()]


def test_a_flat_table_needs_only_text_intent_and_feedback(bring_in):
    log = bring_in("text,intent,feedback\nplay jazz,play,up\nstop,play,down\nlouder,volume,\n")
    assert rows_of(log, "feedback", "source", "probabilities", "scores", "slots_known", "confidence") == [
        (True, "thumb", None, None, False, None),
        (False, "thumb", None, None, False, None),
        (None, None, None, None, False, None),
    ]
    assert log.describe()[:2] == ["Thumbs: 1 liked, 1 disliked.", "Unrated: 1."]
    assert "deterministic" in backchannel.estimate(Stops(), log).withheld["ips"]


class Stops:
    def tag(self, sentences):
        return [(words, "default", "stop", ["O"] * len(words)) for words in sentences]


@pytest.mark.parametrize(
    ("up", "down", "neither"),
    [
        ("👍🏽", "👎", "-"),
        ("Thumbs Up", "thumbs-down", "N/A"),
        ("thumbsUp", "THUMBS_DOWN", "null"),
        (":+1:", ":-1:", ""),
        ("+", "-", ""),
        ("helpful", "not helpful", "neutral"),
        ("1.0", "0.0", "nan"),
    ],
)
def test_thumbs_are_read_as_people_spell_them(bring_in, up, down, neither):
    log = bring_in(f"Utterance,Predicted Intent,Thumb\na,x,{down}\nb,x,{neither}\nc,x,{up}\n")
    assert rows_of(log, "feedback") == [(False,), (None,), (True,)]


def test_stars_are_not_taken_for_thumbs(bring_in):
    with pytest.raises(backchannel.InputError, match=r"row 3, column feedback: .* not '4'"):
        bring_in("text,intent,feedback\na,x,1\nb,x,4\n")


@pytest.mark.parametrize(
    "entities",
    [
        '[{"entity": "city", "start": 9, "end": 13, "value": "Oslo"}]',
        '[{"entity": "city", "start": 10, "end": 14, "value": "oslo"}]',  # JavaScript's offsets
        "[(9, 13, 'city')]",  # spaCy
        [{"label": "city", "start": 3, "end": 4, "start_char": 9, "end_char": 13}],
        [{"entity": "oslo", "type": "city", "startIndex": 9, "endIndex": 12}],  # LUIS
        [{"category": "city", "offset": 9, "length": 4}],  # Azure's CLU
        [{"entity": "city", "value": "OSL", "location": [9, 13]}],  # Watson
        [{"slotName": "city", "entity": "snips/city", "range": {"start": 9, "end": 13}}],
        "[{'entity': 'city', 'start': 9, 'end': 13, 'value': 'OSL', 'group': None}]",
        '[{"type": "city", "value": "Oslo"}]',
        '{"city": "oslo", "day": ""}',
        '[["city", "Oslo"]]',
    ],
)
def test_entities_become_tags(bring_in, entities):
    row = {"text": "🛫 fly to Oslo a", "intent": "fly", "confidence": "90%", "entities": entities, "domain": "air"}
    rated = read_rated(bring_in(json.dumps(row | {"feedback": 1}), "a.jsonl"))
    assert rated.answers()[0].slots() == [("city", "Oslo")]
    assert rated.slots_known.tolist() == [True]
    assert rated.propensities.tolist() == pytest.approx([1, 0.9, 1, 1, 1, 1, 1])


def test_an_entity_that_cannot_be_placed_leaves_the_slots_unknown(bring_in):
    row = {"text": "wake me at six", "intent": "alarm", "entities": {"time": "06:00"}}
    assert rows_of(bring_in(json.dumps(row), "a.jsonl"), "slots_known") == [(False,)]
    past_the_end = row | {"entities": [{"entity": "time", "start": 11, "end": 40}]}
    assert rows_of(bring_in(json.dumps(past_the_end), "a.jsonl"), "slots_known") == [(False,)]


TURNS = [
    "a,0,2026-05-03 10:00:00,bot,Hello,,",
    "a,1,2026-05-03 10:00:01,user,play jazz,stop,",
    "b,0,2026-05-03 10:00:02,user,louder,volume,",
    "a,2,2026-05-03 10:00:01,bot,Stopped.,,",
    "b,1,2026-05-03 10:00:03,bot,Done.,,up",
    "a,3,2026-05-03 10:00:09,user,no play jazz,play,",
    "b,2,2026-05-03 10:00:04,user,no more,stop,",
    "a,4,2026-05-03 10:00:10,bot,Playing.,,",
    "b,3,2026-05-03 10:00:05,bot,Stopped.,,",
    "b,4,2026-05-03 10:00:06,user,hm,greet,",
]


@pytest.mark.parametrize("header", ["dialog,turn,unused", "dialog,unused,timestamp"])
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_turns_may_be_interleaved_and_unordered(bring_in, header, seed):
    lines = TURNS if seed is None else random.Random(seed).sample(TURNS, len(TURNS))
    log = bring_in("\n".join([f"{header},speaker,text,intent,feedback", *lines]), feedback=Complaints())
    assert sorted(rows_of(log, "dialog", "dialog_turn", "response", "feedback", "source", "negative_probability")) == [
        ("a", 0, "Stopped.", False, "complaints", 0.75),
        ("a", 1, "Playing.", None, None, None),
        ("b", 0, "Done.", True, "thumb", 0.75),
        ("b", 1, "Stopped.", None, None, 0.5),
        ("b", 2, None, None, None, None),
    ]


def test_a_transcript_survives_json_lines_and_reaches_the_learner(bring_in, tmp_path):
    log = bring_in("\n".join(["dialog,turn,timestamp,speaker,text,intent,feedback", *TURNS]), feedback=Complaints())
    expected = log.read()
    assert expected["timestamp"][0].as_py() == datetime(2026, 5, 3, 10, 0, 1, tzinfo=UTC)
    rated = read_rated(log, with_unrated=True)
    assert rated.sources.tolist() == ["complaints", "", "thumb", "", ""]
    assert (rated.dialogs.tolist(), rated.dialog_turns.tolist()) == ([0, 0, 1, 1, 1], [0, 1, 0, 1, 2])
    exported = backchannel.export_log(log, to="jsonl", out=tmp_path / "export.jsonl")
    assert backchannel.import_log(exported, out=tmp_path / "again").read().equals(expected)


@pytest.mark.parametrize(
    ("later", "earlier", "stored"),
    [
        ("1777802405000", "1777802400000", datetime(2026, 5, 3, 10, tzinfo=UTC)),
        ("2026-05-03T10:00:05Z", "2026-05-03T12:00:00+02:00", datetime(2026, 5, 3, 10, tzinfo=UTC)),
        ("13/05/2026 10:01", "13/05/2026 9:59", datetime(2026, 5, 13, 9, 59, tzinfo=UTC)),
        ("03/05/2026 10:01", "03/05/2026 9:59", None),  # March or May, but the order is plain
    ],
)
def test_times_order_a_flat_table(bring_in, later, earlier, stored):
    log = bring_in(f"session_id,time,text,intent\ns,{later},no,deny\ns,{earlier},jazz,stop\n", feedback=Complaints())
    assert rows_of(log, "text", "timestamp", "feedback")[0] == ("jazz", stored, False)


def test_an_intent_may_be_on_the_answers_row_and_a_thumb_on_its_own(bring_in):
    log = bring_in("dialog,speaker,text,intent,feedback\na,user,jazz,,\na,bot,Stopped.,stop,\na,user,,,down\n")
    assert rows_of(log, "text", "intent", "feedback") == [("jazz", "stop", False)]


def test_import_says_what_it_left_out(tmp_path, cli):
    (tmp_path / "a.csv").write_text(f"text,intent,feedback\nhi,greet,up\n,greet,\nwhat,,down\n{'so ' * 300},greet,\n")
    printed = cli("import", tmp_path / "a.csv", "--out", tmp_path / "log")[1]
    assert "Wrote 1 turns" in printed
    for kind, row in (("with no text", 3), ("with no intent", 4), ("of over 256 words", 5)):
        assert f"messages {kind}, 1 in all (the first: {tmp_path / 'a.csv'}, row {row})" in printed


def test_entities_with_no_place_are_counted(bring_in):
    log = bring_in(json.dumps({"text": "at six", "intent": "alarm", "entities": {"time": "06:00"}}), "a.jsonl")
    assert log.left_out.counts == {"the entities of messages in which one has no clear place": 1}


@pytest.mark.parametrize(("column", "first", "second"), [("turn", 1, 2), ("timestamp", 1700000001, 1700000002)])
def test_rows_that_were_exported_twice_count_once(bring_in, column, first, second):
    rows = f"a,{second},bot,Stopped.,,\na,{first},user,louder,stop,\n"
    log = bring_in(f"dialog,{column},speaker,text,intent,feedback\n{rows}{rows.replace('.,,', '.,,down')}")
    assert rows_of(log, "text", "response", "feedback") == [("louder", "Stopped.", False)]
    assert log.left_out.counts == {"messages that are in the file twice": 2}


def test_a_message_that_is_repeated_within_a_minute_stays(bring_in):
    assert bring_in("dialog,timestamp,text,intent\n" + "a,2026-05-03 14:30,louder,stop\n" * 2).n_turns == 2


def test_a_rating_in_words_is_a_thumb_and_one_on_a_scale_is_not(bring_in, tmp_path):
    table = "dialog,text,intent,rating\na,louder,stop,{}\na,hush,stop,{}\n"
    assert rows_of(bring_in(table.format("thumbs_down", "WAHR")), "feedback") == [(False,), (True,)]
    assert len(list(backchannel.detect_feedback(tmp_path / "chats.csv"))) == 1
    assert rows_of(bring_in(table.format(1, 5)), "feedback") == [(None,), (None,)]


def said(text, intent, confidence=0.5, **parsed):
    return {
        "event": "user",
        "text": text,
        "parse_data": {"intent": {"name": intent, "confidence": confidence}, **parsed},
    }


def tracker(sender="ann"):
    city = {"entity": "city", "role": "to", "start": 7, "end": 11, "extractor": "DIETClassifier"}
    number = {"entity": "number", "start": 12, "end": 13, "extractor": "DucklingEntityExtractor"}
    events = [
        {"event": "action", "name": "action_session_start"},
        {"event": "session_started"},
        said("/greet", "greet", 1),
        {"event": "bot", "text": "Hello"},
        said("fly to Oslo 2", "fly", entities=[city, number]),
        {"event": "action", "name": "utter_booked"},
        {"event": "bot", "text": "Booked."},
        said('/feedback{"feedback_value": "positive"}', "feedback", 1),
        said("and a llama", "nlu_fallback", 0.3, entities=[]),
        {"event": "action", "name": "action_default_fallback"},
        {"event": "rewind"},
        said("no, prices", "faq", response_selector={"faq": {"response": {"intent_response_key": "faq/prices"}}}),
        {"event": "action", "name": "utter_faq"},
        said("EXTERNAL: remind", "remind"),
        {"event": "session_started"},
        {"event": "slot", "name": "feedback_value", "value": "positive"},
        said("no thanks", "deny"),
    ]
    # As in Rasa's own example, the timestamps don't follow the events.
    return {"sender_id": sender, "events": [event | {"timestamp": 1.7e9 - n} for n, event in enumerate(events)]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(tracker(), indent=2)),
        ("a.json", json.dumps([tracker()])),
        ("a.jsonl", json.dumps(tracker() | {"events": tracker()["events"][:7]}) + "\n" + json.dumps(tracker())),
        ("a.json", "\n".join(json.dumps(event | {"sender_id": "ann"}) for event in tracker()["events"])),
    ],
    ids=["one", "a list", "saved twice", "a broker's events"],
)
def test_rasa_trackers(bring_in, name, text):
    log = bring_in(text, name, feedback=Complaints())
    assert rows_of(log, "dialog", "dialog_turn", "intent", "confidence", "response", "feedback", "source") == [
        ("ann", 0, "greet", None, "Hello", True, "complaints"),
        ("ann", 1, "fly", 0.5, "Booked.", True, "thumb"),
        ("ann", 2, "nlu_fallback", None, None, False, "complaints"),
        ("ann", 3, "faq/prices", 0.5, None, None, None),
        ("ann (session 2)", 0, "deny", 0.5, None, None, None),
    ]
    assert read_rated(log).answers()[0].slots() == [("city.to", "Oslo")]


def test_a_tracker_of_only_button_presses_is_imported_but_teaches_nothing(bring_in):
    events = [said("/greet", "greet"), {"event": "action", "name": "utter_greet"}, said("/mood_great", "mood_great")]
    log = bring_in(json.dumps({"sender_id": "a", "events": events}), "a.json", feedback=Complaints())
    assert rows_of(log, "text", "intent", "button") == [("/greet", "greet", True), ("/mood_great", "mood_great", True)]
    assert any(line.startswith("Button presses: 2.") for line in log.describe())
    with pytest.raises(backchannel.InputError, match="has feedback, button presses aside"):
        read_rated(log)


def test_a_payload_in_a_table_is_a_button_press_also_after_an_export(bring_in, tmp_path):
    log = bring_in("text,intent,feedback,button\n/affirm,affirm,up,\nYes,affirm,up,true\n/r/cats,search,up,\n")
    assert read_rated(log, with_unrated=True).rows.tolist() == [2]
    exported = backchannel.export_log(log, to="jsonl", out=tmp_path / "log.jsonl")
    assert backchannel.import_log(exported, out=tmp_path / "again").read().equals(log.read())


def test_a_file_with_no_usable_turn_is_refused_with_the_reason(bring_in, tmp_path):
    with pytest.raises(backchannel.InputError, match=r"no turn that can be used\. Left out: messages with no intent"):
        bring_in("text,intent\nhello,\n")
    assert not (tmp_path / "log").exists()


def test_detect_takes_the_same_files(tmp_path):
    def found(rows):
        turns = backchannel.detect_feedback(write_json_lines(tmp_path / "a.jsonl", rows), Complaints())
        return [(turn["response"], turn["feedback"], turn["probability"]) for turn in turns]

    assert found([tracker()]) == [("Hello", 1, 0.75), ("Booked.", 1, 0.75), ("nlu_fallback", 0, 0.25)]
    flat = [{"dialog": 1, "text": "jazz", "intent": "stop"}, {"dialog": 1, "text": "no", "intent": "deny"}]
    assert found(flat) == [("stop", 0, 0.25)]
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "jazz"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": [{"type": "text", "text": "Stopped."}]},
        {"role": "user", "content": "no"},
    ]
    assert found([{"messages": messages}]) == [("Stopped.", 0, 0.25)]


def test_turns_without_intents_make_a_chat_log(bring_in):
    turns = "a,user,jazz,\nb,user,hi,\na,bot,Stopped.,\nb,bot,Hello,\nb,user,,up\na,user,no,\n"
    log = bring_in("dialog,speaker,text,feedback\n" + turns, feedback=Complaints())
    assert log.manifest.task == "chat"
    assert rows_of(log, "dialog", "feedback", "source") == [("a", False, "complaints"), ("b", True, "thumb")]


def test_half_an_emoji_does_not_stop_an_import(bring_in):
    assert rows_of(bring_in('{"text": "play \\ud83c", "intent": "play"}', "a.jsonl"), "text") == [("play ?",)]


def test_a_sender_may_be_a_person_and_an_intent_spelled_two_ways_is_named(bring_in):
    log = bring_in("sender,text,intent,feedback\nAnn,jazz,play,up\nBo,rock,Play,\n")
    assert log.n_turns == 2
    assert "These count as different intents: play, Play." in log.describe()[-1]
