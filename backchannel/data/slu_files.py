"""Reading SLU data: SNIPS's three files, TOP in both layouts, CoNLL with intents, Rasa, and plain tables."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, locate
from backchannel.data.rasa import read_rasa
from backchannel.data.slu_tables import read_table
from backchannel.data.utterances import ONLY_DOMAIN, SluData, Utterance, checked
from backchannel.errors import InputError
from backchannel.files import ending_of, parse_json, read_lines
from backchannel.tabular import TABLE_ENDINGS

MAX_UTTERANCES = 2_000_000

Located = Iterator[tuple[str, Utterance]]

# As Falke and Lehnen 2021 group them.
_SNIPS_DOMAINS = {
    **dict.fromkeys(("AddToPlaylist", "PlayMusic"), "music"),
    **dict.fromkeys(("RateBook", "SearchCreativeWork"), "works"),
    **dict.fromkeys(("BookRestaurant", "SearchScreeningEvent", "GetWeather"), "outings"),
}
_SPLIT = re.compile(r"(?<![a-z])(?:(?P<test>test)|train(?:ing)?|val|valid|validation|dev|eval)(?![a-z])")
_TOP_ARROW = " <=> "
_CHARACTER_SPAN = re.compile(r"(\d{1,9}):(\d{1,9}):(.+)")
_INTENT_COMMENT = re.compile(r"#\s*intent\s*[=:]\s*(.*)", re.IGNORECASE)


def read_slu_data(data: str) -> SluData:
    """A named data set, a folder of splits, or one file or three-file folder, which is then not split."""
    path = locate(data) if data in DATA_SETS else Path(data)
    if not path.is_dir() or (path / "seq.in").exists():
        utterances = read_utterances(path)
        return SluData(data, utterances, utterances)
    train: list[Utterance] = []
    test: list[Utterance] = []
    for entry in sorted(path.iterdir()):
        if (split := _SPLIT.search(entry.name.lower())) and not entry.name.startswith((".", "~")):
            (test if split["test"] else train).extend(read_utterances(entry))
    if not train and not test:
        raise InputError(
            f"{path} has neither the db/ folder of dialog data, nor SLU files with train, valid or test in their names."
        )
    return SluData(data, train or test, test or train)


def read_utterances(path: Path) -> list[Utterance]:
    located = itertools.islice(_reader(path)(path), MAX_UTTERANCES + 1)
    utterances = [checked(utterance, where) for where, utterance in located]
    if not 1 <= len(utterances) <= MAX_UTTERANCES:
        raise InputError(f"{path} must hold from 1 to {MAX_UTTERANCES:,} labelled utterances.")
    return utterances


def _reader(path: Path) -> Callable[[Path], Located]:
    if path.is_dir():
        return _read_three_files
    if ending_of(path) in (".yml", ".yaml"):
        return read_rasa
    if ending_of(path) in (".conll", ".conllu", ".iob", ".bio"):
        return _read_conll
    first = next((line for _, line in _numbered(path)), "")
    if _TOP_ARROW in first and ending_of(path) not in TABLE_ENDINGS:
        return _read_top
    if first.count("\t") == 4 and "tokenSpans" in first:
        return _read_pytext
    return _read_conll if ending_of(path) == ".txt" else read_table


def _numbered(path: Path) -> Iterator[tuple[str, str]]:
    return ((f"{path}, line {n},", line) for n, line in enumerate(read_lines(path), start=1) if not line.isspace())


def _with_domain(words: list[str], intent: str, tags: list[str]) -> Utterance:
    domain = intent.partition("/")[0] if "/" in intent else _SNIPS_DOMAINS.get(intent, ONLY_DOMAIN)
    return Utterance(tuple(words), domain, intent, tuple(tags))


def _read_three_files(folder: Path) -> Located:
    files = (read_lines(folder / name) for name in ("seq.in", "label", "seq.out"))
    for number, (text, intent, tags) in enumerate(itertools.zip_longest(*files, fillvalue=""), start=1):
        if (text + intent + tags).strip():
            yield f"Line {number} of the files in {folder}", _with_domain(text.split(), intent.strip(), tags.split())


def _read_top(path: Path) -> Located:
    for where, line in _numbered(path):
        sentence, _, intent = line.rpartition(_TOP_ARROW)
        pairs = [item.rpartition(":") for item in sentence.split()]
        if not pairs or not all(word for word, _, _ in pairs):
            raise InputError(f"{where} must read `word:TAG word:TAG <=> domain__intent`.")
        tags = [tag.replace("__", "/") for _, _, tag in pairs]
        yield where, _with_domain([word for word, _, _ in pairs], intent.strip().replace("__", "/"), tags)


def _read_pytext(path: Path) -> Located:
    for where, line in _numbered(path):
        try:
            intent, slots, _, _, tokens = line.split("\t")
            tokenised = parse_json(tokens, where)["tokenizations"][0]
            words = [str(word) for word in tokenised["tokens"]]
            extents = [(span["start"], span["start"] + span["length"]) for span in tokenised["tokenSpans"]]
            tags = ["O"] * len(extents)
            for item in filter(None, slots.split(",")):
                start, end, slot = _CHARACTER_SPAN.findall(item)[0]
                inside = [i for i, (first, last) in enumerate(extents) if first < int(end) and last > int(start)]
                tags[inside[0] : inside[-1] + 1] = [f"B-{slot}"] + [f"I-{slot}"] * (len(inside) - 1)
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{where} must have TOP's five columns: intent, start:end:slot spans, text, locale and tokens."
            ) from None
        yield where, _with_domain(words, intent.strip(), tags)


def _read_conll(path: Path) -> Located:
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), start=1))
    for is_text, group in itertools.groupby(lines, key=lambda pair: bool(pair[1])):
        if not is_text:
            continue
        numbers, block = zip(*itertools.islice(group, 10_000), strict=True)
        where = f"The utterance at line {numbers[0]} of {path}"
        comments = list(itertools.takewhile(lambda line: line[0] == "#" and not line.startswith("#\t"), block))
        rows = [line.split("\t" if "\t" in line else None) for line in block[len(comments) :]]
        if not rows:
            continue
        intents = [found[1] for line in comments if (found := _INTENT_COMMENT.fullmatch(line))]
        intents = intents or [row[2] for row in rows if len(row) == 4]
        if not intents or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
            raise InputError(f"{where} needs a line `# intent = NAME`, then a word and its tag on each line.")
        word_column = len(rows[0]) > 2 and all(row[0].isdigit() for row in rows)
        yield where, _with_domain([row[word_column] for row in rows], intents[0], [row[-1].strip() for row in rows])
