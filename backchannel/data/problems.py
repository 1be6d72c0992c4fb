"""What is wrong with a schema or its tables. All of it is collected, so that users mend it in one go."""

from collections.abc import Sequence
from typing import NamedTuple

from backchannel.errors import InputError

_MOST_SHOWN = 30


class Problem(NamedTuple):
    where: str
    """The file, and the row or key in it."""
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}. {self.remedy}." if self.remedy else f"{self.where}: {self.cause}."


class SchemaError(InputError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def listing(self, most: int | None = None) -> str:
        lines = [str(problem) for problem in self.problems[:most]]
        if len(lines) < len(self.problems):
            lines.append(
                f"There are {len(self.problems) - len(lines):,} more. `backchannel schema check` lists them all."
            )
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.listing(_MOST_SHOWN)


class Problems:
    def __init__(self, schema_file: str) -> None:
        self.schema_file = schema_file
        self.found: list[Problem] = []

    def add(self, where: str, cause: str, remedy: str) -> None:
        self.found.append(Problem(where, cause, remedy))

    def at_key(self, key: str, cause: str, remedy: str) -> None:
        """`key` is a path into the schema, such as domains.flight.key."""
        self.add(f"{self.schema_file}, {key}", cause, remedy)

    def raise_any(self) -> None:
        if self.found:
            raise SchemaError(self.found)
