"""Suspect turns, held-out evidence and exported examples, with a model whose answers the tests choose."""

import csv
import json

import numpy as np
import pytest
import yaml
from helpers import write_json_lines

import backchannel
from backchannel.data.utterances import SlotSpan, split_words, with_slots


class Lookup:
    """Gives each text its (intent, confidence, {slot: value}), and has been trained on the texts in `met`."""

    name = "lookup"
    tokenizer = 2

    def __init__(self, answers, met=(), tag_probability=1):
        self.answers = answers
        self.met = met
        self.tag_probability = tag_probability

    def predict(self, texts):
        predictions = []
        for text in texts:
            intent, confidence, slots = (*self.answers[text], {})[:3]
            spans = [SlotSpan(slot, text.index(value), text.index(value) + len(value)) for slot, value in slots.items()]
            predictions.append(backchannel.Prediction(*with_slots(split_words(text), "default", intent, spans)))
            predictions[-1].confidence = confidence
        return predictions

    def answer(self, sentences, keys):
        return [(None, [1, 1, self.tag_probability]) for _ in sentences]

    def has_met(self, texts):
        return np.array([text in self.met for text in texts])

    tag = labelled_rows = drew_labels_from = run_on = NotImplemented


@pytest.fixture
def log_of(tmp_path):
    def make(*rows):
        records = [dict(zip(("text", "intent", "feedback"), row, strict=False)) | (*row, {})[3] for row in rows]
        return backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", records), out=tmp_path / "log", force=True)

    return make


def test_each_suspect_turn_gets_only_a_cause_that_the_log_supports(log_of):
    log = log_of(
        ("liked", "stop", 1),
        ("unrated", "stop", None),
        ("doubted", "stop", 0),
        ("play jazz", "play", 0),  # the log says nothing of its slots
        ("play rock", "play", 0, {"entities": []}),
        ("play Ann", "play", 0, {"entities": {"artist": "Ann"}}),  # a slot that the model doesn't know
        ("louder", "stop", 0),
        ("turn it up", "stop", 0),
        ("hello", "nlu_fallback", None),
    )
    model = Lookup(
        dict.fromkeys(["liked", "unrated", "turn it up"], ("volume", 0.9))
        | {"louder": ("volume", 0.8), "doubted": ("play", 0.3), "hello": ("greet", 0.9), "play Ann": ("play", 1)}
        | {"play jazz": ("play", 1, {"genre": "jazz"}), "play rock": ("play", 1, {"genre": "rock"})}
    )
    report = backchannel.report(log, model)
    assert [(turn.text, turn.confusion.cause, turn.suggestion) for turn in report.turns] == [
        ("turn it up", "intent", "volume"),
        ("louder", "intent", "volume"),
        ("play rock", "slots", "play: genre rock"),
        ("hello", "fallback", "greet"),
        ("play jazz", "unexplained", None),
        ("play Ann", "unexplained", None),
        ("doubted", "unsure", None),
    ]
    assert {(suspect.kind, suspect.name): suspect.blame for suspect in report.suspects if suspect.kind != "answer"} == {
        ("intent", "stop"): 2,
        ("slot", "(words left without a slot)"): 1,
    }
    assert json.loads(report.model_dump_json())["turns"][0]["confusion"]["suggested"] == "volume"


@pytest.mark.parametrize(
    ("liked", "disliked", "kind"), [(None, None, "answer"), (0.9, 0.9, "answer"), (0.9, 0.4, "intent")]
)
def test_scores_give_blame_only_where_they_go_with_the_feedback(log_of, liked, disliked, kind):
    def scores(intent_score):
        return {} if intent_score is None else {"propensities": [1, intent_score, 1]}

    log = log_of(*[("hi", "stop", 1, scores(liked)), ("ho", "stop", 0, scores(disliked))] * 10)
    assert [(suspect.kind, suspect.name) for suspect in backchannel.report(log).suspects] == [(kind, "stop")]


def test_evidence_counts_each_held_out_text_once(log_of):
    liked = [(text, "stop", 1) for text in ("kept", "Kept", "kept", "lost", "trained on")]
    log = log_of(*liked, ("mended", "stop", 0), ("unrated", "stop", None))
    answers = dict.fromkeys(["kept", "trained on"], ("stop", 1)) | dict.fromkeys(["lost", "mended"], ("play", 1))
    _, line, caveat = backchannel.report(log, Lookup(answers, met=["trained on"])).held_out.describe()
    assert "keeps 1 of 2 liked answers (50%; 9% to 91%), and changes 1 of 1 disliked ones (100%; 21% to 100%)" in line
    assert "isn't accuracy" in caveat
    (line,) = backchannel.report(log, Lookup(answers, met=[*answers, "Kept"])).held_out.describe()
    assert "can't show" in line


def test_a_button_press_is_no_misunderstanding_no_evidence_and_no_example(log_of, tmp_path):
    log = log_of(("/stop", "stop", 0), ("/play", "play", 1), ("halt", "stop", 1))
    model = Lookup(dict.fromkeys(["/stop", "/play"], ("play", 1)) | {"halt": ("stop", 1)})
    report = backchannel.report(log, model)
    assert [(turn.text, turn.confusion.cause, turn.suggestion) for turn in report.turns] == [("/stop", "button", None)]
    (evidence,) = report.held_out.sources
    assert (evidence.liked_kept.of, evidence.disliked_changed.of) == (1, 0)
    examples = backchannel.export_examples(log, model, to="csv", out=tmp_path / "more.csv")
    assert [example.text for example in examples.utterances] == ["halt"]


def test_a_model_does_not_overrule_an_intent_that_it_never_learned(log_of, tmp_path):
    log = log_of(("rain today", "weather", None), ("halt", "weather", 0), ("hush", "play", None))
    model = Lookup(dict.fromkeys(["rain today", "halt", "hush"], ("stop", 1)))
    model.learned_intents = lambda: {"play", "stop"}
    examples = backchannel.export_examples(log, model, to="csv", out=tmp_path / "more.csv")
    assert [example.text for example in examples.utterances] == ["halt", "hush"]
    _, evidence, _, unknown = backchannel.report(log, model).held_out.describe()
    assert "nothing shows that it keeps right answers" in evidence
    assert "never learned these intents of the log: weather." in unknown


MARKUP = '</script><img src="http://localhost/x" onerror="document.title=1"><!-- data -->'


def test_the_page_and_the_table_list_every_turn_as_text(log_of, tmp_path, page):
    texts = [MARKUP, "=1+1", *(f"request {number}" for number in range(58))]
    rows = [(text, "stop", 0, {"dialog": MARKUP, "response": MARKUP}) for text in texts]
    model = Lookup(dict.fromkeys(texts, (MARKUP, 0.9)))
    for force in (False, True):
        backchannel.report(log_of(*rows), model, out=tmp_path / "report", force=force)
    with (tmp_path / "report" / "suspects.csv").open(encoding="utf-8", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [MARKUP, "'=1+1", *texts[2:]]
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report" / "index.html").as_uri())
    page.click(".confusion > summary")
    page.click("text=Show more (10 turns left)")
    assert page.locator(".turn .text").all_inner_texts() == texts
    page.click(".turn summary")
    assert page.inner_text(".dialog .suspect") == MARKUP
    assert page.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [0, 360]
    page.fill("input", "REQUEST 5")
    assert page.inner_text("output") == "9 turns in 1 group"


def test_examples_are_confident_undisputed_and_each_there_once(log_of, tmp_path):
    log = log_of(
        ("louder", "stop", 0),
        ("Louder!", "stop", None),
        ("unrated", "stop", None),
        ("unsure", "stop", None),
        ("unsure but liked", "stop", 1),
        ("disliked as it is", "stop", 0),
        ("liked otherwise", "play", 1),
        ("a llama", "nlu_fallback", 1),
    )
    answers = dict.fromkeys(["unrated", "disliked as it is", "liked otherwise"], ("stop", 0.99))
    answers |= dict.fromkeys(["unsure", "unsure but liked"], ("stop", 0.5))
    answers |= {"louder": ("volume", 0.99), "a llama": ("nlu_fallback", 1)}
    examples = backchannel.export_examples(log, Lookup(answers), to="csv", out=tmp_path / "more.csv")
    assert (tmp_path / "more.csv").read_text().splitlines() == [
        "text,intent,labelled_by",
        "unrated,stop,backchannel",
        "unsure but liked,stop,backchannel",
        "louder,volume,backchannel",
    ]
    assert (examples.n_corrected, examples.left_out.total()) == (1, 4)


def test_a_user_who_just_went_on_neither_vetoes_a_correction_nor_counts_as_evidence(tmp_path):
    rows = [{"text": text, "intent": "stop", "follow_up": said} for text, said in (("up", "next"), ("halt", "thanks"))]
    log = backchannel.import_log(write_json_lines(tmp_path / "a.jsonl", rows), out=tmp_path / "log", feedback=Kind())
    model = Lookup(dict.fromkeys(["up", "halt"], ("volume", 1)))
    examples = backchannel.export_examples(log, model, to="csv", out=tmp_path / "more.csv")
    assert [example.text for example in examples.utterances] == ["up"]
    assert backchannel.report(log, model).held_out.sources[0].liked_kept.of == 1


class Kind:
    """Likes every turn, and is sure only of thanks."""

    needs = ("text",)

    def detect(self, exchange):
        return [1] * len(exchange.text)

    def probabilities(self, exchange):
        return [0.95 if turn.reply == "thanks" else 0.8 for turn in exchange.text]


def test_unsure_slots_are_exported_only_if_a_user_liked_them(log_of, tmp_path):
    log = log_of(("play jazz", "play", 1, {"entities": {"genre": "jazz"}}), ("play rock", "play", 1))
    answers = {f"play {genre}": ("play", 1, {"genre": genre}) for genre in ("jazz", "rock")}
    examples = backchannel.export_examples(log, Lookup(answers, tag_probability=0.6), to="rasa", out=tmp_path / "a.yml")
    assert [example.text for example in examples.utterances] == ["play jazz"]


AWKWARD = {
    'say "hi": # it\'s 12" [sic] (x) {y}': {},
    "two\nlines\tto Oslo\u2028\x1b": {"city.to": "Oslo"},
    "=SUM(A1) for Zoë": {"first name": "Zoë"},
    "'=quoted": {},
    "-5 degrees, ${HOME} C:\\users\\u0041": {"level": "5"},
    "[note] fly to Rome (now)": {"city": "Rome"},
}
UNMARKABLE = {"see [this](link)": {}, "a [ before Oslo": {"city": "Oslo"}}


@pytest.mark.parametrize(("to", "name"), [("rasa", "more.yml"), ("csv", "more.csv")])
def test_examples_are_read_back_exactly(log_of, tmp_path, to, name):
    slots = AWKWARD | UNMARKABLE
    log = log_of(*((text, "stop", None) for text in slots))
    model = Lookup({text: ("no", 1, own) for text, own in slots.items()})
    for force in (False, True):
        examples = backchannel.export_examples(log, model, to=to, out=tmp_path / name, force=force)
    read = backchannel.load_slu_data(str(tmp_path / name)).train
    assert {one.text: dict(one.slots()) for one in read} == (slots if to == "csv" else AWKWARD)
    assert {one.intent for one in read} == {"no"}
    assert examples.left_out.total() == (0 if to == "csv" else 2)


def test_the_rasa_file_keeps_clear_of_what_rasa_would_expand(log_of, tmp_path):
    text = "C:\\users ${HOME}"
    backchannel.export_examples(log_of((text, "stop", 0)), Lookup({text: ("no", 1)}), to="rasa", out=tmp_path / "a.yml")
    written = (tmp_path / "a.yml").read_text(encoding="utf-8")
    assert not written.isascii()
    assert yaml.safe_load(written) == {"version": "3.1", "nlu": [{"intent": "no", "examples": f"- {text}\n"}]}


def test_export_never_replaces_the_users_own_examples(log_of, tmp_path, cli):
    log = log_of(("hi", "stop", 0))
    (tmp_path / "mine.csv").write_text("text,intent\r\nhello,greet\r\n")
    with pytest.raises(backchannel.InputError, match="even with --force"):
        backchannel.export_examples(log, Lookup({"hi": ("greet", 1)}), to="csv", out=tmp_path / "mine.csv", force=True)
    assert "Name it with --agent" in cli("export", log.path, "--to", "rasa", "--out", tmp_path / "a.yml")[2]
