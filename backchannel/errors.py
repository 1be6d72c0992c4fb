"""The error that users can put right themselves."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line prints it and exits with 2."""


def choose(kind: str, name: str, options: Mapping[str, T]) -> T:
    require_known(kind, name, options)
    return options[name]


def require_known(kind: str, name: str, options: Collection[str]) -> None:
    if name not in options:
        raise InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(options)}.")


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value}.")


def explain(error: "ValidationError") -> str:
    """The first complaint of a pydantic ValidationError, on one line."""
    first = error.errors()[0]
    if first["loc"] == ("format_version",):
        return f"its format version is {first['input']}, so it needs a later release"
    place = ".".join(map(str, first["loc"])) or "the content"
    return f"{place}: {first['msg'].lower()}"
