"""Reading a file of SLU data in any layout. SNIPS's three files, TOP and CoNLL are read here."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from backchannel.data.clinc import is_clinc, read_clinc
from backchannel.data.massive import is_massive, read_massive
from backchannel.data.rasa import read_rasa
from backchannel.data.slu_dataset import MAX_UTTERANCES, Examples
from backchannel.data.slu_json import opens_as_utterances, read_object
from backchannel.data.slu_tables import read_table
from backchannel.data.snips import SNIPS_DOMAINS, read_snips
from backchannel.data.utterances import (
    ONLY_DOMAIN,
    SlotSpan,
    Synonyms,
    Utterance,
    checked,
    in_text,
    is_tag,
    split_words,
    value_span,
    with_slots,
)
from backchannel.errors import InputError
from backchannel.files import ending_of, read_lines
from backchannel.tabular import TABLE_ENDINGS, is_table, read_rows

CONLL_ENDINGS = (".conll", ".conllu", ".iob", ".bio")
_RASA_ENDINGS = (".yml", ".yaml")
_THREE_FILES = ("seq.in", "label", "seq.out")

LocatedUtterances = Iterator[tuple[str, Utterance]]
"""Each after its place in the file, for error messages."""

_TOP_ARROW = " <=> "
_CHARACTER_SPAN = re.compile(r"(\d{1,9}):(\d{1,9}):(.+)")
_COMMENT = re.compile(r"#\s*(intent|text)\s*[=:]\s*(.*)", re.IGNORECASE)


def read_file(path: Path, may_be_empty: bool = False) -> Examples:
    """With `may_be_empty`, one of Rasa's files may lack examples, as those of its responses do."""
    examples = _read_examples(path)
    count = len(examples.utterances) + len(examples.test)
    if not count and ending_of(path) in _RASA_ENDINGS:
        if not may_be_empty:
            raise InputError(f"{path} needs a list under `nlu:`, with an `intent` and its `examples` in each entry.")
    elif not 1 <= count <= MAX_UTTERANCES:
        raise InputError(f"{path} must hold from 1 to {MAX_UTTERANCES:,} labelled utterances.")
    return examples


def _read_examples(path: Path) -> Examples:
    if ending_of(path) == ".json":
        content = read_object(path)
        return read_clinc(content, path) if is_clinc(content) else read_snips(content, path)
    synonyms: Synonyms = {}
    reader = _reader(path, synonyms)
    if reader is read_table and holds_massive(path):
        return read_massive(read_rows(path))
    located = itertools.islice(reader(path), MAX_UTTERANCES + 1)
    return Examples([checked(utterance, where) for where, utterance in located], synonyms)


def holds_massive(path: Path) -> bool:
    return ending_of(path) in TABLE_ENDINGS and any(map(is_massive, itertools.islice(read_rows(path), 1)))


def read_utterances(path: Path) -> list[Utterance]:
    return read_file(path).utterances


def is_readable(path: Path) -> bool:
    """Whether an entry of a folder is in a layout that may hold utterances."""
    if path.is_dir():
        return any((path / name).exists() for name in _THREE_FILES)
    if ending_of(path) in (*TABLE_ENDINGS, *_RASA_ENDINGS, *CONLL_ENDINGS):
        return True
    if ending_of(path) == ".json":
        return opens_as_utterances(path)
    try:
        opening = [line.strip() for _, line in itertools.islice(_nonblank_lines(path), 20)]
    except InputError:
        return ending_of(path) == ".txt"  # reading it says what is wrong
    if opening and (_is_top(opening[0]) or _is_pytext(opening[0])):
        return True
    return ending_of(path) == ".txt" and (is_table(path) or any(map(_is_conll_word, opening)))


def _is_top(line: str) -> bool:
    return _TOP_ARROW in line


def _is_pytext(line: str) -> bool:
    return line.count("\t") == 4 and "tokenSpans" in line


def _reader(path: Path, synonyms: Synonyms) -> Callable[[Path], LocatedUtterances]:
    if path.is_dir():
        return _read_three_files
    if ending_of(path) in _RASA_ENDINGS:
        return functools.partial(read_rasa, synonyms=synonyms)
    if ending_of(path) in CONLL_ENDINGS:
        return _read_conll
    if ending_of(path) == ".parquet":
        return read_table
    first = next((line for _, line in _nonblank_lines(path)), "")
    if _is_top(first) and ending_of(path) not in TABLE_ENDINGS:
        return _read_top
    if _is_pytext(first):
        return _read_pytext
    return _read_conll if ending_of(path) == ".txt" and not is_table(path) else read_table


def _nonblank_lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_lines(path), start=1):
        if not line.isspace():
            yield f"{path}, line {number},", line


def _domain_of(intent: str) -> str:
    return intent.partition("/")[0] if "/" in intent else SNIPS_DOMAINS.get(intent, ONLY_DOMAIN)


def _with_domain(words: list[str], intent: str, tags: list[str]) -> Utterance:
    return Utterance(tuple(words), _domain_of(intent), intent, tuple(tags))


def _read_three_files(folder: Path) -> LocatedUtterances:
    files = (read_lines(folder / name) for name in _THREE_FILES)
    for number, (text, intent, tags) in enumerate(itertools.zip_longest(*files, fillvalue=""), start=1):
        if (text + intent + tags).strip():
            yield f"Line {number} of the files in {folder}", _with_domain(text.split(), intent.strip(), tags.split())


def _read_top(path: Path) -> LocatedUtterances:
    for where, line in _nonblank_lines(path):
        sentence, _, intent = line.rpartition(_TOP_ARROW)
        pairs = [item.rpartition(":") for item in sentence.split()]
        if not pairs or not all(word for word, _, _ in pairs):
            raise InputError(f"{where} must read `word:TAG word:TAG <=> domain__intent`.")
        tags = [tag.replace("__", "/") for _, _, tag in pairs]
        yield where, _with_domain([word for word, _, _ in pairs], intent.strip().replace("__", "/"), tags)


def _read_pytext(path: Path) -> LocatedUtterances:
    for where, line in _nonblank_lines(path):
        try:
            intent, items, text, _, _ = line.split("\t")
            slots = sorted((_slot_span(item, text) for item in items.split(",") if item), key=lambda span: span.start)
        except (ValueError, IndexError):
            raise InputError(
                f"{where} must have TOP's five columns: intent, start:end:slot spans, text, locale and tokens."
            ) from None
        yield where, with_slots(split_words(text), _domain_of(intent.strip()), intent.strip(), slots)


def _slot_span(item: str, text: str) -> SlotSpan:
    start, end, slot = _CHARACTER_SPAN.findall(item)[0]
    value = text[int(start) : int(end)]
    if not value.strip():
        raise ValueError("the span holds no text")
    return value_span(slot, int(start), value)


def _conll_cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
    return [*cells[:-1], "O"] if cells[-1] == "NoLabel" else cells  # as TOP spells it


def _is_conll_word(line: str) -> bool:
    cells = _conll_cells(line)
    return len(cells) > 1 and is_tag(cells[-1])


def _is_conll_comment(line: str) -> bool:
    """A word may start with # too, but then only its tag follows it."""
    is_word = _is_conll_word(line) and ("\t" in line or not line.startswith("# ") or len(line.split()) == 2)
    return line.startswith("#") and (_COMMENT.fullmatch(line) is not None or not is_word)


def _stated_in(comments: list[str]) -> dict[str, str]:
    """The first intent and the first text that the comments give."""
    stated: dict[str, str] = {}
    for match in filter(None, map(_COMMENT.fullmatch, comments)):
        stated.setdefault(match[1].lower(), match[2])
    return stated


def _read_conll(path: Path) -> LocatedUtterances:
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), start=1))
    for is_text, group in itertools.groupby(lines, key=lambda pair: bool(pair[1])):
        if not is_text:
            continue
        numbers, block = zip(*itertools.islice(group, 10_000), strict=True)
        where = f"The utterance at line {numbers[0]} of {path}"
        comments = list(itertools.takewhile(_is_conll_comment, block))
        rows = [_conll_cells(line) for line in block[len(comments) :]]
        if not rows:
            continue
        stated = _stated_in(comments)
        intent_in_column = rows[0][2] if len(rows[0]) == 4 else None
        intent = stated.get("intent", intent_in_column)
        if intent is None or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
            raise InputError(f"{where} needs a line `# intent = NAME`, then a word and its tag on each line.")
        is_numbered = len(rows[0]) > 2 and all(row[0].isdigit() for row in rows)
        word_column = 1 if is_numbered else 0
        utterance = _with_domain([row[word_column] for row in rows], intent, [row[-1] for row in rows])
        if "text" in stated:
            utterance = in_text(checked(utterance, where), stated["text"])
        yield where, utterance
