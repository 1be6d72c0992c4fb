"""SLU data from a path. Each file of a folder is trained on, tested on, or named as unused."""

import glob
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, locate
from backchannel.data.clinc import FULL_FILE
from backchannel.data.slu_dataset import Examples, SluData
from backchannel.data.slu_files import CONLL_ENDINGS, holds_massive, is_readable, read_file
from backchannel.data.slu_json import opens_as_utterances
from backchannel.data.splits import Role, roles_in_name
from backchannel.data.utterances import Utterance, plain_text
from backchannel.errors import InputError
from backchannel.files import ending_of

logger = logging.getLogger(__name__)

_MAX_NAMES = 30
_SNIPS_ROLES: dict[str, Role] = {"train": "train", "validate": "eval"}


def read_slu_data(data: str) -> SluData:
    """A named data set, a folder of splits, or one file or three-file folder, which may mark its own test part."""
    path = locate(data) if data in DATA_SETS else Path(data)
    if (path / FULL_FILE).is_file():
        path /= FULL_FILE  # CLINC150's other files are samples of this one
    if not path.is_dir() or (path / "seq.in").exists():
        examples = read_file(path)
        return SluData(data, examples.utterances, list(examples.test) or examples.utterances, examples.synonyms)
    entries = _entries(path)
    train_files, test_files = _assign_roles(path, entries)
    train, used_for_training = _read_together(train_files)
    tested, used_for_testing = _read_together(test_files)
    test = [*train.test, *tested.utterances, *tested.test]
    if not (train.utterances or test):
        raise InputError(
            f"{path} has neither the db/ folder of dialog data, nor SLU files with train, valid or test in their "
            f"names. Rename its files, or give one of them as the data. It holds: {_names(entries)}."
        )
    unused = [entry for entry in entries if entry not in (*used_for_training, *used_for_testing)]
    if unused or len(used_for_testing) > 1:
        logger.warning(
            "In %s, the training data is %s, and the test data is %s. Not used: %s.",
            path,
            *map(_names, (used_for_training, used_for_testing, unused)),
        )
    return SluData(data, train.utterances, test or train.utterances, train.synonyms)


def _entries(folder: Path) -> list[Path]:
    """The Snips benchmark has a folder for each intent. Its files stand in its place."""
    entries = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith((".", "~")):
            snips_files = sorted(entry.glob(f"*_{glob.escape(entry.name)}*.json")) if entry.is_dir() else []
            entries += list(filter(opens_as_utterances, snips_files)) or [entry]
    return entries


def _roles(entry: Path) -> set[Role]:
    """A Snips file is named for its role and then its intent. It has only `validate` files to test on."""
    prefix = entry.name.partition("_")[0]
    if ending_of(entry) == ".json" and prefix in _SNIPS_ROLES:
        return {_SNIPS_ROLES[prefix]}
    return roles_in_name(entry)


def _assign_roles(folder: Path, entries: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    roles = {entry: _roles(entry) for entry in entries if is_readable(entry)}
    if not any(roles.values()):  # MASSIVE's files are named for their languages, and each row has a role
        return list(filter(holds_massive, roles)), []
    for entry, entry_roles in roles.items():
        if "test" in entry_roles and entry_roles & {"train", "valid"}:
            raise InputError(f"The name of {entry} says both to train and to test on it. Rename it, or move it away.")
    test = [entry for entry, entry_roles in roles.items() if "test" in entry_roles]
    # Beside a test file, `eval` is TOP's word for validation. Without one, it is what to evaluate on.
    if not test:
        test = [entry for entry, entry_roles in roles.items() if entry_roles == {"eval"}]
    train = [entry for entry, entry_roles in roles.items() if entry_roles and entry not in test]
    unnamed = [entry for entry, entry_roles in roles.items() if not entry_roles]
    if unnamed and (train or test) and not any("train" in entry_roles for entry_roles in roles.values()):
        raise InputError(
            f"It isn't clear what to train on in {folder}: no name has train in it, and these have no role: "
            f"{_names(unnamed)}. Put train in the training file's name, or give one file as the data."
        )
    return train, test


def _read_together(files: Sequence[Path]) -> tuple[Examples, list[Path]]:
    """Their examples, and the files that gave some. Files with one stem may be the same data in two layouts."""
    marked_test: list[Utterance] = []
    together = Examples([], {}, marked_test)
    used = []
    by_stem: dict[Path, list[Utterance]] = {}
    for file in sorted(files, key=lambda file: (_stem(file), ending_of(file) in CONLL_ENDINGS)):
        examples = read_file(file, may_be_empty=True)
        namesakes = by_stem.setdefault(_stem(file), [])
        new = _not_among(namesakes, examples.utterances, file) if namesakes else examples.utterances
        namesakes.extend(new)
        together.utterances.extend(new)
        together.synonyms.update(examples.synonyms)
        marked_test.extend(examples.test)
        if new or examples.synonyms or examples.test:
            used.append(file)
    return together, used


def _stem(file: Path) -> Path:
    """Snips's train_X.json and train_X_full.json share utterances too."""
    name = file.name.removesuffix(".gz").replace("_full.json", ".json")
    return file.with_name(name).with_suffix("")


def _not_among(known: Sequence[Utterance], utterances: Sequence[Utterance], file: Path) -> list[Utterance]:
    intents: dict[str, set[str]] = {}
    for utterance in known:
        intents.setdefault(plain_text(utterance.text), set()).add(utterance.intent)
    new = []
    for utterance in utterances:
        known_intents = intents.get(plain_text(utterance.text))
        if known_intents is None:
            new.append(utterance)
        elif utterance.intent not in known_intents:
            raise InputError(
                f"{file} and its namesake give {utterance.text!r} different intents. Move one of them away."
            )
    return new


def _names(paths: Iterable[Path]) -> str:
    names = [path.name for path in paths]
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more if names else "nothing"
