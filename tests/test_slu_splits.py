"""Which files are read for what, and that no score on training data passes for a test score."""

from pathlib import Path

import pytest

import backchannel

CASES = Path(__file__).parent / "cases"


def write_table(path, texts, extra=""):
    header = "text,intent" + (",feedback" if extra else "")
    path.write_text(header + "\n" + "".join(f"{text},go{extra}\n" for text in texts))
    return str(path)


def folder_of(folder, names):
    """Each file has one utterance: its own name."""
    for name in names.split():
        write_table(folder / name, [name])
    return str(folder)


def train(data, out, **options):
    return backchannel.train(data, out=out, encoder="scratch", settings={"max_steps": 2}, threads=1, **options)


@pytest.mark.parametrize(
    ("trained", "tested", "unused"),
    [
        ("train.csv", "testing.csv", ""),
        ("trainset.csv", "test.csv", ""),
        ("myTrain.csv", "TestSet.csv", "latest.csv train.py"),
        ("dev.csv eval.csv train.csv", "held-out.csv", ""),
        ("train.csv", "eval.csv", "test.xlsx"),
    ],
)
def test_each_file_has_a_role_or_is_named(tmp_path, caplog, trained, tested, unused):
    data = backchannel.load_slu_data(folder_of(tmp_path, f"{trained} {tested} {unused}"))
    assert [[u.text for u in part] for part in (data.train, data.test)] == [trained.split(), tested.split()]
    assert f"Not used: {', '.join(unused.split())}." in caplog.text if unused else not caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("data.csv test.csv", "no role: data.csv"),
        ("train_test.csv train.csv", "both to train and to test"),
        ("a.csv b.csv", "It holds: a.csv, b.csv"),
        ("test.csv", "only test data"),
    ],
)
def test_an_ambiguous_folder_is_not_trained_on(tmp_path, names, message):
    with pytest.raises(backchannel.InputError, match=message):
        train(folder_of(tmp_path, names), tmp_path / ".model")


@pytest.mark.parametrize(
    ("case", "count", "slots"),
    [
        ("top-as-published", 1, []),
        ("stray-json", 1, []),
        ("misread/two_nlu.yml", 2, []),
        ("misread/utterances.parquet", 100, []),
        ("misread/hash.conll", 1, [("topic", "#metoo")]),
        ("rasa-split", 8, [("hour", "7"), ("city", "Paris"), ("city", "Rome"), ("n", "twenty")]),
    ],
)
def test_files_as_their_makers_wrote_them(case, count, slots):
    utterances = backchannel.load_slu_data(str(CASES / case)).train
    assert len(utterances) == count
    assert set(slots) <= {slot for utterance in utterances for slot in utterance.slots()}


def test_tops_conll_file_alone():
    [utterance] = backchannel.load_slu_data(str(CASES / "top-as-published" / "train-en.conllu")).train
    assert utterance.tags == ("O", "O", "O")


def test_a_column_that_is_not_used_is_named(tmp_path, caplog):
    with pytest.raises(backchannel.InputError, match="column ner_tags"):
        backchannel.load_slu_data(str(CASES / "misread" / "ner_tags.csv"))
    (tmp_path / "a.txt").write_text("text\tintent\tlocale\nplay it\tgo\ten\n")
    assert backchannel.load_slu_data(str(tmp_path / "a.txt")).train[0].text == "play it"
    assert "isn't used: locale" in caplog.text


def test_a_model_is_never_scored_on_the_file_that_it_learned(tmp_path):
    data = write_table(tmp_path / "a.csv", "abcdef")
    whole = train(data, tmp_path / "whole")
    for same in (data, write_table(tmp_path / "copy.csv", "FEDCBA")):
        with pytest.raises(backchannel.InputError, match="trained on every utterance"):
            backchannel.evaluate(whole, same)
    assert backchannel.evaluate(train(data, tmp_path / "part", labelled=2), data).count == 4


def test_unseen_leaves_out_the_logs_of_all_rounds(tmp_path):
    model = tmp_path / "start"
    train(write_table(tmp_path / "labels.csv", "ab"), model)
    for text in ("c", "d"):
        log = backchannel.import_log(write_table(tmp_path / f"{text}.csv", text, ",1"), out=tmp_path / f"{text}.log")
        backchannel.train_from_log(
            log, model, out=tmp_path / text, settings={"max_steps": 2, "check": False}, threads=1
        )
        model = tmp_path / text
    (tmp_path / "test.csv").write_text("text,intent\nC,go\nd,go\ne,other\n")
    metrics = backchannel.evaluate(model, str(tmp_path / "test.csv")).metrics
    assert (metrics["intent_accuracy"].mean, metrics["unseen_intent_accuracy"].mean) == (pytest.approx(2 / 3), 0)
