"""Which of the paths given to `human score` are the key, which hold answers, and which files are left unread."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.eval.human.key import CROWD_TABLE, KEY, PAGE, Key, is_key
from backchannel.files import PathLike, ending_of, read_text
from backchannel.tabular import TABLE_ENDINGS

_MAX_KEY_CHARACTERS = 16 << 20


@dataclass(frozen=True)
class Sources:
    key_file: Path
    key: Key
    answer_files: list[Path]
    unread_files: list[Path]
    """Those that lie in a given folder."""


def find_sources(files: Iterable[PathLike], key: PathLike | None) -> Sources:
    """A study's folder stands for its key and crowd table or, if it is all that is given, for every table in it."""
    paths = [Path(path) for path in files]
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    studies = [path for path in paths if (path / KEY).is_file()]
    keys = [path for path in paths if _is_key_file(path)]
    given = [path for path in paths if path not in (*studies, *keys)]
    found = {path: visible_files(path) for path in paths if path.is_dir()}
    answer_files = [path for path in given if not path.is_dir()]
    for folder, contents in found.items():
        is_only_for_key = folder in studies and bool(given)
        if folder in studies:
            keys.append(folder / KEY)
        else:
            keys += filter(_is_key_file, contents)
        tables = [path for path in contents if ending_of(path) in TABLE_ENDINGS]
        answer_files += [path for path in tables if not is_only_for_key or path == folder / CROWD_TABLE]
    if key:
        keys.insert(0, Path(key, KEY) if Path(key).is_dir() else Path(key))
    keys = _distinct(keys) or _keys_beside(answer_files)[:1]
    used = {path.resolve() for path in (*keys, *answer_files, *(study / PAGE for study in studies))}
    unread = [path for contents in found.values() for path in contents if path.resolve() not in used]
    only_key = _only_key(keys)
    return Sources(keys[0], only_key, _distinct(answer_files), _distinct(unread))


def _is_key_file(path: Path) -> bool:
    return path.is_file() and (path.name == KEY or is_key(path))


def visible_files(folder: Path) -> list[Path]:
    """Without hidden files, and those that mark a spreadsheet as open."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )


def _distinct(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _keys_beside(paths: list[Path]) -> list[Path]:
    return [folder / KEY for path in paths for folder in path.resolve().parents[:2] if (folder / KEY).is_file()]


def _only_key(paths: list[Path]) -> Key:
    if not paths:
        raise InputError(f"Give the study's {KEY} too, or the folder that `human export` wrote.")
    key = _read_key(paths[0])
    for other in paths[1:]:
        if _read_key(other) != key:
            raise InputError(f"{paths[0]} and {other} are the keys of two studies. Score one at a time.")
    return key


def _read_key(path: Path) -> Key:
    try:
        return Key.model_validate_json(read_text(path, _MAX_KEY_CHARACTERS))
    except ValidationError as error:
        raise InputError(f"{path} isn't a key that `human export` wrote: {explain(error)}.") from None
