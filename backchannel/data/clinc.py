"""Reading CLINC150 (Larson et al. 2019): one JSON object with a list of [text, intent] pairs for each part."""

from collections.abc import Mapping
from pathlib import Path

from backchannel.data.catalog import locate
from backchannel.data.slu_dataset import Examples
from backchannel.data.slu_json import read_object
from backchannel.data.utterances import ONLY_DOMAIN, Utterance, checked, from_pieces
from backchannel.errors import InputError

FULL_FILE = "data_full.json"
_DOMAINS_FILE = "domains.json"
_PARTS = ("train", "val", "test", "oos_train", "oos_val", "oos_test")


def is_clinc(content: Mapping[str, object]) -> bool:
    parts = (content.get(part) for part in _PARTS)
    return any(isinstance(pairs, list) and pairs and isinstance(pairs[0], list) for pairs in parts)


def read_clinc(content: Mapping[str, object], path: Path) -> Examples:
    """Without the utterances that are out of scope, since they have no intent."""
    parts = _read_parts(content, path)
    return Examples([*parts["train"], *parts["val"]], {}, parts["test"])


def clinc150_parts() -> dict[str, list[Utterance]]:
    """train, val and test and, with the intent `oos` for out of scope, oos_train, oos_val and oos_test."""
    path = locate("clinc150") / FULL_FILE
    return _read_parts(read_object(path), path)


def _read_parts(content: Mapping[str, object], path: Path) -> dict[str, list[Utterance]]:
    domains = _domains_by_intent(path.with_name(_DOMAINS_FILE))
    parts: dict[str, list[Utterance]] = {}
    for part in _PARTS:
        pairs = enumerate(_list_under(part, content, path), start=1)
        parts[part] = [_utterance(pair, domains, f"{path}, {part}, item {number},") for number, pair in pairs]
    return parts


def _utterance(pair: object, domains: dict[str, str], where: str) -> Utterance:
    match pair:
        case [str(text), str(intent)]:
            return checked(from_pieces([(text.strip(), None)], domains.get(intent, ONLY_DOMAIN), intent), where)
    raise InputError(f'{where} must be ["TEXT", "INTENT"].')


def _domains_by_intent(path: Path) -> dict[str, str]:
    domains = read_object(path) if path.is_file() else {}
    return {str(intent): domain for domain in domains for intent in _list_under(domain, domains, path)}


def _list_under(key: str, content: Mapping[str, object], path: Path) -> list[object]:
    items = content.get(key, [])
    if not isinstance(items, list):
        raise InputError(f"{path} needs a list under {key!r}.")
    return items
