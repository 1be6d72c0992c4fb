"""Reading Rasa's NLU training data."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from backchannel.data.utterances import ONLY_DOMAIN, Utterance, from_pieces
from backchannel.errors import InputError
from backchannel.files import parse_json, read_text

MAX_CHARACTERS = 32 << 20

_ENTITY = re.compile(
    r"\[(?P<text>[^\[\]]+)\](?:\((?P<name>[^:()]+)(?::[^()]*)?\)|(?P<json>\{[^{}]*\}|\[\s*\{[^\[\]]*\}\s*\]))"
)


def read_rasa(path: Path) -> Iterator[tuple[str, Utterance]]:
    try:
        # This loader builds only strings, lists and dictionaries, so an intent named `no` stays a name.
        content = yaml.load(read_text(path, MAX_CHARACTERS), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} isn't valid YAML: {' '.join(str(error).split())}") from None
    entries = content.get("nlu") if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise InputError(f"{path} needs a list under `nlu:`, with an `intent` and its `examples` in each entry.")
    for entry in entries:
        if isinstance(entry, dict) and isinstance(intent := entry.get("intent"), str):
            for number, example in enumerate(_examples(entry.get("examples"), f"{path}, intent {intent},"), start=1):
                where = f"{path}, intent {intent}, example {number},"
                yield where, from_pieces(_pieces(example.strip(), where), ONLY_DOMAIN, intent)


def _examples(examples: Any, where: str) -> list[str]:
    if isinstance(examples, str):
        lines = [line.strip() for line in examples.splitlines() if line.strip() and line.lstrip()[0] != "#"]
        if all(line.startswith("-") for line in lines):
            return [line[1:] for line in lines]
    elif isinstance(examples, list):
        texts = [example.get("text") if isinstance(example, dict) else example for example in examples]
        if all(isinstance(text, str) for text in texts):
            return list(map(str, texts))
    raise InputError(f"{where} needs `examples: |` and then a line `- TEXT` for each example.")


def _pieces(example: str, where: str) -> Iterator[tuple[str, str | None]]:
    matches = list(_ENTITY.finditer(example))
    for start, match in itertools.zip_longest([0, *(match.end() for match in matches)], matches):
        yield example[start : match and match.start()], None
        if match:
            yield match["text"], (match["name"] or _slot(parse_json(match["json"], f"An entity in {where}"), where))


def _slot(annotation: Any, where: str) -> str:
    """A role makes a slot of its own, such as city.departure. Of several entities, the first counts."""
    entity = annotation[0] if isinstance(annotation, list) else annotation
    if "entity" not in entity:
        raise InputError(f'An entity in {where} lacks the key "entity".')
    return ".".join(str(entity[key]) for key in ("entity", "role") if key in entity)
