"""Tables as people save them."""

from backchannel.tabular import read_rows, warn_of_unused_columns


def test_an_unused_column_is_named_once_and_only_if_it_holds_data(tmp_path, caplog):
    path = tmp_path / "table.csv"
    path.write_text("text,ner_tags,notes\nhi,,\nto oslo,O B-city,\nto rome,O B-city,\n", encoding="utf-8")
    for row in read_rows(path):
        warn_of_unused_columns(row, ["text", "tags"])
    (message,) = caplog.messages
    assert "isn't used: ner_tags. The columns that are read are: text, tags." in message
