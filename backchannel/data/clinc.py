"""Reading CLINC150 (Larson et al. 2019): one JSON object with a list of [text, intent] pairs for each part."""

from pathlib import Path

from backchannel.data.catalog import locate
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import ONLY_DOMAIN, Utterance, checked, split_words
from backchannel.errors import InputError
from backchannel.files import parse_json, read_text

FULL_FILE = "data_full.json"
_DOMAINS_FILE = "domains.json"
_MAX_CHARACTERS = 64 << 20


def read_clinc(path: Path, name: str) -> SluData:
    """Without the utterances that are out of scope, which `read_parts` gives."""
    parts = read_parts(path)
    train = [*parts.get("train", ()), *parts.get("val", ())]
    return SluData(name, train, parts.get("test") or train)


def clinc150_parts() -> dict[str, list[Utterance]]:
    return read_parts(locate("clinc150") / FULL_FILE)


def read_parts(path: Path) -> dict[str, list[Utterance]]:
    """The parts are train, val and test and, with the intent `oos` for out of scope, oos_train, oos_val and oos_test.

    Domains come from a domains.json beside the file, if there is one.
    """
    domains = _domains_by_intent(path.with_name(_DOMAINS_FILE))
    parts: dict[str, list[Utterance]] = {}
    for part, pairs in _read_lists(path).items():
        parts[part] = [
            _utterance(pair, domains, f"{path}, {part}, item {number},") for number, pair in enumerate(pairs, start=1)
        ]
    return parts


def _utterance(pair: object, domains: dict[str, str], where: str) -> Utterance:
    match pair:
        case [str(text), str(intent)]:
            words = split_words(text.strip())
            return checked(Utterance(words, domains.get(intent, ONLY_DOMAIN), intent, ("O",) * len(words)), where)
    raise InputError(f'{where} must be ["TEXT", "INTENT"].')


def _domains_by_intent(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    return {str(intent): domain for domain, intents in _read_lists(path).items() for intent in intents}


def _read_lists(path: Path) -> dict[str, list[object]]:
    content = parse_json(read_text(path, _MAX_CHARACTERS), str(path))
    if not isinstance(content, dict) or not all(isinstance(items, list) for items in content.values()):
        raise InputError(f"{path} must be one JSON object whose values are lists, as in CLINC150.")
    return content
