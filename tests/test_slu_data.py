import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backchannel
from backchannel import Utterance
from backchannel.data.slu_files import read_utterances
from backchannel.data.utterances import plain_text, spans, split_words

JAZZ = Utterance(
    ("play", "cool", "jazz", "at", "7:30"), "music", "music/play", ("O", "B-genre", "I-genre", "O", "B-time")
)
TOKENS = {
    "tokens": JAZZ.words,
    "tokenSpans": [{"start": s, "length": n} for s, n in ((0, 4), (5, 4), (10, 4), (15, 2), (18, 4))],
}
FILES = {
    "top": "play:O cool:B-genre jazz:I-genre at:O 7:30:B-time <=> music__play\n",
    "pytext.tsv": "music/play\t5:14:genre,18:22:time\tplay cool jazz at 7:30\ten_XX\t"
    f"{json.dumps({'tokenizations': [TOKENS]})}\n",
    "a.conll": "# intent = music/play\n"
    + "".join(f"{n}\t{w}\tx\t{t}\n" for n, (w, t) in enumerate(zip(JAZZ.words, JAZZ.tags, strict=True))),
    "a.txt": "# Intent: music/play\nplay O\ncool B-genre\njazz I-genre\nat O\n7:30 B-time\n",
    "a.csv": f"Text;Domain;Intent;Tags\n{JAZZ.text};music;music/play;{' '.join(JAZZ.tags)}\n",
    "a.jsonl": json.dumps(JAZZ._asdict()) + "\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("as_windows_saves", [False, True])
def test_every_layout_gives_the_same_utterance(tmp_path, name, as_windows_saves):
    text = "\ufeff" + f"\n{FILES[name]}\n\n".replace("\n", "\r\n") if as_windows_saves else FILES[name]
    (tmp_path / name).write_bytes(text.encode())
    assert read_utterances(tmp_path / name) == [JAZZ]


def test_rasa_markup(tmp_path):
    (tmp_path / "nlu.yml").write_text(
        "nlu:\n- intent: no\n  examples: |\n"
        '    - from [New York]{"entity": "city", "role": "from"}, [today](day:now)!\n'
        "- synonym: now\n  examples: |\n    - today\n- intent: 1\n  examples:\n  - text: hi\n"
    )
    first, second = read_utterances(tmp_path / "nlu.yml")
    assert (first.intent, first.text, first.slots()) == (
        "no",
        "from New York, today!",
        [("city.from", "New York"), ("day", "today")],
    )
    assert second == (("hi",), "default", "1", ("O",))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,intent,tags\na b,x,O\n", "row 2, has 2 words but 1 tags"),
        ("a.csv", "text,intent,tags\na,x,genre\n", "'genre', not O"),
        ("a.csv", "text,intent,slots\na,x,B-y\n", 'named "tags"'),
        ("a.csv", "text,intent\n" + "a " * 257 + ",x\n", "257 words"),
        ("a.conll", "a\tO\n", "# intent = NAME"),
        ("top", "a:O <=> x\nb c <=> x\n", "line 2"),
        ("a.yml", "nlu: [", "valid YAML"),
        ("a.yml", "nlu: " + "[" * 5000, "valid YAML"),
        ("a.yml", "stories: []", "`nlu:`"),
        ("a.jsonl", "", "from 1 to"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(backchannel.InputError, match=message):
        read_utterances(tmp_path / name)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    name=st.sampled_from(list(FILES)),
    place=st.integers(0, 200),
    cut=st.integers(0, 9),
    extra=st.text(':\t\n ,#{}"B-1', max_size=3),
)
def test_a_mangled_file_is_read_whole_or_refused(tmp_path_factory, name, place, cut, extra):
    path, place = tmp_path_factory.getbasetemp() / name, place % len(FILES[name])
    path.write_text(FILES[name][:place] + extra + FILES[name][place + cut :])
    try:
        assert all(len(u.words) == len(u.tags) > 0 and u.intent for u in read_utterances(path))
    except backchannel.InputError as error:
        assert name in str(error)


def test_three_files_of_different_lengths_are_refused(tmp_path):
    for name, text in (("seq.in", "a\nb\n"), ("seq.out", "O\nO\n"), ("label", "x\n")):
        (tmp_path / name).write_text(text)
    with pytest.raises(backchannel.InputError, match=r"Line 2 .* has no intent"):
        backchannel.load_slu_data(str(tmp_path))


@pytest.mark.parametrize(("name", "sizes", "seen"), [("snips", (13_784, 700), 27), ("top", (34_702, 8621), 2930)])
def test_the_public_sets(public_data, name, sizes, seen):
    data = backchannel.load_slu_data(public_data(name))
    trained = {utterance.text.lower() for utterance in data.train}
    assert (len(data.train), len(data.test)) == sizes
    assert len({utterance.domain for utterance in data.train}) == 3
    assert sum(utterance.text.lower() in trained for utterance in data.test) == seen


def _in_lower_case(utterance):
    return utterance.intent, plain_text(utterance.text), *((slot, plain_text(v)) for slot, v in utterance.slots())


def test_real_samples(public_data, beside_data):
    published = read_utterances(beside_data("samples/top-pytext.tsv"))
    converted = {_in_lower_case(utterance) for utterance in backchannel.load_slu_data(public_data("top")).train}
    assert sum(_in_lower_case(utterance) in converted for utterance in published) >= 195
    assert len(read_utterances(beside_data("samples/xsid.conll"))) == 300
    assert ("account_type", "credit card") in {
        slot for u in read_utterances(beside_data("samples/rasa-nlu.yml")) for slot in u.slots()
    }


def test_a_slot_that_opens_with_an_i_tag():
    assert (spans(["I-x", "I-x"]), spans(["I-x", "I-x"], strict=True)) == ([("x", 0, 2)], [])


def test_words_keep_their_accents_and_vowel_signs():
    assert split_words("cafe\u0301, \u0928\u092e\u0938\u094d\u0924\u0947! It's 7:30.") == (
        "caf\xe9",
        ",",
        "\u0928\u092e\u0938\u094d\u0924\u0947",
        "!",
        "It's",
        "7:30",
        ".",
    )


def test_labels_that_differ_only_in_case_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text,intent\na,Play\nb,play\n")
    with pytest.raises(backchannel.InputError, match="'Play' and 'play'"):
        backchannel.train(tmp_path / "a.csv", encoder="scratch", out=tmp_path / "out")
