"""JSON files of utterances: telling them from other JSON, and loading them."""

import json
import re
from pathlib import Path

from backchannel.errors import InputError
from backchannel.files import ending_of, read_bytes

MAX_BYTES = 256 << 20
_OPENING_BYTES = 1 << 20
_SNIPS_UTTERANCE = rb'"data"\s*:\s*\[\s*\{\s*"(?:text|entity|slot_name)"'
_SNIPS_ENTITY = rb'"data"\s*:\s*\[\s*\{\s*"(?:value|synonyms)"'
_CLINC_PART = rb'"(?:oos_)?(?:train|val|test)"\s*:\s*\[\s*\[\s*"'
_UTTERANCES = re.compile(b"|".join((_SNIPS_UTTERANCE, _SNIPS_ENTITY, _CLINC_PART)))
_DIALOGS = re.compile(rb'"(?:log|turns)"\s*:\s*\[')


def opens_as_dialogs(file: Path) -> bool:
    return _DIALOGS.search(read_bytes(file, _OPENING_BYTES)) is not None


def opens_as_utterances(file: Path) -> bool:
    """Whether it starts as Snips JSON or CLINC150 does."""
    if ending_of(file) != ".json" or not file.is_file():
        return False
    opening = read_bytes(file, _OPENING_BYTES)
    return _UTTERANCES.search(opening) is not None and _DIALOGS.search(opening) is None


def read_object(path: Path) -> dict[str, object]:
    encoded = read_bytes(path, MAX_BYTES + 1)
    if len(encoded) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it.")
    try:
        content = json.loads(encoded)  # given bytes, it lets through the surrogates that a Snips file has
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must be one JSON object, as the files of Snips and CLINC150 are.")
    return content
