"""Writing a command's output. A half-written one is never seen, and `force` replaces only the product's own files."""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from backchannel.errors import InputError
from backchannel.files import PathLike, open_binary
from backchannel.scratch import is_scratch, scratch_folder

Recogniser = Callable[[Path], bool]
"""Whether the product wrote a file, judged by its content."""

_OPENING_BYTES = 1 << 16


def any_content(_: Path) -> bool:
    return True


def mentions(*phrases: str) -> Recogniser:
    """Recognises a file that has all the phrases near its start."""

    def recognise(path: Path) -> bool:
        opening = _opening(path)
        return all(phrase.encode() in opening for phrase in phrases)

    return recognise


def starts_with(pattern: bytes) -> Recogniser:
    """Recognises a file whose start matches a regular expression."""
    return lambda path: re.match(pattern, _opening(path), re.DOTALL) is not None


def _opening(path: Path) -> bytes:
    try:
        with open_binary(path) as file:
            return file.read(_OPENING_BYTES)
    except (OSError, EOFError, zlib.error):
        return b""


@dataclass(frozen=True)
class FileKind:
    name: str
    is_ours: Recogniser

    def own_files(self, path: Path) -> list[Path]:
        return [path] if path.is_file() and self.is_ours(path) else []


@dataclass(frozen=True)
class FolderKind:
    name: str
    files: Mapping[str, Recogniser]
    """By glob pattern. The first marks a folder as one of this kind."""

    def own_files(self, folder: Path) -> list[Path]:
        by_pattern = [
            [path for path in folder.glob(pattern) if _lies_in(folder, path) and is_ours(path)]
            for pattern, is_ours in self.files.items()
        ]
        is_marked = bool(by_pattern[0])
        return [path for paths in by_pattern for path in paths] if is_marked else []


def _lies_in(folder: Path, path: Path) -> bool:
    """Whether it is a plain file there, and not one that a link leads to."""
    return path.is_file() and path.resolve() == folder.resolve() / path.relative_to(folder)


@dataclass(frozen=True)
class Output:
    path: Path
    kind: FileKind | FolderKind
    force: bool = False
    inputs: Sequence[PathLike] = ()
    """The files and folders that the command reads."""

    def check(self) -> list[Path]:
        """The files that writing would replace. Call it before long work, so that a refusal comes at once."""
        if not self.path.exists() or self._is_empty_folder():
            return []
        replaced = self.kind.own_files(self.path)
        self._refuse_inputs(replaced)
        if not replaced:
            raise InputError(
                f"{self.path} exists and isn't a {self.kind.name} that Backchannel wrote, so it won't be replaced, "
                "even with --force. Choose another path."
            )
        if not self.force:
            raise InputError(f"{self.path} already exists. Choose another path, or pass --force to replace it.")
        return replaced

    def _is_empty_folder(self) -> bool:
        """Whether a folder is to be written, and the one there holds nothing but scratch folders."""
        return isinstance(self.kind, FolderKind) and self.path.is_dir() and all(map(is_scratch, self.path.iterdir()))

    def _refuse_inputs(self, replaced: list[Path]) -> None:
        folders = [folder for path in replaced for folder in path.parents if folder.is_relative_to(self.path)]
        touched = {self.path, *replaced, *folders}
        for source in self.inputs:
            if os.path.exists(source) and any(path.samefile(source) for path in touched):  # noqa: PTH110
                raise InputError(f"{source} is an input of this command, so it won't be replaced. Choose another path.")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a scratch path whose content is moved into place only if the block finishes."""
        self.check()
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        # An existing folder may be on another disk than its parent, or the only place that can be written to.
        with scratch_folder(target if target.is_dir() else target.parent, f".{target.name}") as scratch:
            draft = scratch / "draft" / target.name  # the ending may say how to write it
            draft.parent.mkdir()
            if isinstance(self.kind, FolderKind):
                draft.mkdir()
            yield draft
            for path in _files_under(draft):
                with path.open("r+b") as written:
                    os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
            replaced = self.check()
            if target.is_dir():
                self._merge(draft, replaced)
            else:
                draft.replace(target)

    def _merge(self, draft: Path, replaced: list[Path]) -> None:
        """Move files into an existing folder one by one, so that all else in it stays."""
        moves = {self.path / path.relative_to(draft): path for path in _files_under(draft)}
        obstacles = [path for path in moves if os.path.lexists(path) and path not in replaced]
        folders = {self.path / folder for source in moves.values() for folder in source.relative_to(draft).parents[:-1]}
        obstacles += [folder for folder in folders if folder.is_symlink() or folder.is_file()]
        if obstacles:
            raise InputError(
                f"{obstacles[0]} isn't as Backchannel wrote it, so it won't be replaced. "
                "Move it, or choose another path."
            )
        for destination, source in moves.items():
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
        for stale in set(replaced) - set(moves):
            stale.unlink()


def _files_under(path: Path) -> list[Path]:
    return [found for found in (path, *path.rglob("*")) if found.is_file()]
