"""SLU data from a path. Each file of a folder is trained on, tested on, or named as unused."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from backchannel.data.catalog import DATA_SETS, locate
from backchannel.data.clinc import FULL_FILE, read_clinc
from backchannel.data.slu_dataset import Examples, SluData
from backchannel.data.slu_files import CONLL_ENDINGS, is_readable, read_file
from backchannel.data.splits import roles_in_name
from backchannel.data.utterances import Utterance, plain_text
from backchannel.errors import InputError
from backchannel.files import ending_of

logger = logging.getLogger(__name__)

_MAX_NAMES = 30


def read_slu_data(data: str) -> SluData:
    """A named data set, a folder of splits, or one file or three-file folder, which is then not split."""
    path = locate(data) if data in DATA_SETS else Path(data)
    if (path / FULL_FILE).is_file():
        return read_clinc(path / FULL_FILE, data)
    if not path.is_dir() or (path / "seq.in").exists():
        examples = read_file(path)
        return SluData(data, examples.utterances, examples.utterances, examples.synonyms)
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~")))
    train_files, test_files = _assign_roles(path, entries)
    train, used_for_training = _read_together(train_files)
    test, used_for_testing = _read_together(test_files)
    if not (train.utterances or test.utterances):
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
    return SluData(data, train.utterances, test.utterances or train.utterances, train.synonyms)


def _assign_roles(folder: Path, entries: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    roles = {entry: roles_in_name(entry) for entry in entries if is_readable(entry)}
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
    together = Examples([], {})
    used = []
    by_stem: dict[Path, list[Utterance]] = {}
    for file in sorted(files, key=lambda file: (_stem(file), ending_of(file) in CONLL_ENDINGS)):
        examples = read_file(file, may_be_empty=True)
        namesakes = by_stem.setdefault(_stem(file), [])
        new = _not_among(namesakes, examples.utterances, file) if namesakes else examples.utterances
        namesakes.extend(new)
        together.utterances.extend(new)
        together.synonyms.update(examples.synonyms)
        if new or examples.synonyms:
            used.append(file)
    return together, used


def _stem(file: Path) -> Path:
    return file.with_name(file.name.removesuffix(".gz")).with_suffix("")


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
