"""Tables as people save them."""

import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import backchannel
from backchannel.tabular import Row, is_table, read_rows, warn_of_unused_columns


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def cells(path):
    return [dict(row.cells) for row in read_rows(path)]


def test_an_unused_column_is_named_once_and_only_if_it_holds_data(tmp_path, caplog):
    path = tmp_path / "table.csv"
    path.write_text("text,ner_tags,notes\nhi,,\nto oslo,O B-city,\nto rome,O B-city,\n", encoding="utf-8")
    for row in read_rows(path):
        warn_of_unused_columns(row, ["text", "tags"])
    (message,) = caplog.messages
    assert "isn't used: ner_tags. The columns that are read are: text, tags." in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Our labels\n\ntext,intent\n#1 hit,play\n"),
        ("a.csv", "Labels, 3 May, by Ann\nExported on,2026-05-03\ntext,intent\n#1 hit,play\n"),
        ("a.csv", '"Our ""best\nlabels";\n;\ntext;intent\n#1 hit;play\n'),
        ("a.csv", '# columns: id, text, intent\n# a stray " quote\ntext,intent\n#1 hit,play\n'),
        ("a.csv", "\ufeffsep=;\ntext;intent\n#1 hit;play\n"),
        ("a.csv", "sep=:\ntext:intent\n#1 hit:play\n"),
        ("a.csv", "text,intent\n#1 hit,play\ntext,intent\n"),
        ("a.csv", "```csv\ntext,intent\n#1 hit,play\n```\n"),
        ("a.txt", "Our labels\t\nText\tIntent\n#1 hit\tplay\n"),
    ],
)
def test_the_header_is_found_below_titles_and_comments(tmp_path, name, text):
    assert cells(saved(tmp_path / name, text)) == [{"text": "#1 hit", "intent": "play"}]


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(tmp_path):
    (row,) = read_rows(saved(tmp_path / "a.csv", "Title\n\n#,text,intent\n1,hi,greet\n"))
    assert row.where.endswith("row 4")


def test_a_full_row_above_the_header_is_not_dropped_silently(tmp_path, caplog):
    cells(saved(tmp_path / "a.csv", "hi,greet\ntext,intent\nstop,stop\n"))
    assert "line 1, is above the header" in caplog.text


def test_a_text_file_is_a_table_only_with_a_header(tmp_path):
    assert is_table(saved(tmp_path / "a.txt", "text\tintent\nhi\tgreet\n"))
    assert not is_table(saved(tmp_path / "a.txt", "# intent = read\ntext\tO\nme\tO\n"))


@pytest.mark.parametrize(
    "texts",
    [
        ['"play jazz', "stop it", 'pizza 12"'],
        ['"yesterday" by the beatles'],
        ['"yesterday"', "stop"],
        ['"never closed', "stop"],
        ['"one, two"', '"yesterday" again'],
    ],
)
def test_a_quote_is_a_character_in_plain_tsv(tmp_path, texts):
    path = saved(tmp_path / "a.tsv", "text\tintent\n" + "".join(f"{text}\tplay\n" for text in texts))
    assert cells(path) == [{"text": text, "intent": "play"} for text in texts]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("text", ['"yesterday" by the beatles', '"yesterday"', '12"', "two\nlines", "a\ttab", "plain"])
@pytest.mark.parametrize("columns", [("text", "intent"), ("intent", "text")])
def test_tsv_that_a_spreadsheet_quoted_is_unquoted(tmp_path, quoting, text, columns):
    rows = [{"text": text, "intent": "play"}, {"text": "stop", "intent": "stop"}]
    with (tmp_path / "a.tsv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, delimiter="\t", quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    assert cells(tmp_path / "a.tsv") == rows


def test_parquet_with_nanoseconds_and_text_as_bytes(tmp_path):
    times = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns", "UTC"))
    nested = pa.ListArray.from_arrays([0, 1], pa.StructArray.from_arrays([times], ["at"]))
    pq.write_table(pa.table({"Text": ["café".encode()], "at": times, "events": nested}), tmp_path / "a.parquet")
    (row,) = read_rows(tmp_path / "a.parquet")
    assert (row.text("text"), row.cells["at"]) == ("café", 1_700_000_000_123_456_789)


def test_decimal_commas(tmp_path):
    path = saved(tmp_path / "a.csv", "text;intent;propensities;sampled;feedback\nstop;stop;1,000 0,75 50%;1;1,0\n")
    (row,) = backchannel.import_log(path, out=tmp_path / "log").read().to_pylist()
    assert (row["probabilities"], row["feedback"]) == ([1, 0.75, 0.5], True)
    with pytest.raises(backchannel.InputError, match="decimals or thousands"):
        Row("here", {}).number("turn", "1,200")


class Echo:
    """Negative if the reply begins with no."""

    needs = ("text",)

    def detect(self, exchange):
        return [not turn.reply.startswith("no") for turn in exchange.text]


def detected(path):
    return [(row["response"], row["reply"], row["feedback"]) for row in backchannel.detect_feedback(path, Echo())]


def test_a_transcript_is_read_in_the_order_of_its_turn_column(tmp_path):
    header = "dialog,turn,speaker,text\n"
    backwards = saved(tmp_path / "a.csv", header + "a,10,user,no\na,9,system,south\na,8,user,north\n")
    assert detected(backwards) == [("south", "no", 0)]
    in_pairs = saved(tmp_path / "a.csv", header + "a,1,user,north\na,1,system,south\na,2,user,no\n")
    assert detected(in_pairs) == [("south", "no", 0)]
    with pytest.raises(backchannel.InputError, match="already has a turn 1"):
        detected(saved(tmp_path / "a.csv", header + "a,2,user,no\na,1,system,south\na,1,user,north\n"))


def test_accents_and_spaces_are_read_one_way(tmp_path):
    path = saved(tmp_path / "a.csv", "dialog,speaker,text\nZo\u00eb,system,cafe\u0301\nZoe\u0308,user,no\u00a0way\n")
    assert detected(path) == [("caf\u00e9", "no way", 0)]


def test_a_footer_does_not_become_a_dialog(tmp_path):
    path = saved(tmp_path / "a.csv", "episode,observation,system_acts,feedback\na,offered,,1\nExported by Ann,,,\n")
    with pytest.raises(backchannel.InputError, match=r"row 3, .* If it is a note, remove it"):
        backchannel.import_log(path, out=tmp_path / "log")


def test_a_turn_without_words_is_a_turn(tmp_path, caplog):
    path = saved(tmp_path / "a.csv", "dialog,speaker,text,stars\n1,user,hi,\n1,system,,\n1,user,no,2\n")
    assert detected(path) == [("", "no", 0)]
    assert "isn't used: stars." in caplog.text
    with pytest.raises(backchannel.InputError, match="column text"):
        detected(saved(tmp_path / "a.csv", "dialog,speaker,said\n1,user,hi\n"))
