"""Reading utterances from the rows of a table."""

from collections.abc import Iterator
from pathlib import Path

from backchannel.data.utterances import ONLY_DOMAIN, Utterance, checked, in_text, is_tag
from backchannel.language.tokenizer import FIRST_TOKENIZER, Words, split_words, with_text
from backchannel.tabular import Row, read_rows, warn_of_unused_columns

_COLUMNS = ("text", "words", "domain", "intent", "tags", "labelled_by")
_OTHER_NAMES_OF_TAGS = ("slots", "entities", "labels", "slot_tags", "ner_tags", "annot_utt")


def read_table(path: Path) -> Iterator[tuple[str, Utterance]]:
    for row in read_rows(path):
        where = f"{row.where},"
        utterance = checked(read_utterance(row), where)
        warn_of_unused_columns(row, _COLUMNS)
        if row.has("text"):
            utterance = in_text(utterance, row.text("text"))
        yield where, utterance


def read_utterance(row: Row) -> Utterance:
    """In the words that its tags go with. A file without the column `tags` has no slots."""
    tags = tuple(map(str, row.items("tags"))) if "tags" in row.cells else None
    if tags is None:
        _refuse_slots_elsewhere(row)
    if row.has("words"):
        given_words = tuple(map(str, row.items("words")))
        words = with_text(given_words, row.text("text") if row.has("text") else None)
    elif tags is None:
        words = split_words(row.text("text"))
    else:
        words = words_for_count(row.text("text"), len(tags))
    domain = row.name("domain") if "domain" in row.cells else ONLY_DOMAIN
    return Utterance(words, domain, row.name("intent"), ("O",) * len(words) if tags is None else tags)


def words_for_count(text: str, count: int) -> Words:
    """A row has a tag for each stretch between spaces or, if there are more, for each word that `predict` shows."""
    spaced = tuple(text.split())
    if len(spaced) != count:
        for words in (split_words(text), split_words(text, FIRST_TOKENIZER)):
            if len(words) == count:
                return words
    return spaced


def _refuse_slots_elsewhere(row: Row) -> None:
    for column, cell in row.cells.items():
        if column in _OTHER_NAMES_OF_TAGS or (column not in _COLUMNS and _holds_tags(cell)):
            raise row.error(column, 'slots go in a column named "tags", as O, B-slot or I-slot for each word')


def _holds_tags(cell: object) -> bool:
    items = cell.split() if isinstance(cell, str) else cell
    return (
        isinstance(items, list)
        and all(isinstance(item, str) and is_tag(item) for item in items)
        and "O" in items
        and len(set(items)) > 1
    )
