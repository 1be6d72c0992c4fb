"""Reading Rasa's NLU training data."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from backchannel.data.utterances import ONLY_DOMAIN, Synonyms, Utterance, from_pieces, plain_text
from backchannel.errors import InputError
from backchannel.files import parse_json, read_text

MAX_CHARACTERS = 32 << 20

_ENTITY = re.compile(
    r"\[(?P<text>[^\[\]]+)\]"
    r"(?:\((?P<name>[^:()]+)(?::(?P<value>[^()]*))?\)|(?P<json>\{[^{}]*\}|\[\s*\{[^\[\]]*\}\s*\]))"
)


class _Loader(yaml.BaseLoader):
    """Builds only strings, lists and dictionaries, so an intent named `no` stays a name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep only the last value of a repeated key, as in two files that were pasted together."""
        mapping = super().construct_mapping(node, deep)
        for name in ("nlu", "intent", "synonym", "examples"):
            repeats = [(key, value) for key, value in node.value if key.value == name]
            if len(repeats) < 2:
                continue
            blocks = [self.construct_object(value, deep) for _, value in repeats]
            if name != "nlu" or not all(isinstance(block, list) for block in blocks):
                raise yaml.MarkedYAMLError(problem=f"`{name}:` is repeated", problem_mark=repeats[1][0].start_mark)
            mapping[name] = [entry for block in blocks for entry in block]
        return mapping


def read_rasa(path: Path, synonyms: Synonyms) -> Iterator[tuple[str, Utterance]]:
    """Adds the file's synonyms to `synonyms`. Rasa's other files, such as stories and responses, give nothing."""
    for entry in _entries(path):
        if not isinstance(entry, dict) or not entry.keys() & {"intent", "synonym", "regex", "lookup"}:
            raise InputError(f"{path} has an entry under `nlu:` with no `intent`: {str(entry)[:80]}")
        if "synonym" in entry:
            for example in _examples(entry.get("examples"), f"{path}, synonym {entry['synonym']},"):
                synonyms[plain_text(example)] = str(entry["synonym"])
        elif isinstance(entry.get("intent"), str):
            intent = entry["intent"]
            for number, example in enumerate(_examples(entry.get("examples"), f"{path}, intent {intent},"), start=1):
                where = f"{path}, intent {intent}, example {number},"
                yield where, from_pieces(_pieces(example.strip(), where, synonyms), ONLY_DOMAIN, intent)


def _entries(path: Path) -> Iterator[object]:
    try:
        documents = list(yaml.load_all(read_text(path, MAX_CHARACTERS), _Loader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} isn't valid YAML: {' '.join(str(error).split())}") from None
    for document in filter(None, documents):
        entries = (document.get("nlu") or []) if isinstance(document, dict) else None
        if not isinstance(entries, list):
            raise InputError(f"{path} needs a list under `nlu:`, with an `intent` and its `examples` in each entry.")
        yield from entries


def _examples(examples: object, where: str) -> list[str]:
    if isinstance(examples, str):
        lines = [line.strip() for line in examples.splitlines() if line.strip() and line.lstrip()[0] != "#"]
        if all(line.startswith("-") for line in lines):
            return [line[1:] for line in lines]
    elif isinstance(examples, list):
        texts = [example.get("text") if isinstance(example, dict) else example for example in examples]
        if all(isinstance(text, str) for text in texts):
            return list(map(str, texts))
    raise InputError(f"{where} needs `examples: |` and then a line `- TEXT` for each example.")


def _pieces(example: str, where: str, synonyms: Synonyms) -> Iterator[tuple[str, str | None]]:
    """Each stretch of the example's text, with its slot if it has one."""
    end = 0
    for match in _ENTITY.finditer(example):
        entity = _entity(match, where)
        if entity.get("value") not in (None, "", match["text"]):
            synonyms[plain_text(match["text"])] = str(entity["value"])
        # A role makes a slot of its own, such as city.departure.
        slot = f"{entity['entity']}.{entity['role']}" if entity.get("role") else str(entity["entity"])
        yield example[end : match.start()], None
        yield match["text"], slot
        end = match.end()
    yield example[end:], None


def _entity(match: re.Match[str], where: str) -> dict[str, Any]:
    """Of several entities, the first counts."""
    if match["name"]:
        return {"entity": match["name"].strip(), "value": (match["value"] or "").strip()}
    annotation = parse_json(match["json"], f"An entity in {where}")
    entity: dict[str, Any] = annotation[0] if isinstance(annotation, list) else annotation
    if not entity.get("entity"):
        raise InputError(f'An entity in {where} lacks the key "entity".')
    return entity
